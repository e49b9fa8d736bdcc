"""Which of a form's questions give the rating and the labels, and which are never tracked."""

import re
from functools import lru_cache

import msgspec

from cdp_index.knowledge.feedback.records import Response, Score
from cdp_index.knowledge.feedback.submissions import Form, Question
from cdp_index.store.repo.sources import FieldMapping

SCALES = ("rating", "opinion_scale", "nps")
# Between the options that stand as the title of a question whose own title is unknown.
OPTION_SEPARATOR = " / "
LABEL_WORDS = {
    "type": r"\b(type|kind|category|sort of)\b",
    "area": r"\b(area|feature|part|section|module|topic)\b",
    "sentiment": r"\b(sentiment|feel|mood)\b",
    "severity": r"\b(severity|severe|urgent|urgency|priority|impact)\b",
}

_CONTACT_TYPES = (
    "email", "phone_number", "contact_info", "address", "payment", "signature", "calendly",
)  # fmt: skip
_CHOICES = ("multiple_choice", "dropdown", "picture_choice")
_NAME = re.compile(
    r"\b(your|first|last|full|family|given|middle|user|contact|customer) ?name\b|^name\b"
    r"|\b(surname|nickname|who are you|call you|nombre|nom|prénom|nome|naam|vorname|nachname"
    r"|(ihr|dein) name|heißt du|heißen sie)\b"
)
_CONTACT = re.compile(
    r"^(work |personal )?(e-?mail|phone|mobile|address|company|organi[sz]ation)\W*$"
    r"|\b(your|home|postal|street|mailing|billing|shipping) (work |best )?"
    r"(e-?mail|phone|mobile|address|contact|employer|linkedin|handle)"
    r"( address| number| details| info\w*)?\s*($|[^\w\s]|(so|if|to|for|here|below|and|or)\b)"
    r"|\be-?mail (address|id)\b|\b(phone|mobile|contact|card|account|passport) number\b"
    r"|\b(reach|contact) you\b|\b(date of birth|birthday|zip code|post(al )?code|company name"
    r"|iban|ssn|social security|tel[eé]fono?|téléphone|adresse|dirección)\b"
)
# A longer question that mentions a name or an address is about something else.
_MAX_CONTACT_WORDS = 6


class Roles(msgspec.Struct, frozen=True):
    """A form's mapping, by question id, and what could not be applied as it was written."""

    rating: str | None
    labels: dict[str, str]
    warnings: tuple[str, ...]


@lru_cache(maxsize=16)
def roles(form: Form, mapping: FieldMapping) -> Roles:
    """Apply `mapping` to `form`, and fill in the rest from the questions' types and wording.

    One mapping serves every form, so a name that this form lacks is a warning and no error.
    """
    questions = [each for each in form.questions if not privacy(each, mapping)]
    chosen: dict[str, Question] = {}
    for role in ("rating", *LABEL_WORDS):
        name = getattr(mapping, role)
        if named := [each for each in questions if name and is_named(each, name)]:
            chosen[role] = named[0]
    warnings = [
        f"`fields.drop` names {name!r}, which form {form.id} does not have."
        for name in mapping.drop
        if not any(is_named(each, name) for each in form.questions)
    ]
    for role in ("rating", *LABEL_WORDS):
        if role in chosen:
            continue
        if likely := _likely(role, [each for each in questions if each not in chosen.values()]):
            chosen[role] = likely
        if name := getattr(mapping, role):
            instead = f"{likely.title!r} is used" if likely else "it is left empty"
            warnings.append(
                f"`fields.{role}` names {name!r}, which form {form.id} does not have or track; "
                f"{instead}. Give a question's ref, id or title."
            )
    score = chosen.pop("rating", None)
    if score and not score.scale:
        warnings.append(f"{score.title!r} is not a scale, so only answers of 1 to 5 are ratings.")
    labels = {role: question.id for role, question in chosen.items()}
    return Roles(score.id if score else None, labels, tuple(warnings))


@lru_cache(maxsize=4096)
def privacy(question: Question, mapping: FieldMapping) -> str | None:
    """Say why a question is never tracked: it asks for a `name` or a `contact`, or is `dropped`."""
    if question.type not in _CONTACT_TYPES and not question.is_contact:
        if any(is_named(question, name) for name in mapping.drop):
            return asks_for(question) or "dropped"
        if any(is_named(question, name) for name in mapping.keep):
            return None
    return asks_for(question)


def asks_for(question: Question) -> str | None:
    """Say whether a question's type or wording asks for a `name` or another `contact`."""
    wordings = [words(question.title), words(question.ref or "")]
    is_open = question.type in (None, "short_text", "number", "date", "website") or (
        question.type == "long_text" and len(question.title.split()) <= _MAX_CONTACT_WORDS
    )
    if is_open and any(map(_NAME.search, wordings)):
        return "name"
    if question.is_contact or question.type in _CONTACT_TYPES:
        return "contact"
    return "contact" if is_open and any(map(_CONTACT.search, wordings)) else None


def rating(value: float, scale: tuple[int, int] | None) -> int | None:
    """Map an answer on `scale` to 1 to 5."""
    low, high = scale or (1, 5)
    if not low <= value <= high or low == high:
        return None
    return int(1.5 + 4 * (value - low) / (high - low))


def own_score(response: Response, form: Form, mapping: FieldMapping) -> Score | None:
    """Return the rating as it was given, unless the 1 to 5 `rating` is just that."""
    if response.rating is None:
        return None
    asked = roles(form, mapping).rating
    scale = next(each.scale for each in form.questions if each.id == asked) or (1, 5)
    answer = next(each for each in response.answers if each.field_id == asked)
    if answer.answer_type != "number" or (answer.value, scale) == (response.rating, (1, 5)):
        return None
    return Score(answer.value, *scale)


def is_named(question: Question, name: str) -> bool:
    """Say whether `name`, from the settings, is this question's id, ref or title."""
    titles = [question.title, *question.title.split(OPTION_SEPARATOR)]
    return name in (question.id, question.ref) or _loose(name) in map(_loose, titles)


def words(name: str) -> str:
    """Spell a title, a ref or a hidden field's name as lower-case words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_|(?<=\w\w)-", " ", name).lower()


def _loose(title: str) -> str:
    title = re.sub(r"\{\{[^{}]*\}\}", "…", title).replace("’", "'")
    return " ".join(re.sub(r"[*_]", "", title).casefold().split()).rstrip("?:. ")


def _likely(role: str, questions: list[Question]) -> Question | None:
    if role == "rating":
        return next((each for kind in SCALES for each in questions if each.type == kind), None)
    for each in questions:
        wording = words(f"{each.ref or ''} {each.title}")
        if each.type in _CHOICES and re.search(LABEL_WORDS[role], wording):
            return each
    return None
