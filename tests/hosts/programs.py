"""Each host as a table: its pinned program, what points it at the scripted model, and its tools."""

import json
import platform
import sys
from pathlib import Path
from typing import NamedTuple

from hosts.model import URL, Call

HERE = Path(__file__).parent
INSTALLED = HERE / "node_modules"
SYSTEM = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), "")
KEY = "not-a-key"
FILE = "src/fares.py"


class Program(NamedTuple):
    """`files` go in the scratch home, and hold what a person would have answered at first start."""

    # Without install scripts, a native program is found only in its platform's package.
    path: Path
    # The prompt follows these.
    arguments: list[str]
    environment: dict[str, str]
    files: dict[str, str]
    # How the model names one of our tools.
    tool: str
    # A call that brings up the notes on FILE.
    touch: Call
    namespace: str | None = None
    # Where a team that uses the host may already keep its rules.
    rules: str = "AGENTS.md"
    # A command to run after `connect`.
    approve: list[str] | None = None

    def call(self, name, until="", **arguments):
        return Call(self.tool.format(name), arguments, until, self.namespace)


def claude_code(repo):
    trusted = {"hasTrustDialogAccepted": True, "enabledMcpjsonServers": ["cdp-index"]}
    return Program(
        INSTALLED / f"@anthropic-ai/claude-code-{SYSTEM}/claude",
        ["--allowedTools", "Read,mcp__cdp-index", "--print"],
        {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
        },
        {".claude.json": json.dumps({"hasCompletedOnboarding": True, "projects": {repo: trusted}})},
        "mcp__cdp-index__{}",
        touch=Call("Read", {"file_path": f"{repo}/{FILE}"}),
    )


def codex(repo):
    path = INSTALLED / ".bin/codex"
    settings = f"""
        model = "gpt-5.5"
        model_provider = "scripted"
        model_providers.scripted = {{ name = "Scripted", base_url = "{URL}/v1", env_key = "KEY" }}
        analytics.enabled = false
        feedback.enabled = false
        check_for_update_on_startup = false
        features = {{ apps = false, plugins = false }}
        projects.'{repo}'.trust_level = "trusted"
    """
    patch = f"*** Begin Patch\n*** Update File: {FILE}\n@@\n-FARE = 4\n+FARE = 5\n*** End Patch\n"
    return Program(
        path,
        ["exec"],
        {"KEY": KEY},
        {".codex/config.toml": settings},
        "{}",
        namespace="mcp__cdp_index",
        touch=Call("apply_patch", patch),
        approve=[sys.executable, str(HERE / "trust_codex.py"), str(path)],
    )


def gemini(repo):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "telemetry": {"enabled": False},
    }
    return Program(
        INSTALLED / ".bin/gemini",
        ["--model", "gemini-2.5-flash", "--allowed-tools", "mcp_cdp-index_search", "--prompt"],
        {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL},
        {
            ".gemini/settings.json": json.dumps(settings),
            ".gemini/trustedFolders.json": json.dumps({repo: "TRUST_FOLDER"}),
        },
        "mcp_cdp-index_{}",
        touch=Call("read_file", {"file_path": FILE}),
        rules="GEMINI.md",
    )


def copilot(repo):
    return Program(
        INSTALLED / f"@github/copilot-{SYSTEM}/copilot",
        ["--disable-builtin-mcps", "--allow-tool", "cdp-index", "--prompt"],
        {
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "gpt-4.1",
            # This also turns its telemetry off.
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        },
        {".copilot/config.json": json.dumps({"trustedFolders": [repo]})},
        "cdp-index-{}",
        touch=Call("view", {"path": f"{repo}/{FILE}"}),
    )


def opencode(repo):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"apiKey": KEY, "baseURL": f"{URL}/v1"},
        "models": {"script": {}},
    }
    settings = {"model": "local/script", "provider": {"local": provider}, "share": "disabled"}
    unwanted = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    return Program(
        INSTALLED / f"opencode-{SYSTEM}/bin/opencode",
        ["run"],
        {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted},
        # Before it loads any plugin it installs a package, and would retry that for a minute.
        {".config/opencode/opencode.json": json.dumps(settings), ".npmrc": "offline=true\n"},
        "cdp-index_{}",
        touch=Call("read", {"filePath": f"{repo}/{FILE}"}),
    )


PROGRAMS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "copilot": copilot,
    "opencode": opencode,
}
