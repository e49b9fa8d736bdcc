"""Turning any exception into one of our errors, so that no interface shows a traceback."""

import os
import sys

from cdp_index import __version__
from cdp_index.errors import CdpIndexError, UnexpectedError
from cdp_index.interfaces.encoding import explain_os_error

DEBUG_VARIABLE = "CDP_INDEX_DEBUG"
_HINT = (
    "Try `cdp-index doctor --fix`. Please report it on cdp-index's issue tracker, with the"
    f" traceback that {DEBUG_VARIABLE}=1 prints."
)


def explain(error: BaseException, *, quote: bool = True) -> CdpIndexError:
    """Return `error` as one of ours. Without `quote`, a bug's own words are left out.

    They may repeat any record, so they are not for the public.
    """
    if isinstance(error, CdpIndexError):
        return error
    if isinstance(error, OSError):
        return explain_os_error(error)
    if os.environ.get(DEBUG_VARIABLE, "") not in ("", "0"):
        import traceback

        traceback.print_exception(error, file=sys.stderr)
    words = " ".join(str(error).split())[:300].encode(errors="backslashreplace").decode()
    cause = type(error).__name__ + (f": {words.rstrip('.')}" if quote and words else "")
    return UnexpectedError(f"cdp-index {__version__} failed unexpectedly: {cause}.", _HINT)
