"""Laying JSON records out as a table, with a column for each path such as `author.login`."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cdp_index.errors import InputError, LimitError
from cdp_index.providers.tables.names import LISTED, is_known
from cdp_index.store.records.json_values import json_values
from cdp_index.store.records.sheets import MAX_COLUMNS, Row, Sheet, check_cells
from cdp_index.store.records.text import well_formed

_MAX_DEPTH = 6


def json_sheet(path: Path, warn: Callable[[str], None]) -> Sheet:
    """Read a list of records, one record to a line, or pages that each hold a list."""
    documents = list(json_values(path, warn))
    records = [(line, each) for line, document in documents for each in _records(document, 0)]
    fields = [_fields(record) for _, record in records]
    header = list(dict.fromkeys(name for each in fields for name in each))
    if documents and not header and any(document for _, document in documents):
        raise InputError(f"{path} holds no records.", 'Give objects such as {"text": "Too slow"}.')
    if len(header) > MAX_COLUMNS:
        raise LimitError(f"{path} has over {MAX_COLUMNS:,} different keys.", "Remove some.")
    check_cells(str(path), len(header) * len(fields))
    has_lines = len(records) == len(documents)
    rows = [
        Row(line if has_lines else number, [each.get(name, "") for name in header])
        for number, ((line, _), each) in enumerate(zip(records, fields, strict=True), 1)
    ]
    return Sheet(str(path), header, rows, None, "line" if has_lines else "record")


def _records(value: Any, depth: int) -> list[dict[str, Any]]:
    """Return the records in `value`, which may be one, or an envelope round a list of them."""
    if isinstance(value, list) and depth < _MAX_DEPTH:
        pages = [each for each in value if isinstance(each, list)]
        return [each for each in value if isinstance(each, dict)] + [
            record for page in pages for record in _records(page, depth + 1)
        ]
    if not isinstance(value, dict):
        return []
    lists = [] if _known_keys(value) > 1 else list(_lists(value, 0))
    best = max(lists, key=lambda each: (sum(map(is_known, each[0])), len(each)), default=None)
    return _records(best, depth + 1) if best and not _is_record(value, best) else [value]


def _is_record(value: dict[str, Any], inner: list[dict[str, Any]]) -> bool:
    return _known_keys(value) > 0 and _known_keys(value) >= _known_keys(inner[0])


def _known_keys(value: dict[str, Any]) -> int:
    return sum(is_known(key) for key, each in value.items() if not isinstance(each, dict | list))


def _lists(value: dict[str, Any], depth: int) -> Iterator[list[dict[str, Any]]]:
    for each in value.values():
        if isinstance(each, list) and each and isinstance(each[0], dict):
            yield each
        elif isinstance(each, dict) and depth < _MAX_DEPTH:
            yield from _lists(each, depth + 1)


def _fields(record: dict[str, Any]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name, text in _leaves(record, "", 0):
        found.setdefault(well_formed(name), []).append(well_formed(text))
    return {name: ", ".join(filter(None, texts)) for name, texts in found.items()}


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > 2 * _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{path}.{key}" if path else key, depth + 1)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, path + LISTED * isinstance(each, dict), depth + 1)
    elif isinstance(value, str):
        yield path, value.replace("\r\n", "\n").strip()
    else:
        yield path, "" if value is None else json.dumps(value).removesuffix(".0")
