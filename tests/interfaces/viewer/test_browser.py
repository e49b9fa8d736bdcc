"""The viewer as Chromium shows it."""

import re
from itertools import combinations

from playwright.sync_api import expect

from cdp_index import NewEntity, NewMember, NewRelationship

HOSTILE = (
    "zebra <script>window.ran=1</script> <img src=x onerror=window.ran=1> "
    "[click](javascript:window.ran=1) <a href='JavaScript:window.ran=1'>raw</a> "
    "![far](https://images.invalid/a.png) <img src=//images.invalid/b.png> "
    "<iframe src=https://images.invalid></iframe> <svg onload=window.ran=1></svg>"
)


def drawn(page):
    """Return the graph's nodes by name, once it has been drawn: where each is, and its looks."""
    expect(page.locator("#picture")).to_have_attribute("aria-busy", "false")
    return page.evaluate("""async () => {
        const { network, nodes } = await import("/static/graph.js");
        return Object.fromEntries(nodes.map(({ id, name, label, font }) => {
            const at = network.getPosition(id);
            return [name, { at, shown: network.canvasToDOM(at), label, ink: font.color }];
        }));
    }""")


def connect(kb, pairs):
    kb.graph.batch(
        entities=[NewEntity(name=n, type="thing") for n in {n for pair in pairs for n in pair}],
        relationships=[
            NewRelationship("holds", (NewMember(a, "source"), NewMember(b, "target")))
            for a, b in pairs
        ],
    )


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


def test_the_graph_expands_in_place_around_5000_edges(kb, open_page):
    connect(kb, [*(("hub", f"leaf {n:04}") for n in range(5000)), ("leaf 4999", "beyond")])
    page = open_page("/graph?open=hub")
    page.evaluate("window.isFirstLoad = true")

    assert len(drawn(page)) == 21
    expect(page.locator("main")).to_contain_text("1–20 of 5,000 neighbours")
    page.get_by_label("Page").fill("250")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("4,981–5,000 of")
    before = drawn(page)
    page.locator("#picture").click(position=before["leaf 4999"]["shown"])

    expect(page.locator("#neighbors li")).to_contain_text(["beyond", "hub"])
    after = drawn(page)
    assert after.keys() - before.keys() == {"beyond"}
    assert [name for name in before if before[name]["at"] != after[name]["at"]] == ["leaf 4999"]
    page.get_by_role("link", name="Collapse").click()
    expect(page.locator("h1")).to_have_text("hub")
    assert drawn(page).keys() == before.keys()
    page.go_back()
    expect(page.locator("h1")).to_have_text("leaf 4999")
    assert drawn(page).keys() == after.keys()
    assert page.evaluate("window.isFirstLoad")
    page.reload()
    assert drawn(page).keys() == after.keys()


def test_a_keyboard_walks_the_graph_and_no_name_covers_another(kb, open_page):
    names = [f"A rather long name for part {n:02}" for n in range(60)]
    connect(kb, [*(("hub", n) for n in names[:41]), *((names[20], n) for n in names[41:])])
    page = open_page("/graph?open=hub")

    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator("main")).to_contain_text("21–40 of")
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(page.locator("h1")).to_have_text(names[20])
    expect(page.locator("#neighbors")).to_be_focused()
    places = [node["at"] for node in drawn(page).values()]
    assert len(places) == 40
    for a, b in combinations(places, 2):
        assert abs(a["x"] - b["x"]) > 134 or abs(a["y"] - b["y"]) > 56


def test_the_graph_drags_zooms_and_follows_the_colour_scheme(kb, open_page):
    connect(kb, [("hub", HOSTILE), ("hub", "leaf")])
    page = open_page("/graph?open=hub", color_scheme="light")
    before = drawn(page)

    start = before["leaf"]["shown"]
    page.locator("#picture").hover(position=start)
    page.mouse.down()
    page.wait_for_timeout(400)  # A hand rests before it drags, and that is no click.
    corner = page.locator("#picture").bounding_box()
    page.mouse.move(corner["x"] + start["x"], corner["y"] + start["y"] + 80, steps=4)
    page.mouse.up()
    dragged = drawn(page)
    page.get_by_label("Zoom out").click()
    page.emulate_media(color_scheme="dark")
    page.locator("#picture").hover(position=drawn(page)[HOSTILE]["shown"])

    expect(page.locator("#picture")).to_have_attribute("title", HOSTILE)
    after = drawn(page)
    assert after["leaf"]["at"]["y"] > before["leaf"]["at"]["y"]
    assert after["leaf"]["shown"]["x"] != dragged["leaf"]["shown"]["x"]
    assert before["leaf"]["ink"] == "rgb(31, 36, 38)"
    assert after["leaf"]["ink"] == "rgb(230, 232, 230)"
    assert after[HOSTILE]["label"].startswith("zebra <script>")
    assert page.evaluate("window.ran") is None


def test_a_former_centre_returns_to_a_free_place(kb, open_page):
    connect(kb, [("a", "b"), ("b", "c")])
    page = open_page("/graph?" + "&".join(f"open={kb.graph.get_entity(n).id}" for n in "abc"))
    page.get_by_role("link", name="Start from here").click()
    expect(page).to_have_url(re.compile(r"\?open=[^&]+$"))
    page.reload()
    assert drawn(page).keys() == {"b", "c"}

    page.go_back()

    expect(page.get_by_role("link", name="Collapse")).to_be_visible()
    nodes = drawn(page)
    assert abs(nodes["a"]["at"]["x"] - nodes["c"]["at"]["x"]) > 134


def test_without_javascript_the_list_still_walks_the_graph(kb, open_page):
    connect(kb, [("hub", "leaf"), ("leaf", "beyond")])
    page = open_page("/graph?open=hub", java_script_enabled=False)

    page.get_by_role("link", name="leaf").click()

    expect(page.locator("#neighbors li")).to_contain_text(["beyond", "hub"])
    expect(page.locator(".canvas")).to_be_hidden()
