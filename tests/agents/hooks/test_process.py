import json
import os
import subprocess
import sys

import apsw
import pytest

from cdp_index.agents.work.failures import read_failures
from cdp_index.store.index.lock import file_lock

HOOK = [sys.executable, "-m", "cdp_index", "hook", "claude-code"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
START = b'{"hook_event_name": "SessionStart", "session_id": "one"}'


def hook(repo, data, command=HOOK):
    done = subprocess.run(command, cwd=repo.path, input=data, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)


def failures(repo):
    return [each.message for each in read_failures(repo.path / ".git/cdp-index")]


@pytest.mark.parametrize(
    "data",
    [b"", b"[1]", b'{"prompt": "zq', b"\xff\xfe\0", b'{"a":' * 99_999 + b"}", b"zq" * 11_000_000],
    ids=["empty", "array", "cut", "binary", "deep", "huge"],
)
def test_bad_input_is_logged_without_its_text(repo, data):
    assert hook(repo, data) == {}
    [message] = failures(repo)
    assert "zq" not in message


@pytest.mark.parametrize(
    "fields",
    [
        {"hook_event_name": "SomethingNew"},
        {"hook_event_name": "PostToolUse", "tool_input": [1], "cwd": 5, "session_id": {}},
        {"hook_event_name": "UserPromptSubmit", "prompt": '\ud800 "-- NEAR( \0' + "word " * 10**6},
        {"hook_event_name": "SessionStart", "cwd": "no/such/folder"},
    ],
)
def test_odd_events_get_an_empty_reply(repo, fields):
    assert hook(repo, b"\xef\xbb\xbf" + json.dumps(fields).encode()) == {}
    assert failures(repo) == []


@pytest.mark.parametrize("arguments", [["emacs"], [], ["--nonsense"]])
def test_an_unknown_host_is_logged(repo, arguments):
    assert hook(repo, START, [*HOOK[:-1], *arguments]) == {}
    assert "host is unknown" in failures(repo)[0]


def test_a_folder_that_is_no_repository_is_left_alone(make_repo):
    folder = make_repo("plain", git=False)

    assert hook(folder, START) == {}
    assert list(folder.path.iterdir()) == []


@pytest.mark.parametrize("data", [b"", START])
def test_input_left_open_does_not_hold_the_host(repo, kb, data):
    kb.work.handoff("Finish the importer")
    with subprocess.Popen(HOOK, cwd=repo.path, **PIPES) as process:
        process.stdin.write(data)
        process.stdin.flush()
        assert process.wait(60) == 0
        assert bool(json.loads(process.stdout.read())) == bool(data)


def test_a_locked_index_still_answers(repo, kb):
    kb.memory.remember("Never log card numbers.", type="constraint")
    repo.write(".knowledge/memory/2020-01/new.ndjson", "")
    db = apsw.Connection(str(repo.path / ".cdp-index/knowledge.sqlite"))
    db.execute("BEGIN EXCLUSIVE")
    with file_lock(repo.path / ".cdp-index/catch-up.lock", 1):
        said = str(hook(repo, START))
    db.close()

    assert "card numbers" in said and "catching up" in said


def test_a_damaged_index_does_not_cost_the_handoff(repo, kb):
    kb.work.handoff("Finish the importer")
    repo.write(".cdp-index/knowledge.sqlite", b"not a database" * 100)

    assert "Finish the importer" in str(hook(repo, START))
    assert "doctor --fix" in failures(repo)[0]


def test_the_deadline_ends_a_hook_that_is_stuck(repo, kb):
    kb.work.list()
    db = apsw.Connection(str(repo.path / ".git/cdp-index/sessions.sqlite"))
    db.execute("BEGIN EXCLUSIVE")

    assert hook(repo, b'{"hook_event_name": "SessionEnd"}') == {}
    assert "gave up" in failures(repo)[0]
    db.close()


def test_sessions_that_start_together_get_one_handoff(repo, kb):
    kb.work.handoff("Finish the importer")
    processes = [subprocess.Popen(HOOK, cwd=repo.path, **PIPES) for _ in range(3)]
    for number, process in enumerate(processes):
        process.stdin.write(START.replace(b"one", b"%d" % number))
        process.stdin.flush()

    assert sum(b"importer" in process.communicate()[0] for process in processes) == 1


def test_twenty_hosts_that_vanish_leave_no_process(repo):
    for number in range(20):
        with subprocess.Popen(HOOK, cwd=repo.path, start_new_session=True, **PIPES) as process:
            process.stdin.write(START[: None if number % 5 == 0 else number])
            process.stdout.close()
            process.stdin.close()
            assert process.wait(60) == 0
        if os.name == "posix":
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)


@pytest.mark.parametrize("event", ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"])
def test_a_hook_loads_nothing_heavy(repo, kb, event):
    repo.write("pay.py", "")
    kb.memory.remember("The payment client retries.", type="constraint", evidence="pay.py")
    script = (
        "import os, sys; from cdp_index.interfaces.cli import main; end = os._exit\n"
        "os._exit = lambda code: (print(*sys.modules, file=sys.stderr, flush=True), end(code))\n"
        "main()"
    )
    fields = {"prompt": "payment client retries", "tool_input": {"file_path": "pay.py"}}
    done = subprocess.run(
        [sys.executable, "-c", script, "hook", "claude-code"],
        cwd=repo.path,
        input=json.dumps({"hook_event_name": event, **fields}),
        capture_output=True,
        text=True,
    )
    loaded = set(done.stderr.split())

    assert json.loads(done.stdout) and "apsw" in loaded
    assert not loaded & {"click", "rich", "mcp", "numpy", "onnxruntime", "tokenizers", "faiss"}
