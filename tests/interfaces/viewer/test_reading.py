"""A document's page, in a browser."""

import base64

import pytest
from playwright.sync_api import expect
from viewing import viewing

import cdp_index

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FILLER = "".join(f"Paragraph {n} says little, at some length.\n\n" for n in range(200))
SETTINGS = {
    "github": ("LICENSE", "None"),
    "obsidian": (".obsidian/app.json", "{}"),
    "dendron": ("dendron.yml", "version: 5\n"),
    "mkdocs": ("mkdocs.yml", "site_name: Site\n"),
    "docusaurus": ("docusaurus.config.js", "export default {};\n"),
    "hugo": ("hugo.toml", 'title = "Site"\n'),
}


@pytest.fixture
def read(repo, open_page):
    """Give a function that writes a page of a site, and opens it."""

    def read(text, dialect="github", path="docs/page.md", **options):
        repo.write(*SETTINGS[dialect])
        repo.write(path, text)
        return open_page(f"/items/{path}", **options)

    return read


def picture(repo, path):
    repo.write(path, "").write_bytes(PNG)


@pytest.mark.parametrize(
    "text",
    [
        f"## Long\n\n{FILLER}The quokka sleeps.\n\n{FILLER}",
        f"## Usage\n\n{FILLER}## Usage\n\nThe quokka sleeps.\n\n## End\n\n{FILLER}",
        f"```python\n{FILLER}quokka = 1\n{FILLER}```\n",
        "| a |\n|---|\n" + "| a row of some length, and no more |\n" * 300 + "| quokka |\n",
        f"{FILLER}> [!tip]- Folded\n> The quokka sleeps.\n\n{FILLER}",
        f"{FILLER}<div>\n<p>The quokka sleeps.</p>\n</div>\n\n{FILLER}",
    ],
    ids=["long section", "repeated heading", "code", "table", "folded callout", "html"],
)
def test_a_hit_opens_at_its_marked_passage(repo, open_page, text):
    repo.write("a.md", f"---\nowner: docs\n---\n# Title\n\n{text}".replace("\n", "\r\n"))
    page = open_page("/search?q=quokka&mode=lexical")

    page.locator('main a[href*="lines="]').first.click()

    expect(page.locator("mark.passage", has_text="quokka")).to_be_in_viewport()
    assert page.locator("mark.passage").count() < 120


def test_only_the_lines_asked_for_are_marked(repo, open_page):
    repo.write("a.md", "---\nowner: docs\n---\n# Title\n\none\ntwo\nthree\n\n")

    assert open_page("/items/a.md?lines=7").locator("mark").first.inner_text() == "two"


@pytest.mark.parametrize(
    ("dialect", "written", "title", "tone"),
    [
        ("github", "> [!NOTE]\n> Be *kind*.", "Note", "note"),
        ("obsidian", "> [!danger] Hot `oil`\n> Be *kind*.", "Hot oil", "caution"),
        ("mkdocs", '!!! warning "Mind"\n\n    Be *kind*.', "Mind", "warning"),
        ("mkdocs", "- Step\n\n    !!! tip\n        Be *kind*.", "Tip", "tip"),
        ("docusaurus", ":::tip[Try it]\n\nBe *kind*.\n\n:::", "Try it", "tip"),
    ],
)
def test_a_callout_has_its_label_and_tone(read, dialect, written, title, tone):
    page = read(f"# Page\n\n{written}\n\nAfter.\n\n```\n{written}\n```\n", dialect)

    assert page.locator(f".callout.{tone} > p").all_inner_texts() == [title, "Be kind."]
    assert page.locator(".prose pre").text_content() == written


def test_obsidian_shows_images_by_name_and_hides_comments(repo, read):
    picture(repo, "attachments/my chart.png")
    text = "![[my chart.png|120]]\n\nSeen %%unseen%% `%%code%%`\n\n%%\nlong\n\nunseen\n%%\n"
    page = read(text, "obsidian")

    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".prose img")).to_have_attribute("width", "120")
    assert page.inner_text(".prose").split() == ["Seen", "%%code%%"]


@pytest.mark.parametrize(("dialect", "lit"), [("obsidian", ["very hot"]), ("github", [])])
def test_only_obsidian_highlights(read, dialect, lit):
    text = "Title\n=====\n\n==very *hot*== if a == b == c, x==y==z or `==code==`\n"
    page = read(text + "\n```\n==code==\n```\n", dialect)

    assert page.locator(".prose mark").all_inner_texts() == lit
    assert page.locator(".prose code").all_text_contents() == ["==code==", "==code=="]


def test_a_hit_shows_a_callouts_words_without_its_signs(repo, open_page):
    for n, form in enumerate(["> [!NOTE]\n> {}", ":::tip\n\n{}\n\n:::", "!!! note\n    {}"]):
        repo.write(f"{n}.md", f"# Page {n}\n\n{form.format(f'Quokka {n}.')}\n")
    page = open_page("/search?q=quokka&mode=lexical")

    shown = page.locator(".hits li > p:not(.meta)").all_inner_texts()
    assert sorted(shown) == ["Quokka 0.", "Quokka 1.", "Quokka 2."]


def test_bare_addresses_and_folders_are_links(repo, read):
    repo.write("guides/one.md", "# One\n")
    page = read("See https://example.com/a_(b)_c. Not setup.py, but [guides](../guides/).\n")

    links = page.locator(".prose a")
    assert links.all_inner_texts() == ["https://example.com/a_(b)_c", "guides"]
    links.last.click()
    expect(page.locator("main").get_by_role("link", name="One", exact=True).last).to_be_visible()


@pytest.mark.parametrize("place", ["## Far {#Own}", '<a name="Own"></a>\n\n## Far'])
def test_a_link_reaches_a_declared_anchor(read, place):
    page = read(f"[go](#Own)\n\n## GET /users/{{id}}\n\n{FILLER}{place}\n\n{FILLER}")

    page.get_by_role("link", name="go", exact=True).click()

    assert page.locator(".prose h2").all_inner_texts() == ["GET /users/{id}", "Far"]
    expect(page.locator(".prose h2").last).to_be_in_viewport()


def test_a_hugo_ref_is_a_link(repo, read):
    repo.write("content/other.md", "# Other\n")
    page = read('[other]({{< ref "other.md" >}})\n', "hugo", "content/page.md")

    expect(page.locator(".prose a")).to_have_attribute("href", "/items/content/other.md")


@pytest.mark.parametrize(
    ("fragment", "words"),
    [
        ("", "intro A one Sub two B three"),
        ("#a", "A one Sub two"),
        ("#a,1:#*", "one"),
        ("#sub:#^last", "Sub two B three"),
        ("#^last", "three"),
        ("#^begin", "intro"),
    ],
)
def test_an_embed_shows_the_part_that_it_names(repo, read, fragment, words):
    repo.write("docs/a.b.md", "intro\n\n## A\n\none\n\n### Sub\n\ntwo\n\n## B\n\nthree ^last\n")
    page = read(f"![[a.b{fragment}]]\n", "dendron")

    assert page.inner_text(".embed").split() == [f"a.b{fragment}", *words.split()]


def test_notes_that_embed_each_other_end(repo, read):
    repo.write("docs/other.md", "Theirs\n\n![[page]]\n")

    assert read("Ours\n\n![[other]]\n", "dendron").locator(".embed").count() == 1


def test_the_public_gets_a_whole_page_and_no_more(repo, browser):
    for name in ("shown.png", "linked.png", "team.png", "vault/theirs.png"):
        picture(repo, name)
    repo.write("vault/knowledge.json", '{"name": "vault", "visibility": "private"}')
    repo.write("team.md", "Takeover ![](team.png)\n")
    text = "![](shown.png) ![](vault/theirs.png) [file](linked.png)\n\n![[team]]\n"
    repo.write("open.md", f"---\nvisibility: public\n---\n{text}")

    with cdp_index.open(repo.path, audience="public") as kb, viewing(kb) as client:
        with browser.new_page() as page:
            page.goto(f"{client.base_url}/items/open.md")
            widths = page.locator(".prose img").evaluate_all("all => all.map(e => e.naturalWidth)")
            assert widths == [1, 0]
            assert "Takeover" not in page.content()
        for target in ("linked.png", "team.png"):
            assert client.get("/images/open.md", params={"target": target}).status_code == 404


def test_badges_are_no_part_of_a_title_or_of_the_contents(read):
    badge = "[![Build](https://example.com/a.svg)](https://example.com)"
    page = read(f"# Shop {badge}\n\n## One {badge}\n\n## Two\n\n## Three\n")

    expect(page.locator("h1")).to_have_text(["Shop"])
    expect(page.locator(".contents a")).to_have_text(["One", "Two", "Three"])


def test_a_pasted_address_opens_at_its_heading(repo, open_page):
    repo.write("page.md", f"# Top\n\n{FILLER}## Set up\n\n{FILLER}## Größe\n\n{FILLER}")
    page = open_page("/items/page.md#set-up")
    expect(page.get_by_role("heading", name="Set up")).to_be_in_viewport()

    page.evaluate("location.hash = 'Größe'")
    expect(page.get_by_role("heading", name="Größe")).to_be_in_viewport()


def test_formulas_are_drawn_and_prices_are_not(read):
    page = read("$a_1 * b_2 < c$ costs $5-$10.\n\n$$\n\\frac{1}{2}\n$$\n\n$\\left($\n")

    assert page.locator("math").all_text_contents() == ["a1*b2<c", "12"]
    top, bottom = (each.bounding_box()["y"] for each in page.locator("mfrac mn").all())
    assert top < bottom
    expect(page.locator(".prose")).to_contain_text("costs $5-$10.")
    expect(page.locator(".prose code")).to_have_text("\\left(")


def test_code_is_coloured_and_copied_without_loading_a_library(read):
    code = 'def f():\n\n\treturn "<b>"'
    page = read(f"```python\n{code}\n```\n", permissions=["clipboard-read", "clipboard-write"])

    page.get_by_role("button", name="Copy").click()

    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == code
    colours = page.locator("pre span").evaluate_all("s => s.map(e => getComputedStyle(e).color)")
    assert len(set(colours)) == 3
    assert not page.evaluate("performance.getEntries().some(e => /vendor|drawing/.test(e.name))")


def test_diagrams_are_drawn_and_a_broken_one_stays_as_text(read):
    sources = ["graph LR\nA[One<br>line] --> B", "no diagram", "sequenceDiagram\nA->>B: Hello"]
    page = read("".join(f"```mermaid\n{each}\n```\n\n" for each in sources))

    expect(page.locator(".diagram img")).to_have_count(2, timeout=60_000)
    assert page.locator(".diagram pre:visible").all_inner_texts() == ["no diagram"]
    expect(page.locator(".prose .notice")).to_contain_text("could not be drawn")


def test_the_contents_follow_the_scroll(read):
    page = read("".join(f"## {name}\n\n{FILLER}" for name in ("One", "Two", "Three")))

    page.locator("#doc-two").evaluate("heading => heading.scrollIntoView()")

    expect(page.locator(".contents [aria-current]")).to_have_text("Two")
    expect(page.locator(".contents [aria-current]")).to_be_in_viewport()


def test_frontmatter_is_shown_as_data(read):
    page = read("---\ndraft: false\nteam: {lead: null, areas: [{name: api}]}\n---\nText\n")

    shown = page.locator(".frontmatter > dl").inner_text().split()
    assert sorted(shown) == sorted(
        ["draft", "false", "team", "lead", "null", "areas", "name", "api"]
    )


def test_hostile_text_stays_text(read):
    tag = "<img src=/search onerror=document.title=1>"
    lines = [
        f"> [!note] {tag}",
        f"$\\text{{{tag}}}$ $\\href{{javascript:document.title=1}}{{x}}$",
        f"```html\n{tag}\n```",
        '## A {#x"onclick="document.title=1}',
        '<a name=main href="javascript:document.title=1">x</a> <iframe src="/"></iframe>',
        ">" * 3000 + " deep",
    ]
    page = read("\n\n".join(lines))

    assert page.locator(".prose :is(img, iframe, [onclick], [href], #main)").count() == 0
    expect(page.locator(".prose")).to_contain_text("deep")
