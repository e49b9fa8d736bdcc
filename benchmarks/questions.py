"""A newcomer's questions, asked of real repositories with no model.

python benchmarks/questions.py DATA_FOLDER CLONES, where CLONES holds a clone of each repository
that the questions name, in a folder of the repository's own name.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cdp_index

FIRST = 3


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def check_out(clone, commit, folder):
    """Make `folder` a checkout of `commit`, whose ancestors are then all the history it has."""
    if not folder.exists():
        subprocess.run(["git", "clone", "-q", "--shared", "-n", clone, folder], check=True)
    subprocess.run(["git", "checkout", "-q", "--detach", commit], cwd=folder, check=True)
    return folder


def is_answered(hits, accepted):
    return any(
        hit.path == place or (hit.commit or "").startswith(place)
        for hit in hits[:FIRST]
        for place in accepted
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets, or the set itself")
    parser.add_argument("clones", type=Path)
    parser.add_argument("--only", nargs="+", help="names of repositories")
    parser.add_argument("--keep", type=Path, help="work here, so that a later run reuses indexes")
    parser.add_argument("--misses", action="store_true", help="print each question that is missed")
    options = parser.parse_args()
    data = next(options.data.glob("**/unanswerable.jsonl")).parent
    asked = defaultdict(list)
    for line in read_lines(data / "questions.jsonl") + read_lines(data / "unanswerable.jsonl"):
        asked[line["repo"].split("/")[1], line["commit"]].append(line)
    right, total = Counter(), Counter()

    def count(row, is_right):
        right[row] += is_right
        total[row] += 1

    with tempfile.TemporaryDirectory() as scratch:
        for (name, commit), lines in asked.items():
            if options.only and name not in options.only:
                continue
            folder = (options.keep or Path(scratch)) / name
            with cdp_index.open(check_out(options.clones / name, commit, folder)) as kb:
                for line in lines:
                    found = kb.search(line["question"], mode="lexical")
                    if "accepted" not in line:
                        count("not confident, of the unanswerable", not found.confident)
                        continue
                    answered = is_answered(found.hits, line["accepted"])
                    for row in ("answered", f"answered in {name}", f"answered: {line['lives_in']}"):
                        count(row, answered)
                    if answered:
                        count("confident, of the answered", found.confident)
                    elif options.misses:
                        got = [hit.path or hit.title for hit in found.hits[:FIRST]]
                        print(f"{name}: {line['question']}\n  {line['accepted']}\n  got {got}")
    for row in sorted(total):
        print(f"{row:40} {right[row] / total[row]:.2f} ({right[row]} of {total[row]})")


if __name__ == "__main__":
    main()
