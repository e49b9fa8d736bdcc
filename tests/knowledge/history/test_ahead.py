"""A first history that is read in another process gives the rows of one that is not."""

import os
import sys

import pytest

import cdp_index
from cdp_index.knowledge.history import reader, update
from cdp_index.store.index import fresh

ROWS = """
    SELECT id, type, status, visibility, title, body, keywords, terms, payload_json, p.path, change
    FROM knowledge_items LEFT JOIN commit_paths AS p ON num = item_num
    WHERE kind = 'commit' ORDER BY id, p.path
"""


def rebuilt(repo):
    with cdp_index.open(repo.path, audience="private") as kb:
        kb.build(embed=False, full=True)
        return [tuple(row) for row in kb.sql(ROWS).rows]


@pytest.fixture
def usual(repo, monkeypatch):
    repo.write("pay/knowledge.json", '{"visibility": "private"}')
    repo.commit()
    for number, folder in enumerate(["pay", "web", "web"]):
        repo.write(f"{folder}/net.py", f"LIMIT = {number}\n")
        repo.git("add", ".")
        repo.git("commit", "-m", f"Raise maxRetries to {number} für alle")
    rows = rebuilt(repo)
    assert {"private", "internal"} <= {row[3] for row in rows}
    monkeypatch.setattr(fresh, "_MANY_PATHS", 0)
    monkeypatch.setattr(update, "_BATCH_COMMITS", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    return rows


def test_the_other_process_reads_it_all(repo, usual, monkeypatch):
    monkeypatch.delattr(reader, "read_commits")
    assert rebuilt(repo) == usual


def test_it_is_read_here_if_the_other_cannot_start(repo, usual, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert rebuilt(repo) == usual


def test_a_commit_that_is_dropped_meanwhile_is_not_kept(repo, usual, monkeypatch):
    put, moves = update.put_commits, [("reset", "--soft", "HEAD~")]

    def put_and_move(db, batch):
        put(db, batch)
        if moves:
            repo.git(*moves.pop())

    monkeypatch.setattr(update, "put_commits", put_and_move)
    assert len(rebuilt(repo)) == len(usual) - 1
