"""What a dialect adds to Markdown, rewritten as what the parser knows. Lines keep their numbers."""

import re
from urllib.parse import quote

from cdp_index.interfaces.viewer.rendering.callouts import as_callouts
from cdp_index.knowledge.documents.dialects import DIALECTS
from cdp_index.knowledge.graph.derived.links import Linked

# Code comes first, so that what it holds is passed over.
_CODE = (
    r"(?ms)^[ \t>]*+(`{3,}+(?=[^`\n]*$)|~{3,}+).*?(?:^[ \t>]*+\1|\Z)"
    r"|(?<!`)(`{1,2}+)[^\n]{1,500}?\2"
)
_COMMENT = re.compile(_CODE + r"|(?P<hidden>%%.*?(?:%%|\Z))")
_HIGHLIGHT = re.compile(_CODE + r"|(?<![\w=\\])==(?![\s=])(?P<lit>[^\n]{1,500}?)(?<!\s)==(?!=)")
_SHORTCODE = re.compile(r"\{\{[<%][^{}\n]*\}\}")


def plain_markdown(linked: Linked) -> str:
    """Return a document's body, without comments and with one spelling of callouts."""
    body, syntax = linked.body, DIALECTS[linked.dialect].syntax
    if "comments" in syntax:
        body = _COMMENT.sub(lambda f: "\n" * f[0].count("\n") if f["hidden"] else f[0], body)
    if "highlights" in syntax and "==" in body:
        body = _HIGHLIGHT.sub(lambda f: f"<mark>{f['lit']}</mark>" if f["lit"] else f[0], body)
    if "shortcodes" in syntax:
        # A link's address cannot hold spaces.
        targets = {each.link.target for each in linked.links}
        body = _SHORTCODE.sub(lambda f: quote(f[0]) if _is_address(f, targets) else f[0], body)
    return "\n".join(as_callouts(body.split("\n"), syntax))


def _is_address(found: re.Match[str], targets: set[str]) -> bool:
    return found[0] in targets and found.string.endswith(("](", "]: "), 0, found.start())
