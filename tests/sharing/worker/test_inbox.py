"""A webhook's way from the Worker's inbox into the snapshot."""

import pytest
from hosting import SECRET, deliver, delivery, deploy
from loopback.typeform import FIELDS, response
from serving import BEARER, call, over_http

from cdp_index import StorageError

FIRST = delivery("first", rating=2, text="Exports hang. Write to pat@example.com")


@pytest.fixture
def url(d1, typeform, repo, kb):
    return deploy(d1, repo, kb)


def listed(url, headers=BEARER, **arguments):
    return call(over_http(f"{url}/mcp", headers), "feedback", **arguments)


def waiting(d1):
    return [row["token"] for row in d1.rows("inbox", "SELECT token FROM inbox ORDER BY token")]


def test_the_rating_shows_at_once_and_the_text_after_draining(url, d1, repo, kb):
    assert listed(url)["total"] == 0
    assert [deliver(url, FIRST) for _ in range(2)] == [200, 200]
    (early,) = listed(url)["items"]
    assert (early["rating"], early["status"], early["text"]) == (2, "pending", "")
    assert early["submitted_at"] == "2026-02-03T08:15:00.000000Z"
    assert listed(url, id=early["id"])["answers"] == []
    assert listed(url, rating=2)["mean_rating"] == 2
    assert listed(url, None)["total"] == listed(url, rating=3)["total"] == 0

    kb.ingest.typeform(dry_run=True)
    assert waiting(d1) == ["first"]
    done = repo.run("ingest", "typeform")
    assert (done.returncode, "webhook): 1 added" in done.stdout) == (0, True), done
    kb.publish.d1("internal")
    assert deliver(url, FIRST) == 200

    (late,) = listed(url)["items"]
    assert waiting(d1) == []
    assert (late["id"], late["rating"], late.keys()) == (early["id"], 2, early.keys())
    assert "Exports hang" in late["text"]
    assert "pat@example.com" not in late["text"]


def test_a_polled_response_counts_once(url, d1, typeform, kb):
    typeform.add(response("first", rating=2, text="Exports hang."))
    kb.ingest.typeform()
    kb.publish.d1("internal")
    deliver(url, FIRST)
    assert listed(url)["total"] == 1
    assert sum(each.added for each in kb.ingest.typeform()) == 0
    assert (waiting(d1), kb.feedback.list().total) == ([], 1)


def test_a_forgotten_response_stays_forgotten(url, d1, typeform, kb):
    typeform.add(response("first", rating=2), response("second", rating=3))
    kb.ingest.typeform()
    for item in kb.feedback.list().items:
        kb.forget(item.id)
    deliver(url, FIRST)
    kb.ingest.typeform()
    assert [deliver(url, each) for each in (FIRST, delivery("second", rating=3))] == [200, 200]
    assert (waiting(d1), listed(url)["total"], kb.feedback.list().total) == ([], 0, 0)


def test_nothing_leaves_the_inbox_before_it_is_stored(url, d1, kb, monkeypatch):
    def fail(*_, **__):
        raise StorageError("The disk is full.")

    monkeypatch.setattr("cdp_index.providers.typeform.inbox.PAGE", 2)
    for name in "abcde":
        deliver(url, delivery(name, rating=4))
    with monkeypatch.context() as patch:
        patch.setattr("cdp_index.providers.typeform.webhooks.store_responses", fail)
        assert "disk is full" in kb.ingest.typeform()[-1].error
    assert len(waiting(d1)) == 5

    # The fourth request would delete the first page.
    d1.behave(faults=[None, None, None, 403])
    *_, stored, inbox = kb.ingest.typeform()
    assert (stored.added, bool(inbox.error), len(waiting(d1))) == (2, True, 5)
    again = kb.ingest.typeform()[-1]
    assert (again.added, again.unchanged, waiting(d1), kb.feedback.list().total) == (3, 2, [], 5)


def test_either_token_does_its_own_half(url, d1, kb, monkeypatch):
    deliver(url, FIRST)
    with monkeypatch.context() as patch:
        patch.delenv("CLOUDFLARE_API_TOKEN")
        polled, inbox = kb.ingest.typeform()
    assert (polled.error, "not drained" in inbox.warnings[0]) == (None, True)
    monkeypatch.delenv("TYPEFORM_ACCESS_TOKEN")
    drained, failed = kb.ingest.typeform()
    assert (drained.added, "TYPEFORM_ACCESS_TOKEN" in failed.error) == (1, True)


def test_bad_deliveries_are_refused_or_kept_and_never_get_a_404(url, d1, repo, kb):
    assert [deliver(url, FIRST, secret) for secret in (None, "", f"{SECRET}x")] == [401] * 3
    assert [deliver(url, body) for body in (b"", b"null", b'{"form_response": 3}')] == [400] * 3
    assert deliver(url, b" " * (2**20 + 1)) == 413
    assert deliver(url, delivery("partial", event="form_response_partial")) == 200
    assert deliver(url, delivery("stray", form="Other", rating=1)) == 200
    assert deliver(url, delivery("odd").replace(b'"answers": []', b'"answers": 3')) == 200
    assert [item["external_id"] for item in listed(url)["items"]] == ["odd"]
    assert len(kb.ingest.typeform()[-1].warnings) == 2
    assert waiting(d1) == ["odd", "stray"]

    d1.rows("inbox", "ALTER TABLE inbox DROP COLUMN rating")
    assert deliver(url, FIRST) == 503
    assert deliver(d1.run_worker(repo.path.parent / "worker/src/index.js"), FIRST) == 503


def test_early_ratings_are_those_that_draining_stores(url, kb):
    scales = [
        ("rating", None, 4), ("rating", None, 8), ("rating", {"steps": 3}, 2), ("nps", None, 6),
        ("opinion_scale", None, 4), ("opinion_scale", {"steps": 7, "start_at_one": True}, 6),
    ]  # fmt: skip
    for n, (kind, properties, value) in enumerate(scales):
        fields = [FIELDS[0] | {"type": kind, "properties": properties}]
        deliver(url, delivery(f"r{n}", fields=fields, rating=value))
    early = {item["id"]: item["rating"] for item in listed(url)["items"]}
    kb.ingest.typeform()
    assert early == {item.id: item.rating for item in kb.feedback.list().items}
    assert len(early) == len(scales)


@pytest.mark.parametrize("settings", [{"visibility": "private"}, {"review": True}])
def test_the_inbox_shows_nothing_that_the_snapshot_will_not(d1, typeform, repo, kb, settings):
    typeform.configure(repo, **settings)
    url = deploy(d1, repo, kb)
    assert deliver(url, FIRST) == 200
    assert (listed(url)["total"], waiting(d1)) == (0, ["first"])
