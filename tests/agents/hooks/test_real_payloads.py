"""Events in the shapes, and the order, in which the real hosts send them."""

import json
import os

import apsw
import pytest
from hooked import context, send

from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.agents.work.commands import check_name
from cdp_index.errors import StorageError
from cdp_index.store.index.database import translating_errors

GOAL = "Finish the importer"
MOMENT = "2026-01-02T03:04:05.678Z"


def named(host, event):
    return next(hook.name for hook in PROFILES[host].hooks if hook.event == event)


def start(repo, session, host="claude-code", **fields):
    return context(repo, named(host, "start"), host=host, session=session, **fields)


def change(repo, sql):
    db = apsw.Connection(str(repo.path / ".git/cdp-index/sessions.sqlite"))
    db.execute(sql)
    db.close()


def test_copilot_gets_context_at_the_top_once_and_claude_code_does_not(repo, kb):
    kb.work.start(GOAL)

    assert list(send(repo, "SessionStart", source="startup")) == ["hookSpecificOutput"]
    copilot = {"session": "two", "source": "new", "timestamp": MOMENT}
    assert GOAL in send(repo, "SessionStart", **copilot)["additionalContext"]
    assert send(repo, "SessionStart", **copilot) == {}


@pytest.mark.parametrize("host", ["claude-code", "codex", "cursor", "gemini"])
def test_only_a_turn_that_ends_well_spends_a_handoff(repo, kb, host):
    kb.work.handoff(GOAL)
    assert GOAL in start(repo, "one", host)
    send(repo, named(host, "session_end"), host=host, reason="other")

    assert GOAL in start(repo, "two", host)
    for event in ("turn_end", "session_end"):
        send(repo, named(host, event), host=host, session="two")
    assert start(repo, "three", host) == ""


@pytest.mark.parametrize(
    ("host", "event", "fields"),
    [
        ("claude-code", "StopFailure", {}),
        ("cursor", "stop", {"status": "aborted"}),
        ("gemini", "AfterAgent", {"prompt_response": "[no response text]"}),
    ],
)
def test_a_turn_without_an_answer_spends_nothing(repo, kb, host, event, fields):
    kb.work.handoff(GOAL)
    start(repo, "one", host)
    send(repo, event, host=host, **fields)
    send(repo, named(host, "session_end"), host=host)

    assert kb.work.take().goal == GOAL


def test_a_killed_session_lets_go_and_a_newer_handoff_is_not_spent(repo, kb):
    kb.work.handoff(GOAL)
    start(repo, "one")
    assert GOAL in start(repo, "one", source="compact")
    assert start(repo, "two") == ""
    change(repo, "UPDATE sessions SET seen_at = strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-1 hour')")
    assert GOAL in start(repo, "three")

    kb.work.handoff("Write the guide")
    send(repo, "Stop", session="three")
    assert kb.work.take().goal == "Write the guide"


def test_a_second_failure_keeps_the_files_of_the_first(repo, kb):
    repo.write("export.py", "")
    send(repo, "StopFailure")
    start(repo, "two")
    send(repo, "SessionEnd", session="two", reason="error")

    assert kb.work.take().files == ("export.py",)


def copilot(text):
    return {"tool_result": {"result_type": "success", "text_result_for_llm": text}}


def gemini(text):
    return {"tool_response": {"llmContent": f"<untrusted_context>\n{text}\n</untrusted_context>"}}


@pytest.mark.parametrize(
    ("host", "result", "passed"),
    [
        ("claude-code", {"tool_response": {"stdout": "", "interrupted": False}}, True),
        ("claude-code", {"tool_response": {"stdout": "", "backgroundTaskId": "b1"}}, False),
        ("claude-code", {"tool_response": {"stdout": "", "interrupted": True}}, False),
        ("claude-code", copilot("\n<shellId: 0 completed with exit code 0>"), True),
        ("claude-code", copilot("\n<shellId: 0 completed with exit code 2>"), False),
        ("claude-code", copilot("<command started in background with shellId: 1>"), False),
        ("codex", {"tool_use_id": "call_1", "tool_response": ""}, True),
        ("codex", {"tool_use_id": "call_12", "tool_response": "Exit code: 0"}, False),
        ("codex", {"tool_use_id": "call_", "tool_response": '{"exit_code": 0}'}, False),
        ("codex", {"tool_response": "make: *** [Makefile:2: test] Error 1\n"}, False),
        ("gemini", gemini("Output: (empty)\nProcess Group PGID: 7"), True),
        ("gemini", gemini("Output: (empty)\nExit Code: 2\nProcess Group PGID: 7"), False),
        ("gemini", gemini("Output: (empty)\nSignal: 9"), False),
        ("gemini", gemini("Command was cancelled by user before it could complete."), False),
    ],
)
def test_only_a_known_pass_proposes_a_fix(repo, kb, tmp_path, host, result, passed):
    items = ({"id": "call_1", "exit_code": 0}, {"id": "call_12", "exit_code": 2})
    rollout = tmp_path / "rollout.jsonl"
    lines = (json.dumps({"type": "event_msg", "payload": {"item": item}}) for item in items)
    rollout.write_text("\n".join([*lines, '{"cut": "call_1']))
    command = {"tool_input": {"command": "make test"}, "transcript_path": str(rollout)}
    send(repo, "PostToolUseFailure", tool_name="Bash", **command)
    change(repo, "UPDATE session_events SET at = strftime('%Y-%m-%dT%H:%M:%fZ', at, '-1 minute')")
    repo.write("pay.py", "")
    send(repo, named(host, "tool"), host=host, tool_name=PROFILES[host].shell, **command, **result)

    assert len(kb.work.candidates()) == passed


def test_a_check_that_the_shell_runs_in_the_background_has_no_result():
    assert check_name("make test &") is None
    assert check_name("cd web && make test 2>&1") == "make test"


def test_the_words_after_a_long_pack_are_searched(repo, kb):
    kb.memory.remember("The payment client retries three times.")
    kb.memory.remember("The office plants are watered weekly.")
    pack = "<hook_context>" + "Office plants are watered. " * 200 + "</hook_context>"
    asked = f"{pack}\n\nHow does the payment client handle retries?"
    said = context(repo, "BeforeAgent", host="gemini", prompt=asked)

    assert "three times" in said and "plants" not in said


def test_a_protected_git_folder_points_to_the_tool(repo, kb, monkeypatch):
    # The superuser may write anywhere, so the refusal is staged.
    (repo.path / ".git/cdp-index/sessions.sqlite").mkdir(parents=True)
    monkeypatch.setattr(os, "access", lambda *_: False)

    with pytest.raises(StorageError, match="MCP tool `work`"):
        kb.work.handoff(GOAL)


@pytest.mark.parametrize(
    "error",
    [OSError(30, "Read-only file system"), PermissionError(13, "Denied"), apsw.ReadOnlyError("no")],
)
def test_a_refusal_does_not_speak_of_space(tmp_path, error):
    with pytest.raises(StorageError) as raised, translating_errors(tmp_path):
        raise error

    assert "permissions" in raised.value.hint and "space" not in raised.value.hint
