"""Numbers, measures, times and dates, each reduced to one spelling and a dimension."""

import re
from functools import lru_cache

CURRENCIES = "$€£¥₹"
_NUMBER = re.compile(rf"([-+]?)([{CURRENCIES}]?)v?(\d[\d,_]*(?:\.\d+)?)-?([a-z%]*|[{CURRENCIES}])")
_BITS = re.compile(r"(?<![A-Za-z])[KMGT]b$")
_SHAPE = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4})|(?P<clock>\d\d?:\d\d(?:[ap]m)?)"
    r"|(?P<number>[v^~]?\d+(?:\.(?:\d+|x))+\+?)"
)
_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_SPELLED = {word: n for n, word in enumerate(_SMALL.split())}
_SPELLED |= {word: 30 + 10 * n for n, word in enumerate(_TENS.split())}
_SCALES = {"hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_UNITS = {
    name + plural: (dimension, size)
    for dimension, size, names in (
        ("time", 0.001, "ms millisecond"),
        ("time", 1, "s sec second"),
        ("time", 60, "m min minute"),
        ("time", 3600, "h hr hour"),
        ("time", 86400, "d day night"),
        ("time", 604800, "week"),
        ("time", 2592000, "month"),
        ("time", 31104000, "year"),
        ("size", 1, "byte"),
        ("size", 2**10, "kb kib kilobyte"),
        ("size", 2**20, "mb mib mi megabyte"),
        ("size", 2**30, "gb gib gi gigabyte"),
        ("size", 2**40, "tb tib terabyte"),
        *(("size", 2 ** (10 * n - 3), f"{scale}bit") for n, scale in enumerate("kmgt", 1)),
        ("percent", 1, "% percent"),
        ("pixels", 1, "px pixel"),
        ("$", 1, "$ dollar usd"),
        ("€", 1, "€ euro eur"),
        ("£", 1, "£ pound gbp"),
        ("¥", 1, "¥ yen jpy"),
        ("₹", 1, "₹ rupee inr"),
    )
    for name in names.split()
    for plural in ("s", "")
} | {"ms": ("time", 0.001)}
_MONTH_NAMES = "january february march april may june july august september october november"
_MONTHS = {
    spelling: f"{n:02}"
    for n, name in enumerate([*_MONTH_NAMES.split(), "december"], 1)
    for spelling in (name, name[:3])
}
_PERIODS = {"hourly": "hour", "daily": "day", "nightly": "day", "weekly": "week"}
_PERIODS |= {"monthly": "month", "yearly": "year", "annually": "year"}
_DAYS = ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
_FIXED = (
    {f"{day}day{plural}": ("weekday", day) for day in _DAYS for plural in ("", "s")}
    | {word: ("period", f"{_UNITS[unit][1]}") for word, unit in _PERIODS.items()}
    | {"quarterly": ("period", "7776000"), "noon": ("clock", "12:00")}
    | {"midnight": ("clock", "0:00"), "twice": ("number", "2"), "unlimited": ("number", "inf")}
    | {f"q{n}": ("date", f"q{n}") for n in range(1, 5)}
)
_OPENERS = frozenset({*_SPELLED, *_MONTHS, *_FIXED, "every", "each", "a", "an"})

# A dimension, a value, and how many words spelled them.
Quantity = tuple[str, str, int]


def may_open(word: str) -> bool:
    """Tell whether a quantity can start with this lower-case word."""
    return word in _OPENERS or word.lstrip("-+v^~" + CURRENCIES)[:1].isdigit()


@lru_cache(maxsize=20_000)
def lowered(word: str) -> str:
    """Return a word in lower case, with a unit that only its case tells spelled out."""
    if word[-1] == "M" and word[-2:-1].isdigit():
        return word[:-1] + "million"
    return word.lower() + ("it" if word[-1] == "b" and _BITS.search(word) else "")


def quantity(words: list[str]) -> Quantity | None:
    """Read the quantity at the start of some lower-case words."""
    first, second, third = (*words, "", "")[:3]
    if first in _FIXED:
        dimension, value = _FIXED[first]
        return dimension, value, 1
    if first in ("a", "an"):
        return _amount(["1", second]) if len(second) > 2 and second in _UNITS else None
    if first in ("every", "each"):
        return _period(words[1:])
    if first in _MONTHS or second in _MONTHS:
        return _date([word for word in words[:4] if word])
    if shape := _SHAPE.fullmatch(first):
        if shape.lastgroup == "clock":
            return _clock(first, second)
        if shape.lastgroup == "date" or not (second in _UNITS or second in _SCALES):
            return shape.lastgroup or "", first.lstrip("v^~").removesuffix(".0"), 1
    if first.endswith(("am", "pm")) or second in ("am", "pm"):
        return _clock(first, second)
    return _amount([first, second, third])


def _amount(words: list[str]) -> Quantity | None:
    currency, unit, used = "", "", 1
    if words[0] in _SPELLED:
        amount = float(_SPELLED[words[0]])
    elif number := _NUMBER.fullmatch(words[0]):
        sign, currency, digits, unit = number.groups()
        amount = float(sign + digits.replace(",", "").replace("_", ""))
        unit = "million" if currency and unit == "m" else unit
    else:
        return None
    for word in words[1:]:
        if unit or not (word in _SCALES or word in _UNITS):
            break
        used += 1
        amount *= _SCALES.get(word, 1)
        unit = word if word in _UNITS else ""
    if unit in _UNITS and not currency:
        return _UNITS[unit][0], f"{amount * _UNITS[unit][1]:.15g}", used
    if unit in _SCALES or not unit:
        return currency or "number", f"{amount * _SCALES.get(unit, 1):.15g}", used
    return (currency, f"{amount:.15g}{unit}", used) if currency else None


def _period(words: list[str]) -> Quantity | None:
    if words and words[0] in _UNITS:
        words, shift = ["1", words[0]], 0
    else:
        shift = 1
    found = quantity(words) if words else None
    if not found or found[0] not in ("time", "weekday"):
        return None
    return "period" if found[0] == "time" else found[0], found[1], found[2] + shift


def _clock(first: str, second: str) -> Quantity | None:
    apart = second in ("am", "pm")
    half = second if apart else first[-2:]
    hour, _, minute = first.rstrip("apm").partition(":")
    if not hour.isdecimal() or len(hour) > 2:
        return None
    hours = int(hour) % 12 + 12 * (half == "pm") if half in ("am", "pm") else int(hour)
    return "clock", f"{hours}:{minute or '00'}", 1 + apart


def _date(words: list[str]) -> Quantity | None:
    year = month = day = ""
    used = 0
    for n, word in enumerate(words, 1):
        digits = word.rstrip("stndrh")
        if word in _MONTHS and not month:
            month = _MONTHS[word]
        elif digits.isdecimal() and len(digits) == 4 and not year:
            year = digits
        elif digits.isdecimal() and len(digits) <= 2 and not day:
            day = digits.zfill(2)
        elif word == ",":
            continue
        else:
            break
        used = n
    if not month or (used == 1 and words[0] == "may"):
        return None
    return "date", "-".join(part for part in (year, month, day) if part), used
