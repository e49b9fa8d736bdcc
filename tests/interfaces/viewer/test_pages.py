import json
import re
import subprocess
import sys

import httpx2
import pytest
from viewing import crawl, viewing

import cdp_index


def test_every_link_in_the_example_leads_to_a_page(shop, client):
    pages = crawl(client, ["/search?q=queue", "/search"])

    assert [address for address, page in pages.items() if not page.is_success] == []
    assert {f"/items/{id}" for id in shop} < set(pages)
    assert "/items/projects/shipping/docs/carrier-outage.md" in pages


@pytest.mark.parametrize("audience", ["private", "public"])
@pytest.mark.parametrize(
    ("address", "advice"),
    [
        ("/", "Add a file"),
        ("/documents", "as soon as you save"),
        ("/memory", "cdp-index remember"),
        ("/feedback", "cdp-index ingest typeform"),
        ("/metrics", "cdp-index ingest posthog"),
        ("/graph", "Link one Markdown file"),
        ("/search?q=zebra", "Try other words"),
    ],
)
def test_an_empty_page_says_what_to_do(repo, audience, address, advice):
    with cdp_index.open(repo.path, audience=audience) as kb, viewing(kb) as client:
        assert advice in client.get(address).text


def test_the_overview_shows_disputes_drift_and_broken_files(repo, kb, client):
    repo.write("limits.md", "Stock is held for 15 minutes.\n")
    kb.memory.remember("Stock is held for 15 minutes.", evidence="limits.md")
    repo.write("limits.md", "Stock is held for 20 minutes.\n")
    repo.write("broken.md", "---\ntitle: [\n---\n")
    for port in (80, 81):
        kb.memory.remember(f"The proxy listens on port {port}.")

    page = client.get("/").text

    assert "no longer has 15 minutes" in page
    assert "Compare and settle" in page
    assert re.search(r"broken\.md:\d", page)


def test_search_marks_words_and_filters(shop, client):
    everything = client.get("/search?q=tracking").text
    feedback = client.get("/search?q=tracking&kind=feedback").text

    assert "<mark>tracking</mark>" in everything
    assert "0001-poll-for-tracking.md" in everything
    assert "<mark>tracking</mark>" in feedback
    assert "0001-poll-for-tracking.md" not in feedback


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("[x](../b/my%20note.md#Two-Parts)", 'href="/items/b/my%20note.md#doc-two-parts"'),
        ("[x](<../b/my note.md>)", 'href="/items/b/my%20note.md"'),
        ('<a href="../b/my note.md">x</a>', 'href="/items/b/my%20note.md"'),
        ("é [[My Note#Two parts|é]] end", 'two-parts" rel="noopener noreferrer">é</a> end'),
        ("[[Words|topic.sub]]", 'href="/items/topic.sub.md" rel="noopener noreferrer">Words<'),
        ("[x](#here)", 'href="#doc-here"'),
        ("[[nowhere]] and `[[my note]]`", "[[nowhere]] and <code>[[my note]]</code>"),
        ("[x](../../outside.md)", '<a rel="noopener noreferrer">x</a>'),
        ("| a |\n|--:|\n| 1 |", '<td align="right">1</td>'),
        ("Said once. ^Why1", 'Said once.<span id="doc-^why1">'),
        ("- [x] done", "☑"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_markdown_is_rendered_with_working_links(repo, client, written, shown, newline):
    repo.write("b/my note.md", "# Note\n\n## Two parts\n")
    repo.write("topic.sub.md", "# Topic\n")
    repo.write("a/one.md", f"---\ntags: [t]\n---\n# One\n\n{written}\n".replace("\n", newline))

    assert shown in client.get("/items/a/one.md").text
    assert 'id="doc-two-parts"' in client.get("/items/b/my note.md").text


def test_links_and_backlinks_name_no_document_above_the_audience(repo, client):
    repo.write("team.md", "# Team\n\nSee [[plans]].\n")
    repo.write("x/plans.md", "---\nvisibility: private\n---\n# Takeover\n\n[[team]]\n")

    with cdp_index.open(repo.path, audience="internal") as team, viewing(team) as narrowed:
        page = narrowed.get("/items/team.md").text

    assert "Takeover" in client.get("/items/team.md").text
    assert "Takeover" not in page
    assert "x/plans.md" not in page


def test_the_command_beside_a_side_settles_the_dispute(repo, shop, client):
    commands = re.findall(
        r"cdp-index (memory resolve \w+ \w+)<", client.get(f"/items/{shop[0]}").text
    )
    assert commands == [f"memory resolve {keep} {end}" for keep, end in (shop, shop[::-1])]

    assert repo.run(*commands[0].split()).returncode == 0

    assert "Which one holds?" not in client.get(f"/items/{shop[0]}").text
    assert "Superseded by" in client.get(f"/items/{shop[1]}").text


def test_long_lists_come_in_pages(repo, client):
    for n in range(51):
        repo.write(f"notes/{n:02}.md", f"# Note {n}\n")
    repo.write("notes-old/x.md", "# Old\n")

    first, second = (
        client.get(f"/documents?folder=notes&page={n}").text.partition("</main>")[0] for n in (1, 2)
    )

    assert first.count("/items/") == 50
    assert re.findall(r"/items/([^\"]+)", second) == ["notes/50.md"]


def test_only_images_that_a_document_shows_from_the_repository_are_served(repo, kb, client):
    outside = repo.write("../outside.png", "outside")
    for name in ("shown.png", "unused.png", "secret.env", ".git/inner.png"):
        repo.write(name, name)
    (repo.path / "out.png").symlink_to(outside)
    (repo.path / "renamed.png").symlink_to("secret.env")
    refused = ["../outside.png", str(outside), "out.png", "renamed.png", "secret.env"]
    refused += [".git/inner.png", "a%00.png"]
    repo.write("a.md", "\n".join(f"![]({each})" for each in ["shown.png", *refused]))

    def get(target):
        return client.get(f"/images/{kb.show('a.md').id}", params={"target": target})

    assert get("shown.png").text == "shown.png"
    assert {get(each).status_code for each in [*refused, "unused.png"]} == {404}


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/items/..%2Foutside.md", 404),
        ("/items/%2F..%2Foutside.md", 404),
        ("/items/a%00", 404),
        ("/items/", 400),
        ("/static/..%2Fapp.py", 404),
        ("/nowhere", 404),
        ("/search?q=a&page=x", 400),
        ("/search?q=a&mode=x", 400),
        ("/feedback?since=soon", 400),
        ("/metrics?metric=none", 404),
        ("/graph?open=none", 404),
        ("/graph?" + "open=a&" * 13, 400),
    ],
)
def test_a_bad_address_gets_a_page_that_explains(repo, client, address, status):
    repo.write("../outside.md", "# Zebra\n")

    reply = client.get(address)

    assert reply.status_code == status
    assert f"Error {status}" in reply.text or 'role="alert"' in reply.text
    assert "Zebra" not in reply.text


def test_ratings_count_only_the_rated_and_leave_no_gap(repo, kb, client):
    rows = [f"k{n},{rating},Fine,2026-01-12 09:03:41" for n, rating in enumerate((5, 3, 3, ""))]
    header = "#,How would you rate it?,What should we improve?,Submit Date (UTC)"
    kb.ingest.typeform(file=repo.write("f.csv", "\n".join([header, *rows])))

    page = client.get("/feedback").text

    assert re.findall(r"Rated (\d): (\d)", page) == list(zip("54321", "10200", strict=True))
    assert "mean · 3 ratings" in page


def test_the_graph_offers_documents_before_much_used_images(repo, client):
    repo.write("logo.png", "")
    repo.write("a.md", "# First\n\n![](logo.png) [b](b.md)\n")
    repo.write("b.md", "# Second\n\n![](logo.png)\n")

    page = client.get("/graph").text

    assert page.index("Second") < page.index("logo.png")


def test_writes_and_foreign_sites_are_refused(client):
    replies = [
        client.post("/"),
        client.get("/", headers={"Host": "evil.example"}),
        client.get("/", headers={"Origin": "https://evil.example"}),
    ]

    assert [reply.status_code for reply in replies] == [405, 421, 403]
    assert all("default-src 'none'" in r.headers["content-security-policy"] for r in replies)
    assert "--allowed-host" not in replies[1].text


def test_the_command_shows_private_records_on_loopback_until_it_is_stopped(repo, kb):
    kb.memory.remember("My zebra is shy.", visibility="private")
    command = [sys.executable, "-m", "cdp_index", "view", "--no-browser", "--port", "0", "--json"]

    with subprocess.Popen(command, cwd=repo.path, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            page = httpx2.get(url, trust_env=False, timeout=60).text
        finally:
            process.terminate()

    assert url.startswith("http://127.0.0.1:")
    assert "My zebra is shy." in page
    assert process.returncode == 0
    assert repo.run("view", "--audience", "restricted").returncode == 1
