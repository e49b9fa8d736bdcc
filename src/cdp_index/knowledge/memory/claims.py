"""What a statement claims: topics computed from its own text, each with the value it gives.

Two statements dispute when they give one topic different values. A topic is the statement with
one thing masked: its negation, its quantities, or the filler of a role that has one at a time.
"""

from msgspec.structs import replace

from cdp_index.knowledge.memory import lexicon
from cdp_index.knowledge.memory.grammar import Clause, Word, first_sentence, parse
from cdp_index.knowledge.memory.lexicon import stem

_USE, _HOST, _HAVE, _SET = stem("use"), stem("host"), stem("have"), stem("set")
_STORE, _PREFER, _REPLACE = stem("store"), stem("prefer"), stem("replace")
_TRIGGERED = frozenset(map(stem, ("run", "retry", "fire", "refresh", "alert", "page", "stop")))
_UNCHOSEN = lexicon.MANY - {_USE, _PREFER, "respond"}
_QUALITIES = lexicon.QUALITIES.union(lexicon.STATES)
_RECURRING = lexicon.MANY - {stem("ship")}
_CONTENT = ("word", "name", "quantity")
_BY = Word("by", "by", "prep")
_ON = Word("on", "on", "prep")
_PREPOSITIONS = {"using": "with", "via": "with", "through": "with", "into": "to", "inside": "in"}


def claims(text: str) -> dict[str, str]:
    """Return the topics of a statement's first sentence, each with its value."""
    words, former = _split_former(first_sentence(text))
    if len(words) < 2 or words[0].text in lexicon.PRONOUNS:
        return {}
    found: dict[str, str] = {}
    for clause in _readings(parse(words), former):
        subject = _terms(clause.subject)
        found |= _polarity(clause, subject)
        found |= _measure(clause, subject)
        if clause.verb == _USE and not clause.negated:
            # Using a thing for one purpose is using it.
            found |= _polarity(replace(clause, rest=_phrase(clause.rest)[0]), subject)
        if clause.verb and not clause.negated and not clause.additive:
            found |= _role(clause, subject) or _choice(clause, subject)
            found |= _spelling(clause, subject)
    return found


def _split_former(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """Take "instead of X" out of a statement."""
    for n, word in enumerate(words):
        if word.text == "instead":
            former, tail = _phrase(words[n + 2 :])
            return words[:n] + tail, former
    return words, []


def _readings(clause: Clause, former: list[Word]) -> list[Clause]:
    """Restate a clause in the forms that topics are made from, and deny what it replaces."""
    if clause.verb in lexicon.CHANGES and (changed := _outcomes(clause)):
        return changed
    clause = _canonical(clause)
    if not former or not clause.rest:
        return [clause]
    lead = clause.rest[:1] if clause.rest[0].tag == "prep" else []
    _, tail = _phrase(clause.rest[len(lead) :])
    return [replace(clause, rest=lead + former + tail, negated=True), clause]


def _canonical(clause: Clause) -> Clause:
    subject, verb, rest = clause.subject, clause.verb, clause.rest
    if not rest:
        return clause
    if subject and subject[0].dimension == "number" and rest[0].text in ("required", "allowed"):
        return replace(clause, subject=subject[1:], rest=[subject[0], *rest])
    if verb in (_SET, "default") and rest[0].text == "to":
        return replace(clause, verb="=", rest=rest[1:], past=False)
    if verb == _USE and clause.passive and rest[0].text in ("for", "as"):
        return replace(clause, subject=[], rest=subject + rest, passive=False)
    if verb in lexicon.AGENTIVE and rest[0].tag != "prep" and _terms(subject):
        if not any(word.tag == "prep" and word.text != "of" for word in rest):
            return replace(clause, subject=rest, rest=[_BY, *subject], passive=True)
    elif verb == "be" and rest[0].tag == "the" and subject and _names_role(subject, rest):
        return replace(clause, subject=rest, rest=subject)
    return clause


def _names_role(subject: list[Word], rest: list[Word]) -> bool:
    """Tell "Kafka is the message broker" from "The owner is the platform team"."""
    return (
        len(subject) <= 3
        and all(word.tag in _CONTENT and word.stem not in lexicon.ATTRIBUTES for word in subject)
        and any(word.tag == "word" for word in rest)
    )


def _outcomes(clause: Clause) -> list[Clause]:
    """Read "moved from A to B" as the states that it leaves behind."""
    texts = [word.text for word in clause.rest]
    if clause.verb == _REPLACE:
        return _replacement(clause)
    if "to" not in texts or clause.negated:
        return []
    to = texts.index("to")
    start = texts.index("from") if "from" in texts[:to] else to
    subject = clause.subject + clause.rest[:start]
    new, tail = _phrase(clause.rest[to + 1 :])
    old = clause.rest[start + 1 : to]
    if tail and tail[0].text == "from":
        old, tail = _phrase(tail[1:])
    found = [Clause(subject, "=", new + tail)]
    if new and new[0].tag != "quantity":
        found.append(Clause(subject, _USE, new + tail))
        found += [Clause(subject, verb, [_ON, *new, *tail]) for verb in (_HOST, _STORE)]
        if old:
            found.append(Clause(subject, _USE, old + tail, negated=True))
    return found


def _replacement(clause: Clause) -> list[Clause]:
    """Read "replaced A with B", "A was replaced by B" and "B replaces A"."""
    old, tail = _phrase(clause.rest)
    new = clause.subject
    user: list[Word] = []
    if tail and tail[0].text in ("with", "by"):
        old, user = (old, clause.subject) if old else (clause.subject, [])
        new, tail = _phrase(tail[1:])
    if clause.negated or not old:
        return []
    return [Clause(user, _USE, old + tail, negated=True), Clause(user, _USE, new + tail)]


def _polarity(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Claim that the whole statement holds, or that it does not."""
    negated, rest = clause.negated, []
    for n, word in enumerate(clause.rest):
        state = lexicon.STATES.get(word.text)
        if state and (word.tag != "prep" or _is_bare(clause.rest, n)):
            negated = negated != state[1]
            rest.append(stem(state[0]))
        elif word.tag in _CONTENT or word.tag == "not" or _is_strong(word):
            rest.append(word.stem)
    verb = [] if clause.verb in ("be", "=", "") else [_verb(clause)]
    return {"holds|" + " ".join(subject + verb + rest): "no" if negated else "yes"}


def _is_bare(words: list[Word], n: int) -> bool:
    return n + 1 == len(words) or words[n + 1].tag in ("prep", "if")


def _is_strong(word: Word) -> bool:
    return word.tag in ("prep", "if") and word.text not in lexicon.WEAK


def _measure(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Claim the quantities of the predicate, keeping those that name or narrow something."""
    if "quantity" not in [word.tag for word in clause.rest]:
        return {}
    values: dict[str, list[str]] = {}
    frame: list[Word] = []
    narrowed = False
    for n, word in enumerate(clause.rest):
        if word.dimension and not narrowed and _is_measure(clause, n, bool(values)):
            values.setdefault(word.dimension, []).append(word.stem)
            if frame and frame[-1].text in ("to", "by", "after", "within"):
                frame.pop()
        else:
            narrowed = narrowed or word.tag == "if" or (bool(values) and word.text == "for")
            frame.append(word)
    if not values or (clause.additive and "number" not in values and "size" not in values):
        return {}
    verb = "" if clause.verb in ("be", "=", _HAVE) else _verb(clause)
    topic = _topic(subject + _terms(frame), verb, "not" * clause.negated, *sorted(values))
    return {"#" + topic: " ".join(" ".join(values[name]) for name in sorted(values))}


def _is_measure(clause: Clause, n: int, has_value: bool) -> bool:
    word = clause.rest[n]
    before = clause.rest[n - 1] if n else None
    counts = n + 1 < len(clause.rest) and clause.rest[n + 1].tag == "word"
    if word.dimension in ("date", "weekday", "clock"):
        # In "was 40 in March" and "deployed on Monday" the time picks the occasion.
        if clause.past or (has_value and word.dimension == "date"):
            return False
        repeats = clause.negated or clause.verb in _RECURRING
        return word.dimension == "clock" or not repeats
    if has_value and word.dimension != "period":
        leads = [each.text for each in clause.rest[:n] if each.tag == "prep" or each.dimension]
        if leads[-1] in lexicon.CONDITIONS:
            return False
    if word.dimension != "number" or counts:
        return True
    if before and (before.stem in lexicon.LABELS or before.text == "for"):
        return False
    if clause.rest[0].text in ("compatible", "available"):
        return False
    return not (clause.negated or clause.additive or clause.verb in lexicon.LISTING)


def _role(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Claim the filler of a role that has only one at a time."""
    verb, rest = clause.verb, clause.rest
    if not rest:
        return {}
    if verb in ("be", "="):
        return _identity(clause, subject)
    if rest[0].tag == "prep":
        return _oblique(clause, subject, rest)
    value, tail = _phrase(rest)
    if verb in lexicon.PURPOSED and tail and tail[0].text in ("as", "for", "to", "when", "if"):
        return _claim(subject, "be" if verb == _USE else verb, value, tail)
    if verb in lexicon.SINGLE or (clause.passive and verb in ("cal", stem("name"))):
        return _claim(subject, verb, value, tail)
    if verb in (_USE, _PREFER) and len(value) > 1 and value[-1].stem in lexicon.ATTRIBUTES:
        return _claim([*subject, value[-1].stem], "be", value[:-1], tail)
    if verb == _USE or not tail or tail[0].tag != "prep":
        return {}
    return _oblique(clause, subject + _terms(value), tail)


def _identity(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Read "R is V", where V is a name or R is a property."""
    rest = clause.rest
    value, tail = _phrase(rest)
    if not subject or subject[0] == "ther" or " ".join(subject) in lexicon.OCCURRENCES:
        return {}
    if clause.verb == "=":
        return {} if rest[0].text in lexicon.STATES else _claim(subject, "be", rest, [])
    if rest[0].text in ("in", "at", "on") and not _is_bare(rest, 0):
        # "On call" and "at risk" are states, not places.
        placed = rest[1].tag != "word"
        return _oblique(replace(clause, verb=_STORE), subject, rest) if placed else {}
    if not value or (rest[0].tag == "a" and len(value) > 1 and value[1].tag == "word"):
        return {}
    return _claim(subject, "be", value, tail) if _identifies(clause.subject, value) else {}


def _identifies(subject: list[Word], value: list[Word]) -> bool:
    """Tell a value that says which one from one that says what it is like."""
    first = value[0]
    if first.tag == "the":
        return len(value) > 1 and not value[1].text.endswith(("est", "most"))
    if first.tag == "name":
        return not first.text.endswith(("-safe", "-compliant", "-compatible", "-free", "ized"))
    text = first.text
    if text in _QUALITIES or text.endswith(lexicon.QUALITY_ENDINGS):
        return False
    if len(value) == 1 and text.endswith("s") and text[-2:] not in ("ss", "us"):
        return True
    head, _ = _phrase(subject, "of")
    stems = [word.stem for word in head]
    return "default" in stems or not lexicon.ATTRIBUTES.isdisjoint(stems[-1:])


def _oblique(clause: Clause, subject: list[str], rest: list[Word]) -> dict[str, str]:
    """Read "... is hosted in V": the value follows a preposition."""
    preposition = _PREPOSITIONS.get(rest[0].text, rest[0].text)
    value, tail = _phrase(rest[1:])
    verb = _verb(clause)
    subject = subject or ["we"]
    if (verb, preposition) in lexicon.SINGLE_WITH:
        return _claim(subject, f"{verb} {preposition}", value, tail)
    if tail and (verb, tail[0].text) in lexicon.SINGLE_WITH:
        return _oblique(clause, subject + _terms(value), tail)
    if not value or not _is_exclusive(clause, preposition, value):
        return {}
    if preposition in ("at", "under") or (preposition in ("on", "to") and clause.verb != "run"):
        preposition = "in" if verb in (_HOST, _STORE) else preposition
    return _claim(subject, f"{verb} {preposition}", value, tail)


def _is_exclusive(clause: Clause, preposition: str, value: list[Word]) -> bool:
    """Tell a value from a circumstance, of which many can hold."""
    first = value[0]
    if clause.verb in lexicon.MANY or preposition in lexicon.SCOPES:
        return False
    if value[-1].stem in lexicon.SETTINGS or first.text == "port":
        return False
    if clause.verb == "run" and first.stem in lexicon.PLATFORMS:
        return False
    if first.tag == "a" and preposition in ("in", "with"):
        return _verb(clause) in (_HOST, _STORE)
    # "On push" and "on timeouts" are occasions.
    return not (preposition == "on" and first.tag == "word" and clause.verb in _TRIGGERED)


def _choice(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Claim one of several things that exclude each other, such as tabs and spaces."""
    picked = [word for word in clause.rest if word.stem in lexicon.KINDS]
    if len(picked) != 1 or clause.verb in _UNCHOSEN:
        return {}
    frame = _terms([word for word in clause.rest if word is not picked[0]])
    return {_topic(subject + frame, _verb(clause), lexicon.KINDS[picked[0].stem]): picked[0].stem}


def _spelling(clause: Clause, subject: list[str]) -> dict[str, str]:
    """Claim the letter case of a value whose case changes it, such as -d or 500m."""
    cased = [word.stem for word in clause.rest if word.is_cased]
    if not cased or clause.verb in ("support", "accept", _HAVE):
        return {}
    return {_topic(subject, clause.verb, *(word.text for word in clause.rest)): " ".join(cased)}


def _claim(
    subject: list[str], relation: str, value: list[Word], tail: list[Word]
) -> dict[str, str]:
    frame = subject + _terms(tail) if tail else subject
    # Quantities have their own topic, so "Node" does not dispute "Node 20".
    filler = [word.stem for word in value if word.tag in ("word", "name")]
    is_vague = relation == "be" and " ".join(frame) in lexicon.OCCURRENCES
    if is_vague or not frame or not filler or value[0].dimension:
        return {}
    return {_topic(frame, relation): " ".join(sorted(filler))}


def _phrase(words: list[Word], stop: str = "") -> tuple[list[Word], list[Word]]:
    """Split after the first noun phrase."""
    for n, word in enumerate(words):
        opens = word.tag == "if" or (word.tag == "prep" and word.text != "of")
        if opens or word.text == stop or (n and word.dimension in ("period", "weekday")):
            return words[:n], words[n:]
    return words, []


def _terms(words: list[Word]) -> list[str]:
    """Return the stems that tell frames apart. "From A to B" keeps its direction."""
    terms, marker = [], ""
    for word in words:
        if word.tag in _CONTENT:
            terms.append(marker + word.stem + word.dimension)
            marker = ""
        elif word.tag == "not" or _is_strong(word):
            marker += word.text + ">"
    return terms


def _verb(clause: Clause) -> str:
    return lexicon.VERB_SYNONYMS.get(clause.verb, clause.verb)


def _topic(frame: list[str], *relation: str) -> str:
    # Without word order, "the R of X" and "X's R" are one frame.
    return "|".join((" ".join(sorted(frame)), *relation))
