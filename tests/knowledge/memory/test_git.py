import random
import shutil
from contextlib import ExitStack

import pytest

import cdp_index


def state(kb):
    return list(kb.memory.export()), kb.memory.conflicts()


def test_memory_follows_the_branch_and_private_atoms_do_not(repo, kb):
    repo.commit()
    repo.git("checkout", "-b", "side")
    kb.memory.remember("uses the v2 API")
    kb.memory.remember("My editor is vim", visibility="private")
    repo.commit()
    repo.git("checkout", "main")
    assert kb.search("v2 API").hits == []
    assert len(kb.search("vim").hits) == 1
    repo.git("merge", "side")
    assert [hit.text for hit in kb.search("v2 API").hits] == ["uses the v2 API"]


def test_private_atoms_reach_a_worktree_and_no_clone(repo, kb, tmp_path):
    kb.memory.remember("My editor is vim", visibility="private")
    repo.commit()
    for other, count in ((repo.worktree(tmp_path / "tree"), 1), (repo.clone(tmp_path / "copy"), 0)):
        with cdp_index.open(other.path) as there:
            assert len(there.memory.list()) == count


def test_two_replacements_of_one_fact_are_one_conflict(repo, kb):
    old = kb.memory.remember("Jobs are queued in Redis").id
    repo.on_two_branches(
        lambda: kb.memory.revise(kb.memory.revise(old, "A table will do").id, "A table, polled"),
        lambda: kb.memory.revise(old, "Kafka carries background work"),
    )
    [dispute] = kb.memory.conflicts()
    assert dispute.text == "Kafka carries background work"
    assert [each.text for each in dispute.conflicts] == ["A table, polled"]
    kb.memory.resolve(dispute.id)
    assert [atom.id for atom in kb.memory.list()] == [dispute.id]


def test_one_fact_from_two_branches_is_one_hit(repo, kb):
    repo.on_two_branches(*[lambda: kb.memory.remember("CI runs on Linux")] * 2)
    [hit] = kb.search("linux").hits
    assert kb.memory.conflicts() == []
    kb.memory.retire(hit.id)
    assert kb.memory.list() == []


@pytest.mark.parametrize("sides", [2, 3])
def test_opposite_verdicts_reopen_the_dispute(repo, kb, sides):
    ids = [kb.memory.remember(f"Port is {8080 + n}").id for n in range(sides)]
    repo.on_two_branches(lambda: kb.memory.resolve(ids[0]), lambda: kb.memory.resolve(ids[1]))
    assert len(kb.memory.conflicts()) == 1
    kb.memory.resolve(ids[0])
    assert [atom.id for atom in kb.memory.list()] == [ids[0]]


class Clone:
    """One collaborator, whose knowledge base stays open while git moves the files."""

    def __init__(self, repo, kb, rng):
        self.repo, self.kb, self.rng, self.git = repo, kb, rng, repo.git
        self.written = set()

    def write(self):
        memory, rng = self.kb.memory, self.rng
        name, atoms = rng.choice(["api", "web", "db"]), memory.list()
        text, act = f"The {name} port is {rng.randrange(8000, 8005)}", rng.randrange(7)
        disputes = memory.conflicts()
        if act == 0 and atoms:
            self.written.add(memory.revise(rng.choice(atoms).id, text).id)
        elif act == 1 and atoms:
            rng.choice([memory.retire, memory.confirm])(rng.choice(atoms).id)
        elif act == 2 and disputes:
            memory.resolve(rng.choice(disputes).id, verdict=rng.choice(["replace", "both-hold"]))
        else:
            self.written.add(memory.remember(text, key=rng.choice([name, None])).id)

    def fetch(self, other):
        self.repo.commit()
        self.git("fetch", str(other.repo.path), "main")

    def merge(self, other):
        self.fetch(other)
        self.git("merge", "--no-edit", "FETCH_HEAD")

    def rebase(self, other):
        self.fetch(other)
        self.git("rebase", "FETCH_HEAD")

    def squash(self, other):
        self.fetch(other)
        self.git("merge", "--squash", "FETCH_HEAD")
        self.repo.commit()

    def cherry_pick(self, other):
        other.repo.commit()
        self.fetch(other)
        self.git("cherry-pick", "--allow-empty", "--keep-redundant-commits", "FETCH_HEAD")

    def reset(self, _):
        self.repo.commit()
        self.write()
        self.repo.commit()
        self.git("reset", self.rng.choice(["--soft", "--mixed"]), "HEAD~2")

    def discard(self, _):
        self.repo.commit()
        before = state(self.kb)
        self.kb.memory.remember("This is thrown away", key="api")
        self.repo.commit()
        self.git("reset", "--hard", "HEAD~1")
        assert state(self.kb) == before

    def stash(self, other):
        self.repo.commit()
        self.written.add(self.kb.memory.remember(f"Note {self.rng.random()} waits").id)
        self.git("stash", "--include-untracked")
        self.merge(other)
        self.write()
        self.git("stash", "pop")


@pytest.mark.parametrize("seed", [1, 2])
def test_three_clones_never_conflict_and_end_in_agreement(repo, tmp_path, seed):
    rng = random.Random(seed)
    repo.write("knowledge.json", '{"durability": "normal"}')
    repo.commit()
    moves = [Clone.merge, Clone.rebase, Clone.squash, Clone.cherry_pick]
    moves += [Clone.reset, Clone.discard, Clone.stash]
    with ExitStack() as stack:
        repos = [repo.clone(tmp_path / name) for name in "abc"]
        clones = [Clone(r, stack.enter_context(cdp_index.open(r.path)), rng) for r in repos]
        for move in rng.sample(moves * 4, len(moves) * 4):
            one, other = rng.sample(clones, 2)
            one.write()
            other.write()
            # Each git command must succeed, so a conflict fails the test here.
            move(one, other)
        for clone in clones:
            clone.repo.commit()
        first, *rest = clones
        for clone in rest:
            first.merge(clone)
        for clone in rest:
            clone.merge(first)
            assert state(clone.kb) == state(first.kb)
        expected = state(first.kb)
        held = {atom.id for atom in first.kb.memory.list(status="all")}
        assert held == set().union(*(clone.written for clone in clones))
    shutil.rmtree(first.repo.path / ".cdp-index")
    with cdp_index.open(first.repo.path) as rebuilt:
        assert state(rebuilt) == expected
