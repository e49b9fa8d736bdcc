import pytest

from cdp_index.errors import LimitError, RefusedError, UsageError

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(autouse=True)
def zoo(repo):
    repo.write("a.md", "# Zoo\nzebra\n")


@pytest.mark.parametrize(
    ("statement", "rows"),
    [
        (
            "SELECT title FROM knowledge_items_fts WHERE knowledge_items_fts MATCH 'zebra'",
            [["Zoo"]],
        ),
        (COUNTING + "SELECT i FROM n LIMIT 2; -- two", [[1], [2]]),
        ("SELECT name FROM pragma_table_info('meta')", [["key"], ["value"]]),
        ("SELECT value FROM json_each('[1]')", [[1]]),
        ("PRAGMA journal_mode", [["wal"]]),
        ("SELECT x'00ff', 1e999, NULL", [["00ff", "inf", None]]),
    ],
)
def test_reading(kb, statement, rows):
    assert kb.sql(statement).rows == rows


def test_parameters_and_the_columns_of_an_empty_result(kb):
    table = kb.sql("SELECT path, title AS name FROM knowledge_items WHERE title = ?", ["none"])
    assert (table.columns, table.rows) == (["path", "name"], [])
    assert kb.sql("SELECT :a", {"a": 2}).rows == [[2]]
    assert kb.sql("PRAGMA table_info(meta)").rows[0][1] == "key"


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM knowledge_items",
        "UPDATE knowledge_items SET title = 'x' RETURNING id",
        "INSERT INTO passages_fts (passages_fts) VALUES ('delete-all')",
        "CREATE TEMP TABLE t (a)",
        "ATTACH '{out}' AS other",
        "VACUUM INTO '{out}'",
        "VACUUM",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA hard_heap_limit = 1",
        "PRAGMA wal_checkpoint",
        "BEGIN IMMEDIATE",
        "SELECT load_extension('{out}')",
    ],
)
def test_anything_but_reading_is_refused(kb, tmp_path, statement):
    with pytest.raises(RefusedError):
        kb.sql(statement.format(out=tmp_path / "out"))
    assert not (tmp_path / "out").exists()
    assert kb.sql("SELECT heading FROM passages_fts('zebra')").rows == [["Zoo"]]


@pytest.mark.parametrize(
    ("statement", "params", "advice"),
    [
        ("SELECT * FROM items", (), "tables are: .*knowledge_items"),
        ("SELECT nope FROM links", (), "table_info"),
        ("SELEC 1", (), "syntax"),
        ("SELECT 1; SELECT 2", (), "one at a time"),
        (" -- nothing", (), "no statement"),
        ("SELECT ?", (), "placeholder"),
        ("SELECT ?", [object()], "placeholder"),
        ("SELECT :a", {}, "no value"),
    ],
)
def test_mistakes_are_explained(kb, statement, params, advice):
    with pytest.raises(UsageError, match=advice):
        kb.sql(statement, params)


@pytest.mark.parametrize(
    ("statement", "timeout", "limit"),
    [
        (COUNTING + "SELECT count(*) FROM n", 0.05, "seconds"),
        (COUNTING + "SELECT i FROM n", 60, "rows"),
        (COUNTING + "SELECT zeroblob(5000000) FROM n", 60, "100 MB"),
        ("SELECT zeroblob(900000000)", 60, "10 MB"),
    ],
)
def test_limits(kb, statement, timeout, limit):
    with pytest.raises(LimitError, match=limit):
        kb.sql(statement, timeout=timeout)
