"""Reading a user's file of JSON values: one, several in a row, or one to a line."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cdp_index.errors import InputError
from cdp_index.store.records.json_lines import check_values
from cdp_index.store.records.sheets import decoded, read_bytes

_VALUE = re.compile(r"[^\s\ufeff]")
_UNINDENTED = re.compile(r"^\{", re.M)
_MAX_BROKEN = 100


def is_json(path: Path) -> bool:
    """Say whether a file starts as JSON records do, whatever its name."""
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[{\]\[])", read_bytes(path)))


def json_values(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[int, Any]]:
    """Yield each JSON value and its line. After a broken one, go on from the next that starts."""
    content = read_bytes(path)
    check_values(str(path), content)
    text, decoder = decoded(path, content), json.JSONDecoder()
    del content
    line, start, end, good, bad = 1, 0, 0, 0, 0
    while found := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            document, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise InputError(f"{path} is nested too deeply.", "Save it again.") from None
        except ValueError as error:
            problem, bad = f"{path}, line {line} is not valid JSON: {error}.", bad + 1
            following = _UNINDENTED.search(text, start + 1)
            if bad > _MAX_BROKEN or not (good or following):
                raise InputError(problem, "Save the file again.") from None
            warn(f"{problem} It was skipped.")
            end = following.start() if following else len(text)
        else:
            good += 1
            yield line, document
