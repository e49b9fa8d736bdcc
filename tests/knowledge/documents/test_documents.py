import json
import os

import pytest


@pytest.fixture
def read(repo, kb):
    def read(text, path="note.md"):
        repo.write(path, text)
        return kb.show(path)

    return read


def warnings(kb):
    return [(problem.code, problem.line) for problem in kb.status().problems]


@pytest.mark.parametrize(
    "header",
    [
        "---\ntitle: Retries\ntags: [API, '#net']\ndate: 2026-01-02\n---\n",
        "\ufeff---\r\nTitle: Retries\r\nTags: API, net\r\nDate: 2 Jan 2026\r\n--- \r\n",
        "\n---\ntitle: Retries\ntags: '#api #net'\ncreated: 1767312000000\n...\n",
        '+++\ntitle = "Retries"\ntags = ["api", "net"]\ndate = 2026-01-02\n+++\n',
        '{\n"title": "Retries", "tags": ["api", "net"], "date": "2026/01/02"\n}\n',
        ';;;\n"title": "Retries", "tags": ["api", "net"], "date": "2026-01-02"\n;;;\n',
    ],
)
def test_each_spelling_of_frontmatter_reads_alike(read, repo, kb, header):
    text = header + "Back off gently.\n"
    item = read(text)
    assert (item.title, item.tags) == ("Retries", ["api", "net"])
    assert item.occurred_at == "2026-01-02T00:00:00.000000Z"
    assert kb.search("gently").hits[0].line == text.count("\n")
    assert warnings(kb) == []
    assert (repo.path / "note.md").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# First *one*\n\ntext", "First one"),
        ("First\n=====\n", "First"),
        ("# ![Logo](l.png) [First](a) one [![Build](a.svg)](b) ![Chat](c.svg)\n", "First one"),
        ("# [![First](logo.png)](a)\n", "First"),
        ("<!-- note -->\n[![ci](a.svg)](b)\n\n# First\n", "First"),
        ("import {\n  A\n} from './a'\nexport const b = 1\n\n# First\n", "First"),
        ("## Summary\n\ntext", "my-note"),
        ("Some prose.\n\n# Later\n", "my-note"),
        ("```sh\n# comment\n```\n", "my-note"),
        ("---\ntitle: 1.10\n---\n# Other\n", "1.10"),
        ("---\n---\n# First\n", "First"),
        ("", "my-note"),
    ],
)
def test_title(read, text, title):
    assert read(text, "my-note.mdx").title == title


@pytest.mark.parametrize("word", ["walrus", "narwhal", "orca"])
def test_aliases_description_and_file_name_find_a_document(read, kb, word):
    read("---\ntitle: T\naliases: [walrus]\ndescription: A narwhal.\n---\ntext", "big_orca.md")
    assert [hit.path for hit in kb.search(word).hits] == ["big_orca.md"]


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2026-03-14T10:30:00+02:00", "2026-03-14T08:30"),
        ("2026-03-14 10:30:00 -0500", "2026-03-14T15:30"),
        ("Sat, 14 Mar 2026 10:30:00 GMT", "2026-03-14T10:30"),
        ("March 14th, 2026 at 1:05 pm", "2026-03-14T13:05"),
        ("14.03.2026", "2026-03-14T00:00"),
        ("3/14/2026", "2026-03-14T00:00"),
        ("03/03/2026", "2026-03-03T00:00"),
        ("2026年3月14日", "2026-03-14T00:00"),
        ("20260314", "2026-03-14T00:00"),
        ("1773446400", "2026-03-14T00:00"),
    ],
)
def test_date_spellings(read, written, moment):
    assert read(f"---\ndate: {written}\n---\n").occurred_at == f"{moment}:00.000000Z"


@pytest.mark.parametrize("written", ["01/02/2026", "14/03/26", "2026-02-30", "soon"])
def test_a_doubtful_date_is_a_warning_and_no_guess(repo, kb, written):
    os.utime(repo.write("a.md", f"---\ntitle: T\ndate: {written}\n---\n"), (0, 86400))
    item = kb.show("a.md")
    assert (item.occurred_at, item.updated_at[:10]) == (None, "1970-01-02")
    assert warnings(kb) == [("bad_date", 3)]


@pytest.mark.parametrize(
    ("fields", "level", "codes"),
    [
        ("title: T", "internal", []),
        ("Visibility: PUBLIC", "public", []),
        ("visibility: private", "private", ["private_in_git"]),
        ("visibility: secret", "private", ["bad_visibility"]),
        ("visibility:", "private", ["bad_visibility"]),
        ("Visibility: private\nvisibility: public", "private", ["private_in_git"]),
        ("visibility: public\ntitle: [", "private", ["bad_frontmatter", "bad_visibility"]),
        (
            "visibility: private\nvisibility: public",
            "private",
            ["bad_frontmatter", "bad_visibility"],
        ),
        ("visibility:private", "private", ["bad_frontmatter", "bad_visibility"]),
    ],
)
def test_visibility_fails_closed(read, kb, fields, level, codes):
    assert read(f"---\n{fields}\n---\ntext").visibility == level
    assert sorted(code for code, _ in warnings(kb)) == codes


def test_doubt_never_opens_a_restricted_document(repo, kb):
    repo.write("a.md", "---\nvisibility: restricted\ntitle: [\n---\n")
    repo.write("vault/knowledge.json", '{"visibility": "restricted"}')
    repo.write("vault/b.md", "---\nvisibility: unsure\n---\n")
    repo.write("vault/c.md", "text")
    assert kb.sql("SELECT visibility FROM knowledge_items").rows == [["restricted"]] * 3


def test_unclosed_frontmatter_fails_closed(read):
    assert read("---\nvisibility: private\n\n# Plan\n").visibility == "private"


def test_broken_frontmatter_leaves_the_body_searchable(read, kb):
    assert read("---\na: 1\ntitle: b: c\n---\n# Zoo\nzebra\n").title == "Zoo"
    assert warnings(kb) == [("bad_frontmatter", 3)]
    assert [hit.path for hit in kb.search("zebra").hits] == ["note.md"]


@pytest.mark.parametrize(
    ("text", "status", "successor"),
    [
        ("## Status\n\nAccepted", "active", None),
        ("## Status\n\n❌ Rejected", "rejected", None),
        ("## Status\n\n**DEPRECATED**", "deprecated", None),
        ("## Status\n\nSuperseded by [2](0002-b.md#top)", "superseded", "adr/0002-b.md"),
        ("Status\n------\nSuperceded by [2](../b%20c.md)", "superseded", "b c.md"),
        ("## Status\n\nAccepted\n\nSuperseded by [[b]]", "superseded", "adr/b.md"),
        ("## Status\n\n~~Accepted~~ Superseded", "superseded", None),
        ("## Status\n\nSuperseded by [2][next]\n\n[next]: b.md", "superseded", "adr/b.md"),
        ("## Status\n\nSuperseded by [x](https://example.com/b.md)", "superseded", None),
        ("## Status\n\nSuperseded\n\nSupersedes [0](0000.md)", "superseded", None),
        ("## Status\n\n- 2025-01-01 Accepted\n- 2026-01-01 Deprecated", "deprecated", None),
        ("## Status\n\nAccepted\n\nSupersedes [0](0000.md)", "active", None),
        ("## Status\n\nPartly superseded", "active", None),
        ("## Status\n\nSuperseded in part by [2](b.md)", "active", None),
        ("## Status\n\nAccepted, partly superseded by [2](b.md)", "active", None),
        ("## Status\n\nRejected | Accepted | Superseded by X", "active", None),
        ("## Status\n\n<!--\nRejected\n-->\nAccepted", "active", None),
        ("* Status: superseded by [2](b.md)", "superseded", "adr/b.md"),
        ("**Status:** Rejected", "rejected", None),
        ("| Status | Deprecated |", "deprecated", None),
        ("```\nstatus: rejected\n```", "active", None),
        ("## Option A\n\nStatus: rejected", "active", None),
        ("## Option A\n\n### Status\n\nRejected", "active", None),
    ],
)
def test_status_in_the_body(read, text, status, successor):
    item = read(f"# Use queues\n\n{text}\n\n## Context\n\nRejected ideas.\n", "adr/0001-a.md")
    assert (item.type, item.status) == ("decision", status)
    assert item.details["superseded_by"] == successor


@pytest.mark.parametrize(
    ("fields", "status", "successor"),
    [
        ("Status: Superseded\nsuperseded-by: b.md", "superseded", "b.md"),
        ("status: superseded by [B](b.md)", "superseded", "b.md"),
        ("status: Final", "active", None),
    ],
)
def test_status_in_frontmatter(read, fields, status, successor):
    item = read(f"---\n{fields}\n---\n")
    assert (item.status, item.details["superseded_by"]) == (status, successor)


def test_a_legend_is_no_status(read):
    item = read("# Log\n\n## Status\n\n- Rejected\n- Accepted\n- Superseded\n", "adr/README.md")
    assert (item.type, item.status) == (None, "active")


@pytest.mark.parametrize(
    ("top", "day"),
    [
        ("Date: 2026-03-14", "2026-03-14"),
        ("* Status: accepted\r\n* **Date:** 14 March 2026\r", "2026-03-14"),
        ("Date: YYYY-MM-DD", ""),
        ("Date: 01/02/2026", ""),
        ("## Rollout\n\nDate: 2026-03-14", ""),
    ],
)
def test_a_decision_record_is_dated_by_its_date_line(read, top, day):
    item = read(f"# Use queues\n\n{top}\n\n## Context\n", "adr/0001-a.md")
    assert (item.occurred_at or "")[:10] == day


def test_type_comes_from_frontmatter_then_from_sections(read):
    sections = "# A\n## Context\nx\n## Decision\ny\n"
    assert read(sections).type == "decision"
    assert read(f"---\ntype: Guide\n---\n{sections}").type == "guide"


def test_rows_follow_the_file(read, repo, kb):
    read("---\nowner: ops\n---\n[old](old.md)\n")
    read("---\nowner: web\n---\n\nSee [B](b.md).\n")
    assert kb.sql("SELECT kind, target, label, line FROM links").rows == [["link", "b.md", "B", 5]]
    [[stored]] = kb.sql("SELECT frontmatter_json FROM documents").rows
    assert json.loads(stored) == {"owner": "web"}
    (repo.path / "note.md").unlink()
    assert kb.sql("SELECT 1 FROM links UNION ALL SELECT 1 FROM documents").rows == []
