"""The viewer as Chromium shows it."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cdp_index import NewEntity, NewMember, NewRelationship

HOSTILE = (
    "zebra <script>window.ran=1</script> <img src=x onerror=window.ran=1> "
    "[click](javascript:window.ran=1) <a href='JavaScript:window.ran=1'>raw</a> "
    "![far](https://images.invalid/a.png) <img src=//images.invalid/b.png> "
    "<iframe src=https://images.invalid></iframe> <svg onload=window.ran=1></svg>"
)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, client):
    """Give a function that opens a tab. None may ask another host for anything, or log an error."""
    base, contexts, faults = str(client.base_url), [], []

    def route(route):
        if route.request.url.startswith(base):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    def open_page(address, **options):
        contexts.append(browser.new_context(base_url=base, **options))
        page = contexts[-1].new_page()
        page.route("**/*", route)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def test_hostile_text_stays_inert_even_without_the_policy(repo, kb, open_page):
    repo.write(
        "bad.md", f'---\ntitle: "{HOSTILE}"\ndate: 2026-01-01\ntype: decision\n---\n{HOSTILE}'
    )
    atom = kb.memory.remember(HOSTILE, reasoning=HOSTILE, evidence="bad.md").id
    header = "#,What should we improve?,Submit Date (UTC)"
    kb.ingest.typeform(file=repo.write("f.csv", f"{header}\nk1,{HOSTILE},2026-01-12 09:03:41\n"))
    kb.ingest.posthog(repo.write("m.csv", "metric,date,value\nm,2026-01-01,1\n"))
    response = kb.feedback.list().items[0].id
    page = open_page("/", bypass_csp=True)

    for address in (
        *(f"/items/{each}" for each in ("bad.md", atom, response)),
        *("/", "/search?q=zebra+<script>", "/memory", "/documents", "/feedback", "/graph"),
        *(f"/graph?open={atom}", "/metrics?since=2026-01-01"),
    ):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("zebra")
        active = "script, iframe, [onerror], [onload], [href^='javascript' i], [src*=invalid]"
        assert page.locator("main").locator(active).count() == 0, address
        assert page.evaluate("window.ran") is None, address


def test_a_keyboard_reaches_the_content_and_the_search(shop, open_page):
    page = open_page("/")

    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("retry/policy")
    page.keyboard.press("Enter")

    expect(page.locator("#q")).to_have_value("retry/policy")
    page.get_by_role("link", name="When a carrier is down").click()
    page.get_by_role("link", name="waiting jobs").click()
    expect(page.locator(":target")).to_have_text("Decision")
    expect(page.locator("#backlinks")).to_contain_text("When a carrier is down")


def test_every_page_fits_a_phone_in_the_dark(shop, open_page):
    page = open_page("/", viewport={"width": 360, "height": 700}, color_scheme="dark")

    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 22, 24)")
    for address in (
        *("/", "/search?q=queue", "/documents", "/memory", "/feedback", "/metrics", "/graph"),
        *("/items/README.md", f"/items/{shop[0]}", f"/graph?open={shop[0]}"),
    ):
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


def test_a_decision_is_marked_at_its_own_date(shop, open_page):
    page = open_page("/metrics?metric=double_charges&since=2025-01-01")

    def x(selector, words):
        return page.locator(f".wide {selector}", has_text=words).bounding_box()["x"]

    marker = x(".marker", "idempotency") + 9
    assert x(".dot", "2025-06-16") < marker < x(".dot", "2025-06-23")


def test_the_graph_expands_on_click_around_5000_edges(kb, open_page):
    names = [f"leaf {n:04}" for n in range(5000)]
    pairs = [*(("hub", name) for name in names), ("leaf 4999", "beyond")]
    kb.graph.batch(
        entities=[NewEntity(name=n, type="thing") for n in ("hub", "beyond", *names)],
        relationships=[
            NewRelationship("holds", (NewMember(a, "source"), NewMember(b, "target")))
            for a, b in pairs
        ],
    )
    page = open_page("/graph?open=hub")
    nodes = page.locator(".node")

    expect(nodes).to_have_count(13)
    expect(page.locator("main")).to_contain_text("1–12 of 5,000 neighbours")
    page.get_by_label("Page").fill("417")
    page.keyboard.press("Enter")
    nodes.filter(has_text="leaf 4999").click()

    expect(nodes.filter(has_text="beyond")).to_be_in_viewport()
    expect(page.locator("#selected")).to_be_focused()
    expect(page.locator("#neighbors li")).to_contain_text(["beyond", "hub"])
    page.get_by_role("link", name="Collapse").click()
    expect(nodes).to_have_count(9)
