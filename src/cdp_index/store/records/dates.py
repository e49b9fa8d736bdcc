"""Reading a date as people write it, without guessing."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product

from cdp_index.store.records.times import timestamp

_NUMERIC = re.compile(r"(\d{1,4})[-/. 年] ?(\d{1,2})[-/. 月] ?(\d{1,4})[.日]?")
_CLOCK = re.compile(
    r"(?:T|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?)?",
    re.I,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.I)
_NAMED_FORMS = [
    form.replace("M", month)
    for form, month in product(("%d M %Y", "M %d %Y", "%Y M %d", "M %Y"), ("%b", "%B"))
]
# Google Forms names the zone. CST, IST and BST are left out, as each names several.
_ZONES = {
    "EST": "-05", "EDT": "-04", "CDT": "-05", "MST": "-07", "MDT": "-06", "PST": "-08",
    "PDT": "-07", "CET": "+01", "CEST": "+02", "EET": "+02", "EEST": "+03", "JST": "+09",
    "AEST": "+10", "AEDT": "+11",
}  # fmt: skip
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_date(value: object) -> str:
    """Return `value` as a timestamp, or raise ValueError with the rest of a sentence about it."""
    text = " ".join(str(value).split()).strip("[]'")
    if len(text) > 60:
        raise ValueError("is not a date")
    try:
        return timestamp(_moment(text))
    except OverflowError:
        raise ValueError("is not a date") from None


def _moment(text: str) -> datetime:
    if unix := re.fullmatch(r"(\d{9,10})(\.\d+)?|(\d{12,13})", text):
        seconds, fraction, milliseconds = map(float, unix.groups("0"))
        return _EPOCH + timedelta(seconds=seconds, milliseconds=milliseconds + fraction * 1000)
    # `fromisoformat` would carry a zone's excess minutes into its hours.
    if re.search(r":.*[+-]\d\d:?[6-9]\d$", text):
        raise ValueError("is not a date")
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        with suppress(ValueError):
            return datetime(int(text[:4]), int(text[5:] or 1), 1)
    text = _WEEKDAY.sub("", text)
    text = re.sub(r"(?<= )[A-Z]{3,4}$", lambda zone: _ZONES.get(zone[0], zone[0]), text)
    if clock := _CLOCK.search(text):
        return _day(f"{text[: clock.start()]} {text[clock.end() :]}".strip()) + _time(clock)
    return _day(text)


def _day(text: str) -> datetime:
    readings = set()
    if numeric := _NUMERIC.fullmatch(text):
        first, second, third = map(int, numeric.groups())
        if len(numeric[1]) == 4:
            orders = [(first, second, third)]
        elif len(numeric[3]) == 4:
            orders = [(third, first, second), (third, second, first)]
        else:
            raise ValueError("is ambiguous without a four-digit year")
        for order in orders:
            with suppress(ValueError):
                readings.add(datetime(*order))
    else:
        words = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=sep)t\b|[-,./]", " ", text.lower())
        for form in _NAMED_FORMS:
            with suppress(ValueError):
                return datetime.strptime(" ".join(words.split()), form)
    if len(readings) > 1:
        raise ValueError("is ambiguous: the day or the month could come first")
    if not readings:
        raise ValueError("is not a date")
    return readings.pop()


def _time(clock: re.Match[str]) -> timedelta:
    """Return how long after midnight UTC the clock reads."""
    hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("0")
    if max(int(hour), int(zone_hours)) > 23 or int(minute) > 59 or float(second) >= 61:
        raise ValueError("is not a date")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "p")
    # "14:30 am" and "0:30 pm" say two things.
    if not 0 < int(hour) <= 12 and hours != int(hour):
        raise ValueError("is not a date")
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes))
    local = timedelta(hours=hours, minutes=int(minute), seconds=float(second))
    return local + zone if sign == "-" else local - zone
