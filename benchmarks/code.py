"""Time `code index` against the parser alone: python benchmarks/code.py [FOLDER]

FOLDER is copied first. By default it is this interpreter's standard library.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from harness import CLI, medians, new_repository, process, report

PARSE = """
import json, sys
from ast_grep_py import SgRoot
for path, language in json.load(sys.stdin):
    with open(path, encoding="utf-8", errors="replace") as file:
        SgRoot(file.read(), language)
"""
PARSED = "SELECT path, language FROM code_files WHERE skipped IS NULL ORDER BY path"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=sysconfig.get_path("stdlib"))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "code")
        left_out = shutil.ignore_patterns("site-packages", "__pycache__", ".git", "*.so", "*.a")
        shutil.copytree(given.folder, root, ignore=left_out, symlinks=True)
        measure(new_repository(root), given.rounds)


def measure(root, rounds):
    subprocess.run([*CLI, "code", "index"], cwd=root, check=True)
    listed = subprocess.check_output([*CLI, "sql", PARSED, "--json"], cwd=root)
    files = json.dumps(json.loads(listed)["rows"]).encode()
    cpu = {"ours": 0, "bare": 0}

    def timed(name, command, stdin=None):
        before = sum(os.times()[2:4])
        process(command, root, stdin)
        cpu[name] += sum(os.times()[2:4]) - before

    ours, bare, again = medians(
        [
            lambda: timed("ours", [*CLI, "code", "index"]),
            lambda: timed("bare", [sys.executable, "-P", "-c", PARSE], files),
            lambda: process([*CLI, "code", "index"], root),
        ],
        rounds,
        before=lambda: shutil.rmtree(root / ".cdp-index"),
    )
    report("code index, from nothing", ours, bare, 2, f"CPU {cpu['ours'] / cpu['bare']:.2f}x")
    print(f"With nothing changed: {again * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
