"""Each host as a table: its files, and what the person must still do there."""

import hashlib
import os
import re
import shutil
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from cdp_index.agents.hosts import choice
from cdp_index.agents.hosts.entries import Entry, Hooks, Instructions, JsonServer, TomlServer
from cdp_index.agents.hosts.own_file import OwnFile
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.errors import UsageError
from cdp_index.store.records import jsonc
from cdp_index.store.repo.root import APP, Repository

DESKTOP = "claude-desktop"
_COPILOT_HOOKS = f".github/hooks/{APP}.json"
_ALIASES = {"claude": "claude-code", "visualstudiocode": "vscode"}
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
    # The member of the `servers` file that lists them.
    section: str = "mcpServers"
    # The profile of its hooks, if that is another host's.
    hooks_of: str = ""


class _OpenCodeServer(JsonServer):
    """OpenCode adds `$schema` to a file that lacks it, so a new file starts with one."""

    _EMPTY = '{\n  "$schema": "https://opencode.ai/config.json"\n}\n'

    def added(self, text: str) -> str:
        return super().added(text or self._EMPTY)

    def removed(self, text: str) -> str:
        rest = super().removed(text)
        return "" if rest != text and rest.split() == self._EMPTY.split() else rest


class _TypedHooks(Hooks):
    """Flat handlers that each state their type, as Copilot's must."""

    def added(self, text: str) -> str:
        text = super().added(text)
        for keys in self.found(text):
            text = jsonc.put(text, (*keys, "type"), "command")
        return text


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
    "copilot": Host(
        "Restart Copilot CLI here, and trust this folder when it asks.",
        ".github/mcp.json", _COPILOT_HOOKS, "AGENTS.md",
    ),
    "vscode": Host(
        f"Reload VS Code, and trust this workspace and the {APP} server when it asks.",
        ".vscode/mcp.json", _COPILOT_HOOKS, "AGENTS.md", section="servers", hooks_of="copilot",
    ),
    "opencode": Host(
        "Restart OpenCode here. With any plugin, it first installs its own package from npm.",
        "opencode.json", f".opencode/plugins/{APP}.js", "AGENTS.md", section="mcp",
    ),
    "zed": Host(
        "Trust this project when Zed asks. It has no hooks, so its agent must call `context`.",
        ".zed/settings.json", "", "AGENTS.md", section="context_servers",
    ),
    DESKTOP: Host("Quit Claude Desktop and open it again. It has no hooks or instruction file."),
}  # fmt: skip


def host_named(spelling: str) -> str:
    """Return the host that `spelling` means, as in `Gemini CLI` or `claude_code`."""
    letters = re.sub(r"[^a-z]", "", spelling.lower())
    bare = re.sub(r"^(openai|google|github)|(cli|ide|app|agent)$", "", letters)
    for name in HOSTS:
        if bare == name.replace("-", ""):
            return name
    if bare in _ALIASES:
        return _ALIASES[bare]
    raise UsageError(f"There is no host {spelling[:60]!r}.", f"Use one of: {', '.join(HOSTS)}.")


def on_path() -> str | None:
    """Return our executable as a host would find it, but never from the working directory."""
    found = shutil.which(APP)
    return found if found and os.path.isabs(found) else None


def server_entry(repo: Repository, name: str) -> JsonServer | TomlServer:
    """Return the MCP registration for a host."""
    if name == DESKTOP:
        return _desktop_server(repo)
    host = HOSTS[name]
    file = repo.root / host.servers
    entry: dict[str, Any] = {"command": APP, "args": ["serve"]}
    if name in ("cursor", "vscode"):
        # These do not promise to start a server in the project's folder.
        entry = {"type": "stdio", "command": APP, "args": ["serve", "-C", "${workspaceFolder}"]}
    elif name == "opencode":
        file, entry = (
            choice.opencode_settings(repo.root),
            {"type": "local", "command": [APP, "serve"]},
        )
    if file.suffix == ".toml":
        return TomlServer(file, APP, entry)
    return (_OpenCodeServer if name == "opencode" else JsonServer)(
        file, APP, entry, section=host.section
    )


def host_entries(repo: Repository, name: str) -> list[Entry]:
    """Return everything that connects a host."""
    entries: list[Entry] = [server_entry(repo, name)]
    if name == "copilot" and (repo.root / HOSTS["claude-code"].servers).is_file():
        # While Claude Code's file is there, Copilot reads it instead of its own.
        entries.insert(0, server_entry(repo, "claude-code"))
    if HOSTS[name].hooks:
        entries.append(_hooks_entry(repo, name))
    if HOSTS[name].instructions:
        entries.append(Instructions(_instruction_file(repo, name)))
    return entries


def own_entries(repo: Repository, name: str) -> list[Entry]:
    """Return the entries that show that this host is connected, since no other host has them."""
    if HOSTS[name].hooks in ("", _COPILOT_HOOKS):
        return [server_entry(repo, name)]
    if name == "claude-code" and choice.holds(repo.root / HOSTS["copilot"].servers, f'"{APP}"'):
        return [_hooks_entry(repo, name)]
    return [server_entry(repo, name), _hooks_entry(repo, name)]


def _hooks_entry(repo: Repository, name: str) -> Hooks | OwnFile:
    file, profile = repo.root / HOSTS[name].hooks, PROFILES[HOSTS[name].hooks_of or name]
    command = f"{APP} hook {profile.name}"
    if name == "opencode":
        return OwnFile(file, "opencode.js")
    if profile.name == "copilot":
        # Its file is flat, though its replies are not.
        return _TypedHooks(file, command, profile._replace(flat=True))
    # Gemini reads the shell's 127 for a missing program as a refusal. PowerShell knows `;` too.
    return Hooks(file, command + ("; exit 0" if name == "gemini" else ""), profile)


def _instruction_file(repo: Repository, name: str) -> Path:
    names = choice.RULES.get(name, ())
    if names == choice.COPILOT_RULES:
        # It reads them all, so a second block would be read twice.
        names = (
            *(each for each in names if choice.holds(repo.root / each, f"{APP}:start")),
            *names,
        )
    return choice.first_present(repo.root, names, HOSTS[name].instructions)


def _desktop_server(repo: Repository) -> JsonServer:
    import platformdirs

    folder = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    program = on_path() or shutil.which(APP, path=sysconfig.get_path("scripts")) or APP
    # One file serves every repository, and two may have the same name.
    label = re.sub(r"[^a-z0-9]+", "-", repo.root.name.lower())[:20].strip("-")
    name = f"{APP}-{label}-{hashlib.sha256(os.fsencode(repo.root)).hexdigest()[:6]}"
    entry = {"command": program, "args": ["serve", "-C", str(repo.root)]}
    return JsonServer(folder / "claude_desktop_config.json", name, entry, own=True)
