"""One word has many spellings, and some things that are looked for are not words."""

import pytest

from cdp_index.answers.search.highlight import excerpt

SAME_WORD = [
    ("Łódź", "lodz"), ("Straße", "STRASSE"), ("Søren", "soren"), ("Đorđe", "dorde"),
    ("Müller", "mueller"), ("œuvre", "oeuvre"), ("ﬁnance", "finance"), ("ＡＰＩ", "api"),
    ("ﾃﾞｰﾀ", "データ"), ("Отчёт", "отчет"), ("שָׁלוֹם", "שלום"), ("كَتَبَ", "كتب"), ("أحمد", "احمد"),
    ("Αθήνας", "ΑΘΗΝΑΣ"), ("ılık", "ilik"), ("v4.7.2", "4.7.2"),
]  # fmt: skip


def paths(found):
    return [hit.path for hit in found.hits]


def marked(text, query):
    return [line[left:right] for _, line, spans in excerpt(text, query, 1) for left, right in spans]


@pytest.mark.parametrize(("written", "typed"), SAME_WORD + [pair[::-1] for pair in SAME_WORD])
def test_either_spelling_finds_the_other(repo, kb, written, typed):
    repo.write("one.md", f"See {written} here.")
    repo.write("other.md", "Lunch at noon.")
    for query in (typed, f'"{typed}"'):
        assert paths(kb.search(query)) == ["one.md"]
    assert paths(kb.search(f"see -{typed}" if typed[0].isalpha() else "lunch")) != ["one.md"]


@pytest.mark.parametrize(
    "symbol", ["??", "?.", "=>", "<=>", "|>", "??=", "**", "C++", "C#", "F#", ".NET"]
)
def test_a_symbol_is_told_from_its_like(repo, kb, symbol):
    like = ["??", "?.", "=>", "<=>", "|>", "??=", "**", "C++", "C#", "F#", ".NET", "C", "F", "net"]
    for number, each in enumerate(like):
        repo.write(f"{number}.md", f"This part is written with {each} throughout.")
    for query in (symbol, f"what is written with {symbol}?", f"is `{symbol}` in a part"):
        assert paths(kb.search(query))[0] == f"{like.index(symbol)}.md", query


def test_a_signed_name_is_excluded_alone(repo, kb):
    repo.write("plus.md", "The client is in C++17.")
    repo.write("sharp.md", "The client is in C#.")
    assert paths(kb.search("client -C#")) == ["plus.md"]
    assert paths(kb.search("client -c++")) == ["sharp.md"]


@pytest.mark.parametrize(
    ("text", "query", "marks"),
    [
        ("To Łódź, ﬁnance", "lodz finance", ["Łódź", "ﬁnance"]),
        ("שָׁלוֹם לכולם", "שלום", ["שָׁלוֹם"]),
        ("a <=> b => c", "=>", ["=>"]),
        ("In C++ now", "c++", ["C++"]),
        ("Use v4.7", "4.7", ["v4", "7"]),
        ("Authentication is on", "authentcation", ["Authentication"]),
        ("отложили миграцию", "миграция", ["миграцию"]),
    ],
)
def test_what_matched_is_marked(text, query, marks):
    assert marked(text, query) == marks


def test_a_common_word_in_a_name_is_not_marked_alone():
    text = "// This file is licensed, and logging is enabled.\nbool IsEnabled(Level level);"
    assert marked(text.replace("enabled.", "on."), "IsEnabled") == ["IsEnabled"]
    assert "is" not in marked(text, "IsEnabled")
