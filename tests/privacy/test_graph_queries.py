"""No private marker leaves by a query of the graph, or by its export."""

import pytest
from planted import INTERNAL, PRIVATE, PUBLIC, found_in
from planted import planted as planted
from talking import call_tools

import cdp_index
from cdp_index.interfaces.mcp.tools import reading_tools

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


def served(kb, owner):
    """Return what the reading tools say about every entity and relationship that `owner` sees."""
    calls = [("find_entities", {"limit": 100}), ("find_relationships", {"limit": 100})]
    calls += [("find_paths", {"source": "start", "target": "end"}), ("context", {"task": "start"})]
    for tool in ("search", "search_similar_nodes", "search_similar_relationships"):
        calls.append((tool, {"query": "start end", "limit": 50}))
    for entity in owner.find_entities(types="entity").entities:
        calls += [("show", {"reference": entity.id}), ("get_neighbors", {"entity": entity.id})]
        calls += [("get_entity", {"entity": entity.id, "history": True})]
        calls += [("search_similar_nodes", {"like": entity.id})]
    for link in owner.find_relationships("start").relationships:
        calls += [("show", {"reference": link.id}), ("get_relationship", {"id": link.id})]

    with kb:
        said = call_tools(kb, reading_tools(["graph"]), *calls)
    for error in (each.structured_content["error"] for each in said if each.is_error):
        assert error["code"] == "not_found" or "holds no graph" in error["message"]
    return "".join(each.model_dump_json() for each in said).encode()


def test_the_graph_tools_exports_and_git_hold_no_private_marker(woven, tmp_path):
    kb, path = woven.kb, woven.repo.path
    file = kb.export(tmp_path / "team.sqlite", "internal").path
    team = served(cdp_index.open(path, audience="internal"), kb.graph)
    with cdp_index.open(path, audience="public") as public:
        anyone = served(public.projected(), kb.graph) + served(public, kb.graph)
    exported = file.read_bytes() + served(cdp_index.open_database(file), kb.graph)
    tracked = b"".join(each.read_bytes() for each in path.glob(".knowledge/graph/*/*"))

    mine = {"id": kb.graph.get_entity(PRIVATE["private atom"]).id}
    assert found_in(team + anyone + exported + tracked, woven.private) == set()
    assert found_in(file.read_bytes() + tracked, mine) == set()
    assert "internal atom" in found_in(team, INTERNAL) - found_in(anyone, INTERNAL)
