"""Building, catching up and searching, each against a bare script.

Usage: python benchmarks/indexing.py DATA_FOLDER
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import apsw
from harness import CLI, IMPORTS, medians, process, report, unpack

import cdp_index

BARE_BUILD = """
import apsw, pathlib, sys
db = apsw.Connection(sys.argv[1])
db.execute("CREATE VIRTUAL TABLE documents USING fts5 (path, body)")
with db:
    for file in pathlib.Path().rglob("*.md"):
        db.execute("INSERT INTO documents VALUES (?, ?)", (str(file), file.read_text("utf-8")))
"""
QUESTIONS = [
    "how do I list the files in a directory",
    "why was the gas cost of storage changed",
    "publish a site with a custom domain",
    "what happens when a transaction is reverted",
    "compress an archive",
]


def building(folder, bare_index):
    peaks = []

    def clean():
        shutil.rmtree(folder / ".cdp-index", ignore_errors=True)
        bare_index.unlink(missing_ok=True)

    jobs = [
        lambda: peaks.append(process([*CLI, "build", "--no-embed"], folder)),
        lambda: process([sys.executable, "-c", BARE_BUILD, bare_index], folder),
    ]
    report(f"build --no-embed, {folder.name}", *medians(jobs, 5, clean), 5, f"{max(peaks):.0f} MB")


def warm_search(folder, bare_index):
    db = apsw.Connection(str(bare_index))
    statement = "SELECT path FROM documents WHERE documents MATCH ? ORDER BY rank LIMIT 10"
    matches = [" OR ".join(f'"{word}"' for word in re.findall(r"\w+", q)) for q in QUESTIONS]
    with cdp_index.open(folder) as kb:
        jobs = [
            lambda: [kb.search(question, mode="lexical") for question in QUESTIONS],
            lambda: [db.execute(statement, (match,)).fetchall() for match in matches],
        ]
        ours, bare = medians(jobs, 21)
    report(f"warm lexical search, {folder.name}", ours / len(matches), bare / len(matches), 3)


def stat_walk(folder):
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            os.stat(os.path.join(parent, name))


def whole_search(small, large):
    search = [*CLI, "search", "--mode", "lexical", QUESTIONS[2]]
    jobs = [
        lambda: process(search, small),
        lambda: process(IMPORTS, small),
        lambda: process(search, large),
        lambda: stat_walk(large),
    ]
    on_small, imports, on_large, walk = medians(jobs, 21)
    report(f"search process, {small.name}", on_small, imports, 2)
    report(f"what {large.name} adds, against a stat walk", on_large - on_small, walk, 1.5)


def main(data):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folders = [unpack(data, tree, scratch) for tree in ("md-dendron", "md-eips", "md-tldr")]
        for folder in folders:
            building(folder, scratch / "bare.sqlite")
            warm_search(folder, scratch / "bare.sqlite")
        whole_search(folders[0], folders[2])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
