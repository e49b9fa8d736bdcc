"""What travels with an atom, and which side of a dispute is shown."""

import re

import pytest
from hooked import context
from viewing import viewing

from cdp_index.answers.search.fusion import Candidate, fuse
from cdp_index.answers.search.lexical import WordMatch
from cdp_index.store.index.kinds import MEMORY

OLD = "Thumbnails are rendered by the ImageMagick sidecar, see thumbs.py."
NEW = "Dropped the ImageMagick sidecar: libvips gets thumbnails rendered in process."


@pytest.fixture
def notes(repo, kb):
    repo.write("thumbs.py", "SIZE = 64\n")
    old = kb.memory.remember(OLD, key="thumbs", evidence="thumbs.py")
    return kb.memory.get(old.id), kb.memory.get(kb.memory.remember(NEW).id)


def test_every_read_has_the_date_the_key_and_the_correction(repo, kb, notes):
    old, new = notes
    said = [
        repo.run(*line).stdout
        for line in (
            ["search", "see thumbs", "--kind", "memory", "--limit", "1"],
            ["show", old.id],
            ["why", "thumbs.py"],
        )
    ]
    said.append(kb.context("Are thumbnails rendered in thumbs.py?").text)
    said.append(context(repo, "UserPromptSubmit", prompt="How are thumbnails rendered?"))
    for text in said:
        assert re.search(r"key:thumbs|Key +thumbs", text)
        assert re.search(rf"later \[?{new.id}", text)
        assert new.at[:10] in text
        assert NEW in text


def test_no_budget_parts_a_note_from_its_correction(kb, notes):
    packs = [kb.context("thumbnails rendered", budget=budget).text for budget in range(0, 300, 10)]
    assert {(OLD in text, NEW in text) for text in packs} == {
        (False, False),
        (False, True),
        (True, True),
    }


def test_a_correction_makes_a_note_news_again(repo, kb):
    def prompted():
        return context(repo, "UserPromptSubmit", prompt="How are thumbnails rendered?") or ""

    kb.memory.remember(OLD)
    assert OLD in prompted()
    assert OLD not in prompted()
    kb.memory.remember(NEW)
    assert NEW in prompted()


def test_the_viewer_lists_a_pair_until_its_command_is_run(repo, kb, notes):
    old, new = notes
    command = f"memory resolve {new.id} {old.id} --both-hold"
    with viewing(kb) as client:
        for address in ("/", "/memory", "/search?q=thumbnails", f"/items/{old.id}"):
            assert 'class="later"' in client.get(address).text
        assert command in client.get("/memory/pairs").text
        repo.run(*command.split())
        assert "Nothing to judge" in client.get("/memory/pairs").text
    assert kb.show(old.id).later == ()


def test_a_later_note_is_not_known_before_it_was_written(kb, notes):
    old, _ = notes
    assert [hit.later for hit in kb.search("thumbnails", as_of=old.at).hits] == [()]


@pytest.mark.parametrize(
    ("query", "leader"),
    [("small commits", 0), ("commits", 0), ("user prefers small commits", 0), ("user prefers", 1)],
)
def test_the_side_that_the_query_picks_out_is_the_hit(kb, query, leader):
    texts = ["User prefers small commits.", "User prefers short PR descriptions."]
    ids = [kb.memory.remember(text, "Style").id for text in texts]
    [hit] = kb.search(query).hits
    assert [hit.id, *(side.id for side in hit.conflicts)] == [ids[leader], ids[1 - leader]]
    assert leader or [note.id for note in hit.later] == [ids[1]]
    assert kb.context(query).items[0].id == hit.id


def test_a_question_that_echoes_the_old_subject_gets_the_newest(kb):
    kb.memory.remember("The database for billing is MySQL.", "Store")
    new = kb.memory.remember("Database: Postgres.", "Store")
    assert kb.search("Which database does billing use?").hits[0].id == new.id


def test_faint_cosines_do_not_bury_the_best_match_by_words():
    def record(num, cosine, words=None):
        return Candidate(
            num=num, id=str(num), kind=MEMORY, type="fact", path=None, status="active",
            has_passages=False, is_pending=False, successor=None, words=words,
            similarities={0: cosine}, verbatim=0,
        )  # fmt: skip

    noise = [record(num, 0.27 - num / 1000) for num in range(1, 20)]
    scores = fuse([record(0, 0.1, WordMatch(1.0, {})), *noise], 0.5)
    assert sorted(scores, key=scores.get, reverse=True)[:5] == [1, 2, 3, 0, 4]
