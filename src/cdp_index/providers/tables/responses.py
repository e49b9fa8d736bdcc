"""Turning a table's rows into submissions."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator

import msgspec

from cdp_index.knowledge.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.providers.tables.columns import Column, Layout
from cdp_index.store.records.sheets import DateOrder, Row, Sheet, unguarded
from cdp_index.store.repo.sources import FieldMapping

PROVIDER = "feedback"
_MAX_ID = 200
# An id is tracked, so it must not let anyone test guesses at an address or a number.
_REDACTABLE = re.compile(r"(?<!\S)[^\s@]*+@\S*|\d(?:\W{0,2}\d){5,}")


class Responses:
    """The rows that hold text or a rating."""

    def __init__(
        self, sheet: Sheet, layout: Layout, order: DateOrder | None, warn: Callable[[str], None]
    ) -> None:
        self._sheet, self._layout = sheet, layout
        blank = [None] * len(sheet.rows)
        self._scores = layout.scores.values if layout.scores else blank
        self._numbers = [
            number
            for number, row in enumerate(sheet.rows)
            if self._scores[number] is not None or any(row.cells[e.at] for e in layout.text)
        ]
        rows = [sheet.rows[number] for number in self._numbers]
        used = msgspec.structs.replace(sheet, rows=rows)
        self._dates = used.dates(layout.date.at, order, has_flag=True) if layout.date else blank
        self._questions = _questions(layout)
        self._ids = list(self._identified(rows))
        for message in self._remarks(rows):
            warn(message)

    def __len__(self) -> int:
        return len(self._numbers)

    def mapping(self) -> FieldMapping:
        """Return the mapping under which exactly the chosen columns are tracked."""
        layout, questions = self._layout, self._questions
        return FieldMapping(
            rating=questions[layout.rating.at].id if layout.rating else None,
            keep=tuple(each.id for each in questions.values()),
            drop=(),
            **{role: questions[e.at].id for role, e in layout.labels.items() if e.at in questions},
        )

    def submissions(self, source: str, step: int = 1) -> Iterator[Submission]:
        """Yield every `step`th response. One with no date has an empty `submitted_at`."""
        form = Form(PROVIDER, source, tuple(self._questions.values()), has_own_ids=True)
        for at in range(0, len(self), step):
            number = self._numbers[at]
            cells = self._sheet.rows[number].cells
            pairs = [pair for pair in zip(self._sheet.header, cells, strict=True) if pair[1]]
            yield Submission(
                form=form,
                external_id=self._ids[at],
                origin="file",
                submitted_at=self._dates[at] or "",
                replies=tuple(self._replies(cells, self._scores[number])),
                hidden=tuple(
                    ("name" if each.personal == "name" else "email", cells[each.at])
                    for each in self._layout.author
                    if cells[each.at]
                ),
                raw=msgspec.json.encode({"columns": pairs}),
            )

    def _replies(self, cells: list[str], score: float | None) -> Iterator[Reply]:
        layout, said = self._layout, set()
        if layout.rating and score is not None:
            value = int(score) if score == int(score) else score
            yield Reply(self._questions[layout.rating.at], "number", str(value), value)
        for column in layout.text:
            if (text := unguarded(cells[column.at])) and text not in said:
                said.add(text)
                yield Reply(self._questions[column.at], "text", text)
        for column in layout.kept:
            if text := unguarded(cells[column.at]):
                yield Reply(self._questions[column.at], "choice", text, [], text)

    def _identified(self, rows: list[Row]) -> Iterator[str]:
        """Yield each row's id, or one made of its content. Equal rows are different people."""
        column, seen = self._layout.id, Counter[str]()
        for number, row, date in zip(self._numbers, rows, self._dates, strict=False):
            if column and (given := row.cells[column.at]):
                if len(given) > _MAX_ID or "@" in given or not given.isprintable():
                    hint = "Name another column with --id, or give --id none."
                    raise self._sheet.error(row, column.at, "cannot be tracked as an id", hint)
                yield given
                continue
            texts = (unguarded(row.cells[each.at]) for each in self._layout.text)
            said = sorted(" ".join(_REDACTABLE.sub("", each).split()) for each in texts if each)
            content = _digest(f"{date} {float(self._scores[number] or 0)} {' '.join(said)}", 20)
            seen[content] += 1
            yield content if seen[content] == 1 else f"{content}-{seen[content]}"

    def _remarks(self, rows: list[Row]) -> Iterator[str]:
        sheet, layout, used = self._sheet, self._layout, set(self._numbers)

        def counted(what: str, found: list[Row]) -> Iterator[str]:
            if found:
                yield f"{what}: {len(found):,}, the first at {sheet.unit} {found[0].line}."

        empty = [row for number, row in enumerate(sheet.rows) if number not in used]
        yield from counted("Rows with no text and no rating were skipped", empty)
        if layout.scores:
            unread = [sheet.rows[number] for number in layout.scores.unread]
            low, high = layout.scores.scale
            yield from counted(f"Ratings that are not from {low} to {high} were left empty", unread)
        if layout.date:
            undated = [row for row, date in zip(rows, self._dates, strict=True) if not date]
            yield from counted("Rows with no date are dated by their first import", undated)


def _questions(layout: Layout) -> dict[int, Question]:
    kinds: list[tuple[Column, str]] = [(layout.rating, "rating")] if layout.rating else []
    kinds += [(each, "long_text") for each in layout.text]
    kinds += [(each, "multiple_choice") for each in layout.kept]
    questions, seen = {}, Counter[str]()
    for column, kind in kinds:
        # An id must outlast a change in the order of the columns.
        seen[column.plain] += 1
        scale = layout.scores.scale if layout.scores and kind == "rating" else None
        field_id = _digest(f"{column.plain} {seen[column.plain]}", 12)
        questions[column.at] = Question(field_id, column.title, None, kind, scale)
    return questions


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]
