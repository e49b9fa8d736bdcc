"""Embedding on a server, through the public API."""

import json
import threading
import time
from contextlib import contextmanager

import pytest
from hooked import context, prompt, touch
from loopback.models import KEY, KEY_VARIABLE, Models
from planted import INTERNAL, PUBLIC, QUERY, found_in
from planted import planted as planted

import cdp_index
from cdp_index.providers.breaker import Breaker

NOTES = {
    "cats.md": "# Cats\n\nCats purr and chase mice.\n",
    "ships.md": "# Ships\n\nShips carry cargo over the sea.\n",
    "bread.md": "# Bread\n\nBread needs flour and yeast.\n",
}


@pytest.fixture
def models(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    monkeypatch.setattr("cdp_index.providers.http.Service.backoff", 0.001)
    monkeypatch.setattr("cdp_index.upkeep.build._REST_SECONDS", 0.05)
    with Models() as server:
        yield server


@pytest.fixture
def server(models, repo):
    for name, text in NOTES.items():
        repo.write(name, text)
    models.configure(repo)
    return models


def stored(kb):
    return [size for (size,) in kb.sql("SELECT length(vector) / 2 FROM item_vectors").rows]


@contextmanager
def maintained(kb):
    stop = threading.Event()
    thread = threading.Thread(target=kb.maintain, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_each_text_gets_its_own_vector_in_batches(server, repo, kb, provider):
    server.configure(repo, provider, batch_size=2, dimensions=48)

    assert kb.build().embedded == 3

    assert [len(call.body["input"]) for call in server.calls] == [2, 1]
    assert stored(kb) == [48] * 3
    for name, text in NOTES.items():
        assert kb.search(text, mode="semantic").hits[0].path == name


def test_only_an_index_of_zero_may_be_left_out(server, kb):
    whole = kb.embed(list(NOTES.values()))
    server.omits = [0]
    assert (kb.embed(list(NOTES.values())) == whole).all()
    server.omits = [0, 1]
    with pytest.raises(cdp_index.ModelError, match="one vector for each text"):
        kb.embed(list(NOTES.values()))


def test_prefixes_are_sent_and_a_new_one_embeds_again(server, repo, kb):
    kb.build()
    server.configure(repo, query_prefix="query: ", passage_prefix="passage: ")

    assert kb.build().embedded == 3
    kb.search("cargo")

    passages, query = (call.body["input"] for call in server.calls[1:])
    assert all(text.startswith("passage: ") for text in passages)
    assert query == ["query: cargo"]


@pytest.mark.parametrize(
    "change",
    [{"model": "other"}, {"audience": "private"}, {"api_key_env": "HOME"}, {"base_url": "/other"}],
)
def test_a_changed_setting_sends_nothing_until_it_is_trusted(server, repo, kb, change):
    kb.build()
    server.calls.clear()
    if "base_url" in change:
        change = {"base_url": server.url + change["base_url"]}
    server.configure(repo, trust=False, **change)
    kb.memory.remember("Cargo is insured.")

    found = kb.search("cargo")

    assert (found.mode, len(found.hits)) == ("lexical", 2)
    assert "cdp-index trust" in found.notice and "cdp-index trust" in kb.build().notice
    with pytest.raises(cdp_index.ModelError, match="trust"):
        kb.embed("cargo")
    assert [server.url in request.description for request in kb.trust.pending()] == [True]
    assert server.calls == []


def test_a_clone_inherits_no_trust(server, repo, tmp_path):
    repo.commit()
    assert "cdp-index trust" in repo.clone(tmp_path / "clone").run("build").stderr
    assert server.calls == []


def test_openais_key_goes_to_no_other_server_unasked(server, repo, kb, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.configure(repo, api_key_env=None)
    with pytest.raises(cdp_index.ModelError, match="api_key_env"):
        kb.build()
    assert [call.authorization for call in server.calls] == [None]


def test_a_missing_or_wrong_key_is_explained_and_never_shown(server, kb, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    assert KEY_VARIABLE in kb.build().notice
    monkeypatch.setenv(KEY_VARIABLE, "mistyped-key")
    with pytest.raises(cdp_index.ModelError, match=f"401.*{KEY_VARIABLE}") as raised:
        kb.build()
    assert "mistyped-key" not in str(raised.value) + repr(kb.status())


@pytest.mark.parametrize("audience", ["public", "internal"])
def test_nothing_above_the_audience_is_sent(models, planted, audience):
    kb = planted.kb
    models.configure(planted.repo, audience=audience)
    kb.search(QUERY)
    kb.feedback.themes()
    kb.memory.suggest_conflicts()
    kb.doctor(fix=True)

    assert kb.build(retry=True).pending == 0

    sent = models.sent().encode()
    assert found_in(sent, planted.private) == set()
    assert found_in(sent, PUBLIC)
    records = {"internal atom", "internal document", "internal response"}
    assert found_in(sent, INTERNAL) & records == (records if audience == "internal" else set())
    assert kb.status().embedding.withheld
    found = kb.search(QUERY, limit=50)
    assert found.mode == "auto"
    assert planted.ids["private atom"] in [
        e.id for hit in found.hits for e in (hit, *hit.conflicts)
    ]


def test_a_document_made_private_while_it_waits_is_not_sent(server, repo, kb, monkeypatch):
    monkeypatch.setattr("cdp_index.store.vectors.drain.BATCH", 1)

    def hide_the_rest(call):
        for name, text in NOTES.items():
            repo.write(name, f"---\nvisibility: private\n---\n{text}")

    server.fault = hide_the_rest
    with maintained(kb):
        # Any read here would do the catching up itself.
        until(lambda: server.calls)
        time.sleep(0.5)
    assert len(server.calls) == 1


def test_hooks_never_call_the_server(server, repo, kb):
    kb.build()
    kb.memory.remember("Cargo ships need insurance.", type="constraint")
    server.calls.clear()

    said = prompt(repo, "Do cargo ships need insurance?") + context(repo, "SessionStart")
    touch(repo, "ships.md")

    assert "insurance" in said
    assert server.calls == []


def test_a_passing_limit_is_retried(server, kb):
    faults = [503, (429, {"Retry-After": "0"})]
    server.fault = lambda call: faults.pop() if faults else None
    assert kb.build().embedded == 3
    assert len(server.calls) == 3


@pytest.mark.parametrize(
    ("fault", "calls"), [(429, 3), ("quota", 1), (404, 1), (500, 6), ("silence", 3)]
)
def test_an_outage_keeps_what_is_done_and_is_resumed(server, repo, monkeypatch, fault, calls):
    monkeypatch.setattr("cdp_index.store.vectors.drain.BATCH", 1)
    server.configure(repo, timeout_seconds=0.5 if fault == "silence" else 60)
    server.fault = lambda call: fault if len(server.calls) > 1 else None
    with cdp_index.open(repo.path) as kb:
        with pytest.raises(cdp_index.ModelError, match=server.url):
            kb.build()
        health = kb.status().embedding
    assert (health.embedded, health.pending, health.dead) == (1, 2, 0)
    assert server.url in health.last_error
    assert len(server.calls) == 1 + calls

    server.fault = lambda call: None
    with cdp_index.open(repo.path) as kb:
        assert kb.build().embedded == 2
        assert kb.status().embedding.last_error is None


def test_the_breaker_leaves_a_failing_server_alone_and_then_tries_it(server, kb, monkeypatch):
    monkeypatch.setattr(Breaker, "pause_seconds", 0)
    kb.build()
    server.fault = lambda call: 503
    assert kb.search("cargo").mode == "lexical"
    server.fault = lambda call: None
    assert kb.search("cargo").mode == "auto"

    monkeypatch.setattr(Breaker, "pause_seconds", 600)
    server.fault, server.calls = lambda call: 503, []
    assert [kb.search("cargo").mode for _ in range(3)] == ["lexical"] * 3
    assert len(server.calls) == 1


SPOILED = {
    "narrow": lambda rows: [row[:10] for row in rows],
    "zero": lambda rows: [[0] * 64 for _ in rows],
    "nan": lambda rows: [[float("nan")] * 64 for _ in rows],
    "missing": lambda rows: rows[1:],
    "empty": lambda rows: [[] for _ in rows],
    "text": lambda rows: ["no" for _ in rows],
}


@pytest.mark.parametrize("how", SPOILED)
def test_a_wrong_vector_is_neither_stored_nor_searched_with(server, repo, kb, how):
    kb.build()
    repo.write("tea.md", "# Tea\n\nTea is cargo too.\n")
    server.spoil = SPOILED[how]

    with pytest.raises(cdp_index.ModelError):
        kb.build()
    found = kb.search("cargo")

    assert (found.mode, len(found.hits), stored(kb)) == ("lexical", 2, [64] * 3)
    server.spoil = lambda rows: rows
    assert kb.build().embedded == 1


def test_a_first_reply_of_another_width_than_asked_is_refused(server, repo, kb):
    server.configure(repo, "ollama", dimensions=128)
    with pytest.raises(cdp_index.ModelError, match=r"width \[64\]"):
        kb.build()
    assert stored(kb) == []


@pytest.mark.parametrize("fault", ["silence", 429, 500])
def test_reads_fall_back_to_words(server, repo, kb, fault):
    kb.build()
    kb.memory.remember("Cargo is insured.")
    server.configure(repo, read_timeout_seconds=0.2)
    server.fault = lambda call: fault

    found = kb.search("cargo")

    assert (found.mode, len(found.hits), found.pending) == ("lexical", 2, 1)
    assert "lexical" in found.notice and server.url in found.notice
    assert "insured" in kb.context("cargo").text
    assert kb.feedback.themes().themes == []
    with pytest.raises(cdp_index.ModelError):
        kb.search("cargo", mode="semantic")


def test_the_command_mentions_each_fall_back(server, repo, kb):
    kb.build()
    server.fault = lambda call: 503
    for _ in range(2):
        done = repo.run("search", "cargo")
        assert (done.returncode, "ships.md" in done.stdout) == (0, True)
        assert "This search was lexical." in done.stderr


def test_a_text_too_long_for_the_model_is_cut_and_its_neighbours_are_not(server, kb):
    server.fault = lambda call: "too large" if max(map(len, call.body["input"])) > 600 else None
    texts = ["short " * 90, "long " * 100 + "tail " * 300, "é" * 9000, ""]

    vectors = kb.embed(texts)

    assert (vectors == kb.embed([texts[0], "long " * 100, "é" * 500, " "])).all()


def test_refused_texts_do_not_stop_the_rest(server, repo, kb):
    for number in range(5):
        repo.write(f"bad{number}.md", f"Poison {number}\n")
    server.fault = lambda call: 400 if "Poison" in json.dumps(call.body) else None
    report = kb.build()
    assert (report.embedded, report.failed) == (3, 5)


def test_a_server_embeds_again_for_a_new_model_and_never_mixes(server, repo, kb):
    kb.build()
    release = threading.Event()
    server.calls.clear()
    server.fault = lambda call: release.wait() and None
    server.configure(repo, model="newer", dimensions=16)
    with maintained(kb):
        try:
            until(lambda: server.calls)
            meanwhile, sizes = kb.search("cargo"), stored(kb)
        finally:
            release.set()
        until(lambda: stored(kb) == [16] * 3)

    assert (meanwhile.mode, meanwhile.pending, sizes) == ("lexical", 3, [])
    assert kb.search("cargo", mode="semantic").hits[0].path == "ships.md"
    server.configure(repo)
    assert (kb.build().embedded, stored(kb)) == (0, [64] * 3)


def test_a_server_reconciles_and_lets_dead_letters_rest(server, repo, kb, monkeypatch):
    from cdp_index.store.index.database import connect

    monkeypatch.setattr("cdp_index.store.vectors.outbox.BACKOFF_SECONDS", ())
    server.configure(repo, reconcile_seconds=1)
    server.fault = lambda call: 400 if "yeast" in json.dumps(call.body) else None
    kb.build()
    server.fault = lambda call: None
    db = connect(repo.path / ".cdp-index" / "knowledge.sqlite")
    db.execute("DELETE FROM item_vectors")
    db.close()

    with maintained(kb):
        until(lambda: len(stored(kb)) == 2)

    assert kb.status().embedding.dead == 1


@pytest.mark.parametrize(
    "section",
    [
        {"provider": "openai"},
        {"base_url": "http://127.0.0.1:1"},
        {"provider": "ollama", "model": "m", "base_url": "http://me:word@127.0.0.1:1"},
        {"provider": "ollama", "model": "m", "api_key_env": "sk-a-key-itself"},
        {"hnsw": {"m": 1}},
    ],
)
def test_senseless_settings_are_refused_with_their_line(repo, kb, section):
    repo.write("knowledge.json", json.dumps({"embedding": section}, indent=1))
    with pytest.raises(cdp_index.SettingsError, match=r"knowledge.json:\d+: `embedding"):
        kb.search("cargo")
