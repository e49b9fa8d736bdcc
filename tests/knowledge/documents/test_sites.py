"""Links pass or fail in `check`, and lead somewhere in the graph, as on their own site."""

import pytest

from cdp_index.knowledge.documents.dialects import DIALECTS
from cdp_index.knowledge.documents.sites import MAX_DEPTH, MAX_SETTINGS_BYTES

FILES = {
    "mk/mkdocs.yml": "site_name: A\n# docs_dir: old\ndocs_dir: 'pages'\nx: !!python/name:a.b\n",
    "mk/pages/setup.md": "## Build & test\n## Build & test\n\n!!! note\n\n    ## Inner\n",
    "mk/pages/api.md": "::: package.Thing\n",
    "web/docusaurus.config.ts": "export default {baseUrl: '/kit/', docs: {path: '../manual'}}",
    "web/static/img/logo.png": "",
    "manual/02-guide/01-intro.md": "# Intro\n## Undo {/* #rollback */}\n",
    "manual/02-guide/named.md": "---\nid: other\n---\n",
    "manual/moved.md": "---\nslug: /start/here\n---\n",
    "hugo/config/_default/hugo.toml": "baseURL = 'https://example.org/sub/'\n"
    "[permalinks]\nnews = '/:year/:slug/'",
    "hugo/content/news/a.md": "---\ndate: 2020-01-02\ntitle: It's out\n---\n",
    "hugo/content/give.html": "",
    "hugo/static/logo.png": "",
    "hugo/content/posts/First Post.md": "## Part\n",
    "hugo/content/guide/deep/index.md": "# Deep\n",
    "vault/.obsidian/app.json": "{}",
    "notes/dendron.yml": "version: 5\n",
}
MK, DOCU, HUGO = "mk/pages/from.md", "manual/from.md", "hugo/content/posts/from.md"
EDGES = "SELECT t.path FROM edges JOIN entities t ON t.id = target_id WHERE t.type = 'document'"


@pytest.fixture
def sites(repo):
    for path, text in FILES.items():
        repo.write(path, text)
    return repo


def found(kb):
    return [(each.rule, each.severity) for each in kb.collections.check().diagnostics]


@pytest.mark.parametrize(
    ("source", "text", "target"),
    [
        (MK, "[a](setup.md#build-test_1) [a](../setup/#inner)", "mk/pages/setup.md"),
        (MK, '=== "Tab"\n\n    !!! tip\n\n        [a](setup.md)', "mk/pages/setup.md"),
        (MK, "!!! tip\n    ```\n    [a](gone.md)\n\n    [b][c]\n    ```", None),
        (DOCU, "[a](guide/intro#rollback)", "manual/02-guide/01-intro.md"),
        (DOCU, "[a](/kit/docs/guide/other)", "manual/02-guide/named.md"),
        (DOCU, "<Tabs>\n    <Tab>\n    [a](start/here)\n    </Tab>\n</Tabs>", "manual/moved.md"),
        (DOCU, "![a](/img/logo.png) ![a](@site/static/img/logo.png) {/* [a](gone.md) */}", None),
        (HUGO, '[a]({{< ref "First Post.md#part" >}})', "hugo/content/posts/First Post.md"),
        (HUGO, '[a]({{% relref "deep" %}})', "hugo/content/guide/deep/index.md"),
        (HUGO, '[a]({{% relref "/deep" %}})', "hugo/content/guide/deep/index.md"),
        (HUGO, "[a](/sub/posts/first-post/) ![a](/logo.png)", "hugo/content/posts/First Post.md"),
        (HUGO, '`{{</* ref "gone" */>}}`', None),
        (HUGO, "[a](/2020/its-out/) [a](/give/)", "hugo/content/news/a.md"),
        (HUGO, "[a][b] [c][]\n\n[b]: /{{< param v >}}/b\n[c]: #top", None),
        ("vault/from.md", "%% [[gone]] %%", None),
        ("from.md", "$E[X](t)$, a[i][j], `[a][b]`, [1][2], [a][] and [b][a].\n\n[a]: #top", None),
    ],
)
def test_valid_links_pass_and_join_the_graph(sites, kb, source, text, target):
    sites.write(source, text + "\n")
    assert found(kb) == []
    assert [path for (path,) in kb.sql(EDGES).rows] == ([target] if target else [])


@pytest.mark.parametrize(
    ("source", "text", "rule", "place"),
    [
        (MK, "!!! tip\n\n    Lé [a](gone.md)", "nested-link", (3, 8)),
        (DOCU, "<Tab>\n\t[a](gone.md)\n</Tab>", "nested-link", (2, 2)),
        (DOCU, "[a](/docs/guide/intro#gone)", "site-anchor", (1, 1)),
        (HUGO, '[a]({{< ref "gone.md" >}})', "broken-ref", (1, 5)),
        (HUGO, '[a]({{<relref "deep#gone">}})', "broken-ref", (1, 5)),
        ("from.md", "See [the guide][setup].", "undefined-reference", (1, 5)),
    ],
)
def test_new_findings_are_warnings_until_graded(sites, kb, source, text, rule, place):
    sites.write(source, ("\ufeff" + text + "\n").replace("\n", "\r\n"))
    (only,) = kb.collections.check().diagnostics
    assert (only.rule, only.severity, (only.line, only.column)) == (rule, "warning", place)
    sites.write("knowledge.json", f'{{"check": {{"rules": {{"{rule}": "error"}}}}}}')
    assert found(kb) == [(rule, "error")]


def test_links_that_cannot_be_judged_are_counted(sites, kb):
    sites.write(MK, "[a](https://example.org) [a](api.md#package.Thing) [a]({{x}}) [a](setup.md)")
    checked = kb.collections.check()
    assert (checked.diagnostics, checked.unchecked_links) == ([], 3)


def test_each_document_has_its_sites_dialect(sites, kb):
    paths = ["a.md", MK, DOCU, HUGO, "vault/a.md", "notes/a.md"]
    for path in paths:
        sites.write(path, "Text\n")
    assert [kb.unstable.browse.document(path).dialect for path in paths] == list(DIALECTS)


def test_settings_past_the_limits_are_not_read(repo, kb):
    deep = "d/" * (MAX_DEPTH + 1)
    repo.write(f"{deep}mkdocs.yml", "")
    repo.write("mkdocs.yml", " " * MAX_SETTINGS_BYTES + "\ndocs_dir: pages\n")
    for path in (f"{deep}docs/a.md", "pages/a.md"):
        repo.write(path, "Text\n")
        assert kb.unstable.browse.document(path).dialect == "github"


def test_the_graph_follows_a_sites_settings(repo, kb):
    repo.write("manual/01-intro.md", "# Intro\n")
    repo.write("manual/from.md", "[a](intro)\n")
    settings = repo.path / "docusaurus.config.js"
    for text, edges in [
        ("{}", 0),
        ("{path: 'manual'}", 1),
        ("{path: 'x'}", 0),
        ("{path: 'manual'}", 1),
        (None, 0),
    ]:
        settings.write_text(text) if text else settings.unlink()
        followed = kb.sql(EDGES).rows, sorted(kb.sql("SELECT * FROM graph_wants").rows)
        kb.build(full=True, embed=False)
        assert (kb.sql(EDGES).rows, sorted(kb.sql("SELECT * FROM graph_wants").rows)) == followed
        assert len(followed[0]) == edges
