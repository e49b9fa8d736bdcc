"""`status`, `/health` and `/metrics`."""

import json
import threading

import httpx2
import pytest
from loopback.models import Models
from prometheus_client.parser import text_string_to_metric_families
from serving import BEARER, serving, write_zebras

import cdp_index
from cdp_index.store.index import timings
from cdp_index.store.index.database import connect
from cdp_index.store.index.lock import file_lock


@pytest.fixture
def dead(repo, kb, monkeypatch):
    """A server that has refused the team's document and the private one for good."""
    monkeypatch.setattr("cdp_index.store.vectors.outbox.BACKOFF_SECONDS", ())
    write_zebras(repo)
    with Models() as server:
        server.configure(repo, "ollama", audience="private")
        server.fault = lambda call: 400 if any(w in repr(call) for w in ("Fri", "Mine")) else None
        kb.build()
        server.fault = lambda call: None
        yield server


@pytest.fixture
def get(repo):
    with (
        cdp_index.open(repo.path, audience="internal") as kb,
        serving(kb) as url,
        httpx2.Client(base_url=url.removesuffix("/mcp"), trust_env=False, timeout=60) as client,
    ):
        yield client.get


def gauges(reply):
    return {
        (sample.name.removeprefix("cdp_index_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_status_lists_dead_letters_and_its_command_retries_them(dead, repo):
    db = connect(repo.path / ".cdp-index" / "knowledge.sqlite")
    db.execute("UPDATE vector_outbox SET created_at = strftime('%FT%TZ', 'now', '-3 hours')")
    db.close()

    said = repo.run("status").stdout

    assert "2 items, the oldest for 3 hours" in said
    assert "team.md" in said and "Fault 400" in said and "`cdp-index build --retry`" in said
    assert "Transactions" in said and "Lock waits" in said
    assert json.loads(repo.run("build", "--json").stdout)["embedded"] == 0
    assert json.loads(repo.run("build", "--retry", "--json").stdout)["embedded"] == 2
    assert "Dead letters" not in repo.run("status").stdout


def test_a_wider_audience_is_told_of_no_private_failure(dead, repo):
    with cdp_index.open(repo.path, audience="internal") as team:
        health = team.status().embedding
    assert (health.dead, [each.path for each in health.dead_letters]) == (1, ["team.md"])


def test_a_wait_for_the_lock_shows_in_another_process(repo, kb):
    kb.build(embed=False)
    writer = threading.Thread(target=kb.memory.remember, args=("Lunch is at noon.",))
    repo.write("new.md", "New\n")
    with (
        file_lock(repo.path / ".cdp-index" / "catch-up.lock", 5),
        cdp_index.open(repo.path, patience=0.3) as reader,
    ):
        writer.start()
        assert reader.search("new").stale
    writer.join()

    status = json.loads(repo.run("status", "--json").stdout)

    assert status["lock_waits"]["max"] > 0.1
    assert 0 < status["transactions"]["median"] <= status["transactions"]["max"]


def test_the_log_of_timings_is_bounded_and_may_be_damaged(repo, kb, monkeypatch):
    monkeypatch.setattr(timings, "_MAX_BYTES", 100)
    for number in range(20):
        kb.memory.remember(f"word{number}")
    folder = repo.path / ".cdp-index"
    assert sum(file.stat().st_size for file in folder.glob("timings.*")) < 500
    kb.status()

    (folder / "timings.log.1").write_bytes(b"\xff\0\ntransaction x\ntransaction 3000\ntransa")
    (folder / "timings.log").write_bytes(b"transaction 1000\ntransaction 2000\n")

    assert kb.metrics().transactions == cdp_index.Timing(3, 0.002, 0.003, 0.003)


def test_metrics_need_the_token_and_count_nothing_private(dead, get):
    refused, found = get("/metrics"), gauges(get("/metrics", headers=BEARER))

    assert refused.status_code == 401 and "outbox" not in refused.text
    assert found["items", "document"] == 2
    assert (found["embedded_items",], found["outbox_depth",], found["dead_letters",]) == (1, 1, 1)
    assert found["outbox_age_seconds",] > 0
    assert found["transaction_seconds", "max"] > 0 and ("lock_wait_seconds", "p95") in found


def test_health_gives_details_to_the_token_alone(dead, get, repo, kb):
    assert get("/health").json() == {"status": "ok"}
    assert get("/health", headers=BEARER).json()["status"] == "degraded"
    kb.build(retry=True)
    assert get("/health", headers=BEARER).json()["status"] == "ok"

    repo.write("knowledge.json", '{"hidden": 1}')
    anyone, team = get("/health"), get("/health", headers=BEARER)

    assert (anyone.status_code, anyone.json()) == (503, {"status": "failing"})
    assert (team.status_code, team.json()["error"]["code"]) == (503, "settings")
    assert get("/metrics", headers=BEARER).status_code == 503


def test_an_export_can_be_monitored(repo, kb, tmp_path):
    write_zebras(repo)
    file = kb.export(tmp_path / "team.sqlite", "internal").path
    with cdp_index.open_database(file) as export:
        found = export.metrics()
    assert (found.items, found.embedding.pending, found.transactions) == ({"document": 2}, 0, None)


@pytest.mark.parametrize("audience", ["internal", "public"])
def test_a_copy_that_no_publish_reaches_grows_old(repo, kb, tmp_path, audience):
    write_zebras(repo)
    file = tmp_path / "team.sqlite"
    kb.publish.sqlite(file, "internal")
    db = connect(file)
    db.execute(
        "UPDATE meta SET value = strftime('%FT%TZ', 'now', '-2 hours') WHERE key = 'published_at'"
    )
    db.close()
    kb.publish.sqlite(file, "internal", dry_run=True)
    with (
        cdp_index.open_database(file) as copy,
        serving(copy.projected() if audience == "public" else copy, max_age=3600) as url,
        httpx2.Client(base_url=url.removesuffix("/mcp"), trust_env=False, timeout=60) as client,
    ):
        anyone, team = client.get("/health"), client.get("/health", headers=BEARER)
        assert (anyone.status_code, anyone.json()) == (503, {"status": "failing"})
        assert team.json()["age_seconds"] >= 7200 and "--max-age" in team.text
        assert gauges(client.get("/metrics", headers=BEARER))["copy_age_seconds",] >= 7200

        assert kb.publish.sqlite(file, "internal").changed == 0

        team = client.get("/health", headers=BEARER).json()
        assert team["status"] == "ok" and team["age_seconds"] < 3600
        assert client.get("/health").json() == {"status": "ok"}
