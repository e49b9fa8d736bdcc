import json

import pytest
from ruled import findings, note, rules_of

from cdp_index.errors import SettingsError
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.store.repo.collections import Scope


def requiring(repo, *fields):
    return [repo.write(f"{field}.json", json.dumps({"required": [field]})) for field in fields]


def missing(found):
    return [(each.item, each.message.split()[2]) for each in found]


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ({"kind": "markdown_requires_hl"}, 'Did you mean "markdown_requires_h1"'),
        ({"kind": "single_h1"}, 'Did you mean "markdown_single_h1"'),
        ({"kind": []}, "The kinds are"),
        ({}, "has no `kind`"),
        ({"kind": "object_required_field", "feild": "a"}, 'Did you mean "field"'),
        ({"kind": "object_required_field"}, "needs `field`"),
        ({"kind": "filesystem_name_case", "style": "kebap"}, 'Did you mean "kebab"'),
        ({"kind": "filesystem_path_depth"}, "needs min or max"),
        ({"kind": "filesystem_path_depth", "min": 2, "max": 1}, "above its upper bound"),
        ({"kind": "text_forbids", "pattern": "(?=a)"}, "no look-around"),
        ({"kind": "text_forbids", "pattern": "(a)", "fix": "$2"}, "the group 2"),
        ({"kind": "text_requires", "pattern": "a", "target": "matched-lines"}, "select"),
    ],
)
def test_a_wrong_check_is_named_with_its_place(repo, check, words):
    with pytest.raises(SettingsError) as caught:
        rules_of(repo, {"variants": [{"when": "a", "checks": [check]}]})
    assert "knowledge.json: collections.notes.variants[0].checks[0]" in str(caught.value)
    assert words in str(caught.value)


def test_a_table_takes_no_check_of_files(repo):
    with pytest.raises(SettingsError, match="about files"):
        rules_of(repo, {"table": "t", "checks": [{"kind": "filesystem_unique_filename"}]})


def test_a_wrong_filter_is_a_settings_error(repo):
    with pytest.raises(SettingsError, match=r"variants\[0\]: The filter"):
        rules_of(repo, {"variants": [{"when": "=a"}]})


def test_the_first_matching_variant_adds_to_the_collection(repo):
    requiring(repo, "base", "old", "book")
    variants = [
        {"when": ["kind=book", "year<1900"], "schema": "old.json"},
        {"when": "kind=book", "checks": [{"kind": "object", "schema": "book.json"}]},
    ]
    files = {"a.md": note(kind="book", year=1818), "b.md": note(kind="book", base=1), "c.md": ""}
    settings = {"schema": "base.json", "variants": variants}
    assert missing(findings(repo, files, settings)) == [
        ("notes/a", "base"), ("notes/a", "old"), ("notes/b", "book"), ("notes/c", "base"),
    ]  # fmt: skip
    found = findings(repo, files, settings | {"exhaustive_variants": True})
    assert [each.item for each in found if each.rule == "variant"] == ["notes/c"]


def test_a_variant_compares_only_its_own_items(repo):
    variant = {"when": "live", "checks": [{"kind": "filesystem_unique_field", "field": "n"}]}
    files = {"a.md": note(n=1, live=True), "b.md": note(n=1), "c.md": note(n=1, live=True)}
    found = findings(repo, files, {"variants": [variant]})
    assert [each.item for each in found] == ["notes/a", "notes/c"]


def test_a_given_schema_beats_the_items_own_which_beats_the_collections(repo):
    *_, given = requiring(repo, "base", "own", "given")
    files = {"a.md": note(schema="own.json"), "b.md": note(schema="star")}
    settings = {"schema": "base.json"}
    assert missing(findings(repo, files, settings)) == [("notes/a", "own"), ("notes/b", "base")]
    assert {field for _, field in missing(findings(repo, files, settings, given))} == {"given"}


def test_an_items_own_schema_is_no_field_and_fails_that_item_alone(repo):
    repo.write("closed.json", '{"additionalProperties": false}')
    repo.write("broken.json", "{")
    repo.write("../outside.json", "false")
    names = {"a.md": "../closed.json", "b.md": "broken.json", "c.md": "../outside.json"}
    found = findings(repo, {name: note(schema=file) for name, file in names.items()}, {})
    assert [(each.item, each.line, each.severity) for each in found] == [
        ("notes/b", 2, "error"),
        ("notes/c", 2, "warning"),
    ]


def test_a_scope_names_files_that_are_neither_included_nor_excluded(repo):
    notes = rules_of(repo, {}).declared
    checks = ({"kind": "filesystem_unmatched_files"},)
    scope = Scope(path="art", include=("*.png", "*.svg"), exclude=("raw/",), checks=checks)
    rules = Rules.for_scope("art", scope, notes.project, notes.repo)
    found = rules.check_set([], ["a.png", "b.bmp", "raw/c.bmp", "x/d.svg"], lambda name: [])
    assert [each.path for each in found] == ["art/b.bmp"]
