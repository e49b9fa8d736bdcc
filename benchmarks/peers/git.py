"""`git grep` and `git log --grep` as a peer: what a person has before installing anything."""

import math
import re
import subprocess
from collections import Counter

from cdp_index.answers.search.query import STOP_WORDS
from cdp_index.knowledge.history.update import MAX_COMMITS

NAME = "git"
MOST_WORDS = 12


def run(folder, *arguments):
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    # `git grep` gives 1 when nothing matches.
    if done.returncode > (arguments[0] == "grep"):
        raise RuntimeError(f"git {arguments} failed: {done.stderr[-500:]}")
    return done.stdout.decode(errors="replace")


def keywords(text):
    words = (word for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS)
    return list(dict.fromkeys(words))[:MOST_WORDS]


def same_history(folder):
    """Return the option that stops `git log` where our index stops, if history is that long."""
    oldest = run(folder, "log", "-1", f"--skip={MAX_COMMITS - 1}", "--format=%cI").strip()
    return [f"--since={oldest}"] if oldest else []


def search(folder, text, history):
    """Return the lines and the commits that have any word of `text`, in any letter case."""
    words = keywords(text)
    lines = run(folder, "grep", "-iIF", *(f"-e{word}" for word in words))
    patterns = (f"--grep={word}" for word in words)
    return lines + run(folder, "log", "-i", "-F", "--oneline", *history, *patterns)


def best_files(folder, text, commit):
    """Order files by their counts of each word. Git does not rank, so rare words count for more."""
    total, scores = run(folder, "ls-tree", "-r", commit).count("\n"), Counter()
    for word in keywords(text):
        listed = run(folder, "grep", "-iIFcz", "-e", word, commit)
        counts = re.findall(rf"{commit}:([^\0]*)\0(\d+)\n", listed)
        for path, count in counts:
            scores[path] += math.log(1 + total / len(counts)) * int(count) / (int(count) + 1)
    return [path for path, _ in scores.most_common()]


def best_commits(folder, text, commit):
    """Return the commits that have every word, newest first."""
    patterns = (f"--grep={word}" for word in keywords(text))
    return run(folder, "log", "-i", "-F", "--all-match", "--format=%H", *patterns, commit).split()
