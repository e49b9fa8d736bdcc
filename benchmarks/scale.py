"""Everyday jobs at the usual size and at ten times that, as CPU time and peak memory.

Usage: python benchmarks/scale.py DATA_FOLDER [SCRATCH_FOLDER] [--only records|code]

One repository holds records: copies of md-tldr, made-up atoms and made-up responses. Another holds
made-up code and its history. Each job is a whole process, run once. The large repositories need
8 GB of disk, and are kept if a folder is named.
"""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import apsw
from feedback import TOKEN, Typeform, responses
from harness import CLI, new_repository, unpack
from made_up_code import write_repository
from memory_speed import statements

ATOMS, RESPONSES, TIMES = 20_000, 50_000, 10
FILES, COMMITS = 300, 3_000
QUESTION = "compress an archive before the export"
# What a person would give to git in place of the question.
WORDS = ["compress", "archive", "export"]
TASK = "Retry the request after a socket timeout, and check the session token first"


class LargeTypeform(Typeform):
    """Pages through a table on disk, since a child's peak memory starts at its parent's."""

    def __init__(self, file):
        super().__init__()
        self._db = apsw.Connection(str(file))
        self._db.execute("CREATE TABLE items (num INTEGER PRIMARY KEY, token UNIQUE, at, text)")
        self._db.execute("CREATE INDEX by_time ON items (at)")

    def extend(self, items):
        rows = ((item["token"], item["submitted_at"], json.dumps(item)) for item in items)
        with self._db:
            self._db.executemany("INSERT INTO items VALUES (NULL, ?, ?, ?)", rows)

    def _page(self, form, params):
        def one(sql, *values):
            return self._db.execute(sql, values).get

        since = params.get("since", "")
        first = one("SELECT num FROM items WHERE at >= ? ORDER BY at LIMIT 1", since)
        end = one("SELECT num FROM items WHERE token = ?", params.get("before"))
        end, size = end or one("SELECT max(num) + 1 FROM items"), int(params["page_size"])
        rows = self._db.execute(
            "SELECT text FROM items WHERE num >= ? AND num < ? ORDER BY num DESC LIMIT ?",
            (first, end, size),
        )
        counts = f'"total_items":{end - first},"page_count":{math.ceil((end - first) / size)}'
        return 200, {}, f'{{{counts},"items":[{",".join(text for (text,) in rows)}]}}'.encode()


class Pace(threading.Thread):
    """Times a small fixed job again and again, since a shared machine's speed can vary twofold."""

    def __init__(self):
        super().__init__(daemon=True)
        self.samples = []

    def run(self):
        words = [str(number * 7919 % 10_007) for number in range(4000)]
        while True:
            start = time.thread_time()
            json.loads(json.dumps(Counter(sorted(words))))
            self.samples.append(time.thread_time() - start)
            time.sleep(0.03)

    def since(self, count):
        """Return the job's mean seconds after its first `count` runs, or in its last few."""
        return statistics.mean(self.samples[min(count, len(self.samples) - 5) :])


PACE = Pace()


def cost(folder, *arguments, stdin=b"", status=0, program=CLI):
    """Run a command, and return its CPU seconds, its peak memory in MB, and the pace meanwhile."""
    sampled = len(PACE.samples)
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            [*program, *arguments],
            cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors,
        )  # fmt: skip
        child.stdin.write(stdin)
        child.stdin.close()
        _, ended, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ended)
        errors.seek(0)
        if child.returncode != status:
            raise RuntimeError(f"{arguments} ended with {child.returncode}: {errors.read()}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return usage.ru_utime + usage.ru_stime, megabytes, PACE.since(sampled)


def filling(folder, documents, times):
    """Yield the jobs that fill the repository, and prepare each one's input."""
    for copy in range(times):
        shutil.copytree(documents, folder / f"docs-{copy}", ignore=shutil.ignore_patterns(".git"))
    yield "first index of the documents", cost(folder, "build", "--no-embed")
    batch = folder.with_suffix(".ndjson")
    with batch.open("w") as lines:
        for text in itertools.islice(statements(0), ATOMS * times):
            print(json.dumps({"text": text}), file=lines)
    yield "memory import", cost(folder, "memory", "import", batch)
    with LargeTypeform(folder.with_suffix(".sqlite")) as typeform:
        (folder / "knowledge.json").write_text(typeform.settings())
        cost(folder, "trust", "--yes")
        # Close together, since each sync would fetch again those that are dated in the future.
        items = responses(RESPONSES * times + 10, minutes=1)
        typeform.extend(itertools.islice(items, RESPONSES * times))
        yield "first sync", cost(folder, "ingest", "typeform")
        yield "a sync of nothing new", cost(folder, "ingest", "typeform")
        typeform.extend(items)
        yield "a sync of ten new responses", cost(folder, "ingest", "typeform")
    shutil.rmtree(folder / ".cdp-index")
    yield "first index of everything", cost(folder, "build", "--no-embed")


def using(folder):
    """Yield the jobs that use the full repository."""

    def hook(**event):
        given = json.dumps({"session_id": "bench", "cwd": str(folder), **event})
        return cost(folder, "hook", "claude-code", stdin=given.encode())

    yield "catch-up, no change", cost(folder, "sql", "SELECT 1")
    with next(folder.glob("docs-0/**/tar.md")).open("a") as page:
        page.write("\nOne more line.\n")
    yield "catch-up, one edit", cost(folder, "sql", "SELECT 1")
    yield "search --mode lexical", cost(folder, "search", "--mode", "lexical", QUESTION)
    yield "search", cost(folder, "search", QUESTION)
    yield "context", cost(folder, "context", QUESTION)
    yield "remember", cost(folder, "remember", "The archive service listens on port 8080.")
    yield "memory conflicts", cost(folder, "memory", "conflicts")
    yield "hook: start", hook(hook_event_name="SessionStart", source="startup")
    yield "hook: prompt", hook(hook_event_name="UserPromptSubmit", prompt=QUESTION)
    yield "feedback themes", cost(folder, "feedback", "themes")
    output = folder.with_suffix(".export.ndjson")
    yield "export", cost(folder, "export", "--audience", "internal", "-o", output)
    # md-tldr has one broken link.
    yield "check", cost(folder, "check", status=1)
    yield "status", cost(folder, "status")


def records(folder, data, times):
    """Yield the jobs of a repository of documents, atoms and responses."""
    yield from filling(folder, unpack(data, "md-tldr", folder.parent), times)
    yield from using(folder)


def code(folder, _data, times):
    """Yield the jobs of a repository of source files and their history."""

    def git(*arguments):
        return cost(folder, *arguments, program=["git"])

    busiest = write_repository(folder, FILES * times, COMMITS * times)[0]
    yield "code: first index", cost(folder, "build", "--no-embed")
    yield "code: search --mode lexical", cost(folder, "search", "--mode", "lexical", QUESTION)
    in_files = git("grep", "-i", "-n", *(f"-e{word}" for word in WORDS))
    in_history = git("log", "-i", "--oneline", *(f"--grep={word}" for word in WORDS))
    both = in_files[0] + in_history[0], max(in_files[1], in_history[1]), in_history[2]
    yield "code: git grep and git log --grep, as a peer", both
    yield "code: search", cost(folder, "search", QUESTION)
    yield "code: context", cost(folder, "context", TASK)
    yield "code: why", cost(folder, "why", busiest)
    with (folder / busiest).open("a") as source:
        source.write("\n\ndef one_more():\n    return 1\n")
    git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-am", "Add one more")
    yield "code: catch-up, one commit", cost(folder, "sql", "SELECT 1")


GROUPS = {"records": records, "code": code}


def measure(scratch, data, groups, times):
    costs = {}
    for group in groups:
        folder = new_repository(scratch / f"{group}-{times}")
        for job, (seconds, memory, pace) in GROUPS[group](folder, data, times):
            print(f"{times}x {job}: {seconds:.2f} s, {memory:.0f} MB", file=sys.stderr, flush=True)
            costs[job] = seconds, memory, pace
    return costs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path, nargs="?")
    parser.add_argument("--only", choices=GROUPS)
    given = parser.parse_args()
    groups = [given.only] if given.only else GROUPS
    if hasattr(os, "sched_setaffinity"):
        # So that the pace is that of the core which does the work.
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    PACE.start()
    with tempfile.TemporaryDirectory() as name:
        scratch = (given.scratch or Path(name)).resolve()
        os.environ.update(TYPEFORM_ACCESS_TOKEN=TOKEN, XDG_CONFIG_HOME=str(scratch))
        usual, large = (measure(scratch, given.data, groups, times) for times in (1, TIMES))
    print("| Job | Usual | Ten times | Growth | At one pace | Memory, usual | Ten times | Growth |")
    print("|---" * 8 + "|")
    for job, (seconds, memory, pace) in usual.items():
        more_seconds, more_memory, later_pace = large[job]
        growth = more_seconds / seconds
        print(
            f"| {job} | {seconds:.2f} s | {more_seconds:.2f} s | {growth:.1f}× "
            f"| {growth * pace / later_pace:.1f}× "
            f"| {memory:.0f} MB | {more_memory:.0f} MB | {more_memory / memory:.1f}× |"
        )


if __name__ == "__main__":
    main()
