"""The speed of `check`, as whole processes, on made-up notes and on a real tree.

Usage: python benchmarks/checks.py DATA [NOTES], where DATA holds md-eips/.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import CLI, medians, new_repository, report, unpack

ROUNDS = 5
SCHEMA = {
    "type": "object",
    "required": ["title"],
    "properties": {
        "title": {"type": "string", "minLength": 1},
        "year": {"type": "integer", "minimum": 1900},
        "tags": {"type": "array", "items": {"type": "string"}},
        "stats": {"type": "object", "properties": {"views": {"type": "integer"}}},
    },
}
STATS = {"type": "sqlite", "path": "stats.sqlite", "table": "stats", "key": "slug"}
NOTE = """---
title: Note {n}
year: {year}
status: draft
tags: [shelf, row-{row}]
---

# Note {n}

It follows [the note before](note-{before}.md).

## Summary

{text}
"""
# The same parser and validator as the product's, and nothing else.
BARE = """
import json, pathlib, sys, jsonschema_rs, yaml12
validator = jsonschema_rs.validator_for(json.load(open("schema.json")))
for file in pathlib.Path(sys.argv[1]).rglob("*.md"):
    text = file.read_text("utf-8")
    if text.startswith("---"):
        list(validator.iter_errors(yaml12.parse_yaml(text[3:].partition("\\n---")[0])))
"""


def declare(repo, path, **more):
    notes = {"path": path, "schema": "schema.json", **more}
    (repo / "schema.json").write_text(json.dumps(SCHEMA))
    (repo / "knowledge.json").write_text(
        json.dumps({"version": 1, "collections": {"notes": notes}})
    )
    return repo


def made_up(folder, count, **more):
    (new_repository(folder) / "notes").mkdir()
    for n in range(count):
        text = "A plain sentence about the book. " * 30
        note = NOTE.format(n=n, year=1900 + n % 100, row=n % 7, before=max(n - 1, 0), text=text)
        (folder / "notes" / f"note-{n}.md").write_text(note)
    with closing(sqlite3.connect(folder / "stats.sqlite")) as db, db:
        db.execute("CREATE TABLE stats (slug TEXT PRIMARY KEY, views INTEGER, rating REAL)")
        db.executemany(
            "INSERT INTO stats VALUES (?, ?, 4.5)", [(f"note-{n}", n) for n in range(count)]
        )
    return declare(folder, "notes", **more)


def check(repo, *options):
    done = subprocess.run([*CLI, "check", "notes", *options], cwd=repo, capture_output=True)
    # A real tree may have real faults.
    if b"Checked" not in done.stderr or b"[settings]" in done.stdout:
        raise RuntimeError(done.stdout.decode() + done.stderr.decode())


def bare(repo, path):
    subprocess.run([sys.executable, "-c", BARE, path], cwd=repo, check=True)


def main():
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        small, large = made_up(scratch / "small", count // 10), made_up(scratch / "large", count)
        joined = made_up(scratch / "joined", count, sidecars={"stats": STATS})
        real = unpack(Path(sys.argv[1]), "md-eips", scratch)
        path = next(real.rglob("eip-1.md")).parent.relative_to(real).as_posix()
        declare(real, path)
        jobs = [partial(check, repo) for repo in (small, large, joined, real)]
        jobs += [partial(bare, large, "notes"), partial(bare, real, path)]
        few, many, with_sidecar, eips, bare_many, bare_eips = medians(jobs, ROUNDS)
    report(f"check, {count:,} notes", many, bare_many, 3)
    report("check, md-eips", eips, bare_eips, 3)
    report("with a SQLite sidecar, against without", with_sidecar, many, 1.25)
    report("ten times the notes", many, few, 12)


if __name__ == "__main__":
    main()
