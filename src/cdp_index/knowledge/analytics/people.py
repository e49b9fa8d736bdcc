"""Telling an aggregate from a list of people or events."""

import re

_IDENTIFYING = re.compile(
    r"(?:(?:distinct|person|user|device|session|window|anon|customer|event)_?id|uuid|timestamp"
    r"|(?:user|first|last|full)_?name|e_?mail(?:_address)?|phone(?:_number)?|ip(?:_address)?"
    r"|id|person|user)"
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)


def names_a_person(column: str) -> bool:
    """Say whether a column of this name tells people, visits or events apart."""
    return bool(_IDENTIFYING.fullmatch(column.rpartition(".")[2].lstrip("$").lower()))


def is_an_id(label: str) -> bool:
    """Say whether `label` is the kind of id that PostHog gives people, visits and events."""
    return bool(_UUID.fullmatch(label))


def without_ids(label: str) -> str:
    """Return `label`, such as a path, with `[id]` for each such id in it."""
    return _UUID.sub("[id]", label)
