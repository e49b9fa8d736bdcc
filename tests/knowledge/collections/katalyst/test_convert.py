import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from cdp_index import InputError, NotFoundError

BASE = """\
type: filesystem
root: content
collections:
  books:
    schema: book
    listing: {sortMissing: lowest}
    checks:
      - kind: markdown_requires_h1
    useExhaustiveVariants: true
    variants:
      - when: [kind=novel]
        checks:
          - {kind: object_required_field, field: year}
      - when: kind=essay
filesystemChecks:
  - name: images
    path: images
    include: ["*.{png,jpg}"]
    checks:
      - {kind: filesystem_name_case, style: kebab}
"""


@pytest.fixture
def old(repo):
    repo.write(".katalyst/config.yaml", "listing:\n  filterTypeMismatch: error\n")
    repo.write(".katalyst/schemas/book.yaml", "type: object\nrequired: [title]\n")
    repo.write(".katalyst/bases/local.yaml", BASE)
    repo.write("content/books/dune.md", "---\ntitle: Dune\nkind: novel\nyear: 1965\n---\n# Dune\n")
    repo.write("content/images/cover.png", "")
    return repo


def findings(kb):
    return {(each.path, each.rule) for each in kb.collections.check().diagnostics}


def test_a_converted_project_gives_the_same_findings_without_the_old_folder(old, kb):
    old.write(".katalyst/bases/local/people.yaml", "pattern: '**/*.md'\nschema: book\n")
    old.write("content/people/deep/anon.md", "# Anon\n")
    old.write("content/books/emma.md", "---\nkind: novel\n---\nNo heading.\n")
    old.write("content/books/poem.md", "---\ntitle: P\nkind: poem\n---\n# P\n")
    old.write("content/books/stray.txt", "")
    old.write("content/books/deep/untitled.md", "# Too deep to be an item\n")
    old.write("content/images/Bad_Name.jpg", "")
    old.write("content/images/deep/Let_Be.jpg", "")
    old.commit()

    done = kb.collections.from_katalyst()

    assert (done.skipped, done.written) == ([], ["schemas/book.yaml", "knowledge.json"])
    assert old.git("status", "--short", ".katalyst") == ""
    books = done.collections["books"]
    assert (books["on_type_mismatch"], books["sort_missing"]) == ("error", "lowest")
    again = kb.collections.from_katalyst()
    assert (again.written, again.skipped) == ([], [])
    shutil.rmtree(old.path / ".katalyst")
    assert findings(kb) == {
        ("content/books/emma.md", "schema"),
        ("content/books/emma.md", "markdown_requires_h1"),
        ("content/books/emma.md", "object_required_field"),
        ("content/books/poem.md", "variant"),
        ("content/books/stray.txt", "filesystem_unmatched_files"),
        ("content/books/deep/untitled.md", "filesystem_unmatched_files"),
        ("content/people/deep/anon.md", "schema"),
        ("content/images/Bad_Name.jpg", "filesystem_name_case"),
    }


def test_a_lone_star_stays_in_its_folder(repo, kb):
    repo.write(
        ".katalyst/bases/local.yaml",
        "filesystemChecks:\n  - path: art\n    include: ['*', 'deep/*.svg']\n"
        "    checks: [{kind: filesystem_name_case, style: kebab}]\n",
    )
    for name in ("A.png", "deep/B.png", "deep/C.svg"):
        repo.write(f"art/{name}", "")

    kb.collections.from_katalyst()

    assert {path for path, _ in findings(kb)} == {"art/A.png", "art/deep/C.svg"}


def test_a_sqlite_base_in_the_older_folder(repo, kb):
    with closing(sqlite3.connect(repo.path / "kb.db")) as db:
        db.executescript(
            "CREATE TABLE t (slug, name, first, text);"
            "INSERT INTO t VALUES ('a', 'A', 'x', '# A'), ('b', 'B', NULL, '# B')"
        )
    repo.write(
        ".katalyst/storage/db.yaml",
        "type: sqlite\npath: kb.db\ncollections:\n  rows:\n    table: t\n    id: slug\n"
        "    attributes: {title: name, author: {columns: {first: first}}}\n"
        "    content: {kind: markdown, column: text}\n    checks:\n"
        "      - {kind: object_required_field, field: author.first}\n"
        "      - {kind: markdown_title_matches_h1}\n      - {kind: filesystem_unique_filename}\n",
    )

    (skipped,) = kb.collections.from_katalyst().skipped

    assert "filesystem_unique_filename" in skipped
    found = kb.collections.check().diagnostics
    assert [(each.item, each.rule) for each in found] == [("rows/b", "object_required_field")]


def test_explicit_definitions_and_a_collection_at_the_root(repo, kb):
    repo.write("rules/page.json", '{"required": ["title"]}')
    repo.write(
        ".katalyst/config.yaml",
        "\ufeffschemas: {discovery: explicit, defs: {page: rules/page.json}}\r\n"
        "bases:\r\n  discovery: explicit\r\n  defs:\r\n    main:\r\n      collections:\r\n"
        "        pages: {path: ., checks: [{kind: object, schema: page}]}\r\n",
    )
    repo.write("page.md", "# Untitled\n")

    assert kb.collections.from_katalyst().skipped == []
    assert findings(kb) == {("page.md", "schema")}


def test_what_cannot_be_carried_over_is_named_and_the_rest_works(old, kb):
    old.write(".katalyst/bases/broken.yaml", "type: filesystem\ntype: sqlite\n")
    old.write(".katalyst/bases/cloud.yaml", "type: s3\n")
    old.write(".katalyst/bases/other.json", "{}")
    old.write(".katalyst/bases/local/away.yaml", "path: ../../elsewhere\n")
    old.write(
        ".katalyst/bases/local/images.yaml",
        "pattern: '*.png'\nschema: gone\ncolour: red\nvariants: [{when: 'a >'}]\n"
        "checks: [{kind: spellcheck}, {kind: text_forbids}]\n",
    )
    old.write("content/books/own.md", "---\ntitle: O\nkind: essay\nschema: book\n---\n# O\n")

    done = kb.collections.from_katalyst()

    causes = ["broken.yaml:2", "'s3'", "other.json", "leaves", "'gone'", "`colour`", "variant 1"]
    causes += ["spellcheck", "text_forbids", "books/own schema=schemas/book.yaml"]
    assert [sum(cause in line for line in done.skipped) for cause in causes] == [1] * len(causes)
    assert len(done.skipped) == len(causes)
    assert findings(kb) == set()


def test_existing_settings_and_schemas_are_kept(old, kb):
    old.write("knowledge.json", '{"title":"Mine", "collections": {"books": {"path": "content"}}}')
    mine = old.write("schemas/book.yaml", "{}")

    done = kb.collections.from_katalyst()

    text = (old.path / "knowledge.json").read_text()
    assert text.startswith('{"title":"Mine", "collections": {"books": {"path": "content"}},')
    assert list(json.loads(text)["scopes"]) == ["images"] and mine.read_text() == "{}"
    assert "different books" in done.skipped[0] and "still in use" in done.notes[0]


def test_a_dry_run_shows_the_settings_and_writes_nothing(old):
    old.write(".katalyst/bases/cloud.yaml", "type: s3\n")
    old.commit()

    done = old.run("init", "--from-katalyst", "--dry-run", cwd=old.path / "content")

    assert (done.returncode, old.git("status", "--short")) == (1, "")
    assert '"pattern": "/*.md"' in done.stdout and "not carried over" in done.stderr


def test_no_folder_or_a_broken_config_stops_it(repo, kb):
    with pytest.raises(NotFoundError):
        kb.collections.from_katalyst()
    repo.write(".katalyst/config.yaml", "bases:\n  format: [\n")
    with pytest.raises(InputError, match=r"config\.yaml:2: The file is not valid YAML"):
        kb.collections.from_katalyst()
    assert not (repo.path / "knowledge.json").exists()
