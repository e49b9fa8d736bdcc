"""Turning a submission into the response that a tracked file may hold."""

from cdp_index.feedback.mapping import rating, roles
from cdp_index.feedback.records import Answer, Response
from cdp_index.feedback.submissions import Reply, Submission
from cdp_index.records.checks import check_record
from cdp_index.records.events import FORMAT_VERSION
from cdp_index.records.redaction import emails_in, redact
from cdp_index.repo.sources import TypeformSettings

_DROPPED = ("email", "phone_number", "payment", "file_url")


def sanitize(submission: Submission, item_id: str, settings: TypeformSettings) -> Response:
    """Drop contact, payment and hidden answers, redact the rest, and apply the mapping."""
    mapped = roles(submission.form, settings.fields)
    kept, own = [], list(submission.hidden)
    for reply in submission.replies:
        if reply.type in _DROPPED or reply.question.id in mapped.contact:
            own += [reply.text] if reply.text else []
        else:
            kept.append(reply)
    answers = {reply.question.id: _answer(reply, own) for reply in kept}
    check_record({"answers": [each.text for each in answers.values()]}, tracked=True)
    score = next((each for each in kept if each.question.id == mapped.rating), None)
    labels = {
        role: text.strip().lower()
        for role, field_id in mapped.labels.items()
        if field_id in answers and (text := answers[field_id].text)
    }
    return Response(
        FORMAT_VERSION,
        item_id,
        submission.submitted_at,
        submission.submitted_at,
        submission.form.provider,
        submission.form.id,
        settings.visibility,
        external_id=submission.external_id,
        origin=submission.origin,
        landed_at=submission.landed_at,
        rating=rating(score.value, score.question.scale)
        if score and score.type == "number"
        else None,
        type=labels.get("type"),
        area=labels.get("area"),
        sentiment=labels.get("sentiment"),
        severity=labels.get("severity"),
        answers=tuple(answers.values()),
    )


def respondent_emails(submission: Submission) -> list[str]:
    """Return the addresses that a respondent gave, or that the form was told of."""
    texts = [*(reply.text or "" for reply in submission.replies), *submission.hidden]
    return list(dict.fromkeys(email for text in texts for email in emails_in(text)))


def _answer(reply: Reply, own: list[str]) -> Answer:
    question, text, value = reply.question, reply.text, reply.value
    if reply.type not in ("number", "boolean"):
        text = text and redact(text, own)
        value = [redact(each, own) for each in value] if reply.type == "choices" else None
    return Answer(question.id, question.title, question.ref, question.type, reply.type, text, value)
