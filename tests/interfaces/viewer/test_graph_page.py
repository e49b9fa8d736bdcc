"""The graph page as Chromium shows it."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from cdp_index import NewEntity, NewMember, NewRelationship

SCREENS = {"desktop": {"width": 1280, "height": 720}, "phone": {"width": 390, "height": 844}}
ROLES = {"Payments team": "approver", "Billing service": "subject", "Release 4": "vehicle"}


def record(kb, *arrows, **with_roles):
    links = [(type, {a: "source", b: "target"}) for a, type, b in arrows] + [*with_roles.items()]
    kb.graph.batch(
        entities=[NewEntity(name=n, type="thing") for n in {n for _, some in links for n in some}],
        relationships=[
            NewRelationship(type, tuple(NewMember(*each) for each in members.items()))
            for type, members in links
        ],
    )


def drawn(page):
    expect(page.locator("#picture")).to_have_attribute("aria-busy", "false")
    return page.evaluate("""async () => {
        const { network, nodes, edges, labels } = await import("/static/graph.js");
        const { boxOf } = await import("/static/graph_labels.js");
        const shown = ({ left, top, right, bottom }) =>
            [{ x: left, y: top }, { x: right, y: bottom }].map((at) => network.canvasToDOM(at));
        const name = (id) => nodes.get(id).name;
        return {
            nodes: Object.fromEntries(nodes.map((n) => [n.name, shown(boxOf(network, n.id))])),
            lines: edges.map((e) => [name(e.from), e.words, name(e.to), e.arrows.to.enabled]),
            labels: labels.map(({ words, box }) => [words, shown(box)]),
            letters: nodes.get()[0].font.size * network.getScale(),
        };
    }""")


def test_filtering_by_a_relationship_keeps_every_open_entity(kb, open_page):
    record(kb, ("api", "calls", "db"), ("db", "runs_on", "host"), ("db", "feeds", "report"))
    page = open_page("/graph?open=api")
    page.locator("#neighbors").get_by_role("link", name="db", exact=True).click()
    expect(page.locator("h1")).to_have_text("db")

    page.get_by_role("link", name="runs on").click()

    expect(page.locator("#neighbors li")).to_have_count(1)
    assert drawn(page)["nodes"].keys() == {"api", "db", "host"}
    page.reload()
    assert drawn(page)["nodes"].keys() == {"api", "db", "host"}
    page.get_by_role("link", name="show all").click()
    expect(page.locator("#neighbors li")).to_have_count(3)
    assert drawn(page)["nodes"].keys() == {"api", "db", "host", "report"}


def test_collapsing_closes_only_what_was_opened_beyond(kb, open_page):
    record(kb, ("a", "to", "b"), ("b", "to", "c"), ("c", "to", "d"), ("a", "to", "e"))
    opened = "&".join(f"open={name}" for name in "abce")
    page = open_page(f"/graph?{opened}&selected={kb.graph.get_entity('b').id}")

    page.get_by_role("link", name="Collapse").click()

    expect(page.locator("h1")).to_have_text("e")
    assert drawn(page)["nodes"].keys() == {"a", "b", "e"}


def test_a_recorded_entity_shows_its_content(kb, open_page):
    record(kb, ("api", "calls", "db"))
    kb.graph.update_entity("db", aliases=["main store"], properties={"engine": "<b>Postgres</b>"})
    kb.graph.add_observations("db", [f"Shard {n} is full." for n in range(8)], category="capacity")
    page = open_page("/graph?open=api")

    page.locator("#neighbors").get_by_role("link", name="db", exact=True).click()

    expect(page.locator("#observations li")).to_have_count(8)
    expect(page.locator("#observations li").first).to_be_in_viewport()
    for words in ("Shard 7 is full.", "capacity", "<b>Postgres</b>", "main store"):
        expect(page.locator("#recorded")).to_contain_text(words)


@pytest.mark.parametrize("screen", SCREENS)
def test_three_members_are_one_node_with_its_roles_on_every_page(kb, open_page, screen):
    record(kb, sign_off=ROLES)
    page = open_page("/graph", viewport=SCREENS[screen])

    for member in ROLES:
        page.goto(f"/graph?open={member}")
        picture = drawn(page)

        assert sorted(picture["lines"]) == [["sign_off", r, n, False] for n, r in ROLES.items()]
        assert sorted(words for words, _ in picture["labels"]) == list(ROLES.values())
        expect(page.locator(".roles dt")).to_have_text(list(ROLES.values()))
        expect(page.locator("#neighbors")).not_to_contain_text("←")


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize(("count", "with_roles"), [(20, {}), (4, {"sign_off": ROLES})])
def test_labels_are_readable_and_the_graph_fits(kb, open_page, screen, count, with_roles):
    arrows = [("Release 4", "depends_on", f"Library with a long name {n}") for n in range(count)]
    record(kb, *arrows, **with_roles)

    page = open_page("/graph?open=Release 4", viewport=SCREENS[screen])

    picture, frame = drawn(page), page.locator("#picture").bounding_box()
    boxes = [*picture["nodes"].values(), *(box for _, box in picture["labels"])]
    assert picture["letters"] >= 10.5
    assert dict(picture["labels"]).keys() == {
        "depends on",
        *with_roles.get("sign_off", {}).values(),
    }
    for start, end in boxes:
        assert 0 <= start["x"] < end["x"] <= frame["width"]
        assert 0 <= start["y"] < end["y"] <= frame["height"]
    for a, b in combinations(boxes, 2):
        assert any(a[1][axis] <= b[0][axis] or b[1][axis] <= a[0][axis] for axis in "xy")
    assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["width"]


def test_a_line_between_two_neighbours_passes_the_open_entity_by(kb, open_page):
    record(kb, ("Release 4", "ships", "Billing service"), sign_off=ROLES)

    boxes = drawn(open_page("/graph?open=Release 4"))["nodes"]

    (ax, ay), (bx, by) = (
        [(boxes[name][0][axis] + boxes[name][1][axis]) / 2 for axis in "xy"]
        for name in ("sign_off", "Billing service")
    )
    start, end = boxes["Release 4"]
    for x, y in ((ax + (bx - ax) * n / 50, ay + (by - ay) * n / 50) for n in range(50)):
        assert not (start["x"] < x < end["x"] and start["y"] < y < end["y"])
