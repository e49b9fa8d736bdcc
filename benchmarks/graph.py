"""Graph queries: their speed on a million edges, and their paths on md-eips against networkx.

Usage: python benchmarks/graph.py DATA_FOLDER
"""

import itertools
import random
import sys
import tempfile
from pathlib import Path

import apsw
import graph_bare
import networkx as nx
from harness import CLI, medians, new_repository, process, report, unpack

import cdp_index

ENTITIES, EDGES, GOAL = 100_000, 1_000_000, 3
COMMON = "project_id, visibility, provenance, created_at, updated_at, properties_json"
VALUES = "'root', 'internal', 'stated', '2026-01-01T00:00:00Z', '2026-01-01T00:00:00Z', '{}'"


def fill(file):
    """Write rows straight to the tables. An edge's target follows Zipf's law, which makes hubs."""
    rng, ids = random.Random(0), range(1, ENTITIES + 1)
    weights = list(itertools.accumulate(rank**-0.8 for rank in ids))

    def uuid():
        return f"{rng.getrandbits(64):016x}"

    def edge():
        target = rng.choices(ids, cum_weights=weights)[0]
        return uuid(), rng.choice(ids), target, rng.choice(("uses", "owns", "cites", "blocks"))

    db = apsw.Connection(str(file))
    db.pragma("cache_size", -20_000)
    with db:
        db.executemany(
            f"INSERT INTO entities (id, uuid, name, type, {COMMON}) VALUES (?, ?, ?, ?, {VALUES})",
            ((at, uuid(), f"e{at}", "thing") for at in ids),
        )
        db.execute("INSERT INTO entity_names SELECT name, id, name, 0 FROM entities")
        db.executemany(
            f"INSERT INTO edges (uuid, source_id, target_id, relation_type, {COMMON})"
            f" VALUES (?, ?, ?, ?, {VALUES})",
            (edge() for _ in range(EDGES)),
        )
    db.pragma("wal_checkpoint", "truncate")
    db.close()


def speed(root):
    file = root / ".cdp-index" / "knowledge.sqlite"
    if not file.exists():
        process([*CLI, "build", "--no-embed"], root)
        fill(file)
    for arguments in (
        ["neighbors", "e1"],
        ["neighbors", "e5000"],
        ["shortest-path", "e70", "e999"],
    ):
        command = [*CLI, "graph", *arguments, *(["--depth", "2"] * (len(arguments) == 2))]
        bare = [sys.executable, graph_bare.__file__, str(file), *arguments[1:]]
        times = medians([lambda each=each: process(each, root) for each in (command, bare)], 5)
        report(f"command: {' '.join(arguments)}", *times, GOAL, f"{process(command, root):.0f} MB")

    rng = random.Random(1)
    names = [f"e{at}" for at in rng.sample(range(1, ENTITIES + 1), 200)]
    pairs = list(zip(names[::2], names[1::2], strict=True))
    db = apsw.Connection(str(file))
    with cdp_index.open(root) as kb:

        def near(name):
            found = kb.graph.get_neighbors(name, depth=2)
            return found.total, [each.entity.name for each in found.neighbors]

        def bare_near(name):
            total, rows = graph_bare.neighbors(db, name)
            return total, [row[1] for row in rows]

        def steps(pair):
            return len(kb.graph.shortest_path(*pair).paths[0].relationships)

        def bare_steps(pair):
            return len(graph_bare.shortest_path(db, *pair)[1])

        degree = kb.graph.get_neighbors("e1").total
        compare("two hops from 50 random entities", near, bare_near, names[:50])
        compare(f"two hops from a hub of {degree:,}", near, bare_near, ["e1"])
        compare("shortest path of 100 random pairs", steps, bare_steps, pairs)


def compare(work, ours, bare, cases):
    """Check that both give the same answers, and report the mean time of one."""
    assert list(map(ours, cases)) == list(map(bare, cases)), work
    times = medians([lambda job=job: list(map(job, cases)) for job in (ours, bare)], 5)
    report(work, *(each / len(cases) for each in times), GOAL)


def agreement(root):
    """Compare directed paths with those of a graph that is read from the files' own lines."""
    expected = nx.DiGraph()
    for file in root.glob("eip-*.md"):
        for line in file.read_text("utf-8").split("\n---", 1)[0].splitlines():
            if line.startswith("requires:"):
                names = (f"eip-{number.strip()}.md" for number in line[9:].split(","))
                expected.add_edges_from((file.name, n) for n in names if (root / n).exists())
    joined = [(a, b) for a in sorted(expected) for b in sorted(nx.descendants(expected, a))]
    rng = random.Random(0)
    pairs = joined + [tuple(rng.sample(sorted(expected), 2)) for _ in range(500)]
    walk = {"direction": "out", "types": "requires", "depth": 15}
    agreed = total = 0
    with cdp_index.open(root) as kb:

        def files(found):
            return sorted([each.source.path for each in path.entities] for path in found.paths)

        for pair in pairs:
            wanted = sorted(nx.all_simple_paths(expected, *pair, 15))
            found = files(kb.graph.find_paths(*pair, limit=10_000, **walk))
            shortest = files(kb.graph.shortest_path(*pair, **walk))
            best = [path for path in wanted if len(path) == min(map(len, wanted))]
            agreed += found == wanted and (shortest[0] in best if shortest else not wanted)
            total += len(wanted)
    print(
        f"md-eips: {agreed:,} of {len(pairs):,} pairs agree with networkx ({len(joined):,} are"
        f" joined, by {total:,} paths over {len(expected.edges):,} edges)"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(new_repository(Path(scratch, "hubs")))
        agreement(unpack(Path(sys.argv[1]), "md-eips", Path(scratch)))
