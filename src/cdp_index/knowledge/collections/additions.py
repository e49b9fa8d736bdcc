"""Adding to `knowledge.json` while every other byte of it stays as its owner wrote it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cdp_index.store.records import jsonc


def with_additions(file: Path, additions: Iterable[tuple[Sequence[str], Any]]) -> bytes:
    """Return the content of `file` with each value set at its keys. It must be valid, or absent."""
    text = file.read_bytes().decode() if file.exists() else ""
    if not text.lstrip("\ufeff").strip():
        text = '{\n  "version": 1\n}\n'
    for keys, value in additions:
        text = jsonc.put(text, keys, value)
    return text.encode()
