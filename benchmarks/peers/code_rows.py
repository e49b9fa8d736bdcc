"""The rows on code repositories and their history, where git is the peer."""

import os
import shutil
import statistics
import subprocess
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import questions
import tasks

import cdp_index
from peers import git
from peers.programs import CdpIndex
from peers.report import OURS, Cell, Row
from peers.rows import EMBED_CAP, medians, require, timed

# A small repository, where loading the model is most of a search, and a long history.
SMALL, LARGE = "httpx", "git"
QUERIES = ("deprecation warning removed", "cache invalidation", "parse unicode names")
ROUNDS, FIRST_FILES = 5, 5


def code_speed(bench):
    for name in (SMALL, LARGE):
        program = bench.program(CdpIndex, {})
        shutil.rmtree(program.files)
        git.run(program.home, "clone", "--quiet", "--shared", bench.clones / name, program.files)
        program.configure()
        commits = int(git.run(program.files, "rev-list", "--count", "HEAD"))
        work = f"First lexical index of {name}, with {commits:,} commits"
        yield Row(work, "s", None, {OURS: Cell(timed(program.index))})
        with suppress(subprocess.TimeoutExpired):
            program.embed(EMBED_CAP)
        cells = _processes(program)
        peers = {OURS: cells["lexical"], git.NAME: cells[git.NAME]}
        goal = 2 if name == LARGE else None
        yield Row(f"Whole-process keyword search of {name}", "s", goal, peers)
        for work, job, base, most in (
            ("A default `search`, against a lexical one", "default", "lexical", 2.5),
            ("`context`, against a default `search`", "context", "default", 1.3),
        ):
            ratio = Cell(cells[job].value / cells[base].value)
            yield Row(f"{work}, {name}", "×", None, {OURS: ratio}, most)


def _processes(program):
    history = git.same_history(program.files)
    jobs = {
        git.NAME: lambda query: git.search(program.files, query, history),
        "lexical": partial(program.run, "search", "--mode", "lexical"),
        "default": partial(program.run, "search"),
        "context": partial(program.run, "context"),
    }
    require('"mode":"auto"' in program.run("search", "--json", QUERIES[0]), "no model was used")
    times = {name: [] for name in jobs}
    for query in QUERIES:
        require(all(job(query) for job in jobs.values()), f"{query} found nothing")
        for name, job in list(jobs.items()) * ROUNDS:
            times[name].append(timed(job, query))
    return medians(times)


def code_answers(bench):
    with (
        tempfile.TemporaryDirectory() as name,
        patch.dict(os.environ, HF_HUB_CACHE=name, HF_HUB_OFFLINE="1"),
    ):
        answered = list(_questions(bench, Path(name, "questions")))
        started = list(_tasks(bench, Path(name)))
    for work, results in (
        ("Questions answered in the first three hits", answered),
        ("Tasks with a right file in the first five", started),
    ):
        ours, theirs = map(statistics.mean, zip(*results, strict=True))
        yield Row(work, "share", 1, {OURS: Cell(ours), git.NAME: Cell(theirs)})


def _questions(bench, scratch):
    """Yield whether we answer each question, and whether git does in three files or commits."""
    for line in questions.read_lines(bench.data / "repo-questions" / "questions.jsonl"):
        name, commit, text = line["repo"].partition("/")[2], line["commit"], line["question"]
        folder = questions.check_out(bench.clones / name, commit, scratch / name)
        with cdp_index.open(folder) as kb:
            ours = questions.is_answered(kb.search(text, mode="lexical").hits, line["accepted"])
        found = (best(folder, text, commit) for best in (git.best_files, git.best_commits))
        firsts = [each for ranking in found for each in ranking[: questions.FIRST]]
        yield ours, any(each.startswith(tuple(line["accepted"])) for each in firsts)


def _tasks(bench, scratch):
    """Yield whether we name a file that each task's fix changed, and whether git does."""
    for name, listed in tasks.read_tasks(bench.data).items():
        clone = bench.clones / name
        results = list(tasks.run(clone, listed, scratch))
        for task, (rank, _) in zip(listed, results, strict=True):
            theirs = git.best_files(clone, task["task"], task["commit"])[:FIRST_FILES]
            yield rank <= FIRST_FILES, not set(theirs).isdisjoint(task["files"])


CODE_GROUPS = {"code": code_speed, "answers": code_answers}
