import pytest
from stored import STATS, STATS_TABLE, declare, read, sql

from cdp_index import CdpIndexError

BY_SLUG = STATS | {"match": "slug"}


@pytest.fixture(autouse=True)
def notes(repo):
    repo.write("notes/01-dune.md", "---\nslug: dune\n---\nA novel.\n")
    repo.write("notes/old/emma.md", "\ufeff---\r\nslug: 1815\r\n---\r\nA novel.\r\n")
    sql(repo, STATS_TABLE + "INSERT INTO stats VALUES ('dune', 7), (1815.0, 3)")
    declare(repo, sidecars={"stats": BY_SLUG})


def found(kb, test):
    return [hit.path for hit in kb.search("novel", mode="lexical", filter=test).hits]


def findings(kb):
    return sorted((d.path, d.line, d.rule, d.severity) for d in kb.collections.check().diagnostics)


def test_a_row_follows_the_field_in_items_and_search(repo, kb):
    items, faults = read(repo, sidecars={"stats": BY_SLUG})
    assert [each.metadata["stats"]["views"] for each in items.values()] == [7, 3]
    assert faults == []
    assert found(kb, "stats.views=3") == ["notes/old/emma.md"]

    (repo.path / "notes/01-dune.md").rename(repo.path / "notes/arrakis.md")
    assert found(kb, "stats.views=7") == ["notes/arrakis.md"]
    repo.write("notes/arrakis.md", "---\nslug: other\n---\nA novel.\n")
    assert found(kb, "stats.views=7") == []
    assert findings(kb) == [("stats.sqlite", 1, "sidecar-orphan", "warning")]
    sql(repo, "INSERT INTO stats VALUES ('other', 9)")
    assert found(kb, "stats.views=9") == ["notes/arrakis.md"]


@pytest.mark.parametrize(("required", "severity"), [(True, "error"), (False, "warning")])
@pytest.mark.parametrize(
    ("field", "line", "cause"),
    [("Slug: a", 1, "missing"), ("slug:", 1, "empty"), ("slug: [a]", 2, "not text")],
)
def test_an_unusable_value_is_named(repo, required, severity, field, line, cause):
    repo.write("notes/bare.md", f"---\n{field}\n---\n")

    _, [fault] = read(repo, sidecars={"stats": BY_SLUG | {"required": required}})

    assert (fault.path, fault.line, fault.severity) == ("notes/bare.md", line, severity)
    assert "`slug`" in fault.message
    assert cause in fault.message


def test_a_repeated_value_is_found_in_each_file_and_can_be_mended(repo, kb):
    repo.write("notes/copy.md", "---\ntitle: Copy\nslug: dune\n---\n")
    assert findings(kb) == [
        ("notes/01-dune.md", 2, "sidecar-repeated", "error"),
        ("notes/copy.md", 3, "sidecar-repeated", "error"),
    ]

    repo.run("item", "update", "notes/copy", "title=Other")
    repo.run("item", "update", "notes/copy", "slug=copy")

    assert findings(kb) == []


def test_a_write_gets_a_free_row_and_never_that_of_another_item(repo, kb):
    sql(repo, "INSERT INTO stats VALUES ('free', 5)")
    with pytest.raises(CdpIndexError, match="Another item also has the slug 'dune'"):
        kb.collections.add_item("notes/new", {"slug": "dune"})
    assert kb.collections.add_item("notes/new", {"slug": "free"}).item.attributes["stats"] == {
        "views": 5
    }
    with pytest.raises(CdpIndexError, match="Another item"):
        kb.collections.update_item("notes/new", {"slug": "dune"})
    assert kb.collections.update_item("notes/new", {"slug": "none"}).item.attributes == {
        "slug": "none"
    }


@pytest.mark.parametrize("frontmatter", ["slug: dune", "slug: dune\ntags: [broken"])
def test_a_row_narrows_visibility_even_when_the_field_cannot_be_read(repo, frontmatter):
    sql(repo, "ALTER TABLE stats ADD visibility; UPDATE stats SET visibility = 'private'")
    sql(repo, "UPDATE stats SET visibility = NULL WHERE slug != 'dune'")
    repo.write("notes/01-dune.md", f"---\n{frontmatter}\n---\nA novel.\n")
    declare(repo, sidecars={"stats": BY_SLUG | {"merge": "top-level"}})

    shown = repo.run("--audience", "internal", "search", "novel", "--mode", "lexical").stdout

    assert "emma" in shown
    assert "dune" not in shown
