"""A shallow parse of one English statement into subject, verb and the rest."""

import re
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from cdp_index.knowledge.memory import lexicon
from cdp_index.knowledge.memory.quantities import CURRENCIES, lowered, may_open, quantity

# A longer sentence says too much to have one value.
MAX_CHARACTERS = 400
# A full stop after an initial or an abbreviation ends no sentence.
_END = re.compile(
    r"[.!](?:(?<=[^\s.]{2}.)|(?<=[\s.]\d.))(?<!\b(?:Mr|Ms|Dr|St|vs|cf).)"
    r"(?<!\b(?:Inc|Ltd|Mrs|etc|max|min|Max|Min).(?= [^A-Z]))(?<!approx.)(?<!incl.)\s|\n"
)
# Short flags and units, in which a capital makes another thing.
_CASED = re.compile(r"-[a-z]{1,4}|[\d.]+m|[\d.]*[kmgt]b(?:ps|/s)")
# An opening that only says that things have changed.
_FROM_NOW = re.compile(r"(?i)(?:from now on|going forward|as of [^,]+,|starting [^,]+,),? ")
_TOKEN = re.compile(
    r"'s\b|[,;=]|:(?=\s)|[^\s,;=:'\"`()]+(?:(?::|,(?=\d{3})|'(?!s\b))[^\s,;='\"`():]+)*"
)
_USE = lexicon.stem("use")
_REWRITES = (
    ("’", "'"), ("\u2212", "-"), ("can't", "can not"), ("cannot", "can not"),
    ("won't", "will not"), ("n't", " not"), ("'ve ", " have "), ("'re ", " are "),
    (", not ", " instead of "), (" in favor of ", " for "), (" by default", " for default"),
    (" has to ", " must "), (" have to ", " must "), (" stopped using ", " never use "),
    (" turned o", " o"), (" up to ", " "), (" at most ", " "), (" times out", " expires"),
    (" time out", " expire"), ("We decided to ", "We "), ("We agreed to ", "We "),
    (" rather than ", " instead of "), (" by using ", " with "), (" number of ", " "),
    (" dropped support for ", " never support "), (" in progress", " pending"),
    (" once a ", " every "), (" once per ", " every "),
)  # fmt: skip


class Word(msgspec.Struct, frozen=True, gc=False):
    """A word or a whole quantity, whose `stem` is then its value."""

    text: str
    stem: str
    # A closed class, "word", "name" or "quantity".
    tag: str
    dimension: str = ""
    may_open_quantity: bool = False
    is_cased: bool = False


class Clause(msgspec.Struct, frozen=True, gc=False):
    """A statement. `verb` is a stem: "be" for a copula, "=" for an assignment, "" if unknown."""

    subject: list[Word]
    verb: str
    rest: list[Word]
    negated: bool = False
    # The statement adds to others ("also") or only permits ("can").
    additive: bool = False
    passive: bool = False
    past: bool = False


def _tokens(text: str) -> list[str]:
    text = text[: MAX_CHARACTERS + 1].strip().removeprefix("- ")
    if (". " in text or "\n" in text or "! " in text) and (end := _END.search(text)):
        text = text[: end.start()]
    if len(text) >= MAX_CHARACTERS or text.endswith(("?", ":")):
        return []
    if opening := _FROM_NOW.match(text):
        text = text[opening.end() :]
    for old, new in _REWRITES:
        if old in text:
            text = text.replace(old, new)
    tokens = _TOKEN.findall(text.rstrip(".!"))
    if len(tokens) > 2 and tokens[1] == ":" and tokens[0].lower() in lexicon.HEADINGS:
        del tokens[:2]
    if tokens and tokens[0][1:].islower():
        tokens[0] = tokens[0].lower()
    return tokens


def first_sentence(text: str) -> list[Word]:
    """Return the words of the first sentence, less any explanation; none for a question."""
    tokens = _tokens(text)
    words: list[Word] = []
    skip = 0
    for n, word in enumerate(map(_word, tokens)):
        if n < skip:
            continue
        if n > 2 and word.text in lexicon.ASIDES:
            break
        if word.may_open_quantity and (found := quantity([*map(lowered, tokens[n : n + 4])])):
            dimension, value, length = found
            if dimension in CURRENCIES:
                dimension, value = "money", dimension + value
            words.append(Word(word.text, value, "quantity", dimension, is_cased=word.is_cased))
            skip = n + length
        elif word.tag != "filler":
            words.append(word)
    return words


@lru_cache(maxsize=20_000)
def _word(token: str) -> Word:
    text = token.casefold()
    if _CASED.fullmatch(text):
        return Word(text, token, "name", "", may_open(text), is_cased=True)
    tag = lexicon.TAGS.get(text) if token == text or text in ("i", "not", "never") else None
    if tag is None:
        tag = "word" if token == text and text.replace("-", "").isalpha() else "name"
    return Word(text, lexicon.stem(text.rstrip(".") or text), tag, "", may_open(text))


def parse(words: list[Word]) -> Clause:
    """Split a statement at its main verb."""
    tags = [word.tag for word in words]
    negated = "not" in tags[: tags.index("if") if "if" in tags[2:] else None]
    additive = "also" in tags or "can" in tags
    if negated or additive:
        gone = {tags.index("not")} if negated else set()
        words = [w for n, w in enumerate(words) if n not in gone and w.tag != "also"]
    at = _main_verb(words)
    if at is None:
        return Clause(words, "", [], negated, additive)
    subject, rest = words[:at], words[at + 1 :]
    if words[at].text == ":":
        nested = any(word.text == ":" for word in rest)
        if len(rest) > 2 and not nested and _main_verb(rest) is not None:
            # The label of "Billing: refunds need approval" is part of the subject.
            said = parse(rest)
            return replace(said, subject=subject + said.subject, negated=negated, additive=additive)
        if len(rest) > 4 and rest[0].tag != "quantity":
            # Prose follows a heading such as "Lesson:". A setting's value is short.
            return Clause(words, "", [], negated, additive)
    if words[at].text in ("=", ":"):
        return Clause(subject, "=", rest, negated, additive)
    copula, past = False, _is_past(words[at])
    while at < len(words) - 1 and _is_auxiliary(words[at], words[at + 1]):
        copula = copula or words[at].tag == "be"
        at += 1
    verb = words[at]
    agent = at + 1 < len(words) and words[at + 1].text in ("with", "by", "using")
    is_state = verb.text in lexicon.STATES and not agent
    if copula and (is_state or not _is_participle(verb, words[at + 1 : at + 2])):
        return Clause(subject, "be", words[at:], negated, additive, past=past)
    action, denied = _action(verb)
    return Clause(subject, action, words[at + 1 :], negated != denied, additive, copula, past)


def _is_past(verb: Word) -> bool:
    regular = verb.text.endswith("ed") and not verb.text.endswith("eed")
    return regular or verb.text in lexicon.PAST or verb.text in ("was", "were", "did")


def _action(verb: Word) -> tuple[str, bool]:
    """Return a verb's stem, or that of its opposite with True."""
    if verb.text in lexicon.STATES:
        state, denied = lexicon.STATES[verb.text]
        return lexicon.stem(state), bool(denied)
    if verb.stem == "avoid" or lexicon.VERB_SYNONYMS.get(verb.stem) == _USE:
        return _USE, verb.stem == "avoid"
    return verb.stem, False


def _is_auxiliary(word: Word, following: Word) -> bool:
    if word.text in ("has", "have", "had"):
        return following.text == "been" or following.stem in lexicon.CHANGES
    return word.tag in ("be", "aux", "can")


def _is_participle(word: Word, following: list[Word]) -> bool:
    if word.tag != "word":
        return False
    if word.text.endswith("ing"):
        return bool(following) and word.stem in lexicon.VERBS
    return word.text in lexicon.PARTICIPLES or (len(word.text) > 3 and word.text.endswith("ed"))


def _main_verb(words: list[Word]) -> int | None:
    """Find an auxiliary outside relative clauses, else the likeliest verb."""
    relative = None
    for n, word in enumerate(words):
        if word.tag == "we" and relative is None and n + 1 < len(words):
            return n + 1
        if word.tag == "if" and relative is None:
            relative = n
        elif word.text == "," and relative == 0:
            relative = None
        elif word.tag in ("be", "aux", "can") or (n and word.text in ("=", ":")):
            if relative is None:
                return n - 1 if n and words[n - 1].text in ("has", "have", "had") else n
            earlier = _lexical_verb(words[:relative])
            if earlier is not None:
                return earlier
            if not any(later.tag == "be" for later in words[n + 1 :]):
                return n
    return _lexical_verb(words)


def _lexical_verb(words: list[Word]) -> int | None:
    scores = {n: _verb_score(words, n) for n, word in enumerate(words) if word.tag == "word"}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def _verb_score(words: list[Word], n: int) -> int:
    """Rate a word as the finite verb, by agreement with the word before and by what follows."""
    word = words[n]
    known = word.stem in lexicon.VERBS
    after = words[n + 1] if n + 1 < len(words) else None
    inflected = word.text.endswith(("s", "ed")) and not word.text.endswith("ss")
    if word.text.endswith("ing") or (after and after.text == "of"):
        return 0
    if n == 0:
        if inflected or not known or after is None:
            return 0
        # "Run tests with ..." has no room for a subject and an object of "tests".
        means = any(later.text in ("with", "using", "via") for later in words[2:3])
        order = word.text in ("use", "prefer", "avoid") or after.tag in ("the", "a")
        return 9 if order else 7 if means and word.text in ("run", "write", "install") else 3
    before = words[n - 1]
    if before.tag not in ("word", "name", "quantity"):
        return 0
    plural = before.text.endswith("s")
    if not (inflected or plural or word.text in lexicon.PAST):
        return 0
    if known and word.stem in _SURELY_VERBS:
        return 8
    if after and after.tag == "word" and after.stem in lexicon.VERBS and after.text[-1] != "s":
        return 2 * known
    return 4 * known + (2 if after and after.tag != "word" else 0)


_SURELY_VERBS = frozenset(map(lexicon.stem, ("use", "require", "need", "have", "include", "own")))
