"""Why a place is as it is: what was recorded, its comments, its commits and its companions."""

from collections.abc import Sequence

from msgspec.structs import replace

from cdp_index.answers.why.comments import comments_at
from cdp_index.answers.why.commits import commits_at, companions_of
from cdp_index.answers.why.leads import Distance, Lead, cited_by, leads_to, with_history
from cdp_index.answers.why.recorded import holds, read_items
from cdp_index.answers.why.results import Companion, Place, Subject, Why, WhyItem
from cdp_index.errors import NotFoundError, require_within
from cdp_index.knowledge.history.touching import commits_touching
from cdp_index.knowledge.memory.nearby import later
from cdp_index.store.index.kinds import kind_of
from cdp_index.store.index.view import View

__all__ = ["Companion", "Place", "Why", "WhyItem", "why"]

_LOST = {"code": "Comments", "history": "Commits"}


def why(view: View, subjects: Sequence[Subject], limit: int) -> Why:
    """Return at most `limit` current items, and as many past ones, from every project."""
    require_within("limit", limit, 1)
    found = [(subject, list(leads_to(view, subject))) for subject in subjects]
    kept = [subject for subject, leads in found if _ever_existed(view, subject, leads)]
    if not kept:
        raise NotFoundError(
            f"{_spelled(subjects[0].place)} is not in the code, and nothing recorded names it.",
            _off(subjects) or "`cdp-index search NAME --kind code` finds a name or a part of one.",
        )
    if len(kept) == 2 and all(each.missing for each in kept):
        # One name was read both as a symbol and as a file. Git knows if it was a file.
        symbol, file = kept
        kept = [file if commits_touching(view, [file.place.path or ""]) else symbol]
    leads = with_history(view, [lead for _, leads in found for lead in leads])
    recorded = read_items(view, [*leads, *cited_by(view, leads)])
    current = [item for item in recorded if holds(item)]
    past = [item for item in recorded if not holds(item)]
    past.sort(key=lambda item: item.at or "", reverse=True)
    comments = list(dict.fromkeys(item for each in kept for item in comments_at(view, each)))
    commits = commits_at(view, kept, {item.id for item in recorded}, (limit + 1) // 2)
    items = _fitted(current, [*comments[: (limit + 3) // 4], *commits.items], limit)
    notes = later(view, [item.id for item in items if kind_of(item.kind).is_statement])
    return Why(
        places=[subject.place for subject in kept],
        items=[replace(item, later=notes.get(item.id, ())) for item in items],
        history=past[:limit],
        omitted=len(current) + len(comments) + commits.total - len(items) + len(past[limit:]),
        stale=view.stale,
        notice=" ".join(filter(None, [_notice(kept[0]), *commits.notices, _off(kept)])) or None,
        changes_with=companions_of(view, kept),
    )


def _fitted(recorded: list[WhyItem], derived: list[WhyItem], limit: int) -> list[WhyItem]:
    """Fill `limit` places. Documents that only name the code give up to half to `derived`."""
    passing = [item for item in recorded if _is_passing(item)]
    excess = len(recorded) + min(len(derived), limit // 2) - limit
    dropped = {item.id for item in passing[::-1][: max(excess, 0)]}
    return [*(item for item in recorded if item.id not in dropped), *derived][:limit]


def _is_passing(item: WhyItem) -> bool:
    is_named = all(reason.startswith(("names", "links to")) for reason in item.reasons)
    return is_named and kind_of(item.kind).is_prose and item.type != "decision"


def _ever_existed(view: View, subject: Subject, leads: list[Lead]) -> bool:
    # What is said of the folder or file around it is no sign that a missing thing ever existed.
    place = subject.place
    if not subject.missing:
        return True
    if place.symbol:
        return any(
            lead.distance == Distance.SYMBOL or lead.reason == f"names {place.symbol}"
            for lead in leads
        )
    is_named = any(lead.distance != Distance.FOLDER for lead in leads)
    return is_named or bool(place.path and commits_touching(view, [place.path]))


def _notice(subject: Subject) -> str | None:
    place = subject.place
    if subject.missing and place.symbol:
        # It may still be made at run time, where no parser sees it.
        whose = " Any commits are the whole file's." if place.path else ""
        return f"{_spelled(place)} is not in the code now as a definition.{whose}"
    if subject.missing:
        return f"{_spelled(place)} is not in the code now."
    if subject.repo and place.symbol and not place.line:
        return f"No definition of {place.symbol} was found, so the commits are the whole file's."
    return None


def _off(subjects: Sequence[Subject]) -> str:
    names = dict.fromkeys(name for subject in subjects for name in subject.turned_off)
    return " ".join(
        f"{_LOST[name]} are left out, because `index.{name}` is off in knowledge.json."
        for name in names
    )


def _spelled(place: Place) -> str:
    return "#".join(filter(None, (place.path, place.symbol)))
