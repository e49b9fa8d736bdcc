import apsw
import pytest
from hooked import context, prompt, send, touch

import cdp_index
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.answers.context.tokens import count_tokens

RETRIES = "The payment client retries three times."
QUESTION = "How does the payment client handle retries?"


def age(repo, table, column, by):
    db = apsw.Connection(str(repo.path / ".git/cdp-index/sessions.sqlite"))
    db.execute(f"UPDATE {table} SET {column} = strftime('%Y-%m-%dT%H:%M:%fZ', 'now', ?)", (by,))
    db.close()


def local_bytes(repo):
    files = [*repo.path.glob(".git/cdp-index/**/*"), *repo.path.glob(".cdp-index/*")]
    return b"".join(file.read_bytes() for file in files if file.is_file())


@pytest.mark.parametrize("host", PROFILES)
def test_a_session_opens_within_the_limit_and_gets_the_handoff_once(repo, kb, host):
    rules = (f'{{"text": "Never rename table t{n}x.", "type": "constraint"}}' for n in range(200))
    kb.memory.import_(list(rules))
    kb.work.start("Something else", done="語" * 2000)
    kb.work.handoff("Finish the importer", done="語" * 2000, next="word " * 400)
    event = PROFILES[host].hooks[0].name
    first = context(repo, event, host=host)

    assert "Never rename" in first and "Finish the importer" in first
    assert len(first) <= 8000 and count_tokens(first) <= 2000
    assert "importer" not in context(repo, event, host=host, session="two")


def test_a_prompt_gets_a_confident_match_once_until_compaction(repo, kb):
    kb.memory.remember(RETRIES)
    kb.memory.remember("The office plants are watered weekly.")

    assert prompt(repo, "Rename the client variable in this loop") == ""
    said = prompt(repo, f"Good morning, thanks for yesterday's lovely refactoring. {QUESTION}")
    assert RETRIES in said and "plants" not in said
    assert prompt(repo, QUESTION) == ""
    assert RETRIES in prompt(repo, QUESTION, session="two")
    send(repo, "SessionStart", source="compact")
    assert RETRIES in prompt(repo, QUESTION)


def test_a_prompt_does_not_repeat_the_pack_but_tells_of_a_new_dispute(repo, kb):
    kb.memory.remember(RETRIES, type="constraint")
    assert RETRIES in context(repo, "SessionStart")
    assert prompt(repo, QUESTION) == ""

    kb.memory.remember("The payment client retries five times.")
    said = prompt(repo, QUESTION)
    assert "three times" in said and "five times" in said


def test_a_file_brings_up_what_is_known_once(repo, kb):
    repo.write("src/pay.py", "RETRIES = 3\n")
    repo.write("docs/decisions/0001-cents.md", "# Use cents\n\n`src/pay.py` counts in cents.\n")
    kb.memory.remember(RETRIES, evidence="src/pay.py")

    assert touch(repo, "src/other.py") == touch(repo, "../outside.py") == ""
    said = touch(repo, "src/pay.py")
    assert RETRIES in said and "counts in cents" in said
    assert touch(repo, "src/pay.py") == ""
    assert RETRIES in touch(repo, "src/pay.py", agent_id="subagent")
    patch = {"command": "*** Begin Patch\r\n*** Update File: src/pay.py\r\n@@\r\n*** End Patch"}
    fields = {"tool_name": "apply_patch", "tool_input": patch, "session": "two"}
    assert RETRIES in context(repo, "PostToolUse", host="codex", **fields)


def test_an_edit_that_outdates_an_atom_says_so(repo, kb):
    repo.write("net.py", "TIMEOUT = 30\n")
    kb.memory.remember("Requests time out after 30 seconds.", evidence="net.py#TIMEOUT")
    repo.write("net.py", "TIMEOUT = 60\n")

    assert "needs review" in touch(repo, "net.py")


def test_pulled_memory_and_the_file_in_hand_are_caught_up(repo, kb, tmp_path):
    repo.commit()
    kb.build(embed=False)
    clone = repo.clone(tmp_path / "clone")
    assert prompt(clone, QUESTION) == ""
    kb.memory.remember(RETRIES)
    repo.write("docs/new.md", "# Ledger\n\nThe ledger is reconciled nightly.\n")
    repo.commit()
    clone.git("pull")

    assert RETRIES in prompt(clone, QUESTION)
    assert prompt(clone, "When is the ledger reconciled nightly?") == ""
    touch(clone, "docs/new.md")
    assert "docs/new.md" in prompt(clone, "When is the ledger reconciled nightly?")


def test_a_document_made_private_since_it_was_indexed_is_not_given(repo, kb):
    text = "# Ledger\n\nThe ledger is reconciled nightly.\n"
    repo.write("ledger.md", text)
    kb.build(embed=False)
    repo.write("ledger.md", f"---\nvisibility: private\n---\n{text}")

    assert prompt(repo, "Is the ledger reconciled nightly?") == ""


def test_uncommitted_memory_is_mentioned_once_and_forces_no_turn(repo, kb):
    assert send(repo, "Stop") == {}
    kb.memory.remember(RETRIES)

    assert list(send(repo, "Stop")) == ["systemMessage"]
    assert send(repo, "Stop") == {}
    repo.commit()
    assert send(repo, "Stop", session="two") == {}


@pytest.mark.parametrize(
    ("host", "event", "fields"),
    [("claude-code", "StopFailure", {}), ("cursor", "stop", {"status": "error"})],
)
def test_a_session_that_fails_hands_over_once(repo, kb, host, event, fields):
    kb.work.start("Add an export", next="Quote commas")
    repo.write("export.py", "")
    repo.write(".env", "")
    send(repo, event, host=host, **fields)
    said = context(repo, "SessionStart", session="two")
    send(repo, event, host=host, **fields)

    assert "session that failed" in said and "Quote commas" in said
    assert "export.py" in said and ".env" not in said
    assert kb.work.take() is None


def test_a_failure_neither_replaces_a_stated_handoff_nor_outlives_a_recovery(repo, kb):
    send(repo, "StopFailure")
    send(repo, "Stop")
    assert kb.work.take() is None

    kb.work.handoff("Finish the importer")
    send(repo, "StopFailure")
    assert kb.work.take().reason == "stated"


def test_an_abandoned_session_is_recovered_and_then_expires(repo, kb):
    kb.memory.remember(RETRIES)
    repo.write("export.py", "")
    prompt(repo, QUESTION)
    send(repo, "Stop")
    send(repo, "Stop", session="clean")
    send(repo, "SessionEnd", session="clean", reason="other")
    assert kb.work.list().handoff is None

    age(repo, "sessions", "seen_at", "-3 hours")
    assert "abandoned" in context(repo, "SessionStart", session="two")
    assert kb.work.take() is None
    age(repo, "sessions", "seen_at", "-3 days")
    kb.work.list()
    assert RETRIES in prompt(repo, QUESTION)


def test_a_commit_s_reason_waits_for_approval(repo, kb):
    # The commit itself outlasts `forget`.
    repo.write("knowledge.json", '{"index": {"history": false}}')
    send(repo, "SessionStart")
    repo.commit("No reason given")
    repo.commit("docs: fix a typo\n\nIt was wrong.")
    repo.commit("Connect\n\nUse postgres://app:s3cr3tPw9x@db/app for it.")
    repo.commit("Count in cents\n\nFloats lost\npennies.\n\nSigned-off-by: t <t@example.com>")
    send(repo, "Stop")
    send(repo, "Stop")
    [candidate] = kb.work.candidates()

    assert candidate.text == "Count in cents. Floats lost pennies."
    assert kb.memory.list() == []
    atom = kb.memory.get(kb.work.approve(candidate.id).id)
    assert (atom.text, atom.evidence[0].kind) == (candidate.text, "commit")
    send(repo, "Stop")
    assert kb.work.candidates() == []
    kb.forget(atom.id)
    assert b"pennies" not in local_bytes(repo)


@pytest.mark.parametrize(
    ("host", "tool", "events", "response"),
    [
        ("claude-code", "Bash", ("PostToolUseFailure", "PostToolUse"), None),
        ("codex", "Bash", ("PostToolUse",) * 2, "Exit code: 1\nzqoutput"),
        ("gemini", "run_shell_command", ("AfterTool",) * 2, {"llmContent": "zq\nExit Code: 1"}),
    ],
)
def test_a_fix_is_proposed_without_arguments_or_output(repo, kb, host, tool, events, response):
    given = {"command": "cd web && KEY=zqkey npm run test -- zqargument"}
    command = {"host": host, "tool_name": tool, "tool_input": given}
    prompt(repo, "zqprompt about anything")
    send(repo, events[0], error="zqerror", tool_response=response, **command)
    age(repo, "session_events", "at", "-1 minute")
    repo.write("cart.js", "")
    send(repo, events[1], tool_response="Exit code: 0\nzqoutput", **command)
    [candidate] = kb.work.candidates()

    assert candidate.text == "`npm test` failed, and passed after a change to cart.js."
    for marker in ("key", "argument", "prompt", "error", "output"):
        assert f"zq{marker}".encode() not in local_bytes(repo)
    if host == "codex":
        kb.work.dismiss(candidate.id)
    else:
        assert kb.memory.get(kb.work.approve(candidate.id).id).evidence[0].target == "cart.js"
    assert kb.work.candidates() == []


def test_recalled_context_fed_back_fifty_times_adds_no_atom(repo, kb):
    kb.memory.remember(RETRIES, type="constraint")
    for _ in range(50):
        recalled = context(repo, "SessionStart", source="compact")
        assert RETRIES in recalled
        prompt(repo, recalled)
        touch(repo, "a.py", tool_response=recalled)
        send(repo, "Stop", last_assistant_message=recalled)

    assert len(kb.memory.list(status="all")) == 1
    assert kb.work.candidates() == []


def test_worktrees_share_sessions_and_change_no_tracked_file(repo, kb, tmp_path):
    kb.memory.remember(RETRIES, type="constraint")
    repo.write("AGENTS.md", "Be brief.\n")
    repo.commit()
    linked = repo.worktree(tmp_path / "linked")
    with cdp_index.open(linked.path) as other:
        key = other.work.start("Add an export").key
    for tree in (repo, linked):
        said = context(tree, "SessionStart", session=tree.path.name)
        send(tree, "Stop", session=tree.path.name)
        assert RETRIES in said and (key in said) == (tree is linked)
        assert tree.git("status", "--porcelain") == ""
    assert kb.work.resume(key).branch == "main"
