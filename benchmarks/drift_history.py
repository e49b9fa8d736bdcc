"""Replay statements over a repository's real history, and count which come to need review.

    python benchmarks/drift_history.py FOLDER CLONE

FOLDER holds `statements.jsonl`, and a `SOURCE.md` whose two full hashes are the commit at which
they are remembered and the one at which they are judged. CLONE is left as it is.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cdp_index


def git(*arguments):
    subprocess.run(["git", *map(str, arguments)], check=True, capture_output=True)


def replay(folder, clone, root):
    old, new = re.findall(r"\b[0-9a-f]{40}\b", (folder / "SOURCE.md").read_text())
    cases = [json.loads(line) for line in (folder / "statements.jsonl").read_text().splitlines()]
    git("clone", "--shared", "--no-checkout", clone, root)
    git("-C", root, "checkout", old)
    with cdp_index.open(root) as kb:
        ids = [kb.memory.remember(c["text"], evidence=c["evidence"] or ()).id for c in cases]
        print(f"Rows before any change: {len(kb.memory.drift())}")
        git("-C", root, "checkout", new)
        flagged = [kb.memory.get(each).freshness == "needs_review" for each in ids]
        started = time.perf_counter()
        rows = kb.memory.drift()
        seconds = time.perf_counter() - started
    for case, atom, is_flagged in zip(cases, ids, flagged, strict=True):
        verdict = "ok" if is_flagged != case["holds"] else "FALSE ALARM" if is_flagged else "MISSED"
        print(f"{verdict}: {case['text']}")
        for row in (row for row in rows if row.id == atom):
            print(f"    {row.cause}: {row.reason} ({(row.commit or '?')[:7]} {row.subject})")
    for holds in (False, True):
        among = [f for case, f in zip(cases, flagged, strict=True) if case["holds"] == holds]
        print(f"Flagged {sum(among)} of {len(among)} {str(holds).lower()} statements")
    explained = sum(bool(row.commit and row.lines) for row in rows)
    print(f"{explained} of {len(rows)} rows have their commit and lines, in {seconds:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        replay(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), Path(scratch) / "checkout")
