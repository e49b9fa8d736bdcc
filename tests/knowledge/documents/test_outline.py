from hypothesis import given, settings
from hypothesis import strategies as st

from cdp_index.knowledge.documents.outline import Link, outline
from cdp_index.knowledge.documents.passages import PASSAGE_BYTES, Heading


def test_passages_carry_their_trail_and_file_lines():
    body = f"# Café\n\n{'é ' * 80}\n\n## Use `it`\n\nText.\n\n```\n# not a heading\n```\n"
    found = outline(body, 4, "Guide")
    assert found.headings == [Heading(1, "Café", 4), Heading(2, "Use it", 8)]
    assert [(each.line, each.end_line, each.heading) for each in found.passages] == [
        (4, 6, "Guide > Café"),
        (8, 14, "Guide > Café > Use it"),
    ]


def test_links_come_from_prose_only():
    body = "[a *b*](c.md) `[no](x)`\n[[Note|label]]\n![alt](i.png)\n\n    [no](y)\n"
    assert outline(body, 1, None).links == [
        Link("link", "c.md", "a b", 1, 0, 13),
        Link("wikilink", "Note", "label", 2, 24, 38),
        Link("image", "i.png", "alt", 3, 39, 52),
    ]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# H\n", "\n", "\r\n", "word " * 90, "数" * 500, "```\n"])))
def test_passages_are_bounded_and_lose_nothing(parts):
    body = "".join(parts)
    passages = outline(body, 1, None).passages
    assert "".join("".join(each.text for each in passages).split()) == "".join(body.split())
    for each in passages:
        assert len(each.text.encode()) <= PASSAGE_BYTES
        assert each.text.split("\n")[0] in body.split("\n")[each.line - 1]
