import json
import sqlite3
from contextlib import closing

import pytest

import cdp_index
from cdp_index import NotFoundError, RefusedError, UsageError


@pytest.fixture
def notes(repo):
    for n in range(1, 10):
        extra = "tags: [a, b]\nbook: {pages: 9}\n" if n < 4 else ""
        repo.write(
            f"notes/note-{n}.md",
            f"---\nid: n{n}\ntitle: Note {n}\nstatus: {'done' if n % 3 else 'draft'}\n"
            f"created: 2026-01-0{n}\n{extra}---\n# Note {n}\n\n## Summary\n\n```\n# code\n```\n",
        )
    return repo


def fields(found):
    return {each.field: each for each in found.object_fields}


def rules(kb):
    return sorted((each.path, each.rule) for each in kb.collections.check().diagnostics)


def test_fields_headings_and_names_are_counted(notes, kb):
    notes.write(
        "notes/old/Odd Name.md", "\ufeff---\r\nid: 1\r\nstatus: true\r\n---\r\n## A\r\n#### B"
    )
    notes.write("notes/cover.PNG", b"\x89")

    found = kb.collections.inspect("notes")

    assert (found.files, found.items, found.problems) == (11, 10, [])
    status = fields(found)["status"]
    assert (status.present, status.distinct, status.types) == (10, 3, {"string": 9, "boolean": 1})
    assert [(c.value, c.count) for c in status.common] == [("done", 6), ("draft", 3), (True, 1)]
    assert [(c.value, c.count) for c in fields(found)["tags"].common] == [("a", 3), ("b", 3)]
    assert fields(found)["book.pages"].types == {"integer": 3}
    bodies, tree = found.markdown_body, found.file_tree
    assert (bodies.one_h1, bodies.no_h1, bodies.several_h1, bodies.level_jumps) == (9, 1, 0, 1)
    assert (bodies.shapes, bodies.sections) == ({"H1 H2": 9, "H2 H4": 1}, {"## Summary": 9})
    assert (tree.folders, tree.extensions) == ({".": 10, "old": 1}, {".md": 10, ".png": 1})
    assert tree.naming == {"kebab": 9, "one word": 1, "with spaces": 1}


def test_data_files_have_shapes_and_bad_files_are_named(notes, kb):
    notes.write("notes/a.csv", "\ufeffSales\r\n\r\nname;year\r\nDune;1965\r\n\r\nEmma;1815\r\n")
    notes.write("notes/b.json", '[{"a": 1}, {"b": 2}, 3]')
    notes.write("notes/bad.csv", "a,b\n1,2,3\n")
    notes.write("notes/bad.json", '{\n"a": }')
    notes.write("notes/bad.md", "---\na: 1\na: 2\n---\n")
    notes.write("notes/deep.json", "[" * 100_000)

    found = kb.collections.inspect("notes")

    shape = found.file_content_shape
    assert [(each.keys, each.rows) for each in shape.csv] == [(["name", "year"], 2)]
    assert [(each.type, each.keys, each.rows) for each in shape.json] == [("array", ["a", "b"], 3)]
    assert [(each.path[6:], each.line) for each in found.problems] == [
        ("bad.csv", 2), ("bad.json", 2), ("bad.md", 3), ("deep.json", 1),
    ]  # fmt: skip
    assert found.items == 9
    assert kb.collections.inspect("notes", inspectors=["file_tree"]).problems == []


@pytest.mark.parametrize(
    ("select", "files"),
    [("data", 2), ("data/", 2), ('path under "data"', 2), ('ext = ".csv"', 1), ("note-[12].md", 2)],
)
def test_select_narrows_the_files(notes, kb, select, files):
    notes.write("data/a.CSV", "a,b\n")
    notes.write("data/b.json", "{}")
    notes.write("database.md", "")

    assert kb.collections.inspect(select=select).files == files


def test_a_collection_shows_where_its_fields_come_from(notes, kb):
    notes.write("notes/note-1.json", '{"rating": 5}')
    with closing(sqlite3.connect(notes.path / "s.sqlite")) as db:
        db.executescript("CREATE TABLE s (id, views); INSERT INTO s VALUES ('note-2', 7)")
    sidecars = {
        "meta": {"type": "json", "merge": "top-level"},
        "stats": {"type": "sqlite", "path": "s.sqlite", "table": "s", "key": "id"},
    }
    collections = {"notes": {"sidecars": sidecars}, "rows": {"path": "s.sqlite", "table": "s"}}
    notes.write("knowledge.json", json.dumps({"collections": collections}))

    found = fields(kb.collections.inspect("notes"))

    assert found["title"].origins == {"frontmatter": 9}
    assert found["rating"].origins == {"sidecar meta": 1}
    assert found["stats.views"].origins == {"sidecar stats": 1}
    assert fields(kb.collections.inspect("rows"))["views"].origins == {"table": 1}
    assert "rating" not in fields(kb.collections.inspect("./notes"))
    assert "rating" in kb.collections.suggest("notes", write=True).schema["properties"]
    assert rules(kb) == []


@pytest.mark.parametrize("target", ["notes", "./notes"])
def test_a_wider_audience_counts_only_what_show_would_give(notes, target):
    notes.write("knowledge.json", '{"collections": {"notes": {}}}')
    notes.write("notes/hush.md", "---\nvisibility: private\nhush: 1\n---\n# hush\n")
    notes.write("notes/hush-broken.md", "---\nvisibility: private\n[\n---\n")
    notes.write("notes/hush.json", '{"hush": 1}')

    with cdp_index.open(notes.path, audience="internal") as kb:
        found = kb.collections.inspect(target)
        assert found.items == 9
        assert "hush" not in repr(found) + repr(kb.collections.suggest(target))
        with pytest.raises(NotFoundError):
            kb.collections.inspect("notes/hush.md")
        with pytest.raises(RefusedError):
            kb.collections.suggest(target, write=True)


@pytest.mark.parametrize(
    ("target", "error"), [("..", UsageError), (".git", UsageError), ("nope", NotFoundError)]
)
def test_a_wrong_target_is_refused(kb, target, error):
    with pytest.raises(error):
        kb.collections.inspect(target)


def test_the_terminal_gets_short_tables_and_no_control_characters(notes):
    notes.write("notes/x.md", '---\ntitle: "\\e[2J"\n"\\e[31m": 1\n---\n')

    short = notes.run("inspect", "notes", "--inspector", "object_fields", "--max-lines", "2")
    whole = notes.run("inspect", "notes")

    assert "and 6 more" in short.stdout and "Folders" not in short.stdout
    assert "done ×6, draft ×3" in whole.stdout and "[31m" in whole.stdout
    assert "\x1b" not in whole.stdout


def test_a_draft_passes_today_and_catches_tomorrows_faults(notes, kb):
    notes.write("notes/README.md", "About these notes.\n")

    draft = kb.collections.suggest("notes")
    assert not (notes.path / "knowledge.json").exists()
    assert draft.schema["required"] == ["id", "title", "status", "created"]
    assert draft.schema["properties"]["status"]["enum"] == ["done", "draft"]
    assert draft.collection["exclude"] == ["/README.md"]
    kb.collections.suggest("notes", write=True)
    assert rules(kb) == []

    notes.write("notes/new.md", "---\nid: x\ntitle: New\nstatus: dnoe\ncreated: soon\n---\n# New\n")
    said = " ".join(each.message for each in kb.collections.check().diagnostics)
    assert "dnoe" in said and "soon" in said and "Summary" in said


def test_fields_that_come_together_are_required_together(repo, kb):
    for n in range(12):
        repo.write(f"posts/{n}.md", f"---\ntitle: T{n}\nauthor: a\n---\n")
    repo.write("posts/moved.md", "---\nredirect: /\n---\n")

    schema = kb.collections.suggest("posts").schema

    assert schema["dependentRequired"] == {"title": ["author"], "author": ["title"]}


@pytest.mark.parametrize(
    "before",
    [
        '\ufeff{\r\n\t"title": "caf\\u00e9 }",\r\n\t"exclude": [ "a",  "b" ]\r\n}',
        '{\n    "collections": {\n        "old": {"path": "notes"}\n    },\n    "version": 1\n}\n',
        '{"collections": {}}\n',
    ],
)
def test_writing_only_inserts_into_the_settings(notes, kb, before):
    file = notes.write("knowledge.json", before)

    draft = kb.collections.suggest("notes", write=True)

    after = file.read_bytes().decode()
    assert json.loads(after.lstrip("\ufeff"))["collections"]["notes"] == draft.collection
    rest = iter(after)
    assert all(character in rest for character in before)
    assert after.count("\r\n") in (0, after.count("\n"))
    with pytest.raises(RefusedError, match="already has"):
        kb.collections.suggest("./notes", write=True)


def test_an_existing_schema_file_is_never_replaced(notes, kb):
    file = notes.write("schemas/notes.json", "{}")

    with pytest.raises(RefusedError, match="already exists"):
        kb.collections.suggest("notes", write=True)

    assert file.read_text() == "{}" and not (notes.path / "knowledge.json").exists()
