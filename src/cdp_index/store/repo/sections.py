"""What every part of `knowledge.json` is built from."""

from typing import Literal

import msgspec

Visibility = Literal["public", "internal", "private", "restricted"]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A part of the settings. An unknown key is an error, since it is usually a typo."""
