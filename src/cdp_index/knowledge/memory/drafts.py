"""What a writer asks to have remembered, and its way through the write checks."""

from collections.abc import Mapping
from typing import Annotated, get_args

import msgspec
from msgspec import Meta

from cdp_index.errors import UsageError
from cdp_index.knowledge.memory.events import AtomType, Evidence, Provenance
from cdp_index.store.records.audiences import LEVELS
from cdp_index.store.records.events import Id
from cdp_index.store.repo.sections import Visibility

_LISTS = ("tags", "alternatives", "evidence", "supersedes")
_CHOICES = {"type": get_args(AtomType), "provenance": get_args(Provenance), "visibility": LEVELS}


class Draft(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The fields of a write. A successor takes the type, key and level that it omits."""

    text: str
    title: str | None = None
    type: AtomType | None = None
    key: str | None = None
    supersedes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    reasoning: str | None = None
    alternatives: tuple[str, ...] = ()
    confidence: Annotated[float, Meta(ge=0, le=1)] = 1.0
    provenance: Provenance = "stated"
    evidence: tuple[str | Evidence, ...] = ()
    visibility: Visibility | None = None
    sources: tuple[Id, ...] = ()


def read_draft(values: Mapping[str, object]) -> Draft:
    """Check loosely typed fields. One value stands for a list of one, and a blank for none."""
    tidy: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, str):
            value = value.strip().replace("\r\n", "\n") or None
            if value and name in _CHOICES:
                value = _choice(name, value)
        if value is not None:
            tidy[name] = [value] if name in _LISTS and isinstance(value, str | Evidence) else value
    if "text" not in tidy:
        raise UsageError("There is no `text` to remember.", "Give one statement.")
    try:
        draft = msgspec.convert(tidy, Draft, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause = str(error)[:200].replace("`$.", "`")
        if cause.endswith("`confidence`"):
            raise UsageError("That is not a `confidence`.", "Give a number from 0 to 1.") from None
        raise UsageError(
            f"{cause}.", f"The fields are: {', '.join(Draft.__struct_fields__)}."
        ) from None
    if not draft.tags:
        return draft
    tags = (part.strip().lstrip("#").lower() for tag in draft.tags for part in tag.split(","))
    return msgspec.structs.replace(draft, tags=tuple(dict.fromkeys(filter(None, tags))))


def _choice(name: str, value: str) -> str:
    choice = value.lower()
    if choice in ("user", "user_stated", "user-stated") and name == "provenance":
        return "stated"
    if choice not in _CHOICES[name]:
        # The value is not repeated: it has not been through the secret check.
        raise UsageError(f"That is not a `{name}`.", f"Use one of: {', '.join(_CHOICES[name])}.")
    return choice
