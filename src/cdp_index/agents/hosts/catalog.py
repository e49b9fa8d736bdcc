"""Each host as a table: its files, and what the person must still do there."""

import hashlib
import os
import re
import shutil
import sysconfig
from typing import NamedTuple

from cdp_index.agents.hosts.entries import Entry, Hooks, Instructions, JsonServer, TomlServer
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.errors import UsageError
from cdp_index.store.repo.root import APP, Repository

DESKTOP = "claude-desktop"
NOT_ON_PATH = f"`{APP}` is not on PATH, so the host cannot start it."
INSTALL = "Install it where every shell finds it, as `uv tool install .` in its clone does."


class Host(NamedTuple):
    """A host. Its files are given from the repository's root."""

    next_step: str
    servers: str = ""
    hooks: str = ""
    instructions: str = ""
    # The event that ends a session. For a session that never began, it changes nothing.
    probe: str = "SessionEnd"


HOSTS = {
    "claude-code": Host(
        f"Restart Claude Code here, and approve the {APP} server when it asks.",
        ".mcp.json", ".claude/settings.json", "CLAUDE.md",
    ),
    "codex": Host(
        "In Codex, trust this project, then trust the hooks in /hooks: it skips them until then.",
        ".codex/config.toml", ".codex/hooks.json", "AGENTS.md",
    ),
    "cursor": Host(
        f"Reload Cursor, and enable the {APP} server in its MCP settings if it is off.",
        ".cursor/mcp.json", ".cursor/hooks.json", "AGENTS.md", "sessionEnd",
    ),
    "gemini": Host(
        "Restart Gemini CLI here, and trust this folder and its hooks when it asks.",
        ".gemini/settings.json", ".gemini/settings.json", "GEMINI.md",
    ),
    DESKTOP: Host("Quit Claude Desktop and open it again. It has no hooks or instruction file."),
}  # fmt: skip


def host_named(spelling: str) -> str:
    """Return the host that `spelling` means, as in `Gemini CLI` or `claude_code`."""
    letters = re.sub(r"[^a-z]", "", spelling.lower())
    bare = re.sub(r"^(openai|google)|(cli|ide|app|agent)$", "", letters)
    for name in HOSTS:
        if bare == name.replace("-", ""):
            return name
    if bare == "claude":
        return "claude-code"
    raise UsageError(f"There is no host {spelling[:60]!r}.", f"Use one of: {', '.join(HOSTS)}.")


def on_path() -> str | None:
    """Return our executable as a host would find it, but never from the working directory."""
    found = shutil.which(APP)
    return found if found and os.path.isabs(found) else None


def server_entry(repo: Repository, name: str) -> JsonServer | TomlServer:
    """Return the MCP registration for a host."""
    if name == DESKTOP:
        return _desktop_server(repo)
    file, entry = repo.root / HOSTS[name].servers, {"command": APP, "args": ["serve"]}
    if name == "cursor":
        # Cursor does not promise to start a server in the project's folder.
        entry = {"type": "stdio", "command": APP, "args": ["serve", "-C", "${workspaceFolder}"]}
    return (TomlServer if file.suffix == ".toml" else JsonServer)(file, APP, entry)


def host_entries(repo: Repository, name: str) -> list[Entry]:
    """Return everything that connects a host."""
    host = HOSTS[name]
    if name == DESKTOP:
        return [server_entry(repo, name)]
    # Gemini reads the shell's 127 for a missing program as a refusal. PowerShell knows `;` too.
    command = f"{APP} hook {name}" + ("; exit 0" if name == "gemini" else "")
    return [
        server_entry(repo, name),
        Hooks(repo.root / host.hooks, command, PROFILES[name]),
        Instructions(repo.root / host.instructions),
    ]


def _desktop_server(repo: Repository) -> JsonServer:
    import platformdirs

    folder = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    program = on_path() or shutil.which(APP, path=sysconfig.get_path("scripts")) or APP
    # One file serves every repository, and two may have the same name.
    label = re.sub(r"[^a-z0-9]+", "-", repo.root.name.lower())[:20].strip("-")
    name = f"{APP}-{label}-{hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:6]}"
    entry = {"command": program, "args": ["serve", "-C", str(repo.root)]}
    return JsonServer(folder / "claude_desktop_config.json", name, entry, own=True)
