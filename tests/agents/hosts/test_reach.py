"""What a connected host still gets: the team's rules, the server's variables, and every folder."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib

import anyio
import pytest
from mcp import Client, StdioServerParameters

import cdp_index
from cdp_index.agents.hosts.entries import INSTRUCTIONS
from cdp_index.agents.hosts.variables import drop_empty

CONFIG = ".codex/config.toml"
FIRST_RELEASE = {
    "codex": (CONFIG, '[mcp_servers.cdp-index]\ncommand = "cdp-index"\nargs = ["serve"]\n'),
    "gemini": (
        ".gemini/settings.json",
        '{"mcpServers": {"cdp-index": {"command": "cdp-index", "args": ["serve"]}}}',
    ),
}
KEYED = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1"}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])


def faults(kb, host, **options):
    return [f.message for f in kb.doctor(**options).findings if f.check == host and not f.ok]


def test_the_teams_rules_keep_loading(repo, kb):
    repo.write("AGENTS.md", "Use tabs.\n")
    kb.connect("claude-code")
    file = repo.path / "CLAUDE.md"
    assert "\n@AGENTS.md\n" in file.read_text()
    kb.connect("claude-code", remove=True)
    assert not file.exists()

    kb.connect("claude-code")
    repo.write("CLAUDE.md", INSTRUCTIONS)
    assert faults(kb, "claude-code") == ["CLAUDE.md keeps the host from reading AGENTS.md."]
    assert not faults(kb, "claude-code", fix=True)
    repo.write("CLAUDE.md", file.read_text() + "Ours.\n")
    kb.connect("claude-code")
    assert "\n@AGENTS.md\n" in file.read_text()


@pytest.mark.parametrize("own", ["CLAUDE.md", ".claude/CLAUDE.md"])
def test_a_team_with_both_files_gets_no_import(repo, kb, own):
    repo.write("AGENTS.md", "Use tabs.\n")
    repo.write(own, "Use spaces.\n")
    kb.connect("claude-code")
    assert "@AGENTS.md" not in (repo.path / "CLAUDE.md").read_text()


@pytest.mark.parametrize("host", FIRST_RELEASE)
@pytest.mark.parametrize("section", ["embedding", "ai"])
def test_a_key_is_passed_by_name_once_it_is_trusted(repo, kb, monkeypatch, host, section):
    monkeypatch.setenv("MY_KEY", "its-value")
    repo.write("knowledge.json", json.dumps({section: KEYED | {"api_key_env": "MY_KEY"}}))
    file = repo.path / FIRST_RELEASE[host][0]
    kb.connect(host)
    assert "MY_KEY" not in file.read_text()

    kb.trust.approve(kb.trust.pending())
    assert "would not get MY_KEY" in faults(kb, host)[0]
    assert not faults(kb, host, fix=True)
    assert "MY_KEY" in file.read_text() and "its-value" not in file.read_text()
    kb.trust.revoke()
    assert {each.action for each in kb.connect(host).files} == {"unchanged"}
    kb.connect(host, remove=True)
    assert not file.exists()


@pytest.mark.parametrize("host", FIRST_RELEASE)
@pytest.mark.parametrize("update", [False, True])
def test_entries_of_the_first_release_are_updated_and_removed(repo, kb, host, update):
    file = repo.write(*FIRST_RELEASE[host])
    if update:
        kb.connect(host)
        assert "CDP_INDEX_AUTHOR" in file.read_text()
    kb.connect(host, remove=True)
    assert not file.exists()


@pytest.mark.parametrize("host", FIRST_RELEASE)
def test_an_entry_of_the_first_release_is_no_fault(repo, kb, monkeypatch, host):
    monkeypatch.setenv("CDP_INDEX_AUTHOR", "Ann")
    repo.write(*FIRST_RELEASE[host])
    found = [each for each in kb.doctor().findings if each.check == host]

    assert all(each.ok for each in found)
    assert any("would not get" in each.message for each in found)


def test_an_unset_variable_does_not_arrive_empty(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "")
    monkeypatch.setenv("HF_HOME", "there")
    drop_empty()
    assert "SSL_CERT_FILE" not in os.environ and os.environ["HF_HOME"] == "there"


@pytest.mark.parametrize(
    ("own", "wait"), [("", 10_000), ("mcp_optional_startup_grace_ms = 5\n", 5)]
)
def test_codex_waits_for_the_server_without_requiring_it(repo, kb, own, wait):
    file = repo.write(CONFIG, text := f"#:schema x\n{own}[features]\napps = false\n")
    kb.connect("codex")
    settings = tomllib.loads(file.read_text())
    assert settings["mcp_optional_startup_grace_ms"] == wait
    assert "required" not in settings["mcp_servers"]["cdp-index"]
    assert file.read_text().startswith("#:schema")
    repo.write(CONFIG, file.read_text().replace('", "', '",\n  "').replace('"]', '",\n]'))
    kb.connect("codex", remove=True)
    assert file.read_text() == text


@pytest.mark.parametrize("host", ["claude-code", "codex", "cursor", "gemini"])
def test_a_user_is_connected_from_anywhere(kb, home, tmp_path, host):
    (plain := tmp_path / "plain").mkdir()

    def files():
        return {path for path in home.rglob("*") if path.suffix in (".json", ".toml")}

    with cdp_index.open(plain) as outside:
        before = files()
        planned = outside.connect(host, user=True, dry_run=True)
        assert files() == before
        assert outside.connect(host, user=True).ok
        written = files() - before
        assert {str(path) for path in written} == {each.path for each in planned.files}
        found = [f.message for f in kb.doctor().findings if f.check == host]
        assert len(found) == 2 and all(each.endswith("answers.") for each in found)
        outside.connect(host, user=True, remove=True)
    assert not written & files() and not list(plain.iterdir())


def test_the_users_server_has_tools_only_in_a_repository(repo, home, tmp_path):
    async def tools(folder):
        args = ["-m", "cdp_index", "serve", "--only-repository"]
        start = StdioServerParameters(
            command=sys.executable, args=args, cwd=folder, env=dict(os.environ)
        )
        async with Client(start) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    (plain := tmp_path / "plain").mkdir()
    assert "search" in anyio.run(tools, repo.write("src/a.py", "").parent)
    before = set(home.rglob("*"))
    assert anyio.run(tools, plain) == []
    assert not list(plain.iterdir()) and set(home.rglob("*")) == before


def test_the_users_hook_leaves_an_event_to_the_projects_trusted_one(repo, kb, home):
    def reply(session):
        event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(repo.path)}
        command = ["cdp-index", "hook", "codex", "--user"]
        return subprocess.check_output(command, input=json.dumps(event), cwd=repo.path, text=True)

    kb.memory.remember("Invoices are stored in Postgres.", type="constraint")
    kb.connect("codex", user=True)
    kb.connect("codex")
    assert "Postgres" in reply("untrusted")
    key = json.dumps(f"{repo.path / '.codex' / 'hooks.json'}:session_start:0:0")
    with (home / CONFIG).open("a") as config:
        config.write(f'[hooks.state.{key}]\ntrusted_hash = "x"\n')
    assert reply("trusted") == "{}\n"
