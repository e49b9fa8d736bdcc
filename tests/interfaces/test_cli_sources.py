"""Code and commits at the command line."""

import pytest


@pytest.fixture
def zoo(repo, monkeypatch):
    repo.write("pens/feed.py", "def feed():\n    # A zebra eats twice a day.\n    return 2\n")
    repo.write("docs/care.rst", "Care\n====\n\nBrush the zebra.\n")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2021-03-04T12:00:00Z")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-03-04T12:00:00Z")
    repo.commit("Feed twice\n\nThe okapi went hungry.")
    return repo.git("rev-parse", "HEAD").strip()


def test_a_commit_is_shown_by_the_hash_that_search_prints(repo, zoo):
    repo.git("revert", "--no-edit", "HEAD")
    head, body = repo.run("search", "okapi", "--limit", "1").stdout.splitlines()

    assert head == f"{zoo[:12]}  commit 2021-03-04  Feed twice [reverted]"
    assert body.strip() == "The okapi went hungry."
    shown = repo.run("show", head.split()[0]).stdout
    assert "The okapi went hungry." in shown and "changed pens/feed.py" in shown


def test_code_is_placed_by_line_and_symbol(repo, zoo):
    assert repo.run("search", "eats", "--kind", "code").stdout.startswith("pens/feed.py:2  feed\n")


def test_dates_bound_a_search(repo, zoo):
    assert zoo[:12] in repo.run("search", "okapi", "--until", "2021-03-04").stdout
    later = repo.run("search", "okapi", "--since", "2021-03-05")
    assert "No matches" in later.stdout and "without --since" in later.stderr


@pytest.mark.parametrize("folder", ["", "pens"])
def test_show_takes_each_place_that_search_prints_from_elsewhere(repo, zoo, folder):
    def run(*words):
        return repo.run("-C", f"{repo.path.name}/{folder}", *words, cwd=repo.path.parent)

    hits = run("search", "zebra").stdout.split("\n\n")

    assert len(hits) == 2
    for hit in hits:
        assert "zebra" in run("show", hit.split()[0]).stdout


def test_a_correction_is_told_each_time_and_advice_on_the_model_once(repo):
    repo.write("a.md", "Register the blueprint.\n")
    first, second = (repo.run("search", "bluprint").stderr for _ in range(2))

    assert "searched for blueprint" in first and "searched for blueprint" in second
    assert "cdp-index build" in first and "cdp-index build" not in second


@pytest.mark.parametrize(("kind", "word"), [("code", "code"), ("commit", "history")])
def test_an_export_of_what_is_not_shared_names_the_setting(repo, zoo, kind, word):
    export = ("export", "--audience", "internal", "--kind", kind, "--force")

    assert f'`share` in knowledge.json lists "{word}"' in repo.run(*export).stderr
    repo.write("knowledge.json", f'{{"share": ["{word}"]}}')
    assert "`share`" not in repo.run(*export).stderr
