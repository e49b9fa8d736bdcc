import json
from datetime import UTC, datetime, timedelta

import pytest
from talking import call_tools

import cdp_index
from cdp_index.interfaces.mcp.tools import select_tools

HEADER = "metric,date,value,unit,path\n"


@pytest.fixture
def load(kb, tmp_path):
    def run(text, into=kb):
        file = tmp_path / "metrics.csv"
        file.write_bytes(text.encode())
        return into.ingest.posthog(file)[0]

    return run


def daily(metric, unit, values, path=""):
    today = datetime.now(UTC).date()
    days = [today - timedelta(days=ago) for ago in range(len(values), 0, -1)]
    return "".join(f"{metric},{d},{v},{unit},{path}\n" for d, v in zip(days, values, strict=True))


def test_counts_are_summed_and_unique_people_are_not(kb, load):
    load(HEADER + daily("views", "views", [1, 3, 2, 4]) + daily("users", "people", [1, 3, 2, 4]))
    found = [(t.metric, t.value, t.previous, t.change) for t in kb.analytics.list("2d")]
    assert found == [("users", 3, 2, 0.5), ("views", 6, 4, 0.5)]


def test_partly_stored_period_before_gives_no_change(kb, load):
    load(HEADER + daily("views", "views", [1, 3, 2, 4]))
    (trend,) = kb.analytics.list("3d")
    assert (trend.value, trend.previous, trend.change) == (9, None, None)


def test_slices_make_a_whole_only_if_they_add_up(kb, load):
    rows = [daily(m, m, [n], p) for m in ("views", "ms") for n, p in ((1, "/a"), (5, "/b"))]
    load(HEADER + "".join(rows))
    assert [t.value for t in kb.analytics.list()] == [None, 6]
    assert [s.dimensions["path"] for s in kb.analytics.show("ms")[0].slices] == ["/b", "/a"]
    assert kb.analytics.show("ms", where={"path": "/a"})[0].value == 1
    load(HEADER + daily("views", "views", [10]))
    assert kb.analytics.show("views")[0].value == 10


def test_reads_keep_to_project_and_audience(repo, kb, load):
    for slug in ("web", "app"):
        repo.write(f"projects/{slug}/knowledge.json", "{}")
        load(HEADER + daily(f"{slug}_views", "views", [1]), kb.scoped(slug))
    assert [t.metric for t in kb.scoped("web").analytics.list()] == ["web_views"]
    with pytest.raises(cdp_index.NotFoundError, match="Try web_views"):
        kb.analytics.show("web_view")
    with cdp_index.open(repo.path, audience="public") as public:
        with pytest.raises(cdp_index.NotFoundError) as refusal:
            public.analytics.show("web_view")
        assert "web_views" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy metrics\r\n\r\nMetric;Date;Value;Path\r\nLCP;25.03.2026;1,5;/\r\n",
        "metric_name,period_start,period_end,numeric_value,dimensions_json\n"
        'lcp,2026-03-25T00:00:00+09:00,2026-03-25 23:59:59,1.5,"{""path"": ""/""}"\n',
    ],
)
def test_file_reads_the_same_however_it_was_saved(load, text):
    load("metric,date,value,path\nlcp,2026-03-25,1.5,/\n")
    again = load(text)
    assert (again.unchanged, again.paths) == (1, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,01/02/2026,1,", "ambiguous"),
        ("a,2026-01-02 10:00,1,", "whole day"),
        ("a,2026-01-02,many,", "not a number"),
        ("a,2026-01-01,2,", "line 2 has this"),
        (",2026-01-02,2,", "name"),
        ("a,2026-01-02,2,u1", "tells people"),
    ],
)
def test_bad_row_is_named_and_nothing_is_stored(kb, load, row, cause):
    with pytest.raises(cdp_index.InputError, match=f"line 3.*{cause}"):
        load(f"metric,date,value,distinct_id\na,2026-01-01,1,\n{row}\n")
    assert kb.analytics.list() == []


def test_command_line_charts_and_keeps_escapes_off_the_screen(repo):
    repo.write("m.csv", HEADER + daily("views", "views", [1, 3, 2, 4], "/\x1b[2J"))
    assert repo.run("ingest", "posthog", "--file", "m.csv").returncode == 0
    shown = repo.run("analytics", "show", "views", "--since", "2d").stdout
    assert "6 views in total; +50.0% from 4" in shown
    assert "█" in shown and "\x1b" not in shown
    assert json.loads(repo.run("analytics", "list", "--json").stdout)["metrics"][0]["value"] == 10


def test_tool_is_offered_where_there_are_metrics(kb, load):
    load(HEADER + daily("views", "views", [1, 3]))
    assert "analytics" not in [tool.name for tool in select_tools()]

    calls = [("analytics", each) for each in ({}, {"metric": "views"}, {"metric": "view"})]
    listed, shown, failed = call_tools(kb, select_tools(streams=kb.unstable.streams()), *calls)
    assert listed.structured_content["metrics"][0]["value"] == 4
    assert [each["value"] for each in shown.structured_content["metrics"][0]["points"]] == [1, 3]
    assert failed.is_error and "Try views" in failed.content[0].text


def test_a_funnel_gives_each_steps_conversion(repo, kb, load):
    steps = daily("funnel_pay", "people", [6, 2], "1. /a") + daily(
        "funnel_pay", "people", [1, 1], "2. paid"
    )
    load(HEADER.replace("path", "step") + steps)
    assert [each.conversion for each in kb.analytics.show("funnel_pay")[0].slices] == [1, 0.25]
    assert "25.0%" in repo.run("analytics", "show", "funnel_pay").stdout
    (alone,) = kb.analytics.show("funnel_pay", where={"step": "2. paid"})[0].slices
    assert alone.conversion is None
