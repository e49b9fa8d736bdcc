import json
from datetime import UTC, datetime, timedelta

import pytest
from loopback.typeform import response
from talking import results

import cdp_index
from cdp_index.interfaces.mcp.tools import select_tools


@pytest.fixture
def synced(kb, typeform):
    recent = f"{datetime.now(UTC) - timedelta(days=2):%FT%TZ}"
    typeform.add(
        response("old", "2026-01-05T10:00:00Z", rating=1, area="Export", text="CSV export fails"),
        response(
            "mid", "2026-02-05T10:00:00Z", rating=4, area="Billing", text="I was charged twice"
        ),
        response("New", recent, rating=5, area="Export", text="The export is quick"),
    )
    kb.ingest.typeform()
    return kb


def names(found):
    return [item.external_id for item in found.items]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, ["New", "mid", "old"]),
        ({"since": "30d"}, ["New"]),
        ({"since": "2026-02-05", "until": "2026-02-05"}, ["mid"]),
        ({"rating": [1, 4]}, ["mid", "old"]),
        ({"area": " EXPORT", "rating": 1}, ["old"]),
        ({"triage": "done"}, []),
    ],
)
def test_list_filters(synced, filters, expected):
    assert names(synced.feedback.list(**filters)) == expected


def test_totals_cover_more_than_the_limit(synced):
    found = synced.feedback.list(1)
    assert (names(found), found.total, found.mean_rating) == (["New"], 3, 3.33)


@pytest.mark.parametrize("bad", [{"rating": 9}, {"triage": "x"}, {"since": "soon"}, {"limit": 0}])
def test_a_bad_filter_is_refused(kb, bad):
    with pytest.raises(cdp_index.UsageError):
        kb.feedback.list(**bad)


def test_search_filters_before_it_ranks(synced):
    assert names(synced.feedback.search("CSV export", 1)) == ["old"]
    assert names(synced.feedback.search("CSV export", 1, rating=5)) == ["New"]
    assert names(synced.feedback.search("CSV export", rating=2)) == []


def test_the_one_search_finds_a_response_by_meaning(model, synced):
    [hit] = synced.search("duplicate payment", 1).hits
    assert (hit.kind, hit.text) == ("feedback", "I was charged twice")


def test_show_takes_a_prefix_or_the_providers_id(synced):
    item = synced.feedback.show("New")
    assert [answer.text for answer in item.answers] == ["5", "Export", "The export is quick"]
    assert synced.feedback.show(item.id[:8]) == item
    assert synced.show("New").id == item.id
    with pytest.raises(cdp_index.NotFoundError):
        synced.feedback.show(" ")


def test_a_response_deleted_upstream_leaves_lists_and_search(synced, typeform):
    typeform.add(
        response(
            "gone", f"{datetime.now(UTC) - timedelta(days=1):%FT%TZ}", text="Zebras everywhere"
        )
    )
    synced.ingest.typeform()
    typeform.delete("gone")
    synced.ingest.typeform(reconcile=True)
    assert "gone" not in names(synced.feedback.list())
    assert synced.search("zebras").hits == synced.feedback.search("zebras").items == []
    assert synced.feedback.show("gone").status == "deleted"


def test_a_fresh_clone_with_no_token_answers_the_same(repo, synced, tmp_path, monkeypatch):
    synced.feedback.triage("old", status="planned", note="Next release")
    repo.commit()
    monkeypatch.delenv("TYPEFORM_ACCESS_TOKEN")
    with cdp_index.open(repo.clone(tmp_path / "clone").path) as clone:
        ours, theirs = (
            (each.list(), each.search("export"), each.show("old"), each.themes())
            for each in (synced.feedback, clone.feedback)
        )
        assert ours == theirs


def test_terminal_escapes_stay_text(repo, kb, typeform):
    typeform.add(*(response(name, text="Red \x1b[31m alert") for name in ("r1", "r2")))
    kb.ingest.typeform()
    for line in ("feedback list", "feedback themes", "show r1", "search alert"):
        printed = repo.run(*line.split()).stdout
        assert "\\x1b[31m" in printed and "\x1b" not in printed


def test_the_tool_is_offered_only_with_data_and_without_an_index(repo, synced, tmp_path, make_repo):
    repo.commit()
    for folder, offered in ((repo.clone(tmp_path / "clone"), True), (make_repo("empty"), False)):
        with cdp_index.open(folder.path, audience="internal") as kb:
            assert (
                "feedback" in [t.name for t in select_tools((), kb.unstable.streams())]
            ) == offered
        assert not (folder.path / ".cdp-index").exists()


def test_the_tool_lists_searches_shows_and_groups(repo, synced):
    with cdp_index.open(repo.path, audience="internal") as kb:
        asked = {"rating": 4}, {"query": "charged"}, {"id": "mid"}, {"action": "themes"}
        calls = [("feedback", each) for each in (*asked, {"action": "show"})]
        listed, found, shown, themes, failed = results(kb, select_tools(["feedback"]), *calls)
    assert listed["items"][0]["id"] == found["items"][0]["id"] == shown["id"]
    assert themes["total"] == 3
    assert "needs `id`" in json.dumps(failed)


def test_an_exported_database_answers_the_same(synced, tmp_path):
    synced.export(tmp_path / "team.sqlite", "internal")
    with cdp_index.open_database(tmp_path / "team.sqlite") as exported:
        ours, theirs = (
            (each.list(), each.search("export", rating=5).items, each.show("old"), each.themes())
            for each in (synced.feedback, exported.feedback)
        )
        assert ours == theirs


def test_a_context_pack_says_that_a_response_is_feedback(synced):
    assert f"[{synced.feedback.show('mid').id} feedback]" in synced.context("charged twice").text


def test_a_period_that_ends_before_it_starts_is_refused(kb):
    with pytest.raises(cdp_index.UsageError, match="ends before it starts"):
        kb.feedback.list(since="1d", until="9d")
