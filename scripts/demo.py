"""Copy the example repository to a scratch folder, then build and search it."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "parcel-shop"

STEPS = [
    ("Index it. Without a network, search stays lexical.", "build"),
    ("Ask a question. The superseded decision ranks lower.", "search why a job queue --limit 3"),
    ("Search one project, for a phrase.", "search '\"tracking number\"' --project shipping"),
    ("Read part of a hit.", "show projects/checkout/docs/decisions/0001-idempotency-keys.md:7-20"),
    (
        "It is all SQLite underneath.",
        "sql \"SELECT status, title FROM knowledge_items WHERE path LIKE '%decisions/%'\"",
    ),
    ("See what is indexed.", "status"),
]


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="cdp-index-demo-")) / EXAMPLE.name
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".cdp-index"))
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    for comment, line in STEPS:
        print(f"\n# {comment}\n$ cdp-index {line}", flush=True)
        command = [sys.executable, "-m", "cdp_index", *shlex.split(line)]
        if status := subprocess.run(command, cwd=folder).returncode:
            sys.exit(status)
    program = Path(sys.executable).with_name("cdp-index")
    print(f"\nThe copy is yours to try:\n  cd {folder}\n  {program} search refunds")


if __name__ == "__main__":
    main()
