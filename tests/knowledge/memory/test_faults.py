import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import apsw
import pytest

import cdp_index
from cdp_index.errors import BusyError
from cdp_index.store.index import database, fresh

WRITER = """
import sys, cdp_index
with cdp_index.open() as kb:
    for n in range(200):
        print(kb.memory.remember(f"writer{sys.argv[1]} note{n}").id, flush=True)
"""
# The limit on file size is set once the index is open, and lifted for the last write.
CRAMPED = """
import resource, sys, cdp_index
with cdp_index.open() as kb:
    kb.memory.remember("Before")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]), before[1]))
    try:
        kb.memory.remember("Cramped " + "word " * 100)
    except cdp_index.errors.StorageError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    kb.memory.remember("Cramped " + "word " * 100)
"""


def test_killed_writers_lose_no_acknowledged_write(repo, kb):
    repo.write("knowledge.json", '{"durability": "normal"}')

    def run(number):
        command = [sys.executable, "-c", WRITER, str(number)]
        with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE, text=True) as child:
            acknowledged = []
            for line in child.stdout:
                acknowledged.append(line.strip())
                if number % 2 and len(acknowledged) == 20 * number:
                    child.kill()
        assert number % 2 or (child.returncode, len(acknowledged)) == (0, 200)
        return acknowledged

    with ThreadPoolExecutor(8) as pool:
        acknowledged = {each for ids in pool.map(run, range(8)) for each in ids}
    held = {atom.id for atom in kb.memory.list()}
    assert acknowledged <= held
    assert len(held - acknowledged) <= 4
    files = [file for file in (repo.path / ".knowledge").rglob("*") if file.is_file()]
    assert {json.loads(file.read_text())["id"] for file in files} == held
    assert kb.sql("SELECT * FROM problems").rows == []


def test_writers_that_race_for_one_key_leave_one_active_atom(repo, kb):
    def write(port):
        with cdp_index.open(repo.path) as own:
            own.memory.remember(f"Port is {port}", key="port")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(8)))
    assert (len(kb.memory.list()), len(kb.memory.list(status="all"))) == (1, 8)


@pytest.mark.parametrize("room", [100, 2000], ids=["for no record", "for the record only"])
def test_a_full_disk_is_an_error_and_trying_again_gives_one_atom(repo, kb, room):
    pytest.importorskip("resource")
    command = [sys.executable, "-c", CRAMPED, str(room)]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "free space" in done.stdout
    assert [atom.text.split()[0] for atom in kb.memory.list()] == ["Cramped", "Before"]
    assert not list(repo.path.rglob("*.tmp"))


@pytest.fixture(params=["catch-up.lock", "knowledge.sqlite"])
def holder(request, repo, kb):
    """A connection that holds one of the two locks that a write needs."""
    kb.memory.list()
    kb.close()
    with closing(apsw.Connection(str(repo.path / ".cdp-index" / request.param))) as db:
        db.execute("BEGIN IMMEDIATE")
        yield db


def test_a_write_waits_for_a_held_lock(kb, holder):
    release = threading.Timer(0.2, holder.execute, ["ROLLBACK"])
    release.start()
    added = kb.memory.remember("Port is 8080")
    release.join()
    assert [atom.id for atom in kb.memory.list()] == [added.id]


def test_a_lock_that_is_held_too_long_fails_aloud(kb, holder, monkeypatch):
    monkeypatch.setattr(fresh, "WRITE_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(database, "BUSY_MS", 50)
    with pytest.raises(BusyError):
        kb.memory.remember("Port is 8080")
    holder.execute("ROLLBACK")
    assert kb.memory.list() == []
    assert kb.memory.remember("Port is 8080").outcome == "added"
