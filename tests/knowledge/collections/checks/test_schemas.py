import json
import socket

import pytest
from ruled import findings, note, rules_of

from cdp_index.errors import SettingsError


def run(repo, schema, text, **settings):
    repo.write("s.json", json.dumps(schema))
    return findings(repo, {"a.md": text}, {"schema": "s.json", **settings})


@pytest.mark.parametrize(
    ("rule", "value", "words"),
    [
        ({"type": "string"}, 1.1, "f is 1.1, but must be of type string. Put it in quotes."),
        ({"enum": ["draft", "final"]}, "Draft", 'one of "draft", "final". Did you mean "draft"?'),
        ({"minimum": 2}, 1, "must be at least 2."),
        ({"const": "a"}, 1, 'must be "a".'),
        (
            {"items": {"maxLength": 1}},
            ["a", "bc"],
            'f.1 is "bc", but must have a length of at most 1',
        ),
        ({"required": ["g"]}, {}, "f.g is required"),
        (False, 1, "f is not allowed"),
        ({"anyOf": [{"type": "null"}, {"type": "array"}]}, 1, "type null, or be of type array"),
        ({"oneOf": [{"type": "null"}, {"required": ["g"]}]}, {}, "f.g is required"),
        ({"oneOf": [{"type": "null"}, {}, {}]}, 1, "only one"),
        ({"contains": {"const": 1}}, [2], "breaks `contains`"),
        ({"pattern": "^(a+)+$"}, "a" * 50_000 + "b", 'but must match "^(a+)+$"'),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_explained_at_its_field(repo, rule, value, words):
    (found,) = run(repo, {"properties": {"f": rule}}, note(first=1, f=value))
    assert (found.path, found.line, found.rule) == ("notes/a.md", 3, "schema")
    assert words in f"{found.message} {found.hint}"
    assert len(found.message) < 200


def test_each_unknown_field_is_pointed_at_with_its_likely_spelling(repo):
    schema = {"properties": {"title": {}}, "additionalProperties": False}
    first, second = run(repo, schema, note(titel="a", other=1))
    assert (first.line, first.hint, second.line) == (2, 'Did you mean "title"?', 3)


def test_a_sidecars_field_is_pointed_at_in_the_sidecar(repo):
    repo.write("notes/a.json", '{\n  "year": "x"\n}')
    schema = {"properties": {"year": {"type": "integer"}}}
    (found,) = run(repo, schema, "", sidecars={"meta": {"type": "json", "merge": "top-level"}})
    assert (found.path, found.line, found.column) == ("notes/a.json", 2, 3)


def test_a_field_is_not_called_missing_while_its_sidecar_is_unreadable(repo):
    repo.write("notes/a.json", "{")
    schema = {"required": ["year"], "properties": {"title": {"type": "string"}}}
    sidecars = {"meta": {"type": "json", "merge": "top-level"}}
    checks = [{"kind": "object_required_field", "field": "year"}]
    (found,) = run(repo, schema, note(title=1), sidecars=sidecars, checks=checks)
    assert "title" in found.message


@pytest.mark.parametrize("identity", [{}, {"$id": "https://schemas.invalid/v1/s.json"}])
def test_references_reach_json_and_yaml_files_of_the_repository(repo, identity):
    repo.write("my parts/a.yaml", "\ufeff$defs:\r\n  year: {$ref: b.json}\r\n")
    repo.write("my parts/b.json", '{"type": "integer"}')
    schema = {"properties": {"year": {"$ref": "my%20parts/a.yaml#/$defs/year"}}} | identity
    assert run(repo, schema, note(year=1)) == []
    assert "integer" in run(repo, schema, note(year="x"))[0].message


def test_a_schema_may_recurse_through_a_field(repo):
    schema = {"type": "object", "properties": {"child": {"$ref": "#"}}}
    assert "child.child is 1" in run(repo, schema, note(child={"child": 1}))[0].message


def test_recursion_that_doubles_at_each_level_is_stopped(repo):
    step = {"properties": {"a": {"$ref": "#"}}}
    deep = json.loads('{"a":' * 30 + "{}" + "}" * 30)
    assert run(repo, step, note(a=deep)) == []
    (found,) = run(repo, {"anyOf": [step, step]}, note(a=deep))
    assert "nest too deeply" in found.message


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef", "$schema"])
def test_nothing_is_fetched(repo, keyword):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with pytest.raises(SettingsError, match=r"127\.0\.0\.1"):
            run(repo, {keyword: f"http://127.0.0.1:{server.getsockname()[1]}/s.json"}, "")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def chain(length, link):
    steps = {str(at): link({"$ref": f"#/$defs/{at + 1}"}) for at in range(length)}
    return json.dumps({"$ref": "#/$defs/0", "$defs": steps | {str(length): {}}})


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("s.json", '{"$ref": "../outside.json"}', "outside the repository"),
        ("s.json", '{"$ref": "link.json"}', "outside the repository"),
        ("s.json", '{"$ref": "gone.json"}', "gone.json does not exist"),
        ("s.json", '{"$ref": "#/$defs/gone"}', "does not exist"),
        ("s.json", '{"$ref": "#"}', "leads back to itself"),
        ("s.json", '{"properties": {"a": {"not": {"$ref": "back.json"}}}}', "leads back"),
        ("s.json", chain(500, lambda step: step), "nest more than"),
        ("s.json", chain(30, lambda step: {"allOf": [step, step]}), "subschemas"),
        ("s.json", chain(5000, lambda step: {"items": step}), "different `$ref`s"),
        ("s.json", '{"not":' * 5000 + "{}" + "}" * 5000, "levels deep"),
        ("s.yaml", "a: " + "[" * 5000 + "]" * 5000, "s.yaml:1"),
        ("s.yaml", "type: object\ntype: array\n", "s.yaml:2: The schema has the key 'type' twice"),
        ("s.json", '{\n"type": "object",\n}', "is not valid JSON"),
        ("s.json", '{"properties": {"a": {"type": "text"}}}', "at /properties/a/type"),
        ("s.json", r'{"pattern": "(?=.*x)a"}', "no look-around"),
        ("s.json", "[]", "not an object"),
        ("s.yaml", "", "is empty"),
        ("s.json", b"\xff\xfe{\0}\0", "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_a_schema_that_cannot_be_used_is_refused(repo, name, text, words):
    (repo.path / "link.json").symlink_to(repo.write("../outside.json", "{}"))
    repo.write("back.json", '{"$ref": "s.json#/properties/a"}')
    repo.write(name, text)
    with pytest.raises(SettingsError, match=r"collections\.notes") as caught:
        rules_of(repo, {"schema": name})
    assert words in str(caught.value)


def test_the_longest_chain_allowed_compiles(repo):
    repo.write("s.json", chain(990, lambda step: {"properties": {"a": step}}))
    assert findings(repo, {"a.md": note(a={"a": 1})}, {"schema": "s.json"}) == []
