"""cdp-index beside basic-memory, qmd, server-memory and git: make bench DATA=FOLDER CLONES=FOLDER.

It needs Linux and micromamba. Each group's results are kept in the scratch folder, and once every
group has some, the table and the chart go into the docs.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import platformdirs
from peers.code_rows import CODE_GROUPS
from peers.install import CHECKOUT, install
from peers.report import Row, table, write_docs
from peers.rows import TEXT_GROUPS, Bench

GROUPS = TEXT_GROUPS | CODE_GROUPS


def run_group(bench, group, results):
    """Measure one group of rows into the file `results`, and say whether that worked."""
    results.unlink(missing_ok=True)
    start = time.monotonic()
    try:
        rows = list(GROUPS[group](bench))
    except RuntimeError as error:
        print(f"{group} failed: {error}", file=sys.stderr)
        return False
    results.write_bytes(msgspec.json.encode(rows))
    took = f"{group}: {time.monotonic() - start:.0f} s at a load of {os.getloadavg()[0]:.1f}"
    print(took, *table(rows).splitlines()[2:], sep="\n", file=sys.stderr, flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("clones", type=Path, help="holds git, and the questions' and tasks' clones")
    parser.add_argument("--rows", nargs="*", choices=GROUPS, default=list(GROUPS))
    parser.add_argument(
        "--scratch", type=Path, default=platformdirs.user_cache_path("cdp-index-bench")
    )
    parser.add_argument("--no-docs", action="store_true", help="print the table only")
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    if scratch.is_relative_to(CHECKOUT):
        parser.error("the scratch folder must be outside the checkout")
    for name in ("md-eips", "md-tldr", "aws-docs", "api-docs", "repo-questions", "repo-tasks"):
        if not (options.data / name).is_dir():
            parser.error(f"{options.data} lacks {name}")
    install(scratch, dict(os.environ))
    results = {group: scratch / f"results-{group}.json" for group in GROUPS}
    with tempfile.TemporaryDirectory(dir=scratch, prefix="work-") as work:
        bench = Bench(options.data, options.clones.resolve(), scratch, Path(work))
        failed = [group for group in options.rows if not run_group(bench, group, results[group])]
    kept = [file.read_bytes() for file in results.values() if file.exists()]
    rows = [row for content in kept for row in msgspec.json.decode(content, type=list[Row])]
    print(table(rows))
    if failed:
        raise SystemExit(f"The docs were not changed. Run again with --rows {' '.join(failed)}")
    if len(kept) == len(GROUPS) and not options.no_docs:
        write_docs(CHECKOUT, rows)


if __name__ == "__main__":
    main()
