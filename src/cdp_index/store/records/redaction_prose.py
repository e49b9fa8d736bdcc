"""Finding what a sentence states of a person: names, addresses, accounts and passwords.

A rule runs only on a text that has one of its cue words, and every repeat in it is bounded.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from cdp_index.store.records.redaction_words import COMMON
from cdp_index.store.records.secrets import Found


class _Rule(NamedTuple):
    kind: str
    # Lower-case words or marks, between bars. 0 stands for any digit.
    cues: str
    # Its one group is the detail. `CUE` stands for the cues, as whole words in any case.
    pattern: str
    # Returns how much of the group's start is the detail.
    length: Callable[[str], int] = len


def _name_length(name: str) -> int:
    """Stop at the first everyday word, since people capitalise those too."""
    end = 0
    for word in re.finditer(r"\S+", name):
        if re.split("['’]", word[0].lower())[0] in COMMON and not re.match(
            r"\w['’]\w\w\w", word[0]
        ):
            break
        if not re.fullmatch(_PARTICLE, word[0]):
            end = word.end()
    return end


def _full_name_length(name: str) -> int:
    end = _name_length(name)
    return end if " " in name[:end] else 0


def _whole_name_length(name: str) -> int:
    return len(name) if _name_length(name) == len(name) else 0


def _iban_length(written: str) -> int:
    """Return the longest start that has the right check digits, since a word may follow."""
    for end in reversed([each.end() for each in re.finditer(r"\w+", written)]):
        code = re.sub(r"\W", "", written[:end])
        digits = "".join(str(int(each, 36)) for each in code[4:] + code[:4])
        if len(code) >= 15 and sum(map(str.isdigit, code)) >= 8 and int(digits) % 97 == 1:
            return end
    return 0


def _password_length(word: str) -> int:
    """Tell a password from the next word of a complaint, as in "my password is wrong"."""
    if word[0] in "\"'“‘`":
        return 0 if set(word[1:-1].lower().split()) <= COMMON else len(word)
    word = word.rstrip(".,;:)?")
    core = word.rstrip("!")
    is_count = re.fullmatch(r"\d{1,3}(?:[-+]\w*|x|st|nd|rd|th|%)?|(?i:2fa)|[\[(].*", core)
    is_odd = re.search(r"\d|[@#$%^&*_+=~]|[a-z][A-Z]", core) and re.search(r"\w", core)
    return len(word) if len(core) > 3 and is_odd and not is_count else 0


def _street_length(address: str) -> int:
    """Pass over "2 hour drive" and "3 Times In The Street"."""
    words = re.findall(r"[^\W\d_]+", address.lower())[:2]
    return 0 if _NOT_STREETS.intersection(words) else len(address)


_NOT_STREETS = frozenset(
    re.findall(
        r"\w+",
        "a an the my your our their in on at to of for and or is per by from with min mins minute "
        "minutes hour hours hr hrs day days week weeks month months year years time times star "
        "stars mile miles km gb tb mb google hard usb flash wheel more other different",
    )
)
_UPPER = "A-ZÀ-ÖØ-ÞĀĆČĐİŁŚŞŠŻŽΑ-ΩА-Я"
_WORD = rf"[{_UPPER}][^\W\d_]{{0,24}}+(?:[-'’](?!s\b)[^\W\d_]{{1,24}}+){{0,2}}(?!\w)"
_PARTICLE = "(?:van|von|der|den|de|del|da|di|la|le|bin|al)"
_NAME = rf"{_WORD}(?:(?:(?<=\b\w)\.)? (?:{_PARTICLE} ){{0,2}}{_WORD}){{0,3}}"
_ANY_NAME = r"[^\W\d_]{2,24}+(?: [^\W\d_]{2,24}+)?(?![\w'’])"
_TITLE = r"(?:(?i:mrs?|ms|miss|dr|prof)\.? )?"
_END = r"(?=[ .!]{0,3}+(?:\r?\n|\Z))"
_IS = r"(?:\W{0,3}(?i:numbers?|no|nr|num|id|card|code|is|was|ist|est|es)\b){0,4}[\s:#.=(-]{0,4}"
_NUMBER = (
    r"((?=(?:[A-Za-z]{0,5}[ ./-]?\d){6})[A-Za-z]{0,5}[ -]?\d[A-Za-z\d]{0,20}+"
    r"(?:[./-][A-Z\d]{1,12}+| \d[A-Z\d]{0,11}+){0,6}(?: [A-D]\b(?! [a-z]{4}))?)"
)
_STREETS = "street|st|road|rd|avenue|ave|boulevard|blvd|lane|ln|terrace|crescent|parkway|pkwy"
# These are also everyday words, so they need capitals or a lead such as "I live at".
_WAYS = "drive|dr|way|court|ct|place|pl|close|square|circle|highway|hwy|gardens|grove|trail|row"
_HOUSE = r"(?<![\w.,$€£:/-])(?:(?i:flat|apt|unit|suite)\.? \w{1,5},? )?\d{1,5}[A-Za-z]?,? "
_POSTCODE = r"(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4,6}(?:-\d{4})?)\b"
_TOWN = rf"{_WORD}(?: {_WORD}){{0,2}}"
_REST = (
    r"(?: [NS]?[EW]?\b(?<! ))?(?:\.?,? (?:(?i:apt|apartment|suite|unit|flat|floor)\.? ?#?|#)"
    r"\d\w{0,4})?"
    rf"(?:\.?(?:,?\s{{1,2}}{_TOWN}){{0,3}},?\s{{1,2}}{_POSTCODE}(?: (?!I\b){_WORD})?"
    rf"|, (?!I\b){_TOWN}(?=[,.]|\Z))?"
)
_NETWORKS = "twitter|instagram|insta|ig|telegram|discord|snapchat|tiktok|skype|reddit|wechat|venmo"
_HANDLE = r"\w[\w.-]{1,38}(?<![.-])"
_SITE = r"(?<![\w.-])(?:https?://)?(?:\w{1,6}\.)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"

_RULES = (
    _Rule(
        "name",
        "name|names|llamo|nombre|appelle|heiße|heisse|chamo|nome|chiamo|naam",
        r"\b(?i:my (?:full |first |last |real )?name(?: is|['’]?s|:)|me llamo|mi nombre es"
        r"|je m['’]appelle|ich hei(?:ß|ss)e|mein name ist|me chamo|meu nome é|mi chiamo"
        rf"|mijn naam is) {_TITLE}({_NAME}|(?![a-z]{{2,24}}(?:ed|ly|ing)\b){_ANY_NAME})",
        _name_length,
    ),
    _Rule("name", "name", rf"(?m)^(?i:(?:full )?name): ?({_NAME})", _name_length),
    # One word after these is as often a product or a nationality.
    _Rule("name", "am|m", rf"\b[Ii](?: am|['’]m) {_TITLE}({_NAME})", _full_name_length),
    _Rule(
        "name",
        "hi|hello|hey",
        rf"CUE(?: \w{{1,10}})?[,.!]{{0,2}} (?i:this is|it['’]s|i am|i['’]m) {_TITLE}({_NAME})",
        _name_length,
    ),
    _Rule("name", "mr|mrs|ms|dr", rf"\b(?:Mrs?|Ms|Dr)\.? ({_NAME})", _name_length),
    _Rule(
        "name",
        "manager|boss|colleague|coworker|wife|husband|partner|son|daughter|mother|father|mum|mom"
        "|dad|brother|sister|friend|agent|rep",
        rf"\b(?i:my|our|your) (?:support )?CUE(?:,| is called| named|['’]s name is)? ({_NAME})",
        _name_length,
    ),
    _Rule(
        "name",
        "regards|sincerely|faithfully|cheers|wishes|signed|cordialement|saludos|grüße|grüßen",
        rf"CUE(?:[,:]\s{{0,4}}|[.!]?\s{{1,4}})[-–—]? ?{_TITLE}({_NAME})(?:{_END}|(?=,| [(|]))",
        _whole_name_length,
    ),
    # "Thanks, Acme!" thanks a company, so one word on the same line is not enough.
    _Rule(
        "name",
        "thanks|thank|thx|best|yours",
        rf"CUE(?: you)?(?: again| in advance| so much)?(?:[,.!]? ?(?:\r?\n){{1,3}}"
        rf"|[,.!] (?={_WORD}\.? \w)|(?<![a-z] thanks), (?={_WORD}\Z))({_NAME}){_END}",
        _whole_name_length,
    ),
    _Rule("name", "-|–|—|~", rf"(?:\n|[.!?] )[-–—~]{{1,2}} ?({_NAME})\.?\Z", _whole_name_length),
    _Rule(
        "address",
        f"{_STREETS}|{_WAYS}",
        rf"({_HOUSE}(?:(?:{_WORD}\.?|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}(?=[A-Z])CUE{_REST})",
        _street_length,
    ),
    _Rule(
        "address", _STREETS, rf"({_HOUSE}(?:[\w'’]{{1,20}}+ ){{1,2}}CUE{_REST})", _street_length
    ),
    _Rule(
        "address",
        "live|address",
        rf"\b(?i:live at|address is|address:) ({_HOUSE}(?:(?:[\w'’]{{1,20}}+ ){{1,3}}"
        rf"(?i:{_WAYS})\b|{_TOWN}){_REST})",
        _street_length,
    ),
    _Rule(
        "address",
        "rue|avenue|boulevard|chemin|allée",
        rf"({_HOUSE}CUE (?:(?:de|du|des|la) |[ld]['’]){{0,2}}{_TOWN}{_REST})",
    ),
    _Rule(
        "address",
        "calle|avenida|rua|piazza|viale",
        rf"(CUE (?:(?:de|del|da|la) ){{0,2}}{_TOWN},? \d{{1,4}}\b{_REST})",
    ),
    _Rule(
        "address",
        "0",
        rf"\b((?:{_WORD} (?:Stra(?:ß|ss)e|Str\.)|[{_UPPER}][\w-]{{2,30}}?"
        rf"(?:stra(?:ß|ss)e|str\.|weg|platz|gasse|allee|straat|gatan)) \d{{1,4}}[a-z]?\b{_REST})",
    ),
    _Rule("address", "box", rf"\b((?i:p\.? ?o\.? box) \d{{1,6}}{_REST})"),
    _Rule("address", "zip|postcode|postal", rf"CUE{_IS}({_POSTCODE})"),
    # Not a package such as @acme/ui, a decorator, or a time.
    _Rule(
        "handle",
        "@",
        r"(?<![\w@/.`*#$%&!-])(@(?!(?:media|import|param|types|everyone|here|mentions?|all|home)\b)"
        r"[^\W\d](?:[.-]?\w){1,38}+(?:@[\w.-]{3,60}\w)?)(?![/(*#$%@])",
    ),
    _Rule("handle", "reddit|u", r"(?<![\w/])(/?u/[\w-]{3,20})\b(?!/)"),
    _Rule("handle", "#", r"(?<![\w/.#-])((?!(?i:issue|bug|pr|order|ticket|case|error|invoice|ref"
          r"|build|no|id)#)[^\W\d][\w.]{1,31}+#\d{4})\b"),
    _Rule(
        "handle",
        f"{_NETWORKS}|username|handle|gamertag",
        rf"(?:\b(?i:my) CUE(?: (?i:handle|name|username|id))? is |CUE: ?)"
        rf"(?=[^\W\d][^\W\d_]{{0,30}}(?:[\d_]|\.\w))(?!https?:|www\.)({_HANDLE})",
    ),
    _Rule(
        "profile",
        "linkedin|instagram|facebook|fb|twitter|x|tiktok|threads|t|wa|youtube|reddit|medium|bsky"
        "|snapchat|spotify|paypal|twitch|github|gitlab",
        rf"(?i)({_SITE}(?:(?:linkedin\.com/(?:in|pub)/|(?:reddit|spotify)\.com/u(?:ser)?/"
        r"|(?:youtube|medium|tiktok)\.com/@|threads\.net/@|bsky\.app/profile/|snapchat\.com/add/"
        r"|(?:t|wa|fb|paypal)\.me/|twitch\.tv/|(?:instagram|facebook|fb|twitter|x)\.com/"
        r"(?!(?:help|settings|login|home|search|explore|p|i)\b))[\w.%@+-]{1,100}+(?<!\.\.)"
        r"(?:/[\w/-]{0,100})?|git(?:hub|lab)\.com/[\w-]{1,39}+(?!/\w)/?))",
        lambda link: len(link.rstrip(".")),
    ),
    _Rule(
        "email",
        "dot",
        r"(?i)(?<![\w.+-])((?!(?:me|us|is|it|in|look|app|site|website|online|shop)\b)"
        r"[\w.+-]{2,40}+(?: dot \w{1,30}+){0,2} [\[(]?at[\])]? (?!the |a )"
        r"(?:[\w-]{1,40}+ [\[(]?dot[\])]? ){1,3}(?:com|org|net|edu|gov|io|co|uk|de|fr|ca|au))\b",
    ),
    _Rule(
        "iban",
        "0",
        r"(?a)\b([A-Za-z]{2}\d\d(?:[ \xa0-]?[A-Za-z\d]){11,30})\b",
        _iban_length,
    ),
    # A mistyped one still says whose it is.
    _Rule("iban", "iban", rf"CUE{_IS}([A-Za-z]{{2}}\d\d(?: ?[A-Z]{{4}})?(?: ?\d){{8,30}})\b"),
    _Rule(
        "identity",
        "ssn|security|passport|licence|license|insurance|national|nino|nhs|tax|tin|aadhaar|aadhar"
        "|pan|dni|nie|nif|cpf|bsn|pesel|personnummer|identity|id|medicare|sin|routing|account|sort",
        r"\b(?:(?i:ssn|social security|passport|driv(?:er['’]?s?|ing) licen[cs]e|nino|nhs|tax id"
        r"|national (?:insurance|id|identity)|aadh?aa?r|dni|nif|cpf|bsn|pesel|personnummer|medicare"
        r"|identity (?:card|number)|id card|routing number|bank account|account (?:number|no)"
        rf"|sort code)|TIN|PAN|SIN|NIE)\b{_IS}{_NUMBER}",
    ),
    # The shapes of a US, a British and a Brazilian number.
    _Rule(
        "identity",
        "0",
        r"(?<![\w#.-])(\d{3}-\d\d-\d{4}|[A-Z]{2}(?: \d\d){3} [A-D]|\d{3}\.\d{3}\.\d{3}-\d\d)"
        r"(?![\w-])",
    ),
    _Rule(
        "birthdate",
        "born|dob|birth|birthday|birthdate",
        rf"CUE(?: is| on)?:? (?:the )?(\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}"
        rf"|(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}),? \d{{4}})\b",
    ),
    _Rule(
        "secret",
        "password|passwords|passcode|passphrase|pwd|pw|passwort|contraseña|senha|passe",
        r"CUE(?: (?i:for|on|of) [\w.@-]{1,40}+(?: \w{1,20})?| (?i:i (?:used?|set|chose|typed?)))?"
        r"(?:,? (?i:is|was|to|as|ist|es|est|é|now|still|set|changed|which|being|like)\b){0,3}"
        r"(?: ?[:=] ?| - | )([\"“‘'`][^\"”’'`\n]{3,64}[\"”’'`]|\S{4,64})",
        _password_length,
    ),
    _Rule("secret", "pin|cvv|cvc|otp|passcode", r"CUE(?: code| number)?(?: is| was|:) (\d{3,8})\b"),
)  # fmt: skip

_MARKS = "@#~-–—"
# Turns all but letters into spaces.
_PARTED = bytes(
    byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256)
)  # fmt: skip
_BY_CUE: dict[bytes, list[_Rule]] = {}
for _rule in _RULES:
    for _cue in _rule.cues.split("|"):
        _BY_CUE.setdefault(_cue.encode(), []).append(_rule)
_CUES = frozenset(_BY_CUE)


def find_stated(text: str, has_digit: bool) -> Iterator[Found]:
    """Yield the details that the words around them give away."""
    plain = text if text.isascii() else re.sub(r"\W", " ", text)
    cues = [*_CUES.intersection(plain.lower().encode().translate(_PARTED).split())]
    cues += [mark.encode() for mark in _MARKS if mark in text]
    if has_digit:
        cues.append(b"0")
    for rule in dict.fromkeys(rule for cue in sorted(cues) for rule in _BY_CUE[cue]):
        for match in _compiled(rule).finditer(text):
            if length := rule.length(match[1]):
                yield Found(rule.kind, match.start(1), match.start(1) + length)


@cache
def _compiled(rule: _Rule) -> re.Pattern[str]:
    return re.compile(rule.pattern.replace("CUE", rf"\b(?i:{rule.cues})\b"))
