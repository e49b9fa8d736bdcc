import shutil
from contextlib import closing

import apsw
import pytest
from stored import collection, read, sql

from cdp_index.errors import NotFoundError, SettingsError
from cdp_index.knowledge.collections.items import DiagnosticError

BOOKS = {"path": "stats.sqlite", "table": 'my "books"; --', "content": "text"}
TABLE = '"my ""books""; --"'


@pytest.fixture(autouse=True)
def books(repo):
    sql(
        repo,
        f"""
        CREATE TABLE {TABLE} (id TEXT, year INTEGER CHECK (year > 0), "a""b" TEXT DEFAULT 'x',
            tags JSON, read BOOLEAN, cover BLOB, text TEXT);
        INSERT INTO {TABLE} VALUES ('dune', 1965, NULL, '["sf"]', 1, x'00', '# Dune');
        """,
    )


def test_a_row_is_an_item(repo):
    items, faults = read(repo, **BOOKS)

    assert items["dune"].metadata == {"year": 1965, "tags": ["sf"], "read": True}
    assert (items["dune"].body, faults) == ("# Dune", [])


def test_attributes_can_rename_and_nest(repo):
    notes = collection(repo, **BOOKS, attributes={"first.year": "YEAR"})
    notes.backend.update("dune", {("first", "year"): 1966}, [], None)

    assert notes.get("dune").metadata == {"first": {"year": 1966}}


def test_writes_change_only_what_they_name(repo):
    backend = collection(repo, **BOOKS).backend
    backend.add(backend.draft("emma", {"year": 1815}, "Text"))
    backend.update("dune", {("tags",): ["a", "b"]}, [("read",)], "New")

    assert sql(repo, f"SELECT * FROM {TABLE} ORDER BY id") == [
        ("dune", 1965, None, '["a", "b"]', None, b"\0", "New"),
        ("emma", 1815, "x", None, None, None, "Text"),
    ]
    backend.delete("dune")
    with pytest.raises(NotFoundError):
        backend.get("dune")
    with pytest.raises(DiagnosticError, match="already has"):
        backend.draft("emma", {}, "")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("year", "007", "would store"),
        ("year", -1, "refused the change"),
        ("year", [1], "cannot hold"),
        ("year", 2**70, "too large"),
        ("colour", "red", "no column"),
    ],
)
def test_a_write_that_does_not_fit_changes_nothing(repo, field, value, cause):
    before = (repo.path / "stats.sqlite").read_bytes()

    with pytest.raises(DiagnosticError, match=cause):
        collection(repo, **BOOKS).backend.update("dune", {(field,): value}, [], "New")
    assert (repo.path / "stats.sqlite").read_bytes() == before


def test_bad_rows_do_not_hide_the_rest(repo):
    sql(repo, f"INSERT INTO {TABLE} (id, tags) VALUES ('a', 1), ('a', 2), (NULL, 3), ('b', '[')")
    items, faults = read(repo, **BOOKS)

    assert list(items) == ["dune"]
    assert [fault.item for fault in faults] == ["", "notes/a", "notes/b"]


def test_reading_a_wal_database_leaves_no_file(repo):
    sql(repo, "PRAGMA journal_mode = WAL")

    assert list(read(repo, **BOOKS)[0]) == ["dune"]
    assert [file.name for file in repo.path.glob("stats*")] == ["stats.sqlite"]


def test_rows_in_the_log_are_read_from_a_live_database_and_from_its_copy(repo):
    with closing(apsw.Connection(str(repo.path / "stats.sqlite"))) as db:
        db.execute(f"PRAGMA journal_mode = WAL; INSERT INTO {TABLE} (id) VALUES ('e')").fetchall()
        assert list(read(repo, **BOOKS)[0]) == ["dune", "e"]
        for ending in ("", "-wal"):
            shutil.copy(repo.path / f"stats.sqlite{ending}", repo.path / f"copy.db{ending}")
    before = {file: file.read_bytes() for file in repo.path.glob("copy*")}

    assert list(read(repo, **BOOKS | {"path": "copy.db"})[0]) == ["dune", "e"]
    assert {file: file.read_bytes() for file in repo.path.glob("copy*")} == before


def test_a_database_outside_the_repository_is_refused(repo):
    with pytest.raises(SettingsError, match="leaves the repository"):
        collection(repo, path="../other.sqlite", table="books")


def test_settings_for_files_make_no_sense_for_a_table(repo):
    items, [fault] = read(repo, **BOOKS, pattern="*.txt")

    assert (list(items), fault.path, fault.line) == (["dune"], "knowledge.json", 7)
