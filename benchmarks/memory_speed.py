"""Writing, importing and catching up on memory, each against a bare script or a smaller store.

Usage: python benchmarks/memory_speed.py
"""

import itertools
import json
import os
import random
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import apsw
from harness import CLI, IMPORTS, new_repository, process, report

import cdp_index

SMALL, LARGE = 2_000, 20_000
FLIPS = ["The main branch is frozen.", "The main branch is not frozen."]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
FORMS = [
    "The {0} service listens on port {n}.",
    "The {0} team owns the {1} pipeline.",
    "{0} jobs are retried {n} times before {1} is paged.",
    "We store {0} reports in {1} because {2} was too slow.",
    "Never deploy {0} while the {1} migration is running.",
    "The {0} cache expires after {n} seconds.",
    "{0} depends on {1} for {2} lookups.",
    "Run the {0} checks before merging a change to {1}.",
]


def statements(seed):
    """Yield statements of several forms about made-up names."""
    rng = random.Random(seed)
    while True:
        names = ["".join(rng.choices(SYLLABLES, k=3)) for _ in range(3)]
        yield rng.choice(FORMS).format(*names, n=rng.randrange(2, 9000))


def minimums(jobs, rounds, before=None):
    """Time the jobs in turn, and return the least seconds of each, which other load spares."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        if before:
            before()
        for number, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[number] = min(best[number], time.perf_counter() - start)
    return best


def as_lines(texts):
    return [json.dumps({"text": text}) for text in texts]


def store(folder, texts, *, separate):
    """Make a repository of `texts`: in one file, or each in its own as single writes leave them."""
    with cdp_index.open(new_repository(folder)) as kb:
        kb.memory.import_(as_lines(texts))
        if separate:
            [batch] = folder.glob(".knowledge/memory/*/*.ndjson")
            for line in batch.read_bytes().splitlines(keepends=True):
                batch.with_stem(os.urandom(8).hex()).write_bytes(line)
            batch.unlink()
        kb.build(embed=False)
    return folder


def importing(scratch, texts):
    folder, bare, lines = scratch / "import", scratch / "bare.sqlite", as_lines(texts)

    def clean():
        shutil.rmtree(folder, ignore_errors=True)
        bare.unlink(missing_ok=True)
        with cdp_index.open(new_repository(folder)) as kb:
            kb.build(embed=False)

    def ours():
        with cdp_index.open(folder) as kb:
            kb.memory.import_(lines)

    def insert():
        db = apsw.Connection(str(bare))
        db.execute("CREATE VIRTUAL TABLE atoms USING fts5 (text)")
        with db:
            db.executemany("INSERT INTO atoms VALUES (?)", ((line,) for line in lines))
        db.close()

    report(f"import of {len(texts):,}, against FTS5", *minimums([ours, insert], 3, clean), 20)


def bare_growth(texts):
    """Show how FTS5's own ranking grows, given the words of the questions less the commonest."""
    matches = [
        " OR ".join(f'"{word}"' for word in question.split() if word not in ("The", "the", "We"))
        for question in questions_about(texts)
    ]
    jobs = []
    for count in (LARGE, SMALL):
        db = apsw.Connection(":memory:")
        db.execute("CREATE VIRTUAL TABLE atoms USING fts5 (text)")
        with db:
            db.executemany("INSERT INTO atoms VALUES (?)", zip(texts[:count], strict=True))
        statement = "SELECT rowid FROM atoms WHERE atoms MATCH ? ORDER BY rank LIMIT 10"
        jobs.append(lambda db=db, sql=statement: [list(db.execute(sql, (m,))) for m in matches])
    many, few = minimums(jobs, 5)
    print(f"bare FTS5 search, {LARGE:,} against {SMALL:,}: {many / few:.2f}x", flush=True)


def questions_about(texts):
    return [" ".join(text.split()[:4]) for text in texts[:20]]


def growth(small, large, texts, layout):
    """Compare a running process's calls in the two stores. Both hold what the questions ask."""
    fresh = statements(layout)
    questions = questions_about(texts)
    with cdp_index.open(small) as few, cdp_index.open(large) as many:
        jobs = [lambda kb=kb: kb.memory.remember(next(fresh)) for kb in (many, few)]
        report(f"write, {LARGE:,} against {SMALL:,} ({layout})", *minimums(jobs, 101), 2)
        jobs = [
            lambda kb=kb: [kb.search(question, mode="lexical") for question in questions]
            for kb in (many, few)
        ]
        each = [seconds / len(questions) for seconds in minimums(jobs, 5)]
        report(f"search, {LARGE:,} against {SMALL:,} ({layout})", *each, 2)


def flipped(folder, count):
    """Make a repository where one fact went back and forth, as a pull would bring it."""
    file = new_repository(folder) / ".knowledge/memory/2026-01/0.ndjson"
    file.parent.mkdir(parents=True)
    with file.open("w") as lines:
        for n in range(count):
            event = {"op": "remember", "v": 1, "id": f"{n:016x}", "by": "a", "text": FLIPS[n % 2]}
            print(json.dumps(event | {"at": f"2026-01-01T00:00:00.{n:06d}Z"}), file=lines)
    return cdp_index.open(folder)


def flipping(scratch):
    """Four times the flips should take four times as long at most. Quadratic work takes 16."""
    calls = {
        "search": lambda kb: kb.search("main branch", mode="lexical"),
        "context": lambda kb: kb.context("main branch"),
        "conflicts": lambda kb: kb.memory.conflicts(),
        "suggestions": lambda kb: kb.memory.suggest_conflicts(),
        "check": lambda kb: kb.collections.check(conflicts=True),
        "list": lambda kb: kb.memory.list(),
        "two writes": lambda kb: [kb.memory.remember(text) for text in FLIPS],
    }
    with flipped(scratch / "many flips", 1200) as many, flipped(scratch / "flips", 300) as few:
        for name, call in calls.items():
            jobs = [partial(call, many), partial(call, few)]
            report(f"{name}, 1,200 flips against 300", *minimums(jobs, 5), 5)


def stat_walk(folder):
    for parent, _, files in os.walk(folder / ".knowledge"):
        for name in files:
            os.stat(os.path.join(parent, name))


def catching_up(folder):
    fresh = statements("catching up")

    def first_read():
        with cdp_index.open(folder) as kb:
            kb.sql("SELECT 1")

    jobs = [first_read, lambda: stat_walk(folder)]
    report(f"catch-up, {LARGE:,} files, against a stat walk", *minimums(jobs, 15), 1.5)
    with cdp_index.open(folder) as writer, cdp_index.open(folder) as server:

        def write():
            writer.memory.remember(next(fresh))
            # A new process starts later than one tick of the file clock.
            time.sleep(0.03)

        report("the same, just after a write", *minimums(jobs, 15, write), 1.5)
        jobs[0] = lambda: server.sql("SELECT 1")
        report("the same, in a running server", *minimums(jobs, 15, write), 0.1)


def synced_write(folder):
    """Sync a small file and its folder, as a durable write must."""
    with (folder / os.urandom(8).hex()).open("wb", buffering=0) as file:
        file.write(b"x" * 200)
        os.fsync(file.fileno())
    handle = os.open(folder, os.O_RDONLY)
    os.fsync(handle)
    os.close(handle)


def whole_process(folder, scratch):
    fresh = statements("process")
    jobs = [
        lambda: process([*CLI, "remember", next(fresh)], folder),
        lambda: process(IMPORTS, folder),
        lambda: synced_write(scratch),
    ]
    ours, imports, syncs = minimums(jobs, 21)
    report("remember process less fsyncs, against imports", ours - syncs, imports, 2)


def main():
    texts = list(itertools.islice(statements(0), LARGE))
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        importing(scratch, texts)
        bare_growth(texts)
        flipping(scratch)
        for layout, separate in (("one file", False), ("a file each", True)):
            small, large = (
                store(scratch / f"{layout} {count}", texts[:count], separate=separate)
                for count in (SMALL, LARGE)
            )
            growth(small, large, texts, layout)
        catching_up(large)
        whole_process(scratch / f"one file {SMALL}", scratch)


if __name__ == "__main__":
    main()
