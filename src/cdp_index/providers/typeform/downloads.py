"""Reading the CSV or XLSX that Typeform's results page gives, which has no field types."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cdp_index.errors import InputError
from cdp_index.knowledge.feedback.mapping import OPTION_SEPARATOR, asks_for, is_named, words
from cdp_index.knowledge.feedback.submissions import Form, Question, Reply, Submission
from cdp_index.providers import guesses
from cdp_index.providers.typeform.payloads import PROVIDER, plain_title
from cdp_index.store.records.redaction import redact
from cdp_index.store.records.sheets import Sheet, read_sheet, unguarded
from cdp_index.store.repo.sources import FieldMapping

_OWN_COLUMNS = {
    "id": r"#|response id|token",
    "submitted": r"(submit date|submitted at|date submit(ted)?)( utc)?",
    "landed": r"(start date|landed at)( utc)?",
    "state": r"response type",
    "unused": r"stage date( utc)?|network id|tags|ending",
}
_OTHER = ("other", "autre", "otro", "otra", "andere", "sonstiges", "altro", "outro", "anders")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_PLAIN_NAMES = (
    r"rating|nps|area|type|category|sentiment|severity|feedback|comments?|notes?|message|why"
)
_PRIVATE_VALUE = r"(?:https?://|www\.)\S+|\W{0,3}\[\w+\]\W?|[$€£] ?[\d.,]+(?: [A-Z]{3})?"
_PLAIN_NUMBER = re.compile(r"-?\d{1,15}(?:[.,]\d\d?)?")
_LONG_NUMBER = 10_000
_SAMPLE = 200


class _Column(msgspec.Struct):
    """The columns of one question. `kind` is an answer type, `hidden` or `private`."""

    question: Question
    kind: str
    positions: list[int]
    other: int | None = None
    # The answers that several people gave, which are therefore the form's own words.
    labels: frozenset[str] = frozenset()
    numbers: list[float | None] = []


def read_download(
    path: Path, form_id: str, mapping: FieldMapping, warn: Callable[[str], None]
) -> tuple[Form, Iterator[Submission]]:
    """Return the form that a download implies, and its completed responses."""
    sheet = read_sheet(
        path,
        lambda cells: {"id", "submitted"} <= set(map(_own_column, cells)),
        "the columns `#` and `Submit Date (UTC)`",
    )
    names = [_own_column(title) for title in sheet.header]
    # A question can have the title of one of Typeform's columns, which come first and last.
    own = {name: at for at, name in enumerate(names) if name} | {"id": names.index("id")}
    sheet = _completed(sheet, own, warn)
    submitted = sheet.dates(own["submitted"])
    landed = sheet.dates(own["landed"]) if "landed" in own else [None] * len(submitted)
    columns = _columns(sheet, [at for at, name in enumerate(names) if not name], mapping)
    if left := [each.question.title for each in columns if each.kind in ("hidden", "private")]:
        warn(
            f"Left out as contact, hidden or unclear: {', '.join(map(repr, left))}. "
            "To track one, add its title to `sources.typeform.fields.keep`."
        )
    form = Form(PROVIDER, form_id, tuple(each.question for each in columns))
    hidden = [(each.question.title, each.positions[0]) for each in columns if each.kind == "hidden"]
    submissions = (
        Submission(
            form=form,
            external_id=cells[own["id"]],
            origin="file",
            submitted_at=submitted[number] or "",
            landed_at=landed[number],
            replies=tuple(filter(None, (_reply(each, cells, number) for each in columns))),
            hidden=tuple((name, cells[at]) for name, at in hidden if cells[at]),
            raw=msgspec.json.encode(
                {"columns": [pair for pair in zip(sheet.header, cells, strict=True) if pair[1]]}
            ),
        )
        for number, (_, cells) in enumerate(sheet.rows)
    )
    return form, submissions


def _own_column(title: str) -> str | None:
    title = " ".join(re.sub(r"[()_-]", " ", title.lower()).split())
    return next((name for name, form in _OWN_COLUMNS.items() if re.fullmatch(form, title)), None)


def _completed(sheet: Sheet, own: dict[str, int], warn: Callable[[str], None]) -> Sheet:
    rows, partial = [], []
    for row in sheet.rows:
        state = row.cells[own["state"]].lower() if "state" in own else ""
        if state in ("partial", "started") or not row.cells[own["submitted"]]:
            partial.append(row.line)
        elif re.fullmatch(r"[\w-]{1,100}", row.cells[own["id"]]):
            rows.append(row)
        else:
            warn(f"{sheet.name}, line {row.line} was skipped: `#` does not hold a response id.")
    if partial:
        warn(f"Rows never submitted were skipped: {len(partial)}, the first on line {partial[0]}.")
    return replace(sheet, rows=rows)


def _columns(sheet: Sheet, positions: list[int], mapping: FieldMapping) -> list[_Column]:
    columns: list[_Column] = []
    titles: Counter[str] = Counter()
    last_worded = max((at for at in positions if " " in sheet.header[at]), default=None)
    for at in positions:
        title = plain_title(sheet.header[at])
        answers = [row.cells[at] for row in sheet.rows if row.cells[at]]
        titles[title] += 1
        # An id must outlast a change in the order of the columns.
        digest = hashlib.sha256(f"{title.lower()} {titles[title]}".encode()).hexdigest()
        question = Question(digest[:12], title)
        previous = columns[-1] if columns and columns[-1].other is None else None
        if previous and title.lower() in _OTHER:
            previous.other = at
        elif answers and all(each.lower() == sheet.header[at].lower() for each in answers):
            _add_option(columns, question, at)
        elif not answers:
            columns.append(_Column(question, "empty", [at]))
        else:
            is_last = last_worded is not None and at > last_worded
            columns.append(_guess(sheet, at, question, answers, mapping, is_last))
    for each in columns:
        if each.kind == "empty" and each.other is not None:
            each.kind = "private" if guesses.is_personal(each.question.title) else "choice"
    return columns


def _add_option(columns: list[_Column], option: Question, at: int) -> None:
    """Join a column that holds only its own title to the options before it."""
    for group in reversed(columns):
        if group.other is not None or group.kind not in ("choices", "empty"):
            break
        if group.kind == "choices":
            title = group.question.title + OPTION_SEPARATOR + option.title
            group.question = replace(group.question, title=title)
            group.positions.append(at)
            # It goes last again, so that it gets the `Other` that may follow.
            columns.remove(group)
            columns.append(group)
            return
    columns.append(_Column(replace(option, type="multiple_choice"), "choices", [at]))


def _guess(
    sheet: Sheet,
    at: int,
    question: Question,
    answers: list[str],
    mapping: FieldMapping,
    is_last: bool,
) -> _Column:
    title, sample = question.title, answers[:_SAMPLE]
    is_mapped = guesses.is_mapped(question, mapping)
    if not is_mapped and (kind := _private_kind(question, sample, is_last)):
        return _Column(question, kind, [at])
    numbers = _numbers(sheet, at)
    values = [each for each in numbers if each is not None]
    # A stray "n/a" does not make numbers into text, but a long number could be an id.
    if 2 * len(values) > len(answers) and (is_mapped or max(values) < _LONG_NUMBER):
        if guesses.is_yes_no(title, values) and len(values) == len(answers) and not is_mapped:
            return _Column(replace(question, type="yes_no"), "boolean", [at], numbers=numbers)
        is_rating = re.search(guesses.RATING_WORDS, words(title)) and "how many" not in words(title)
        is_chosen = mapping.rating and is_named(question, mapping.rating)
        if (is_rating or is_chosen) and max(values) <= 10:
            scale = guesses.scale(title, None, values)
            question = replace(question, type="opinion_scale", scale=scale)
        return _Column(question, "number", [at], numbers=numbers)
    if all(each.lower() in _BOOLEANS for each in answers):
        return _Column(replace(question, type="yes_no"), "boolean", [at])
    is_prose = guesses.is_prose(sample)
    is_feedback = is_prose or re.search(guesses.FEEDBACK_WORDS, words(title))
    if (guesses.is_label(title) and not is_prose) or (
        not is_feedback and guesses.is_repetitive(answers)
    ):
        labels = frozenset(each for each, count in Counter(answers).items() if count > 2)
        return _Column(replace(question, type="multiple_choice"), "choice", [at], labels=labels)
    if is_feedback or is_mapped:
        return _Column(replace(question, type="long_text"), "text", [at])
    return _Column(question, "private", [at])


def _numbers(sheet: Sheet, at: int) -> list[float | None]:
    """Read a column's numbers. If some cell is none, or is ambiguous, read only plain ones."""
    if not any(row.cells[at][-1:].isalpha() for row in sheet.rows):
        with suppress(InputError):
            return sheet.numbers(at)
    cells = (row.cells[at] for row in sheet.rows)
    return [
        float(cell.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(cell) else None for cell in cells
    ]


def _private_kind(question: Question, sample: list[str], is_last: bool) -> str | None:
    title = question.title
    # Hidden fields and variables have names without spaces, and follow the questions.
    if re.fullmatch(r"(?a)[\w.-]*", title):
        is_plain = re.fullmatch(_PLAIN_NAMES, title.lower())
        if not is_plain or (is_last and title.islower()):
            return "hidden"
    if asks_for(question) and not all(each.lower() in _BOOLEANS for each in sample):
        return "private"
    details = sum(bool(re.fullmatch(_PRIVATE_VALUE, redact(each))) for each in sample)
    if 2 * details > len(sample):
        return "private"
    is_rating = re.search(guesses.RATING_WORDS, words(title)) and max(map(len, sample)) < 5
    if guesses.is_personal(title) and not (is_rating or guesses.is_prose(sample)):
        return "private"
    return None


def _reply(column: _Column, cells: list[str], number: int) -> Reply | None:
    question, kind = column.question, column.kind
    given = [unguarded(cells[at]) for at in column.positions if cells[at]]
    other = unguarded(cells[column.other]) if column.other is not None else ""
    if kind == "hidden" or not (given or other):
        return None
    text = ", ".join([*given, other] if other else given)
    if kind == "private":
        return Reply(question, "private", text)
    if kind == "choices" or (kind == "choice" and column.labels.issuperset(given)):
        return Reply(question, kind, text, given, other or None)
    if kind == "choice":
        return Reply(question, kind, text, [], text)
    if kind == "number" and (value := column.numbers[number]) is not None:
        value = int(value) if value.is_integer() else value
        return Reply(question, kind, str(value), value)
    if kind == "boolean" and not other:
        flag = bool(column.numbers[number]) if column.numbers else _BOOLEANS[text.lower()]
        return Reply(question, kind, "yes" if flag else "no", flag)
    if re.match(r"https?://[\w.]*typeform\.(?:com|eu)/\S+\Z", text):
        return Reply(question, "private", text)
    return Reply(question, "text", text)
