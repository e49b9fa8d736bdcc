"""What publishing a retrieval set to D1 costs in rows and requests, on D1's local runtime."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from quality import write_corpus

import cdp_index

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from loopback.d1 import D1, TOKEN


def measure(step: str, kb: cdp_index.KnowledgeBase, d1: D1) -> None:
    d1.behave()
    start = time.perf_counter()
    done = kb.publish.d1("internal")
    seconds, requests = time.perf_counter() - start, d1.requests
    written, read, sent = (
        sum(each[name] for each in requests) for name in ("rows_written", "rows_read", "bytes")
    )
    print(
        f"{step}: {done.added + done.changed + done.removed} units, {len(requests)} requests,"
        f" {written:,} rows written, {read:,} read, {sent / 1e6:.2f} MB sent,"
        f" {requests[-1]['size'] / 1e6:.1f} MB stored, {seconds:.1f} s"
        f" (slowest request {max(each['ms'] for each in requests)} ms), {len(done.refused)} refused"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set with a corpus.jsonl")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch, D1() as d1:
        os.environ |= {"CLOUDFLARE_API_TOKEN": TOKEN, "XDG_CONFIG_HOME": f"{scratch}/config"}
        folder = Path(scratch) / "repo"
        subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
        files = [folder / name for name in write_corpus(data, folder).values()]
        files.sort(key=lambda file: file.stat().st_size)
        d1.reset()
        d1.configure(SimpleNamespace(path=folder))
        with cdp_index.open(folder) as kb:
            kb.build(embed=False)
            measure("first", kb, d1)
            measure("unchanged", kb, d1)
            for step, file in (("median", files[len(files) // 2]), ("largest", files[-1])):
                file.write_bytes(file.read_bytes() + b"\nOne more line.\n")
                measure(f"{step} document changed ({file.stat().st_size:,} bytes)", kb, d1)
            kb.memory.remember("Deploys run on Tuesdays.")
            measure("one atom added", kb, d1)
            for file in files[::10]:
                file.unlink()
            measure("a tenth removed", kb, d1)


if __name__ == "__main__":
    main()
