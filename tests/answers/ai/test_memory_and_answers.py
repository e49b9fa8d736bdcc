import json
import shlex

import pytest
from talking import results

import cdp_index
from cdp_index.interfaces.mcp.tools import reading_tools, select_tools

NOTES = "Standup\n\nWe agreed that exports run at 02:00.\n"
ATOM = {"quote": "exports run at 02:00", "text": "Exports run at 02:00.", "type": "decision"}
QUESTION = "Which port does the gateway listen on?"


def statement(quote, text, source="1"):
    return {"statements": [{"source": source, "quote": quote, "text": text}]}


@pytest.fixture
def gateway(repo):
    repo.write("ops.md", "# Gateway\n\nIt is small.\nThe gateway listens on port 8080.\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "ask why",
        "graph extract",
        "ingest text -",
        "memory conflicts --assist",
        "memory synthesize x --assist",
    ],
)
def test_everything_is_off_until_configured(repo, arguments):
    done = repo.run(*arguments.split(), "--json", input="Notes")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, "settings")


@pytest.mark.parametrize("change", [{"audience": "private"}, {"model": "other"}, "host", "clone"])
def test_tracked_settings_send_nothing_without_trust(repo, server, gateway, change, tmp_path):
    if change == "clone":
        repo.commit()
        repo = repo.clone(tmp_path / "clone")
    else:
        change = {"base_url": f"{server.url}/other"} if change == "host" else change
        server.configure(repo, section="ai", trust=False, **change)
    with cdp_index.open(repo.path) as kb:
        for call in (lambda: kb.ai.ask(QUESTION), kb.ai.extract, lambda: kb.ai.ingest_text(NOTES)):
            with pytest.raises(cdp_index.UntrustedError):
                call()
    assert server.calls == []


def test_another_project_cannot_choose_the_model(repo, server, gateway):
    repo.write("web/knowledge.json", json.dumps({"ai": server.settings(model="other")}))
    repo.write("app/knowledge.json", "{}")
    server.replies = [{"statements": []}]
    with cdp_index.open(repo.path / "web") as kb:
        kb.ai.ask(QUESTION)
    assert server.calls[0].body["model"] == "test-model"


def test_ask_cites_the_line_of_its_quote(repo, server, gateway):
    server.replies = [statement("listens on  port 8080", "It uses port 8080.")]
    done = repo.run("ask", QUESTION)
    assert done.stdout == 'It uses port 8080. [1]\n\n[1] ops.md:4  "listens on port 8080"\n'


def test_ask_declines_without_a_call_when_nothing_matches(kb, server, gateway):
    answer = kb.ai.ask("How do penguins feed their chicks near the gateway?")
    assert (answer.answered, answer.text, server.calls) == (False, None, [])


@pytest.mark.parametrize(
    "reply",
    [
        {"statements": []},
        statement("listens on port 80", "It uses a port."),
        statement("listens on port 8080", "It uses port 9090."),
        statement("on", "It is on."),
        statement("listens on port 8080", "This is the text."),
    ],
)
def test_ask_declines_what_the_sources_do_not_back(kb, server, gateway, reply):
    server.replies = [reply]
    answer = kb.ai.ask(QUESTION)
    assert (answer.answered, answer.text, answer.model) == (False, None, "test-model")


def test_ask_sends_both_sides_of_a_dispute_and_marks_it(kb, server):
    for port in (8080, 9090):
        kb.memory.remember(f"The gateway listens on port {port}.")
    server.replies = [statement("on port 9090", "Port 9090.")]
    assert kb.ai.ask(QUESTION).citations[0].disputed
    assert "8080" in server.sent()


def test_ask_sends_and_shows_the_later_notes_of_a_source(repo, kb, server):
    kb.memory.remember("The gateway listens on port 8080, behind the depot proxy firewall.")
    newer = kb.memory.remember("We took down the depot proxy firewall; nothing is behind it.")
    server.replies = lambda body: statement("on port 8080", "Port 8080.")

    assert [note.id for note in kb.ai.ask(QUESTION).citations[0].later] == [newer.id]
    assert server.sent().count("We took down") == 1
    assert f"later {newer.id}" in repo.run("ask", QUESTION).stdout


def test_ask_marks_an_inferred_atom_until_it_is_confirmed(repo, kb, server):
    guess = kb.memory.remember("The gateway listens on port 9090.", provenance="inferred")
    server.replies = lambda body: statement("on port 9090", "Port 9090.")
    assert f"[1] {guess.id} [inferred]" in repo.run("ask", QUESTION).stdout

    kb.memory.confirm(guess.id)
    assert not kb.ai.ask(QUESTION).citations[0].inferred


def test_ask_marks_an_inferred_entity(kb, server):
    text = "The gateway listens on port 9090."
    kb.graph.batch(entities=[{"name": "Gateway", "observations": [text], "provenance": "inferred"}])
    server.replies = [statement("on port 9090", "Port 9090.")]
    assert kb.ai.ask(QUESTION).citations[0].inferred


@pytest.mark.parametrize("saved", [NOTES, "\ufeff" + NOTES.replace("\n", "\r\n")])
def test_notes_become_inferred_atoms_that_cite_them(repo, kb, server, saved):
    invented = ATOM | {"quote": "imports run at 03:00", "text": "Imports run at 03:00."}
    server.replies = lambda body: {"atoms": [ATOM, invented]}
    file = repo.write("notes.txt", saved)
    assert kb.ai.ingest_text(file=file, dry_run=True).atoms[0].line == 3
    assert kb.memory.list() == []

    done = json.loads(repo.run("ingest", "text", "notes.txt", "--json").stdout)
    (atom,) = kb.memory.list()
    assert (done["added"], len(done["rejected"])) == (1, 1)
    assert (atom.text, atom.type, atom.provenance) == (ATOM["text"], "decision", "inferred")
    assert atom.evidence[0].target == "notes.txt"
    assert kb.ai.ingest_text(file=file).duplicate == 1


def test_an_inferred_atom_never_outranks_or_ends_a_stated_one(kb, server):
    stated = kb.memory.remember("Exports run at 04:00.")
    server.replies = [{"atoms": [ATOM | {"supersedes": stated.id}]}, {"atoms": [ATOM]}]
    with pytest.raises(cdp_index.ModelError, match="schema"):
        kb.ai.ingest_text(NOTES)
    assert kb.ai.ingest_text(NOTES).disputed == 1
    assert kb.search("exports run").hits[0].id == stated.id


@pytest.mark.parametrize(
    ("quote", "text", "kept"),
    [
        ("We agreed that exports run", "This is the quote.", 0),
        ("Use Go. Ok?", "Use Go.", 1),
        ("エクスポートは毎晩実行されます", "毎晩実行する。", 1),
    ],
)
def test_an_atom_must_be_about_its_quote(kb, server, quote, text, kept):
    server.replies = [{"atoms": [{"quote": quote, "text": text, "type": "fact"}]}]
    assert kb.ai.ingest_text(quote).added == kept


def test_an_atom_passes_the_write_checks(kb, server):
    text = "Alerts go to one@example.com"
    server.replies = [{"atoms": [{"quote": text, "text": text, "type": "fact"}]}]
    assert "sensitive" in kb.ai.ingest_text(text).rejected[0]
    assert kb.memory.list() == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("n.txt", NOTES.encode("utf-16"), "not UTF-8"),
        ("n.txt", b" \n", "empty"),
        ("n.txt", b"x" * 1_000_001, "over 1 MB"),
        (".env", b"A=1", "secrets"),
        ("n.txt", b"---\nvisibility: private\n---\nPay rises.", "This text is private"),
    ],
    ids=range(5),
)
def test_unusable_notes_are_not_sent(repo, kb, server, name, content, message):
    with pytest.raises(cdp_index.CdpIndexError, match=message):
        kb.ai.ingest_text(file=repo.write(name, content))
    assert server.calls == []


def test_a_verdict_is_only_proposed_and_its_command_settles_it(repo, kb, server):
    old, _ = (kb.memory.remember(f"The gateway listens on port {n}.") for n in (8080, 9090))
    reply = {"keep": "2", "quote": "port 8080", "reason": "It is in use.", "verdict": "replace"}
    server.replies = [reply | {"quote": "port 7070"}, "{", reply]
    assert [kb.ai.verdicts()[0].verdict for _ in range(2)] == ["unsure", "unsure"]
    (verdict,) = json.loads(repo.run("memory", "conflicts", "--assist", "--json").stdout)[
        "verdicts"
    ]
    assert len(kb.memory.conflicts()) == 1

    assert repo.run(*shlex.split(verdict["settle"])[1:]).returncode == 0
    assert [atom.id for atom in kb.memory.list()] == [old.id]


def test_a_summary_is_written_only_if_every_statement_is_backed(repo, kb, server):
    first = kb.memory.remember("Exports run nightly.", tags=["jobs"])
    kb.memory.remember("Backups are kept for a month.", tags=["jobs"])
    good = statement("run nightly", "Exports are nightly.")
    bad = statement("kept for a year", "Backups last a year.", "2")
    server.replies = [{"statements": good["statements"] + bad["statements"]}, good]
    assert repo.run("memory", "synthesize", "jobs", "--assist").returncode == 1
    assert len(kb.memory.list()) == 2

    kb.ai.synthesize("jobs")
    summary = kb.memory.list()[0]
    assert f"- Exports are nightly. [{first.id}]\nAtoms not covered: 1." in summary.text
    assert summary.provenance == "inferred"


def test_the_mcp_set(repo, server, gateway):
    nothing = {"entities": [], "relationships": []}
    server.replies = [statement("port 8080", "Port 8080."), nothing, nothing, {"atoms": [ATOM]}]
    calls = [
        ("ask", {"question": QUESTION}),
        ("extract", {}),
        ("extract_text", {"text": NOTES}),
        ("ingest_text", {"text": NOTES}),
        ("verdicts", {}),
        ("synthesize", {"tag": "jobs"}),
        ("ingest_text", {"text": NOTES, "visibility": "private"}),
    ]

    with cdp_index.open(repo.path, audience="internal") as kb:
        replies = results(kb, select_tools(["ai"]), *calls)
    answer, documents, string, notes, verdicts, summary, private = replies
    assert answer["text"] == "Port 8080. [1]"
    assert (documents["read"], documents["pending"], string["entity_count"]) == (1, 0, 0)
    assert (notes["added"], verdicts["verdicts"]) == (1, [])
    assert "nothing to summarise" in summary["error"]["hint"]
    assert private["error"]["code"] == "refused"
    with pytest.raises(cdp_index.UsageError, match="public"):
        reading_tools(["ai"])


@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        ((), {"max_tokens", "temperature"}),
        (("max_tokens",), {"max_completion_tokens", "temperature"}),
        (("temperature",), {"max_tokens"}),
        (("max_tokens", "temperature"), {"max_completion_tokens"}),
    ],
)
def test_options_that_a_reasoning_model_refuses_are_replaced(server, gateway, kb, refused, sent):
    server.unsupported = refused
    server.replies = [statement("listens on port 8080", "The gateway listens on port 8080.")]
    assert kb.ai.ask(QUESTION).answered
    assert len(server.calls) == 1 + len(refused)
    assert server.calls[-1].body.keys() - {"model", "messages", "response_format"} == sent


def test_a_server_that_refuses_every_limit_is_asked_only_twice(server, gateway, kb):
    server.unsupported = ("max_tokens", "max_completion_tokens")
    with pytest.raises(cdp_index.ModelError, match="max_completion_tokens"):
        kb.ai.ask(QUESTION)
    assert len(server.calls) == 2
