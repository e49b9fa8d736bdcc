"""Source text as definitions and imports. Nothing here touches a file or the index."""

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from cdp_index.knowledge.code.definitions import definitions
from cdp_index.knowledge.code.tokens import TOKEN, Tokens, marked

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Kind = Literal[
    "function", "method", "class", "type", "module", "field", "constant", "variable", "member"
]
_SUFFIXES = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
}
_LANGUAGES = {suffix: name for name, listed in _SUFFIXES.items() for suffix in listed.split()}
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


@dataclass(frozen=True, slots=True)
class Symbol:
    """One definition. Overloads, and a name that is assigned twice, share a `qualified`."""

    name: str
    qualified: str
    # One of `Kind`.
    kind: str
    line: int
    end_line: int
    # Its tokens, one space apart, without formatting or comments.
    code: str

    @property
    def digest(self) -> str:
        """A hash of the code."""
        return digest(self.code)

    @property
    def shape(self) -> str:
        """A hash of the code without the symbol's own name, which a rename leaves as it was."""
        tokens = filter(None, TOKEN.findall(self.code))
        return digest(" ".join(["\0" if token == self.name else token for token in tokens]))


@dataclass(frozen=True, slots=True)
class Parsed:
    """What a file defines and imports. With `has_errors`, either list may be incomplete."""

    symbols: tuple[Symbol, ...]
    imports: tuple[Import, ...]
    has_errors: bool


def language_of(path: str) -> str | None:
    """Return the language of the file at `path`, if it is one that can be parsed."""
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower())


def digest(code: str) -> str:
    """Return the hash of `code`, such as a `Symbol.code`."""
    return hashlib.blake2b(code.encode(), digest_size=8).hexdigest()


def parse(text: str, language: str) -> Parsed:
    """Read `text`, keeping what can be understood around any syntax error."""
    from ast_grep_py import SgRoot

    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    root = SgRoot(text, language).root()
    family = "javascript" if language in ("typescript", "tsx") else language
    nodes = _notable(root, language, family)
    found = list(definitions(root, family))
    spans = [((each.first or each.node).range().start, each.node.range().end) for each in found]
    codes = Tokens(text, family, nodes).spans([(start.index, end.index) for start, end in spans])
    symbols = [
        Symbol(each.name, each.qualified, each.kind, start.line + 1, end.line + 1, code)
        for each, (start, end), code in zip(found, spans, codes, strict=True)
    ]
    return Parsed(
        tuple(symbols),
        tuple(imports(root, family, nodes)),
        any(kind == "ERROR" for kind, _ in nodes),
    )


def _notable(root: "SgNode", language: str, family: str) -> list[tuple[str, "SgNode"]]:
    """Return the errors, the imports and the nodes that `Tokens` needs, each with its kind."""
    kinds = ["ERROR", *IMPORT_KINDS[family]]
    if language in ("javascript", "tsx"):
        kinds.append("jsx_text")
    rules = marked(family)
    rules.extend({"kind": kind} for kind in kinds)
    # One native search. Visiting every node from Python would cost more than the parse.
    return [(node.kind(), node) for node in root.find_all(any=rules)]
