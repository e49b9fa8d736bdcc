import shutil
from functools import cache

import click
import msgspec
import pytest
from surface import compare, parts, python

import cdp_index
from cdp_index import public
from cdp_index.answers.workspace.facade import Workspace
from cdp_index.interfaces.cli.commands.search import search
from cdp_index.interfaces.mcp.tools import TOOL_SETS, finding

current = cache(parts.current)


@pytest.mark.parametrize("part", parts.PARTS)
def test_nothing_promised_is_broken(part):
    promised = compare.read(part)

    assert promised
    assert compare.breaks(promised, current(part)) == [], "See docs/reference/compatibility.md."


@pytest.mark.parametrize("part", parts.PARTS)
def test_the_snapshot_is_current(part):
    assert compare.read(part) == current(part), "Run `make surface`, and commit the result."


def test_each_exported_name_is_listed_and_can_be_reached():
    defined = {name for name in vars(public) if name[0] != "_"}

    assert defined == set(public.__all__)
    assert all(getattr(cdp_index, name) is getattr(public, name) for name in defined)


def test_a_call_returns_only_records_that_have_a_public_name():
    results = [value for key, value in current("python").items() if key.endswith("->")]

    assert [value for value in [*results, *current("outputs").values()] if "record" in value] == []


def test_the_documented_columns_exist():
    assert "documented, but not there" not in current("sql").values()


BEFORE = {
    "find": "command",
    "find #1": "text, required",
    "find --limit": "integer = 10",
    "find --limit maximum": "50",
    "find --limit minimum": "1",
    "find --mode": "choice",
    "find --mode choices": "auto lexical",
    "find --tag": "text",
}


def changed(changes):
    return {key: value for key, value in (BEFORE | changes).items() if value is not None}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"find --tag": None}, "`find --tag` is gone"),
        ({"find --tag": None, "find --label": "text"}, "`find --tag` is gone"),
        ({"find --tag": "integer"}, "was `text`, and is now `integer`"),
        ({"find --tag": "text, required"}, "is now `text, required`"),
        ({"find --tag": 'text = "a"'}, "`find --tag` was"),
        ({"find --limit": "integer = 20"}, "is now `integer = 20`"),
        ({"find #1": "integer = 1"}, "`find #1` was"),
        ({"find #2": "text, required"}, "`find #2` is newly required"),
        ({"find --mode choices": "auto semantic"}, "`find --mode choices` was"),
        ({"find --limit maximum": "9"}, "`find --limit maximum` was"),
        ({"find --limit minimum": "2"}, "`find --limit minimum` was"),
        ({"find --tag choices": "a b"}, "`find --tag` is newly limited"),
    ],
)
def test_a_break_is_named(changes, named):
    [found] = compare.breaks(BEFORE, changed(changes))

    assert named in found


@pytest.mark.parametrize(
    "changes",
    [
        {"find --path": "text"},
        {"list": "command", "list #1": "text, required", "list #1 choices": "a b"},
        {"find #1": "text"},
        {"find #1": 'text = "."'},
        {"find --mode choices": "auto lexical semantic"},
        {"find --limit maximum": "100", "find --limit minimum": None},
    ],
)
def test_an_addition_is_no_break(changes):
    assert compare.breaks(BEFORE, changed(changes)) == []


def broken(part):
    return "\n".join(compare.breaks(compare.read(part), parts.current(part)))


def test_a_changed_command_is_caught(monkeypatch):
    kept = [each for each in search.params if each.name != "explain"]
    monkeypatch.setattr(search, "params", [*kept, click.Option(["--why"], required=True)])

    assert "`search --explain` is gone" in broken("commands")
    assert "`search --why` is newly required" in broken("commands")


def test_a_changed_method_is_caught(monkeypatch):
    def add(self, name: str | None, path: str) -> cdp_index.Peer: ...

    monkeypatch.setattr(Workspace, "add", add)
    monkeypatch.delattr(Workspace, "demote")
    found = broken("python")

    assert "`kb.workspace.add path= position` was `1`, and is now `2`" in found
    assert "`kb.workspace.add name=` was `str | None = None`" in found
    assert "`kb.workspace.demote` is gone" in found


def test_a_changed_field_is_caught(monkeypatch):
    table = msgspec.defstruct("Table", [("columns", str), ("rows", list)], rename={"rows": "data"})
    monkeypatch.setitem(python.EXPORTED, "Table", table)

    assert "is now `str`" in broken("records")
    assert "data in JSON" in broken("records")


def test_a_changed_tool_is_caught(monkeypatch):
    arguments = msgspec.defstruct("Show", [("id", str)], bases=(finding.Arguments,), kw_only=True)
    show = msgspec.structs.replace(finding.show, arguments=arguments)
    monkeypatch.setitem(TOOL_SETS, "default", (show,))

    for sentence in ("`search` is gone", "`show .reference` is gone", "`show .id` is newly"):
        assert sentence in broken("mcp")


def test_a_changed_error_code_is_caught(monkeypatch):
    monkeypatch.setattr(cdp_index.BusyError, "code", "locked")

    assert "`code busy` is gone" in broken("errors")


def test_updating_adds_but_never_hides_a_break(tmp_path):
    folder = shutil.copytree(compare.PROMISED, tmp_path / "promised")
    lacking = {key: value for key, value in current("http").items() if key != "view / GET"}
    compare.write("http", lacking, folder)
    compare.write("sql", current("sql") | {"atoms .colour": "TEXT"}, folder)

    assert parts.update(folder) == ["sql: `atoms .colour` is gone."]
    assert compare.read("http", folder) == lacking

    compare.write("sql", current("sql"), folder)

    assert parts.update(folder) == []
    assert compare.read("http", folder) == current("http")
