"""Commits share a table with every other item, and a long history must not slow the others."""

import subprocess

import apsw
import pytest

import cdp_index

COMMITS = 400
READS = {
    "search": lambda kb: kb.search("retries", mode="lexical"),
    "briefing": lambda kb: kb.context(),
    "task": lambda kb: kb.context("Change the retries"),
    "why": lambda kb: kb.why("upload.py"),
    "list": lambda kb: kb.memory.list(),
}


@pytest.mark.parametrize("read", READS)
def test_a_read_does_not_visit_every_item(repo, monkeypatch, read):
    commit = "commit refs/heads/main\ncommitter Dev <dev@example.com> {} +0000\ndata 4\nStep\n"
    steps = "".join(commit.format(1_700_000_000 + number) for number in range(COMMITS))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=steps, text=True)
    repo.write("README.md", "# Uploads\n\nThe uploader makes three retries.\n")
    repo.write("upload.py", "RETRIES = 3\n")
    repo.commit("Add retries")
    with cdp_index.open(repo.path) as kb:
        kb.memory.remember("Retries stay at three.", type="constraint", evidence=["upload.py"])
        assert len(kb.search("step", kind="commit", limit=1000).hits) == COMMITS
        READS[read](kb)
    visited = {}

    def note(event):
        if "FROM commits" not in event["sql"]:
            visited[event["sql"]] = event["stmt_status"]["SQLITE_STMTSTATUS_FULLSCAN_STEP"]

    hooks = [lambda db: db.trace_v2(apsw.SQLITE_TRACE_PROFILE, note, id="scans")]
    monkeypatch.setattr(apsw, "connection_hooks", hooks)
    with cdp_index.open(repo.path) as kb:
        READS[read](kb)
    assert visited
    assert [sql for sql, rows in visited.items() if rows >= COMMITS] == []
