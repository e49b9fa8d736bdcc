"""The text of a search's reply: the first hit whole, and the best lines of the others."""

from typing import Any

from cdp_index.store.index.kinds import kind_of

LINES = 3
LINE_CHARS = 160


def abridged(found: dict[str, Any], query: str) -> dict[str, Any]:
    """Shorten the hits after the first. One that lost text has `cut`."""
    hits = found["hits"]
    return found | {"hits": [*hits[:1], *(_brief(hit, query) for hit in hits[1:])]}


def _brief(hit: dict[str, Any], query: str) -> dict[str, Any]:
    kind = kind_of(hit["kind"])
    if not (kind.is_file or kind.is_commit):
        # A part of a statement could mislead.
        return hit
    brief = hit | {"at": hit["at"] and hit["at"][:10]}
    text, title = hit["text"], hit["title"] or ""
    if kind.is_commit:
        text = text.removeprefix(title).strip()
    else:
        is_repeated = (hit["heading"] or "").startswith(title) or hit["path"].endswith(title)
        brief["title"] = None if is_repeated else title
    return brief | _best_lines(text, query, hit["line"] if kind.is_file else None)


def _best_lines(text: str, query: str, line: int | None) -> dict[str, Any]:
    from cdp_index.answers.search.highlight import excerpt

    best = excerpt(text, query, LINES)
    if not best:
        return {"text": None}
    first, last = best[0][0], best[-1][0]
    # Blank lines stay, so that the lines can be counted from `line`.
    kept = {at: _around(words, spans[0][0] if spans else 0) for at, words, spans in best}
    shown = "\n".join(kept.get(at, "") for at in range(first, last + 1))
    place = {"line": line + first, "end_line": line + last} if line else {}
    is_cut = shown.split() != text.split()
    return {"text": shown, **place, "cut": is_cut or None}


def _around(line: str, match: int) -> str:
    start = max(0, min(match - LINE_CHARS // 4, len(line) - LINE_CHARS))
    stop = start + LINE_CHARS
    return ("…" if start else "") + line[start:stop] + ("…" if stop < len(line) else "")
