import subprocess
import sys

import pytest
from loopback.typeform import FORM_ID, response

import cdp_index
from cdp_index.providers.typeform import client

SNAPSHOT = ".knowledge/feedback/responses.ndjson"
# Dies, with no clean-up, as the named function returns.
KILLED = """
import os, sys, cdp_index
import cdp_index.providers.typeform.sync

def watch(frame, event, _):
    if event == "return" and frame.f_code.co_qualname == sys.argv[1]:
        os._exit(9)

kb = cdp_index.open()
sys.setprofile(watch)
kb.ingest.typeform()
"""
ALL = [f"r{n}" for n in range(7)]


@pytest.fixture
def behind(kb, typeform, monkeypatch):
    """One response is synced, and three pages are waiting."""
    monkeypatch.setattr(client, "PAGE_SIZE", 3)
    items = [response(f"r{n}", f"2026-01-02T{3 * n:02}:00:00Z", text="Slow") for n in range(7)]
    typeform.add(items[0])
    kb.ingest.typeform()
    typeform.add(*items)


def ids(kb):
    sql = "SELECT external_id FROM knowledge_items WHERE status = 'active' ORDER BY 1"
    return [name for (name,) in kb.sql(sql).rows]


@pytest.mark.parametrize(
    "step",
    [
        "Typeform.definition", "RawStore.put_upload", "RawStore.put_payloads",
        "Merged.__init__", "replace_file", "put_items", "Intake.commit",
    ],
)  # fmt: skip
def test_a_sync_killed_after_any_step_is_made_good(repo, kb, typeform, behind, step):
    typeform.add(response("r3", "2026-01-02T09:00:00Z", upload=typeform.upload("r3", b"image")))
    assert subprocess.run([sys.executable, "-c", KILLED, step], cwd=repo.path).returncode == 9
    assert ids(kb) in (["r0"], ALL)
    kb.ingest.typeform()
    assert ids(kb) == ALL
    assert len((repo.path / SNAPSHOT).read_text().splitlines()) == len(ALL)
    assert kb.sql("SELECT byte_size FROM attachments").rows == [[5]]
    assert repo.git("ls-files", "--others", "--exclude-standard").split() == [
        SNAPSHOT,
        "knowledge.json",
    ]


@pytest.mark.parametrize("fault", [429, 500, 502, 504, "cut"])
def test_a_passing_fault_is_retried(kb, typeform, behind, fault):
    typeform.faults = [fault, None, None, fault, fault]
    assert kb.ingest.typeform()[0].added == 6
    assert ids(kb) == ALL


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (401, "refused the token"),
        (403, "scopes"),
        (429, "limiting the rate"),
        (500, "HTTP 500"),
        ("cut", "connection to Typeform failed"),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_the_cursor(repo, kb, typeform, behind, fault, cause):
    before = (repo.path / SNAPSHOT).read_bytes()
    typeform.faults = [None, None, *[fault] * 5]
    with pytest.raises(cdp_index.ServiceError, match=cause):
        kb.ingest.typeform()
    assert (repo.path / SNAPSHOT).read_bytes() == before
    [state] = kb.status().sources
    assert state.error and state.cursor.startswith("2026-01-02T00:00")
    typeform.faults = []
    kb.ingest.typeform()
    assert (ids(kb), kb.status().sources[0].error) == (ALL, None)


def test_a_missing_token_is_named(kb, typeform, monkeypatch):
    monkeypatch.delenv("TYPEFORM_ACCESS_TOKEN")
    with pytest.raises(cdp_index.SettingsError, match="TYPEFORM_ACCESS_TOKEN is not set"):
        kb.ingest.typeform()


@pytest.mark.parametrize("reconcile", [False, True])
def test_the_wrong_region_is_named_and_deletes_nothing(kb, typeform, behind, reconcile):
    typeform.region = "https://api.typeform.eu"
    with pytest.raises(cdp_index.SettingsError, match='region` to "eu-new"'):
        kb.ingest.typeform(reconcile=reconcile)
    assert ids(kb) == ["r0"]


def test_deleting_the_page_cursor_during_a_sync_loses_nothing_older(kb, typeform, behind):
    typeform.faults = [None, None, lambda: typeform.delete("r4")]
    kb.ingest.typeform()
    assert ids(kb) == ALL


def test_a_response_that_a_listing_skips_is_not_deleted(kb, typeform, behind):
    typeform.delete("r0")
    back = response("r0", "2026-01-02T00:00:00Z", text="Slow")
    typeform.faults = [None, None, None, lambda: typeform.add(back)]
    assert kb.ingest.typeform(reconcile=True)[0].deleted == 0
    assert typeform.faults == []


def test_a_response_that_arrives_late_is_found(kb, typeform, behind):
    kb.ingest.typeform()
    typeform.add(response("late", "2026-01-02T17:15:00Z"))
    kb.ingest.typeform()
    assert ids(kb) == ["late", *ALL]


def test_null_answers_load_and_an_unreadable_response_stops_nothing(kb, typeform):
    absent = response("absent")
    del absent["answers"]
    typeform.add(
        absent,
        response("null") | {"answers": None, "hidden": None},
        response("draft", "0001-01-01T00:00:00Z"),
        response("odd") | {"answers": "none"},
        response("undated", "2026-13-45T00:00:00Z"),
    )
    [synced] = kb.ingest.typeform()
    assert ids(kb) == ["absent", "null"]
    assert [warning.split()[1] for warning in synced.warnings] == ["undated", "odd"]


def test_a_response_that_becomes_unreadable_is_not_deleted(kb, typeform, behind):
    typeform.add(response("r0", "2026-01-02T00:00:00Z") | {"answers": 3})
    assert kb.ingest.typeform(reconcile=True)[0].deleted == 0


def test_an_upload_that_failed_is_fetched_by_the_next_sync(kb, typeform):
    typeform.add(response("a", upload=typeform.upload("a", b"image")))
    typeform.faults = [None, None, 404]
    assert "HTTP 404" in kb.ingest.typeform(form=FORM_ID)[0].warnings[0]
    kb.ingest.typeform()
    assert kb.sql("SELECT byte_size FROM attachments").rows == [[5]]


def test_half_an_emoji_fails_neither_the_page_nor_the_form(kb, typeform):
    typeform.forms[FORM_ID]["title"] = "Feedback \ud83d"
    typeform.add(response("r0", text="Cut short \ud83d"), response("r1", text="Whole 😀"))
    assert kb.ingest.typeform()[0].added == 2
    texts = kb.sql("SELECT body FROM knowledge_items ORDER BY external_id").rows
    assert texts == [["Cut short \ufffd"], ["Whole 😀"]]


def test_a_mapping_that_names_no_question_warns_once(repo, kb, typeform, behind):
    typeform.configure(repo, fields={"drop": ["manager"]})
    assert kb.ingest.typeform()[0].warnings == [
        f"`fields.drop` names 'manager', which form {FORM_ID} does not have."
    ]
