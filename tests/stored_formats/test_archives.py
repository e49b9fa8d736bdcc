"""What any earlier release stored must open whole. `__main__.py` wrote the archives."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
from stored_formats.archive import ARCHIVES, unpack

import cdp_index
from cdp_index.agents.work.failures import read_failures
from cdp_index.knowledge.feedback.raw import raw_store
from cdp_index.store.repo.root import config_folder, find_repository
from cdp_index.store.repo.settings import Settings
from cdp_index.wiring.loaders import LOADERS

# The record types of each stream, by its folder.
STREAMS = {each.data_folder: each._decoder.type for each in LOADERS if each.data_folder}
QUEUE = "Jobs are queued in Postgres."
ATOMS = {
    "Jobs are queued in Redis.": ("superseded", "internal", "root"),
    QUEUE: ("active", "public", "root"),
    "Requests time out after 30 seconds.": ("active", "internal", "root"),
    "Releases are frozen.": ("retired", "internal", "root"),
    "The API listens on port 80.": ("superseded", "internal", "root"),
    "The API listens on port 8080.": ("active", "internal", "root"),
    "The cache expires after 5 minutes.": ("active", "internal", "root"),
    "The cache expires after 9 minutes.": ("active", "internal", "root"),
    "The upload limit is 10 MB.": ("active", "internal", "root"),
    "The upload limit is 20 MB.": ("active", "internal", "root"),
    "My desk is by the window.": ("active", "private", "root"),
    "The vault is in the cellar.": ("active", "restricted", "root"),
    "Pages are rendered on the server.": ("active", "internal", "web"),
}
each_archive = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda file: file.name)


class Embedder(cdp_index.HashEmbedder):
    """The archives' embedder, which notes what it is given."""

    def __init__(self):
        super().__init__(8)
        self.given = []

    def embed(self, texts):
        self.given += texts
        return super().embed(texts)


@pytest.fixture
def old(archive, make_repo, tmp_path):
    repo, embedder = make_repo("shop"), Embedder()
    make_repo("billing")
    unpack(archive, tmp_path, config_folder())
    with cdp_index.open(repo.path, audience="restricted", embedder=embedder) as kb:
        found = find_repository(repo.path)
        yield SimpleNamespace(kb=kb, repo=repo, found=found, top=tmp_path, embedder=embedder)


def lines(top):
    """Yield each stored line with its stream."""
    for file in (top / "shop").rglob("*.ndjson"):
        for stream in STREAMS.keys() & set(file.relative_to(top).parts):
            yield from ((stream, line) for line in file.read_bytes().splitlines())


def rows(kb, sql):
    return sorted(map(tuple, kb.sql(sql).rows))


def assert_kept(stored, read):
    """The decoder passes over a field that it does not know, as after a renaming."""
    if isinstance(read, msgspec.Struct):
        names = dict(zip(read.__struct_encode_fields__, read.__struct_fields__, strict=True))
        for key in stored.keys() - {"op"}:
            assert key in names, f"{type(read).__name__} has lost the field {key}"
            assert_kept(stored[key], getattr(read, names[key]))
    elif isinstance(stored, list):
        for pair in zip(stored, read, strict=True):
            assert_kept(*pair)
    else:
        assert json.loads(msgspec.json.encode(read)) == stored


def assert_memory(kb):
    atoms = {atom.text: atom for atom in kb.memory.list(status="all")}
    (summary,) = [atoms.pop(text) for text in list(atoms) if atoms[text].sources]
    assert {text: (a.status, a.visibility, a.project) for text, a in atoms.items()} == ATOMS
    queue, timeout = atoms[QUEUE], atoms["Requests time out after 30 seconds."]
    assert set(summary.sources) == {queue.id, timeout.id}
    assert (queue.title, queue.type, queue.key, queue.by) == (
        "Queue",
        "decision",
        "queue",
        "tester",
    )
    assert (queue.reasoning, *queue.alternatives) == ("One less service.", "Kafka")
    assert (queue.provenance, queue.confidence) == ("observed", 0.9)
    assert list(queue.supersedes) == [atoms["Jobs are queued in Redis."].id]
    assert set(timeout.tags) == {"network", "jobs"} and timeout.confirmed_at
    assert (timeout.evidence[0].target, timeout.freshness) == ("net.py#TIMEOUT", "fresh")
    (dispute,) = kb.memory.conflicts()
    assert "The upload limit is 20 MB." in repr(dispute)
    assert [atom.id for atom in kb.workspace.list().promoted] == [queue.id]


def assert_graph(kb):
    assert rows(
        kb, "SELECT name, provenance, visibility FROM entities WHERE provenance != 'derived'"
    ) == [
        ("Billing", "stated", "internal"),
        ("Checkout", "inferred", "internal"),
        ("Ledger", "stated", "internal"),
        ("Postgres", "inferred", "internal"),
        ("Side project", "stated", "private"),
    ]
    billing = kb.graph.get_entity("Invoicing")
    assert (billing.name, billing.type, billing.properties) == ("Billing", "service", {"tier": 1})
    assert [(o.content, o.category) for o in billing.observations] == [("Stores cents.", "money")]
    assert kb.graph.get_entity("Ledger DB").name == "Ledger"
    assert kb.graph.get_entity("Checkout").source.path == "docs/queue.md"
    edges = """
        SELECT a.name, relation_type, b.name, edges.properties_json ->> 'since' FROM edges
        JOIN entities a ON a.id = source_id JOIN entities b ON b.id = target_id
        WHERE edges.provenance != 'derived'
    """
    assert rows(kb, edges) == [
        ("Billing", "writes_to", "Ledger", 2025),
        ("Checkout", "calls", "Postgres", None),
    ]
    members = "SELECT role, name FROM hyperedge_members JOIN entities ON id = entity_id"
    assert rows(kb, members) == [("affected", "Billing"), ("cause", "Ledger")]
    read = {each.path: each.status for each in kb.ai.extract("docs", dry_run=True).documents}
    assert read == {"docs/queue.md": "done", "docs/vague.md": "failed"}


def assert_feedback_and_metrics(kb):
    responses = (
        "SELECT external_id, status, visibility FROM knowledge_items WHERE kind = 'feedback'"
    )
    assert rows(kb, responses) == [
        ("deleted", "deleted", "internal"),
        ("private", "active", "private"),
        ("reviewed", "active", "public"),
        ("uploaded", "active", "internal"),
        ("withheld", "active", "private"),
    ]
    shown = kb.feedback.show("uploaded")
    assert (shown.rating, shown.area, shown.triage) == (2, "reports", "planned")
    assert (shown.note, *shown.tags) == ("Next release.", "speed")
    assert "The export is slow (uploaded)." in shown.text
    ((asset,),) = rows(kb, "SELECT local_path FROM attachments WHERE visibility = 'public'")
    assert (Path(kb.status().root) / asset).read_bytes() == b"reviewed"
    assert {each.external_id: list(each.reasons) for each in kb.feedback.waiting()} == {
        "uploaded": ["attachment"],
        "withheld": ["withheld"],
    }
    metrics = (
        "SELECT metric_name, numeric_value, dimensions_json ->> 'path' FROM metric_observations"
    )
    assert rows(kb, metrics) == [("orders", 412, None), ("top_paths", 1, "/pricing")]
    assert rows(kb, "SELECT DISTINCT provider, mode FROM ingestion_runs") == [
        ("file", "file"), ("posthog", "poll"), ("typeform", "poll"), ("typeform", "reconcile"),
    ]  # fmt: skip


def assert_local_data(old):
    kb, work = old.kb, old.kb.work.list()
    assert {task.goal: (task.status, task.done, task.blocker) for task in work.tasks} == {
        "Add a CSV export": ("active", "The header", "No sample"),
        "Translate the labels": ("parked", None, None),
    }
    assert work.handoff.next == "Quote commas"
    assert ["tried three times" in each.text for each in kb.work.candidates()] == [True]
    assert [each.message for each in read_failures(old.found.local_dir)] == [
        "The input was cut short."
    ]
    uploaded = kb.feedback.show("uploaded").id
    with raw_store(old.found) as raw:
        assert raw.written_by("uploaded@example.com") == [uploaded]
        assert b"uploaded@example.com" in raw.payload(uploaded)
        assert raw.upload(uploaded, "upload")[1] == b"uploaded"


@each_archive
@pytest.mark.parametrize("start", ["its own index", "no index", "its backup"])
def test_everything_is_read_back(old, start):
    if start != "its own index":
        shutil.rmtree(old.repo.path / ".cdp-index")
    if start == "its backup":
        shutil.rmtree(old.found.local_dir)
        old.kb.restore(old.top / "backup")
    built = old.kb.build()

    assert (list(built.problems), built.pending) == ([], 0)
    assert not [text for text in old.embedder.given if QUEUE in text], "the vector cache was missed"
    assert old.kb.search("Jobs are queued in Postgres", mode="semantic").hits
    assert_memory(old.kb)
    assert_graph(old.kb)
    assert_feedback_and_metrics(old.kb)
    assert_local_data(old)


@each_archive
def test_settings_and_the_users_config_still_apply(old):
    kb = old.kb

    assert rows(kb, "SELECT slug, title, status FROM projects") == [
        ("root", "Shop", "active"),
        ("web", "Web", "archived"),
    ]
    assert kb.collections.get_item("notes/dune").attributes["year"] == 1965
    assert kb.collections.check().ok
    assert kb.transcripts.enabled
    assert kb.search("invoices rounded", mode="lexical").hits[0].owner == "billing"
    assert kb.trust.pending() == []
    assert kb.trust.revoke() == len(kb.trust.pending()) > 0


@each_archive
def test_notes_of_earlier_work_still_apply(old):
    old.kb.connect("claude-code", remove=True)
    (queue,) = [atom for atom in old.kb.memory.list() if atom.text == QUEUE]
    old.repo.write("net.py", "TIMEOUT = 45\n")

    assert (old.repo.path / ".mcp.json").read_text() == '{"mcpServers": {}}\n'
    assert [each.cause for each in old.kb.memory.drift()] == ["value"]
    assert len(old.kb.forget(queue.id).backups) == 1
    assert not (old.top / "report.md").exists()


@each_archive
def test_copies_open_and_are_brought_up_to_date(old, kb):
    old.kb.memory.remember("Labels are printed at the depot.")
    old.kb.publish.sqlite(old.top / "published.sqlite", "internal")
    kb.memory.import_(old.top / "atoms.ndjson")

    for name, is_updated in (("export.sqlite", False), ("published.sqlite", True)):
        with cdp_index.open_database(old.top / name) as copy:
            assert QUEUE in [hit.text for hit in copy.search("jobs queued").hits]
            assert copy.feedback.show("reviewed").triage == "planned"
            assert bool(copy.search("depot").hits) == is_updated
    imported = {atom.text: atom.status for atom in kb.memory.list(status="all") if not atom.sources}
    assert imported == {
        text: s for text, (s, level, _) in ATOMS.items() if level in ("public", "internal")
    }


@pytest.mark.parametrize("archive", ARCHIVES[1:], ids=lambda file: file.name)
def test_feedback_from_a_table_keeps_its_own_scale(old):
    with cdp_index.open(old.top / "billing") as kb:
        found = {each.text: (each.score, each.scale) for each in kb.feedback.list().items}
    assert found == {"Invoices arrive late.": (7, (0, 10)), "Fine.": (10, (0, 10))}


@each_archive
def test_no_stored_field_is_dropped(old):
    for stream, line in lines(old.top):
        assert_kept(json.loads(line), msgspec.json.decode(line, type=STREAMS[stream]))


@each_archive
def test_a_migrated_index_has_the_tables_of_a_new_one(old, kb, repo):
    """Editing a released migration breaks this. Add a new one."""

    def schema(each, folder):
        each.status()
        with closing(sqlite3.connect(folder / ".cdp-index" / "knowledge.sqlite")) as db:
            return dict(
                db.execute("SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'")
            )

    assert schema(old.kb, old.repo.path).items() >= schema(kb, repo.path).items()


def test_every_stream_kind_of_event_and_section_has_a_fixture(tmp_path):
    kinds, keys = set(), set()
    for archive in ARCHIVES:
        unpack(archive, top := tmp_path / archive.name, top / "config")
        kinds |= {(stream, json.loads(line).get("op")) for stream, line in lines(top)}
        keys |= json.loads((top / "shop" / "knowledge.json").read_bytes()).keys()

    assert kinds == {
        (stream, kind.__struct_config__.tag)
        for stream, types in STREAMS.items()
        for kind in get_args(types) or [types]
    }
    assert keys == set(Settings.__struct_encode_fields__)
