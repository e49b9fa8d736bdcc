"""Text on standard input, which may never end."""

import sys

from cdp_index.errors import InputError, LimitError


def read_stdin(max_bytes: int) -> str:
    """Return all of standard input, unless it is over `max_bytes`."""
    data = sys.stdin.buffer.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise LimitError(f"Standard input is over {max_bytes / 1e6:g} MB.", "Give less.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8.", "Convert it, and try again.") from None
