import json
import random

import pytest
from loopback.typeform import response

from cdp_index.errors import BusyError
from cdp_index.store.index.snapshots import SnapshotLoader
from cdp_index.store.records.snapshots import Merged

SNAPSHOT = ".knowledge/feedback/responses.ndjson"


@pytest.fixture(autouse=True, params=["held", "streamed"])
def reading(request, monkeypatch):
    """Run each test as for a small snapshot, and as for one that is read a line at a time."""
    if request.param == "streamed":
        monkeypatch.setattr(SnapshotLoader, "max_held_bytes", 0)
        monkeypatch.setattr("cdp_index.store.records.snapshots._BLOCK_BYTES", 7)
    return request.param


def line(number, text="Slow", updated=1, **more):
    record = {
        "v": 1, "id": f"{number:016x}", "at": f"2026-01-{number + 1:02}T00:00:00.000000Z",
        "updated_at": f"2026-02-{updated:02}T00:00:00.000000Z", "provider": "typeform",
        "source": "Old", "visibility": "internal", "external_id": f"r{number}", "origin": "api",
        "answers": [{"field_id": "f", "question": "Why?", "answer_type": "text", "text": text}],
    }  # fmt: skip
    return json.dumps(record | more, ensure_ascii=False)


def bodies(kb):
    return dict(kb.sql("SELECT external_id, body FROM knowledge_items").rows)


def tables(kb):
    items = "SELECT id, body, path, line, source_id, updated_at FROM knowledge_items ORDER BY 1"
    others = ("feedback_items", "feedback_answers", "sources", "sync_cursors", "problems")
    queries = [items, *(f"SELECT * FROM {table} ORDER BY 1, 2" for table in others)]
    return [kb.sql(query).rows for query in queries]


@pytest.mark.parametrize(("start", "end"), [("", "\r\n"), ("\ufeff", "\n"), ("\n", "\n\n")])
def test_line_ends_and_a_bom_read_the_same(repo, kb, start, end):
    repo.write(SNAPSHOT, start + end.join([line(1, "One\u2028line"), line(2)]))
    assert bodies(kb) == {"r1": "One\u2028line", "r2": "Slow"}
    assert kb.status().problems == []


def test_a_sync_leaves_a_crlf_checkout_alone(repo, kb, typeform):
    typeform.add(response("a", text="Slow"))
    kb.ingest.typeform()
    file = repo.write(SNAPSHOT, (repo.path / SNAPSHOT).read_bytes().replace(b"\n", b"\r\n"))
    assert kb.ingest.typeform()[0].paths == []
    assert file.read_bytes().endswith(b"\r\n")


def test_both_sides_of_a_conflict_load_and_a_sync_joins_them(repo, kb, typeform):
    ours, theirs = [line(1, "Newer", 2), line(2)], [line(1, "Older"), line(3)]
    file = repo.write(SNAPSHOT, "\n".join(["<<<<<<< HEAD", *ours, "=======", *theirs, ">>>>>>> b"]))
    assert bodies(kb) == {"r1": "Newer", "r2": "Slow", "r3": "Slow"}
    typeform.add(response("a", text="Slow"))
    kb.ingest.typeform()
    assert file.read_text().splitlines()[:-1] == [*ours, line(3)]


@pytest.mark.parametrize(
    "bad",
    [line(2)[:60], line(2, v=2), line(2, rating=9), "[]", "[" * 10_000, line(2, "x" * 4_000_000)],
    ids=["cut", "newer", "invalid", "list", "deep", "long"],
)
def test_a_bad_line_is_reported_and_survives_a_sync(repo, kb, typeform, bad):
    file = repo.write(SNAPSHOT, "\n".join([line(1), bad, line(3)]))
    assert bodies(kb).keys() == {"r1", "r3"}
    assert [(each.path, each.line) for each in kb.status().problems] == [(SNAPSHOT, 2)]
    typeform.add(response("a", text="Slow"))
    kb.ingest.typeform()
    assert bad in file.read_text().splitlines()


def test_bytes_that_are_not_utf8_are_reported(repo, kb, reading):
    lines = [line(1).encode(), line(2, "café").encode("latin-1"), line(3).encode()]
    repo.write(SNAPSHOT, b"\n".join(lines))
    [problem] = kb.status().problems
    assert (problem.line, "not UTF-8" in problem.message) == (2, True)
    assert bodies(kb).keys() == ({"r1", "r3"} if reading == "streamed" else set())


def test_a_snapshot_that_is_edited_during_a_sync_is_left_alone(repo, kb, typeform, monkeypatch):
    file = repo.write(SNAPSHOT, line(1) + "\n")
    edited = f"{line(2, 'By hand')}\n{line(1)}\n"
    monkeypatch.setattr(Merged, "is_unchanged", lambda self: not file.write_text(edited))
    typeform.add(response("a", text="Slow"))
    with pytest.raises(BusyError, match="was changing"):
        kb.ingest.typeform()
    assert file.read_text() == edited


def test_an_incremental_index_equals_a_rebuild(repo, kb):
    pick, lines = random.Random(4), []
    for step in range(40):
        for _ in range(3):
            if lines and pick.random() < 0.45:
                lines.pop(pick.randrange(len(lines)))
            else:
                new = line(pick.randrange(6), pick.choice("abc"), pick.randint(1, 2))
                lines.insert(pick.randint(0, len(lines)), pick.choice([new, new, new, "broken"]))
        repo.write(SNAPSHOT, "\n".join(lines))
        incremental = tables(kb)
        if step % 4 == 3:
            kb.build(full=True, embed=False)
            assert tables(kb) == incremental
