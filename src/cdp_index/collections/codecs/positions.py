"""Finding where a value is written in YAML, TOML or JSON."""

import re
from collections.abc import Sequence


def locate(source: str, format: str, pointer: Sequence[str | int]) -> tuple[int, int]:
    """Return the line and column of the deepest key on `pointer` that `source` spells out."""
    at = 0
    for key in pointer:
        if isinstance(key, str):
            name = rf"""["']?{re.escape(key)}["']?"""
            spelling = rf"{name}\s*[=.\]]" if format == "toml" else rf"{name}\s*:"
            if match := re.compile(rf"(?<![\w-]){spelling}").search(source, at):
                at = match.start()
    return source.count("\n", 0, at) + 1, at - source.rfind("\n", 0, at)
