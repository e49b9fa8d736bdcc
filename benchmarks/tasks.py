"""How often `context` names a file that the fix of a real issue changed, with no model.

    python benchmarks/tasks.py DATA CLONES [REPOSITORY ...]

DATA holds repo-tasks/tasks.jsonl. CLONES holds a clone of each repository that the tasks name,
such as CLONES/sphinx; they are only read. Settings were chosen on those in CHOSEN_ON.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cdp_index

CHOSEN_ON = ("sphinx", "requests", "pytest")
CUTS = (1, 3, 5)


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], text=True)


def cpu_time(job, *arguments):
    start = time.process_time()
    return job(*arguments), time.process_time() - start


def read_tasks(data):
    """Return the tasks of each repository, by its name."""
    tasks = {}
    with open(data / "repo-tasks" / "tasks.jsonl", encoding="utf-8") as lines:
        for task in map(json.loads, lines):
            tasks.setdefault(task["repo"].partition("/")[2], []).append(task)
    return tasks


def run(clone, tasks, scratch):
    """Sort `tasks`, and yield each one's rank, and its pack's cost over a search for its title."""
    folder = scratch / clone.name
    git(scratch, "clone", "--quiet", "--shared", "--no-checkout", clone.resolve(), folder)
    # In this order the index has little to catch up with.
    tasks.sort(key=lambda task: int(git(folder, "show", "-s", "--format=%ct", task["commit"])))
    for task in tasks:
        git(folder, "checkout", "--quiet", "--force", task["commit"])
        with cdp_index.open(folder) as kb:
            kb.build()
            title = task["task"].partition("\n")[0]
            kb.search(title)
            _, searching = cpu_time(kb.search, title)
            pack, packing = cpu_time(kb.context, task["task"])
        ranks = (at for at, file in enumerate(pack.files, 1) if file.path in task["files"])
        yield next(ranks, float("inf")), packing / searching


def report(name, results):
    if results:
        shares = (sum(rank <= cut for rank, _ in results) / len(results) for cut in CUTS)
        ratio = statistics.median(ratio for _, ratio in results)
        figures = " / ".join(f"{share:.2f}" for share in shares)
        print(f"{name:12} {len(results):4} tasks  {figures}  {ratio:.1f}x a search", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("repositories", nargs="*")
    given = parser.parse_args()
    tasks = read_tasks(given.data)
    print("Acc@1 / @3 / @5; the goal is 0.68 / 0.86 / 0.91")
    chosen, untouched = [], []
    for name in given.repositories or sorted(tasks):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ |= {"HF_HUB_CACHE": scratch, "HF_HUB_OFFLINE": "1"}
            results = list(run(given.clones / name, tasks[name], Path(scratch)))
        report(name, results)
        (chosen if name in CHOSEN_ON else untouched).extend(results)
    report("chosen on", chosen)
    report("untouched", untouched)
    report("all", chosen + untouched)


if __name__ == "__main__":
    main()
