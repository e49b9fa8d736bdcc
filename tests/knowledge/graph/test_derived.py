import pytest

import cdp_index

EDGES = """
    SELECT source.name, relation_type, target.name, edges.line, edges.visibility FROM edges
    JOIN entities AS source ON source.id = source_id
    JOIN entities AS target ON target.id = target_id
"""


def edges(kb, width=3):
    return {tuple(row[:width]) for row in kb.sql(EDGES).rows}


def names(kb, type):
    return {name for (name,) in kb.sql("SELECT name FROM entities WHERE type = ?", [type]).rows}


@pytest.mark.parametrize(
    "save", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_a_note_gives_edges_and_observations_with_their_lines(repo, kb, save):
    note = """---
title: Coffee
tags: [drinks]
origin: "[[Ethiopia]]"
---
See [tea](tea.md#green), [code](../src/brew.py), [gone](gone.md), [web](https://example.com/a.md).

- [method] Pour over #brewing (slow)
- [x] Buy beans
- [spec] is a link
- pairs_with [[Tea]]
- I once went to [[Ethiopia]]

```
- [fake] In code [[Cocoa]]
```
## Relations
- grown in [[Ethiopia]] (mostly)

[spec]: https://example.com
"""
    repo.write("notes/coffee.md", save(note))
    for name in ("Tea", "Ethiopia", "Cocoa"):
        repo.write(f"notes/{name.lower()}.md", f"# {name}")
    assert edges(kb, 4) == {
        ("Coffee", "tagged", "drinks", 3),
        ("Coffee", "origin", "Ethiopia", 4),
        ("Coffee", "links_to", "Tea", 6),
        ("Coffee", "links_to", "src/brew.py", 6),
        ("Coffee", "tagged", "brewing", 8),
        ("Coffee", "pairs_with", "Tea", 11),
        ("Coffee", "links_to", "Ethiopia", 12),
        ("Coffee", "grown_in", "Ethiopia", 18),
    }
    [seen] = kb.graph.get_entity("notes/coffee.md").observations
    assert (seen.category, seen.content) == ("method", "Pour over #brewing (slow)")
    assert (seen.source.path, seen.source.line) == ("notes/coffee.md", 8)


@pytest.mark.parametrize(
    ("field", "type"),
    [
        ("requires: 3", "requires"),
        ("requires: 99, 3", "requires"),
        ("supersedes: [RFC-0003]", "supersedes"),
        ("dependsOn: Single sign-on", "depends_on"),
        ("see-also: 0003-sso", "see_also"),
        ("anything: 0003-sso.md", "anything"),
        ("anything: rfcs/0003-sso.md", "anything"),
        ("anything: [[0003-sso]]", "anything"),
        ("weight: 3", None),
        ("related: JIRA-3", None),
        ("requires: {a: [3]}", None),
        ("requires: [[], [[]], true, null]", None),
    ],
)
def test_frontmatter_references(repo, kb, field, type):
    repo.write("rfcs/0003-sso.md", "# Single sign-on")
    repo.write("other/0003-else.md", "# Else")
    repo.write("rfcs/0004-new.md", f"---\n{field}\n---\n# New")
    assert edges(kb, 4) == ({("New", type, "Single sign-on", 2)} if type else set())


def test_a_link_resolves_when_its_target_comes_and_leaves_with_either_end(repo, kb):
    source = repo.write("a.md", "---\ntags: [x]\n---\n[[Later]]")
    assert edges(kb) == {("a", "tagged", "x")}
    repo.write("far/b.md", "# Later")
    assert ("a", "links_to", "Later") in edges(kb)
    repo.write("far/b.md", "# Renamed")
    assert edges(kb) == {("a", "tagged", "x")}
    source.unlink()
    assert kb.sql("SELECT name FROM entities").rows == [["Renamed"]]


def test_an_edge_is_as_guarded_as_its_ends_and_a_tag_as_open_as_its_users(repo, kb):
    repo.write("open.md", "---\nvisibility: public\ntags: [both]\n---\n[x](a.md)")
    repo.write("a.md", "---\nvisibility: public\ntags: [both, own]\n---\n")
    assert {edge[4] for edge in edges(kb, 5)} == {"public"}
    repo.write("a.md", "---\nvisibility: private\ntags: [both, own]\n---\n")
    assert {edge[:3] for edge in edges(kb, 5) if edge[4] != "private"} == {
        ("open", "tagged", "both")
    }
    with cdp_index.open(repo.path, audience="public") as public:
        assert public.graph.get_entity("both").source.path == "open.md"
        with pytest.raises(cdp_index.NotFoundError):
            public.graph.get_entity("own")


def test_atoms_cite_and_supersede_and_evidence_is_never_public(repo, kb):
    repo.write("doc.md", "---\nvisibility: public\n---\n# Doc")
    repo.write("pay.py", "def charge(): pass\n")
    old = kb.memory.remember("Old way", visibility="public").id
    kb.memory.remember(
        "New way", supersedes=[old], evidence=["doc.md", "pay.py#charge"], visibility="public"
    )
    assert {(*edge[:3], edge[4]) for edge in edges(kb, 5)} == {
        ("New way", "supersedes", "Old way", "public"),
        ("New way", "cites", "Doc", "internal"),
        ("New way", "cites", "pay.py", "internal"),
        ("New way", "cites", "pay.py#charge", "internal"),
    }


def test_feedback_is_a_node_while_it_is_cited(repo, kb):
    rows = "#,Comment,Submit Date (UTC)\n"
    rows += "r1,Export is slow,2026-01-02 10:00:00\nr2,Nice colours,2026-01-02 11:00:00\n"
    file = repo.write("answers.csv", rows)
    kb.ingest.typeform(file=file, form="survey")
    cited = kb.search("export", kind="feedback").hits[0].id
    kb.memory.remember("Speed matters", evidence=[cited])
    [name] = names(kb, "feedback")
    assert "Export is slow" in name
    assert edges(kb) == {("Speed matters", "cites", name)}
    kb.forget(cited)
    assert b"Export is slow" not in (repo.path / ".cdp-index/knowledge.sqlite").read_bytes()
    assert edges(kb) == set()


def test_imports_follow_the_working_tree(repo, kb):
    repo.write("app.py", "import os\nimport util\n")
    assert kb.graph.get_entity("app.py").type == "file"
    assert edges(kb) == set()
    util = repo.write("util.py", "")
    assert kb.graph.get_entity("util.py").source.path == "util.py"
    assert edges(kb, 4) == {("app.py", "imports", "util.py", 2)}
    util.unlink()
    kb.graph.get_entity("app.py")
    assert names(kb, "file") == {"app.py"}


def test_mentions_of_entities_recorded_before_or_after(repo, kb):
    repo.write("before.md", "A swift reply.\n\nWe use Swift.\nSwiftly, the BILLING\nservice.")
    kb.build(embed=False)
    kb.graph.batch([
        {"name": "Swift", "type": "language"},
        {"name": "Ledger", "type": "service", "aliases": ["Billing service"]},
    ])  # fmt: skip
    repo.write("after.md", "Ask Ledger. Not Ledgers.")
    assert edges(kb, 4) == {
        ("before", "mentions", "Swift", 3),
        ("before", "mentions", "Ledger", 4),
        ("after", "mentions", "Ledger", 1),
    }


def test_an_edit_writes_no_more_in_a_larger_repository(make_repo):
    def rows_written(count):
        repo = make_repo(f"of{count}")
        for n in range(count):
            repo.write(f"n{n}.md", "---\ntags: [all]\n---\n[[hub]]")
        repo.write("hub.md", "---\ntags: [all]\n---\n[[n0]]")
        with cdp_index.open(repo.path) as kb:
            kb.build(embed=False)
            repo.write("hub.md", "---\ntags: [all]\n---\n[[n1]]")
            kb.show("hub.md")
            before = kb._index.use(lambda db: db.total_changes())
            assert len(edges(kb)) == 2 * count + 2
            return kb._index.use(lambda db: db.total_changes()) - before

    assert 0 < rows_written(200) == rows_written(5)


def test_a_chain_crosses_a_recorded_relationship_unless_it_is_hidden(repo, kb):
    kb.memory.remember("Invoices are rendered by Quill")
    far = kb.memory.remember("Basalt sits in Frankfurt").id
    question = "which city hosts invoices"
    kb.graph.batch([{"name": "Quill", "type": "service"}, {"name": "Basalt", "type": "cluster"}])
    assert far not in [hit.id for hit in kb.search(question).hits]
    relationship = {"type": "runs_on", "source": "Quill", "target": "Basalt"}
    kb.graph.batch(relationships=[relationship | {"visibility": "private"}])
    [via] = [hit.via for hit in kb.search(question).hits if hit.id == far]
    assert via.name == "Quill (Quill runs on Basalt)"
    with cdp_index.open(repo.path, audience="internal") as shared:
        assert far not in [hit.id for hit in shared.search(question).hits]


def test_why_follows_frontmatter_and_recorded_relationships(repo, kb):
    repo.write("src/pay.py", "")
    repo.write("docs/plan.md", "---\naffects: src/pay.py\n---\n# Plan")
    kb.graph.batch(
        [{"name": "Payments", "type": "team"}],
        [{"type": "owns", "source": "Payments", "target": "src/pay.py"}],
    )
    kb.memory.remember("Payments reviews every change")
    found = {item.title or item.text: item for item in kb.why("src/pay.py").items}
    assert {name: item.reasons for name, item in found.items()} == {
        "Plan": ("affects src/pay.py",),
        "Payments": ("Payments owns src/pay.py",),
        "Payments reviews every change": ("mentions Payments, and Payments owns src/pay.py",),
    }
    assert (found["Plan"].line, found["Plan"].text) == (2, "affects: src/pay.py")
