"""Neighbours and paths: against networkx, at their bounds, and for each audience."""

import itertools
import random

import networkx as nx
import pytest

import cdp_index
from cdp_index.knowledge.graph import paths, traversal

TYPES = ("uses", "owns")


def edge(source, target, type="uses", **more):
    members = [{"entity": source, "role": "source"}, {"entity": target, "role": "target"}]
    return {"type": type, "members": members, **more}


def hyperedge(names, type="uses", **more):
    return {"type": type, "members": [{"entity": name} for name in names], **more}


def record(kb, names, links):
    kb.graph.batch([{"name": name} for name in names], links)


def names_of(found):
    return ["".join(entity.name for entity in path.entities) for path in found.paths]


def random_graph(seed):
    """Return entities and relationships, with loops, parallel edges and private parts."""
    rng = random.Random(seed)
    names = [f"n{at}" for at in range(rng.randint(6, 11))]

    def level():
        return "private" if rng.random() < 0.12 else "internal"

    ends = {(*rng.choices(names, k=2), rng.choice(TYPES)) for _ in range(rng.randint(5, 22))}
    groups = {tuple(sorted(rng.sample(names, rng.randint(2, 4)))) for _ in range(seed % 4)}
    links = [edge(*each) for each in sorted(ends)]
    links += [hyperedge(group, rng.choice(TYPES)) for group in sorted(groups)]
    for at, link in enumerate(links):
        link |= {"properties": {"at": at}} | ({"visibility": "private"} if at % 9 == 8 else {})
    return [{"name": name, "visibility": level()} for name in names], links


def oracle(entities, links, audience, direction, types):
    """Return each step that may be taken as an edge, keyed by its relationship's number."""

    def visible(draft):
        return audience == "private" or draft.get("visibility") != "private"

    graph = nx.MultiDiGraph()
    graph.add_nodes_from(entity["name"] for entity in filter(visible, entities))
    for at, link in enumerate(links):
        members = [member["entity"] for member in link["members"]]
        if visible(link) and set(members) <= set(graph) and link["type"] in (types or TYPES):
            steps = itertools.permutations(members, 2)
            if "role" in link["members"][0] and direction != "both":
                steps = [members if direction == "out" else members[::-1]]
            graph.add_edges_from((*step, at, {}) for step in steps)
    return graph


def steps_of(path):
    ends = itertools.pairwise(entity.name for entity in path.entities)
    numbers = [link.properties["at"] for link in path.relationships]
    return [(*pair, at) for pair, at in zip(ends, numbers, strict=True)]


@pytest.mark.parametrize("seed", range(16))
def test_random_graphs_agree_with_networkx(repo, kb, seed):
    entities, links = random_graph(seed)
    hidden = {each["name"] for each in entities if each["visibility"] == "private"}

    def is_private(draft):
        names = {member["entity"] for member in draft.get("members", ())}
        return draft.get("visibility") == "private" or bool(names & hidden)

    for select in (itertools.filterfalse, filter):
        kb.graph.batch(select(is_private, entities), select(is_private, links))
    rng = random.Random(seed)
    for audience, direction, types in itertools.product(
        ("private", "internal"), ("out", "in", "both"), ((), ("uses",))
    ):
        expected = oracle(entities, links, audience, direction, types)
        with cdp_index.open(repo.path, audience=audience) as reader:
            for _ in range(4):
                source, target = rng.sample(sorted(expected), 2)
                walk = {"direction": direction, "types": types, "depth": rng.randint(1, 5)}
                check_walks(reader.graph, expected, source, target, walk)


def check_walks(graph, expected, source, target, walk):
    depth = walk["depth"]
    distances = nx.single_source_shortest_path_length(expected, source)
    near = graph.get_neighbors(source, **walk)
    assert {each.entity.name: each.depth for each in near.neighbors} == {
        name: far for name, far in distances.items() if 0 < far <= depth
    }
    assert (near.total, near.cut) == (len(near.neighbors), None)
    for each in near.neighbors:
        ways = expected.in_edges(each.entity.name, keys=True)
        assert each.via_total == len(
            {at for a, _, at in ways if distances.get(a) == each.depth - 1}
        )

    every = nx.all_simple_edge_paths(expected, source, target, depth)
    wanted = [path for path in every if len({at for *_, at in path}) == len(path)]
    found = [steps_of(path) for path in graph.find_paths(source, target, limit=9999, **walk).paths]
    assert sorted(found) == sorted(wanted)
    assert found == sorted(found, key=len)

    shortest = graph.shortest_path(source, target, **walk)
    if wanted:
        assert steps_of(shortest.paths[0]) in wanted
        assert len(shortest.paths[0].relationships) == distances[target]
    else:
        assert shortest.paths == ()
        assert shortest.cut == "depth" or target not in distances


def test_pages_of_a_hub_hold_each_neighbor_once_in_order(kb):
    names = [f"leaf {at:03}" for at in range(130)]
    record(kb, ["hub", *reversed(names), "afar"], [edge("hub", name) for name in names])
    record(kb, [], [edge(names[7], "afar")])

    pages = [kb.graph.get_neighbors("hub", depth=2, offset=at) for at in (0, 50, 100, 150)]

    assert [each.entity.name for page in pages for each in page.neighbors] == [*names, "afar"]
    assert [(page.total, page.cut) for page in pages] == [(131, "limit")] * 2 + [(131, None)] * 2
    assert [len(page.relationships) for page in pages] == [50, 50, 31, 0]


def test_no_path_is_told_apart_from_no_short_path(kb):
    record(kb, "abcdz", [edge(*pair) for pair in ("ab", "bc", "cd", "da")])

    for find in (kb.graph.shortest_path, kb.graph.find_paths):
        assert find("a", "d", direction="out", depth=2).cut == "depth"
        assert names_of(find("a", "d", direction="out", depth=3)) == ["abcd"]
        assert (find("a", "z").paths, find("a", "z").cut) == ((), None)
        assert names_of(find("a", "a")) == ["a"]


def test_a_dense_graph_gives_its_first_paths_and_says_so(kb):
    names = "abcdefghijklmnopqrst"
    record(kb, names, [edge(*pair) for pair in itertools.combinations(names, 2)])

    found = kb.graph.find_paths("a", "b", depth=15, limit=25)
    late = kb.graph.find_paths("a", "b", depth=15, limit=10_000, timeout=1e-9)

    assert [len(path) for path in names_of(found)] == [2] + [3] * 18 + [4] * 6
    assert (found.cut, late.cut) == ("limit", "time")
    assert kb.graph.find_paths("a", "b", depth=2, limit=19).cut is None


def test_a_walk_that_grows_too_large_keeps_its_whole_levels(kb, monkeypatch):
    record(kb, "abcdefg", [edge(*pair) for pair in ("ab", "bc", "bd", "be", "ef", "fg")])
    monkeypatch.setattr(traversal, "MAX_REACH", 3)
    monkeypatch.setattr(paths, "MAX_REACH", 3)

    for depth in (2, 4):
        near = kb.graph.get_neighbors("a", depth=depth)
        assert (near.cut, near.depth, near.total) == ("size", 1, 1)
    assert kb.graph.shortest_path("a", "g").cut == "size"


def test_a_private_entity_is_no_step_and_no_count_for_the_team(repo, kb):
    kb.graph.batch([{"name": "s", "visibility": "private"}])
    record(kb, "abcd", [edge(*pair) for pair in ("ac", "cd", "db")])
    record(kb, [], [edge("a", "s"), edge("s", "b"), hyperedge("asb")])
    assert len(names_of(kb.graph.shortest_path("a", "b"))[0]) == 2

    with cdp_index.open(repo.path, audience="internal") as team:
        assert names_of(team.graph.find_paths("a", "b")) == ["acdb"]
        assert names_of(team.graph.shortest_path("a", "b")) == ["acdb"]
        assert team.graph.get_neighbors("a").total == team.graph.find_relationships("a").total == 1
        with pytest.raises(cdp_index.NotFoundError):
            team.graph.get_neighbors("s")


def test_a_clone_picks_the_same_paths(repo, kb, tmp_path):
    middle = [f"m{at}" for at in range(40)]
    for name in ["a", "b", *middle]:
        record(kb, [name], [])
    record(kb, [], [edge(*pair) for name in middle for pair in (("a", name), (name, "b"))])
    repo.commit()

    with cdp_index.open(repo.clone(tmp_path / "clone").path) as other:
        assert other.graph.shortest_path("a", "b") == kb.graph.shortest_path("a", "b")
        assert other.graph.find_paths("a", "b", limit=5) == kb.graph.find_paths("a", "b", limit=5)


@pytest.mark.parametrize(
    "wrong",
    [
        {"depth": 0},
        {"depth": 16},
        {"limit": 0},
        {"offset": -1},
        {"direction": "up"},
        {"timeout": 0},
    ],
)
def test_a_bound_out_of_range_is_refused(kb, wrong):
    record(kb, "a", [])
    with pytest.raises(cdp_index.UsageError, match=next(iter(wrong))):
        kb.graph.get_neighbors("a", **wrong)
