"""Source files, commits and documents other than Markdown."""

import re

import pytest

MARKUP = "# Zebra *stripes* <script>alert(1)</script>"


@pytest.mark.parametrize("path", ["feed.py", "care.rst", "NOTES"])
def test_a_file_is_shown_as_its_lines(repo, client, path):
    repo.write(path, f"\n{MARKUP}\n")
    page, found = client.get(f"/items/{path}").text, client.get("/search?q=zebra").text

    assert '<li id="L2"># Zebra *stripes* &lt;script&gt;' in re.sub("</?span[^>]*>", "", page)
    assert f'href="/items/{path}?lines=' in found and "*stripes*" in found
    assert "<script>alert" not in page + found


def test_a_commit_is_found_by_date_and_links_to_its_files(repo, client):
    repo.write("feed.py", "MEALS = 2\n")
    repo.commit(f"Feed twice\n\n{MARKUP.lstrip('# ')}")
    link = f"/items/{repo.git('rev-parse', 'HEAD').strip()}"
    page = client.get(link).text

    assert link in client.get("/search?q=zebra&kind=commit&since=2001-01-01").text
    assert link not in client.get("/search?q=zebra&until=2001-01-01").text
    assert 'href="/items/feed.py"' in page and "*stripes* &lt;script&gt;" in page


def test_a_link_leads_to_a_source_file(repo, client):
    repo.write("docs/a.md", "# Animals\n\nSee [the feeder](../feed.py).\n")
    repo.write("feed.py", "MEALS = 2\n")

    assert 'href="/items/feed.py"' in client.get("/items/docs/a.md").text


def test_the_overview_counts_commits_and_lists_none(repo, client):
    repo.write("a.md", "# Animals\n")
    repo.commit("Count the zebras")
    page = client.get("/").text

    assert "<b>1</b>Commits" in page
    assert "Animals" in page and "Count the zebras" not in page


def test_a_file_is_as_recent_as_its_last_commit_until_it_is_edited(repo, client, monkeypatch):
    for year, name in ((2019, "Okapi"), (2021, "Zebra")):
        repo.write(f"{name}.md", f"# {name}\n")
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"{year}-03-04T12:00:00Z")
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-03-04T12:00:00Z")
        repo.commit()
    repo.write("Okapi.md", "# Okapi\n")
    page = client.get("/").text
    assert page.index("2021-03-04") < page.index("2019-03-04")

    repo.write("Okapi.md", "# Okapi\n\nIt is shy.\n")
    page = client.get("/").text
    assert "2019-03-04" not in page and page.index("Okapi") < page.index("Zebra")
