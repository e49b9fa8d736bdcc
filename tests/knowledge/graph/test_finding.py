"""Property filters, and the indexes that every query relies on."""

import json
import re

import pytest

import cdp_index
from cdp_index.knowledge.collections.filters import parse_filter

VALUES = [
    1, 2, 2.0, 2.5, -3, 0, 10**30, 2**63, True, False, [None], "2", "1.10", "a", "B", "é", "a,b",
    "", "true", "[x", "it's", "a\nb", ["a", 2], [], {"k": 1}, "2024-05-01",
]  # fmt: skip
FILTERS = [
    "v", "!v", "v=2", "v==2.0", "v=1,a", "v='2'", 'v="a,b"', "v=1.10", "v=true", "v=null", "v=",
    "v!=2", "v>1", "v>=2", "v<2.5", "v<=0", "v>a", "v<a", "v>=2024-01-01", "v=~^a", "v.k=1",
    "v=é", "v=[x", "v=it's", f"v={10**30}", f"v>={2**63}", "v>false", " v = a ", "v'=1",
]  # fmt: skip
TABLES = "entities|edges|hyperedges|hyperedge_members|link|own|other|edge|source|target"


def link(type, roles, names, **properties):
    members = [{"entity": name, "role": role} for role, name in zip(roles, names, strict=True)]
    return {"type": type, "members": members, "properties": properties}


@pytest.fixture
def small(kb):
    kb.graph.batch(
        [
            {"name": "Checkout", "type": "service", "aliases": ["Till"], "properties": {"tier": 1}},
            {"name": "Ledger", "type": "service", "properties": {"tier": 2}},
            {"name": "Payments", "type": "team", "properties": {"tier": 1}},
            {"name": "Vault", "type": "service"},
        ],
        [
            link("calls", ("source", "target"), ("Checkout", "Ledger"), tier=1),
            link("calls", ("source", "target"), ("Ledger", "Vault"), tier=2),
            link("incident", ("cause", "fixer"), ("Checkout", "Payments"), tier=1),
        ],
    )
    return kb.graph


def declare_hot(repo, *names):
    repo.write("knowledge.json", json.dumps({"graph": {"hot_properties": names}}))


def plans(kb, query):
    """Return the plan of each statement on the graph's tables that `query` runs."""
    statements = []

    def trace(cursor, sql, values):
        if re.search(r"\b(entities|edges|hyperedges)\b", sql) and "SELECT" in sql:
            statements.append((sql, values))
        return True

    query()
    db = kb._access.read(lambda view: view.db)
    db.exec_trace = trace
    query()
    db.exec_trace = None
    rows = (db.execute(f"EXPLAIN QUERY PLAN {sql}", values) for sql, values in statements)
    return "\n".join(row[3] for plan in rows for row in plan)


@pytest.mark.parametrize("hot", [(), ("v",)])
def test_filters_mean_what_they_do_on_a_collection(repo, kb, hot):
    declare_hot(repo, *hot)
    rows = {f"e{at}": {"v": value} for at, value in enumerate(VALUES)} | {"none": {}}
    kb.graph.batch([{"name": name, "properties": each} for name, each in rows.items()])

    for text in FILTERS:
        found = {entity.name for entity in kb.graph.find_entities(filter=text).entities}
        assert found == {name for name, each in rows.items() if parse_filter(text)(each)}, text


def test_entities_are_found_by_name_type_and_property(small):
    def names(*name, **options):
        return [entity.name for entity in small.find_entities(*name, **options).entities]

    assert names("TIL") == names(types="Service", filter="tier=1") == ["Checkout"]
    assert names(filter=["tier>=1", "tier<2"]) == ["Checkout", "Payments"]
    assert names("%") == []
    page = small.find_entities(limit=2, offset=1)
    assert ([each.name for each in page.entities], page.total, page.cut) == (
        ["Ledger", "Payments"], 4, "limit",
    )  # fmt: skip


def test_edges_and_hyperedges_are_found_together(small):
    def types(*entity, **options):
        return [each.type for each in small.find_relationships(*entity, **options).relationships]

    assert types(filter="tier=1") == types("Till") == ["calls", "incident"]
    assert types("Ledger", filter="tier>1") == ["calls"]
    assert types(types="incident") == types(offset=2) == ["incident"]


def test_a_filter_that_cannot_be_read_is_refused(small):
    with pytest.raises(cdp_index.UsageError, match="cannot be read"):
        small.find_entities(filter="tier=>1")


@pytest.mark.parametrize("types", [(), ("calls", "incident")])
def test_walks_use_the_indexes_and_scan_no_table(kb, small, types):
    for query in (
        lambda: small.get_neighbors("Checkout", depth=3, types=types),
        lambda: small.find_paths("Payments", "Vault", types=types),
        lambda: small.shortest_path("Payments", "Vault", types=types),
    ):
        plan = plans(kb, query)
        assert not re.search(rf"SCAN ({TABLES})\b|AUTOMATIC", plan), plan
        for index in ("edges_source", "edges_target", "hyperedge_members_entity"):
            assert f"COVERING INDEX {index}" in plan


@pytest.mark.parametrize("where", ["tier=1", "tier>1"])
def test_a_property_has_an_index_while_it_is_hot(repo, kb, small, where):
    def plan():
        entities = plans(kb, lambda: small.find_entities(types="service", filter=where))
        return entities + plans(kb, lambda: small.find_relationships(filter=where))

    declare_hot(repo, "tier")
    assert not re.search(rf"SCAN ({TABLES})\b", plan())
    assert set(re.findall(r"INDEX hot_([a-z]+)", plan())) == {"entities", "edges", "hyperedges"}
    declare_hot(repo)
    assert "hot_" not in plan()
    assert not kb.sql("SELECT name FROM sqlite_schema WHERE name LIKE 'hot%'").rows
