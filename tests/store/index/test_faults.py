import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

import cdp_index
from cdp_index.errors import TooNewError
from cdp_index.store.index.database import reset
from cdp_index.store.index.fresh import Index
from cdp_index.store.repo.root import find_repository

COUNT = "select count(*) from knowledge_items"
DIE_MIDWAY = """
import os, signal, cdp_index
cdp_index.open().build(embed=False, progress=lambda *_: os.kill(os.getpid(), signal.SIGKILL))
"""
AS_A_STRANGER = """
import ctypes, os, sys, cdp_index
if os.geteuid() == 0:
    # Root reads and writes anything, until it gives up its capabilities.
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0
with cdp_index.open() as kb:
    status = kb.status()
    print(status.index_path)
    print([hit.path for hit in kb.search("zebra").hits])
    print([problem.path for problem in status.problems])
"""


def notes(repo, count):
    for number in range(count):
        repo.write(f"notes/{number % 7}/{number}.md", f"zebra number{number}")


def index_file(repo):
    return repo.path / ".cdp-index" / "knowledge.sqlite"


@pytest.mark.parametrize("warm", [False, True])
def test_a_killed_build_is_finished_by_the_next_read(repo, kb, warm):
    if warm:
        kb.build(embed=False)
    notes(repo, 2100)
    assert subprocess.run([sys.executable, "-c", DIE_MIDWAY], cwd=repo.path).returncode == -9
    assert 0 < apsw.Connection(str(index_file(repo))).execute(COUNT).get < 2100
    assert kb.sql(COUNT).rows == [[2100]]
    assert kb.doctor().ok


def test_eight_processes_read_a_cold_repository_at_once(repo, kb):
    notes(repo, 200)
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda n: repo.run("search", f"number{n}", "--json"), range(8)))
    for number, run in enumerate(runs):
        assert run.returncode == 0, run.stderr
        result = json.loads(run.stdout)
        assert result["stale"] or result["hits"][0]["path"].endswith(f"/{number}.md")
    assert kb.sql(COUNT).rows == [[200]]
    assert kb.doctor().ok


def test_threads_share_one_knowledge_base_and_each_sees_its_own_write(repo, kb):
    def write_and_find(number):
        repo.write(f"{number}.md", f"word{number}x")
        return [hit.path for hit in kb.search(f"word{number}x").hits][:1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_find, range(24))) == [[f"{n}.md"] for n in range(24)]


DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "cut": lambda file: os.truncate(file, 10_000),
    "overwritten": lambda file: file.write_bytes(b"not a database" * 9000),
    "deleted": lambda file: file.unlink(),
    "folder deleted": lambda file: shutil.rmtree(file.parent),
}


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt(repo, kb, damage, running):
    notes(repo, 20)
    kb.build(embed=False)
    kb.close()
    if running:
        kb.search("zebra")
    DAMAGE[damage](index_file(repo))
    repo.write("new.md", "zebra")
    assert len(kb.search("zebra", limit=50).hits) == 21
    assert kb.doctor(fix=True).ok


@pytest.mark.parametrize("suffix", ["", "-wal"])
@pytest.mark.parametrize("keep", [lambda _: 0, lambda n: n // 8192 * 4096, lambda n: n - 100])
def test_an_index_cut_short_under_a_server_is_rebuilt_for_everyone(repo, kb, suffix, keep):
    bodies = "select path, body from knowledge_items order by 1"
    notes(repo, 20)
    kb.build(embed=False)
    kb.close()
    repo.write("new.md", "zebra " * 2000)
    before = kb.sql(bodies).rows
    file = f"{index_file(repo)}{suffix}"
    os.truncate(file, keep(os.path.getsize(file)))
    with cdp_index.open(repo.path) as other:
        assert other.sql(bodies).rows == before
    assert kb.sql(bodies).rows == before
    assert kb.doctor().ok


def test_another_processes_reset_is_not_answered_with_a_reset(repo, kb):
    notes(repo, 3)
    kb.build(embed=False)
    index, tries = Index(find_repository(repo.path), ()), []

    def overtaken(db):
        tries.append(db)
        if len(tries) == 1:
            reset(index_file(repo))
            try:
                db.execute(COUNT)
            finally:
                kb.build(embed=False)
        return db.execute(COUNT).get

    assert index.use(overtaken) == 3
    index.close()


def test_a_dropped_table_comes_back(repo, kb):
    notes(repo, 3)
    kb.build(embed=False)
    apsw.Connection(str(index_file(repo))).execute("DROP TABLE files")
    assert kb.sql(COUNT).rows == [[3]]


def test_doctor_finds_and_mends_a_full_text_table_that_lost_a_row(repo, kb):
    repo.write("a.md", "zebra")
    kb.build(embed=False)
    apsw.Connection(str(index_file(repo))).execute(
        "INSERT INTO knowledge_items_fts (knowledge_items_fts) VALUES ('delete-all')"
    )
    assert not kb.doctor().ok
    assert kb.doctor(fix=True).findings[0].fixed
    assert kb.search("zebra").hits


def test_an_index_from_a_newer_release_is_left_alone(repo, kb):
    kb.build(embed=False)
    kb.close()
    db = apsw.Connection(str(index_file(repo)))
    db.execute("INSERT INTO migrations VALUES (9999, 'future.sql', '')")
    db.close()
    before = index_file(repo).read_bytes()
    for call in (lambda: kb.search("x"), lambda: kb.build(full=True, embed=False)):
        with pytest.raises(TooNewError, match="Upgrade"):
            call()
    assert not kb.doctor(fix=True).ok
    assert index_file(repo).read_bytes() == before


def test_a_read_only_checkout_with_unreadable_parts_is_indexed_in_the_cache(repo, home):
    for name in ("a.md", "locked.md", "shut/b.md"):
        repo.write(name, "zebra")
    modes = {"locked.md": 0, "shut": 0, ".git": 0o555, ".": 0o555}
    for name, mode in modes.items():
        (repo.path / name).chmod(mode)
    run = subprocess.run(
        [sys.executable, "-c", AS_A_STRANGER], cwd=repo.path, capture_output=True, text=True
    )
    for name in modes:
        (repo.path / name).chmod(0o755)
    assert run.returncode == 0, run.stderr
    index, hits, problems = run.stdout.splitlines()
    assert index.startswith(str(home))
    assert (hits, problems) == ("['a.md']", "['locked.md', 'shut/']")


def test_an_impatient_read_answers_stale_and_the_background_finishes(repo):
    notes(repo, 2100)
    with cdp_index.open(repo.path, patience=0) as kb:
        assert kb.search("zebra").stale
        stop = threading.Event()
        worker = threading.Thread(target=kb.maintain, args=(stop,))
        worker.start()
        db = apsw.Connection(str(index_file(repo)))
        for _ in range(600):
            if db.execute(COUNT).get == 2100 or stop.wait(0.05):
                break
        stop.set()
        worker.join()
        assert db.execute(COUNT).get == 2100


def test_the_index_folder_is_private_and_invisible_to_git(repo, kb):
    repo.write("a.md", "zebra")
    repo.commit()
    kb.search("zebra")
    assert repo.git("status", "--porcelain") == ""
    assert index_file(repo).parent.stat().st_mode & 0o777 == 0o700
