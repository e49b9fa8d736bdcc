"""The soak's users: each does one thing at a time, and notes what was acknowledged."""

import json
import random
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

from loopback.typeform import response

CLI = [sys.executable, "-m", "cdp_index"]
WORDS = "billing cache deploy export invoice ledger login queue retry schema token webhook".split()  # noqa: SIM905
HUNG_SECONDS = 120
HOOKS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "soak", "version": "1"},
}


class Team:
    """One repository, the processes that run in it, and what they have promised."""

    def __init__(self, root, typeform):
        self.root, self.typeform = root, typeform
        self.numbers, self.counts, self.faults = count(1), Counter(), []
        self.running, self.killed = set(), set()
        # The codes with which a call may fail in this round.
        self.excused = set()
        # Acknowledged: texts by id, and the ids of forgotten atoms.
        self.atoms, self.entities, self.tasks, self.responses = {}, {}, {}, set()
        self.forgotten = set()
        self.submitted = []
        # The folder of a second project, which moves between rounds.
        self.project = "apps/app-0"
        # Git survives neither a full disk nor a kill, and is not what is on trial.
        self.git_turn = threading.Lock()

    def sentence(self):
        return f"The {' '.join(random.sample(WORDS, 3))} is marked m{next(self.numbers)}x."

    def fault(self, kind, detail):
        self.faults.append(kind)
        print(f"FAULT {kind}: {str(detail)[-1500:]}", flush=True)

    def start(self, *arguments, stderr=subprocess.PIPE):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        child = subprocess.Popen([*CLI, *arguments], cwd=self.root, encoding="utf-8", **pipes)
        self.running.add(child)
        return child

    def kill(self, child):
        self.killed.add(child)
        child.kill()

    @contextmanager
    def in_time(self, child):
        """End `child` if the block hangs. That is not one of the kills that are excused."""
        timer = threading.Timer(HUNG_SECONDS, child.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def ended(self, child, errors):
        """Judge a process's end, and say whether the soak killed it."""
        self.running.discard(child)
        was_killed = child.returncode < 0 and child in self.killed
        self.counts["kills"] += was_killed
        if "Traceback" in errors:
            self.fault("traceback", f"{child.args[3:]} {errors}")
        elif child.returncode < 0 and not was_killed:
            self.fault("crash or hang", f"{child.args[3:]} ended by signal {-child.returncode}")
        return was_killed

    def answered(self, call, reply):
        """Return a reply, or None if it is an error."""
        if "error" not in reply:
            return reply
        code = reply["error"]["code"]
        self.counts[f"refused as {code}"] += 1
        # The record that `forget` names may be on the other branch, and git may take a new one.
        is_elsewhere = (call, code) == ("forget", "not_found") or "at once removed" in str(reply)
        if code not in self.excused and not is_elsewhere:
            self.fault("needless error", f"{call}: {reply}")
        return None

    def cli(self, *arguments):
        """Run a command, and return its reply if it succeeded."""
        child = self.start(*arguments, "--json")
        with self.in_time(child):
            output, errors = child.communicate()
        self.counts["commands"] += 1
        if self.ended(child, errors) or not output:
            return None
        reply = self.answered(arguments[0], json.loads(output))
        return None if child.returncode else reply

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.root, capture_output=True)
        return done.returncode == 0

    def commit(self):
        return self.git("add", "--all") and self.git(
            "commit", "--allow-empty", "-m", self.sentence()
        )


class Server:
    """An MCP server on standard input and output, started again whenever it has died."""

    def __init__(self, team, log):
        self._team, self._log, self._child = team, log, None

    def call(self, tool, **arguments):
        """Return a tool's reply if it succeeded."""
        if self._child is None:
            with self._log.open("w") as log:
                self._child = self._team.start("serve", "--tools", "graph", stderr=log)
            if not self._ask("initialize", HELLO):
                return None
        reply = self._ask("tools/call", {"name": tool, "arguments": arguments})
        self._team.counts["MCP calls"] += 1
        if reply and "error" in reply:
            return self._team.fault("protocol error", f"{tool}: {reply}")
        return reply and self._team.answered(tool, reply["result"]["structuredContent"])

    def close(self):
        child, self._child = self._child, None
        if child:
            with self._team.in_time(child):
                child.communicate()
            errors = self._log.read_text()
            if not self._team.ended(child, errors) and child.returncode > 0:
                self._team.answered("serve", {"error": {"code": "storage", "message": errors}})

    def _ask(self, method, params):
        messages = [{"id": 1, "method": method, "params": params}]
        if method == "initialize":
            messages.append({"method": "notifications/initialized"})
        with self._team.in_time(self._child), suppress(BrokenPipeError, json.JSONDecodeError):
            replies = []
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0"} | message), file=self._child.stdin, flush=True)
                if "id" in message:
                    replies.append(json.loads(self._child.stdout.readline()))
            return replies[0]
        with suppress(BrokenPipeError):
            self._child.stdin.close()
        self._child.stdin = None
        return self.close()


def agent(team, server):
    text = team.sentence()
    match random.choice(["remember", "remember", "replace", "entity", "search", "context"]):
        case "remember" | "replace" as act:
            key = {"key": random.choice(WORDS)} if act == "replace" else {}
            if reply := server.call("remember", text=text, **key):
                team.atoms[reply["id"]] = text
        case "entity":
            if reply := server.call("create_entity", name=text, observations=[team.sentence()]):
                team.entities[reply["id"]] = text
        case "search":
            server.call("search", query=text)
        case "context":
            server.call("context", task=text)


def person(team):
    text = team.sentence()
    match random.choice(["internal", "private", "entity", "task", "forget", "read", "read"]):
        case "internal" | "private" as level:
            folder = random.choice([".", team.project])
            if reply := team.cli("-C", folder, "remember", text, "--visibility", level):
                team.atoms[reply["id"]] = text
        case "entity":
            if reply := team.cli("graph", "create", text):
                team.entities[reply["id"]] = text
        case "task":
            if reply := team.cli("work", "task", "start", text):
                team.tasks[reply["key"]] = text
        case "forget" if team.atoms:
            # One that is cut short may or may not have happened, so the atom is no longer owed.
            atom = random.choice(list(team.atoms))
            del team.atoms[atom]
            if team.cli("forget", atom, "--yes"):
                team.forgotten.add(atom)
        case _:
            reads = [("search", text), ("status",), ("build",), ("graph", "find", "queue")]
            team.cli(*random.choice(reads))


def host(team):
    event = {
        "hook_event_name": random.choice(HOOKS),
        "session_id": random.choice(WORDS),
        "cwd": str(team.root),
        "prompt": team.sentence(),
        "tool_name": "Edit",
        "tool_input": {"file_path": str(_document(team))},
    }
    child = team.start("hook", "claude-code")
    with team.in_time(child):
        output, errors = child.communicate(json.dumps(event))
    team.counts["hooks"] += 1
    if not team.ended(child, errors) and (child.returncode or not output.startswith("{")):
        team.fault("hook failed", f"status {child.returncode}: {output} {errors}")


def syncer(team):
    for _ in range(random.randrange(5)):
        # Days apart, so that the overlap of a sync's window cannot hide a cursor that ran ahead.
        at = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=len(team.submitted))
        token = f"r{len(team.submitted)}"
        team.typeform.add(response(token, f"{at:%Y-%m-%dT%H:%M:%SZ}", text=team.sentence()))
        team.submitted.append(token)
    offered = set(team.submitted)
    if team.cli("ingest", "typeform"):
        team.responses |= offered
        team.counts["syncs"] += 1


def developer(team):
    with team.git_turn:
        for _ in range(3):
            edit(team)
        if random.random() < 0.2:
            _document(team).unlink(missing_ok=True)
        code = f'def {random.choice(WORDS)}():\n    """{team.sentence()}"""\n'
        (team.root / team.project / f"{random.choice(WORDS)}.py").write_text(code)
        if random.random() < 0.3 and team.commit():
            team.counts["amends"] += team.git("commit", "--amend", "--allow-empty", "-m", "Reword")
        # Git refuses when a write of ours has just changed a tracked file.
        if team.commit() and team.git("checkout", random.choice(["main", "side"])):
            team.counts["checkouts"] += 1
            if random.random() < 0.3:
                team.git("merge", "--no-edit", random.choice(["main", "side"]))
                team.commit()


def edit(team):
    file = _document(team)
    file.parent.mkdir(parents=True, exist_ok=True)
    sections = (f"## {word}\n\n{team.sentence()}\n" for word in random.sample(WORDS, 4))
    link = f"See [this](../{_document(team).relative_to(team.root / 'docs')}).\n"
    file.write_text("\n".join([f"# {team.sentence()}\n", link, *sections]))


def _document(team):
    return team.root / "docs" / random.choice(WORDS) / f"{random.choice(WORDS)}.md"
