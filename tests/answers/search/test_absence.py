"""An empty result names its cause."""

import pytest

import cdp_index
from cdp_index.errors import NotFoundError


@pytest.mark.parametrize(("kind", "setting"), [("code", "code"), ("commit", "history")])
def test_a_source_that_is_off_is_named(repo, kb, kind, setting):
    repo.write("a.py", "zebra = 1\n")
    repo.commit("Add a zebra")
    assert "is off" not in (kb.search("okapi", kind=kind).notice or "")

    repo.write("knowledge.json", f'{{"index": {{"{setting}": false}}}}')
    assert f"`index.{setting}` is off" in kb.search("zebra", kind=kind).notice


def test_an_unknown_kind_is_named_beside_the_hits_of_the_others(repo, kb):
    repo.write("a.md", "zebra\n")
    found = kb.search("zebra", kind=["commits", "document"])

    assert found.hits and "no kind 'commits'" in found.notice


def test_dates_say_what_they_left_out(repo, kb):
    repo.write("a.md", "zebra\n")

    assert "later than" in kb.search("zebra", since="2024-01-02", until="2024-01-01").notice
    assert "no date (1 here)" in kb.search("zebra", since="2001-01-01").notice
    repo.commit()
    assert kb.search("zebra", mode="lexical", until="2001-01-01").notice is None


def test_history_that_cannot_be_read_is_named(repo, monkeypatch, tmp_path):
    repo.write("a.md", "zebra\n")
    repo.commit("Count the okapis")
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))

    with cdp_index.open(repo.path) as kb:
        assert "history cannot be read" in kb.search("okapis", mode="lexical").notice
        assert kb.search("zebra", mode="lexical").notice is None


@pytest.mark.parametrize(
    ("path", "suffix", "reason"),
    [("uv.lock", "", "lock file"), ("a.png", "", "other format"), ("a.py", ":1-5", "empty")],
)
def test_show_says_why_a_file_was_passed_over(repo, kb, path, suffix, reason):
    repo.write(path, "\n")

    with pytest.raises(NotFoundError, match=rf"{path} exists, .*\({reason}\)"):
        kb.show(path + suffix)
    with pytest.raises(NotFoundError, match="No item has"):
        kb.outward().show(path)


@pytest.mark.parametrize("path", ["secret.md", ".env", "missing.py", "../outside.lock"])
def test_show_does_not_say_that_a_guarded_file_exists(repo, path):
    repo.write("secret.md", "---\nvisibility: private\n---\nzebra\n")
    repo.write(".env", "A=1\n")
    repo.write("../outside.lock", "zebra\n")

    kb = cdp_index.open(repo.path, audience="internal")
    with kb, pytest.raises(NotFoundError, match="No item has"):
        kb.show(path)
