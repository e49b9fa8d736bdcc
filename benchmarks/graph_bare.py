"""The floor for benchmarks/graph.py: the same queries with nothing but SQLite."""

import sys

import apsw

STEPS = """
    SELECT target_id, id FROM edges WHERE source_id = :node
    UNION ALL SELECT source_id, id FROM edges WHERE target_id = :node
"""


def named(db, name):
    return db.execute("SELECT entity_id FROM entity_names WHERE folded = ?", [name]).get


def neighbors(db, name):
    """Return the number of entities within two steps, and the rows of the first 50."""
    rows = db.execute(
        """
        WITH RECURSIVE reach (node, depth) AS (
            SELECT :start, 0
            UNION SELECT target_id, depth + 1 FROM reach JOIN edges ON source_id = node
            WHERE depth < 2
            UNION SELECT source_id, depth + 1 FROM reach JOIN edges ON target_id = node
            WHERE depth < 2
        ),
        nearest AS (SELECT node, min(depth) AS depth FROM reach WHERE node != :start GROUP BY node)
        SELECT (SELECT count(*) FROM nearest), name, uuid, type, properties_json
        FROM nearest JOIN entities ON id = node ORDER BY depth, name LIMIT 50
        """,
        {"start": named(db, name)},
    ).fetchall()
    return rows[0][0], rows


def shortest_path(db, source, target):
    """Return the rows of the entities and edges on a path, searching from both ends."""
    ends = named(db, source), named(db, target)
    parents, fronts = [{end: None} for end in ends], [[end] for end in ends]
    for _ in range(6):
        side = int(len(fronts[1]) < len(fronts[0]))
        near, far, front = parents[side], parents[1 - side], []
        for node in fronts[side]:
            for other, edge in db.execute(STEPS, {"node": node}):
                if other not in near:
                    near[other] = node, edge
                    front.append(other)
                    if other in far:
                        return read_path(db, other, parents)
        fronts[side] = front
    return [], []


def read_path(db, middle, parents):
    nodes, edges = [middle], []
    for parent in parents:
        nodes.reverse()
        edges.reverse()
        while step := parent[nodes[-1]]:
            nodes.append(step[0])
            edges.append(step[1])
    return [
        [db.execute(f"SELECT * FROM {table} WHERE id = ?", [each]).get for each in ids]
        for table, ids in (("entities", nodes), ("edges", edges))
    ]


if __name__ == "__main__":
    file, *names = sys.argv[1:]
    print((neighbors if len(names) == 1 else shortest_path)(apsw.Connection(file), *names))
