import json

import pytest

import cdp_index


@pytest.mark.parametrize("others", [0, 250])
def test_an_import_leads_an_atom_from_a_fast_clock(repo, kb, others):
    ahead = {"op": "remember", "v": 1, "id": "a" * 16, "at": "2999-01-01T00:00:00.000000Z"}
    ahead |= {"by": "a", "text": "The main branch is frozen."}
    repo.write(".knowledge/memory/2026-01/0.ndjson", json.dumps(ahead) + "\n")
    texts = ["The main branch is not frozen.", *(f"Note n{n}x" for n in range(others))]
    kb.memory.import_([{"text": text} for text in texts])
    assert kb.memory.remember(texts[0]).outcome == "duplicate"


def test_a_repeat_finds_its_atom_behind_many_of_another_level(kb):
    flips = ["The main branch is not frozen.", "The main branch is frozen."]
    first = kb.memory.remember(flips[1], visibility="internal", key="branch")
    kb.memory.import_([{"text": text, "visibility": "public"} for text in flips * 5])
    again = kb.memory.remember(flips[1], visibility="internal")
    assert (again.outcome, again.id) == ("duplicate", first.id)


@pytest.mark.parametrize(
    ("lines", "disputed"),
    [
        ([(1, 80, {}), (2, 80, {}), (3, 80, {})], 0),
        ([(1, 80, {}), (2, 80, {}), (3, 90, {}), (4, 80, {})], 2),
        ([(1, 80, {}), (1, 90, {})], 0),
        ([(1, 80, {}), (2, 90, {"provenance": "inferred"})], 1),
        ([(1, 80, {"status": "retired"}), (2, 90, {})], 0),
        ([(1, 80, {}), (2, 90, {"both_hold": [f"{0:016x}"]})], 0),
        ([(1, 80, {}), (2, 70, {}), (3, 90, {"both_hold": [f"{0:016x}"]})], 2),
        ([(1, 80, {"visibility": "restricted"}), (2, 90, {})], 0),
        ([(1, 80, {}), (2, 90, {"visibility": "restricted"})], 1),
    ],
)
def test_an_import_counts_the_atoms_that_dispute_an_older_one(repo, lines, disputed):
    batch = [
        {"id": f"{n:016x}", "at": f"2026-01-0{day}T00:00:00.000000Z"}
        | {"text": f"The API listens on port {port}.", **more}
        for n, (day, port, more) in enumerate(lines)
    ]
    with cdp_index.open(repo.path, audience="internal") as kb:
        assert kb.memory.import_(batch).disputed == disputed
