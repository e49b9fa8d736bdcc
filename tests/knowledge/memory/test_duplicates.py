"""Only text that means the same is a duplicate."""

import pytest

CORRECTIONS = [
    ("The CPU limit is 500m.", "The CPU limit is 500M."),
    ("The upload cap is 10 Mb.", "The upload cap is 10 MB."),
    ("The field is named userID.", "The field is named userId."),
    ("Delete merged branches with git branch -D", "Delete merged branches with git branch -d"),
    ("Die Maße sind wichtig.", "Die Masse sind wichtig."),
    ("Run: docker build -t app", "Run: docker build -t app ."),
    ("Install with pip install -e .", "Install with pip install -e .."),
    ("Set the variable DEBUG", "Set the variable debug"),
    ("The table is named Users", "The table is named users"),
    ("Set the flag to `True`.", "Set the flag to `true`."),
    ("Settings are in Config/app.toml", "Settings are in config/app.toml"),
]


@pytest.mark.parametrize("key", [None, "subject"])
@pytest.mark.parametrize(("old", "new"), CORRECTIONS)
def test_a_correction_is_kept(kb, old, new, key):
    kb.memory.remember(old, key=key)
    done = kb.memory.remember(new, key=key)
    assert done.outcome in (["superseded"] if key else ["added", "disputed"])
    assert kb.memory.get(done.id).text == new
    assert new in [hit.text for hit in kb.search(new, mode="lexical").hits]


@pytest.mark.parametrize("again", ["CI runs on Linux", "ci runs on  linux."])
def test_capitals_spacing_and_a_stop_in_prose_change_nothing(kb, again):
    first = kb.memory.remember("CI runs on Linux.")
    done = kb.memory.remember(again)
    assert (done.outcome, done.id) == ("duplicate", first.id)
    assert bool(done.warnings) == (again != "CI runs on Linux")


def test_under_a_key_even_a_plain_words_capitals_are_a_correction(kb):
    kb.memory.remember("The level is called Debug.", key="level")
    done = kb.memory.remember("The level is called DEBUG.", key="level")
    assert [atom.text for atom in kb.memory.list()] == ["The level is called DEBUG."]
    assert kb.memory.remember("the level is called DEBUG", key="level").id == done.id
