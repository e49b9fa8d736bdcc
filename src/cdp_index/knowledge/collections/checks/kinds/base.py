"""What a check is: a struct of parameters, whose docstring is its entry in the reference."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.items import Diagnostic, Item

# Of one check in one item.
MAX_FINDINGS = 100

Text = Annotated[str, Meta(min_length=1)]
Texts = Annotated[tuple[Text, ...], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]


class Members(msgspec.Struct, frozen=True):
    """What a check across items sees."""

    declared: Declared
    items: Sequence[Item]
    # Every file below the folder, item or not, by its path from there.
    files: Sequence[str]
    # The globs that make a file an item.
    include: Sequence[str]
    # Gives the ids of a collection by its name.
    ids: Callable[[str], Collection[str]]


class Check(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind"):
    """A kind overrides the methods that it needs, and refuses bad parameters by ValueError."""

    @property
    def kind(self) -> str:
        """Its name in the settings, and the rule of its findings."""
        return str(self.__struct_config__.tag)

    def check_item(self, item: Item, declared: Declared) -> Iterable[Diagnostic]:
        """Yield what is wrong with one item."""
        return ()

    def check_set(self, members: Members) -> Iterable[Diagnostic]:
        """Yield what is wrong with the items together."""
        return ()

    def fix_body(self, body: str) -> str:
        """Return the body with what this check can mend mended."""
        return body


class FileCheck(Check, frozen=True):
    """A check that makes no sense for the rows of a table."""


def shown(value: Any) -> str:
    """Quote a user's value on one short line."""
    text = msgspec.json.encode(value[:200] if isinstance(value, str) else value).decode()
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(values: Sequence[Any]) -> str:
    """Quote the first few of `values`."""
    more = f" and {len(values) - 12} more" if len(values) > 12 else ""
    return ", ".join(map(shown, values[:12])) + more


def nearest(word: str, known: Iterable[str]) -> str:
    """Suggest the spelling that was probably meant, or return ""."""
    from difflib import get_close_matches

    spellings = {each.lower(): each for each in known}
    close = get_close_matches(word[:100].lower(), spellings, n=1)
    return f"Did you mean {shown(spellings[close[0]])}?" if close else ""


def require_bounds(low: float | None, high: float | None, names: str = "min or max") -> None:
    """Refuse a range that holds everything or nothing."""
    if low is None and high is None:
        raise ValueError(f"it needs {names}")
    if low is not None and high is not None and low > high:
        raise ValueError(f"its lower bound, {low}, is above its upper bound, {high}")


def out_of_bounds(value: float, low: float | None, high: float | None) -> str:
    """Say which bound `value` breaks, or return ""."""
    if low is not None and value < low:
        return f"at least {low}"
    return f"at most {high}" if high is not None and value > high else ""
