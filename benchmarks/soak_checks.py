"""What must hold whenever the soak's users pause."""

import shutil
from contextlib import closing

import apsw
from soak_users import WORDS

import cdp_index

# Every table that files decide, less row numbers and the times of indexing.
TABLES = [
    "SELECT id, kind, type, status, visibility, path, line, content_hash, title, body, terms"
    " FROM knowledge_items",
    "SELECT id, ordinal, heading, text FROM passages JOIN knowledge_items AS i ON i.num = item_num",
    "SELECT id, ordinal, target FROM links JOIN knowledge_items AS i ON i.num = item_num",
    "SELECT * FROM events",
    "SELECT * FROM atoms",
    "SELECT * FROM atom_claims",
    "SELECT * FROM feedback_items",
    "SELECT * FROM feedback_answers",
    "SELECT * FROM sync_cursors",
    "SELECT * FROM problems",
    "SELECT path, line, record_json FROM snapshot_lines",
    "SELECT uuid, name, type, properties_json FROM entities",
    "SELECT uuid, content FROM observations",
    "SELECT edges.uuid, a.uuid, b.uuid FROM edges"
    " JOIN entities AS a ON a.id = source_id JOIN entities AS b ON b.id = target_id",
]


def check(team, servers, copy):
    """Compare the live index and servers with a rebuild at `copy`, and that with the promises."""
    shutil.copytree(team.root, copy, ignore=shutil.ignore_patterns(".cdp-index", "*.sqlite*"))
    with cdp_index.open(copy) as rebuilt:
        with cdp_index.open(copy, audience="internal") as as_agent:
            for server in servers:
                _compare_searches(team, server, as_agent)
        with cdp_index.open(team.root) as live:
            # `sql` takes the code index as it stands, and the graph has its files.
            live.code.index()
            rebuilt.code.index()
            for query in TABLES:
                ours, theirs = (sorted(map(repr, kb.sql(query).rows)) for kb in (live, rebuilt))
                if ours != theirs:
                    apart = sorted(set(ours) ^ set(theirs))[:3]
                    team.fault("unlike a rebuild", f"{query}: {len(ours)}, {len(theirs)}: {apart}")
        _check_promises(team, rebuilt)
    shutil.rmtree(copy)


def _compare_searches(team, server, rebuilt):
    for word in WORDS:
        # The first call finds out if the server was killed while idle.
        replies = (server.call("search", query=word, mode="lexical") for _ in range(2))
        reply = next((reply for reply in replies if reply and not reply.get("stale")), {"hits": []})
        served = [hit["id"] for hit in reply["hits"]]
        wanted = [hit.id for hit in rebuilt.search(word, mode="lexical").hits]
        if not served or served != wanted[: len(served)]:
            team.fault("server unlike a rebuild", f"{word}: {served} against {wanted}")


def _check_promises(team, rebuilt):
    atoms = dict(rebuilt.sql("SELECT id, body FROM knowledge_items WHERE kind = 'memory'").rows)
    entities = dict(rebuilt.sql("SELECT uuid, name FROM entities").rows)
    synced = rebuilt.sql("SELECT external_id FROM knowledge_items WHERE kind = 'feedback'").rows
    tasks = {}
    if team.tasks:
        with closing(apsw.Connection(str(team.root / ".git/cdp-index/sessions.sqlite"))) as db:
            db.set_busy_timeout(5000)
            tasks = dict(db.execute("SELECT key, goal FROM tasks"))
    lost = {
        "atoms": team.atoms.items() - atoms.items(),
        "entities": team.entities.items() - entities.items(),
        "tasks": team.tasks.items() - tasks.items(),
        "responses": team.responses - {token for (token,) in synced},
        "tombstones": team.forgotten & atoms.keys(),
    }
    for kind, missing in lost.items():
        if missing:
            team.fault("lost write", f"{len(missing)} {kind}, such as {min(missing)}")
    if torn := rebuilt.sql("SELECT path, line FROM problems WHERE code = 'bad_record'").rows:
        team.fault("torn record", torn[:3])
