from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from loopback.typeform import response

import cdp_index
from cdp_index.knowledge.feedback import clusters
from cdp_index.knowledge.feedback.periods import trend

EXPORT = ["CSV export fails", "The CSV export is broken", "Exporting a CSV times out"] * 2
PRICE = ["It costs too much", "Far too expensive", "The price is too high"]


def sync(kb, typeform):
    typeform.add(
        *(
            response(f"e{n}", f"2026-03-2{n}T10:00:00Z", rating=2, text=t)
            for n, t in enumerate(EXPORT)
        ),
        *(
            response(f"p{n}", f"2026-01-1{n}T10:00:00Z", rating=3, text=t)
            for n, t in enumerate(PRICE)
        ),
        response("odd", text="Lovely penguin mascot"),
        response("mute", rating=5),
    )
    kb.ingest.typeform()


def test_without_a_model_shared_words_make_a_theme(kb, typeform):
    sync(kb, typeform)
    found = kb.feedback.themes()
    [theme] = found.themes
    assert (found.mode, found.total, found.ungrouped) == ("lexical", 10, 4)
    assert (theme.count, theme.mean_rating, theme.trend, theme.later) == (6, 2, "rising", 6)
    assert theme.label == "CSV export"
    assert {quote.text for quote in theme.quotes} == set(EXPORT)


def test_with_a_model_other_words_for_one_thing_make_a_theme(model, kb, typeform):
    sync(kb, typeform)
    found = kb.feedback.themes()
    assert (found.mode, [theme.count for theme in found.themes]) == ("semantic", [6, 3])
    assert [theme.count for theme in kb.feedback.themes(rating=3).themes] == [3]


def test_no_responses_give_no_themes(kb):
    assert kb.feedback.themes().themes == []


def test_rows_past_the_sample_join_their_own_group():
    count = clusters.SAMPLE + 500
    noise = np.random.default_rng(1).normal(0, 0.05, (count, 32))
    vectors = (np.eye(32)[np.arange(count) % 5] + noise).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    groups = clusters.cluster(count, lambda start, stop: vectors[start:stop], 0.4)
    found = sorted(sorted(row for row, _ in group) for group in groups)
    assert found == [list(range(first, count, 5)) for first in range(5)]


def say(typeform, text, days, **given):
    for day in days:
        token = f"{text.encode().hex()[:16]}-{day}"
        at = datetime(2026, 3, 1, 10, tzinfo=UTC) + timedelta(days=day)
        typeform.add(response(token, f"{at:%Y-%m-%dT%H:%M:%SZ}", text=text, **given))


def test_praise_and_abuse_with_no_subject_are_set_aside(kb, typeform):
    for text in ("Great app!!", "Soooo goood", "Worst app ever", "👍"):
        say(typeform, text, range(2))
    say(typeform, "Love the dark mode", range(3))
    kb.ingest.typeform()
    found = kb.feedback.themes()
    assert (found.set_aside, [(t.label, t.count) for t in found.themes]) == (8, [("Dark mode", 3)])


def test_a_theme_is_listed_and_triaged_by_its_id_whatever_filters_found_it(kb, typeform):
    sync(kb, typeform)
    [theme] = kb.feedback.themes(since="2026-03-22", rating=2).themes
    assert {item.id for item in kb.feedback.list(theme=theme.id).items} == set(theme.members)
    kb.feedback.triage([], theme=theme.id, status="planned")
    assert kb.feedback.list(triage="planned").total == theme.count == 4


@pytest.mark.parametrize("given", ["", "0000", "a-b", "a-qeakc6a", "a-é", "a-qf72c6a"])
def test_an_unknown_theme_is_refused(kb, given):
    with pytest.raises(cdp_index.NotFoundError):
        kb.feedback.list(theme=given)


def test_neither_more_feedback_nor_one_old_response_makes_a_trend(kb, typeform):
    for text in ("CSV export fails", "Login code never arrives"):
        say(typeform, text, [*range(0, 30, 3), *range(30, 60)])
    say(typeform, "CSV export fails", [-2000])
    kb.ingest.typeform()
    found = kb.feedback.themes()
    assert [(t.trend, t.earlier, t.later) for t in found.themes] == [("steady", 10, 30)] * 2
    assert (found.earlier.start[:10], found.later.end[:10]) == ("2026-03-01", "2026-04-29")


def test_a_growing_share_is_rising(kb, typeform):
    say(typeform, "CSV export fails", range(60))
    say(typeform, "Login code never arrives", [3, *range(40, 60)])
    kb.ingest.typeform()
    login = kb.feedback.themes().themes[1]
    assert (login.trend, login.earlier, login.later, login.later_share) == ("rising", 1, 20, 0.4)
    assert login.series == [1, 0, 0, 0, 0, 0, 0, 0, 5, 5, 5, 5]


def test_chance_seldom_makes_a_trend():
    counts = np.random.default_rng(1).multinomial(200, [0.1] * 10, (200, 2)).tolist()
    alarms = sum(
        any(trend(a, 200, b, 200, 10) != "steady" for a, b in zip(*halves, strict=True))
        for halves in counts
    )
    assert alarms <= 10


def test_lists_page_and_filter_by_all_that_triage_sets(kb, typeform):
    sync(kb, typeform)
    given = {"sentiment": "Negative", "severity": "High", "note": "See Q3"}
    kb.feedback.triage("e1", area="Export, Billing", tags="speed", **given)
    kb.feedback.triage("e2", area="Billing")
    for name, value in (given | {"note": "q3", "tag": "#Speed", "area": "export"}).items():
        assert [item.external_id for item in kb.feedback.list(**{name: value}).items] == ["e1"]
    assert kb.feedback.list(area="bill").total == 0
    assert [(a.area, a.count) for a in kb.feedback.areas()] == [("billing", 2), ("export", 1)]
    page = kb.feedback.list(4, offset=8)
    assert (page.items, page.total) == (kb.feedback.list().items[8:], 11)
    assert (page.mean_score, page.scale) == (2.6, (1, 5))
