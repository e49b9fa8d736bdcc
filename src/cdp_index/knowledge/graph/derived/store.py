"""Writing derived rows."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import itemgetter

import apsw
import msgspec

from cdp_index.knowledge.graph.derived.facts import Facts, Node
from cdp_index.knowledge.graph.derived.sources import node_of
from cdp_index.knowledge.graph.fold import refold_around
from cdp_index.knowledge.graph.model import name_key
from cdp_index.knowledge.graph.rows import LISTED, bound
from cdp_index.store.index.items import as_json, stable_id
from cdp_index.store.records.audiences import LEVELS


def put_nodes(db: apsw.Connection, uuids: Collection[str], nodes: Sequence[Node]) -> set[str]:
    """Make `nodes` the only derived entities among `uuids`. Return the keys that changed hands.

    An entity keeps its row, so an edit to a document leaves the links into it alone.
    """
    rows = db.execute(
        "SELECT uuid, id, name, visibility FROM entities"
        f" WHERE uuid {LISTED} AND provenance = 'derived'",
        bound(uuids),
    )
    old = {uuid: rest for uuid, *rest in rows}
    old_nums = bound(num for num, _, _ in old.values())
    old_keys: dict[int, set[str]] = defaultdict(set)
    for key, num in db.execute(
        f"SELECT key, entity_id FROM graph_keys WHERE entity_id {LISTED}", old_nums
    ):
        old_keys[num].add(key)
    db.execute(
        f"DELETE FROM graph_keys WHERE entity_id {LISTED};"
        f" DELETE FROM entity_names WHERE entity_id {LISTED}",
        old_nums,
    )
    last = db.execute("SELECT coalesce(max(id), 0) FROM entities").get
    numbered, moved = [], []
    keys: set[str] = set()
    for node in nodes:
        num, name, level = old.pop(node.uuid, None) or (last := last + 1, None, None)
        numbered.append((num, node))
        if level != node.visibility:
            keys.update(node.keys, old_keys.get(num, ()), [f"item:{node.uuid}"])
        else:
            keys |= old_keys[num].symmetric_difference(node.keys)
        if level != node.visibility or name != node.name:
            moved.append(node.uuid)
    for uuid, (num, _, _) in old.items():
        keys.update(old_keys[num], [f"item:{uuid}"])
    db.execute(f"DELETE FROM entities WHERE uuid {LISTED}", bound(old))
    _write_nodes(db, numbered)
    if db.execute("SELECT 1 FROM entity_dependents LIMIT 1").get:
        refold_around(db, [*moved, *old])
    return keys


def put_facts(db: apsw.Connection, sources: Collection[str], facts: Sequence[Facts]) -> None:
    """Make `facts` all that `sources` say."""
    own = f"IN (SELECT id FROM entities WHERE uuid {LISTED}) AND provenance = 'derived'"
    db.execute(
        f"DELETE FROM edges WHERE source_id {own}; DELETE FROM observations WHERE entity_id {own}",
        bound(map(node_of, sources)),
    )
    db.execute(f"DELETE FROM graph_wants WHERE source {LISTED}", bound(sources))
    db.executemany(
        "INSERT INTO graph_wants (source, key) VALUES (?, ?)",
        sorted((each.source, key) for each in facts for key in each.wants),
    )
    _put_claims(db, sources, facts)
    ends = {uuid for each in facts for _, uuid in each.edges} | {each.node.uuid for each in facts}
    nums = dict(db.execute(f"SELECT uuid, id FROM entities WHERE uuid {LISTED}", bound(ends)))
    _write_edges(db, facts, nums)
    _write_observations(db, facts, nums)


def _write_edges(db: apsw.Connection, facts: Sequence[Facts], nums: dict[str, int]) -> None:
    edges = []
    for each in facts:
        node = each.node
        edges += [
            (
                stable_id(node.uuid, type, target), node.project, nums[node.uuid], nums[target],
                type, level, node.item, node.path, line, node.at,
            )
            for (type, target), (level, line) in each.edges.items()
        ]  # fmt: skip
    db.executemany(
        """
        INSERT INTO edges (
            uuid, project_id, source_id, target_id, relation_type, visibility, item_id, path, line,
            created_at, updated_at, provenance, properties_json
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10, 'derived', '{}')
        """,
        edges,
    )


def _write_observations(db: apsw.Connection, facts: Sequence[Facts], nums: dict[str, int]) -> None:
    observations = []
    for each in facts:
        node = each.node
        observations += [
            (
                stable_id(node.uuid, category, content), node.project, nums[node.uuid], category,
                node.visibility, node.item, node.path, line, node.at, content,
            )
            for category, content, line in each.observations
        ]  # fmt: skip
    db.executemany(
        """
        INSERT OR IGNORE INTO observations (
            uuid, project_id, entity_id, category, visibility, item_id, path, line, created_at,
            content, provenance
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'derived')
        """,
        observations,
    )


def _put_claims(db: apsw.Connection, sources: Collection[str], facts: Sequence[Facts]) -> None:
    """Give each shared entity the form of its most open claim, or remove it with its last."""
    dropped = db.execute(
        f"DELETE FROM graph_claims WHERE source {LISTED} RETURNING entity", bound(sources)
    )
    uuids = {uuid for (uuid,) in dropped}
    claims = [
        # A file's claim on itself comes before those of the files that import it.
        (
            uuid,
            2 * LEVELS.index(node.visibility) + (node is not each.node),
            each.source,
            as_json(node),
        )
        for each in facts
        for uuid, node in each.claims.items()
    ]
    db.executemany("INSERT INTO graph_claims VALUES (?, ?, ?, ?)", claims)
    if uuids := uuids.union(claim[0] for claim in claims):
        rows = db.execute(
            """
            SELECT (
                SELECT node_json FROM graph_claims WHERE entity = value
                ORDER BY rank, source LIMIT 1
            ) FROM json_each(:ids)
            """,
            bound(sorted(uuids)),
        )
        put_nodes(db, uuids, [msgspec.json.decode(text, type=Node) for (text,) in rows if text])


def _write_nodes(db: apsw.Connection, numbered: Sequence[tuple[int, Node]]) -> None:
    db.executemany(
        """
        INSERT INTO entities (
            id, uuid, project_id, name, type, visibility, item_id, path, line, created_at,
            updated_at, properties_json, provenance
        ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10, ?11, 'derived')
        ON CONFLICT (id) DO UPDATE SET
            (project_id, name, type, visibility, item_id, path, line, created_at, updated_at,
            properties_json) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10, ?11)
        """,
        [(num, *msgspec.structs.astuple(node)[:10]) for num, node in numbered],
    )
    names = [(name_key(node.name), num, node.name, 0) for num, node in numbered]
    names += [(name_key(alias), num, alias, 1) for num, node in numbered for alias in node.aliases]
    # In the order of their indexes, which outgrow the page cache. Of equal names, the first stays.
    names.sort(key=itemgetter(0))
    db.executemany("INSERT OR IGNORE INTO entity_names VALUES (?, ?, ?, ?)", names)
    db.executemany(
        "INSERT INTO graph_keys (key, entity_id) VALUES (?, ?)",
        sorted((key, num) for num, node in numbered for key in node.keys),
    )
