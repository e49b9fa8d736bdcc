"""A reviewer's masks, and keeping the wording that a person settled through later syncs.

The masked line is the only record of a mask. Even a hash of the phrase would confirm a guess.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from cdp_index.errors import UsageError
from cdp_index.knowledge.feedback.records import Answer, Response
from cdp_index.knowledge.feedback.submissions import Reply, Submission
from cdp_index.store.records.redaction import could_be_from, redact

MASK = "[masked]"
_LABELS = ("type", "area", "sentiment", "severity")
# A letter or digit of a script that puts spaces between its words.
_SPACED = r"[^\W_\u0e00-\u1dff\u2000-\U0010ffff]"


def mask_text(text: str, phrases: Sequence[str]) -> str:
    """Replace each phrase where it stands as whole words, in any case and spacing."""
    patterns = [_pattern(each) for each in sorted(phrases, key=len, reverse=True)]
    return re.sub("|".join([re.escape(MASK), *patterns]), MASK, text, flags=re.IGNORECASE)


def masked(response: Response, phrases: Sequence[str]) -> Response:
    """Return `response` without the phrases. One that it does not hold is probably mistyped."""
    for number, phrase in enumerate(phrases, 1):
        if not phrase.strip() or _without(response, [phrase]) == response:
            raise UsageError(
                f"Response {response.id} does not hold phrase {number} of those to mask.",
                "Give whole words, as `cdp-index feedback review` shows them.",
            )
    return _without(response, phrases) if phrases else response


def settled(
    fresh: Response, was: Response | None, submission: Submission, is_reviewed: bool
) -> tuple[Response, str | None]:
    """Return what a sync stores of a response that it has read again, and any warning."""
    if not was or not (is_reviewed or _is_masked(was)):
        return fresh, None
    is_masked = _is_masked(was)
    if not is_masked and fresh.wording() == was.wording():
        return fresh, None
    # An answer that the settings now drop goes, whoever has read it.
    dropped = {each.question.id for each in submission.replies}
    dropped -= {each.field_id for each in fresh.answers}
    answers = tuple(each for each in was.answers if each.field_id not in dropped)
    labels: dict[str, Any] = {name: getattr(was, name) for name in _LABELS}
    kept = replace(fresh, answers=answers, **labels)
    is_same = _says_the_same(answers, fresh, submission)
    lapsed = f"Response {was.id} has changed since its review, and waits for another."
    if not is_same and not is_masked:
        return fresh, lapsed
    if is_reviewed and kept.wording() != was.wording():
        return kept, lapsed
    if not is_same:
        return kept, f"Response {was.id} has changed at its source. Its masked wording is kept."
    if any(each.text and redact(each.text, prose=True) != each.text for each in answers):
        return kept, (
            f"Response {was.id} keeps its reviewed wording, of which redaction would now take "
            f"more. Read it, and use `cdp-index feedback review {was.id} --mask PHRASE`."
        )
    return kept, None


def _pattern(phrase: str) -> str:
    spellings = []
    for form in "NFC", "NFD":
        words = unicodedata.normalize(form, phrase).split()
        spellings.append(re.sub("['’]", "['’]", r"\s++".join(map(re.escape, words))))
    before = f"(?<!{_SPACED})" if re.match(_SPACED, phrase.strip()) else ""
    after = f"(?!{_SPACED})" if re.match(_SPACED, phrase.strip()[-1]) else ""
    return f"{before}(?:{'|'.join(spellings)}){after}"


def _without(response: Response, phrases: Sequence[str]) -> Response:
    answers = []
    for answer in response.answers:
        parts = {name: getattr(answer, name) for name in ("question", "text", "value")}
        answers.append(replace(answer, **_within(parts, phrases, keys=False)))
    labels = {name: _within(getattr(response, name), phrases) for name in _LABELS}
    return replace(response, answers=tuple(answers), **labels)


def _within(value: Any, phrases: Sequence[str], *, keys: bool = True) -> Any:
    if isinstance(value, dict):
        return {mask_text(k, phrases) if keys else k: _within(v, phrases) for k, v in value.items()}
    if isinstance(value, list):
        return [_within(each, phrases) for each in value]
    if value is None or isinstance(value, bool):
        return value
    safe = mask_text(str(value), phrases)
    if safe == str(value):
        return value
    return safe if isinstance(value, str) else None


def _is_masked(response: Response) -> bool:
    return any(
        MASK in (each.text or "") or MASK in each.question or MASK in str(each.value)
        for each in response.answers
    )


def _says_the_same(answers: Sequence[Answer], fresh: Response, submission: Submission) -> bool:
    """Say whether the stored answers and the fresh ones differ only in what was taken out."""
    originals = {each.question.id: _as_given(each) for each in submission.replies}
    left = [each.text for each in answers if each.text and each.answer_type != "number"]
    for answer in fresh.answers:
        if answer.text and answer.answer_type != "number":
            # A file and the API give one question different ids.
            given = originals[answer.field_id]
            fits = (text for text in left if text == answer.text or could_be_from(text, given))
            if (found := next(fits, None)) is None:
                return False
            left.remove(found)
    return not left


def _as_given(reply: Reply) -> str:
    if reply.type in ("choice", "choices"):
        return ", ".join(filter(None, [*(reply.value or ()), reply.other]))
    return reply.text or ""
