"""The definitions that a file's outline gives, in any language."""

import re
from collections.abc import Iterator, Sequence

from cdp_index.errors import AmbiguousError
from cdp_index.knowledge.code.outline import first_of_code, marks_of
from cdp_index.knowledge.code.symbols import Symbol

_CONSTANT = re.compile(
    r"\s*(?:#\s*define\s+(\w+)|(?:[a-z]\w* +){0,5}\**([A-Z]\w*) *(?:[:?]?=)(?![=~>]))"
)


def outlined_symbols(path: str, text: str) -> Iterator[Symbol]:
    """Yield a file's definitions and constants, with their lines."""
    lines = text.split("\n")
    around: list[tuple[str, int]] = []
    for start, heading in [*sorted(marks_of(path, text, lines).items()), (len(lines), "")]:
        while around and not f"{heading}.".startswith(f"{around[-1][0]}."):
            yield _symbol(lines, *around.pop(), start)
        if heading and not (around and around[-1][0] == heading):
            around.append((heading, start))
    for number, line in enumerate(lines, 1):
        if found := _CONSTANT.match(line[:200]):
            name = found[1] or found[2]
            yield Symbol(name, name, "constant", number, number, "")


def symbols_named(path: str, symbols: Sequence[Symbol], name: str | None) -> list[Symbol]:
    """Return the overloads of the one definition whose qualified name is, or ends in, `name`."""
    named = [each for each in symbols if each.qualified == name] or [
        each for each in symbols if each.qualified.endswith(f".{name}")
    ]
    if len(choices := sorted({each.qualified for each in named})) > 1:
        raise AmbiguousError(
            f"{path} has several symbols named {name}: {', '.join(choices[:5])}.", "Name one."
        )
    return named


def _symbol(lines: list[str], heading: str, start: int, end: int) -> Symbol:
    """Return the definition between two marks, less the comment above and blank lines below."""
    qualified = heading.replace("::", ".")
    name = qualified.rpartition(".")[2]
    first = first_of_code(lines, start, end)
    while end > first + 1 and not lines[end - 1].strip():
        end -= 1
    return Symbol(name, qualified, "function", first + 1, end, "")
