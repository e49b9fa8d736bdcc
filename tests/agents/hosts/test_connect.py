import json
import os
import subprocess
import sysconfig
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cdp_index import HostFile
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.agents.work.failures import log_failure
from cdp_index.interfaces.cli.commands.connect import connect as command
from cdp_index.interfaces.cli.frame import Invocation
from cdp_index.store.records import jsonc

HOSTS = ["claude-code", "codex", "cursor", "gemini"]
SKILL = "---\nname: deploy\ndescription: Ship a release.\n---\n\nTag it.\n"
SETTINGS = ".gemini/settings.json"


def connect(repo, *arguments):
    done = CliRunner().invoke(
        command,
        [*arguments, "--json", "-C", str(repo.path)],
        obj=Invocation(),
        catch_exceptions=False,
    )
    return json.loads(done.stdout)


def tree(repo):
    found = {path.relative_to(repo.path).as_posix(): path for path in repo.path.rglob("*")}
    return {
        name: path.is_file() and path.read_bytes()
        for name, path in found.items()
        if name.split("/")[0] != ".git"
    }


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])


@pytest.mark.parametrize("host", HOSTS)
def test_connecting_is_idempotent_portable_and_undone(repo, make_repo, host):
    assert all(file["diff"] for file in connect(repo, host, "--dry-run")["files"])
    assert tree(repo) == {}

    assert connect(repo, host)["ok"]
    written = tree(repo)
    connect(other := make_repo("elsewhere"), host)
    assert tree(other) == written
    everything = b"".join(filter(None, written.values())).decode()
    assert everything.count(f"cdp-index hook {host}") == len(PROFILES[host].hooks)
    assert {file["action"] for file in connect(repo, host)["files"]} == {"unchanged"}

    connect(repo, host, "--remove")
    assert tree(repo) == {}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        "\ufeff{ }\r\n",
        '{"theme":"a // b"}',
        '{\n  "mcpServers": {},\n  "hooks": {"SessionStart": []}\n}\n',
        '\ufeff// mine\r\n{\r\n\t"theme": "dark" // why, }\r\n\t/* last */\r\n}\r\n',
        "{\n    // nothing yet\n}",
        '{\n "hooks": {\n  "SessionStart": [{"hooks": [{"command": "mine"}]}]\n }\n}',
    ],
)
def test_settings_keep_every_byte_of_their_owner(repo, text):
    file = repo.write(SETTINGS, text)
    assert connect(repo, "Gemini-CLI")["ok"]
    written = file.read_bytes().decode()

    value = jsonc.loads(written)
    assert value["mcpServers"]["cdp-index"]["args"] == ["serve"]
    assert value["hooks"]["SessionStart"][-1]["hooks"][0]["timeout"] == 10_000
    rest = iter(written)
    assert all(character in rest for character in text)
    assert written.count("\r\n") == (written.count("\n") if "\r" in text else 0)
    connect(repo, "gemini", "--remove")
    assert file.read_bytes().decode() == text


@pytest.mark.parametrize("text", ["", "# mine", '\ufeff# c\r\n[mcp_servers.a]\r\nurl = "x"\r\n'])
def test_toml_and_instructions_keep_every_byte(repo, text):
    files = [repo.write(name, text) for name in (".codex/config.toml", "AGENTS.md")]
    assert "/hooks" in " ".join(connect(repo, "codex")["steps"])
    assert tomllib.loads(files[0].read_text("utf-8-sig"))["mcp_servers"]["cdp-index"]
    assert all(text.removeprefix("\ufeff").encode() in file.read_bytes() for file in files)
    connect(repo, "codex", "--remove")
    assert [file.read_bytes().decode() for file in files] == [text, text]


VALUES = st.recursive(
    st.integers() | st.text('/*"\\,}] a\n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.dictionaries(st.text("ab", max_size=2), VALUES), st.sampled_from([None, 1, "\t"]))
def test_remove_undoes_add(value, indent):
    text = json.dumps(value, indent=indent).replace("\n", " // c,\n")
    added = jsonc.add(text, ("x", "y", -1), 1)
    assert jsonc.loads(added) == value | {"x": {"y": [1]}}
    assert jsonc.remove(added, ("x", "y", 0)) == text


def test_later_edits_outlast_removal(repo):
    connect(repo, "gemini")
    value = json.loads((repo.path / SETTINGS).read_text())
    value["hooks"]["SessionStart"][0]["hooks"].append({"command": "mine"})
    repo.write(SETTINGS, json.dumps(value | {"theme": "dark"}, indent=4))
    repo.write("GEMINI.md", (repo.path / "GEMINI.md").read_text() + "Mine.\n")

    connect(repo, "gemini", "--remove")

    left = {"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}, "theme": "dark"}
    assert (repo.path / SETTINGS).read_text() == json.dumps(left, indent=4)
    assert (repo.path / "GEMINI.md").read_text() == "Mine.\n"


def test_a_shared_block_stays_while_a_host_needs_it(repo):
    repo.write("AGENTS.md", "# Ours\n")
    (repo.path / "CLAUDE.md").symlink_to("AGENTS.md")
    for host in HOSTS[:3]:
        connect(repo, host)
    for host in HOSTS[:3]:
        assert (repo.path / "AGENTS.md").read_text().count("cdp-index:start") == 1
        connect(repo, host, "--remove")
    assert tree(repo) == {"AGENTS.md": b"# Ours\n", "CLAUDE.md": b"# Ours\n"}


def test_two_worktrees_merge_without_a_conflict(repo, tmp_path):
    repo.write("CLAUDE.md", "# Ours\n")
    repo.commit()
    for each in (repo.worktree(tmp_path / "side"), repo):
        connect(each, "claude-code")
        each.commit(each.path.name)
    repo.git("merge", "side", "--no-edit")
    assert (repo.path / "CLAUDE.md").read_text().count("cdp-index:start") == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((".codex/hooks.json", each) for each in ["{", "[]", '{"hooks": 1}', "{} /* open"]),
        (".codex/hooks.json", '{"hooks": {"Stop": {}}}'),
        (".codex/hooks.json", '{"a": 1, "a": 2}'),
        (".codex/hooks.json", "{}".encode("utf-16")),
        pytest.param(".codex/hooks.json", "[" * 100_000, id="deep"),
        (".codex/config.toml", "a ="),
        (".codex/config.toml", "mcp_servers = {}"),
        ("AGENTS.md", "<!-- cdp-index:start -->\nMine."),
    ],
)
def test_a_file_that_does_not_parse_is_untouched_and_named(repo, name, content):
    before = repo.write(name, content).read_bytes()
    result = connect(repo, "codex")
    assert [file["path"] for file in result["files"] if file["action"] != "created"] == [name]
    assert not result["ok"] and (repo.path / name).read_bytes() == before


def test_a_link_out_of_the_repository_is_not_followed(repo, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (repo.path / ".gemini").symlink_to(outside)
    assert "symbolic link" in connect(repo, "gemini")["files"][0]["note"]
    assert list(outside.iterdir()) == []


def test_claude_desktop_gets_absolute_paths_for_each_repository(repo, make_repo, home):
    other = make_repo("again/repo")
    for each in (repo, other):
        connect(each, "Claude Desktop")
    [file] = home.rglob("claude_desktop_config.json")
    servers = json.loads(file.read_text())["mcpServers"].values()
    assert [server["args"][-1] for server in servers] == [str(repo.path), str(other.path)]
    assert all(os.path.isabs(server["command"]) for server in servers) and tree(repo) == {}
    for each in (repo, other):
        connect(each, "claude-desktop", "--remove")
    assert not file.exists()


def test_a_missing_executable_is_named_and_cannot_block_gemini(repo, kb, monkeypatch, tmp_path):
    kb.status()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "empty"))
        assert "not on PATH" in connect(repo, "gemini")["steps"][0]
        hook = json.loads((repo.path / SETTINGS).read_text())["hooks"]["BeforeAgent"][0]["hooks"][0]
        assert subprocess.run(hook["command"], shell=True, capture_output=True).returncode == 0
        assert any("not on PATH" in f.message and not f.ok for f in kb.doctor().findings)


def test_doctor_runs_the_server_and_a_hook(repo, kb, installed):
    connect(repo, "cursor")
    findings = [(f.ok, f.message) for f in kb.doctor().findings if f.check in ("cursor", "hooks")]
    assert findings == [
        (True, "The MCP server in .cursor/mcp.json answers."),
        (True, "The hook in .cursor/hooks.json answers."),
    ]


def test_doctor_never_runs_what_connect_would_not_write(repo, kb, installed):
    connect(repo, "gemini")
    text = (repo.path / SETTINGS).read_text().replace("; exit 0", "; touch ran")
    repo.write(SETTINGS, text.replace('"serve"', '"init"'))
    messages = [f.message for f in kb.doctor().findings if f.check == "gemini"]
    assert "was not run" in messages[0] and "nothing of it was run" in messages[1]
    assert not {"ran", "knowledge.json"} & tree(repo).keys()


def test_doctor_shows_failed_hooks_until_they_are_cleared(repo, kb):
    log_failure(repo.path / ".git" / "cdp-index", "codex", "Stop", "The disk is full.")
    assert "disk is full" in kb.doctor().findings[-1].message and not kb.doctor().ok
    assert kb.doctor(fix=True).ok and kb.doctor().ok


@pytest.mark.parametrize(
    ("host", "kept_in", "read_in"),
    [("claude-code", ".agents", ".claude"), ("codex", ".claude", ".agents")],
)
def test_skills_come_and_go_with_the_host(repo, kb, host, kept_in, read_in):
    repo.write(f"{kept_in}/skills/deploy/SKILL.md", SKILL)
    pointer = f"{read_in}/skills/deploy/SKILL.md"
    kb.skills.list()
    before = tree(repo)

    assert kb.connect(host, dry_run=True).files[-1] == HostFile(pointer, "created")
    assert not (repo.path / pointer).exists()
    kb.connect(host)
    assert f"{kept_in}/skills/deploy/SKILL.md" in (repo.path / pointer).read_text()
    assert {file.action for file in kb.connect(host).files} == {"unchanged"}
    kb.connect(host, remove=True)
    assert tree(repo).keys() == before.keys()


def test_a_pointer_stays_while_another_host_reads_it(repo, kb):
    repo.write(".claude/skills/deploy/SKILL.md", SKILL)
    kb.connect("codex")
    kb.connect("gemini")

    assert "gemini" in kb.connect("codex", remove=True).files[-1].note
    assert (repo.path / ".agents/skills/deploy/SKILL.md").exists()
    kb.connect("gemini", remove=True)
    assert not (repo.path / ".agents").exists()
