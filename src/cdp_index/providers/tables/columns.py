"""Deciding which columns hold a response's text, rating, date and id."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import msgspec

from cdp_index.errors import InputError, UsageError
from cdp_index.knowledge.feedback.mapping import LABEL_WORDS, asks_for
from cdp_index.knowledge.feedback.submissions import Question
from cdp_index.providers import guesses
from cdp_index.providers.tables import names
from cdp_index.providers.tables.scores import Scores, read_scale, read_scores
from cdp_index.store.records.dates import read_date
from cdp_index.store.records.sheets import Sheet
from cdp_index.store.repo.sources import TableSettings

# In place of a column's name: the file has no such column.
NONE = "none"
_SAMPLE = 200
_SHOWN = 30


class Column(msgspec.Struct, frozen=True):
    """A column, with its first answers. `personal` is `name` or `contact` if it tells who wrote."""

    at: int
    title: str
    code: str
    plain: str
    sample: tuple[str, ...]
    personal: str | None


class Layout(msgspec.Struct, frozen=True):
    """What each column is taken for."""

    text: list[Column]
    rating: Column | None
    scores: Scores | None
    date: Column | None
    id: Column | None
    kept: list[Column]
    # The kept columns that the settings name as the type, area, sentiment or severity.
    labels: dict[str, Column]
    author: list[Column]
    left_out: list[Column]


class Chooser:
    """Applies flags, then settings, then what the columns' names and answers show."""

    def __init__(
        self,
        sheet: Sheet,
        codes: list[str],
        flags: TableSettings,
        settings: TableSettings,
        warn: Callable[[str], None],
    ) -> None:
        self._sheet, self._flags, self._settings, self._warn = sheet, flags, settings, warn
        self._all = [_column(sheet, at, code) for at, code in enumerate(codes)]
        dropped = [each for name in settings.drop for each in self._called(name)]
        self._free = [each for each in self._all if _may_be_guessed(each) and each not in dropped]
        scale = flags.scale or settings.scale
        self._scale = read_scale(scale) if scale else None

    def layout(self) -> Layout:
        """Return the choice, or raise an error that names the candidates and the flag."""
        given = {role: self._given(role) for role in ("text", "rating", "date", "id", "keep")}
        labels = {role: found[0] for role in LABEL_WORDS if (found := self._given(role))}
        for found in (*given.values(), list(labels.values())):
            self._take(found or ())
        found_id = self._one("id", given["id"], self._ids)
        date = self._one("date", given["date"], self._dates)
        rating = self._one("rating", given["rating"], self._ratings)
        scores = self._scores(rating) if rating else None
        if rating and not scores:
            raise InputError(
                f"{self._sheet.name}: {rating.title!r} holds no ratings that can be read, "
                f"but {', '.join(repr(each[:30]) for each in rating.sample[:3]) or 'nothing'}.",
                "Give its scale, such as --scale 0-100, or another column with --rating.",
            )
        text = self._texts(bool(rating)) if given["text"] is None else given["text"]
        if not text and not rating:
            raise self._unsure("has no column that looks like text or a rating", self._all, "text")
        used = [*text, rating, date, found_id]
        kept = [*(given["keep"] or ()), *labels.values()]
        kept = [each for each in dict.fromkeys(kept) if each not in (*text, rating)]
        rest = [each for each in self._all if each.sample and each not in used + kept]
        author = [each for each in rest if each.personal]
        left_out = [each for each in rest if not each.personal]
        return Layout(text, rating, scores, date, found_id, kept, labels, author, left_out)

    def _given(self, role: str) -> list[Column] | None:
        """Return the columns that the user named, or None to leave the choice to the file."""
        flagged, settled = (_listed(getattr(each, role)) for each in (self._flags, self._settings))
        wanted = flagged + settled if role == "keep" else flagged or settled
        found: list[Column] = []
        for name in wanted:
            if columns := self._called(name):
                found += columns
            elif name.lower() == NONE:
                return []
            elif name in flagged:
                raise self._unsure(f"has no column {name[:60]!r}", self._all, role)
            else:
                # One setting serves files of several shapes.
                self._warn(f"`sources.feedback.{role}` names {name!r}, which this file lacks.")
        for each in found:
            if each.personal and not (role == "text" and guesses.is_prose(each.sample)):
                raise UsageError(
                    f"{each.title!r} tells who wrote a response, so it is never tracked.",
                    f"Leave it out of --{role}. It is used for redaction and `forget --email`.",
                )
        return list(dict.fromkeys(found)) or None

    def _called(self, name: str) -> list[Column]:
        exact = [each for each in self._all if name in (each.title, each.code)]
        loose = names.plain(name)
        return exact or [
            each for each in self._all if loose and loose in (each.plain, names.plain(each.code))
        ]

    def _take(self, columns: Iterable[Column]) -> None:
        taken = {each.at for each in columns}
        self._free = [each for each in self._free if each.at not in taken]

    def _one(
        self, role: str, given: list[Column] | None, find: Callable[[], list[Column]]
    ) -> Column | None:
        found = find() if given is None else given
        if len(found) > 1:
            raise self._unsure(f"has {len(found)} columns that could be the {role}", found, role)
        self._take(found)
        return found[0] if found else None

    def _ids(self) -> list[Column]:
        found = _named(names.ID, [each for each in self._free if _is_token(each)])
        # Any of a record's own ids will do, but it must be the same one each time.
        return sorted(found, key=lambda each: each.plain)[:1]

    def _dates(self) -> list[Column]:
        dated = [each for each in self._free if _mostly(each, _is_date)]
        numbered = [
            each for each in self._free if _mostly(each, lambda c: bool(re.search(r"\d", c)))
        ]
        others = [each for each in dated if not names.is_question(each.title)]
        return (
            _named(names.DATE, dated)
            or _named(names.DATE[:2], numbered)
            or [
                each for each in others if not re.search(r"\b(closed|solved|due|birth)", each.plain)
            ]
        )

    def _ratings(self) -> list[Column]:
        asked = [
            each
            for each in self._free
            if names.is_question(each.title)
            and re.search(guesses.RATING_WORDS, each.plain)
            and "how many" not in each.plain
        ]
        named = [each for each in self._free if _named(names.RATING, [each])]
        found = _named(names.RATING, filter(self._scores, named)) or [*filter(self._scores, asked)]
        for each in () if found else named:
            self._warn(f"{each.title!r} was not read as a rating. --scale can give its ends.")
        return found

    def _scores(self, column: Column) -> Scores | None:
        cells = [row.cells[column.at] for row in self._sheet.rows]
        return read_scores(column.title, cells, self._scale)

    def _texts(self, has_rating: bool) -> list[Column]:
        worded = [each for each in self._free if _is_worded(each)]
        titles = _named(names.TITLE, worded)
        bodies = _named(names.BODY, worded)
        others = [each for each in worded if each not in titles + bodies]
        bodies += [each for each in others if _is_open_question(each)]
        if not bodies:
            bodies = [e for e in others if guesses.is_prose(e.sample) and not _is_choice(e)]
            if len(bodies) > 1:
                found = titles + bodies
                raise self._unsure(
                    f"has {len(found)} columns that could be the text", found, "text"
                )
        if has_rating and not titles + bodies:
            self._warn("No column looks like text, so only ratings were read. --text can name one.")
        return titles + sorted(bodies, key=lambda each: each.at)

    def _unsure(self, problem: str, columns: Sequence[Column], role: str) -> InputError:
        otherwise = "" if role in ("text", "keep") else f", or give --{role} {NONE}"
        return InputError(
            f"{self._sheet.name} {problem}. Choose from: {listing(e.title for e in columns)}.",
            f"Name it with --{role} or `sources.feedback.{role}`{otherwise}.",
        )


def listing(titles: Iterable[str]) -> str:
    """Quote columns' titles for a message."""
    quoted = [repr(each[:100]) for each in titles]
    more = f" and {len(quoted) - _SHOWN} more" if len(quoted) > _SHOWN else ""
    return ", ".join(quoted[:_SHOWN]) + more


def _column(sheet: Sheet, at: int, code: str) -> Column:
    title = sheet.header[at]
    sample = tuple(islice((row.cells[at][:1000] for row in sheet.rows if row.cells[at]), _SAMPLE))
    return Column(at, title, code, names.plain(title), sample, _personal(title, sample))


def _personal(title: str, sample: Sequence[str]) -> str | None:
    plain = names.plain(title)
    if _is_staff(title):
        return None
    if 2 * sum(bool(re.fullmatch(r"\S+@\S+\.\S+", each)) for each in sample) > len(sample):
        return "contact"
    if not sample or any(re.fullmatch(each, plain) for each in names.ID):
        return None
    if re.fullmatch(names.NAME, plain):
        return "name"
    if re.fullmatch(names.CONTACT, plain):
        return "contact"
    if " " not in title:
        return None
    return asks_for(Question("", title, type="long_text" if guesses.is_prose(sample) else None))


def _may_be_guessed(column: Column) -> bool:
    is_others = names.LISTED in column.title or _is_staff(column.title)
    return bool(column.sample) and not column.personal and not is_others


def _is_staff(title: str) -> bool:
    return "?" not in title and bool(re.search(names.STAFF, names.plain(title)))


def _listed(value: str | Sequence[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _named(forms: Sequence[str], columns: Iterable[Column]) -> list[Column]:
    """Return the columns that have the most telling of these names."""
    columns = list(columns)
    for form in forms:
        if found := [each for each in columns if re.fullmatch(form, each.plain)]:
            return found
    return []


def _mostly(column: Column, test: Callable[[str], bool]) -> bool:
    sample = column.sample[:20]
    return 2 * sum(map(test, sample)) > len(sample)


def _is_date(cell: str) -> bool:
    # A bare number could be anything, unless the column's name says that it is a date.
    if re.fullmatch(r"[\d.]*", cell) and cell.count(".") < 2:
        return False
    try:
        read_date(cell)
    except ValueError as error:
        return "could come first" in str(error)
    return True


def _is_token(column: Column) -> bool:
    return _mostly(column, lambda cell: " " not in cell)


def _is_worded(column: Column) -> bool:
    return any(re.search(r"[^\W\d_]", each) and not _is_link(each) for each in column.sample)


def _is_link(cell: str) -> bool:
    return bool(re.fullmatch(r"https?://\S+", cell))


def _is_choice(column: Column) -> bool:
    answers = {each.lower() for each in column.sample}
    is_option = len(answers) == 1 and column.title.lower().endswith(f" - {min(answers)}")
    is_short_list = guesses.is_repetitive(column.sample) and not guesses.is_prose(column.sample)
    is_rating = read_scores(column.title, column.sample, None)
    return (
        is_option or is_short_list or answers <= {"yes", "no", "true", "false"} or bool(is_rating)
    )


def _is_open_question(column: Column) -> bool:
    if not names.is_question(column.title) or _is_choice(column):
        return False
    is_asked = re.search(guesses.FEEDBACK_WORDS, column.plain)
    if guesses.is_prose(column.sample):
        return bool(is_asked) or "?" in column.title or len(column.title.split()) > 3
    return bool(is_asked) and not guesses.is_personal(column.title)
