"""Hypothesis, seeded and quick. FUZZ=100 makes a hundred times the examples, unseeded."""

import os

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

_TIMES = int(os.environ.get("FUZZ", 0))
# As arguments and JSON escapes can give it, with halves of surrogate pairs.
ANY_CHARACTER = st.characters() | st.characters(categories=["Cs"])


def fuzzed(examples):
    return settings(
        max_examples=examples * (_TIMES or 1),
        derandomize=not _TIMES,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def made_of(*pieces, others=ANY_CHARACTER, max_size=12):
    """Text that is mostly `pieces`, since random characters seldom reach a parser's rules."""
    piece = st.sampled_from(pieces)
    return st.lists(st.one_of(piece, piece.map(str), others), max_size=max_size).map("".join)


def json_values(text, max_leaves=6):
    numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    return st.recursive(
        st.none() | st.booleans() | numbers | text,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
        max_leaves=max_leaves,
    )
