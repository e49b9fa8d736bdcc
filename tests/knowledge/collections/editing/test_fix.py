import json
import sqlite3
from contextlib import closing

import pytest

from cdp_index.interfaces.cli.app import run

SPELLING = {"kind": "text_forbids", "pattern": "colo(u)r(s?)", "fix": "color$2"}


def declare(repo, **settings):
    repo.write("knowledge.json", json.dumps({"collections": {"notes": settings}}))


@pytest.mark.parametrize(
    ("settings", "before", "after"),
    [
        ({}, "---\nb: 1 # x\na: 1.10\n---\nText  ", "---\nb: 1 # x\na: 1.10\n---\nText  \n"),
        ({}, "\ufeffOne\r\nTwo\r\n \r\n\r\n", "\ufeffOne\r\nTwo\r\n"),
        (
            {"key_order": "sorted"},
            "---\n# on c\nc: |\n  # text\nb:\n  - 1 # one\n\n# on a\na: no\n---\n",
            "---\n# on a\na: no\nb:\n  - 1 # one\n\n# on c\nc: |\n  # text\n---\n",
        ),
        ({"key_order": ["t"]}, "---\nz: 1\na: 2\nt: 3\n---\n", "---\nt: 3\nz: 1\na: 2\n---\n"),
        (
            {"key_order": "sorted"},
            "+++\nz = [\n  [1],\n]\n# on b\nb = 1.10\n\n[a]\nk = 1\n+++\n",
            "+++\n# on b\nb = 1.10\nz = [\n  [1],\n]\n\n[a]\nk = 1\n+++\n",
        ),
        ({"key_order": "sorted"}, '{\n "b": 1.10,\n "a": 2\n}\n', '{\n "a": 2,\n "b": 1.10\n}\n'),
        (
            {"checks": [SPELLING]},
            "---\r\nt: colour\r\n---\r\nTwo colours\r\n",
            "---\r\nt: colour\r\n---\r\nTwo colors\r\n",
        ),
    ],
)
def test_fix_changes_only_what_it_should_and_only_once(repo, kb, settings, before, after):
    declare(repo, **settings)
    file = repo.write("notes/a.md", before)

    assert [each.item for each in kb.collections.fix(check=True).fixes] == ["notes/a"]
    assert file.read_bytes() == before.encode()
    assert kb.collections.fix().problems == []
    assert file.read_bytes() == after.encode()
    assert kb.collections.fix().fixes == []


def test_check_exits_with_1_until_it_is_fixed(repo, monkeypatch):
    declare(repo, key_order="sorted", sidecars={"meta": {"type": "json", "merge": "top-level"}})
    file = repo.write("notes/a.md", "Text")
    sidecar = repo.write("notes/a.json", '{"b": 1, "a": 2}')
    monkeypatch.chdir(repo.path)

    assert [run(["fix", *more]) for more in (["--check"], ["notes/a"], ["--check"])] == [1, 0, 0]
    assert (file.read_text(), sidecar.read_text()) == ("Text\n", '{"b": 1, "a": 2}')


def test_what_cannot_be_fixed_is_named_and_the_rest_is_fixed(repo, kb):
    growing = {"kind": "text_forbids", "pattern": "bad", "fix": "not bad"}
    declare(repo, key_order="sorted", checks=[growing])
    stuck = {"a": "bad\n", "b": "---\nz: &x 1\na: *x\n---\n", "c": "---\na: [\n---\n"}
    files = {repo.write(f"notes/{name}.md", text): text for name, text in stuck.items()}
    repo.write("notes/d.md", "Good")

    report = kb.collections.fix()

    assert [each.rule for each in report.problems] == ["text_forbids", "uneditable", "frontmatter"]
    assert [each.item for each in report.fixes] == ["notes/d"]
    assert {file: file.read_text() for file in files} == files


def test_a_tables_content_takes_replacements(repo, kb):
    declare(repo, path="n.sqlite", table="n", content="text", checks=[SPELLING])
    with closing(sqlite3.connect(repo.path / "n.sqlite")) as db:
        db.executescript("CREATE TABLE n (id, text); INSERT INTO n VALUES ('a', 'A colour');")

    assert len(kb.collections.fix().fixes) == 1
    assert kb.collections.get_item("notes/a").body == "A color"
    assert kb.collections.fix().fixes == []
