"""A host's entries in the user's own files, which serve every repository and folder."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

from cdp_index.agents.hosts import catalog as hosts
from cdp_index.agents.hosts.choice import opencode_settings
from cdp_index.agents.hosts.entries import Entry, Hooks, JsonServer, TomlServer
from cdp_index.agents.hosts.files import FAULTS, read_text
from cdp_index.agents.hosts.own_file import OwnFile
from cdp_index.errors import UsageError
from cdp_index.store.repo.root import Repository, find_repository


class _Files(NamedTuple):
    servers: Path
    hooks: Path
    # Whether an event is answered once when two files give the same command.
    merges_hooks: bool


# The hosts that can be connected so, and what the person must still do there.
USER_STEPS = {
    "claude-code": "Restart Claude Code.",
    "codex": "Restart Codex, and trust the hooks in /hooks: it skips them until then.",
    "cursor": "Reload Cursor, and enable the cdp-index server in its MCP settings if it is off.",
    "gemini": "Restart Gemini CLI. It starts servers only in the folders that you trust.",
    "copilot": "Restart Copilot CLI.",
    "opencode": "Restart OpenCode.",
}


def user_entries(repo: Repository, name: str) -> list[Entry]:
    """Return the server and the hooks. Instructions would be read outside repositories too."""
    if name not in USER_STEPS:
        raise UsageError(
            f"--user is for {', '.join(USER_STEPS)}.", f"Connect {name} in each repository."
        )
    files = _files(name)
    entries: list[Entry] = []
    for entry in hosts.host_entries(repo, name):
        if isinstance(entry, JsonServer | TomlServer):
            words = "args" if "args" in entry.entry else "command"
            quiet = entry.entry | {words: [*entry.entry[words], "--only-repository"]}
            entries.append(entry._replace(file=files.servers, entry=quiet))
        elif isinstance(entry, Hooks):
            command = entry.command if files.merges_hooks else f"{entry.command} --user"
            entries.append(entry._replace(file=files.hooks, command=command))
        elif isinstance(entry, OwnFile):
            entries.append(entry._replace(file=files.hooks))
    # A host may have two project files for its servers.
    return [entry for at, entry in enumerate(entries) if entry not in entries[:at]]


def project_answers(name: str) -> bool:
    """Say whether the host also runs the project's own hooks for the event in hand."""
    try:
        # Cursor runs the user's hooks in its own folder.
        folder = os.environ.get("CURSOR_PROJECT_DIR") if name == "cursor" else None
        repo = find_repository(Path(folder or "."))
        hooks = next(each for each in hosts.host_entries(repo, name) if isinstance(each, Hooks))
        is_there = bool(hooks.found(read_text(repo, hooks) or ""))
        return is_there and (name != "codex" or _codex_trusts(hooks.file))
    except (*FAULTS, UsageError):
        return False


def _codex_trusts(hooks: Path) -> bool:
    settings = tomllib.loads(_files("codex").servers.read_text("utf-8-sig"))
    return any(key.startswith(f"{hooks}:") for key in settings.get("hooks", {}).get("state", {}))


def _files(name: str) -> _Files:
    home = Path.home()
    if name == "claude-code":
        moved = _folder("CLAUDE_CONFIG_DIR")
        settings = (moved or home / ".claude") / "settings.json"
        return _Files((moved or home) / ".claude.json", settings, True)
    if name == "codex":
        folder = _folder("CODEX_HOME") or home / ".codex"
        return _Files(folder / "config.toml", folder / "hooks.json", False)
    if name == "gemini":
        settings = (_folder("GEMINI_CLI_HOME") or home) / ".gemini" / "settings.json"
        return _Files(settings, settings, True)
    if name == "copilot":
        folder = _folder("COPILOT_HOME") or home / ".copilot"
        return _Files(folder / "mcp-config.json", folder / "hooks" / "cdp-index.json", True)
    if name == "opencode":
        folder = (_folder("XDG_CONFIG_HOME") or home / ".config") / "opencode"
        return _Files(opencode_settings(folder), folder / "plugins" / "cdp-index.js", True)
    return _Files(home / ".cursor" / "mcp.json", home / ".cursor" / "hooks.json", False)


def _folder(variable: str) -> Path | None:
    given = os.environ.get(variable)
    return Path(given).expanduser().absolute() if given else None
