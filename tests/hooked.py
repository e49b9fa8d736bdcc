"""Sending a hook an event, without a process of its own."""

from cdp_index.interfaces.hooks.main import HookRun
from cdp_index.interfaces.hooks.payloads import Payload


def send(repo, event, host="claude-code", session="one", **fields):
    """Return the reply to one event, which must not fail."""
    common = {"hook_event_name": event, "session_id": session, "cwd": str(repo.path)}
    run = HookRun(host)
    run.answer(Payload(common | fields))
    assert run.failures == []
    return run.reply


def context(repo, event, **fields):
    """Return the context that an event adds."""
    reply = send(repo, event, **fields)
    nested = reply.get("hookSpecificOutput", {})
    return nested.get("additionalContext") or reply.get("additional_context", "")


def prompt(repo, text, **fields):
    return context(repo, "UserPromptSubmit", prompt=text, **fields)


def touch(repo, path, **fields):
    given = {"file_path": str(repo.path / path)}
    return context(repo, "PostToolUse", tool_name="Read", tool_input=given, **fields)
