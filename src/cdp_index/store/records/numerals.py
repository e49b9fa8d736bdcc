"""Finding phone numbers, card numbers and IP addresses among the other numbers in a text."""

import ipaddress
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from cdp_index.store.records.secrets import Found

# The library is slow. After this many questions about one text, every candidate is a phone.
_MAX_LOOKUPS = 200
_MAX_GROUPS = 8
# Calling codes to try on a number that gives none: of countries that dial 0 first, and of others.
_WITH_ZERO = (44, 49, 33, 61, 91, 81, 31, 46, 41, 32, 43, 353, 64, 27, 82, 90, 62, 234, 972)
_WITHOUT_ZERO = (34, 39, 351, 48, 55, 52, 91, 86)

_IPV4 = re.compile(r"(?<![0-9A-Za-z])(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_IPV6 = re.compile(r"(?a)(?<!\w)(?:[0-9A-Fa-f]{0,4}:){2,7}(?:[\d.]{7,15}|[0-9A-Fa-f]{1,4}|:)(?!\w)")
_DATE_OR_TIME = re.compile(
    r"(?<!\d)(?<!\d[-/.])(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d"
    r"|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)?\d\d|[0-2]?\d:[0-5]\d(?::\d\d)?)(?![-/.]?\d)"
)
_SEVEN_DIGITS = re.compile(r"\d(?:[^\w\n]{0,3}\d){6}")
_RUN = re.compile(r"(?<![\dA-Za-z_])\(?\+? ?\(?\d++(?:(?:[^\S\n]|[-‐-―()./]){1,3}+\d++)*+")
_REST_OF_HASH = re.compile(r"(?i)(?!ext)[a-f]")
_PIECE = re.compile(r"(?:\(?\+ ?)?[^\s\d]*+\d\S*+")
_VERSION_CUE = re.compile(
    r"(?i)(?:\b(?:v|ver|version|build|release|firmware|update)[.:]? ?|[a-z]/"
    r"|\b(?:chrome|edge|firefox|safari|opera|android|ios|app|driver) "
    r"|\b(?:versi[oó]n|build|release)s?(?: (?:is|was|number|no)\b|[ .:#(]){1,5})\Z"
)
_ADDRESS_CUE = re.compile(
    r"(?i)(?:\b(?:ip|ips|ipv4|address|host|server|dns|gateway|proxy|vpn|ping|ssh|router"
    r"|connect\w*|log(?:ged|ging)? ?ins?)\b(?:\W{1,3}[a-z]{1,8}){0,2}\W{1,3}|://|@)\Z"
)
_UPDATE_CUE = re.compile(
    r"(?i)\b(?:since|(?:updat|upgrad|downgrad|install|revert)\w*(?: to| from)?|back to) \Z"
)
# A phone number that is written with dots has more groups, or a longer second one.
_VERSION = re.compile(r"(?<![\d+.])(?:0|[1-9]\d{0,3})\.\d\d?(?:\.\d{1,6}){1,2}(?!\.?\d)")
_REFERENCE_CUE = re.compile(
    r"(?i)(?:\b(?:order|invoice|ticket|case|ref|reference|id|tracking|sku|serial|version|build"
    r"|error|code|transaction|receipt|isbn)(?: ?(?:number|no|nr|id|is|was)\b|[ .:#]){0,6}"
    r"|[#$€£]|[a-z]-)\Z"
)
_PHONE_CUE = re.compile(
    r"(?i)\b(?:call|ring|phone|tel|tel[eé][fp]\w+|mobile?|cell|fax|whatsapp|sms|(?:text|reach) me"
    r"|my number)\b(?:\W{1,3}(?:me|us|back|at|on|is|number|no)\b){0,4}\W{0,4}\Z"
)


def find_numerals(text: str, own: Collection[str] = ()) -> Iterator[Found]:
    """Yield what identifies someone. `own` holds the last digits of the writer's phones."""
    if text.count(".") > 2:
        for match in _IPV4.finditer(text):
            is_address = all(int(part) < 256 for part in match[0].split("."))
            if is_address and not _is_version(text, match):
                yield Found("ip", *match.span())
    if "::" in text or text.count(":") > 6:
        yield from (Found("ip", *m.span()) for m in _IPV6.finditer(text) if _is_ipv6(m[0]))
    if _SEVEN_DIGITS.search(text):
        for harmless in _DATE_OR_TIME, _IPV4, _VERSION:
            text = harmless.sub(lambda match: "~" * len(match[0]), text)
        asked: set[str] = set()
        for run in _RUN.finditer(text):
            is_in_hash = run[0].isdigit() and _REST_OF_HASH.match(text, run.end())
            if len(run[0]) > 6 and not is_in_hash:
                yield from _in_run(text, run, own, asked)


def _is_version(text: str, match: re.Match[str]) -> bool:
    """Tell a four-part version from an address by the words before it, or else by its size."""
    if _follows(_VERSION_CUE, text, match.start()):
        return True
    if _follows(_ADDRESS_CUE, text, match.start()):
        return False
    major, minor, *rest = map(int, match[0].split("."))
    # About one address in a hundred starts with two numbers so small.
    is_small = major <= 20 and minor <= 30 and major != 10
    return is_small or rest == [0, 0] or _follows(_UPDATE_CUE, text, match.start())


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    # `a::b` and `[1::2]` are code.
    return bool(re.search(r"\d", text) and re.search(r"\w{3}", text))


def _follows(cue: re.Pattern[str], text: str, start: int) -> bool:
    return bool(cue.search(text, max(0, start - 40), start))


def _in_run(
    text: str, run: re.Match[str], own: Collection[str], asked: set[str]
) -> Iterator[Found]:
    """Try the longest stretch first, since numbers can stand side by side."""
    spans = [piece.span() for piece in _PIECE.finditer(text, *run.span())]
    digits = [re.sub(r"\D", "", text[start:end]) for start, end in spans]
    is_called = _follows(_PHONE_CUE, text, spans[0][0])
    is_reference = not is_called and _follows(_REFERENCE_CUE, text, spans[0][0])
    first = 0
    while first < len(spans):
        for last in reversed(range(first, min(first + _MAX_GROUPS, len(spans)))):
            number = "".join(digits[first : last + 1])
            if not 7 <= len(number) <= 19:
                continue
            start, end = spans[first][0], spans[last][1]
            written = text[start:end]
            if _is_card(written, number):
                yield Found("card", start, end)
            elif len(number) <= 17 and (
                is_called
                or number[-7:] in own
                or ((not is_reference or "+" in written) and _is_phone(written, asked))
            ):
                yield Found("phone", start + (written[0] == "(" and ")" not in written), end)
            else:
                continue
            first, is_called = last, False
            break
        first += 1


def _is_card(written: str, number: str) -> bool:
    if len(number) < 13 or not re.fullmatch(r"\(?[2-6]\d{3}(?:\d++|(?:\D+\d{3,6})+)", written):
        return False
    doubled = [sum(divmod(2 * int(digit), 10)) for digit in number[-2::-2]]
    return (sum(doubled) + sum(map(int, number[::-2]))) % 10 == 0


def _is_phone(written: str, asked: set[str]) -> bool:
    groups = re.findall(r"\d+", written)
    number = "".join(groups)
    if "+" not in written and not number.startswith("00"):
        is_decimal = len(groups) == 2 and "." in written
        is_round = groups[-1] == "000"
        is_version = any(len(group) == 1 for group in groups[1:])
        if not 9 <= len(number) <= 12 or is_decimal or is_round or is_version:
            return False
    asked.add(written)
    if len(asked) > _MAX_LOOKUPS:
        return True
    if "+" in written or number.startswith("00"):
        return _is_international(number.removeprefix("00"), "+" in written)
    if number.startswith("0"):
        return _is_valid(int(number), _WITH_ZERO)
    if len(number) == 11 and number[0] == "1" and _is_valid(int(number[1:]), (1,)):
        return True
    if [len(group) for group in groups[-3:]] == [3, 3, 4] and len(number) <= 11:
        return True
    # Nearly any bare string of digits is a phone number somewhere.
    return _is_valid(int(number), (1, *_WITHOUT_ZERO) if groups[1:] else (1,))


def _is_international(number: str, has_plus: bool) -> bool:
    import phonenumbers

    try:
        parsed = phonenumbers.parse(f"+{number}")
    except phonenumbers.NumberParseException:
        return False
    return (phonenumbers.is_possible_number if has_plus else phonenumbers.is_valid_number)(parsed)


@lru_cache(maxsize=1024)
def _is_valid(national: int, codes: tuple[int, ...]) -> bool:
    from phonenumbers import PhoneNumber, is_valid_number

    return any(is_valid_number(PhoneNumber(code, national)) for code in codes)
