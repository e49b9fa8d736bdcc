"""Users' regular expressions, on an engine whose time is linear in the text."""

from functools import lru_cache
from typing import Any

from cdp_index.errors import UsageError


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, *, ignore_case: bool = False) -> Any:
    """Compile `pattern` with RE2. The result has the methods of `re.Pattern`."""
    import re2

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:120]
        raise UsageError(
            f"The pattern {pattern[:80]!r} cannot be used: {cause}.",
            "Patterns follow RE2, which has no look-around and no back-references.",
        ) from None
    except UnicodeEncodeError:
        raise UsageError("The pattern is not valid Unicode.", "Give UTF-8 text.") from None
