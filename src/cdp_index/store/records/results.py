"""The parts of results that a subject's facade names, and a higher package fills in."""

from pathlib import Path
from typing import Literal

import msgspec

Mode = Literal["auto", "lexical", "semantic"]


class Exported(msgspec.Struct, frozen=True):
    """A file that was written. `counts` are its records by kind."""

    path: Path
    format: str
    audience: str
    counts: dict[str, int]
    changed: bool
