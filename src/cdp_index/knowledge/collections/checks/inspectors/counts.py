"""The tallies that every inspector reports."""

from collections import Counter
from collections.abc import Iterable

# In the order in which they are reported.
NAMES = ("file_tree", "file_content_shape", "object_fields", "markdown_body")


def tally(values: Iterable[str]) -> dict[str, int]:
    """Count `values`, commonest first and then by name."""
    return dict(sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0])))
