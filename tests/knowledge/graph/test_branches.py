"""The recorded graph is a function of the set of its event files."""

import random
from contextlib import suppress

import pytest

import cdp_index

TABLES = (
    "SELECT uuid, name, type, visibility, path, line, created_at, updated_at, properties_json"
    " FROM entities",
    "SELECT uuid, folded, spelling, is_alias FROM entity_names JOIN entities ON id = entity_id",
    "SELECT e.uuid, s.uuid, t.uuid, relation_type, e.visibility, e.updated_at, e.properties_json"
    " FROM edges e JOIN entities s ON s.id = source_id JOIN entities t ON t.id = target_id",
    "SELECT h.uuid, hyperedge_type, h.visibility, h.properties_json, role, e.uuid FROM hyperedges h"
    " LEFT JOIN hyperedge_members ON hyperedge_id = h.id LEFT JOIN entities e ON e.id = entity_id",
    "SELECT o.uuid, e.uuid, content, o.visibility FROM observations o"
    " JOIN entities e ON e.id = entity_id",
    "SELECT id, kind, type, title, body, keywords, visibility, updated_at FROM knowledge_items",
    "SELECT * FROM entity_fates",
)


def test_the_same_named_entity_on_two_branches_becomes_one(repo, kb):
    def record(name, key):
        kb.graph.create_entity(name, "service", properties={key: 1}, observations=[key, "Both."])
        kb.graph.create_entity("Ledger")
        kb.graph.create_relationship("writes_to", name, "Ledger")

    repo.on_two_branches(lambda: record("Billing", "theirs"), lambda: record("billing", "ours"))

    (entity,) = kb.graph.find_entities("billing").entities
    assert entity.properties == {"ours": 1, "theirs": 1}
    noted = kb.graph.get_entity(entity.id).observations
    assert sorted(each.content for each in noted) == ["Both.", "ours", "theirs"]
    assert kb.graph.find_relationships().total == 1


def test_a_relationship_does_not_dangle_when_another_branch_deleted_its_member(repo, kb):
    kb.graph.batch([{"name": "A"}, {"name": "B"}])
    relate = lambda: kb.graph.create_relationship("uses", "A", "B")  # noqa: E731
    repo.on_two_branches(lambda: kb.graph.delete_entity("B"), relate)

    assert kb.graph.find_relationships().total == 0
    assert kb.search("uses", kind="relationship").hits == []


def test_opposite_merges_leave_one_entity(repo, kb):
    kb.graph.batch([{"name": "A"}, {"name": "B"}])
    repo.on_two_branches(lambda: kb.graph.merge("B", "A"), lambda: kb.graph.merge("A", "B"))

    assert kb.graph.get_entity("A") == kb.graph.get_entity("B")


def act_at_random(graph, dice):
    def name():
        return dice.choice("abcdef")

    def link():
        found = graph.find_relationships().relationships
        return dice.choice(found).id if found else "none"

    values = {name(): dice.choice([1, 2, None])}
    level = dice.choice([None] * 6 + ["private"])
    acts = [
        *[lambda: graph.create_entity(name(), properties=values, observations=name())] * 4,
        *[lambda: graph.create_relationship(name(), name(), name(), visibility=level)] * 3,
        lambda: graph.create_relationship("set", members=[{"entity": name()} for _ in range(3)]),
        lambda: graph.update_entity(name(), name=name(), properties=values),
        lambda: graph.update_entity(name(), aliases=name() * 2, properties=values),
        lambda: graph.add_observations(name(), name(), visibility=level),
        lambda: graph.remove_observations(name(), name()),
        lambda: graph.update_relationship(link(), type=name(), properties=values),
        lambda: graph.delete_relationship(link()),
        lambda: graph.delete_entity(name()),
        lambda: graph.merge(name(), name()),
    ]
    refusals = cdp_index.NotFoundError, cdp_index.AmbiguousError, cdp_index.RefusedError
    with suppress(*refusals, cdp_index.UsageError):
        dice.choice(acts)()


@pytest.mark.parametrize("seed", range(4))
def test_an_index_kept_up_step_by_step_equals_a_rebuilt_one(repo, kb, seed):
    def rows():
        return [sorted(kb.sql(sql).rows, key=repr) for sql in TABLES]

    repo.write("knowledge.json", '{"durability": "normal"}')
    dice, hidden, seen = random.Random(seed), {}, 0
    for _ in range(4):
        for name in "abcdef":
            kb.graph.create_entity(name)
        for _ in range(20):
            act_at_random(kb.graph, dice)
            # Files come and go in any order, as they do with a checkout.
            present = sorted(
                repo.path.rglob("*.ndjson"), key=lambda f: f.read_text().split('"at"')[1]
            )
            if present and dice.random() < 0.15:
                file = dice.choice(present)
                hidden[file] = file.read_bytes()
                file.unlink()
            if hidden and dice.random() < 0.15:
                file = dice.choice(list(hidden))
                file.write_bytes(hidden.pop(file))
        stepwise = rows()
        kb.build(full=True, embed=False)
        assert rows() == stepwise
        seen += len(stepwise[2])
    assert seen
