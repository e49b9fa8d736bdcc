"""Every kind of check, and reading one from the settings."""

import re
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import msgspec

from cdp_index.errors import SettingsError, UsageError
from cdp_index.knowledge.collections.checks.kinds import fields, markdown, paths, text
from cdp_index.knowledge.collections.checks.kinds.base import Check, listed, nearest, shown

KINDS: dict[str, type[Check]] = {
    str(kind.__struct_config__.tag): kind
    for family in (fields.KINDS, markdown.KINDS, text.KINDS, paths.KINDS)
    for kind in family
}


def parse_check(entry: Mapping[str, Any], where: str) -> Check:
    """Return the check that `entry` describes. An error starts with `where`."""
    name = entry.get("kind")
    if not isinstance(name, str) or name not in KINDS:
        problem = "the check has no `kind`" if name is None else f"{shown(name)} is not a kind"
        # People leave out the family.
        ending = [kind for kind in KINDS if kind.endswith(f"_{name}")]
        hint = f"Did you mean {shown(ending[0])}?" if ending else nearest(str(name), KINDS)
        raise SettingsError(f"{where}: {problem}.", hint or f"The kinds are: {', '.join(KINDS)}.")
    kind = KINDS[name]
    known = kind.__struct_fields__
    takes = f"It takes: {', '.join(known) or 'no parameters'}."
    for key in entry:
        if key != "kind" and key not in known:
            raise SettingsError(
                f"{where}: {name} has no parameter {shown(key)}.", nearest(key, known) or takes
            )
    try:
        return msgspec.convert(entry, kind)
    except UsageError as error:
        raise SettingsError(f"{where}: {error.message}", error.hint) from None
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        cause = re.sub("^Object missing required field", "it needs", cause)[:200]
        raise SettingsError(
            f"{where}{place.rstrip('`')}: {name} cannot be used: {cause}.",
            _choices(kind, place.strip(".`"), entry) or takes,
        ) from None


def _choices(kind: type[Check], key: str, entry: Mapping[str, Any]) -> str:
    for field in msgspec.structs.fields(kind):
        if field.name == key and get_origin(field.type) is Literal:
            values = get_args(field.type)
            return nearest(str(entry[key]), values) or f"Give one of {listed(values)}."
    return ""
