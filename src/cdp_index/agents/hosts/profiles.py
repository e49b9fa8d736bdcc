"""Each agent host as a table: its events, its tools, its limit and the shape of its replies.

Hooks import this, so it imports nothing of ours.
"""

from typing import Literal, NamedTuple

# `tool` is a file touched or a command done; the tool's name says which.
Event = Literal["start", "prompt", "tool", "turn_end", "session_end"]


class Hook(NamedTuple):
    """One of a host's events, and the shared event that it stands for."""

    name: str
    event: Event
    # Tool names, as `A|B`, which every host reads alike.
    matcher: str | None = None
    # Whether a reply to it can add context without forcing another turn.
    takes_context: bool = True
    # Whether the host sends it only when something failed.
    failed: bool = False
    timeout_seconds: int = 10


class Profile(NamedTuple):
    """A host. Every one of its `hooks` runs the same command, `cdp-index hook NAME`."""

    name: str
    hooks: tuple[Hook, ...]
    # The name of the tool that runs commands. Any other tool that is matched touches files.
    shell: str
    # The limit on added context. No token is over four characters, so this also keeps within
    # Claude Code's 10,000 characters.
    context_tokens: int = 2000
    # Flat hosts take `additional_context`; the others nest it under `hookSpecificOutput`.
    flat: bool = False
    # The number of the host's units of `timeout` in a second.
    timeout_scale: int = 1
    # Whether Copilot CLI, which takes `additionalContext` only at the top, runs these hooks.
    has_guests: bool = False
    # Whether a failed command is marked as one, so that an unmarked one has passed.
    reports_failures: bool = True

    def hook(self, name: object) -> Hook | None:
        """Return the event of this name, if it is one that we act on."""
        return next((hook for hook in self.hooks if hook.name == name), None)

    def reply(
        self, hook: Hook, context: str = "", message: str = "", *, is_guest: bool = False
    ) -> dict[str, object]:
        """Return the reply that gives the agent `context` and shows the person `message`."""
        reply: dict[str, object] = {}
        context = context if hook.takes_context else ""
        if context and self.flat:
            reply["additional_context"] = context
        elif context:
            reply["hookSpecificOutput"] = {"hookEventName": hook.name, "additionalContext": context}
        if context and is_guest:
            reply["additionalContext"] = context
        if message and not self.flat:
            reply["systemMessage"] = message
        return reply


_CLAUDE_CODE = Profile(
    "claude-code",
    (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "Read|Edit|Write|MultiEdit|NotebookEdit|Bash"),
        Hook("PostToolUseFailure", "tool", "Bash", failed=True),
        Hook("Stop", "turn_end", takes_context=False),
        Hook("StopFailure", "turn_end", takes_context=False, failed=True),
        Hook("SessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="Bash",
    has_guests=True,
)
_CODEX = Profile(
    "codex",
    (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "apply_patch|Bash"),
        Hook("Stop", "turn_end", takes_context=False),
        Hook("SessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="Bash",
    reports_failures=False,
)
_CURSOR = Profile(
    "cursor",
    (
        Hook("sessionStart", "start"),
        Hook("postToolUse", "tool", "Read|Write|Shell"),
        Hook("postToolUseFailure", "tool", "Shell", takes_context=False, failed=True),
        Hook("stop", "turn_end", takes_context=False),
        Hook("sessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="Shell",
    flat=True,
)
_GEMINI = Profile(
    "gemini",
    (
        Hook("SessionStart", "start"),
        Hook("BeforeAgent", "prompt"),
        Hook("AfterTool", "tool", "read_file|write_file|replace|run_shell_command"),
        Hook("AfterAgent", "turn_end", takes_context=False),
        Hook("SessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="run_shell_command",
    timeout_scale=1000,
)
# Copilot CLI and VS Code both run these. Under Claude Code's event names, they send its payloads.
_COPILOT = Profile(
    "copilot",
    (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "Read|Edit|Write|Bash"),
        Hook("Stop", "turn_end", takes_context=False),
        Hook("SessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="Bash",
    has_guests=True,
)
# These are the events that our plugin, opencode.js, sends.
_OPENCODE = Profile(
    "opencode",
    (
        Hook("SessionStart", "start"),
        Hook("UserPromptSubmit", "prompt"),
        Hook("PostToolUse", "tool", "read|edit|write|apply_patch|bash"),
        Hook("Stop", "turn_end", takes_context=False),
        Hook("StopFailure", "turn_end", takes_context=False, failed=True),
        Hook("SessionEnd", "session_end", takes_context=False, timeout_seconds=3),
    ),
    shell="bash",
)

PROFILES = {
    profile.name: profile
    for profile in (_CLAUDE_CODE, _CODEX, _CURSOR, _GEMINI, _COPILOT, _OPENCODE)
}
