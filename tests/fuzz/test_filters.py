import json
import operator

from fuzzing import fuzzed, json_values, made_of
from hypothesis import example, given
from hypothesis import strategies as st

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.filters import parse_filter, parse_scalar

TEXT = made_of(
    *"\"',\\ =!<>~a1.\n", "true", "null", others=st.characters(codec="utf-8"), max_size=6
)
# A longer exponent is text, since a short hash such as 12e345 has that shape.
NUMBERS = st.integers() | st.floats(-1e99, 1e99).filter(lambda n: not 0 < abs(n) < 1e-99)
SCALARS = st.booleans() | NUMBERS | TEXT
NOISE = made_of(*"\"',\\ =!<>~a01.[]/(*-²", "=~", "null", "1e9", "a.", "a=", "\\u", "d800")
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@fuzzed(200)
@given(SCALARS)
def test_a_value_spelled_as_json_reads_as_itself(value):
    read = parse_scalar(json.dumps(value, ensure_ascii=False))
    assert (read, type(read)) == (value, type(value))


@fuzzed(200)
@given(st.lists(TEXT, min_size=1, max_size=3), TEXT, st.booleans())
@example(["it's, then", "b"], "it's", False)
def test_quoted_choices_match_exactly_their_texts(choices, other, is_double):
    quoted = [json.dumps(c) if is_double else "'" + c.replace("'", "''") + "'" for c in choices]
    for value in (*choices, other):
        if value in choices or value not in quoted:
            assert parse_filter(f"a={', '.join(quoted)}")({"a": value}) == (value in choices)
            assert parse_filter(f"a!={','.join(quoted)}")({"a": [value]}) == (value not in choices)


@fuzzed(200)
@given(st.tuples(NUMBERS, NUMBERS) | st.tuples(TEXT, TEXT), st.sampled_from(list(ORDERINGS)))
def test_orderings_agree_with_python(pair, sign):
    holds = parse_filter(f"a.b {sign} {json.dumps(pair[1])}")
    assert holds({"a": {"b": pair[0]}}) == ORDERINGS[sign](*pair)


@fuzzed(400)
@given(NOISE, NOISE, json_values(TEXT))
def test_any_filter_is_refused_or_answers_and_unequal_is_its_opposite(field, operand, value):
    for text in (field, f"a{field}", f"a.{field}=1", f"a=~{operand}"):
        try:
            assert parse_filter(text)({"a": value}) in (True, False)
        except UsageError as error:
            assert error.hint
    equal, unequal = (parse_filter(f"a{sign} {operand}")({"a": value}) for sign in ("=", "!="))
    assert equal != unequal
