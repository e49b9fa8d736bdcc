"""Source text without its type annotations, which change nothing that it does."""

_KINDS = {"python": "type", "typescript": "type_annotation", "tsx": "type_annotation"}


def without_annotations(text: str, language: str) -> str:
    """Return `text` without the types of its parameters, results and variables."""
    from ast_grep_py import SgRoot

    if language not in _KINDS:
        return text
    kept, at = [], 0
    for node in SgRoot(text, language).root().find_all(kind=_KINDS[language]):
        # In Python the colon or the arrow is not part of the node.
        first = node.prev() if language == "python" else node
        if first is None or (language == "python" and first.kind() not in (":", "->")):
            continue
        if (start := first.range().start.index) >= at:
            kept.append(text[at:start])
            at = node.range().end.index
    return "".join([*kept, text[at:]])
