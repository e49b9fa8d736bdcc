"""Records that git discards before a commit can be brought back."""

import os

import pytest

import cdp_index
from cdp_index.errors import BusyError
from cdp_index.store.index import copies

TEXT = "The zebra queue drains at midnight"


@pytest.fixture(autouse=True)
def first_commit(repo):
    repo.write("README.md", "# Notes\n")
    repo.commit()


def lost(kb, **options):
    diagnosis = kb.doctor(**options)
    return "".join(each.message for each in diagnosis.findings if each.check == "lost")


def texts(kb):
    return [hit.text for hit in kb.search("zebra", kind="memory").hits]


def spare(repo):
    return b"".join(f.read_bytes() for f in repo.path.glob(".git/cdp-index/uncommitted/*.ndjson"))


@pytest.mark.parametrize("steps", [["clean -fdx"], ["add --all", "reset --hard"]])
def test_a_discarded_record_is_named_and_comes_back_only_on_request(repo, steps):
    assert repo.run("remember", TEXT).returncode == 0
    [file] = repo.path.glob(".knowledge/memory/*/*.ndjson")
    content = file.read_bytes()
    for step in steps:
        repo.git(*step.split())
    done = repo.run("doctor", "--fix")
    assert done.returncode == 0
    assert file.name in done.stdout
    assert not file.exists()
    assert repo.run("doctor", "--recover").returncode == 0
    assert file.read_bytes() == content
    assert file.name not in repo.run("doctor").stdout


def test_a_worktrees_records_are_lost_only_once_it_is_removed(repo, kb, tmp_path):
    with cdp_index.open(repo.worktree(tmp_path / "agent").path) as agent:
        atom = agent.memory.remember(TEXT)
    repo.git("worktree", "move", str(tmp_path / "agent"), str(tmp_path / "moved"))
    assert not lost(kb)
    repo.git("worktree", "remove", "--force", str(tmp_path / "moved"))
    assert atom.id in lost(kb, recover=True)
    assert texts(kb) == [TEXT]


def test_what_another_branch_has_is_not_lost_and_its_copy_goes(repo, kb):
    repo.git("switch", "--create", "side")
    kb.memory.remember(TEXT)
    repo.commit()
    repo.git("switch", "main")
    assert not lost(kb, recover=True)
    assert not spare(repo)


def test_what_is_stashed_is_lost_only_with_its_stash(repo, kb):
    for text in (TEXT, "Builds are cached"):
        kb.memory.remember(text)
        repo.git("stash", "--include-untracked")
    assert not lost(kb, recover=True)
    repo.git("stash", "clear")
    assert lost(kb, recover=True)
    assert texts(kb) == [TEXT]


def test_the_first_write_after_a_commit_prunes(repo, kb):
    kb.memory.remember(TEXT)
    repo.commit()
    kb.memory.remember("Builds are cached")
    assert b"zebra" not in spare(repo)
    assert b"Builds" in spare(repo)


def test_forget_erases_the_copy_and_its_tombstone_can_be_recovered(repo, kb):
    atom = kb.memory.remember(TEXT)
    kb.forget(atom.id)
    assert b"zebra" not in spare(repo)
    repo.git("clean", "-fd")
    assert f"forget {atom.id}" in lost(kb, recover=True)
    assert texts(kb) == []


def test_erasing_spares_the_successor(repo, kb):
    old = kb.memory.remember(TEXT)
    kb.memory.revise(old.id, text="Builds are cached")
    copies.erase_copies(cdp_index.store.repo.root.find_repository(repo.path), [old.id])
    assert b"zebra" not in spare(repo)
    assert b"Builds" in spare(repo)


def test_discard_deletes_only_the_copies_of_what_is_lost(repo, kb):
    kb.memory.remember(TEXT)
    repo.git("clean", "-fd")
    kb.memory.remember("Builds are cached")
    with pytest.raises(cdp_index.UsageError):
        kb.doctor(recover=True, discard=True)
    assert lost(kb, discard=True)
    assert not lost(kb)
    assert b"zebra" not in spare(repo)
    assert b"Builds" in spare(repo)


def test_copies_are_bounded_in_number_and_age(repo, kb, monkeypatch):
    monkeypatch.setattr(copies, "MAX_COPIES", 3)
    monkeypatch.setattr(copies, "_BLOCKS_BETWEEN_PRUNINGS", 2)
    for n in range(12):
        kb.memory.remember(f"Note {n} is kept")
    files = list(repo.path.glob(".git/cdp-index/uncommitted/*.ndjson"))
    assert 3 <= len(files) <= 6
    for file in files:
        os.utime(file, (0, 0))
    repo.git("clean", "-fd")
    assert not lost(kb)
    assert not spare(repo)


def test_a_damaged_copy_stops_nothing_and_no_backup_holds_copies(repo, kb, tmp_path):
    kb.memory.remember(TEXT)
    repo.write(".git/cdp-index/uncommitted/0.ndjson", b"\xff{")
    kb.backup(tmp_path / "backup")
    assert not list((tmp_path / "backup").rglob("*.ndjson"))
    repo.git("clean", "-fd")
    assert lost(kb, recover=True)
    assert texts(kb) == [TEXT]


def test_a_record_follows_its_project_to_where_that_has_moved(repo, kb):
    repo.write("projects/a/knowledge.json", "{}")
    kb.scoped("a").memory.remember("Alpha uses Go.")
    repo.commit()
    lost = kb.scoped("a").memory.remember("Alpha listens on port 81.")
    repo.git("mv", "projects/a", "b")
    repo.git("commit", "--message", "Move")
    repo.git("clean", "-fd")

    (found,) = [each for each in kb.doctor(recover=True).findings if each.check == "lost"]
    atom = kb.memory.get(lost.id)
    assert atom.project == "b"
    assert atom.path in found.message


def test_a_write_that_git_takes_away_at_once_is_explained(repo, kb, monkeypatch):
    repo.commit()
    repo.git("branch", "other")

    def commit_and_switch(*_):
        repo.commit()
        repo.git("switch", "other")

    with monkeypatch.context() as patch:
        patch.setattr("cdp_index.store.index.writer.keep_copy", commit_and_switch)
        with pytest.raises(BusyError, match="at once removed"):
            kb.memory.remember("Deploys stop on Fridays.")
    assert kb.memory.list() == []
    repo.git("switch", "main")
    assert [atom.text for atom in kb.memory.list()] == ["Deploys stop on Fridays."]
