"""The metrics page as Chromium shows it."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

import cdp_index

TODAY = datetime.now(UTC).date()
CHART = "Chart.getChart(document.querySelector('canvas'))"


def ago(days):
    return str(TODAY - timedelta(days))


@pytest.fixture
def load(kb, tmp_path):
    def load(rows, header="metric,date,value,unit", into=kb):
        (file := tmp_path / "metrics.csv").write_text("\n".join([header, *rows]))
        into.ingest.posthog(file)

    return load


def daily(metric, values, rest=""):
    """Return rows that end yesterday."""
    return [f"{metric},{ago(len(values) - n)},{value},{rest}" for n, value in enumerate(values)]


def drawn(page):
    return page.evaluate(f"{CHART}.data.datasets[0].data.map((dot) => dot.y)")


def pointed_at(page, day):
    """Move the pointer to a day, and return what the chart then says."""
    page.locator("canvas").scroll_into_view_if_needed()
    x = page.evaluate(f"{CHART}.scales.x.getPixelForValue(new Date('{day}T00:00').getTime())")
    page.locator("canvas").hover(position={"x": x - 1, "y": 150})
    page.wait_for_function(f"() => {CHART}.tooltip.title?.[0].startsWith('{day}')")
    return page.evaluate(f"{CHART}.tooltip.body.flatMap((part) => part.lines)")


def test_values_are_exact_in_the_table_and_under_the_pointer(load, open_page):
    load(
        daily("uptime", [99.9, 99.95, 99.99], "%") + daily("views", [2844845.63, 1358.37], "views")
    )
    page = open_page("/metrics")

    assert pointed_at(page, ago(2)) == ["99.95%"]
    assert page.evaluate(f"{CHART}.scales.y.min") > 99
    expect(page.locator("details")).to_contain_text("99.95")
    page.locator(".tiles a", has_text="2.85M").click()
    expect(page.locator("details")).to_contain_text("1,358.37")
    page.wait_for_load_state()
    assert page.evaluate(f"{CHART}.scales.y.min") == 0
    expect(page.locator(".tiles .sparkline")).to_have_count(2)


def test_every_decision_is_on_its_own_date(repo, kb, load, open_page):
    load(daily("views", [5] * 300, "views"))
    for days in (40, 38, 31):
        front = f"---\ntype: decision\ndate: {ago(days)}\n---\n"
        repo.write(f"decisions/{days}.md", f"{front}# Choice {days}\n")
    kb.memory.remember("Prices rise.", type="decision")
    page = open_page("/metrics?since=365d", timezone_id="America/Los_Angeles")

    expect(page.locator(".legend a")).to_have_count(4)
    for days in (40, 38, 31):
        assert f"Choice {days}" in pointed_at(page, ago(days))
    assert pointed_at(page, ago(0)) == ["Prices rise."]


def test_long_ranges_roll_up_and_only_counts_are_summed(load, open_page):
    load(daily("views", [10] * 200, "views") + daily("users", [10] * 200, "people"))

    weeks = drawn(open_page("/metrics?metric=views&since=365d"))
    assert (set(weeks[1:-1]), sum(weeks)) == ({70}, 2000)
    assert set(drawn(open_page("/metrics?metric=users&since=365d"))) == {10}
    assert drawn(open_page("/metrics?metric=views&since=365d&by=day")) == [10] * 200


@pytest.mark.parametrize("values", [[0], [0, 0], [-3, -1], [0.001, 0.002], [-1, 1e12]])
def test_the_axis_covers_any_values(load, open_page, values):
    load(daily("m", values))
    page = open_page("/metrics")

    low, high = page.evaluate(f"[{CHART}.scales.y.min, {CHART}.scales.y.max]")
    assert drawn(page) == values
    assert low <= min(values) <= max(values) <= high


def test_no_line_crosses_missing_days(load, open_page):
    load(daily("m", [1, 2, 3, "", 5]))

    assert drawn(open_page("/metrics")) == [1, 2, 3, None, 5]


def test_tiles_name_their_projects(repo, load, open_page):
    for name, value in ("shop", 3), ("blog", 4):
        repo.write(f"{name}/knowledge.json", "{}")
        with cdp_index.open(repo.path / name) as project:
            load(daily("views", [value]), into=project)
    page = open_page("/metrics")

    page.locator(".tiles a", has_text="shop").click()
    expect(page.locator("canvas")).to_have_count(1)
    page.wait_for_load_state()
    assert drawn(page) == [3]
    expect(page.locator(".tiles a", has_text="blog")).to_contain_text("4")


def test_a_funnel_shows_its_conversion_and_a_list_all_its_rows(load, open_page):
    steps = daily("funnel_buy", [100, 300], "people,1. cart")
    load(steps + daily("funnel_buy", [10, 90], "people,2. paid"), "metric,date,value,unit,step")
    paths = [f"paths,{ago(1)},{n},views,/p{n}" for n in range(26)]
    load(paths, "metric,date,value,unit,path")
    page = open_page("/metrics")

    expect(page.locator(".tiles a").first).to_contain_text("25% conversion")
    expect(page.locator(".slices tr", has_text="paid")).to_contain_text("25.0%")
    assert drawn(page) == [10, 30]
    page.goto("/metrics?metric=paths")
    expect(page.locator(".slices tbody tr")).to_have_count(26)


def test_on_a_phone_a_chosen_tile_comes_into_view(load, open_page):
    load([row for n in range(14) for row in daily(f"m{n:02}", [2846204], "views")])
    page = open_page("/metrics", viewport={"width": 360, "height": 700})

    assert page.locator(".tiles b").first.bounding_box()["height"] < 50
    page.locator(".tiles a", has_text="m01").click()
    expect(page.get_by_role("heading", name="m01")).to_be_in_viewport()
    expect(page.locator("canvas")).to_be_in_viewport(ratio=1)
