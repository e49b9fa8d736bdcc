import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdp_index.knowledge.documents.codecs.frontmatter import FrontmatterError, decode, split

LAUGHS = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


def test_values_are_json_safe():
    text = "---\nno: no\n1: .inf\nt: !x y\nbase: &b {k: 1}\nuse: {<<: *b, j: 2}\n---\n"
    assert decode(split(text)) == {
        "no": "no",
        "1": "inf",
        "t": "y",
        "base": {"k": 1},
        "use": {"k": 1, "j": 2},
    }


def test_a_key_may_recur_in_other_mappings_and_in_text():
    text = "---\na: |\n  a: 1\n  a: 2\nb:\n- a: 1\n- a: 2\nc: 'a: a: '\n---\n"
    assert decode(split(text)) == {"a": "a: 1\na: 2\n", "b": [{"a": 1}, {"a": 2}], "c": "a: a: "}


@pytest.mark.parametrize(
    "text", ["---\n\nJust prose.\n\n---\n", "---\n# Title\n", "{/* note */}\n", "{% raw %}\n"]
)
def test_rules_and_template_marks_are_not_frontmatter(text):
    assert split(text) is None


BROKEN = {
    "syntax": ("---\na: 1\nb: c: d\n---\n", 3, "not valid YAML"),
    "repeat": ('---\na: 1\nb: 2\n"a": 3\n---\n', 4, "'a' twice"),
    "nested repeat": ("---\na:\n  b: 1\n  b: 2\n---\n", 4, "'b' twice"),
    "flow repeat": ("---\na: {b: 1, b: 2}\n---\n", 2, "'b' twice"),
    "list": ("---\n- a\n---\n", 2, "not a set of fields"),
    "unclosed": ("---\na: 1\n", 1, "never closed"),
    "aliases": (f"---\n{LAUGHS}---\n", 1, "aliases"),
    "long": (f"---\na: {'x' * 70_000}\n---\n", 1, "longer than"),
    "deep block": (f"---\na:\n{'- ' * 30_000}x\n---\n", 1, "nests"),
    "deep flow": (f"---\na: {'[' * 50}{']' * 50}\n---\n", 1, "nests"),
    "toml": ("+++\na = 1\nb = c\n+++\n", 3, "not valid TOML"),
    "deep toml": (f"+++\n{'a.' * 30_000}a = 1\n+++\n", 1, "nests"),
    "json": ('{\n"a": 1,\n"b": x\n}\n', 3, "not valid JSON"),
    "json repeat": ('{\n"a": 1,\n"a": 2\n}\n', 3, "'a' twice"),
    "half a character": ('{"a": "\\ud800"}\n', 1, "not valid JSON"),
}


@pytest.mark.parametrize(("text", "line", "cause"), BROKEN.values(), ids=BROKEN)
def test_errors_name_the_cause_and_the_files_line(text, line, cause):
    with pytest.raises(FrontmatterError, match=cause) as caught:
        decode(split(text))
    assert caught.value.line == line


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["---", "+++", ";;;"]),
    st.lists(st.sampled_from([*"[]{}\"'\n,?!|#1=é", "a: ", "- ", "&a ", "*a", "  ", "a = "])),
)
def test_any_header_decodes_to_json_or_is_explained(fence, pieces):
    text = f"{fence}\na{''.join(pieces)}\n{fence}\nbody"
    found = split(text)
    assert text == found.header + "body"
    try:
        fields = decode(found)
    except FrontmatterError as error:
        assert 1 <= error.line <= text.count("\n")
    else:
        assert msgspec.json.decode(msgspec.json.encode(fields)) == fields
