import json
import sqlite3
from contextlib import closing

import pytest

import cdp_index
from cdp_index import NotFoundError

NOTE = "---\nyear: old\n---\nText\n"
META = {"type": "json", "merge": "top-level"}
YEAR = {"kind": "object_field_type", "field": "year", "type": "integer"}


def declare(repo, **notes):
    settings = {"exclude": ["notes/unlisted.md"], "collections": {"notes": notes}}
    repo.write("knowledge.json", json.dumps(settings))


def table(repo, script):
    with closing(sqlite3.connect(repo.path / "data.sqlite")) as db:
        db.executescript(script)


@pytest.mark.parametrize(
    ("audience", "seen"),
    [
        ("internal", ["open"]),
        ("private", ["narrowed", "open", "unlisted"]),
        ("restricted", ["narrowed", "open", "sealed", "unlisted"]),
    ],
)
def test_every_command_gives_an_audience_the_same_items(repo, audience, seen):
    declare(repo, sidecars={"meta": META}, checks=[YEAR])
    for name in ("narrowed", "open", "sealed", "unlisted"):
        repo.write(f"notes/{name}.md", f"{NOTE}[a](no.md)\n\n")
    repo.write("notes/narrowed.json", '{"visibility": "private"}')
    repo.write("notes/sealed.json", '{"visibility": "restricted"}')
    paths = [f"notes/{name}.md" for name in seen]

    with cdp_index.open(repo.path, audience=audience) as kb:
        notes = kb.collections
        assert [item.id for item in notes.list_items("notes").items] == seen
        assert [fix.path for fix in notes.fix(check=True).fixes] == paths
        assert sorted({fault.path for fault in notes.check().diagnostics}) == paths
        assert notes.inspect("notes").items == notes.inspect("./notes").items == len(seen)
        for name in {"narrowed", "sealed", "unlisted"} - set(seen):
            with pytest.raises(NotFoundError):
                notes.get_item(f"notes/{name}")


def test_the_owner_edits_a_file_that_the_index_excludes(repo, kb):
    declare(repo)
    file = repo.write("notes/unlisted.md", NOTE)
    kb.collections.update_item("notes/unlisted", ["year=1"])
    assert file.read_text() == NOTE.replace("old", "1")


def test_one_item_is_found_as_a_listing_would_find_it(repo, kb):
    declare(repo)
    repo.write(".gitignore", "notes/old/ignored.md\n")
    for name in ("old/v1.2", "old/v1", "old/ignored"):
        repo.write(f"notes/{name}.md", NOTE)
    for name in ("old/v1", "old/v1.2", "old/v1.2.md"):
        assert kb.collections.get_item(f"notes/{name}").id == name.removesuffix(".md")
    for name in ("old/ignored", "old/v", "old"):
        with pytest.raises(NotFoundError):
            kb.collections.get_item(f"notes/{name}")


def test_a_tab_may_follow_a_colon(repo, kb):
    declare(repo)
    text = '---\né:\tx\nsaid: "a:\tb"\nby:\n  name:\t\tH\nyear:\t1965\n---\n'
    file = repo.write("notes/dune.md", text)
    wrote = kb.collections.update_item("notes/dune", ["year=1966"])
    assert wrote.item.attributes == {"é": "x", "said": "a:\tb", "by": {"name": "H"}, "year": 1966}
    assert file.read_text() == text.replace("1965", "1966")


@pytest.mark.parametrize("is_sidecar", [True, False])
def test_a_finding_in_a_database_names_its_item(repo, kb, is_sidecar):
    table(repo, "CREATE TABLE t (id, year); INSERT INTO t VALUES ('dune', 'old')")
    repo.write("notes/dune.md", "Text\n")
    source = {"path": "data.sqlite", "table": "t"}
    sidecars = {"more": {"type": "sqlite", "key": "id", "merge": "top-level", **source}}
    declare(repo, checks=[YEAR], **({"sidecars": sidecars} if is_sidecar else source))
    [fault] = kb.collections.check().diagnostics
    assert (fault.path, fault.message.partition(": ")[0]) == ("data.sqlite", "notes/dune")


def test_fix_leaves_missing_and_orphaned_sidecars_to_check(repo, kb):
    declare(repo, sidecars={"meta": {**META, "required": True}})
    repo.write("notes/dune.md", f"{NOTE}\n")
    repo.write("notes/gone.json", "{}")
    report = kb.collections.fix()
    assert (len(report.fixes), report.problems) == (1, [])
