"""Telling what a question is from its title and answers, when a file does not say."""

import re
from collections.abc import Sequence

from cdp_index.knowledge.feedback.mapping import LABEL_WORDS, is_named, words
from cdp_index.knowledge.feedback.submissions import Question
from cdp_index.store.repo.sources import FieldMapping

RATING_WORDS = (
    r"\b(rate|rating|stars?|satisf\w+|recommend|likely|nps|csat|scale|happy|experience|overall"
    r"|how (easy|was|useful|good|well))\b"
)
FEEDBACK_WORDS = (
    r"\b(feedback|comments?|notes?|message|suggest\w*|improve\w*|better|why|reason|happened|wrong"
    r"|think|thoughts|describe|description|(any|some)thing|tell us more|problem|issue|missing"
    r"|like|change)\b"
)
_PERSONAL_WORDS = (
    r"\b(name|e-?mail|phone|mobile|contact|address|street|city|town|zip|company|employer|who"
    r"|live|salary|income|payment|card|amount|birth|age|id|ip|upload|signature)\b"
)
_STATED_SCALE = r"\b([01]) ?(?:-|–|to|and) ?(10|[3-9])\b"
_PROSE_WORDS = 4


def is_mapped(question: Question, mapping: FieldMapping) -> bool:
    """Say whether the settings ask for this question to be tracked."""
    names = [*mapping.keep, *(getattr(mapping, role) for role in ("rating", *LABEL_WORDS))]
    return any(name and is_named(question, name) for name in names)


def is_prose(answers: Sequence[str]) -> bool:
    """Say whether these read as sentences, which names and addresses do not."""

    def is_sentence(text: str) -> bool:
        lower = sum(word.islower() for word in text.split())
        is_unspaced = len(text) > 12 and any(each in text for each in "。、，！？")
        return is_unspaced or lower >= max(_PROSE_WORDS - 1, len(text.split()) / 2)

    return 2 * sum(map(is_sentence, answers)) >= len(answers)


def is_repetitive(answers: Sequence[str]) -> bool:
    """Say whether these come from a short list, as choices do."""
    return len(set(answers)) <= min(30, len(answers) / 3) and max(map(len, answers)) <= 100


def is_personal(title: str) -> bool:
    """Say whether short answers under this title could tell who someone is."""
    return bool(re.search(_PERSONAL_WORDS, words(title)))


def is_label(title: str) -> bool:
    """Say whether this title asks for a type, an area, a sentiment or a severity."""
    return any(re.search(pattern, words(title)) for pattern in LABEL_WORDS.values())


def is_yes_no(title: str, values: Sequence[float]) -> bool:
    """Say whether these numbers stand for yes and no, and not for the bottom of a scale."""
    if not set(values) <= {0, 1} or re.search(_STATED_SCALE, title):
        return False
    is_closed = re.match(r"(would|will|do|did|does|is|are|was|were|have|has|can)\b", words(title))
    is_graded = re.search(r"\b(how|rate|rating|stars?|score|nps|scale)\b", words(title))
    return bool(is_closed) or (len(set(values)) == 2 and not (is_graded and len(values) < 5))


def scale(title: str, kind: str | None, values: Sequence[float]) -> tuple[int, int]:
    """Return the likeliest scale. `kind` is the field's type, if it is known."""
    low, high = min(values), max(values)
    stated = re.search(_STATED_SCALE, title)
    if stated and int(stated[1]) <= low and high <= int(stated[2]):
        return int(stated[1]), int(stated[2])
    if kind == "rating":
        return 1, 5 if high <= 5 else 10
    # A few low answers do not show that a scale is short.
    is_long = kind == "opinion_scale" or re.search(r"recommend|\bnps\b|out of 10", words(title))
    if high > 5 or (is_long and len(values) < 20):
        return 0, 10
    return int(min(low, 1)), 5
