"""Reading a batch from JSON."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import InputError
from cdp_index.store.records.json_lines import read_whole, without_repeats

_HINT = "Give one object with the lists entities, relationships and observations."


class _Lists(msgspec.Struct, forbid_unknown_fields=True):
    entities: list[dict[str, Any]] = []
    relationships: list[dict[str, Any]] = []
    observations: list[dict[str, Any]] = []


def read_batch(source: Path | Iterable[bytes]) -> dict[str, Any]:
    """Return the arguments of `Graph.batch` that a file or a byte stream holds."""
    name = source if isinstance(source, Path) else "Standard input"
    try:
        given = json.loads(read_whole(source), object_pairs_hook=without_repeats)
        return msgspec.structs.asdict(msgspec.convert(given, _Lists))
    except json.JSONDecodeError as error:
        raise InputError(f"{name}:{error.lineno}: this is not JSON: {error.msg}.", _HINT) from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a batch: {str(error)[:200]}.", _HINT) from None
