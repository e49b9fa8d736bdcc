import json
import random
from contextlib import closing

import apsw
import pytest
from stored import META, STATS, STATS_TABLE, declare, sql

import cdp_index
from cdp_index.errors import UsageError


@pytest.fixture(autouse=True)
def notes(repo):
    repo.write("notes/dune.md", "---\nyear: 1965\n---\nA novel.\n")
    repo.write("notes/emma.md", "A novel.\n")
    declare(repo, sidecars={"meta": META, "stats": STATS, "m": {"type": "json", "path": "a/b"}})


def found(kb, query="novel", **options):
    return sorted(hit.path for hit in kb.search(query, mode="lexical", **options).hits)


def test_filters_cover_frontmatter_and_sidecars(repo, kb):
    repo.write("notes/emma.json", '{"year": 1815, "tags": ["classic"], "Place": "Highbury"}')
    sql(repo, STATS_TABLE + "INSERT INTO stats VALUES ('dune', 7)")

    assert found(kb, filter="year>1800") == ["notes/dune.md", "notes/emma.md"]
    assert found(kb, filter=["year>1800", "stats.views=7"]) == ["notes/dune.md"]
    assert found(kb, "highbury", tag="classic", filter="Place=Highbury") == ["notes/emma.md"]
    assert found(kb, filter="year>2000") == []
    with pytest.raises(UsageError):
        found(kb, filter=">3")
    assert "emma" not in repo.run("search", "novel", "--filter", "year>=1900").stdout
    assert "Highbury" in repo.run("show", "notes/emma.md").stdout


@pytest.mark.parametrize("path", ["notes/dune.json", "a/b/dune.json"])
@pytest.mark.parametrize("ignored", ["", "a/\n/notes/*.json\n"])
def test_an_open_index_follows_a_json_sidecar(repo, kb, path, ignored):
    repo.write(".gitignore", ignored)
    for word in ("arrakis", "caladan"):
        assert found(kb, word) == found(kb, word) == found(kb, word) == []
        repo.write(path, json.dumps({"planet": word}))
        assert found(kb, word) == ["notes/dune.md"]
    (repo.path / path).unlink()
    assert found(kb, "arrakis caladan") == []


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_an_open_index_follows_a_database(repo, kb, mode):
    assert found(kb, filter="stats") == found(kb, filter="stats") == []
    with closing(apsw.Connection(str(repo.path / "stats.sqlite"))) as db:
        db.pragma("journal_mode", mode)
        db.execute(STATS_TABLE + "INSERT INTO stats VALUES ('dune', 0)")
        for views in range(3):
            db.execute("UPDATE stats SET views = ?", [views])
            assert found(kb, filter=f"stats.views={views}") == ["notes/dune.md"]
    (repo.path / "stats.sqlite").unlink()
    assert found(kb, filter="stats") == []


def test_a_locked_database_is_read_once_it_is_free(repo, kb, monkeypatch):
    monkeypatch.setattr("cdp_index.knowledge.collections.tables._LOCK_WAIT_MS", 1)
    sql(repo, STATS_TABLE + "INSERT INTO stats VALUES ('dune', 7)")
    with closing(apsw.Connection(str(repo.path / "stats.sqlite"))) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert len(found(kb)) == 2
    assert found(kb, filter="stats.views=7") == ["notes/dune.md"]


@pytest.mark.parametrize(
    ("own", "sidecar", "level", "warns"),
    [
        ("a: 1", '{"visibility": "public"}', "internal", True),
        ("visibility: private", '{"visibility": "public"}', "private", True),
        ("visibility: public", '{"visibility": "private"}', "private", True),
        ("a: 1", '{"Visibility": "private"}', "private", False),
        ("a: 1", '{"visibility": "private",}', "private", True),
        ("a: 1", '{"visibility": "secret"}', "private", True),
        ("a: 1", "{", "internal", True),
    ],
)
def test_a_sidecar_only_narrows_visibility(repo, kb, own, sidecar, level, warns):
    repo.write("notes/dune.md", f"---\n{own}\n---\nA novel.\n")
    repo.write("notes/dune.json", sidecar)

    assert kb.show("notes/dune.md").visibility == level
    assert bool(kb.status().problems) == warns


def test_an_incremental_index_equals_a_rebuild(repo, kb):
    def state(path):
        with closing(apsw.Connection(str(path / ".cdp-index/knowledge.sqlite"))) as db:
            return db.execute(
                """
                SELECT path, keywords, visibility, fields_json FROM knowledge_items
                LEFT JOIN sidecar_fields ON item_id = id ORDER BY path, id;
                SELECT path, companion FROM companions ORDER BY path, companion;
                SELECT path FROM files WHERE role = 'companion' ORDER BY path;
                SELECT path, message FROM problems ORDER BY path, message;
                """
            ).fetchall()

    choose = random.Random(5).choice
    for step in range(40):
        name = choose(["dune", "emma", "x/y"])
        path = choose([f"notes/{name}.md", f"notes/{name}.json", f"a/b/{name}.json"])
        if text := choose(["", "{", f'{{"year": {step}}}\n', '{"visibility": "private"}\n']):
            repo.write(path, text)
        else:
            (repo.path / path).unlink(missing_ok=True)
        if step % 7 == 0:
            sql(repo, "CREATE TABLE IF NOT EXISTS stats (slug, views)")
            sql(repo, f"INSERT INTO stats VALUES ('{name}', {step})")
        if step == 20:
            declare(repo, sidecars={"meta": META, "stats": STATS | {"merge": "top-level"}})
        found(kb)
        if step % 5 == 4:
            repo.commit()
            found(kb)
            with cdp_index.open(repo.clone(repo.path.parent / f"clone{step}").path) as fresh:
                found(fresh)
            assert state(repo.path) == state(repo.path.parent / f"clone{step}")


@pytest.mark.parametrize("suffix", ["ndjson", "sqlite"])
def test_sidecar_values_stay_out_of_exports(repo, kb, tmp_path, suffix):
    repo.write("notes/dune.json", '{"planet": "arrakis"}')
    exported = kb.export(tmp_path / f"out.{suffix}", "internal").path.read_bytes()

    assert b"A novel." in exported
    assert b"arrakis" not in exported


@pytest.mark.parametrize("command", ["item list notes", "item get notes/emma", "fix"])
def test_a_broken_sidecar_is_reported_once(repo, command):
    repo.write("notes/emma.json", "{bad")

    assert repo.run(*command.split()).stderr.count("not valid JSON") == 1
