"""Whole search processes in a code repository: against git, and each mode against the last.

Usage: python benchmarks/git_search.py REPOSITORY [QUERY ...]

It works in a clone, with the default model. Times are CPU time, of each process and its children.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CLI, process, report

QUERIES = ["deprecation warning removed", "cache invalidation", "parse unicode names"]
ROUNDS = 3


def cpu_seconds(commands, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in commands:
        status = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL).returncode
        # `git grep` gives 1 when nothing matches.
        if status > (command[0] == "git"):
            raise RuntimeError(f"{command} failed with {status}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def jobs(query):
    """Return the commands of each job. Like a search, git looks for any word in any case."""
    words = query.split()
    return {
        "git": [
            ["git", "grep", "-iIF", *(f"-e{word}" for word in words)],
            ["git", "log", "-iF", "--oneline", *(f"--grep={word}" for word in words)],
        ],
        "lexical": [[*CLI, "search", "--mode", "lexical", query]],
        "default": [[*CLI, "search", query]],
        "context": [[*CLI, "context", query]],
    }


def compare(folder, queries):
    times = {}
    for query in queries * ROUNDS:
        for name, commands in jobs(query).items():
            times.setdefault(name, []).append(cpu_seconds(commands, folder))
    git, lexical, default, context = map(statistics.median, times.values())
    report("lexical search, against git grep and git log", lexical, git, 0.5)
    report("default search, against lexical", default, lexical, 2.5)
    report("context, against default search", context, default, 1.3)


def main(repository, queries):
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["git", "clone", "--quiet", "--shared", repository, name], check=True)
        commits = subprocess.check_output(["git", "rev-list", "--count", "HEAD"], cwd=name)
        print(f"{repository.name}: {int(commits):,} commits", flush=True)
        process([*CLI, "build"], name)
        compare(name, queries)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or QUERIES)
