"""Time the first index of a made-up vault against a bare FTS5 load: python benchmarks/vault.py

The notes have front matter, tags, headings and wiki links, of which a few lead nowhere.
"""

import argparse
import itertools
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from first_index import cpu_seconds
from harness import CLI, medians, process, report

BARE = """
import pathlib, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("CREATE VIRTUAL TABLE words USING fts5(name, body, tokenize = 'porter unicode61')")
for path in pathlib.Path("notes").rglob("*.md"):
    db.execute("INSERT INTO words VALUES (?, ?)", (str(path), path.read_text(encoding="utf-8")))
db.commit()
"""
LINKS_A_NOTE = 22_000 / 6_500
SYLLABLES = [first + second for first in "bdfgklmnprstv" for second in "aeiou"]


def write_vault(root, notes):
    """Write the same notes each time, with words as unevenly used as a language's."""
    chance = random.Random(0)
    words = ["".join(chance.choices(SYLLABLES, k=chance.randint(1, 4))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    names = [f"{' '.join(chance.sample(words, 2)).title()} {number}" for number in range(notes)]

    def prose(length):
        return " ".join(chance.choices(words, cum_weights=weights, k=length)).capitalize()

    def section():
        link = chance.choice(names) if chance.random() < 0.95 else prose(2)
        return f"## {prose(3)}\n\n{prose(40)}. {prose(15)} [[{link}]].\n\n{prose(30)}.\n"

    for number, name in enumerate(names):
        links = int((number + 1) * LINKS_A_NOTE) - int(number * LINKS_A_NOTE)
        head = f"---\ntags: [{', '.join(chance.sample(words[:200], 2))}]\n---\n# {name}\n"
        path = root / "notes" / f"area-{number // 100}" / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([head, *(section() for _ in range(links))]), encoding="utf-8")
    subprocess.run(["git", "init", "--quiet", root], check=True)


def measure(root, bare, rounds):
    def clear():
        shutil.rmtree(root / ".cdp-index", ignore_errors=True)
        bare.unlink(missing_ok=True)

    def counted(spent, command):
        before = cpu_seconds()
        process(command, root)
        spent.append(cpu_seconds() - before)

    ours, theirs = [], []
    jobs = [
        lambda: counted(ours, [*CLI, "build", "--no-embed"]),
        lambda: counted(theirs, [sys.executable, "-I", "-c", BARE, bare]),
    ]
    report("First index of a vault, by the clock", *medians(jobs, rounds, clear), 5)
    report("First index of a vault, in CPU time", *map(statistics.median, (ours, theirs)), 5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=6_500)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_vault(Path(scratch, "vault"), given.notes)
        measure(Path(scratch, "vault"), Path(scratch, "bare.sqlite"), given.rounds)


if __name__ == "__main__":
    main()
