"""TeX as MathML, which a browser draws with no script."""

import re
from html import escape

TAGS = {
    *("math", "mi", "mn", "mo", "ms", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
    *("mstyle", "mpadded", "mphantom", "menclose"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "stretchy", "fence", "form"),
    *("accent", "movablelimits", "linethickness", "minsize", "maxsize", "lspace", "rspace"),
    *("width", "columnalign"),
}
_LONGEST = 5000
# A macro can grow without bound as it is expanded.
_DEFINES = re.compile(r"\\(?:def|(?:re)?new(?:command|environment))")


def formula(tex: str, *, is_block: bool) -> str:
    """Return a formula drawn, or as it was written if it cannot be."""
    from latex2mathml.converter import convert

    written = f'<code title="This formula could not be drawn">{escape(tex)}</code>'
    if len(tex) > _LONGEST or _DEFINES.search(tex):
        return written
    try:
        drawn: str = convert(tex.strip("`"), display="block" if is_block else "inline")
    except Exception:  # noqa: BLE001 - The converter's errors share no base class.
        return written
    # It leaves the signs in \text{a<b} unescaped.
    return re.sub(rf"<(?!/?(?:{'|'.join(TAGS)})[ />])", "&lt;", drawn)
