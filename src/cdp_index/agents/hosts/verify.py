"""Trying a connected host's entries by running them.

A command is never taken from a file. What runs is what `connect` would write, and only if the
file says the same.
"""

import json
import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cdp_index.agents.hosts import catalog as hosts
from cdp_index.agents.hosts.entries import Entry, Instructions, JsonServer, TomlServer
from cdp_index.agents.hosts.files import FAULTS, read_text, reason
from cdp_index.agents.hosts.setup import edit, is_connected, shown, wanted
from cdp_index.agents.hosts.user import USER_STEPS
from cdp_index.agents.hosts.variables import as_given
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
    fixed: bool = False


def try_hosts(repo: Repository, keys: Sequence[str], *, fix: bool) -> Iterator[Trial]:
    """Try every entry of every connected host. `fix` first brings our own up to date."""
    for name in hosts.HOSTS:
        is_users = name in USER_STEPS and is_connected(repo, name, user=True)
        # In the home folder, the project's files are the user's.
        if not (is_users and repo.root == Path.home().resolve()):
            yield from _Check(repo, name, user=False, fix=fix).trials(keys)
        if name in USER_STEPS:
            yield from _Check(repo, name, user=True, fix=fix).trials(keys)


class _Check(NamedTuple):
    """One host, in the project's files or in the user's."""

    repo: Repository
    name: str
    user: bool
    fix: bool

    @property
    def _command(self) -> str:
        return f"`{APP} connect {self.name}{' --user' * self.user}`"

    def trials(self, keys: Sequence[str]) -> Iterator[Trial]:
        repo, name, user = self.repo, self.name, self.user
        connected = is_connected(repo, name, user=user)
        for entry in wanted(repo, name, keys, user=user):
            path, text = shown(repo, entry.file, user=user), ""
            try:
                text = read_text(repo, entry, user=user) or ""
                found = entry.found(text)
                if connected and found and (update := self._update(entry, path, text)):
                    yield update
                    found = entry.found(read_text(repo, entry, user=user) or "")
            except FAULTS as error:
                # A file that broke since `connect` still holds our name.
                if connected or (APP in text and not isinstance(entry, Instructions)):
                    yield Trial(name, False, f"{path} cannot be used: {reason(error)}.", "Mend it.")
                continue
            if connected and not found:
                # A person may want the server without the hooks, so this is no fault.
                message = f"{path} lacks what `connect` writes there, so nothing of it was run."
                yield Trial(name, True, message, f"{self._command} adds it.")
            elif connected and isinstance(entry, JsonServer | TomlServer):
                yield from self._server(entry, path, found, keys)
            elif connected and not isinstance(entry, Instructions):
                yield self._run("hook", path, [APP], None)

    def _update(self, entry: Entry, path: str, text: str) -> Trial | None:
        """Report an entry of ours that `connect` would now write otherwise, or mend it."""
        if isinstance(entry, Instructions) and entry.lacks_import(text):
            ok, message = False, f"{path} keeps the host from reading AGENTS.md."
        elif (
            isinstance(entry, JsonServer | TomlServer)
            and entry.is_ours(entry.found(text))
            and entry.added(text) != text
        ):
            ok, message = True, f"The server in {path} lacks settings that `connect` now writes."
        else:
            return None
        if not self.fix:
            return Trial(self.name, ok, message, f"Run `{APP} doctor --fix`.")
        edit(self.repo, [entry], user=self.user)
        return Trial(self.name, True, f"Brought {path} up to date.", fixed=True)

    def _server(
        self, entry: JsonServer | TomlServer, path: str, found: Any, keys: Sequence[str]
    ) -> Iterator[Trial]:
        passed, is_ours = entry.passed(found), entry.is_ours(found)
        if lost := [each for each in entry.passes if os.environ.get(each) and each not in passed]:
            message = f"The server in {path} would not get {', '.join(lost)} from the host."
            hint = f"Run `{APP} doctor --fix`." if is_ours else "Pass each on in that entry."
            # Without a key, a model fails. The rest are passed in case they matter, and an entry of
            # an earlier release works as it always did.
            yield Trial(self.name, not any(each in keys for each in lost), message, hint)
        if not is_ours:
            message = f"The server in {path} is not what `connect` writes, so it was not run."
            yield Trial(
                self.name, True, message, f"Check it, or delete it and run {self._command}."
            )
            return
        start = entry.entry["command"]
        words = [*([start] if isinstance(start, str) else start), *entry.entry.get("args", ())]
        command = [word.replace("${workspaceFolder}", str(self.repo.root)) for word in words]
        yield self._run("MCP server", path, command, as_given(self.name, passed))

    def _run(self, what: str, path: str, command: list[str], env: dict[str, str] | None) -> Trial:
        program = command[0] if os.path.isabs(command[0]) else hosts.on_path()
        if program is None:
            return Trial(self.name, False, f"{path}: {hosts.NOT_ON_PATH}", hosts.INSTALL)
        try:
            if env is None:
                fault = _run_hook(self.repo, self.name, program)
            else:
                fault = _shake_hands(self.repo, [program, *command[1:]], env)
        except (OSError, subprocess.TimeoutExpired) as error:
            fault = str(error)
        if fault is None:
            return Trial(self.name, True, f"The {what} in {path} answers.")
        message = f"The {what} in {path} failed: {fault.strip()[-300:] or 'it gave no answer.'}"
        return Trial(self.name, False, message, f"Check that {program} is this release.")


def _shake_hands(repo: Repository, command: list[str], env: dict[str, str]) -> str | None:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=repo.root, env=env, stdin=pipe, stdout=pipe, stderr=pipe
    ) as server:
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
