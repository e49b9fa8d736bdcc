"""Private data follows its own folder, and a checkout that left takes no more writes."""

import shutil

import pytest

import cdp_index
from cdp_index.errors import RefusedError
from cdp_index.store.index.home import left_behind
from cdp_index.store.repo.root import data_folder, find_repository
from cdp_index.store.repo.trust import Request

REQUEST = Request("command", "make", "run make")
ALL = (["Salaries are reviewed in May."], ["Finish the review"], "Sign it", True)
NONE = ([], [], None, False)


@pytest.fixture
def notes(make_repo):
    notes = make_repo("notes", git=False)
    notes.write("a.md", "# A\n")
    with cdp_index.open(notes.path) as kb:
        kb.memory.remember(ALL[0][0], visibility="private")
        kb.work.start(ALL[1][0])
        kb.work.handoff(next=ALL[2])
        kb.trust.approve([REQUEST])
    return notes


def held(path):
    with cdp_index.open(path) as kb:
        work = kb.work.list()
        return (
            [atom.text for atom in kb.memory.list()],
            [task.goal for task in work.tasks],
            work.handoff and work.handoff.next,
            kb.trust.allows(REQUEST),
        )


def as_first_release(notes):
    shutil.rmtree(data_folder() / "homes")
    (notes.path / ".cdp-index/home").unlink()


def test_a_moved_folder_keeps_its_data_there_and_back(notes, tmp_path):
    (tmp_path / "deep").mkdir()
    moved = notes.path.rename(tmp_path / "deep/other")
    assert held(moved) == ALL
    assert held(moved.rename(notes.path)) == ALL


def test_deleting_the_index_loses_nothing(notes, tmp_path):
    shutil.rmtree(notes.path / ".cdp-index")
    assert held(notes.path) == ALL
    assert held(notes.path.rename(tmp_path / "other")) == ALL


@pytest.mark.parametrize("is_old", [False, True])
def test_git_init_keeps_the_data(notes, is_old):
    if is_old:
        as_first_release(notes)
    notes.git("init")
    assert held(notes.path) == ALL
    shutil.rmtree(notes.path / ".cdp-index")
    assert held(notes.path) == ALL
    assert left_behind(find_repository(notes.path)) == []


def test_a_move_and_git_init_at_once(notes, tmp_path):
    notes.git("init")
    assert held(notes.path.rename(tmp_path / "other")) == ALL


def test_a_first_release_folder_is_found_and_then_follows(notes, tmp_path):
    as_first_release(notes)
    assert held(notes.path) == ALL
    assert held(notes.path.rename(tmp_path / "other")) == ALL


def test_a_copy_claims_nothing_even_once_the_original_is_gone(notes, tmp_path):
    first, second = (shutil.copytree(notes.path, tmp_path / name) for name in "ab")
    assert held(first) == NONE
    assert left_behind(find_repository(first)) == []
    assert held(notes.path) == ALL
    local = find_repository(notes.path).local_dir
    shutil.rmtree(notes.path)
    assert held(second) == NONE
    assert left_behind(find_repository(second)) == [local]


@pytest.mark.parametrize("git", [False, True])
def test_a_stranger_at_the_old_path_claims_nothing(notes, tmp_path, make_repo, git):
    moved = notes.path.rename(tmp_path / "other")
    assert held(make_repo("notes", git=git).path) == NONE
    assert held(moved) == ALL
    assert held(notes.path) == NONE


WRITES = [
    lambda kb: kb.memory.remember("Late."),
    lambda kb: kb.memory.remember("Late.", visibility="private"),
    lambda kb: kb.work.start("Late"),
    lambda kb: kb.search("anything"),
    lambda kb: kb.init(),
]


@pytest.mark.parametrize("is_used", [False, True])
@pytest.mark.parametrize("kind", ["clone", "worktree", "plain"])
def test_a_checkout_that_left_refuses_and_leaves_no_folder(make_repo, tmp_path, kind, is_used):
    repo = make_repo("repo", git=kind != "plain")
    path = repo.path
    if kind == "worktree":
        repo.commit()
        path = repo.worktree(tmp_path / "tree").path
    with cdp_index.open(path) as kb:
        for _ in range(2 * is_used):
            kb.search("anything")
        if kind == "worktree":
            repo.git("worktree", "remove", str(path))
        else:
            path.rename(tmp_path / "other")
        for write in WRITES:
            with pytest.raises(RefusedError, match="moved or removed"):
                write(kb)
    assert not path.exists()


def test_an_open_plain_folder_refuses_once_git_has_its_data(notes):
    with cdp_index.open(notes.path) as kb:
        kb.search("salaries")
        notes.git("init")
        assert held(notes.path) == ALL
        with pytest.raises(RefusedError, match="became a git repository"):
            kb.memory.remember("Late.", visibility="private")


def test_doctor_names_data_that_it_could_not_prove_to_be_this_folders(notes, tmp_path):
    local = find_repository(notes.path).local_dir
    copy = shutil.copytree(notes.path, tmp_path / "other disk")
    shutil.rmtree(notes.path)
    with cdp_index.open(copy) as kb:
        assert any(str(local) in each.message for each in kb.doctor().findings)


def test_init_in_a_new_project_folder_makes_that_project(repo):
    repo.write("knowledge.json", "{}")
    inside = repo.write("projects/shop/docs/a.md", "# A\n").parent
    with cdp_index.open(inside) as kb:
        assert kb.init().created == ["projects/shop/knowledge.json"]
        assert kb.init().created == []
        kb.memory.remember("Carts expire in a day.")
    assert list(repo.path.glob("projects/shop/data/memory/*/*.ndjson"))
