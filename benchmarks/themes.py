"""How well themes match known topics, how they part real reviews, and how long they take.

    python benchmarks/themes.py DATA [--reviews FILE ...] [--against CDP_INDEX] [--count N]

DATA holds feedback-topics. A file of reviews is a CSV with `reviewId` and `content`. NMI is given
with the responses in no theme as one group, and as a group each. `--against` times another release.
"""

import argparse
import csv
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import CLI, new_repository

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback.typeform import response


def run(command, folder, *arguments, env=None):
    done = subprocess.run(
        [*command, *arguments], cwd=folder, env=env, check=True, capture_output=True
    )
    return done.stdout


def load(command, folder, texts, env):
    """Make a repository that holds `texts`, as responses numbered from 0."""
    items = [response(f"r{number}", text=text) for number, text in enumerate(texts)]
    file = folder.with_suffix(".json")
    file.write_text(json.dumps({"items": items}))
    run(command, new_repository(folder), "ingest", "typeform", "--file", file, env=env)
    return folder


def by_mode(folder, texts):
    """Yield the themes without the model and with it, and the theme of each text."""
    bare = without_model(folder)
    load(CLI, folder, texts, bare)
    listed = json.loads(run(CLI, folder, "feedback", "list", "--limit=1000000", "--json", env=bare))
    ids = {item["external_id"]: item["id"] for item in listed["items"]}
    for env in (bare, None):
        if env is None:
            run(CLI, folder, "build")
        found = json.loads(run(CLI, folder, "feedback", "themes", "--limit=99", "--json", env=env))
        homes = {member: theme["id"] for theme in found["themes"] for member in theme["members"]}
        yield found, [homes.get(ids[f"r{number}"]) for number in range(len(texts))]


def without_model(folder):
    return os.environ | {"HF_HUB_CACHE": str(folder.parent / "no-models"), "HF_HUB_OFFLINE": "1"}


def entropy(labels):
    return -sum(n / len(labels) * math.log(n / len(labels)) for n in Counter(labels).values())


def nmi(ours, theirs):
    both = entropy(ours) + entropy(theirs)
    return 2 * (both - entropy(list(zip(ours, theirs, strict=True)))) / both


def topics(messages, scratch):
    texts, truth = [each["text"] for each in messages], [each["topic"] for each in messages]
    for found, ours in by_mode(scratch / "topics", texts):
        alone = [theme or number for number, theme in enumerate(ours)]
        print(
            f"topics, {found['mode']}: NMI {nmi(ours, truth):.3f} and {nmi(alone, truth):.3f},"
            f" {found['found']} themes, {found['ungrouped']} in none"
        )


def reviews(file, scratch):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        texts = list({row["reviewId"]: row["content"] for row in csv.DictReader(lines)}.values())
    for found, _ in by_mode(scratch / file.stem, texts):
        total, aside, themes = found["total"], found["set_aside"], found["themes"]
        print(
            f"{file.name}, {found['mode']}: {total} written, {aside} set aside;"
            f" of the rest, {(total - found['ungrouped']) / (total - aside):.0%} in a theme"
            f" and {themes[0]['count'] / (total - aside):.0%} in the largest"
        )
        print("   ", "; ".join(f"{theme['label']} ({theme['count']})" for theme in themes))


def speed(messages, other, count, scratch):
    """Compare CPU time without the model, on responses made of two messages each."""
    pick = random.Random(1)
    texts = [" ".join(each["text"] for each in pick.sample(messages, 2)) for _ in range(count)]
    for name, command in {"ours": CLI, "other": [other]}.items():
        env, seconds = without_model(scratch / name), []
        folder = load(command, scratch / name, texts, env)
        for _ in range(3):
            before = sum(os.times()[2:4])
            run(command, folder, "feedback", "themes", env=env)
            seconds.append(sum(os.times()[2:4]) - before)
        print(f"{count} responses, {name}: {min(seconds):.2f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reviews", type=Path, nargs="+", default=[])
    parser.add_argument("--against", help="the cdp-index of another release")
    parser.add_argument("--count", type=int, default=50_000)
    given = parser.parse_args()
    lines = (given.data / "feedback-topics/messages.jsonl").read_text("utf-8").splitlines()
    messages = list(map(json.loads, lines))
    with tempfile.TemporaryDirectory() as scratch:
        if given.against:
            speed(messages, given.against, given.count, Path(scratch))
            return
        topics(messages, Path(scratch))
        for file in given.reviews:
            reviews(file, Path(scratch))


if __name__ == "__main__":
    main()
