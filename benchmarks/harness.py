"""What the benchmarks share: scratch repositories, interleaved timing and the report."""

import compileall
import os
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import cdp_index

CLI = [str(Path(sys.executable).with_name("cdp-index"))]
IMPORTS = [sys.executable, "-c", "import click, apsw, msgspec"]

# As after an install. Otherwise each process would be timed compiling the source.
compileall.compile_dir(Path(cdp_index.__file__).parent, quiet=1)


def new_repository(folder):
    """Make `folder` an empty git repository."""
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return folder


def unpack(data, name, scratch):
    """Unpack the Markdown tree `name` from the data folder into a new repository."""
    with tarfile.open(data / name / f"{name}.tar.gz") as archive:
        archive.extractall(scratch, filter="data")
    return new_repository(scratch / name)


def process(command, cwd, stdin=None):
    """Run a command to its end, and return its peak memory in MB."""
    child = subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    child.stdin.write(stdin or b"")
    child.stdin.close()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{command} failed with {child.returncode}")
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def medians(jobs, rounds, before=None):
    """Time each job once a round, in turn, and return the median seconds of each."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        if before:
            before()
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def report(work, ours, bare, goal, note=""):
    """Print one row: both times, their ratio and the goal."""
    ratio = ours / bare
    verdict = "met" if ratio <= goal else "MISSED"
    print(
        f"{work:48} {ours * 1e3:9.2f} ms {bare * 1e3:9.2f} ms {ratio:6.2f}x"
        f" (goal {goal}x, {verdict}) {note}",
        flush=True,
    )
