from contextlib import closing

import apsw
import pytest
from stored import META, STATS, STATS_TABLE, collection, read, sql

from cdp_index.knowledge.collections.items import DiagnosticError


@pytest.fixture(autouse=True)
def notes(repo):
    repo.write("notes/dune.md", "---\ntitle: Dune\n---\nSand.\n")
    repo.write("notes/old/emma.md", "Matches.\n")
    sql(repo, STATS_TABLE + "INSERT INTO stats VALUES ('dune', 7)")


def test_fields_merge_and_keep_their_origin(repo):
    repo.write("notes/dune.json", '\ufeff{\r\n "by": [\r\n  "a",\r\n  "b"]}')
    items, faults = read(repo, sidecars={"meta": META, "stats": STATS})
    dune = items["dune"]
    found = [dune.finding("r", "m", pointer=p) for p in (["title"], ["by", 1], ["stats", "views"])]

    assert dune.metadata == {"title": "Dune", "by": ["a", "b"], "stats": {"views": 7}}
    assert (items["old/emma"].metadata, faults) == ({}, [])
    assert [(each.path, each.line) for each in found] == [
        ("notes/dune.md", 2),
        ("notes/dune.json", 4),
        ("stats.sqlite", 1),
    ]


def test_a_mirrored_folder_under_a_namespace(repo):
    repo.write("data/old/emma.json", '{\n"year": 1815}')
    items, [fault] = read(repo, sidecars={"m": {"type": "json", "path": "data", "required": True}})

    assert items["old/emma"].metadata == {"m": {"year": 1815}}
    assert items["old/emma"].finding("r", "m", pointer=["m", "year"]).line == 2
    assert (fault.rule, fault.path) == ("sidecar-missing", "notes/dune.md")
    assert "data/dune.json" in fault.message


def test_collisions_name_both_sources_whatever_the_order(repo):
    repo.write("notes/dune.json", '{"views": 1,\n"title": "Other"}')
    sidecars = {"meta": META, "stats": STATS | {"merge": "top-level"}}
    items, faults = read(repo, sidecars=sidecars)

    assert items["dune"].metadata == {"title": "Dune", "views": 1}
    assert "(notes/dune.md) and sidecar meta (notes/dune.json)" in faults[0].message
    assert "(notes/dune.json) and sidecar stats (stats.sqlite)" in faults[1].message
    assert read(repo, sidecars=dict(reversed(sidecars.items())))[1] == faults


def test_a_namespace_is_owned_even_without_a_row(repo):
    repo.write("notes/new.json", '{"year": 1}')
    notes = collection(repo, sidecars={"meta": META, "stats": STATS | {"required": True}})
    draft = notes.compose(notes.backend.draft("new", {"title": "New"}, ""))

    assert notes.compose(draft).metadata == {"title": "New", "year": 1}
    assert [notes.owner(draft, field).sidecar for field in ("stats", "year")] == ["stats", "meta"]
    assert notes.owner(draft, "title") is None
    with pytest.raises(DiagnosticError, match="sidecar stats"):
        notes.compose(notes.backend.draft("other", {"stats": 1}, ""))


def test_duplicate_keys_and_orphans(repo):
    sql(repo, "INSERT INTO stats VALUES ('dune', 8), ('gone', 1), ('broken', 1)")
    repo.write("notes/broken.md", "---\na: [\n---\n")
    for name in ("gone.json", "broken.json", "note.schema.json", "dune.JSON"):
        repo.write(f"notes/{name}", "{}")
    _, faults = read(repo, sidecars={"meta": META, "stats": STATS})

    assert [(fault.rule, fault.path) for fault in faults] == [
        ("frontmatter", "notes/broken.md"),
        ("sidecar", "stats.sqlite"),
        ("sidecar-orphan", "notes/dune.JSON"),
        ("sidecar-orphan", "notes/gone.json"),
        ("sidecar-orphan", "stats.sqlite"),
    ]


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ('{"a": 1,\n"b": }', "not valid JSON", 2),
        ("", "not valid JSON", 1),
        ("[1]", "not a JSON object", 1),
        ('{"a": {"b": 1,\n"b": 2},\n"b": 3}', "'b' twice", 2),
        ('{"a": NaN}', "NaN", 1),
        ('{"a": "\\ud800"}', "surrogate", 1),
        ('{"a":' * 40 + "1" + "}" * 40, "nests", 1),
        pytest.param("[" * 500_000, "nests", 1, id="deep"),
        pytest.param(" " * 2_000_001, "over 2 MB", 1, id="large"),
        (b'{\n"a": "\xe9"}', "not UTF-8", 2),
    ],
)
def test_a_bad_json_file_is_one_diagnostic(repo, text, cause, line):
    repo.write("notes/dune.json", text)
    items, [fault] = read(repo, sidecars={"meta": META})

    assert (fault.path, fault.line, cause in fault.message) == ("notes/dune.json", line, True)
    assert [item.is_partial for item in items.values()] == [True, False]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table": 'stats"; DROP TABLE stats; --'}, "no table"),
        ({"key": "nothing"}, "no column"),
        ({"path": "absent.sqlite"}, "does not exist"),
        ({"path": "notes/dune.md"}, "not a SQLite database"),
        ({"path": "cut.sqlite"}, "corrupt"),
        ({"path": "../stats.sqlite"}, "leaves the repository"),
        ({"table": "endless"}, "seconds"),
    ],
)
def test_a_bad_database_is_one_diagnostic(repo, monkeypatch, change, cause):
    monkeypatch.setattr("cdp_index.knowledge.collections.tables.MAX_SECONDS", 0.1)
    sql(
        repo,
        "CREATE VIEW endless AS WITH RECURSIVE n (slug) AS"
        " (SELECT 1 UNION ALL SELECT slug + 1 FROM n) SELECT slug FROM n WHERE slug < 0",
    )
    repo.write("cut.sqlite", (repo.path / "stats.sqlite").read_bytes()[:4096] + b"x" * 4096)
    items, [fault] = read(repo, sidecars={"stats": STATS | {"required": True} | change})

    assert (len(items), cause in fault.message) == (2, True)


def test_a_locked_database_is_one_diagnostic(repo):
    with closing(apsw.Connection(str(repo.path / "stats.sqlite"))) as db:
        db.execute("BEGIN EXCLUSIVE")
        items, [fault] = read(repo, sidecars={"stats": STATS})

    assert (len(items), fault.rule) == (2, "database-locked")


def test_a_linked_folder_does_not_lead_out(repo, tmp_path):
    (tmp_path / "emma.json").write_text('{"a": 1}')
    (repo.path / "data").mkdir()
    (repo.path / "data/old").symlink_to(tmp_path)
    items, [fault] = read(repo, sidecars={"meta": META | {"path": "data"}})

    assert (items["old/emma"].metadata, "out of the repository" in fault.message) == ({}, True)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"path": "absent"}, "not a folder"),
        ({"pattern": "dune.*"}, "both have the id"),
        ({"content": "text"}, "needs `table`"),
        ({"exhaustive_variants": True}, "no variants"),
        ({"sidecars": {"a": META, "b": META}}, "the same files"),
    ],
)
def test_a_collection_that_makes_no_sense_says_so(repo, settings, cause):
    repo.write("notes/dune.mdx", "Twice.\n")
    _, [fault] = read(repo, **settings)

    assert cause in fault.message
