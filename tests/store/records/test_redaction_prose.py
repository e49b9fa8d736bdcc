import re

import pytest

from cdp_index.store.records.redaction import Author, could_be_from, redact

# Each detail is written as <kind:detail>.
STATED = [
    "Hi, my name is <name:María de la Cruz> and I pay",
    "my name is <name:priya> and it fails",
    "Hello, this is <name:Tom>. I'm <name:Tom O'Brien> from sales",
    "Our colleague <name:Ann Lee> spoke to Dr. <name:Okafor>",
    "Fix it.\r\n\r\nKind regards,\r\n<name:Jean-Luc Picard>\r\nAcme",
    "Fix it. Thanks, <name:Sam K>.",
    "Fix it. - <name:Sam>",
    "Send it to <address:221B Baker Street, London NW1 6XE> today",
    "I moved to <address:77 Ocean Drive, Apt 4, Miami, FL 33139> in May",
    "it went to <address:14 mill road> instead",
    "Ich wohne <address:Hauptstraße 5, 10115 Berlin>",
    "au <address:12 rue de Rivoli, 75001 Paris>",
    "Ask <handle:@sam_k>, <handle:u/sam-k> or my instagram is <handle:sam.k9>.",
    "See <profile:https://github.com/samk> and <profile:x.com/sam_k>.",
    "Pay <iban:GB82 WEST 1234 5698 7654 32> or <iban:nl91abna0417164300> now",
    "NI number <identity:QQ 12 34 56 C>, driver's license: <identity:D1234567>",
    "passport number is <identity:533380006> and DOB <birthdate:4 July 1988>",
    "I changed my password to <secret:hunter22>, and my PIN is <secret:4821>",
    'the password for my account is <secret:"correct horse battery">',
    "write to <email:sam at example dot co dot uk>",
]
DETAIL = re.compile(r"<(\w+):(.*?)>")


@pytest.mark.parametrize("case", STATED)
def test_a_stated_detail_goes(case):
    text, expected = DETAIL.sub(r"\2", case), DETAIL.sub(r"[\1]", case)

    assert redact(text, prose=True) == expected
    assert could_be_from(expected, text)
    assert not could_be_from(expected, f"Edited. {text}")


@pytest.mark.parametrize(
    "text",
    [
        "My name is wrong on the card, and my name is spelled badly",
        "I'm Canadian and I am Very Disappointed. Thanks, Acme!",
        "My password is incorrect, the password reset fails, my password is 12 letters",
        "A 2 hour drive, 3 songs on the road, my 2 Google Drive accounts and 1 Star Way Too Buggy",
        "Use @acme/ui, @media and react@18, meet @5pm, see issue#1234",
        "See github.com/acme/app/issues/4 and youtube.com/watch",
        "My passport was refused 3 times in 2025, order id 48213377",
    ],
)
def test_a_complaint_is_unchanged(text):
    assert redact(text, prose=True) == text


def test_a_label_keeps_what_only_a_sentence_would_give_away():
    assert redact("Follow @acme") == "Follow @acme"


def test_everyday_words_of_a_user_name_and_product_facts_stay():
    author = Author(
        hidden=["3.14.2", "iOS 17.4", "/reports/csv"], screen_names=["That Acme Fan", "Rain Okafor"]
    )
    text = "That Acme 3.14.2 on iOS 17.4 fails at /reports/csv in the rain, says "

    assert redact(f"{text}Okafor", author, prose=True) == f"{text}[contact]"


def test_words_added_beside_a_number_are_an_edit():
    assert could_be_from("Since [ip] it fails", "Since 2.4.1.0 it fails")
    assert not could_be_from("Since [ip] it fails", "Since 2.4.1.0 you lie and it fails")


@pytest.mark.parametrize("unit", ["Aa ", "1 Aa ", "my name is ", "@a", "AB12 ", "a dot ", "Aa-"])
def test_long_repetitive_prose_is_read_to_its_end(unit):
    text = unit * (40_000 // len(unit)) + "; 1 Elm Street"

    assert redact(text, prose=True).endswith("[address]")
