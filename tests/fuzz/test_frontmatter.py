import io
import json

import tomlkit
from fuzzing import fuzzed, json_values, made_of
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from ruamel.yaml import YAML, YAMLError

from cdp_index.knowledge.documents.codecs.frontmatter import FrontmatterError, decode, split

# A file's text has been decoded, and its line ends made LF, before it is split.
CHARACTER = st.characters(codec="utf-8", exclude_characters="\r\0")
MARKS = (*"\n\n \t:-{}[]\"'#&*|>=?,", "---", "\n---\n", "+++", ";;;", "...", "a: ", "a = ", "- ")
TEXT = made_of(*MARKS, others=CHARACTER, max_size=5)
FIELDS = st.dictionaries(TEXT, json_values(TEXT), min_size=1, max_size=4)
TOML_FIELDS = st.dictionaries(TEXT, TEXT | st.integers() | st.lists(TEXT), max_size=4)
BODY = made_of(*MARKS, others=CHARACTER)


def read(header, body):
    found = split(header + body)
    assert found.header == header
    return decode(found)


@fuzzed(150)
@given(FIELDS, BODY, st.sampled_from([None, 2]))
def test_json_reads_back(fields, body, indent):
    source = json.dumps(fields, indent=indent, ensure_ascii=False)
    assert read(f"{source}\n", body) == read(f";;;\n{source}\n;;;\n", body) == fields


@fuzzed(150)
@given(FIELDS, BODY, st.booleans())
def test_what_another_yaml_library_wrote_reads_back(fields, body, is_flow):
    yaml, source = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.allow_unicode, yaml.width = is_flow, False, 1000
    yaml.dump(fields, source)
    # It writes some texts that it cannot read itself.
    try:
        assume(yaml.load(source.getvalue()) == fields)
    except YAMLError:
        reject()
    assert read(f"---\n{source.getvalue()}---\n", body) == fields


@fuzzed(100)
@given(TOML_FIELDS, BODY)
def test_what_another_toml_library_wrote_reads_back(fields, body):
    assert read(f"+++\n{tomlkit.dumps(fields)}+++\n", body) == fields


@fuzzed(500)
@given(st.sampled_from(["", "---\n", "---\na: ", "+++\n", ";;;\n", '{"']), BODY, BODY)
def test_any_text_splits_without_loss_and_decodes_or_is_explained(opening, source, body):
    text = f"{opening}{source}\n{opening[:3]}\n{body}"
    if found := split(text):
        assert text.startswith(found.header)
        assert found.source in "\n".join(text.split("\n")[found.line - 1 :])
        try:
            json.dumps(decode(found), allow_nan=False, ensure_ascii=False).encode()
        except FrontmatterError as error:
            assert 1 <= error.line <= text.count("\n") + 1


def test_explicit_keys_are_not_taken_for_repeats():
    header = "---\n? first\n: 1\n? second\n: {inner: 2}\n---\n"
    assert read(header, "") == {"first": 1, "second": {"inner": 2}}
