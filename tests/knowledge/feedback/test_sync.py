import hashlib
import json
import re

import pytest
from loopback.typeform import FORM_ID, TOKEN, Typeform, response, trust

import cdp_index
from cdp_index.providers.typeform import client
from cdp_index.store.repo.sources import TypeformSettings

SNAPSHOT = ".knowledge/feedback/responses.ndjson"


def ids(kb, status="active"):
    sql = "SELECT external_id FROM knowledge_items WHERE status = ? ORDER BY 1"
    return [name for (name,) in kb.sql(sql, [status]).rows]


def daily(count):
    return [
        response(f"r{n}", f"2026-01-{n + 1:02}T10:00:00Z", rating=4, area="Export", text=f"🎉 {n}")
        for n in range(count)
    ]


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 3)


@pytest.mark.parametrize("count", [0, 3, 6, 8])
def test_every_page_is_stored_and_a_second_sync_changes_no_byte(
    repo, kb, typeform, small_pages, count
):
    typeform.add(*daily(count))
    assert kb.ingest.typeform()[0].added == len(ids(kb)) == count
    repo.commit()
    typeform.requests.clear()
    [again] = kb.ingest.typeform()
    assert (again.added, again.changed, again.paths) == (0, 0, [])
    assert (repo.git("status", "--porcelain"), len(typeform.requests)) == ("", 2)
    assert kb.sql("SELECT outcome FROM ingestion_runs").rows == [["ok"], ["ok"]]


def test_a_busy_overlap_costs_one_page_until_a_response_arrives_late(kb, typeform, small_pages):
    typeform.add(*(response(f"r{n}", f"2026-02-03T08:2{n}:00Z") for n in range(8)))
    kb.ingest.typeform()
    typeform.requests.clear()
    kb.ingest.typeform()
    assert len(typeform.requests) == 2
    typeform.add(response("late", "2026-02-03T07:45:00Z"))
    assert kb.ingest.typeform()[0].added == 1


def test_a_fresh_clone_answers_the_same_and_syncs_incrementally(repo, kb, typeform, tmp_path):
    typeform.add(*daily(3))
    kb.ingest.typeform()
    repo.commit()
    clone = repo.clone(tmp_path / "clone")
    with cdp_index.open(clone.path) as other:
        for table in ("feedback_items", "feedback_answers", "sync_cursors", "sources"):
            sql = f"SELECT * FROM {table} ORDER BY 1"
            assert other.sql(sql).rows == kb.sql(sql).rows != []
        with pytest.raises(cdp_index.UntrustedError, match=re.escape(typeform.url)):
            other.ingest.typeform()
        trust(clone.path)
        typeform.requests.clear()
        typeform.add(response("new", "2026-01-03T11:00:00Z", text="New"))
        [synced] = other.ingest.typeform()
    assert (synced.mode, synced.added, synced.unchanged) == ("poll", 1, 1)
    assert [each.params.get("since") for each in typeform.requests] == [None, "2026-01-03T08:00:00"]


def test_reconciling_reports_edits_and_deletions(kb, typeform):
    typeform.add(*daily(4))
    kb.ingest.typeform()
    typeform.delete("r0")
    typeform.add(response("r1", "2026-01-02T10:00:00Z", text="Édité 🎉"))
    assert kb.ingest.typeform()[0].changed == 0
    [synced] = kb.ingest.typeform(reconcile=True)
    assert (synced.changed, synced.deleted, ids(kb, "deleted")) == (1, 1, ["r0"])
    assert kb.show(synced.changed_ids[0]).text == "Édité 🎉"
    assert kb.ingest.typeform(reconcile=True)[0].paths == []


def test_an_empty_listing_deletes_nothing(kb, typeform):
    typeform.add(*daily(2))
    kb.ingest.typeform()
    typeform.responses[FORM_ID].clear()
    [synced] = kb.ingest.typeform(reconcile=True)
    assert ids(kb) == ["r0", "r1"]
    assert "listed no responses" in synced.warnings[0]


@pytest.mark.parametrize(("days", "mode"), [(7, "reconcile"), (0, "poll")])
def test_an_old_run_log_makes_a_reconciliation_due(repo, kb, typeform, days, mode):
    typeform.configure(repo, reconcile_days=days)
    typeform.add(*daily(2))
    kb.ingest.typeform()
    [log] = repo.path.rglob("runs.ndjson")
    log.write_text(re.sub(r'"at":"\d{4}', '"at":"2020', log.read_text()))
    assert [kb.ingest.typeform()[0].mode for _ in range(2)] == [mode, "poll"]


def test_with_no_log_a_new_interval_makes_a_reconciliation_due(repo, kb, typeform, tmp_path):
    typeform.add(*daily(2))
    kb.ingest.typeform()
    repo.commit()
    typeform.delete("r0")
    typeform.add(response("new", "2026-01-10T10:00:00Z"))
    trust(repo.clone(tmp_path / "runner").path)
    with cdp_index.open(tmp_path / "runner") as runner:
        [synced] = runner.ingest.typeform()
    assert (synced.mode, synced.added, synced.deleted) == ("reconcile", 1, 1)


def test_a_dry_run_stores_and_downloads_nothing(repo, kb, typeform):
    typeform.add(response("a", upload=typeform.upload("a", b"image")))
    assert kb.ingest.typeform(dry_run=True)[0].added == 1
    assert (list(repo.path.rglob("*.ndjson")), len(typeform.requests)) == ([], 2)


def test_review_tracks_stubs_only(repo, kb, typeform):
    typeform.configure(repo, review=True)
    typeform.add(response("a", rating=2, area="Billing", text="Unreviewed words"))
    assert kb.ingest.typeform()[0].withheld == 1
    stub = json.loads((repo.path / SNAPSHOT).read_text())
    assert stub["withheld"] and not {"answers", "rating", "area"} & stub.keys()
    assert kb.ingest.typeform()[0].paths == []


def test_a_project_syncs_its_own_forms_and_the_root_syncs_all(repo, kb, typeform):
    typeform.add_form("Other")
    typeform.add(response("a"), form="Other")
    repo.write("projects/shop/knowledge.json", typeform.settings(forms=["Other"]))
    [own] = kb.scoped("shop").ingest.typeform()
    assert own.paths == ["projects/shop/data/feedback/responses.ndjson"]
    assert [each.source for each in kb.ingest.typeform()] == [FORM_ID, "Other"]
    with pytest.raises(cdp_index.SettingsError, match="Form Nope is not configured"):
        kb.ingest.typeform(form="Nope")


def test_every_projects_host_and_token_need_consent(repo, kb, typeform):
    repo.write("projects/shop/knowledge.json", typeform.settings(token_env="OTHER_SECRET"))
    [request] = kb.trust.pending()
    assert f"OTHER_SECRET to {typeform.url}" in request.description


def test_requests_keep_to_two_a_second(repo, kb, typeform, small_pages):
    typeform.configure(repo, requests_per_second=TypeformSettings().requests_per_second)
    typeform.add(*daily(4))
    kb.ingest.typeform()
    first, _, third = typeform.requests
    assert third.at - first.at > 0.5


def test_uploads_are_capped_and_the_token_stays_with_typeform(repo, kb, typeform):
    typeform.configure(repo, max_attachment_mb=1)
    with Typeform() as storage:
        storage.files["/public/a"] = b"image", "image/png"
        typeform.redirects["/moved"] = f"{storage.url}/public/a"
        typeform.add(
            response("a", upload=f"{typeform.url}/moved"),
            response("b", upload=typeform.upload("b", bytes(1_000_001))),
        )
        [synced] = kb.ingest.typeform()
    assert [each.authorization for each in storage.requests] == [None]
    assert {each.authorization for each in typeform.requests} == {f"Bearer {TOKEN}"}
    digests = kb.sql("SELECT sha256 FROM attachments ORDER BY 1").rows
    assert digests == [[None], [hashlib.sha256(b"image").hexdigest()]]
    assert "over 1 MB" in synced.warnings[0]


def test_the_client_finds_a_response_by_id_and_by_email(kb, typeform):
    typeform.add(response("a", email="a@example.com"), response("b", email="b@example.com"))
    with client.Typeform(TypeformSettings(base_url=typeform.url), kb.trust) as api:
        assert api.mentioning(FORM_ID, "b@example.com") == [api.submission(FORM_ID, "b")]


def test_the_command_goes_on_past_a_failing_form_and_status_shows_both(repo, typeform):
    typeform.configure(repo, forms=["Gone", FORM_ID])
    typeform.add(*daily(2))
    done = repo.run("ingest", "typeform")
    assert done.returncode == 1
    assert "2 added" in done.stdout and SNAPSHOT in done.stdout
    assert "Gone" in done.stderr and "HTTP 404" in done.stderr
    status = repo.run("status").stdout
    assert "synced to 2026-01-02T10:00Z" in status and "failed: Typeform has no such" in status
