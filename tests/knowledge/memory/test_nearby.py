import shutil

import pytest

import cdp_index
from cdp_index.knowledge.memory.nearby import later, unjudged_pairs

OLD = "Thumbnails are rendered by the imgproxy sidecar, at upload."
NEW = "Dropped imgproxy after the outage. The CDN does thumbnails on request."
OTHER = "Invoices are numbered without gaps."


def read(kb, query):
    return kb.memory._access.read(query)


def later_ids(kb, atom, **options):
    notes = read(kb, lambda view: later(view, [atom.id], **options))
    return [note.id for note in notes.get(atom.id, ())]


@pytest.fixture
def pair(kb):
    return kb.memory.remember(OLD), kb.memory.remember(NEW)


def test_a_correction_that_is_no_dispute_is_set_beside_the_old_note(kb, pair):
    old, new = pair
    assert (new.outcome, new.settle) == ("added", None)
    assert [(n.id, n.text, n.at) for n in new.similar] == [(old.id, OLD, kb.memory.get(old.id).at)]
    assert f"resolve {new.id}" in new.settle_similar
    assert (later_ids(kb, old), later_ids(kb, new)) == ([new.id], [])
    for ids in (None, [old.id], [new.id]):
        [found] = read(kb, lambda view, ids=ids: unjudged_pairs(view, ids))
        assert (found.older.id, found.newer.id) == (old.id, new.id)


def test_nothing_is_offered_when_nothing_is_near(kb, pair):
    wrote = kb.memory.remember(OTHER)
    assert (wrote.similar, wrote.settle_similar) == ([], None)
    assert read(kb, lambda view: unjudged_pairs(view, [wrote.id])) == []


@pytest.mark.parametrize(("verdict", "left"), [("replace", 1), ("both-hold", 2)])
def test_either_verdict_ends_the_pairing(kb, pair, verdict, left):
    old, new = pair
    kb.memory.resolve(new.id, old.id, verdict)
    assert len(kb.memory.list()) == left
    assert read(kb, unjudged_pairs) == []
    assert kb.memory.revise(new.id, tags="images").similar == []


def test_holding_beside_two_notes_does_not_judge_those_two(kb, pair):
    old, new = pair
    third = kb.memory.remember("Thumbnails of PDFs show their first page.")
    kb.memory.resolve(third.id, [old.id, new.id], "both-hold")
    assert later_ids(kb, old) == [new.id]


def test_the_past_has_the_pairs_of_its_time(kb, pair):
    old, new = pair
    before, between = (kb.memory.get(each.id).at for each in pair)
    kb.memory.resolve(new.id, old.id)
    assert later_ids(kb, old, as_of=before) == []
    assert later_ids(kb, old, as_of=between) == [new.id]


def test_a_hidden_atom_is_neither_later_nor_similar(repo, kb):
    old = kb.memory.remember(OLD)
    hidden = kb.memory.remember(NEW, visibility="private")
    assert later_ids(kb, old) == [hidden.id]
    with cdp_index.open(repo.path, audience="internal") as team:
        assert later_ids(team, old) == []
        assert team.memory.remember("The CDN outage took an hour.").similar == []


def test_lists_are_short_and_a_rebuild_gives_the_same(repo):
    with cdp_index.open(repo.path) as kb:
        wrote = [kb.memory.remember(f"imgproxy sidecar thumbnails, {w}{w}") for w in "abcde"]
        pairs = read(kb, unjudged_pairs)
        assert (len(wrote[-1].similar), len(later_ids(kb, wrote[0]))) == (3, 2)
    shutil.rmtree(repo.path / ".cdp-index")
    with cdp_index.open(repo.path) as kb:
        assert read(kb, unjudged_pairs) == pairs


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("缓存服务器部署在上海机房", "缓存服务器已经迁移到北京"),
        ("Größe der Warteschlange: klein", "Die Warteschlange hat jede Größe"),
        ('`maxRetryCount` is "low" (NEAR OR *)', "We raised the retry count"),
    ],
)
def test_words_are_matched_as_search_matches_them(kb, old, new):
    kb.memory.remember(old)
    assert [note.text for note in kb.memory.remember(new).similar] == [old]


def test_meaning_counts_only_once_the_model_is_loaded(kb, model):
    old = kb.memory.remember("Physicians must approve each prescription.")
    cold = kb.memory.remember("A doctor signs off on medication orders.")
    assert cold.similar == []
    kb.search("anything")
    assert old.id in [n.id for n in kb.memory.remember("Nurses authorise drug refills.").similar]
    assert kb.memory.remember("The logo is teal.").similar == []


def test_a_relative_date_is_stored_with_a_warning(kb):
    [warning] = kb.memory.remember("The freeze starts next Monday.").warnings
    assert "next Monday" in warning
