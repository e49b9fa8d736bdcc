"""Code as a formatter cannot change it: its tokens, without layout or comments.

The tree says where the comments, strings and needless parentheses are. The text between them is
split by one expression.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import Rule, SgNode

_GROUP = "parenthesized_expression"
_JOINED = "concatenated_string"
_STRINGS = {
    "python": ("string",),
    "javascript": ("string", "template_string", "regex"),
    "go": ("interpreted_string_literal", "raw_string_literal", "rune_literal"),
    "rust": ("string_literal", "raw_string_literal", "char_literal"),
    "java": ("string_literal", "character_literal"),
}
_OTHERS = {
    "python": ("comment", "block", "tuple", "tuple_pattern", "with_clause", _JOINED),
    "javascript": ("comment", "arrow_function"),
    "go": ("comment",),
    "rust": ("line_comment", "block_comment"),
    "java": ("line_comment", "block_comment"),
}
_NUMBERS = {
    "python": ("integer", "float"),
    "javascript": ("number",),
    "go": ("int_literal", "float_literal"),
    "rust": ("integer_literal",),
    "java": ("hex_integer_literal",),
}
# Most numbers have one spelling only, and are not worth a visit.
_RESPELLED = r"[A-Z+]|^\.|\.([\d_]+0)?($|[ej])"

# A comma before a closing bracket is no token, nor is a backslash that continues a line.
# What is no token matches as "", so that the spaces before it are not scanned again.
_TOKEN = r'\s*+([^\W\d]\w*+|[^\s\w,"\\%s]|,(?!\s*+[)\]}>])|\d[\w.]*+|"(?:[^"\\]++|\\.)*+"|)'
TOKEN = re.compile(_TOKEN % "", re.S)
_WITHOUT_SEMICOLONS = re.compile(_TOKEN % ";", re.S)
_OPENING = re.compile(r"""(\w*)(#*)("{3}|'{3}|["'`])""")
_PLAIN_STRING = re.compile(r"""["'][^"'\\]*["']""")
_ESCAPE = re.compile(r'\\(?:x\w{2}|u\w{4}|U\w{8}|N\{[^}]*\}|.)|"', re.S)
_QUOTES = {'"': '\\"', "\\'": "'"}
_DECIMAL = re.compile(r"^([\d_]*)\.([\d_]*)")
_SUBSTITUTION = re.compile(r"(?<!\{)\{[^{}:]+")
# Stands where a Python block ends, since indentation is dropped.
_DEDENT = "¶"

# Only the ranks that all six languages agree on. Other operators keep their parentheses.
_RANKS = {
    operator: rank
    for rank, operators in enumerate(
        ("or ||", "and &&", "== != === !== < > <= >=", "+ -", "* / % //"), 1
    )
    for operator in operators.split()
}
_COMPARISON = _RANKS["=="]
_BINARY = {"binary_expression", "binary_operator", "boolean_operator", "comparison_operator"}
_CHOICES = {"conditional_expression", "ternary_expression"}
_TIGHT = re.compile(
    r"identifier|string|literal|integer|float|number|true|false|call|invocation|attribute"
    r"|member|selector|field_|subscript|index|parenthesized|jsx|^(?:list|dictionary|array)$"
)
_OPERATION = re.compile(
    r"operator|_expression$|^(?:attribute|subscript|call|await|field_access|array_access"
    r"|method_invocation|list_splat|dictionary_splat)$"
)
_BARE_TUPLE_PLACES = {"assignment", "return_statement", "for_statement", "for_in_clause", "yield"}

_Edit = tuple[int, int, str]


def marked(family: str) -> list["Rule"]:
    """Return the rules that find the nodes that `Tokens` must be given."""
    rules: list[Rule] = [{"kind": kind} for kind in (*_STRINGS[family], *_OTHERS[family], _GROUP)]
    rules.extend({"kind": kind, "regex": _RESPELLED} for kind in _NUMBERS[family])
    return rules


class Tokens:
    """The tokens of any span of one file."""

    def __init__(self, text: str, family: str, nodes: list[tuple[str, "SgNode"]]) -> None:
        self._text = text
        self._token = TOKEN if family in ("rust", "java") else _WITHOUT_SEMICOLONS
        self._edits = sorted(_edits(text, family, nodes))

    def spans(self, spans: list[tuple[int, int]]) -> list[str]:
        """Return the tokens between each pair of character offsets, one space apart."""
        cuts = sorted({offset for span in spans for offset in span})
        places = {offset: n for n, offset in enumerate(cuts)}
        # A method's text is split once, and serves its class too.
        pieces = [self._between(*pair) for pair in pairwise(cuts)]
        return [
            " ".join(filter(None, pieces[places[start] : places[end]])).rstrip(" " + _DEDENT)
            for start, end in spans
        ]

    def _between(self, start: int, end: int) -> str:
        text, edits, pieces = self._text, self._edits, []
        for left, right, new in edits[bisect_left(edits, (start,)) : bisect_left(edits, (end,))]:
            if left >= start:
                pieces += [text[start:left], new]
                start = right
        pieces.append(text[start:end])
        return " ".join(filter(None, self._token.findall(" ".join(pieces))))


def _edits(text: str, family: str, nodes: list[tuple[str, "SgNode"]]) -> Iterator[_Edit]:
    strings, joined_to = _STRINGS[family], 0
    for kind, node in nodes:
        span = node.range()
        start, end = span.start.index, span.end.index
        if start < joined_to:
            continue
        if kind == "block":
            yield end, end, _DEDENT
        elif kind == _JOINED:
            joined_to = end
            parts = [
                _string(each.text(), family) for each in node.children() if each.kind() in strings
            ]
            yield start, end, "" if _stands_alone(text, start, node) else _joined(parts)
        elif kind in strings:
            is_docstring = family == "python" and _stands_alone(text, start, node)
            yield start, end, "" if is_docstring else _string(text[start:end], family)
        elif kind.endswith("comment"):
            yield start, end, ""
        elif kind in _NUMBERS[family]:
            yield start, end, _number(text[start:end])
        elif kind == "jsx_text":
            yield start, end, text[start:end].replace('"', "”")
        elif kind == "arrow_function" and (bare := node.field("parameter")):
            yield bare.range().start.index, bare.range().end.index, f"({bare.text()})"
        elif kind in (_GROUP, "tuple", "tuple_pattern", "with_clause"):
            yield from _brackets(kind, node, start, end)


def _brackets(kind: str, node: "SgNode", start: int, end: int) -> Iterator[_Edit]:
    parent = node.parent()
    inner = [child for child in node.named_children() if not child.kind().endswith("comment")]
    if parent is None or not inner:
        return
    if kind == _GROUP:
        if _is_needless(node, inner[0], parent):
            yield from ((start, start + 1, ""), (end - 1, end, ""))
    elif kind == "with_clause":
        if node.children()[0].kind() == "(":
            yield from ((start, start + 1, ""), (inner[-1].range().end.index, end, ""))
    elif parent.kind() in _BARE_TUPLE_PLACES:
        closing = end - 1 if len(inner) == 1 else inner[-1].range().end.index
        yield from ((start, start + 1, ""), (closing, end, ""))
    elif len(inner) == 1:
        # The comma of `(1,)` is what makes it a tuple, so it must not look like a trailing one.
        yield end - 1, end, "…)"


def _is_needless(group: "SgNode", inner: "SgNode", parent: "SgNode") -> bool:
    around, kind = parent.kind(), inner.kind()
    if kind == "sequence_expression":
        return False
    if _TIGHT.search(kind) or around == _GROUP or not _OPERATION.search(around):
        return True
    if around.endswith(("assignment_expression", "return_expression", "jsx_expression")):
        return True
    inside, outside = _rank(inner), _rank(parent)
    if around in _CHOICES or around in ("if_expression", "while_expression"):
        return kind in _BINARY
    if not inside or not outside:
        return False
    is_left = group.range().start.index == parent.range().start.index
    return inside > outside or (inside == outside != _COMPARISON and is_left)


def _rank(node: "SgNode") -> int:
    if node.kind() == "comparison_operator":
        return _COMPARISON
    operator = node.field("operator") if node.kind() in _BINARY else None
    return _RANKS.get(operator.text(), 0) if operator else 0


def _stands_alone(text: str, start: int, string: "SgNode") -> bool:
    # Finding a parent is slow, and most strings follow a bracket or a comma.
    if start > 1 and (text[start - 1] in "([{=" or text[start - 2 : start] in (", ", "= ")):
        return False
    parent = string.parent()
    return parent is not None and parent.kind() == "expression_statement"


def _string(literal: str, family: str) -> str:
    """Return `literal` in double quotes, after any prefix that changes its meaning."""
    if _PLAIN_STRING.fullmatch(literal) and (literal[0] == '"' or family == "python"):
        return f'"{literal[1:-1]}"'
    prefix, body = "/", literal
    if opening := _OPENING.match(literal):
        letters, hashes, quote = opening.groups()
        prefix = "".join(sorted(letters.lower().replace("u", "")))
        body = literal[opening.end() : -len(hashes + quote)]
        if quote == "`" and (family == "go" or "${" in body):
            prefix = "r" if family == "go" else "f"
        elif quote == "'" and family not in ("python", "javascript"):
            prefix = "c"
    if "f" in prefix:
        body = _SUBSTITUTION.sub(lambda part: "".join(part[0].replace("'", '"').split()), body)
    if "r" in prefix:
        body = body.replace("\\", "\\\\")
    if '"' in body or "\\" in body:
        body = _ESCAPE.sub(_escape, body)
    return f'{prefix}"{body}"'


def _escape(found: re.Match[str]) -> str:
    return _QUOTES.get(found[0]) or found[0][:2] + found[0][2:].lower()


def _joined(parts: list[str]) -> str:
    """Return adjacent literals, as `_string` gives them, as the one that they amount to."""
    split = [part[:-1].split('"', 1) for part in parts]
    prefixes = {prefix for prefix, _ in split}
    if prefixes == {"", "f"}:
        braces = str.maketrans({"{": "{{", "}": "}}"})
        split = [["f", body if prefix else body.translate(braces)] for prefix, body in split]
    elif len(prefixes) > 1:
        return " ".join(parts)
    return f'{split[0][0]}"{"".join(body for _, body in split)}"'


def _number(literal: str) -> str:
    literal = literal.lower()
    if literal.startswith("0x"):
        return literal
    decimal = _DECIMAL.sub(lambda part: f"{part[1] or 0}.{part[2].rstrip('0') or 0}", literal)
    return decimal.replace("e+", "e")
