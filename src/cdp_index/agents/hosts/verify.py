"""Trying a connected host's entries by running them.

A command is never taken from a file. What runs is what `connect` would write, and only if the
file says the same.
"""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from cdp_index.agents.hosts import catalog as hosts
from cdp_index.agents.hosts.entries import Entry, Hooks, Instructions
from cdp_index.agents.hosts.files import FAULTS, read_text, reason
from cdp_index.agents.hosts.setup import is_connected
from cdp_index.store.repo.root import APP, Repository

_SECONDS = 30
_INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": f"{APP} doctor", "version": "1"},
    },
}


class Trial(NamedTuple):
    """How one entry of a host fared."""

    host: str
    ok: bool
    message: str
    hint: str = ""


def try_hosts(repo: Repository) -> Iterator[Trial]:
    """Try every entry of every connected host."""
    for name in hosts.HOSTS:
        connected = is_connected(repo, name)
        for entry in hosts.host_entries(repo, name):
            path, text = repo.key_of(entry.file), None
            try:
                text = read_text(repo, entry)
                found = entry.found(text or "")
            except FAULTS as error:
                # A file that broke since `connect` still holds our name.
                if connected or (APP in (text or "") and not isinstance(entry, Instructions)):
                    yield Trial(name, False, f"{path} cannot be read: {reason(error)}.", "Mend it.")
                continue
            if connected and not found:
                # A person may want the server without the hooks, so this is no fault.
                message = f"{path} lacks what `connect` writes there, so nothing of it was run."
                yield Trial(name, True, message, f"`{APP} connect {name}` adds it.")
            elif connected:
                yield from _try(repo, name, entry, found)


def _try(repo: Repository, name: str, entry: Entry, found: Any) -> Iterator[Trial]:
    path = repo.key_of(entry.file)
    if isinstance(entry, Instructions):
        return
    if not isinstance(entry, Hooks) and found != entry.entry:
        message = f"The server in {path} is not what `connect` writes, so it was not run."
        yield Trial(name, True, message, f"Check it, or delete it and run `{APP} connect {name}`.")
        return
    program = hosts.on_path()
    if not isinstance(entry, Hooks) and os.path.isabs(entry.entry["command"]):
        program = entry.entry["command"]
    if program is None:
        yield Trial(name, False, f"{path}: {hosts.NOT_ON_PATH}", hosts.INSTALL)
        return
    try:
        if isinstance(entry, Hooks):
            what, fault = "hook", _run_hook(repo, name, program)
        else:
            root = str(repo.root)
            args = [arg.replace("${workspaceFolder}", root) for arg in entry.entry["args"]]
            what, fault = "MCP server", _shake_hands(repo, [program, *args])
    except (OSError, subprocess.TimeoutExpired) as error:
        what, fault = "command", str(error)
    if fault is None:
        yield Trial(name, True, f"The {what} in {path} answers.")
    else:
        message = f"The {what} in {path} failed: {fault.strip()[-300:] or 'it gave no answer.'}"
        yield Trial(name, False, message, f"Check that {program} is this release.")


def _shake_hands(repo: Repository, command: list[str]) -> str | None:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=repo.root, stdin=pipe, stdout=pipe, stderr=pipe) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(_SECONDS, server.kill)
        deadline.start()
        try:
            # The input stays open until the reply, since a server stops when it closes.
            with suppress(BrokenPipeError):
                os.write(server.stdin.fileno(), json.dumps(_INITIALIZE).encode() + b"\n")
            reply = server.stdout.readline()
            errors = server.communicate()[1]
        finally:
            deadline.cancel()
    result = (_object(reply) or {}).get("result")
    is_sound = isinstance(result, dict) and "serverInfo" in result
    return None if is_sound else (errors or reply).decode(errors="replace")


def _run_hook(repo: Repository, name: str, program: str) -> str | None:
    session, root = f"{APP}-doctor", str(repo.root)
    event = {
        "hook_event_name": hosts.HOSTS[name].probe,
        "session_id": session,
        "conversation_id": session,
        "cwd": root,
        "workspace_roots": [root],
    }
    done = subprocess.run(
        [program, "hook", name],
        cwd=repo.root,
        input=json.dumps(event).encode(),
        capture_output=True,
        timeout=_SECONDS,
    )
    is_sound = done.returncode == 0 and _object(done.stdout) is not None
    return None if is_sound else (done.stderr or done.stdout).decode(errors="replace")


def _object(output: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(output)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
