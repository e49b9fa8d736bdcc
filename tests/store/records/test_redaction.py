from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdp_index.store.records.checks import check_record
from cdp_index.store.records.redaction import Author, redact

DETAILS = {
    "email": ["a.b+c@example.co.uk", "o'neil@example.com", "zoë@exämple.de", "jo[at]example.com"],
    "phone": [
        "+44 20 7946 0958", "+44 (0)20 7946 0958", "+14155552671", "0044 20 7946 0958",
        "(415) 555-2671", "415.555.2671", "1-415-555-2671", "4155552671", "555-123-4567",
        "020 7946 0958", "07400123456", "06.12.34.56.78", "06 12 34 56 78", "030/12345678",
        "612 34 56 78", "98765 43210", "(11) 91234-5678", "+33\xa06\xa012\xa034\xa056\xa078",
    ],
    "card": ["4111 1111 1111 1111", "4111-1111-1111-1111", "378282246310005", "3782 822463 10005"],
    "ip": [
        "203.0.113.7", "2001:db8::1", "2001:0db8:0:0:0:ff00:42:8329", "::ffff:203.0.113.7",
        "2001:db8::",
    ],
    "secret": ["ghp_" + "a1B2" * 9],
}  # fmt: skip


@pytest.mark.parametrize(("kind", "detail"), [(k, d) for k in DETAILS for d in DETAILS[k]])
@pytest.mark.parametrize("frame", ["{}", "It was {}, I think.", "Mine (try {}).", "是：{}。"])
def test_detail_is_replaced_by_its_kind(kind, detail, frame):
    assert redact(frame.format(detail)) == frame.format(f"[{kind}]")


@pytest.mark.parametrize(
    "text",
    [
        "On 2026-02-03 08:15:00, 03/02/2026 and 3.2.26 at 14:05, from 2019-2023",
        "Chrome/120.0.0.0, 120.0.6099.109, version 1.2.3.4, v10.2.1.7 and react@18.2.0",
        "Order 4155552671, invoice #020 7946 0958, ticket INV-2025550123, 112-1234567-1234567",
        "4111 1111 1111 1112 is no card; 1700000000 and 20260203 are times",
        "We have 1,250,000 rows, 600 000 000 cells and paid $1234567.89",
        "Commit 7207397713e2b5e3 and 550e8400-e29b-41d4-a716-446655440000",
        "std::vector, a[1::2], C#/F#, yes/no? Is x=1?",
        "See https://example.com/docs/how-to-export-your-2026-reports#limits, or is it a.com/b?",
    ],
)
def test_harmless_text_is_unchanged(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(https://example.com/a?u=7&t=x).", "(https://example.com/a?[query])."),
        ("example.com/cb#access_token=abc", "example.com/cb#[query]"),
        ("https://example.com?abc123", "https://example.com?[query]"),
        ("https://example.com/reset/" + "9f8e7d6c" * 4, "https://example.com/reset/[secret]"),
        ("http://10.0.0.1:8080/x", "http://[ip]:8080/x"),
        ("password: hunter2!x", "password: [secret]"),
        ("call me on 555 0134", "call me on [phone]"),
        ("415-555-2671 415-555-2672", "[phone] [phone]"),
        ("2026-01-05 415-555-2671 10:30", "2026-01-05 [phone] 10:30"),
        ("4111 1111 1111 1111 12/28", "[card] 12/28"),
        ("a\0b\ud83d", "a\ufffdb\ufffd"),
    ],
)
def test_only_the_detail_goes(text, expected):
    assert redact(text) == expected


def test_own_answers_go_wherever_they_recur():
    author = Author(["Will Quuxley", "山田"], ["zed.q9@example.com", "+45 2012 3456"], ["u-48213"])

    assert (
        redact("İ will ask quuxley's. Will, zed.q9, U-48213, 20123456, 私は山田です", author)
        == "İ will ask [contact]'s. [contact], [contact], [contact], [phone], 私は[contact]です"
    )


def test_ordinary_values_leave_ordinary_words_alone():
    author = Author(
        ["Al", "n/a"], ["no", "support@example.com"], ["pro", "web", "free trial", "10"]
    )
    text = "Support said no: the pro web app also has a problem after 10 days of free trial, n/a"

    assert redact(text, author) == text


@pytest.mark.parametrize(
    "unit", ["a", "1", "1 ", "12 ", "1.", "a@", "a.", ":", "1:", "/?", "(", "a-", "+1 ", "a.co/-"]
)
def test_long_repetitive_text_is_read_to_its_end(unit):
    text = unit * (40_000 // len(unit)) + " = x/y\nz@example.com"

    assert redact(text, Author(["aa"])).endswith("[email]")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*chain(*DETAILS.values()), "\0", "\udc00", "word", "token=x"])))
def test_redacted_text_may_be_tracked(parts):
    text = redact(", ".join(parts))

    check_record({"text": text}, tracked=True)
    assert not any(character.isdigit() for character in text)
