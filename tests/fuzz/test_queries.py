import re
from unicodedata import normalize

from fuzzing import fuzzed, made_of
from hypothesis import assume, example, given
from hypothesis import strategies as st

WORDS = ["alpha", "bravo", "delta", "kilo", "zulu"]
SYNTAX = made_of(
    *"\"“”'-*^:(){}+,.\\\0\t ", " ", " AND ", " OR ", " NOT ", "NEAR(", "title:", *WORDS,
    "東京", "ก", "retryPolicy", "\u0301", "\ufe0f", "²", "İ", "ß", "_",
)  # fmt: skip
SENTENCES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(" ".join)
LETTERS = st.characters(categories=["L", "Nd"])


def found(kb, query):
    return {hit.path for hit in kb.search(query, limit=50, mode="lexical").hits}


@fuzzed(200)
@given(SYNTAX)
def test_any_text_is_a_query_and_hides_no_other_word(repo, kb, text):
    if not (repo.path / "one.md").exists():
        repo.write("one.md", "quokka\n")
    assert found(kb, text) <= {"one.md"}
    # Only quotes and a leading minus may narrow the result.
    assert found(kb, "quokka " + re.sub(r'["“”-]', " ", text)) == {"one.md"}


@fuzzed(40)
@given(st.lists(SENTENCES, min_size=4, max_size=4), SENTENCES, st.sampled_from(WORDS))
def test_phrases_and_exclusions_agree_with_substrings(repo, kb, texts, phrase, unwanted):
    files = {f"{number}.md": text for number, text in enumerate(texts)}
    for name, text in files.items():
        repo.write(name, text)
    holding = {name for name, text in files.items() if phrase in text}
    assert found(kb, f'"{phrase}"') == holding
    assert found(kb, f'"{phrase}" -{unwanted}') == {n for n in holding if unwanted not in files[n]}
    assert found(kb, phrase) == {n for n in files if set(phrase.split()) & set(files[n].split())}


@fuzzed(60)
@given(
    st.text(LETTERS, min_size=1, max_size=6) | made_of(*"aZé東京タก1", "e\u0301", others=LETTERS)
)
@example(word="cafe\u0301東京")
@example(word=normalize("NFD", "ガイド"))
@example(word=normalize("NFD", "한국어"))
@example(word=normalize("NFD", "йод"))
def test_a_word_in_any_script_finds_the_document_that_holds_it(repo, kb, word):
    assume(word)
    repo.write("one.md", f"quokka {word} quokka\n")
    assert found(kb, word) == {"one.md"}
    assert found(kb, f'"{word}"') == {"one.md"}
