"""Parsing many files into rows. The parser holds the GIL, so large jobs go to other processes."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import msgspec

from cdp_index.errors import StorageError
from cdp_index.knowledge.code.sources import read_source
from cdp_index.knowledge.code.symbols import language_of, parse
from cdp_index.store.index.stamps import stamp
from cdp_index.store.records.batching import batched
from cdp_index.store.repo.root import Repository

BATCH_FILES = 150
_MAX_PROCESSES = 8

# Paths, each with the digest that the index has for it.
Batch = list[tuple[str, bytes | None]]


class FileRows(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the index keeps of one file. `is_parsed` is false if it was skipped or is unchanged."""

    path: str
    stamp: int
    digest: bytes | None = None
    skipped: str | None = None
    is_parsed: bool = False
    has_errors: bool = False
    symbols: list[tuple[str, str, str, int, int, str]] = []
    imports: list[tuple[str, str | None, int]] = []


def read_batches(repo: Repository, files: Batch) -> Iterator[list[FileRows]]:
    """Yield the rows of `files`, in order."""
    batches = list(batched(files, BATCH_FILES))
    processes = min(len(batches), os.cpu_count() or 1, _MAX_PROCESSES)
    if processes < 2:
        yield from ([_read(repo, *file) for file in batch] for batch in batches)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(processes) as pool:
        yield from pool.map(partial(_read_elsewhere, repo), batches)


def _read_elsewhere(repo: Repository, batch: Batch) -> list[FileRows]:
    # `multiprocessing` would fork a threaded server, or import from the working directory.
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(repo.root)],
        input=msgspec.msgpack.encode(batch),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise StorageError(
            f"Parsing stopped between {batch[0][0]} and {batch[-1][0]}: {cause or 'killed'}.",
            "Try again. What was parsed before is kept.",
        )
    return msgspec.msgpack.decode(done.stdout, type=list[FileRows])


def _read(repo: Repository, path: str, known: bytes | None) -> FileRows:
    now = stamp(repo.root / path, time.time_ns())
    source = read_source(repo, path)
    if source.skipped:
        return FileRows(path, now, skipped=source.skipped)
    digest = hashlib.sha256(source.content).digest()
    if digest == known:
        return FileRows(path, now, digest)
    parsed = parse(source.text, language_of(path) or "")
    return FileRows(
        path,
        now,
        digest,
        is_parsed=True,
        has_errors=parsed.has_errors,
        symbols=[
            (each.name, each.qualified, each.kind, each.line, each.end_line, each.digest)
            for each in parsed.symbols
        ],
        imports=[
            (each.module, name, each.line)
            for each in parsed.imports
            for name in each.names or [None]
        ],
    )


def _main() -> None:
    repo = Repository(Path(sys.argv[1]))
    batch = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Batch)
    sys.stdout.buffer.write(msgspec.msgpack.encode([_read(repo, *file) for file in batch]))


if __name__ == "__main__":
    _main()
