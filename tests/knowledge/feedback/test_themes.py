import numpy as np
from loopback.typeform import response

from cdp_index.knowledge.feedback import clusters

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
    assert "csv" in theme.label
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
