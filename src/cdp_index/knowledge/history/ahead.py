"""Reading a first history in another process, while this one indexes the files.

It is only a head start. What it does not deliver, for any reason, is read in the usual way.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from cdp_index.knowledge.history.commits import Batch
from cdp_index.knowledge.history.log import ancestors
from cdp_index.knowledge.history.reader import Reader
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME

# All of it may be waiting in memory at once.
_MOST_BYTES = 64_000_000
_SIZE_BYTES = 8


class Job(msgspec.Struct):
    """How much to read, and where git may write."""

    revision: int
    most_commits: int
    batch_commits: int
    scratch: str


class Delivery(msgspec.Struct):
    """One batch out of `total` commits. The last of a whole history names its `tip`."""

    # The settings may have changed between the two processes' readings of them.
    basis: str
    batch: Batch
    total: int
    tip: str | None


@contextmanager
def read_ahead(repo: Repository, projects: Projects, job: Job) -> Iterator[Iterator[Delivery]]:
    """Start reading, and lend what arrives."""
    places = [str(each or "") for each in (repo.root, repo.git_dir, repo.common_dir)]
    folders = [*projects.broken, *(project.path for project in projects.all if project.path)]
    # `multiprocessing` would fork a threaded server, or import from the working directory.
    command = [sys.executable, "-P", "-m", __name__, msgspec.json.encode(job).decode()]
    with ExitStack() as stack:
        output = None
        with suppress(OSError):
            process = subprocess.Popen(
                [*command, *places, *folders],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            output = stack.enter_context(process).stdout
            stack.callback(process.kill)
        yield _received(output) if output else iter(())


def _received(output: IO[bytes]) -> Iterator[Delivery]:
    # The size is nonsense if something else printed first, and the data short after a kill.
    with suppress(msgspec.DecodeError):
        while 0 < (size := int.from_bytes(output.read(_SIZE_BYTES))) <= _MOST_BYTES:
            yield msgspec.msgpack.decode(output.read(size), type=Delivery)


def _deliveries(repo: Repository, reader: Reader, job: Job) -> Iterator[Delivery]:
    new = ancestors(repo, job.most_commits + 1, "HEAD")
    tip = next(iter(new), None)
    if len(new) > job.most_commits:
        tip = None
        new.popitem()
    done, basis = 0, reader.basis(job.revision)
    for batch in reader.batches(new, reader.best_detail, job.scratch, job.batch_commits):
        done += len(batch.read)
        yield Delivery(basis, batch, len(new), tip if done == len(new) else None)


def _send(data: bytes) -> None:
    # Under PYTHONUNBUFFERED, a write to `sys.stdout.buffer` may stop short.
    with open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        pipe.write(len(data).to_bytes(_SIZE_BYTES) + data)


def _main(given: str, root: str, git_dir: str, common_dir: str, *folders: str) -> None:
    gc.disable()
    job = msgspec.json.decode(given, type=Job)
    repo = Repository(Path(root), Path(git_dir), Path(common_dir))
    reader = Reader(repo, Projects(repo, [f"{folder}/{SETTINGS_NAME}" for folder in folders]))
    size = 0
    # Nobody empties the pipe until the files are done, so a thread does the waiting.
    with ThreadPoolExecutor(1) as sender:
        for data in map(msgspec.msgpack.encode, _deliveries(repo, reader, job)):
            if (size := size + len(data)) > _MOST_BYTES:
                return
            sender.submit(_send, data)


if __name__ == "__main__":
    _main(*sys.argv[1:])
