"""What a file imports, as it is written."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# The nodes that `imports` must be given.
IMPORT_KINDS = {
    "python": ("import_statement", "import_from_statement"),
    "javascript": ("import_statement", "export_statement"),
    "go": ("import_spec",),
    "rust": ("use_declaration", "mod_item"),
    "java": ("import_declaration",),
}


class Import(NamedTuple):
    """A module as the language spells it, and the names of Python's `from … import`."""

    module: str
    line: int
    names: tuple[str, ...] = ()


def imports(root: "SgNode", family: str, nodes: list[tuple[str, "SgNode"]]) -> list[Import]:
    """Return the imports among `nodes`, by line."""
    kinds = IMPORT_KINDS[family]
    found = [each for kind, node in nodes if kind in kinds for each in _read(family, kind, node)]
    if family == "javascript":
        for call in root.find_all(
            kind="call_expression", has={"field": "function", "regex": "^(require|import)$"}
        ):
            arguments = call.field("arguments")
            if arguments and (first := arguments.child(1)) and first.kind() == "string":
                found.append(Import(first.text()[1:-1], call.range().start.line + 1))
    return sorted(found, key=lambda each: each.line)


def _read(family: str, kind: str, node: "SgNode") -> list[Import]:
    line = node.range().start.line + 1
    if family == "python":
        names = tuple((name.field("name") or name).text() for name in node.field_children("name"))
        if source := node.field("module_name"):
            return [Import(source.text(), line, names)]
        return [Import(name, line) for name in names]
    if family == "java":
        parts = [part.text() for part in node.named_children() if "comment" not in part.kind()]
        return [Import(".".join(parts), line)]
    if kind == "mod_item":
        name = None if node.field("body") else node.field("name")
        return [Import(f"self::{name.text()}", line)] if name else []
    if family == "rust":
        return [Import(path, line) for path in _used(node.field_children("argument"))]
    source = node.field("source") or node.field("path")
    return [Import(source.text()[1:-1], line)] if source else []


def _used(trees: list["SgNode"]) -> Iterator[str]:
    """Spell out `a::{b, c as d}` as `a::b` and `a::c`."""
    waiting = [("", tree) for tree in trees]
    while waiting:
        prefix, node = waiting.pop()
        kind, path = node.kind(), node.field("path")
        if kind == "use_list":
            waiting += [(prefix, child) for child in reversed(node.named_children())]
        elif kind == "scoped_use_list":
            prefix += f"{path.text()}::" if path else ""
            waiting += [(prefix, child) for child in node.field_children("list")]
        elif not kind.endswith("comment"):
            whole = prefix + (path if path and kind == "use_as_clause" else node).text()
            yield whole.removesuffix("::self")
