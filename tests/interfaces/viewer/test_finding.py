"""Searching, filtering, settling and moving about, as Chromium shows them."""

import re

import pytest
from playwright.sync_api import expect
from viewing import viewing

import cdp_index


def titles(page):
    return page.locator(".hits h2 a, main .rows a").all_inner_texts()


def test_pages_are_cut_from_one_ranking_with_the_real_model(model, repo, kb, open_page):
    for n in range(45):
        words = "rust " * (n % 7 + 1) + "compiler " * (n % 4) + "garden " * (n % 9)
        repo.write(f"{n}.md", f"# Post {n}\n\n{words}\n")
    kb.build()
    page, seen = open_page("/search?q=rust+compiler"), []

    for first in range(1, 45, 10):
        expect(page.get_by_role("status")).to_have_text(
            f"{first}–{min(first + 9, 45)} of 45 results"
        )
        seen += titles(page)
        if first < 41:
            page.get_by_role("link", name="Next").click()

    assert kb.search("rust compiler").mode == "auto"
    for limit in (1, 10, 35, 45):
        assert [hit.title for hit in kb.search("rust compiler", limit).hits] == seen[:limit]


def test_after_back_the_filters_are_those_of_the_results(repo, open_page):
    repo.write("a.md", "# Zebra\n")
    page = open_page("/search?q=zebra")
    page.get_by_label("Kind").select_option("memory")
    page.get_by_label("Path").fill("elsewhere")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Nothing found")

    page.go_back()

    assert titles(page) == ["Zebra"]
    expect(page.get_by_label("Kind")).to_have_value("")
    expect(page.get_by_label("Path")).to_have_value("")


@pytest.mark.parametrize("audience", ["internal", "public"])
def test_a_failed_search_keeps_its_form_and_names_nothing_private(repo, open_page, audience):
    repo.write("a.md", "---\nvisibility: public\n---\n# Zebra\n")
    repo.write("projects/takeover/knowledge.json", '{"visibility": "private"}')
    repo.write("projects/takeover/plan.md", "---\ntags: [takeover]\n---\n# Zebra\n")
    repo.commit("Start")
    commit = repo.git("rev-parse", "HEAD").strip()

    with cdp_index.open(repo.path, audience=audience) as kb, viewing(kb) as client:
        page = open_page("/")
        page.unroute("**/*")
        for wrong, message in (
            ("mode=semantic", "not available"),
            ("project=tkover", "no project"),
        ):
            page.goto(f"{client.base_url}/search?q=zebra&{wrong}")
            expect(page.get_by_role("alert")).to_contain_text(message)
            expect(page.locator("#q")).to_have_value("zebra")
            assert "takeover" not in page.content()
        for address in ("/", "/documents", "/search?q=zebra", "/items/a.md", f"/items/{commit}"):
            html = client.get(address).text
            assert "takeover" not in html and str(repo.path.parent.parent) not in html, address


def test_an_edited_file_is_recent_whatever_its_frontmatter_says(repo, open_page, monkeypatch):
    for n in range(12):
        repo.write(f"{n}.md", f"---\ndate: 20{n + 10}-01-01\n---\n# Post {n}\n")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2022-03-04T12:00:00Z")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2022-03-04T12:00:00Z")
    repo.commit()
    repo.write("3.md", "---\ndate: 2001-01-01\n---\n# Mended\n")
    page = open_page("/")
    first = page.locator("section:has(> h2:text('Recently changed')) a").first

    expect(first).to_have_text("Mended")
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2023-03-04T12:00:00Z")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2023-03-04T12:00:00Z")
    repo.commit()
    page.reload()
    expect(first).to_have_text("Mended")


@pytest.mark.parametrize(
    ("audience", "kept", "left"),
    [("private", 82, {82}), ("private", 80, {80}), ("internal", 80, {80, 82})],
)
def test_a_verdict_ends_just_the_sides_on_the_page(repo, kb, open_page, audience, kept, left):
    levels = {80: "internal", 81: "internal", 82: "private"}
    ids = {
        port: kb.memory.remember(f"The proxy listens on port {port}.", visibility=level).id
        for port, level in levels.items()
    }
    with cdp_index.open(repo.path, audience=audience) as reader, viewing(reader) as client:
        page = open_page("/")
        page.unroute("**/*")
        page.goto(f"{client.base_url}/items/{ids[80]}")
        line = page.locator(".sides .card", has_text=f"port {kept}.").locator(".command code")
        steps = line.inner_text().split(" && ")

    assert [repo.run(*step.split()[1:]).returncode for step in steps] == [0] * len(steps)
    assert {atom.id for atom in kb.memory.list()} == {ids[port] for port in left}


def test_the_public_sees_every_public_side_of_a_dispute(repo, kb, open_page):
    ids = [
        kb.memory.remember(f"The proxy listens on port {port}.", visibility=level).id
        for port, level in ((8080, "public"), (8181, "public"), (8282, "internal"))
    ]
    with cdp_index.open(repo.path, audience="public") as reader, viewing(reader) as client:
        page = open_page("/")
        page.unroute("**/*")
        for id in ids[:2]:
            page.goto(f"{client.base_url}/items/{id}")
            assert sorted(re.findall(r"port (\d+)", page.inner_text("main"))) == ["8080", "8181"]


def test_folders_match_whole_and_tags_combine(repo, kb, open_page):
    repo.write("docs/a.md", "---\ntags: [red, big]\n---\n# Both\n\nzebra\n")
    repo.write("docs-old/b.md", "---\ntags: [red]\n---\n# Old\n\nzebra\n")
    page = open_page("/search?q=zebra&path=docs")

    assert titles(page) == ["Both"]
    assert len(kb.search("zebra", path="doc").hits) == 2
    offered = page.locator("#path-choices option, #tag-choices option")
    assert offered.evaluate_all("all => all.map(o => o.value)") == [
        "red",
        "big",
        "docs",
        "docs-old",
    ]
    page.get_by_role("link", name="#red").click()
    expect(page.get_by_role("status")).to_contain_text("of 2 results")
    page.get_by_role("combobox", name="Tag").fill("big")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("of 1 result")
    page.get_by_label("Remove the tag big").click()
    expect(page.get_by_role("status")).to_contain_text("of 2 results")
    page.goto("/search?q=zebra&tag=Red,+%23big")
    assert titles(page) == ["Both"]


def test_a_hit_in_code_is_marked_beside_the_tree_and_its_reasons(repo, kb, open_page):
    filler = "".join(f"def step_{n}():\n    return {n}\n\n\n" for n in range(200))
    repo.write("src/feed.py", f"{filler}def zebra():\n    return 'hay'\n")
    repo.write("docs/a.md", "# Animals\n")
    repo.commit("Feed them hay")
    kb.memory.remember("Oats made them ill.", type="decision", evidence="src/feed.py")
    page = open_page("/search?q=zebra&kind=code")

    page.locator(".hits h2 a").first.click()

    line = page.locator(".numbered .marked", has_text="def zebra")
    expect(line).to_be_in_viewport()
    expect(line.locator(".k")).to_have_text("def")
    expect(page.get_by_label("Search everything")).to_be_in_viewport()
    expect(page.locator(".tree [aria-current]")).to_have_text("feed.py")
    page.locator("aside").get_by_role("link", name="Feed them hay").click()
    expect(page.locator("h1")).to_have_text("Feed them hay")
    expect(page.locator("aside")).to_contain_text("Oats made them ill.")
    page.get_by_role("link", name="src/feed.py").click()
    page.locator(".tree").get_by_role("link", name="docs").click()
    expect(page.locator(".tree .file")).to_have_text("a.md")
