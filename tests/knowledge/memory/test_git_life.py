"""A team uses git in every everyday way, in a seeded order, while its indexes stay open."""

import json
import os
import random
import subprocess
import tempfile
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import cdp_index
from cdp_index.store.index.fresh import Index
from cdp_index.store.records import events
from cdp_index.wiring.loaders import LOADERS

PLACES = ["apps/web", "libs/web", "apps/site", "apps/api", "tools"]
SEEDS = range(2 * int(os.environ.get("FUZZ", "1")))
ROWS = """
    SELECT id, project_id, status, visibility, body, path FROM knowledge_items
    WHERE kind = 'memory' ORDER BY id
"""


class Member:
    """One checkout, with the ids that it has been told are written, and those forgotten."""

    def __init__(self, repo, kb, rng, skew, private):
        self.repo, self.kb, self.rng, self.git = repo, kb, rng, repo.git
        self.skew = timedelta(minutes=skew)
        self.written, self.forgotten = set(), set()
        # Worktrees share these.
        self.private = private

    def projects(self):
        return [each for each in PLACES if (self.repo.path / each / "knowledge.json").exists()]

    def write(self, _):
        folder = self.rng.choice(["", *self.projects() * 2])
        level = self.rng.choice(["internal", "internal", "private"])
        with cdp_index.open(self.repo.path / folder) as kb:
            atom = kb.memory.remember(f"Note {self.rng.random()} stands", visibility=level)
        (self.private if level == "private" else self.written).add(atom.id)

    def correct(self, _):
        if atoms := [atom for atom in self.kb.memory.list() if atom.id in self.written]:
            old = self.rng.choice(atoms).id
            self.written.add(new := self.kb.memory.revise(old, f"Now {self.rng.random()}").id)
            active = {atom.id for atom in self.kb.memory.list()}
            assert new in active and old not in active

    def forget(self, _):
        if atoms := [atom for atom in self.kb.memory.list() if atom.id in self.written]:
            self.forgotten.add(target := self.rng.choice(atoms).id)
            self.kb.forget(target)

    def add_project(self, _):
        place = self.rng.choice(PLACES)
        self.repo.write(f"{place}/knowledge.json", "{}")

    def move_project(self, _):
        free = [place for place in PLACES if not (self.repo.path / place).exists()]
        if free and (projects := self.projects()):
            target = self.repo.path / self.rng.choice(free)
            target.parent.mkdir(exist_ok=True)
            (self.repo.path / self.rng.choice(projects)).rename(target)

    def drop_project(self, _):
        if projects := self.projects():
            (self.repo.path / self.rng.choice(projects) / "knowledge.json").unlink()

    def set_data_dir(self, _):
        folder = self.rng.choice([".", *self.projects()])
        settings = self.rng.choice([{}, {"data_dir": "kb"}, {"data_dir": "docs/records"}])
        self.repo.write(f"{folder}/knowledge.json", json.dumps(settings))

    def fix(self, _):
        self.kb.doctor(fix=True)
        assert not [each for each in self.kb.doctor().findings if each.check == "folders"]

    def look_back(self, _):
        self.repo.commit()
        self.git("switch", "--detach", "HEAD~1")
        assert self.private <= self.readable()
        self.git("switch", "-")

    def go_sparse(self, _):
        self.repo.commit()
        self.git("sparse-checkout", "set", self.rng.choice(PLACES))
        assert self.private <= self.readable()
        self.git("sparse-checkout", "disable")

    def pull(self, other):
        for each in (self, other):
            each.repo.commit()
        self.git("fetch", str(other.repo.path), "HEAD")
        # Two people can move or configure one project in two ways. Whoever merges keeps all files.
        merge = ["git", "merge", "--no-edit", "-X", "ours", "FETCH_HEAD"]
        done = subprocess.run(merge, cwd=self.repo.path, capture_output=True, text=True)
        assert done.returncode == 0 or "CONFLICT" in done.stdout, done.stderr
        for file in self.repo.path.glob("**/knowledge.json"):
            if "<<<<" in file.read_text():
                file.write_text("{}")
        self.repo.commit()
        self.written |= other.written
        self.forgotten |= other.forgotten

    def readable(self):
        """Return the atoms' ids, once the index has proved equal to a new one."""
        rows = self.kb.sql(ROWS).rows
        with tempfile.TemporaryDirectory() as folder:
            home = cdp_index.store.repo.root.find_repository(self.repo.path)
            with closing(Index(home, LOADERS, folder=Path(folder))) as rebuilt:
                rebuilt.use(rebuilt.refresh)
                assert rows == rebuilt.use(lambda db: list(map(list, db.execute(ROWS))))
        return {row[0] for row in rows}


STEPS = [Member.write] * 6 + [Member.pull] * 4 + [Member.add_project, Member.move_project] * 2
STEPS += [Member.correct, Member.forget, Member.drop_project, Member.set_data_dir] * 2
STEPS += [Member.fix, Member.look_back, Member.go_sparse]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_step_strands_a_record_or_brings_one_back(repo, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    for place in PLACES[::3]:
        repo.write(f"{place}/knowledge.json", "{}")
    repo.commit()
    repo.commit()
    repo.git("clone", "--depth=1", repo.path.as_uri(), str(tmp_path / "shallow"))
    shallow, private = type(repo)(tmp_path / "shallow", git=False), set()
    places = [(repo, 0, private), (repo.worktree(tmp_path / "tree"), 10, private)]
    places.append((shallow, -10, set()))

    class Skewed(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + one.skew

    monkeypatch.setattr(events, "datetime", Skewed)
    with ExitStack() as stack:
        team = [
            Member(each, stack.enter_context(cdp_index.open(each.path)), rng, *rest)
            for each, *rest in places
        ]
        for step in rng.sample(STEPS * 2, len(STEPS) * 2):
            one, other = rng.sample(team, 2)
            # Each member has a machine, and so a clock, of their own.
            monkeypatch.setattr("cdp_index.store.index.writer._CLOCK", events.Clock())
            print(one.repo.path.name, step.__name__, other.repo.path.name)
            step(one, other)
            readable = one.readable()
            assert not readable & one.forgotten
            # A tombstone that a worktree has not merged yet may hold there already.
            forgotten = set().union(*(each.forgotten for each in team))
            assert (one.written | one.private) - forgotten <= readable
