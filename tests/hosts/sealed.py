"""Runs one command beside the scripted model, in a network namespace that has only loopback.

`run` starts this module under `unshare`, and `main` is the part inside.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hosts.model import Call, Model

UNSHARE = ["unshare", "--map-root-user", "--net"]
IP = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
# Only a hang should reach this, however busy the machine is.
SECONDS = 240


class Outcome(NamedTuple):
    """`code` is None after a hang. `turns` are the requests that reached the model, as JSON."""

    code: int | None
    output: str
    turns: list[str]


def missing():
    """Return why no such namespace can be had here, if none can."""
    if not (IP and shutil.which("unshare")):
        return "The hosts need Linux, with `unshare` (util-linux) and `ip` (iproute2)."
    done = subprocess.run([*UNSHARE, IP, "link", "set", "lo", "up"], capture_output=True, text=True)
    return f"No network namespace can be made: {done.stderr.strip()}" if done.returncode else None


def run(command, folder, environment, calls=(), refuses=False):
    job = [command, str(folder), environment, calls, refuses]
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[1],
        input=json.dumps(job),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return Outcome(*json.loads(done.stdout))


def supervise(command, folder, environment):
    """Return the exit code and output of `command`, and end whatever it leaves running."""
    # A pipe would stay open for as long as any of its children lived.
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        process = subprocess.Popen(command, cwd=folder, env=environment, process_group=0, **streams)
        try:
            code = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        return code, log.read()


def main():
    # An interrupted run must still end the host, which is in a process group of its own.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    command, folder, environment, calls, refuses = json.load(sys.stdin)
    subprocess.run([IP, "link", "set", "lo", "up"], check=True)
    # Some kernels put idle tunnel devices in every namespace, so only those that are up count.
    links = json.loads(subprocess.check_output([IP, "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in links if link] == ["lo"], links
    model = Model([Call(*call) for call in calls], refuses)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    json.dump([*supervise(command, folder, environment), model.turns], sys.stdout)


if __name__ == "__main__":
    main()
