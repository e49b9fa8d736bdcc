"""Reading the arguments that many methods of the API share."""

import os
from collections.abc import Iterable
from pathlib import Path


def several(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the texts of an argument that takes one, many or none."""
    return (given,) if isinstance(given, str) else tuple(given or ())


def output_path(given: str | os.PathLike[str]) -> Path:
    """Return where a file would really be written, so that guards judge that place."""
    return Path(os.path.realpath(os.path.expanduser(given)))
