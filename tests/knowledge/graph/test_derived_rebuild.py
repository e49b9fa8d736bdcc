"""A graph that followed random changes is the one that a rebuild gives."""

import random
from contextlib import suppress

import pytest

import cdp_index
from cdp_index.knowledge.graph.derived import update

PATHS = ["a.md", "b.md", "x/a.md", "x/README.md", "x/1-one.md", "x/2-two.md"]
NAMES = ["Atlas", "Basalt", "Big Cedar"]
CODE = ["m.py", "n.py", "o.py"]
LEVELS = ["public", "internal", "private"]
LINES = [
    "[[a]]", "[[x/a]]", "[[Atlas]]", "- needs [[b]]", "[r](x/)", "[b](../b.md)", "[c](m.py)",
    "- [fact] Holds #t1", "Atlas and big cedar", "Basalt", "Status: superseded by [b](b.md)",
]  # fmt: skip
STATE = [
    "SELECT uuid, project_id, name, type, visibility, provenance, item_id, path, line, created_at,"
    " properties_json FROM entities",
    "SELECT edges.uuid, s.uuid, t.uuid, relation_type, edges.visibility, edges.item_id, edges.path,"
    " edges.line FROM edges JOIN entities s ON s.id = source_id"
    " JOIN entities t ON t.id = target_id",
    "SELECT uuid, content, visibility, line FROM observations",
    "SELECT uuid, spelling FROM entity_names JOIN entities ON id = entity_id",
    "SELECT id, title, visibility FROM knowledge_items",
    "SELECT * FROM graph_wants",
    "SELECT * FROM graph_claims",
]
TOO_OPEN = """
    WITH levels (level, rank) AS (VALUES ('public', 0), ('internal', 1), ('private', 2))
    SELECT edges.uuid FROM edges JOIN entities ON entities.id IN (source_id, target_id)
    JOIN levels AS edge ON edge.level = edges.visibility
    JOIN levels AS node ON node.level = entities.visibility WHERE edge.rank < node.rank
"""


def change(repo, kb, atoms, rng):
    pick = rng.choice
    match rng.randrange(12):
        case 0:
            (repo.path / pick(PATHS + CODE)).unlink(missing_ok=True)
        case 1:
            repo.write(pick(CODE), f"import {pick('mno')}\n")
        case 2:
            kb.graph.batch([{"name": pick(NAMES), "type": "thing", "visibility": pick(LEVELS)}])
        case 3:
            kb.graph.delete_entity(f"thing:{pick(NAMES)}")
        case 4:
            kb.graph.update_entity(f"thing:{pick(NAMES)}", aliases=[pick(NAMES)])
        case 5:
            ends = rng.sample([*PATHS, *NAMES, "m.py", "t1"], 2)
            members = {"source": ends[0], "target": ends[1]}
            kb.graph.batch(relationships=[{"type": "uses", **members}])
        case 6:
            text = f"{pick(NAMES)} has number {rng.random()}"
            cited = [pick(PATHS + CODE + atoms)][: rng.randrange(2)]
            older = atoms[-1:][: rng.randrange(2)]
            done = kb.memory.remember(text, tags=["t1"], evidence=cited, supersedes=older)
            atoms.append(done.id)
        case _:
            fields = [
                f"title: {pick(NAMES)}", f"visibility: {pick(LEVELS)}", f"tags: [t{pick('12')}]",
                f"requires: {pick('12a')}", f"aliases: [{pick('ab')}]",
            ]  # fmt: skip
            header = "\n".join(rng.sample(fields, rng.randrange(1, 5)))
            repo.write(pick(PATHS), f"---\n{header}\n---\n" + "\n\n".join(rng.sample(LINES, 4)))


def state(kb):
    with suppress(cdp_index.NotFoundError):
        kb.graph.get_entity("m.py")
    assert kb.sql(TOO_OPEN).rows == []
    return [sorted(kb.sql(query).rows, key=repr) for query in STATE]


@pytest.mark.parametrize("seed", range(8))
def test_incremental_equals_rebuild(repo, kb, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(update, "_BATCH", 2)
    rng, atoms = random.Random(seed), []
    for _ in range(3):
        for _ in range(20):
            with suppress(cdp_index.CdpIndexError):
                change(repo, kb, atoms, rng)
            if rng.random() < 0.6:
                kb.sql("SELECT 1")
        followed = state(kb)
        kb.build(full=True, embed=False)
        assert state(kb) == followed
    assert followed[1]
