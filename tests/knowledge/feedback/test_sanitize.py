import json

import msgspec
import pytest

from cdp_index.knowledge.feedback.mapping import roles
from cdp_index.knowledge.feedback.sanitize import sanitize
from cdp_index.providers.typeform.payloads import Definition, read_submission
from cdp_index.store.records.checks import MAX_TEXT
from cdp_index.store.repo.sources import FieldMapping, TypeformSettings


def field(id, type, title, *children, **properties):
    return {
        "id": id,
        "type": type,
        "title": title,
        "properties": {"fields": children, **properties},
    }


FIELDS = [
    field("who", "contact_info", "You", field("first", "short_text", "First name")),
    field(
        "where", "address", "Where", field("row", "group", "", field("city", "short_text", "In"))
    ),
    field("all", "group", "More", field("text", "long_text", "What about your email digest?")),
    field("grid", "matrix", "Speed of", field("cell", "multiple_choice", "search")),
    field("score", "nps", "Would you recommend us?"),
    field("stars", "rating", "Rate it", steps=10),
    field("area", "multiple_choice", "Which area?"),
    field("count", "number", "Seats"),
    field("mail", "short_text", "What's your email?"),
]
FORM = msgspec.convert({"id": "f", "fields": FIELDS}, Definition).form()


def response(*answers, hidden=None, **fields):
    item = {
        "token": "t",
        "submitted_at": "2026-02-03T08:15:00Z",
        "hidden": hidden,
        "answers": [
            {"field": {"id": id}, "type": kind, kind: value} for id, kind, value in answers
        ],
    }
    submission = read_submission(json.dumps(item).encode(), FORM, "api")
    return sanitize(submission, "id", TypeformSettings(fields=FieldMapping(**fields)))


def texts(*answers, **options):
    return {each.field_id: each.text for each in response(*answers, **options).answers}


def test_private_answers_are_dropped_and_do_not_recur():
    assert texts(
        ("first", "text", "Quuxley"),
        ("city", "text", "Zedtown"),
        ("mail", "text", "none"),
        ("e", "email", "q@example.com"),
        ("p", "phone_number", "+14155552671"),
        ("pay", "payment", {"amount": "5", "last4": "4242", "name": "X Corge"}),
        ("up", "file_url", "https://example.com/cv.pdf"),
        ("text", "text", "Quuxley Corge of Zedtown at Grault, acct-77, none on the pro plan"),
        hidden={"plan": "pro", "company": "Grault", "ref": "acct-77"},
    ) == {"text": "[contact] [contact] of [contact] at [contact], [contact], none on the pro plan"}


def test_labels_are_the_forms_own_but_other_is_the_respondents():
    choices = {"labels": ["Web app"], "other": "Web app of q@example.com"}
    stored = response(("area", "choices", choices), hidden={"account": "Web app"})

    assert stored.answers[0].value == ["Web app", "[contact] of [email]"]


def test_each_plain_type_is_kept():
    assert texts(
        ("b", "boolean", False),
        ("d", "date", "2026-05-09T00:00:00Z"),
        ("u", "url", "https://example.com/?k=1"),
        ("cell", "choice", {"other": "Slow"}),
        ("score", "number", 0),
        ("count", "number", 4155552671),
        ("text", "text", None),
    ) == {
        "b": "no", "d": "2026-05-09", "u": "https://example.com/?[query]", "cell": "Slow",
        "score": "0", "count": "[phone]", "text": None,
    }  # fmt: skip


def test_unknown_type_is_kept_as_redacted_json():
    value = {"video_url": "https://example.com/v", "parts": [{"said": "I am q@example.com"}, 3]}

    assert response(("v", "multi_format", value)).answers[0].value == {
        "video_url": "[dropped]",
        "parts": [{"said": "I am [email]"}, 3],
    }


def test_unstorable_and_overlong_text_is_kept():
    text = texts(("text", "text", "a\0\ud83d 😀 \\ud83d " + "word " * MAX_TEXT))["text"]

    assert text.startswith("a\ufffd\ufffd 😀 \\ud83d word")
    assert text.endswith(" [cut]")
    assert len(text) == MAX_TEXT


@pytest.mark.parametrize(("name", "rating"), [(None, 5), ("would you recommend us", 1), ("x", 5)])
def test_rating_follows_the_mapping_or_the_form(name, rating):
    assert response(("score", "number", 1), ("stars", "number", 9), rating=name).rating == rating


def test_missing_question_is_a_warning():
    dropped, rating = roles(FORM, FieldMapping(rating="ease", drop=("salary",))).warnings

    assert "'salary'" in dropped
    assert "'ease'" in rating
    assert "'Rate it' is used" in rating


def test_drop_and_keep_override_wording_but_not_a_contact_block():
    answers = ("mail", "text", "weekly"), ("text", "text", "x"), ("first", "text", "Quuxley")

    assert texts(*answers, keep=("mail", "first"), drop=("text",)) == {"mail": "weekly"}
