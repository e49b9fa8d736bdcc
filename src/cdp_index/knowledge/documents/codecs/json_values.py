"""Decoding a JSON file or column strictly: no repeated key, and nothing that JSON lacks."""

import json
import math
from typing import Any

from cdp_index.errors import InputError
from cdp_index.knowledge.documents.codecs.positions import repeated_json_key

MAX_DEPTH = 32
_SYNTAX = "JSON allows no comments or trailing commas, and needs double quotes."


class JsonError(InputError):
    """JSON that cannot be used. `message` completes a sentence about it."""

    def __init__(self, message: str, hint: str, place: tuple[int, int] = (1, 1)) -> None:
        super().__init__(message, hint)
        self.line, self.column = place


class _RepeatedKeyError(Exception):
    pass


def decode(text: str) -> Any:
    """Return the value that `text` spells, or raise `JsonError`."""
    try:
        value = _DECODER.decode(text)
        if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
            raise RecursionError
        if "\\u" in text:
            # An escape can spell half a surrogate pair, which could not be stored.
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        place = error.lineno, error.colno
        raise JsonError(f"is not valid JSON: {cause}", _SYNTAX, place) from None
    except _RepeatedKeyError:
        key, place = repeated_json_key(text)
        raise JsonError(f"has the key {key[:80]!r} twice", "Keep one.", place) from None
    except RecursionError:
        raise JsonError(f"nests more than {MAX_DEPTH} levels deep", "Flatten it.") from None
    except UnicodeEncodeError:
        raise JsonError("has half of a surrogate pair", "Correct the \\u escape.") from None
    except ValueError:
        raise JsonError("has NaN, Infinity or too large a number", "Use null or text.") from None
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise _RepeatedKeyError
    return fields


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError(spelling)
    return number


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        level = [v for each in nested for v in (each.values() if isinstance(each, dict) else each)]
    return bool(nested)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)
