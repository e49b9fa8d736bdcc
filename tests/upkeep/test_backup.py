import json
import os
from contextlib import closing
from pathlib import Path

import pytest

import cdp_index
from cdp_index.errors import InputError, RefusedError, TooNewError
from cdp_index.store.index.database import connect
from cdp_index.upkeep.backups import known_backups


@pytest.fixture
def local(repo):
    repo.write("a.md", "zebra")
    repo.write(".git/cdp-index/busy.lock", "")
    return repo.write(".git/cdp-index/private/note.txt", "first").parent.parent


@pytest.fixture
def sessions(local):
    """A database that stays open, so that its rows are still in the WAL."""
    with closing(connect(local / "sessions.sqlite")) as db:
        db.execute("CREATE TABLE t (a); INSERT INTO t VALUES ('first')")
        yield db


@pytest.fixture
def saved(kb, sessions, tmp_path):
    return Path(kb.backup(tmp_path / "saved").path)


def edit_manifest(saved, change):
    manifest = json.loads((saved / "manifest.json").read_text())
    change(manifest)
    (saved / "manifest.json").write_text(json.dumps(manifest))


def test_a_backup_is_private_ignored_and_noted(repo, kb, local, sessions):
    repo.commit()
    made = kb.backup(repo.path / "copy")
    files = [file for file in Path(made.path).rglob("*") if file.is_file()]
    names = {file.name for file in files}
    assert {"knowledge.sqlite", "sessions.sqlite", "note.txt"} <= names
    assert not [name for name in names if name.endswith(("-wal", "-shm", ".lock"))]
    assert made.files == len(files) - 2
    assert repo.git("status", "--porcelain") == ""
    assert os.name == "nt" or Path(made.path).stat().st_mode & 0o077 == 0
    assert [known.path for known in known_backups(local)] == [made.path]


def test_the_default_destination_is_outside_the_clone(repo, kb):
    assert not Path(kb.backup().path).is_relative_to(repo.path)


def test_a_backup_never_overwrites_or_holds_itself(kb, local, saved):
    for destination in (saved, local / "inner"):
        with pytest.raises(RefusedError):
            kb.backup(destination)
    assert (saved / "manifest.json").exists()


def test_restore_reaches_open_connections_and_can_be_undone(repo, kb, local, sessions, saved):
    sessions.execute("UPDATE t SET a = 'second'")
    (local / "private/note.txt").write_text("second")
    (local / "private/later.txt").write_text("later")
    repo.write("a.md", "giraffe")

    restored = kb.restore(saved)
    assert sessions.execute("SELECT a FROM t").get == "first"
    assert (local / "private/note.txt").read_text() == "first"
    assert (local / "private/later.txt").read_text() == "later"
    assert kb.show("a.md").text == "giraffe"

    kb.restore(restored.previous)
    assert sessions.execute("SELECT a FROM t").get == "second"
    assert (local / "private/note.txt").read_text() == "second"


def test_restore_repairs_a_damaged_database_and_keeps_its_bytes(kb, local, sessions, saved):
    sessions.close()
    (local / "sessions.sqlite").write_bytes(b"rubbish" * 1000)
    previous = Path(kb.restore(saved).previous)
    with closing(connect(local / "sessions.sqlite")) as db:
        assert db.execute("SELECT a FROM t").get == "first"
    assert (previous / "local/sessions.sqlite.damaged").read_bytes() == b"rubbish" * 1000


def test_restore_into_a_fresh_clone(repo, saved, tmp_path):
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    with cdp_index.open(clone.path) as kb:
        kb.restore(saved)
        assert kb.show("a.md").text == "zebra"
    assert (clone.path / ".git/cdp-index/private/note.txt").read_text() == "first"
    assert clone.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda saved: (saved / "local/private/note.txt").write_text("fir5t"), InputError),
        (lambda saved: (saved / "local/sessions.sqlite").unlink(), InputError),
        (lambda saved: (saved / "manifest.json").unlink(), InputError),
        (lambda saved: (saved / "manifest.json").write_text("{"), InputError),
        (lambda saved: edit_manifest(saved, lambda m: m.update(version=2, files=1)), TooNewError),
    ],
)
def test_a_bad_backup_changes_nothing(kb, local, sessions, saved, spoil, error):
    sessions.execute("UPDATE t SET a = 'second'")
    (local / "private/note.txt").write_text("second")
    spoil(saved)
    with pytest.raises(error):
        kb.restore(saved)
    assert sessions.execute("SELECT a FROM t").get == "second"
    assert (local / "private/note.txt").read_text() == "second"


@pytest.mark.parametrize("path", ["local/../config", "local/..\\config", "local//config", "config"])
def test_a_manifest_cannot_name_a_file_elsewhere(kb, saved, path):
    edit_manifest(saved, lambda manifest: manifest["files"][-1].update(path=path))
    with pytest.raises(RefusedError, match="no backup may hold"):
        kb.restore(saved)
