"""An MCP client that adds next to nothing to a call's time."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "side-by-side", "version": "1"},
}


class Client:
    """One server on standard input and output, from its start to its list of tools."""

    def __init__(self, command, cwd, environment):
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._id = 0
        self._ask("initialize", _HELLO)
        self._send({"method": "notifications/initialized"})
        if not self._ask("tools/list", {})["tools"]:
            raise RuntimeError(f"{command} has no tools.")

    def call(self, tool, arguments):
        """Return a tool's structured result."""
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise RuntimeError(f"{tool} failed: {str(result)[:500]}")
        return result["structuredContent"]

    def peak_megabytes(self):
        """Return the peak memory of the server's largest process, so a launcher is not counted."""
        return max(map(_peak, _family(self._process.pid)))

    def close(self):
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _send(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _ask(self, method, params):
        self._id += 1
        self._send({"id": self._id, "method": method, "params": params})
        for line in self._process.stdout:
            message = json.loads(line)
            if message.get("id") == self._id and "method" not in message:
                if "error" in message:
                    raise RuntimeError(f"{method} failed: {message['error']}")
                return message["result"]
        raise RuntimeError(f"{self._process.args} ended before it answered {method}.")


def _family(pid):
    yield pid
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            yield from _family(child)


def _peak(pid):
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0
