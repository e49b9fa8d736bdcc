import json
from datetime import date

import pytest
from loopback.posthog import KEY, PROJECT, PostHog

import cdp_index
from cdp_index.providers.http import Service

WINDOW = "timestamp >= toDateTime({start}) AND timestamp < toDateTime({end})"


def query(columns, group="GROUP BY day"):
    return f"SELECT toDate(timestamp) AS day, {columns} FROM events WHERE {WINDOW} {group}"


@pytest.fixture
def posthog(monkeypatch):
    monkeypatch.setenv("POSTHOG_PERSONAL_API_KEY", KEY)
    monkeypatch.setattr(Service, "backoff", 0)
    with PostHog() as server:
        for ago, person, path in [(1, "a", "/"), (1, "a", "/x"), (1, "b", "/"), (9, "a", "/")]:
            server.capture(ago, person, pathname=path)
        yield server


@pytest.fixture
def sync(repo, kb, posthog):
    def run(since=None, dry_run=False, trusted=True, **settings):
        base = {"project_id": PROJECT, "base_url": posthog.url, "days": 14}
        repo.write("knowledge.json", json.dumps({"sources": {"posthog": base | settings}}))
        if trusted:
            kb.trust.approve(kb.trust.pending())
        (synced,) = kb.ingest.posthog(since=since, dry_run=dry_run)
        return synced

    return run


def stored(kb, metric):
    sql = """SELECT period_start, dimensions_json, numeric_value FROM metric_observations
        WHERE metric_name = ? AND numeric_value != 0 ORDER BY 1, 2"""
    return [(day, *json.loads(d).values(), n) for day, d, n in kb.sql(sql, [metric]).rows]


def snapshot(repo):
    files = [f for f in repo.path.rglob("observations.ndjson") if ".git" not in f.parts]
    return b"".join(file.read_bytes() for file in files)


def test_built_in_metrics_are_stored_for_whole_days(kb, posthog, sync):
    posthog.capture(0, "today")
    posthog.capture(1, "a", "signed_up", hour=13)
    posthog.capture(1, "b", "signed_up", hour=11)
    for value in (1000, 2000, 3000, 4000, 5000):
        posthog.capture(1, "a", "$web_vitals", web_vitals_LCP_value=value)

    sync(funnels={"signup": ["/", "signed_up"]})

    day, old = str(posthog.day(1)), str(posthog.day(9))
    assert stored(kb, "visitors") == [(old, 1), (day, 2)]
    assert stored(kb, "pageviews") == [(old, 1), (day, 3)]
    assert stored(kb, "top_paths") == [(old, "/", 1), (day, "/", 2), (day, "/x", 1)]
    assert stored(kb, "events") == [(day, "signed_up", 2)]
    assert stored(kb, "funnel_signup")[1:] == [(day, "1. /", 2), (day, "2. signed_up", 1)]
    assert [p.value for p in kb.analytics.show("lcp_p75")[0].points] == [4000]
    assert [p.value for p in kb.analytics.show("pageviews", "3d")[0].points] == [0, 0, 3]


def test_second_sync_changes_no_byte_and_a_clone_reads_the_same(
    repo, kb, posthog, sync, tmp_path, monkeypatch
):
    sync()
    before = snapshot(repo)
    posthog.queries.clear()
    again = sync()
    assert (again.added, again.changed, again.paths, snapshot(repo)) == (0, 0, [], before)
    assert posthog.queries[0]["values"]["start"][:10] == str(posthog.day(3))
    assert kb.sql("SELECT count(*) FROM ingestion_runs").rows[0][0] == 2

    repo.commit()
    monkeypatch.delenv("POSTHOG_PERSONAL_API_KEY")
    with cdp_index.open(repo.clone(tmp_path / "clone").path) as clone:
        assert clone.analytics.list() == kb.analytics.list() != []
        assert clone.analytics.show("top_paths") == kb.analytics.show("top_paths")


def test_recent_days_are_corrected_and_older_ones_on_request(repo, kb, posthog, sync):
    sync()
    del posthog.events[1]
    posthog.capture(9, "late", pathname="/")
    before = snapshot(repo)
    planned = sync(dry_run=True)
    assert (planned.changed, planned.deleted, snapshot(repo)) == (1, 1, before)
    sync()
    assert [row[1:] for row in stored(kb, "top_paths")] == [("/", 1), ("/", 2)]
    sync(since="10d")
    assert [row[1:] for row in stored(kb, "top_paths")] == [("/", 2), ("/", 2)]


def test_changed_query_reads_every_stored_day_again(kb, sync):
    sync(metrics=[], custom={"mine": {"query": query("count() AS value")}})
    sync(metrics=[], days=2, custom={"mine": {"query": query("count() * 10 AS value")}})
    assert [value for _, value in stored(kb, "mine")] == [10, 30]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_days_are_the_projects_own(kb, posthog, sync, zone):
    sync(metrics=["pageviews"])
    posthog.zone, posthog.events = zone, []
    for ago, hour in [(0, 0), (1, 0), (1, 23), (8, 23)]:
        posthog.capture(ago, "a", hour=hour)
    sync(metrics=["pageviews"])
    assert stored(kb, "pageviews") == [(str(posthog.day(8)), 1), (str(posthog.day(1)), 2)]
    assert {row[0] for row in kb.sql("SELECT time_zone FROM metric_observations").rows} == {zone}


@pytest.mark.parametrize("fault", [429, 500, 503, "cut"])
def test_passing_fault_is_retried(kb, posthog, sync, fault):
    posthog.fault = lambda _: fault if len(posthog.queries) < 3 else None
    assert sync().error is None
    assert len(stored(kb, "visitors")) == 2


@pytest.mark.parametrize("status", [504, 512, 513])
def test_heavy_query_is_asked_in_smaller_windows(kb, posthog, sync, status):
    def days(asked):
        start, end = (date.fromisoformat(asked["values"][n][:10]) for n in ("start", "end"))
        return (end - start).days

    posthog.fault = lambda asked: status if days(asked) > 4 else None
    sync(metrics=["pageviews"])
    assert [value for _, value in stored(kb, "pageviews")] == [1, 3]


def test_cut_result_is_split_or_refused(kb, posthog, sync):
    posthog.row_cap = 1
    with pytest.raises(cdp_index.ServiceError, match="cut the rows"):
        sync(metrics=["top_paths"])
    assert stored(kb, "top_paths") == []
    posthog.row_cap = 3
    sync(metrics=["top_paths"])
    assert len(stored(kb, "top_paths")) == 3


@pytest.mark.parametrize("in_background", [False, True])
def test_one_failing_metric_does_not_stop_the_rest(kb, posthog, sync, in_background):
    posthog.in_background = in_background
    good, bad = query("count() AS value"), query("nonsense AS value")
    synced = sync(metrics=[], custom={"bad": {"query": bad}, "good": {"query": good}})
    assert "bad: " in synced.error and "no such column: nonsense" in synced.error
    assert len(stored(kb, "good")) == 2
    assert "nonsense" in kb.sql("SELECT * FROM ingestion_runs").rows[0][-1]


def test_spent_budget_keeps_what_was_read_and_stops_asking(kb, posthog, sync):
    posthog.fault = lambda _: (429, {"Retry-After": 900}) if len(posthog.queries) > 1 else None
    assert "900 seconds" in sync().error
    assert (len(posthog.queries), len(stored(kb, "visitors"))) == (2, 2)


def test_failure_names_its_cause_and_loses_nothing(repo, posthog, sync, monkeypatch):
    sync()
    before = snapshot(repo)
    for fault, cause in [(500, "HTTP 500"), ("cut", "connection"), (403, "query:read")]:
        posthog.fault = lambda _, fault=fault: fault
        with pytest.raises(cdp_index.ServiceError, match=cause):
            sync()
    monkeypatch.setenv("POSTHOG_PERSONAL_API_KEY", "wrong")
    with pytest.raises(cdp_index.ServiceError, match=r"401.*POSTHOG_PERSONAL_API_KEY"):
        sync()
    assert snapshot(repo) == before


def test_key_goes_to_another_host_only_with_consent(posthog, sync):
    with pytest.raises(cdp_index.UntrustedError):
        sync(trusted=False)
    assert posthog.queries == []


def test_paths_are_redacted_and_joined(repo, kb, posthog, sync):
    posthog.events.clear()
    for path in ("/u/marker@example.com", "/u/marker2%40example.com"):
        posthog.capture(1, "a", pathname=path)
    sync()
    assert [row[1:] for row in stored(kb, "top_paths")] == [("/u/[email]", 2)]
    assert b"marker" not in snapshot(repo)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (query("person_id, count() AS value", "GROUP BY day, person_id"), "tells people"),
        (query("distinct_id AS who, count() AS value", "GROUP BY day, who"), "tells people"),
        (query("1 AS value", "GROUP BY day, person_id"), "twice"),
        (query("1 AS value", ""), "no GROUP BY"),
        (query("count() AS value", "GROUP BY day LIMIT 10"), "LIMIT"),
        (query("count() AS total"), "`day` and `value`"),
        (query("'many' AS value"), "not a number"),
        ("SELECT count() AS value FROM events GROUP BY event", "start"),
    ],
)
def test_custom_metric_must_be_a_daily_aggregate(repo, sync, text, cause):
    with pytest.raises(cdp_index.ServiceError, match=cause):
        sync(metrics=[], custom={"mine": {"query": text}})
    assert snapshot(repo) == b""


def test_making_a_source_private_takes_every_day_out_of_tracked_files(repo, kb, sync):
    sync()
    before = kb.analytics.show("visitors")
    sync(visibility="private")
    assert (snapshot(repo), kb.analytics.show("visitors")) == (b"", before)
    with cdp_index.open(repo.path, audience="internal") as team:
        assert team.analytics.list() == []


def test_loosening_a_source_warns_of_the_days_that_it_opens(kb, sync):
    days = sync(visibility="private").added
    for dry_run in (True, False):
        (warning,) = sync(visibility="public", dry_run=dry_run).warnings
        assert "is now public" in warning and f"more guarded: {days}." in warning
    assert sync(visibility="public").warnings == sync(visibility="internal").warnings == []


def test_inherited_source_is_stored_once(repo, kb, sync):
    repo.write("projects/web/knowledge.json", "{}")
    sync()
    assert len(stored(kb, "visitors")) == 2
