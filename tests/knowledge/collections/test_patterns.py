import json

import pytest
from stored import read

import cdp_index


def test_an_excluded_path_may_start_with_a_dot_and_a_slash(repo):
    for name in ("a", "b", "old/b"):
        repo.write(f"notes/{name}.md", "Text.\n")

    assert list(read(repo, exclude=["./b.md", ""])[0]) == ["a", "old/b"]


@pytest.mark.parametrize("pattern", ["!", "[z-a].md", "*.{md,mdx}", "*a" * 7])
@pytest.mark.parametrize("key", ["exclude", "collections.notes.pattern", "scopes.all.exclude"])
def test_a_pattern_that_cannot_work_is_named(repo, key, pattern):
    repo.write("notes/a.md", "Text.\n")
    settings = pattern if key.endswith("pattern") else [pattern]
    for part in reversed(key.split(".")):
        settings = {part: settings}
    repo.write("knowledge.json", json.dumps(settings))

    with (
        pytest.raises(cdp_index.SettingsError, match=f"`{key}` has"),
        cdp_index.open(repo.path) as kb,
    ):
        kb.search("text")


def test_installed_packages_hold_no_items(repo):
    repo.write("a.md", "Text.\n")
    repo.write("env/lib/site-packages/tool/README.md", "Text.\n")

    assert list(read(repo, path=".")[0]) == ["a"]
