"""With the real model and real git: text that was embedded once is never embedded again."""

import shutil

import pytest

import cdp_index
from cdp_index.providers.onnx import OnnxEmbedder

AUTH = "# Signing in\n\nStaff log in with hardware keys.\n\n## Recovery\n\nAsk the help desk.\n"
QUERY = "employee authentication"


class Counting(OnnxEmbedder):
    seen = ()

    def embed(self, texts):
        self.seen += tuple(texts)
        return super().embed(texts)


@pytest.fixture
def built(repo, model):
    repo.write("Untitled.md", AUTH)
    repo.write("lunch.md", "# Lunch\n\nSoup is served at noon.\n")
    repo.commit()
    with cdp_index.open(repo.path) as kb:
        assert kb.build().embedded >= 2
    return repo


def assert_found_at_once(repo, model, path):
    embedder = Counting(model)
    with cdp_index.open(repo.path, embedder=embedder) as kb:
        found = kb.search(QUERY, mode="semantic")
        assert (found.hits[0].path, found.pending) == (path, 0)
        assert kb.build().embedded == 0
    assert set(embedder.seen) == {QUERY}


def test_a_deleted_index(built, model):
    shutil.rmtree(built.path / ".cdp-index")
    assert_found_at_once(built, model, "Untitled.md")


def test_a_full_build(built):
    with cdp_index.open(built.path) as kb:
        report = kb.build(full=True)
    assert (report.embedded, report.pending) == (0, 0)
    assert report.reused >= 2


def test_a_moved_file(built, model):
    built.git("mv", "Untitled.md", "auth.md")
    assert_found_at_once(built, model, "auth.md")


def test_a_moved_file_without_a_title(built, model):
    built.write("Untitled.md", "Staff log in with hardware keys.\n")
    with cdp_index.open(built.path) as kb:
        kb.build()
    built.git("mv", "Untitled.md", "auth.md")
    assert_found_at_once(built, model, "auth.md")


def test_a_branch_switched_back(built, model):
    built.git("switch", "--create", "other")
    built.write("Untitled.md", "# Parking\n\nBicycles go in the yard.\n")
    built.commit()
    with cdp_index.open(built.path) as kb:
        assert kb.build().embedded == 1
    built.git("switch", "main")
    assert_found_at_once(built, model, "Untitled.md")


def test_a_new_worktree(built, model, tmp_path):
    assert_found_at_once(built.worktree(tmp_path / "second"), model, "Untitled.md")
