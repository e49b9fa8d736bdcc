"""The sanitizer. It runs last, so that no other step can let anything through."""

import re
from collections.abc import Container

import nh3
from markupsafe import Markup

from cdp_index.interfaces.viewer.filters import ID_PREFIX
from cdp_index.interfaces.viewer.rendering import callouts, code, formulas

OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "aside", "article"}
_ATTRIBUTES = {
    **nh3.ALLOWED_ATTRIBUTES,
    **dict.fromkeys(formulas.TAGS, formulas.ATTRIBUTES),
    "*": {"id", "title", "lang", "dir"},
    "details": {"open"},
}
_CALLOUT = {"callout", *callouts.TONES}
_CLASSES = {
    "span": {"unloaded", *code.CLASSES},
    "div": {"footnote", "embed", "code", "diagram", *_CALLOUT},
    "details": _CALLOUT,
    "p": {"caption"},
    "mark": {"passage"},
}


def cleaned(html: str, ours: Container[str]) -> Markup:
    """Return `html` without what could act. It loads only `ours`, the addresses that we wrote."""

    def keep(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "id":
            return value.lower()
        if attribute not in ("src", "href") or value in ours:
            return value
        return value if attribute == "href" and OUTSIDE.match(value) else None

    return Markup(
        nh3.clean(
            html,
            tags=_TAGS | formulas.TAGS,
            attributes=_ATTRIBUTES,
            allowed_classes=_CLASSES,
            attribute_filter=keep,
            url_schemes={"http", "https", "mailto"},
            id_prefix=ID_PREFIX,
        )
    )
