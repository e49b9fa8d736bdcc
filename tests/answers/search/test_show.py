import pytest

import cdp_index
from cdp_index.errors import AmbiguousError, NotFoundError, UsageError

TEXT = "---\ntags: [a]\n---\n# Guide\n\nfive\nsix\n"


@pytest.fixture(autouse=True)
def guide(repo):
    repo.write("docs/guide.md", TEXT)


def test_a_document_is_shown_as_its_file(kb):
    item = kb.show("docs/guide.md")
    assert (item.text, item.line, item.end_line, item.total_lines) == (TEXT.rstrip(), 1, 7, 7)
    assert item.details["frontmatter"] == {"tags": ["a"]}
    for reference in (item.id, item.id[:5].upper(), "./docs/guide.md", "docs\\guide.md"):
        assert kb.show(reference) == item


@pytest.mark.parametrize(
    ("ending", "lines", "text"),
    [
        (":2", None, "tags: [a]"),
        (":3-4", None, "---\n# Guide"),
        (":6-", None, "five\nsix"),
        (":7-99", None, "six"),
        ("", (6, None), "five\nsix"),
        (":2", (6, 6), "five"),
    ],
)
def test_lines_are_the_files_own(kb, ending, lines, text):
    assert kb.show(f"docs/guide.md{ending}", lines=lines).text == text


@pytest.mark.parametrize("ending", [":0", ":5-2", ":8"])
def test_an_impossible_range_is_explained(kb, ending):
    with pytest.raises(UsageError, match="line"):
        kb.show(f"docs/guide.md{ending}")


def test_paths_start_from_the_working_directory_then_the_root(repo):
    repo.write("docs/knowledge.json", "{}")
    repo.write("guide.md", "top")
    repo.write("web/knowledge.json", "{}")
    repo.write("web/a.md", "web")
    with cdp_index.open(repo.path / "docs") as kb:
        assert kb.show("guide.md").path == "docs/guide.md"
        assert kb.show("../guide.md").path == "guide.md"
        assert kb.show("web/a.md").project == "web"


def test_a_shared_prefix_is_ambiguous_only_among_visible_items(repo, kb):
    for number in range(17):
        repo.write(f"{number}.md", "---\nvisibility: private\n---\n")
    [[prefix]] = kb.sql(
        "SELECT substr(id, 1, 1) FROM knowledge_items GROUP BY 1"
        " HAVING count(*) > 1 AND min(visibility) = 'private' LIMIT 1"
    ).rows
    with pytest.raises(AmbiguousError):
        kb.show(prefix)
    with cdp_index.open(repo.path, audience="internal") as agent, pytest.raises(NotFoundError):
        agent.show(prefix)


def test_a_hidden_item_looks_missing(repo):
    def failure():
        with pytest.raises(NotFoundError) as caught:
            agent.show("plan.md:99")
        return str(caught.value)

    with cdp_index.open(repo.path, audience="internal") as agent:
        missing = failure()
        repo.write("plan.md", "---\nvisibility: private\n---\n")
        assert failure() == missing


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("net.py", "class Client:\n    def send(self):\n        return 1\n\n\nOTHER = 2\n", (2, 3)),
        ("Net.php", "<?php\nclass Client\n{\n    function send()\n    {\n    }\n}\n", (4, 6)),
    ],
)
def test_a_symbol_is_shown_by_its_name(repo, kb, path, text, lines):
    repo.write(path, text)
    for name in ("send", "Client.send", "Client::send"):
        shown = kb.show(f"{path}#{name}")
        assert (shown.line, shown.end_line) == lines
    with pytest.raises(NotFoundError, match="has no symbol 'receive'"):
        kb.show(f"{path}#receive")


def test_a_name_that_two_classes_share_is_ambiguous(repo, kb):
    repo.write("net.py", "".join(f"class {name}:\n    def send(self): ...\n" for name in "AB"))
    with pytest.raises(AmbiguousError, match=r"A\.send, B\.send"):
        kb.show("net.py#send")
