import pytest

from cdp_index.knowledge.history.messages import is_bare_merge, is_bot, is_minor


@pytest.mark.parametrize(
    "subject",
    [
        "Fix typo (#12)",
        "docs: fix a few typos in the guide",
        "style(cli): sort the imports",
        "Run prettier",
        "v2.1.0",
        "chore(release): 3.0.0-rc.1 [skip ci]",
        "Bump left-pad from 1.2 to 1.3",
        "Update README.md",
        "fixup! Retry on a reset",
    ],
)
def test_a_chore_is_minor_unless_it_gives_a_reason(subject):
    assert is_minor(subject, "")
    assert not is_minor(subject, "Here is a long account of why. " * 5)


@pytest.mark.parametrize(
    "subject",
    [
        "Fix the formatting of negative durations",
        "Release the lock before sleeping",
        "Bump the timeout to 30 seconds",
        "Version the cache's keys",
        "修复连接池泄漏",
    ],
)
def test_other_subjects_are_ordinary(subject):
    assert not is_minor(subject, "")


@pytest.mark.parametrize(
    ("subject", "body", "is_bare"),
    [
        ("Merge branch 'a' into b", "", True),
        ("Merge branch 'a'", "\n# Conflicts:\n#\tsrc/a.c\n#\tsrc/b.c", True),
        ("Merge branch 'a'", "\n* a:\n  Retry on a reset", True),
        ("Merge pull request #1 from a/b", "\nFix a typo", True),
        ("Merge pull request #1 from a/b", "\n#7 Retry on a reset", False),
        ("Merged PR 12: Retry on a reset", "", False),
        ("Retry on a reset (#1)", "", False),
    ],
)
def test_a_merge_with_a_description_is_ordinary(subject, body, is_bare):
    assert is_bare_merge(subject, body) == is_bare


def test_a_bot_is_known_by_its_name_or_address():
    assert all(is_bot(name, b"") for name in ("renovate[bot]", "release bot", "BuildBot"))
    assert is_bot("ci", b"1+ci[bot]@example.com")
    assert not is_bot("abbot", b"bot.lover@example.com")
