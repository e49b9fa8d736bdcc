import pytest

from cdp_index.knowledge.collections import checking
from cdp_index.knowledge.collections.checks import links
from cdp_index.knowledge.documents.targets import candidates, document_keys

GUIDE = """---
title: Getting started
aliases: [Onboarding]
permalink: /start/
---
# Set up `the` *tool*!
## Usage
## Usage
## Café & more 🦀
## Own name {#mine}
<a name="old"></a> A note.[^why] ^block-1

[^why]: Because.
"""


@pytest.fixture
def rules(repo, kb):
    repo.write("docs/guide.md", GUIDE)
    repo.write("docs/my notes.md", "# Notes\n\n![[topic.markdown]]\n")
    repo.write("docs/api/README.md", "# API\n")
    repo.write("docs/topic.markdown.md", "## First\n## Second\n")
    repo.write("static/logo.png", b"")

    def rules(text):
        repo.write("docs/from.md", f"# Here\n\n{text}\n")
        return [found.rule for found in kb.collections.check().diagnostics]

    return rules


@pytest.mark.parametrize(
    "text",
    [
        "[a](guide.md) [a](./guide) [a](guide.html) [a](guide/) [a](guide.md?plain=1#L3-L4)",
        "[a](/docs/guide.md) [a](/guide.md) [a](/start/#usage) ![a](/logo.png)",
        "[a](my%20notes.md) [a](<my notes.md>) [a](api/#api) [a](../static) [a](..)",
        "[a](#here) [a](#) [a](#top) [a](guide.md#set-up-the-tool) [a](guide.md#usage-1)",
        "[a](guide.md#caf%C3%A9--more-) [a](guide.md#cafe-more) [a](guide.md#café-more-crab)",
        "[a](guide.md#mine) [a](guide.md#old) [a](guide.md#fn-why) [a](guide.md#Usage)",
        "[a](https://example.com/x) <a@example.com> [a]({{site}}/x) [a](../../../issues)",
        "[[guide]] [[Guide.md]] [[docs/guide]] [[Getting started]] [[onboarding]] ![[logo.png]]",
        "[[guide|the guide]] [[guide#Set up the tool!]] [[guide#^block-1]] [[#Here]]",
        "[[Label|topic.markdown#first]] ![[topic.markdown#first,1:#*]] [[my notes#Second]]",
        "[[x|dendron://here/topic.markdown]] [[x|dendron://elsewhere/a.b]]",
        "| a |\n|---|\n| [[guide\\|label]] |",
        "[[T; N]] [[1, 2]] [[ -f x ]] [[_TOC_]] [[paper]](https://example.com)",
        "`[a](no.md)`\n\n```\n[[no]] <img src='no.png'>\n```\n<!--\n<a href='no.md'>\n-->",
    ],
)
def test_what_a_tool_would_follow_passes(rules, text):
    assert rules(text) == []


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("[a](no.md)", "broken-link"),
        ("[a](Guide.md)", "broken-link"),
        ("[a](/docs/no.md)", "broken-link"),
        ("[a](guide.md/x)", "broken-link"),
        ("[a](a%00b.md)", "broken-link"),
        ("[a][b]\n\n[b]: no.md", "broken-link"),
        ('<a class="x" href="no.md">a</a>', "broken-link"),
        ("![a](no.png)", "broken-image"),
        ('<p>\n<img src="no.png">\n</p>', "broken-image"),
        ("[a](/tags/)", "site-link"),
        ("[a](#there)", "broken-anchor"),
        ("[a](guide.md#usage-2)", "broken-anchor"),
        ("[[guide#^usage]]", "broken-anchor"),
        ("[[topic.markdown#first:#third]]", "broken-anchor"),
        ("[[nothing]]", "broken-wikilink"),
        ("[[x|dendron://here/topic.markdown]] [[guide|dendron://here/no.such]]", "broken-wikilink"),
    ],
)
def test_what_leads_nowhere_is_one_finding(rules, text, rule):
    assert rules(text) == [rule]


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_finding_has_its_line_and_column(repo, kb, start, end):
    repo.write(
        "a.md", start + "---\na: 1\n---\n# Usage\né [a](x.md) é [b](#usag)\n".replace("\n", end)
    )
    link, anchor = kb.collections.check().diagnostics
    assert [(link.line, link.column), (anchor.line, anchor.column)] == [(5, 3), (5, 15)]
    assert anchor.hint == "Did you mean #usage?"


def test_a_link_and_its_document_meet_in_a_key():
    keys = document_keys("docs/api/index.md", {"title": "The  API"})
    for kind, target in [("link", "../docs/api/"), ("wikilink", "the api")]:
        assert any(each.key in keys for each in candidates("notes/a.md", kind, target))
    assert candidates("a.md", "link", "https://example.com") == []


def test_a_link_by_title_does_not_have_every_page_read_twice(repo, kb, monkeypatch):
    repo.write(
        "a.md", '# A\n\n[[Last page]] [[Nowhere]] [[b#Deep]] <a href="https://x.test">x</a>\n'
    )
    repo.write("b.md", "# B\n\n![[Last page]] [[Nor here]]\n")
    for n in range(9):
        repo.write(f"m{n}.md", f"# Middle {n}\n")
    repo.write("z.md", "# Last page\n\n## Deep\n")
    read, read_text = [], checking.read_text
    monkeypatch.setattr(checking, "_MAX_CACHED_PAGES", 2)
    monkeypatch.setattr(checking, "read_text", lambda r, p: read.append(p) or read_text(r, p))
    found = kb.collections.check()
    assert [(each.path, each.rule) for each in found.diagnostics] == [
        ("a.md", "broken-wikilink"),
        ("b.md", "broken-wikilink"),
    ]
    assert read.count("m4.md") == 1
    for most in (0, 1):
        monkeypatch.setattr(links, "_MAX_WAITING", most)
        assert kb.collections.check() == found
