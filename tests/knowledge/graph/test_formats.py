"""The query commands, their formats and the export."""

import html
import json
import re

import networkx as nx
import pytest

import cdp_index

NAMES = [
    'a"]; click n0 "x"', "<img src=x onerror=alert(1)>", "back\\", "\\N &amp; #35;", "end",
    "%%{init: {}}%%", "`**b**` fa:fa-car $$x$$", "東京 é 🙂", "]]> |x|", "direction TB",
]  # fmt: skip
TYPE, ROLE = 'uses" | <b>', "lead}}"


def edge(source, target, type="calls"):
    members = [{"entity": source, "role": "source"}, {"entity": target, "role": "target"}]
    return {"type": type, "members": members}


@pytest.fixture
def odd(kb):
    group = {"type": "team", "members": [{"entity": name, "role": ROLE} for name in NAMES[:2]]}
    entities = [{"name": name, "properties": {"note": name}} for name in NAMES]
    kb.graph.batch(entities, [edge(NAMES[0], name, TYPE) for name in NAMES[1:]] + [group])
    return kb.graph.get_neighbors(NAMES[0])


@pytest.fixture
def shop(repo, kb):
    entities = [{"name": name, "properties": {"tier": at}} for at, name in enumerate("ABC")]
    kb.graph.batch(entities, [edge("A", "B"), edge("C", "B")])
    return repo


def test_mermaid_holds_names_only_as_coded_text(kb, odd):
    label = r'"((?:[\w ,.\'/-]|#\d+;)+)"'
    shapes = rf"n\w+\[{label}\]|n\w+{{{{{label}}}}}|n\w+ --[>-]\|{label}\| n\w+"
    rows = [
        re.fullmatch(shapes, row.strip()) for row in kb.graph.render(odd, "mermaid").split("\n")
    ]

    assert all(row and "direction TB" not in row[0] for row in rows[1:-1])
    texts = {re.sub(r"#(\d+);", lambda n: chr(int(n[1])), row[row.lastindex]) for row in rows[1:-1]}
    assert texts == {*NAMES, TYPE, ROLE, "team"}


def test_dot_holds_names_only_inside_quotes(kb, odd):
    text, quoted = kb.graph.render(odd, "dot"), r'"((?:[^"\\]|\\["\\])*)"'
    labels = re.findall(f"label={quoted}", text)

    texts = {html.unescape(re.sub(r"\\(.)", r"\1", label)) for label in labels}
    assert texts == {*NAMES, TYPE, ROLE, "team"}
    assert not re.search(r'["<\\]', re.sub(quoted, "", text))


def test_graphml_reads_back_in_networkx(kb, odd):
    graph = nx.parse_graphml(kb.graph.render(odd, "graphml"))

    entities = [data for _, data in graph.nodes(data=True) if data["kind"] == "entity"]
    assert {each["label"]: json.loads(each["properties"]) for each in entities} == {
        name: {"note": name} for name in NAMES
    }
    assert sorted(label for *_, label in graph.edges(data="label")) == [ROLE] * 2 + [TYPE] * 9


def test_no_format_carries_a_control_character(repo, kb):
    repo.write("a.md", "# Red \x1b[31m\x07\n")
    kb.graph.batch([{"name": "x\x1b[31m", "properties": {"a": "\x1b\ufffe"}}])
    found = kb.graph.find_entities()

    for format in ("mermaid", "dot", "graphml", "json"):
        assert not re.search("[\x07\x1b]", kb.graph.render(found, format))
    assert len(nx.parse_graphml(kb.graph.render(found, "graphml"))) == found.total


def test_commands_print_answers_and_say_when_they_are_cut(shop):
    page = shop.run("graph", "neighbors", "B", "--limit", "1", "--format", "mermaid")
    assert page.stdout.startswith("flowchart")
    assert "1 to 1 of 2 neighbors. --offset 1" in page.stderr
    assert shop.run("graph", "paths", "A", "C").stdout == "A -calls-> B <-calls- C\n"
    short = shop.run("graph", "shortest-path", "A", "C", "--depth", "1")
    assert (short.returncode, short.stdout) == (0, "")
    assert "no path within 1 step" in short.stderr
    assert (
        json.loads(shop.run("graph", "find", "--filter", "tier>0", "--json").stdout)["total"] == 2
    )
    assert "C -calls-> B" in shop.run("graph", "relationships", "C").stdout
    assert shop.run("graph", "find", "--json", "--format", "dot").returncode == 2


def test_an_export_is_whole_and_stable(shop, kb):
    notes = [{"entity": "A", "content": f"Note {at}"} for at in range(8)]
    kb.graph.batch(observations=notes)
    file = shop.path / "graph-internal.json"

    done = shop.run("graph", "export", "--audience", "internal")

    assert "(3 entities, 2 relationships)" in done.stdout
    assert len(json.loads(file.read_bytes())["entities"][0]["observations"]) == 8
    assert not kb.graph.export(file, "internal").changed


def test_an_export_that_is_refused_writes_nothing(shop, kb):
    mine, new = shop.write("mine.dot", "digraph {}"), shop.path / "new.dot"

    with pytest.raises(cdp_index.RefusedError, match="exists"):
        kb.graph.export(mine, "internal")
    with pytest.raises(cdp_index.LimitError, match="more than 2"):
        kb.graph.export(new, "internal", limit=2)
    with pytest.raises(cdp_index.UsageError, match="private"):
        kb.graph.export(new, "private")
    with pytest.raises(cdp_index.UsageError, match="no name for mermaid"):
        kb.graph.export(new, "internal", format="mermaid")
    assert (mine.read_text(), new.exists()) == ("digraph {}", False)


def test_forgetting_an_entity_removes_the_exports_that_hold_it(shop, kb):
    files = [shop.path / f"graph.{suffix}" for suffix in ("mmd", "dot", "graphml", "json")]
    for file in files:
        kb.graph.export(file, "internal")

    assert shop.run("forget", kb.graph.get_entity("A").id, "--yes").returncode == 0
    assert not any(file.exists() for file in files)
