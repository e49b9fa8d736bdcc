import json

import httpx2
import pytest
from deliveries import SECRET, delivery, signed
from loopback.typeform import response
from serving import serving

import cdp_index

SNAPSHOT = ".knowledge/feedback/responses.ndjson"
BODY = delivery("one", text="Export is slow, says ann@example.com", email="ann@example.com")


def poster(url):
    def post(body, headers=None):
        address = url.replace("/mcp", "/webhooks/typeform")
        headers = signed(body) if headers is None else headers
        return httpx2.post(address, content=body, headers=headers, trust_env=False)

    return post


@pytest.fixture
def post(repo, typeform, monkeypatch):
    monkeypatch.setenv("TYPEFORM_WEBHOOK_SECRET", SECRET)
    with cdp_index.open(repo.path, audience="internal") as kb, serving(kb) as url:
        yield poster(url)


def stored(repo):
    file = repo.path / SNAPSHOT
    lines = map(json.loads, file.read_text().splitlines() if file.exists() else ())
    return {line["external_id"]: line for line in lines}


def test_a_delivery_is_redacted_and_a_replay_changes_nothing(post, repo):
    assert post(BODY).json() == {"added": 1}
    before = (repo.path / SNAPSHOT).read_text()
    assert "Export is slow" in before and "ann@" not in before
    assert post(BODY).json() == {"added": 0}
    assert post(delivery("one", text="Other words")).json() == {"added": 0}
    assert post(delivery("two", event="form_response_partial")).json() == {"added": 0}
    assert (repo.path / SNAPSHOT).read_text() == before


def test_what_is_refused_is_not_stored_and_never_turns_the_webhook_off(post, repo, monkeypatch):
    for body, headers, status in [
        (BODY, {}, 401),
        (BODY, signed(BODY, "another secret"), 401),
        (BODY + b" ", signed(BODY), 401),
        (BODY, {"Typeform-Signature": b"sha256=\xe9"}, 401),
        (BODY, signed(BODY) | {"Host": "elsewhere.example"}, 421),
        (delivery("one", form="Other"), None, 403),
        (delivery("one", at="yesterday-ish"), None, 400),
        (b"[]", None, 400),
        (b"[" * 100_000, None, 400),
        (BODY + b" " * (1 << 20), None, 413),
        (iter([BODY, b" " * (1 << 20)]), signed(BODY), 413),
    ]:
        assert post(body, headers).status_code == status
    monkeypatch.setenv("TYPEFORM_WEBHOOK_SECRET", "")
    assert post(BODY, signed(BODY, "")).status_code == 401
    assert not stored(repo)


def test_settings_cannot_name_a_guessable_variable_and_a_fault_asks_for_a_retry(
    post, repo, typeform
):
    repo.write("knowledge.json", typeform.settings(webhook_secret_env="HF_HUB_OFFLINE"))
    reply = post(BODY, signed(BODY, "1"))
    assert reply.status_code == 503 and "knowledge.json" not in reply.text


def test_a_public_server_takes_no_delivery(post, kb, repo):
    with kb.projected() as public, serving(public) as url:
        assert poster(url)(BODY).status_code == 401
    assert not stored(repo)


def test_a_replay_undoes_no_edit_deletion_or_forget(post, repo, kb, typeform):
    bodies = [delivery(name, text="First words") for name in ("edited", "deleted", "forgotten")]
    typeform.add(response("edited", text="Second words"))
    kb.ingest.webhooks(bodies)
    kb.forget(stored(repo)["forgotten"]["id"])
    kb.ingest.typeform()
    kb.ingest.typeform(reconcile=True)
    before = stored(repo)
    assert before["edited"]["answers"][0]["text"] == "Second words"
    assert before["deleted"]["deleted_at"] and "forgotten" not in before
    assert [post(body).status_code for body in bodies] == [200] * 3
    assert stored(repo) == before


def test_polling_still_fetches_what_came_before_a_delivery(post, repo, kb, typeform):
    typeform.add(response("old", at="2026-02-01T08:00:00Z", text="Old"))
    kb.ingest.typeform()
    typeform.add(response("missed", at="2026-02-02T08:00:00Z", text="Missed"))
    post(delivery("new", at="2026-02-03T08:00:00Z", text="New"))
    assert kb.sql("SELECT cursor FROM sync_cursors").rows[0][0].startswith("2026-02-01")
    kb.ingest.typeform()
    assert stored(repo).keys() == {"old", "missed", "new"}


def test_one_bad_body_does_not_stop_a_batch(repo, kb, typeform):
    typeform.configure(repo, review=True)
    done = kb.ingest.webhooks([b"\xff", BODY, delivery("x", form="Other"), BODY])
    assert [(each.position, each.code) for each in done.refused] == [
        (0, "bad_input"),
        (2, "refused"),
    ]
    assert stored(repo)["one"]["withheld"] and "answers" not in stored(repo)["one"]
