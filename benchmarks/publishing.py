"""What `publish sqlite` writes, and what Litestream ships for it. Needs `litestream` on PATH.

Usage: python benchmarks/publishing.py DATA_FOLDER [TREE]
"""

import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import unpack

import cdp_index
from cdp_index.sharing.tables import TABLES

# Long enough for Litestream to ship a publish.
SETTLE_SECONDS = 4


def main(data, tree, scratch):
    """Publish a tree, then one small change after another."""
    root, file = unpack(data, tree, scratch), scratch / "hosted" / "copy.sqlite"
    documents = sorted(root.rglob("*.md"), key=lambda path: (path.stat().st_size, path))
    median = documents[len(documents) // 2]
    with cdp_index.open(root) as kb:
        kb.build(embed=False)
        start = time.perf_counter()
        done = kb.publish.sqlite(file, "internal")
        first = time.perf_counter() - start
        with closing(sqlite3.connect(file)) as db:
            tables = [*TABLES, "published_units"]
            rows = sum(db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables)
        print(f"{done.added:,} units, {rows:,} rows, {file.stat().st_size:,} bytes, {first:.2f} s")
        command = ["litestream", "replicate", "-config", kb.publish.init_sqlite(file).configuration]
        atoms = []
        steps = {
            "first copy": lambda: None,
            "nothing changed": lambda: None,
            "one changed": lambda: median.write_bytes(median.read_bytes() + b"\nOne more line.\n"),
            "one removed": median.unlink,
            "one atom added": lambda: atoms.append(kb.memory.remember("Tea is at four.")),
            "it is forgotten": lambda: kb.forget(atoms[0].id),
        }
        seen = set()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as litestream:
            try:
                for name, change in steps.items():
                    change()
                    start = time.perf_counter()
                    kb.publish.sqlite(file, "internal")
                    ratio = (time.perf_counter() - start) / first
                    time.sleep(SETTLE_SECONDS)
                    # Level 0 has the transactions. The other levels are compactions of it.
                    new = set(file.parent.glob("*-replica/ltx/0/*.ltx")) - seen
                    seen |= new
                    size = sum(each.stat().st_size for each in new)
                    print(f"{name:16} {ratio:5.2f}x the first, {len(new)} uploads, {size:,} bytes")
            finally:
                litestream.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), (sys.argv[2:] or ["md-tldr"])[0], Path(folder))
