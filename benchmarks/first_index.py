"""Time a repository's first index against a bare script: python benchmarks/first_index.py REPO

REPO is cloned first. The script puts the files that we index, and `git log --name-only`, into FTS5.
"""

import argparse
import json
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness import CLI, medians, process, report

BARE = """
import json, sqlite3, subprocess, sys
db = sqlite3.connect(sys.argv[1])
db.execute("CREATE VIRTUAL TABLE words USING fts5(name, body, tokenize = 'porter unicode61')")
for path in json.load(sys.stdin):
    with open(path, encoding="utf-8", errors="replace") as file:
        db.execute("INSERT INTO words VALUES (?, ?)", (path, file.read()))
log = subprocess.run(["git", "log", "--name-only", "--format=%x00%H%n%B"], capture_output=True)
commits = log.stdout.decode(errors="replace").split("\\0")[1:]
db.executemany("INSERT INTO words VALUES (?, ?)", ((each[:40], each[41:]) for each in commits))
db.commit()
"""
FILES = "SELECT path FROM knowledge_items WHERE kind IN ('document', 'code') ORDER BY path"
KINDS = "SELECT kind, count(*) FROM knowledge_items GROUP BY kind"
MAX_MB = 300


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repo")
        subprocess.run(["git", "clone", "--quiet", "--shared", given.repository, root], check=True)
        measure(root, Path(scratch, "bare.sqlite"), given.rounds)


def measure(root, bare, rounds):
    index, build = root / ".cdp-index", [*CLI, "build", "--no-embed"]
    peak = process(build, root)
    size = sum(file.stat().st_size for file in index.iterdir()) / 1e6
    with closing(sqlite3.connect(index / "knowledge.sqlite")) as db:
        paths = json.dumps([path for (path,) in db.execute(FILES)]).encode()
        print(", ".join(f"{kind} {number:,}" for kind, number in db.execute(KINDS)))

    def clear():
        shutil.rmtree(index)
        bare.unlink(missing_ok=True)

    def counted(spent, *arguments):
        before = cpu_seconds()
        process(*arguments)
        spent.append(cpu_seconds() - before)

    ours, theirs = [], []
    jobs = [
        lambda: counted(ours, build, root),
        lambda: counted(theirs, [sys.executable, "-I", "-c", BARE, bare], root, paths),
    ]
    report("First index, by the clock", *medians(jobs, rounds, clear), 3)
    report("First index, in CPU time", *map(statistics.median, (ours, theirs)), 3)
    verdict = "met" if max(peak, size) < MAX_MB else "MISSED"
    print(f"Peak memory {peak:.0f} MB, and {size:.0f} MB on disk (goal {MAX_MB} MB, {verdict})")


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()
