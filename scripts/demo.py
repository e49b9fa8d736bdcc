"""Copy the example repository to a scratch folder, and tell the whole story in it."""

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
    ("Links between documents make a graph.", "graph neighbors docs/releasing.md"),
]


IDENTITY = ["-c", "user.name=demo", "-c", "user.email=demo@example.com", "-c", "commit.gpgsign=no"]


def step(folder: Path, comment: str, line: str) -> None:
    print(f"\n# {comment}\n$ cdp-index {line}", flush=True)
    command = [sys.executable, "-m", "cdp_index", *shlex.split(line)]
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(status)


def git(folder: Path, line: str) -> None:
    print(f"$ git {line}", flush=True)
    command = ["git", *IDENTITY, *shlex.split(line)]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def commit(folder: Path, message: str) -> None:
    git(folder, "add --all")
    git(folder, f"commit -m {shlex.quote(message)}")


def code_and_history(folder: Path) -> None:
    source = "projects/shipping/src/labels.py"
    print("\n# Nobody has recorded anything yet. There is only the code, and its history.")
    commit(folder, "Open the shop")
    file = folder / source
    file.write_text(file.read_text("utf-8").replace("= 35", "= 32"), "utf-8")
    commit(folder, "Narrow labels to 32 characters\n\nCustoms scanners in Norway miss the margin.")
    step(folder, "A comment answers.", "search what do printers do with a long line --limit 1")
    step(folder, "So does a commit.", "search why 32 characters --limit 1")
    step(folder, "Ask about one line.", f"why {source}:3")
    step(
        folder,
        "A task is told which files to start from.",
        "context long street names are cut off on the label --budget 300",
    )


def memory(folder: Path) -> None:
    def decide(comment: str, days: int) -> None:
        text = f"Customers can return a parcel within {days} days."
        step(folder, comment, f"remember '{text}' --type decision --key return-window")

    step(folder, "Record a rule.", "remember 'Never log card numbers.' --type constraint")
    decide("Record a decision.", 14)
    decide("The same key replaces it.", 30)
    commit(folder, "Decide on returns")
    git(folder, "switch --quiet --create holidays")
    decide("A branch changes it again.", 60)
    step(folder, "A reviewer sees what the branch does to memory.", "memory diff main")
    commit(folder, "Allow returns after the holidays")
    git(folder, "switch --quiet main")
    decide("Meanwhile, main decides otherwise.", 21)
    commit(folder, "Shorten returns")
    git(folder, "merge --no-edit holidays")
    step(folder, "Git merged cleanly, but the meanings conflict.", "memory conflicts")
    step(folder, "An agent is told both sides.", "context return a parcel --budget 300")


def drift(folder: Path) -> None:
    source = "projects/shipping/src/tracking.py"
    fact = "Carriers are polled every 60 minutes."
    step(folder, "Tie a fact to the code.", f"remember '{fact}' --evidence {source}#POLL_MINUTES")
    print(f"\n# Someone sets POLL_MINUTES to 15 in {source}.", flush=True)
    file = folder / source
    file.write_text(file.read_text("utf-8").replace("= 60", "= 15"), "utf-8")
    step(folder, "The fact now needs review.", "memory drift")
    step(folder, "Whoever opens the file can learn why it is as it is.", f"why {source}")


def feedback(folder: Path) -> None:
    download = "downloads/typeform-responses.csv"
    step(
        folder,
        "Read a Typeform download, less its addresses.",
        f"ingest typeform --file {download}",
    )
    step(folder, "Read the unhappy ones.", "feedback list --rating 1 --rating 2 --limit 4")
    step(folder, "See what keeps coming up.", "feedback themes")
    step(folder, "Read weekly metrics.", "ingest posthog --file downloads/metrics.csv")
    step(folder, "Did the keys work?", "analytics show double_charges --since 2025-01-06")


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="cdp-index-demo-")) / EXAMPLE.name
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns(".cdp-index"))
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=folder, check=True)
    for comment, line in STEPS:
        step(folder, comment, line)
    code_and_history(folder)
    memory(folder)
    drift(folder)
    feedback(folder)
    program = Path(sys.executable).with_name("cdp-index")
    print(f"\nThe copy is yours to try:\n  cd {folder}\n  {program} search refunds")
    print(f"  {program} view")


if __name__ == "__main__":
    main()
