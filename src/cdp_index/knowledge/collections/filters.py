"""Choosing and ordering items by their fields: `year>=1965`, `tags=a,b`, `-year,title`."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

from cdp_index.errors import InputError, UsageError
from cdp_index.knowledge.collections.items import MISSING, Item, value_at
from cdp_index.knowledge.collections.patterns import compile_pattern

Filter = Callable[[Mapping[str, Any]], bool]
OnMismatch = Literal["skip", "error"]
SortMissing = Literal["last", "lowest"]

_FILTER = re.compile(r"(?P<field>[^=!<>]+)(?P<operator>=~|!=|>=|<=|==?|>|<)(?P<value>.*)", re.S)
_PRESENCE = re.compile(r"(!?)([^=!<>]+)")
_CHOICE = re.compile(
    r"""(?:^|,)\s*("(?:[^"\\]|\\.)*+"\s*(?=,|$)|'(?:[^']|'')*+'\s*(?=,|$)|[^,]*)"""
)
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})(?P<part>(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?)")
_WORDS = {"true": True, "false": False, "null": None, "~": None}
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_KINDS = ("true or false", "a number", "text", "a list or mapping", "null")


class TypeMismatchError(InputError):
    """A filter met a value that it cannot compare, and was told not to skip it."""


def parse_scalar(text: str) -> Any:
    """Read a YAML scalar. What is not quoted, a number, a boolean or null is text as typed."""
    word = text.strip()
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if number := _NUMBER.fullmatch(word):
        return float(word) if number["part"] else int(word)
    if re.fullmatch(r"'(?:[^']|'')*+'", word):
        return word[1:-1].replace("''", "'")
    if re.fullmatch(r'"(?:[^"\\]|\\.)*+"', word):
        try:
            return json.loads(word, strict=False)
        except ValueError:
            return word[1:-1]
    return text


def parse_filter(text: str, on_mismatch: OnMismatch = "skip") -> Filter:
    """Return a test of an item's metadata. An absent or null field fits only `!=` and `=null`."""
    if presence := _PRESENCE.fullmatch(text.strip()):
        name, wanted = presence[2].strip(), not presence[1]
        return lambda metadata: (value_at(metadata, name) is not MISSING) == wanted
    parts = _FILTER.fullmatch(text.strip())
    if parts is None or (parts["value"][:1] in tuple("<>=") and parts["operator"] != "=~"):
        raise UsageError(
            f"The filter {text[:80]!r} cannot be read.",
            "Write FIELD, !FIELD, or FIELD and a value with one of = != > >= < <= =~ between.",
        )
    field, sign = parts["field"].strip(), parts["operator"]
    compare = _comparison(sign, parts["value"].strip())

    def holds(metadata: Mapping[str, Any]) -> bool:
        value = value_at(metadata, field)
        if value is MISSING:
            return sign == "!="
        answer = compare(value)
        if answer is None and value is not None and on_mismatch == "error":
            raise TypeMismatchError(
                f"The filter {text[:80]!r} cannot compare {field}: it is {_KINDS[_kind(value)]}.",
                "Correct the field, or use --on-type-mismatch skip.",
            )
        return sign == "!=" if answer is None else answer

    return holds


def parse_filters(texts: str | Iterable[str], on_mismatch: OnMismatch = "skip") -> Filter:
    """Return a test that all of `texts` hold."""
    given = [texts] if isinstance(texts, str) else texts
    filters = [parse_filter(text, on_mismatch) for text in given]
    return lambda metadata: all(holds(metadata) for holds in filters)


def sort_items(items: Iterable[Item], order: str, missing: SortMissing = "last") -> list[Item]:
    """Sort by fields such as `-year,title`. Ties keep their order, and `id` is the item's own."""
    ordered = list(items)
    for term in reversed([term.strip() for term in order.split(",")]):
        field, descending = term.lstrip("+-"), term.startswith("-")
        if not field:
            raise UsageError(
                f"The order {order[:80]!r} has an empty field.", "Write it like -year,title."
            )
        absent = len(_KINDS) if missing == "last" and not descending else -1
        ordered.sort(key=partial(_rank, field, absent), reverse=descending)
    return ordered


def _rank(field: str, absent: int, item: Item) -> tuple[Any, ...]:
    value = value_at(item.metadata, field)
    if value is MISSING and field == "id":
        value = item.id
    if value is MISSING or value is None:
        return (absent,)
    if isinstance(value, str):
        return _kind(value), value.casefold(), value
    return _kind(value), value if isinstance(value, int | float) else str(value)


def _comparison(sign: str, operand: str) -> Callable[[Any], bool | None]:
    """Return a test of one value, which answers None if the types do not compare."""
    if sign == "=~":
        return partial(_matches, compile_pattern(operand))
    if sign in _ORDERINGS:
        if not operand:
            raise UsageError(f"The filter has no value after {sign}.", "Give a number or text.")
        bound, ordering = parse_scalar(operand), _ORDERINGS[sign]
        return lambda value: (
            ordering(value, bound) if value is not None and _kind(value) == _kind(bound) else None
        )
    choices = [(word.strip(), parse_scalar(word.strip())) for word in _CHOICE.findall(operand)]

    def equals(value: Any) -> bool | None:
        members = value if isinstance(value, list) else [value]
        # Text also equals its bare spelling, so that version=1.10 finds "1.10".
        if any(
            member == word or (_kind(member) == _kind(choice) and member == choice)
            for member in members
            for word, choice in choices
        ):
            return sign != "!="
        comparable = any(choice is None or _kind(choice) == _kind(value) for _, choice in choices)
        return sign == "!=" if comparable or isinstance(value, list) else None

    return equals


def _matches(pattern: Any, value: Any) -> bool | None:
    if isinstance(value, list):
        return any(_matches(pattern, member) for member in value)
    if value is None or isinstance(value, dict):
        return None
    return bool(pattern.search(value if isinstance(value, str) else json.dumps(value)))


def _kind(value: object) -> int:
    """Return the value's place in `_KINDS`."""
    types = (bool, int | float, str, list | dict)
    return next((at for at, kind in enumerate(types) if isinstance(value, kind)), len(types))
