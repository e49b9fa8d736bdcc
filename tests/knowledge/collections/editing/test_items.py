import json
import sqlite3
from contextlib import closing

import pytest

import cdp_index
from cdp_index import InvalidItemError, NotFoundError, RefusedError, UsageError
from cdp_index.interfaces.cli.app import run

DUNE = "---\n# A comment\nd: 2026-01-02\nv: 1.10\ncountry: no\ntags: [a]\nyear: 1965\n---\nSpice\n"
SCHEMA = {"required": ["year"], "properties": {"year": {"type": "integer"}}}
SETTINGS = {
    "exclude": ["notes/unlisted.md"],
    "collections": {
        "notes": {
            "schema": "note.schema.json",
            "sidecars": {"meta": {"type": "json", "merge": "top-level"}},
        },
        "books": {
            "path": "books.sqlite",
            "table": "books",
            "content": "text",
            "schema": "note.schema.json",
        },
    },
}


@pytest.fixture(autouse=True)
def dune(repo):
    repo.write("knowledge.json", json.dumps(SETTINGS))
    repo.write("note.schema.json", json.dumps(SCHEMA))
    repo.write("notes/emma.md", "---\nyear: 1815\ntitle: Emma\n---\nA match\n")
    repo.write("notes/dune.json", '{"rating": 5}')
    with closing(sqlite3.connect(repo.path / "books.sqlite")) as db:
        db.executescript(
            "CREATE TABLE books (id TEXT PRIMARY KEY, year INTEGER, visibility TEXT, text TEXT);"
            "INSERT INTO books VALUES ('dune', 1965, NULL, 'Spice'), ('emma', 1815, NULL, '');"
        )
    return repo.write("notes/dune.md", DUNE)


@pytest.fixture
def cli(repo, capsys, monkeypatch):
    monkeypatch.chdir(repo.path)
    return lambda *words: (run(list(words)), *capsys.readouterr())


def ids(kb, name, **options):
    return [item.id for item in kb.collections.list_items(name, **options).items]


def test_adding_a_tag_changes_only_the_tags_line(cli, dune):
    assert cli("item", "update", "notes/dune", "tags+=b")[0] == 0
    assert dune.read_text() == DUNE.replace("[a]", "[a, b]")


@pytest.mark.parametrize("name", ["notes", "books"])
def test_an_item_is_added_listed_updated_and_deleted(kb, name):
    items = kb.collections
    items.add_item(f"{name}/ubik", ["year=1969"], body="A spray\n")
    assert ids(kb, name, filter=["year>1900"], sort="-year") == ["ubik", "dune"]
    assert ids(kb, name, sort="year", offset=1, limit=1) == ["dune"]
    assert ids(kb, name, grep="^a SPRAY", ignore_case=True) == ["ubik"]
    assert ids(kb, name, grep="spray", grep_in="attributes") == []

    assert items.update_item(f"{name}/ubik", {"year": 1970}, body="Can\n").action == "updated"
    assert items.update_item(f"{name}/ubik", {"year": 1970}).action == "unchanged"
    found = items.get_item(f"{name}/ubik")
    assert (found.attributes, found.body) == ({"year": 1970}, "Can\n")

    items.delete_item(f"{name}/ubik")
    assert ids(kb, name) == ["dune", "emma"]


@pytest.mark.parametrize("name", ["notes", "books"])
def test_writes_validate_first(kb, repo, name):
    items = kb.collections
    with pytest.raises(InvalidItemError, match="year"):
        items.update_item(f"{name}/dune", ["year=soon"])
    with pytest.raises(InvalidItemError, match="year"):
        items.add_item(f"{name}/ubik")
    assert ids(kb, name, filter="year=1965") == ["dune"]

    items.update_item(f"{name}/dune", unset=["year"], validate=False)
    items.add_item(f"{name}/ubik", schema=repo.write("any.json", "{}"))
    assert ids(kb, name, filter="!year") == ["dune", "ubik"]


@pytest.mark.parametrize("words", [["rating=1"], ["--unset", "rating"], ["rating-=4"]])
def test_a_sidecars_field_is_read_only(cli, dune, words):
    code, _, said = cli("item", "update", "notes/dune", "year=1966", *words)

    assert code == 1
    assert "sidecar meta" in said
    assert "notes/dune.json" in said
    assert dune.read_text() == DUNE
    assert dune.with_suffix(".json").read_text() == '{"rating": 5}'


def test_a_secret_is_refused_even_deep_in_a_long_body(kb, dune):
    secret = "postgres://app:" + "s3cr3tPassw0rd@db.internal/app"
    long = "Some words.\n" * 5000
    for change in ({"changes": {"db": secret}}, {"body": long + secret}):
        with pytest.raises(RefusedError, match="sensitive"):
            kb.collections.update_item("notes/dune", **change)
    assert dune.read_text() == DUNE
    assert kb.collections.update_item("notes/dune", body=long).item.body == long


@pytest.mark.parametrize(
    "name", ["../out", "a/../../out", "a//b", ".git/x", "link/x", "DUNE", "nul"]
)
def test_an_id_stays_in_its_collection(kb, repo, name):
    (repo.path / "other").mkdir()
    (repo.path / "notes/link").symlink_to("../other")
    before = set(repo.path.rglob("*.md"))

    with pytest.raises((UsageError, RefusedError)):
        kb.collections.add_item(f"notes/{name}", ["year=1"])
    assert set(repo.path.rglob("*.md")) == before


def test_a_linked_file_is_not_edited(repo):
    target = repo.write("other.md", DUNE)
    (repo.path / "notes/link.md").symlink_to("../other.md")

    with cdp_index.open(repo.path, audience="restricted") as kb, pytest.raises(RefusedError):
        kb.collections.update_item("notes/link", ["year=1"])
    assert target.read_text() == DUNE


@pytest.mark.parametrize("selector", ["notes/own", "notes/broken", "notes/unlisted", "books/own"])
def test_an_audience_neither_gets_nor_edits_what_show_withholds(kb, repo, selector):
    kb.collections.add_item("books/own", ["year=1", "visibility=private"])
    repo.write("notes/own.md", "---\nyear: 1\nVisibility: Private\n---\nMine")
    repo.write("notes/broken.md", "---\nvisibility: private\nyear: [\n---\nMine")
    repo.write("notes/unlisted.md", "---\nyear: 1\n---\nMine")
    with cdp_index.open(repo.path, audience="internal") as agent:
        items = agent.collections
        for act in (items.get_item, items.delete_item, items.fix):
            with pytest.raises(NotFoundError):
                act(selector)
        with pytest.raises(NotFoundError):
            items.update_item(selector, ["visibility=public"])
        listed = items.list_items(selector.partition("/")[0])
        assert (listed.total, listed.problems, items.fix().fixes) == (2, [], [])
        assert [each.items for each in items.summaries()] == [2, 2]
    assert ids(kb, "notes") == ["dune", "emma", "own", "unlisted"]


def test_one_broken_file_does_not_stop_a_list(cli, repo):
    repo.write("notes/bad.md", "---\nyear: [\n---\n")
    code, out, said = cli("item", "list", "notes", "--sort", "-year")

    assert (code, out.split()) == (0, ["dune", "1965", "emma", "Emma", "1815"])
    assert "notes/bad.md:2" in said


def test_the_command_line_reads_and_asks_before_deleting(cli, dune):
    assert cli("item", "get", "notes/dune.md", "--body")[1] == "Spice\n"
    assert "rating: 5  # from sidecar meta" in cli("item", "get", "notes/dune", "--frontmatter")[1]
    assert cli("item", "list")[1].split()[:3] == ["notes", "2", "items"]
    assert json.loads(cli("collection", "schema", "notes")[1]) == SCHEMA
    assert json.loads(cli("collection", "get", "books")[1])["backend"] == "sqlite"

    assert cli("item", "delete", "notes/dune")[0] == 1
    assert dune.exists()
    assert cli("item", "delete", "notes/dune", "--yes")[0] == 0
    assert not dune.exists()
