"""No private marker leaves by a query of the graph, or by its export."""

import pytest
from planted import INTERNAL, PRIVATE, PUBLIC, found_in
from planted import planted as planted

import cdp_index

MARKERS = {"public": PUBLIC, "internal": INTERNAL, "private": PRIVATE}
SUFFIXES = ("mmd", "dot", "graphml", "json")


@pytest.fixture
def woven(planted):
    """Join two public entities through one entity, and by one relationship, of each level."""
    graph = planted.kb.graph
    graph.batch([{"name": name, "visibility": "public"} for name in ("start", "end")])
    for level, markers in MARKERS.items():
        marker, more = markers[f"{level} atom"], {"visibility": level}
        links = [
            {"type": marker, "members": [{"entity": name} for name in names], **more}
            for names in (("start", marker), (marker, "end"), ("start", "end"))
        ]
        notes = [{"entity": "start", "content": marker, **more}]
        graph.batch([{"name": marker, **more}], links, notes)
    return planted


def answers(woven, audience):
    with cdp_index.open(woven.repo.path, audience=audience) as kb:
        graph, everything = kb.graph, kb.graph.find_entities(limit=1000)
        found = [
            everything,
            graph.find_relationships(limit=1000),
            graph.find_paths("start", "end"),
            graph.shortest_path("start", "end"),
            *(graph.get_neighbors(entity.id, depth=3) for entity in everything.entities),
        ]
        formats = ("mermaid", "dot", "graphml", "json")
        return "".join(graph.render(each, format) for each in found for format in formats).encode()


def test_queries_and_exports_hold_their_audiences_markers_and_no_others(woven, tmp_path):
    def exports(audience):
        files = (tmp_path / f"{audience}.{suffix}" for suffix in SUFFIXES)
        return b"".join(woven.kb.graph.export(file, audience).path.read_bytes() for file in files)

    assert "private atom" in found_in(answers(woven, "private"), PRIVATE)
    for team, anyone in (
        (answers(woven, "internal"), answers(woven, "public")),
        (exports("internal"), exports("public")),
    ):
        assert found_in(team + anyone, woven.private) == set()
        assert found_in(anyone, woven.internal) == set()
        assert "internal atom" in found_in(team, INTERNAL)
        assert "public atom" in found_in(anyone, PUBLIC)
