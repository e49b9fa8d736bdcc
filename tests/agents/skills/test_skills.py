import json
import shutil

import pytest
from talking import results

import cdp_index
from cdp_index.interfaces.cli.app import run
from cdp_index.interfaces.mcp.tools import select_tools

FOLDER = ".agents/skills/keys"
POINTER = ".claude/skills/keys/SKILL.md"
TEXT = "---\nname: keys\ndescription: Rotate the quokka keys.\n---\nStep one.\n"
ECHO = "import json, sys, sibling\nprint(json.dumps(sys.argv[1:]))\n"


@pytest.fixture
def keys(repo):
    repo.write(f"{FOLDER}/SKILL.md", TEXT)
    repo.write(f"{FOLDER}/scripts/echo.py", ECHO)
    repo.write(f"{FOLDER}/scripts/sibling.py", "")
    return repo.path / FOLDER


def approve(kb):
    kb.trust.approve(kb.trust.pending())


def actions(changes):
    return [(each.path, each.action) for each in changes]


def test_create_reads_back_and_never_overwrites(kb):
    description = 'Say "no": #1 way, 東京'
    kb.skills.create("123", description, "Do it.")
    shown = kb.skills.show("123")
    assert (shown.description, shown.text.strip()) == (description, "Do it.")
    assert "cdp-index context" in kb.skills.show(kb.skills.create("cdp-index").name).text
    for name, about in (("123", "Again"), ("../up", "x"), ("a--b", "x"), ("empty", " ")):
        with pytest.raises(cdp_index.CdpIndexError):
            kb.skills.create(name, about)
    with pytest.raises(cdp_index.SensitiveError):
        kb.skills.create("leak", "Log in", "ghp_" + "a1B2c3D4e5" * 4)
    assert [each.name for each in kb.skills.list().skills] == ["123", "cdp-index"]


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("No header", 1, "frontmatter"),
        ("---\ndescription: x\nname: other\n---\n", 3, "folder is bad"),
        ("---\nname: bad\ndescription: " + "x" * 1025 + "\n---\n", 3, "1,024"),
        ("---\nname: bad\ndescription: x\nmetadata:\n  v: 1\n---\n", 4, "metadata"),
        ("---\nname: bad\ndescription: a: b\n---\n", 3, "YAML"),
        (b"---\nname: bad\ndescription: \xe9\n---\n", 3, "UTF-8"),
    ],
)
def test_an_invalid_skill_is_named_and_stops_no_other(kb, repo, keys, text, line, says):
    repo.write(".claude/skills/bad/SKILL.md", text)
    listed = kb.skills.list()
    [problem] = listed.problems
    assert [each.name for each in listed.skills] == ["keys"]
    assert problem.line == line and says in problem.message
    with pytest.raises(cdp_index.InputError, match=f"SKILL.md:{line}"):
        kb.skills.show("bad")


def test_copies_are_listed_once_however_they_were_saved(kb, repo, keys):
    repo.write(".cursor/skills/keys/SKILL.md", "\ufeff" + TEXT.replace("\n", "\r\n"))
    (repo.path / ".gemini").mkdir()
    (repo.path / ".gemini/skills").symlink_to("../.agents/skills")
    listed = kb.skills.list()
    assert ([each.path for each in listed.skills], listed.problems) == ([f"{FOLDER}/SKILL.md"], [])
    repo.write(POINTER, TEXT + "More.")
    assert [each.path for each in kb.skills.list().problems] == [POINTER]


def test_install_is_idempotent_portable_and_found_once(kb, repo, keys):
    assert actions(kb.skills.install(dry_run=True)) == [(POINTER, "created")]
    assert not (repo.path / ".claude").exists()
    assert actions(kb.skills.install()) == [(POINTER, "created")]
    pointer = (repo.path / POINTER).read_text()
    assert str(repo.path) not in pointer and f"{FOLDER}/SKILL.md" in pointer
    repo.write(POINTER, pointer.replace("\n", "\r\n"))
    assert actions(kb.skills.install(["claude-code"])) == [(POINTER, "unchanged")]
    hits = kb.search("quokka", mode="lexical").hits
    assert [(hit.path, hit.type, hit.title) for hit in hits] == [
        (f"{FOLDER}/SKILL.md", "skill", "keys")
    ]
    shutil.rmtree(keys)
    assert actions(kb.skills.install()) == [(POINTER, "deleted")]


def test_a_pointer_for_one_host_survives_installing_another(kb, repo):
    repo.write(POINTER, TEXT)
    assert actions(kb.skills.install()) == [(f"{FOLDER}/SKILL.md", "created")]
    assert kb.skills.install(["cursor"]) == []
    assert kb.skills.show("keys").path == POINTER
    assert actions(kb.skills.install(remove=True)) == [(f"{FOLDER}/SKILL.md", "deleted")]


def test_install_spares_the_users_files_and_follows_no_link(kb, repo, keys, tmp_path):
    kb.skills.install()
    edited = (repo.path / POINTER).read_text().replace("Rotate", "Turn")
    repo.write(POINTER, edited)
    assert actions(kb.skills.install()) == [(POINTER, "kept")]
    assert kb.skills.install(remove=True) == []
    assert (repo.path / POINTER).read_text() == edited
    shutil.rmtree(repo.path / ".claude")
    (tmp_path / "outside").mkdir()
    (repo.path / ".claude").symlink_to(tmp_path / "outside")
    assert actions(kb.skills.install()) == [(POINTER, "kept")]
    assert not list((tmp_path / "outside").iterdir())


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "scripts/sibling.py").write_text("#"),
        lambda folder: (folder / "SKILL.md").write_text(TEXT + "More."),
        lambda folder: (folder / ".hidden").touch(),
        lambda folder: (folder / "scripts/echo.py").chmod(0o755),
        lambda folder: (folder / "link").symlink_to("SKILL.md"),
    ],
)
def test_a_script_runs_only_while_the_folder_is_as_approved(kb, keys, change):
    arguments = ["a b", "$(echo x); *", "--flag"]
    with pytest.raises(cdp_index.UntrustedError):
        kb.skills.run("keys", "echo.py")
    approve(kb)
    for _ in range(2):
        assert json.loads(kb.skills.run("keys", "echo.py", arguments).stdout) == arguments
    change(keys)
    assert not kb.skills.show("keys").approved
    with pytest.raises(cdp_index.RefusedError):
        kb.skills.run("keys", "echo.py")


def test_only_the_skills_own_scripts_can_be_named(kb, repo, keys):
    outside = repo.write("outside.py", "")
    approve(kb)
    for script in (None, "../../../../outside.py", str(outside), "SKILL.md", "scripts/../SKILL.md"):
        with pytest.raises(cdp_index.NotFoundError):
            kb.skills.run("keys", script)


def test_time_and_output_are_bounded(kb, repo, keys):
    repo.write(f"{FOLDER}/scripts/slow", "#!/bin/sh\nsleep 600 &\nwait\n")
    repo.write(f"{FOLDER}/scripts/loud.py", "print('x' * 9_000_000)\nraise SystemExit(3)")
    approve(kb)
    slow, loud = kb.skills.run("keys", "slow", timeout=0.1), kb.skills.run("keys", "loud.py")
    assert (slow.timed_out, slow.exit_code) == (True, None)
    assert (loud.truncated, len(loud.stdout), loud.exit_code) == (True, 64_000, 3)


def test_command_line(repo, keys, capsys, monkeypatch):
    monkeypatch.chdir(repo.path)
    command = ["skill", "run", "keys", "--script", "echo.py", "--", "--json"]
    assert run(command) == 1
    assert run(["trust", "--yes"]) == 0
    for each in (command, ["skill", "list"], ["skill", "show", "keys"], ["skill", "install"]):
        assert run(each) == 0
    out = capsys.readouterr().out
    assert '["--json"]' in out and "scripts approved" in out and "Step one." in out


def test_an_agent_cannot_approve_or_read_past_its_audience(repo, keys):
    hidden = "---\nname: wombat\ndescription: Secret.\nvisibility: private\n---\n"
    repo.write(".agents/skills/wombat/SKILL.md", hidden)

    new = {"name": "new", "description": "Made by an agent.", "text": "Go."}
    calls = [("run_skill", {"name": "keys", "script": "echo.py"}), ("skills", {"name": "wombat"})]
    with cdp_index.open(repo.path, audience="internal") as kb:
        calls += [("create_skill", new), ("skills", {})]
        ran, shown, _, listed = results(kb, select_tools(["skills"]), *calls)
    assert (ran["error"]["code"], shown["error"]["code"]) == ("untrusted", "not_found")
    assert [each["name"] for each in listed["skills"]] == ["keys", "new"]
