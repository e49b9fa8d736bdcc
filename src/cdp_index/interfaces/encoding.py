"""The JSON that every interface answers with, so that a field has one name everywhere."""

import os
from typing import Any

import msgspec

from cdp_index.errors import CdpIndexError, StorageError, os_hint


def plain(result: object) -> Any:
    """Return `result` as dicts, lists and scalars. Bytes become base64."""
    return msgspec.to_builtins(result, enc_hook=os.fspath)


def to_json(result: object) -> bytes:
    """Return `result` as compact UTF-8 JSON."""
    try:
        return _ENCODER.encode(result)
    except UnicodeEncodeError:
        # A path that is not UTF-8 holds lone surrogates, which only an escape can spell.
        import json

        return json.dumps(plain(result)).encode()


def error_object(error: CdpIndexError) -> dict[str, Any]:
    """Return the reply that stands in for a result when `error` was raised."""
    return {"error": {"code": error.code, "message": error.message, "hint": error.hint}}


def explain_os_error(error: OSError) -> StorageError:
    """Return an operating system's refusal as one of our errors."""
    place = f"{error.filename}: " if error.filename else ""
    return StorageError(f"{place}{error.strerror or error}.", os_hint(error))


_ENCODER = msgspec.json.Encoder(enc_hook=os.fspath)
