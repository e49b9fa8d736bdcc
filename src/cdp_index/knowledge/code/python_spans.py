"""The lines of Python's definitions, from its indentation.

Outside strings, that is all of its block structure, and it is read several times faster than a
syntax tree is built.
"""

import re

_TEXT = re.compile(
    r'''#[^\n]*+|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?""",
    re.S,
)
_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_VARIABLE = re.compile(r"(?:type +)?(\w++) *(?:=(?!=)|: *\w)")
_FAR_RIGHT = " " * 200


def python_spans(text: str) -> list[tuple[int, int, str]]:
    """Return, in order, the first and last line (from 0) and the qualified name of each.

    These are classes, functions and a module's variables. Bodies of functions are not entered.
    """
    spans: list[tuple[int, int, str]] = []
    # The depth, first line, name and keyword of each definition that is still open.
    around: list[tuple[int, int, str, str]] = []
    last, decorated = 0, None
    for number, line in enumerate(f"{_TEXT.sub(_blank, text)}\n.".split("\n")):
        if not (code := line.lstrip()):
            continue
        depth = len(line) - len(code)
        while around and depth <= around[-1][0] and code[0] not in ")]}":
            _, first, name, _ = around.pop()
            spans.append((first, last, name))
        last = number
        if around and around[-1][3] != "class":
            continue
        if code[0] == "@" and decorated is None:
            decorated = number
        elif found := _DEFINITION.match(code):
            name = f"{around[-1][2]}.{found[2]}" if around else found[2]
            around.append((depth, number if decorated is None else decorated, name, found[1]))
            decorated = None
        elif not depth and (found := _VARIABLE.match(code)):
            around.append((depth, number, found[1], "="))
    return sorted(spans)


def _blank(found: re.Match[str]) -> str:
    """Drop a comment, and leave of a string only a mark on its first and last lines."""
    text = found[0]
    if text[0] == "#":
        return ""
    return '"' + "\n" * text.count("\n") + _FAR_RIGHT + '"' if "\n" in text else '"'
