"""`graph import`."""

import json

import pytest

import cdp_index


def entity(name, kind="service", observations=()):
    line = {"type": "entity", "name": name, "entityType": kind, "observations": observations}
    return json.dumps(line)


def relation(source, target):
    return json.dumps({"type": "relation", "from": source, "to": target, "relationType": "uses"})


LINES = [
    relation("billing", "ledger"),
    entity("billing", "service", ["Café", ""]),
    entity("ledger"),
]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n\r\n")])
def test_a_file_is_imported_once(kb, tmp_path, start, end):
    file = tmp_path / "memory.jsonl"
    file.write_bytes((start + end.join(LINES)).encode())

    assert len(kb.graph.import_(file).created) == 4
    assert kb.graph.import_(file).path is None
    assert [each.content for each in kb.graph.get_entity("billing").observations] == ["Café"]
    assert kb.graph.shortest_path("billing", "ledger", direction="out").paths


def test_relations_go_by_exact_spelling_and_joined_names_are_reported(kb):
    lines = [entity("go", "game"), entity("Go", "language"), entity("GO", "game")]
    done = kb.graph.import_([*lines, relation("Go", "go")])

    members = kb.graph.get_relationship(done.relationships[0]).members
    assert [kb.graph.get_entity(each.entity).type for each in members] == ["language", "game"]
    assert done.warnings == ["line 3: 'GO' was joined to 'go'."]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (relation("billing", "nobody"), "--create-missing"),
        ('{"type": "entity", "name": "cut', "not a JSON object"),
        ('{"type": "note"}', "neither an entity nor a relation"),
        (entity("x", observations="text"), "neither an entity nor a relation"),
        (entity("x", observations=["ghp_" + "a1B2" * 9]), "sensitive"),
        (entity("ledger", "team"), "another type"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(repo, kb, line, cause):
    with pytest.raises(cdp_index.CdpIndexError, match=f"line 4: .*{cause}"):
        kb.graph.import_([*LINES, line])
    assert list(repo.path.rglob("*.ndjson")) == []


def test_missing_members_are_created_on_request(kb):
    kb.graph.import_([relation("a", "b"), relation("b", "a")], create_missing=True)

    assert (kb.graph.find_entities().total, kb.graph.find_relationships().total) == (2, 2)
