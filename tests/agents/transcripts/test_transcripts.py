import hashlib
import json
import os
import re
import sys

import pytest
from talking import call_tools

import cdp_index
from cdp_index.interfaces.cli.app import run
from cdp_index.interfaces.mcp.tools import reading_tools, select_tools

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture(autouse=True)
def only_scratch_logs(monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    monkeypatch.delenv("CODEX_HOME", raising=False)
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)


@pytest.fixture
def on(kb):
    kb.transcripts.enable()
    return kb.transcripts


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def turn(folder, content, role="user", **more):
    message = {"role": role, "content": content}
    return {"type": role, "cwd": str(folder), "sessionId": "s-1", "message": message, **more}


def claude(home, folder, *turns, name="s-1"):
    project = re.sub(r"[^A-Za-z0-9]", "-", str(folder))
    records = (turn(folder, each) if isinstance(each, str) else each for each in turns)
    return write(home / ".claude/projects" / project / f"{name}.jsonl", *records)


def codex(home, folder, *said, name="a"):
    def item(role, text):
        content = [{"type": "input_text", "text": text}]
        payload = {"type": "message", "role": role, "content": content}
        return {"type": "response_item", "payload": payload}

    return write(
        home / f".codex/sessions/2026/01/02/rollout-{name}.jsonl",
        {"type": "session_meta", "payload": {"id": name, "cwd": str(folder)}},
        *(item(*each) for each in said),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "quokka event"}},
    )


def gemini_header(folder):
    return {"sessionId": "g", "projectHash": hashlib.sha256(bytes(folder)).hexdigest()}


def found(transcripts, query="quokka", **options):
    return sorted(each.text for each in transcripts.search(query, **options).messages)


def test_nothing_is_indexed_without_consent_and_nothing_is_left_after(kb, repo, home, tmp_path):
    log = claude(home, repo.path, "quokka")
    with pytest.raises(cdp_index.RefusedError, match="transcripts enable"):
        kb.transcripts.search("quokka")
    assert not kb.transcripts.status().enabled
    assert not list(repo.path.rglob("transcripts.sqlite*"))

    assert kb.transcripts.enable().messages == {"claude-code": 1}
    assert repo.git("status", "--porcelain") == ""
    assert not kb.search("quokka", mode="lexical").hits
    assert kb.forget(kb.memory.remember("Ports are even").id).transcripts
    kb.backup(tmp_path / "backup")
    repo.commit()
    with cdp_index.open(repo.clone(tmp_path / "clone").path) as clone:
        assert not clone.transcripts.enabled

    repo.write(".git/cdp-index/transcripts.sqlite-wal", "left by a crash")
    assert not kb.transcripts.disable().enabled
    assert not list(tmp_path.rglob("transcripts.sqlite*"))
    assert log.exists()


def test_only_redacted_prose_is_stored(on, repo, home):
    blocks = [
        {"type": "thinking", "thinking": "wombat"},
        {"type": "tool_use", "input": {"text": "wombat"}},
        {"type": "tool_result", "content": "wombat", "text": "wombat"},
        {"type": "text", "text": f"quokka uses {TOKEN}"},
    ]
    log = claude(
        home,
        repo.path,
        {"type": "novel", "text": "wombat"},
        turn(repo.path, blocks, "assistant", timestamp="2026-01-02T04:00:00.123+01:00"),
        "<system-reminder>\nwombat\n</system-reminder>quokka asked",
        "quokka: what is a <system-reminder> tag? \ud83d",
        "<local-command-stdout>wombat, never closed",
        turn(repo.path, "wombat", isMeta=True),
    )
    assert found(on) == [
        "quokka asked",
        "quokka uses [secret]",
        "quokka: what is a <system-reminder> tag? ?",
    ]
    [hit] = on.search("quokka", role="assistant").messages
    assert (hit.path, hit.line, hit.said_at) == (str(log), 2, "2026-01-02T03:00:00Z")
    assert [each.line for each in on.show(hit.reference, around=1).messages] == [2, 3]
    assert on.show("s-1").messages == on.show(str(log)).messages
    stored = b"".join(each.read_bytes() for each in repo.path.rglob("transcripts.sqlite*"))
    assert b"quokka" in stored
    assert b"wombat" not in stored and TOKEN[4:14].lower().encode() not in stored.lower()


def test_worktrees_count_and_neighbours_and_nested_repositories_do_not(on, repo, home, make_repo):
    repo.commit()
    tree = repo.worktree(repo.path.parent / "tree")
    claude(home, tree.path, "quokka in a worktree")
    claude(home, repo.path / "src", "quokka in a subfolder")
    for other in (make_repo("repo-two"), make_repo("repo/vendor")):
        claude(home, other.path, "quokka elsewhere")
        codex(home, other.path, ("user", "quokka elsewhere"), name=other.path.name)
        said = {"id": "1", "type": "user", "content": "quokka elsewhere"}
        chat = home / f".gemini/tmp/{other.path.name}/chats/session-1.jsonl"
        write(chat, gemini_header(other.path), said)
    for _ in range(2):
        assert found(on) == ["quokka in a subfolder", "quokka in a worktree"]
    with cdp_index.open(tree.path) as there:
        assert found(there.transcripts) == found(on)


def test_growing_rewritten_and_deleted_logs(on, repo, home):
    log = claude(home, repo.path, "quokka one")
    line = json.dumps(turn(repo.path, "quokka two")) + "\n"
    for part, expected in ((line[:30], ["quokka one"]), (line[30:], ["quokka one", "quokka two"])):
        with log.open("a") as file:
            file.write(part)
        os.utime(log, (1, 1))
        assert found(on) == found(on) == expected
    assert [each.line for each in on.show("s-1").messages] == [1, 2]
    claude(home, repo.path, "quokka uno", "quokka two", "quokka three")
    claude(home, repo.path, "quokka uno", name="resumed")
    assert found(on) == ["quokka three", "quokka two", "quokka uno"]
    log.unlink()
    assert found(on) == ["quokka uno"]
    repo.write(".git/cdp-index/transcripts.sqlite", "damage" * 1000)
    assert found(on) == ["quokka uno"]


def test_bad_lines_are_named_and_the_rest_is_read(on, repo, home):
    log = claude(home, repo.path)
    first, last = (json.dumps(turn(repo.path, f"quokka {n}")).encode() for n in (1, 2))
    odd = json.dumps({"type": ["user"], "cwd": 3, "message": 4}).encode()
    lines = [b"\xef\xbb\xbf" + first, b"", b"{no", b"[" * 99999, b"x" * 17_000_000, odd, last, b""]
    log.write_bytes(b"\r\n".join(lines))
    assert sorted(each.line for each in on.search("quokka").messages) == [1, 7]
    [problem] = on.status().problems
    assert (problem.path, problem.line, problem.message[-3:]) == (str(log), 3, " 3.")


def test_codex_plain_and_compressed(on, repo, home):
    log = codex(
        home,
        repo.path,
        ("developer", "quokka rules"),
        ("user", "<environment_context>quokka</environment_context>"),
        ("user", "# AGENTS.md instructions for /x\n\nquokka"),
        ("assistant", "quokka said"),
    )
    assert found(on, host="codex") == ["quokka said"]
    packed = log.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(log.read_bytes()))
    log.unlink()
    log.with_name("rollout-cut.jsonl.zst").write_bytes(packed.read_bytes()[:20])
    for _ in range(2):
        result = on.search("quokka")
        assert [(each.path, each.line) for each in result.messages] == [(str(packed), 5)]
        assert [os.path.basename(p.path) for p in result.problems] == ["rollout-cut.jsonl.zst"]


def test_gemini_is_replayed(on, repo, home):
    def said(id, text, type="user"):
        return {"id": id, "type": type, "content": [{"text": f"quokka {text}"}]}

    chat = home / ".gemini/tmp/repo/chats/session-1.jsonl"
    thought = {"id": "5", "type": "gemini", "content": [{"text": "quokka", "thought": True}]}
    records = [gemini_header(repo.path), said("1", "a"), said("2", "b"), said("3", "c")]
    for more, expected in (
        ([said("1", "edited"), said("4", "notice", "info"), thought], ["b", "c", "edited"]),
        ([{"$rewindTo": "2"}, {"$set": {"summary": "quokka"}}], ["edited"]),
        ([{"$set": {"messages": [said("9", "reset", "gemini")]}}], ["reset"]),
    ):
        records += more
        write(chat, *records)
        assert found(on) == [f"quokka {each}" for each in expected]
    old = gemini_header(repo.path) | {"messages": [said("m", "older")]}
    chat.with_name("session-0.json").write_text(json.dumps(old, indent=2))
    assert [each.line for each in on.search("older").messages] == [6]


def test_gemini_is_patched_in_its_own_home(on, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "moved"))
    said = ({"id": name, "type": "user", "content": f"quokka {name}"} for name in "abcd")
    updates = [{"id": "b", "content": [{"text": "quokka B"}]}, {"id": "c", "toolCalls": []}, 7]
    write(
        tmp_path / "moved/.gemini/tmp/repo/chats/session-1.jsonl",
        gemini_header(repo.path),
        *said,
        {"$patch": {"id": "a", "content": "quokka A"}},
        {"$patch": {"updates": updates, "removeIds": ["d", {}], "orderIds": ["c", "b", "x"]}},
    )

    assert [each.text[-1] for each in on.show("g").messages] == ["A", "c", "B"]


def test_codex_s_compaction_summary_is_not_prose(on, repo, home):
    handed_on = "Another language model started to solve this problem and produced quokka"
    log = codex(home, repo.path, ("assistant", "quokka said"), ("user", handed_on))
    payload = {"type": "message", "role": "assistant", "content": "quokka summary"}
    summary = {"type": "response_item", "payload": payload, "metadata": {"compaction_output": True}}
    log.write_text(log.read_text() + json.dumps(summary) + "\n")

    assert found(on) == ["quokka said"]


def test_any_text_is_a_query(on, repo, home):
    claude(home, repo.path, "quokka parseHeader 東京都", "quokka wombat", "x " * 999 + "numbat")
    for query in ("", '"', "NEAR(", "* AND", "a:b -", "\0\ud800", '"" -"'):
        assert found(on, query) == []
    assert found(on, "quokka -wombat") == found(on, "header") == found(on, "京都") != []
    assert found(on, 'parseHeader "quokka wombat"') == ["quokka wombat"]
    [cut] = found(on, "numbat")
    assert cut.endswith("numbat") and len(cut) < 400


def test_command_line(repo, home, capsys, monkeypatch):
    monkeypatch.chdir(repo.path)
    log = claude(home, repo.path, "quokka \x1b[2J")
    assert run(["transcripts", "enable"]) == 1
    assert run(["transcripts", "enable", "--yes"]) == 0
    assert run(["transcripts", "search", "quokka", "-wombat"]) == 0
    out = capsys.readouterr().out
    assert f"{log}:1" in out and "\x1b" not in out
    assert run(["transcripts", "show", "s-1:9"]) == 1


@pytest.mark.parametrize("audience", ["private", "internal", "public"])
def test_only_the_owners_agent_is_answered(on, repo, home, audience):
    claude(home, repo.path, "quokka said")

    with cdp_index.open(repo.path, audience=audience) as kb:
        (reply,) = call_tools(
            kb, select_tools(["transcripts"]), ("transcripts", {"query": "quokka"})
        )
        assert ("quokka said" in reply.model_dump_json()) == (audience == "private")
    with pytest.raises(cdp_index.UsageError):
        reading_tools(["transcripts"])
