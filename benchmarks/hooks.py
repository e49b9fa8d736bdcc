"""Whole hook processes beside 20,000 atoms, against `python -c "import apsw, json"`.

Usage: python benchmarks/hooks.py MARKDOWN_FOLDER
"""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import CLI, new_repository, report
from memory_speed import LARGE, minimums, statements

import cdp_index

BARE = [sys.executable, "-c", "import apsw, json"]
TYPES = ["fact"] * 6 + ["decision", "decision", "constraint", "state"]


def fill(folder, documents):
    shutil.copytree(documents, folder / "docs", ignore=shutil.ignore_patterns(".git", ".cdp-index"))
    (folder / "src").mkdir()
    (folder / "src/cart.py").write_text("TOTAL = 0\n")
    texts = itertools.islice(statements(1), LARGE)
    lines = [json.dumps({"text": t, "type": TYPES[n % 10]}) for n, t in enumerate(texts)]
    with cdp_index.open(folder) as kb:
        kb.memory.import_(lines)
        kb.build(embed=False)


def run(command, folder, event=None):
    stdin = json.dumps({"session_id": "bench", "cwd": str(folder), **(event or {})})
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, text=True)
    return done.stdout


def measure(folder):
    def prompt(text):
        return {"hook_event_name": "UserPromptSubmit", "prompt": text}

    def tool(name, **given):
        return {"hook_event_name": "PostToolUse", "tool_name": name, "tool_input": given}

    events = {
        "a prompt of unknown words": (prompt("quixotic zeppelin marmalade"), 3),
        "a prompt with no match": (prompt("Could you tidy the spelling in my grocery notes?"), 3),
        "a file with nothing known": (tool("Read", file_path=str(folder / "src/cart.py")), 3),
        "a command": (tool("Bash", command="pytest -q"), 3),
        "start": ({"hook_event_name": "SessionStart", "source": "startup"}, 6),
    }
    jobs = [partial(run, [*CLI, "hook", "claude-code"], folder, e) for e, _ in events.values()]
    for name, job in zip(events, jobs, strict=True):
        assert bool(json.loads(job())) == (name == "start"), name
    bare, *ours = minimums([partial(run, BARE, folder), *jobs], 15)
    assert not (folder / ".git/cdp-index/hook-failures.ndjson").exists()
    for (name, (_, goal)), seconds in zip(events.items(), ours, strict=True):
        report(name, seconds, bare, goal)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        repository = new_repository(Path(scratch) / "repository")
        fill(repository, Path(sys.argv[1]))
        measure(repository)
