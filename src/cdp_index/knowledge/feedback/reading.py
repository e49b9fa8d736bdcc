"""Listing and showing responses. It reads only the public tables, so an export serves as well."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import msgspec

from cdp_index.errors import AmbiguousError, NotFoundError, UsageError, require_within
from cdp_index.knowledge.feedback.records import TriageStatus
from cdp_index.store.index.items import as_json
from cdp_index.store.index.view import View
from cdp_index.store.records.moments import Moment, read_moment
from cdp_index.store.records.text import well_formed
from cdp_index.store.repo.sections import Visibility

RESPONSE_ROWS = "feedback_items AS feedback CROSS JOIN knowledge_items AS item ON item.id = item_id"
SCORES = """
    round(avg(score), 2) AS score, min(scale_low) AS low, min(scale_high) AS high,
    count(DISTINCT scale_low || ' ' || scale_high) AS scales
"""
# An answer that names several labels has commas or semicolons between them.
_LISTED = "',' || replace(replace({}, ';', ','), ', ', ',') || ','"
CONDITIONS = {
    "since": "submitted_at >= :since",
    "until": "submitted_at <= :until",
    "rating": "rating IN (SELECT value FROM json_each(:rating))",
    "area": f"instr({_LISTED.format('area')}, {_LISTED.format(':area')})",
    "type": f"instr({_LISTED.format('feedback_type')}, {_LISTED.format(':type')})",
    "triage": "triage_status = :triage",
    "sentiment": "sentiment = :sentiment",
    "severity": "severity = :severity",
    "tag": "EXISTS (SELECT 1 FROM item_tags WHERE item_num = item.num AND tag = :tag)",
    "note": "instr(lower(payload_json ->> 'note'), lower(:note))",
    "ids": "item.id IN (SELECT value FROM json_each(:ids))",
}


class FeedbackAnswer(msgspec.Struct, frozen=True):
    """A question, and how its answer reads."""

    question: str
    text: str | None


class FeedbackAttachment(msgspec.Struct, frozen=True):
    """An uploaded file. It has a `path` once it has been reviewed."""

    path: str | None
    media_type: str | None
    byte_size: int | None
    sha256: str | None


class _Scored(msgspec.Struct, frozen=True, kw_only=True):
    # Named only, so that the fields of the classes below keep their places.
    score: float | None = None
    scale: tuple[int, int] | None = None


class FeedbackItem(_Scored, frozen=True):
    """A response. `status` is `deleted` once the provider no longer has it.

    `score` is the rating as it was given, on its `scale`. `rating` maps that onto 1 to 5.
    """

    id: str
    external_id: str
    project: str
    submitted_at: str
    rating: int | None
    type: str | None
    area: str | None
    sentiment: str | None
    severity: str | None
    triage: str
    status: str
    visibility: Visibility
    text: str
    note: str | None
    tags: list[str]


class FeedbackDetail(FeedbackItem, frozen=True):
    """A response with each of its answers and attachments."""

    answers: list[FeedbackAnswer]
    attachments: list[FeedbackAttachment]


class FeedbackList(msgspec.Struct, frozen=True):
    """The newest responses, and the count and mean rating of all that pass the filters.

    `mean_score` is that mean on the `scale` that they were asked on, if they share one.
    """

    items: list[FeedbackItem]
    total: int
    mean_rating: float | None
    stale: bool
    mean_score: float | None = None
    scale: tuple[int, int] | None = None


class AreaCount(msgspec.Struct, frozen=True):
    """An area of the product, and how many responses name it."""

    area: str
    count: int


class Selection(msgspec.Struct, frozen=True):
    """Filters on responses, checked and spelled as the index spells them."""

    params: dict[str, Any]

    def where(self, view: View) -> str:
        """Return a SQL condition on `RESPONSE_ROWS`."""
        if not view.is_team and self.params.keys() & {"tag", "note"}:
            # What these match would tell an outside reader what the team wrote.
            return "FALSE"
        conditions = (CONDITIONS[name] for name in self.params)
        return " AND ".join([view.in_scope("item"), "item.status = 'active'", *conditions])

    def among(self, ids: Sequence[str]) -> "Selection":
        """Return the same filters, kept to these responses."""
        return Selection(self.params | {"ids": as_json(ids)})


def select(
    since: Moment | None = None,
    until: Moment | None = None,
    rating: int | Sequence[int] | None = None,
    area: str | None = None,
    type: str | None = None,
    triage: str | None = None,
    sentiment: str | None = None,
    severity: str | None = None,
    tag: str | None = None,
    note: str | None = None,
) -> Selection:
    """Check a caller's filters."""
    ratings = [rating] if isinstance(rating, int) else list(rating or ())
    if not set(ratings) <= {1, 2, 3, 4, 5}:
        raise UsageError("A rating runs from 1 to 5.", "Other scales are mapped onto that one.")
    start = read_moment(since) if since else None
    end = read_moment(until, end_of_day=True) if until else None
    if start and end and start > end:
        raise UsageError("The period ends before it starts.", "Give `since` the earlier time.")
    params = {
        "since": start,
        "until": end,
        "rating": as_json(ratings) if ratings else None,
        "area": area and area.strip().lower(),
        "type": type and type.strip().lower(),
        "triage": triage and triage_status(triage),
        "sentiment": sentiment and sentiment.strip().lower(),
        "severity": severity and severity.strip().lower(),
        "tag": tag and tag.strip().lower().removeprefix("#"),
        "note": note and note.strip(),
    }
    return Selection({name: well_formed(value) for name, value in params.items() if value})


def triage_status(name: str) -> TriageStatus:
    """Return the status that `name` spells, in any letter case."""
    statuses: tuple[TriageStatus, ...] = get_args(TriageStatus)
    for status in statuses:
        if status == name.strip().lower():
            return status
    raise UsageError(f"{name[:60]!r} is not a triage status.", f"Use: {', '.join(statuses)}.")


def check_limit(limit: int) -> None:
    """Refuse a limit that leaves nothing to return."""
    require_within("limit", limit, 1, 1_000_000)


def list_responses(view: View, selection: Selection, limit: int, offset: int = 0) -> FeedbackList:
    """Return `limit` responses, after the newest `offset`."""
    check_limit(limit)
    require_within("offset", offset, 0, 1_000_000_000)
    total, mean, score, low, high, scales = view.db.execute(
        f"SELECT count(*), round(avg(rating), 2), {SCORES} FROM {RESPONSE_ROWS}"
        f" WHERE {selection.where(view)}",
        selection.params,
    ).get
    items = read_items(view, selected_ids(view, selection, limit, offset))
    if scales != 1:
        return FeedbackList(items, total, mean, view.stale)
    return FeedbackList(items, total, mean, view.stale, score, (low, high))


def areas_of(answer: str | None) -> list[str]:
    """Return the areas that a response's `area` names."""
    return list(filter(None, re.split("[,;] ?", answer or "")))


def count_areas(view: View, selection: Selection) -> list[AreaCount]:
    """Return the areas, the most named first. A response that names two counts in both."""
    rows = view.db.execute(
        f"SELECT area, count(*) FROM {RESPONSE_ROWS}"
        f" WHERE {selection.where(view)} AND area IS NOT NULL GROUP BY area",
        selection.params,
    )
    counts = Counter[str]()
    for named, count in rows:
        counts.update(dict.fromkeys(areas_of(named), count))
    return [AreaCount(*each) for each in sorted(counts.items(), key=lambda e: (-e[1], e[0]))]


def selected_ids(view: View, selection: Selection, limit: int = -1, offset: int = 0) -> list[str]:
    """Return the ids of the responses that pass, newest first."""
    rows = view.db.execute(
        f"SELECT item.id FROM {RESPONSE_ROWS} WHERE {selection.where(view)}"
        " ORDER BY submitted_at DESC, item_id DESC LIMIT :limit OFFSET :offset",
        selection.params | {"limit": limit, "offset": offset},
    )
    return [item_id for (item_id,) in rows]


def read_items(view: View, ids: Sequence[str]) -> list[FeedbackItem]:
    """Return these responses, in this order."""
    rows = view.db.execute(
        f"""
        SELECT item.id, external_id, project_id, submitted_at, rating, feedback_type, area,
            sentiment, severity, triage_status, status, visibility, body, payload_json ->> 'note',
            (SELECT json_group_array(tag) FROM item_tags WHERE item_num = item.num),
            score, scale_low, scale_high
        FROM json_each(:ids) AS wanted
        CROSS JOIN knowledge_items AS item ON item.id = wanted.value
        JOIN feedback_items ON item_id = item.id
        WHERE {view.visible("item")} ORDER BY wanted.key
        """,
        {"ids": as_json(ids)},
    )
    items = [_item(row) for row in rows]
    if view.is_team:
        return items
    # The provider's id and the team's triage are in no public export.
    return [msgspec.structs.replace(each, external_id="", note=None, tags=[]) for each in items]


def _item(row: Any) -> FeedbackItem:
    *fields, tags, score, low, high = row
    fields.append(sorted(msgspec.json.decode(tags)))
    return FeedbackItem(*fields, score=score, scale=None if low is None else (low, high))


def show_response(view: View, reference: str) -> FeedbackDetail:
    """Return one response in full."""
    key = {"id": find_response(view, reference)}
    answers = view.db.execute(
        "SELECT question, answer_text FROM feedback_answers WHERE feedback_item_id = :id"
        " ORDER BY ordinal",
        key,
    )
    files = view.db.execute(
        "SELECT local_path, media_type, byte_size, sha256 FROM attachments"
        f" WHERE item_id = :id AND {view.row_visible('attachments')} ORDER BY id",
        key,
    )
    return FeedbackDetail(
        **msgspec.structs.asdict(read_items(view, [key["id"]])[0]),
        answers=[FeedbackAnswer(*row) for row in answers],
        attachments=[FeedbackAttachment(*row) for row in files],
    )


def find_response(view: View, reference: str) -> str:
    """Return the id of the response with this id, start of an id, or provider's id."""
    given = well_formed(reference.strip())
    rows = view.db.execute(
        f"""
        SELECT id, external_id = :given FROM knowledge_items AS item
        WHERE +kind = 'feedback' AND {view.visible("item")} AND :given != '' AND (
            external_id = :given OR id >= lower(:given) AND id < lower(:given) || '~'
        )
        ORDER BY 2 DESC, id LIMIT 5
        """,
        {"given": given},
    )
    return only_response(dict(rows), given)


def only_response(found: dict[str, bool], given: str) -> str:
    """Choose among the ids that `given` could mean. A true value marks an exact match."""
    ids = [item_id for item_id, is_exact in found.items() if is_exact] or list(found)
    if not ids:
        raise NotFoundError(
            f"No response has the id {given[:64]!r}.",
            "Use one from `cdp-index feedback list`. `feedback review` lists the withheld ones.",
        )
    if len(ids) > 1:
        raise AmbiguousError(
            f"{given[:64]!r} could be any of: {', '.join(ids[:5])}.", "Give one of those ids."
        )
    return ids[0]
