"""Sheets of metrics as people keep them."""

import pytest

from cdp_index.errors import InputError


@pytest.fixture
def load(kb, tmp_path):
    def load(text):
        (file := tmp_path / "metrics.csv").write_text(text)
        said = " ".join(kb.ingest.posthog(file)[0].warnings)
        return {each.metric: each for each in kb.analytics.list("2020-01-01")}, said

    return load


def test_each_column_of_numbers_is_a_metric(load):
    found, said = load(
        "Report\nDate,2026-04-01\nDate,Users,Orders,Bounce rate,Revenue\n"
        '2026-03-01,10,4,40%,"$1,200.50"\n2026-03-02,20,n/a,45.5%,$3\nTotal,30,4,,\n'
    )

    assert {name: (each.value, each.unit) for name, each in found.items()} == {
        "users": (15, None),
        "orders": (4, None),
        "bounce rate": (42.75, "%"),
        "revenue": (1203.5, "$"),
    }
    assert "lines: 6" in said


@pytest.mark.parametrize(
    ("text", "value", "interval"),
    [
        ("metric,date,value\nm,2026-03-01,2\nGrand total,,2\n", 2, "day"),
        ("metric,date,value\ntotal,2026-03-01,2\n", 2, "day"),
        ("Day;Land;Clicks\n13.03.2026;DE;1,5\n13.03.2026;FR;2\n13.03.2026;Total;3,5\n", 3.5, "day"),
        ("Month,Orders\nJan 2026,2\n2026-02,3\n", 5, "month"),
        ("Week,Tickets (count)\n2026-W02,2\n2026-01-12,3\n", 5, "week"),
        ("Metric,2026-03-01,2026-03-02,Total\nm,1.125,2,3.125\n", 1.5625, "day"),
    ],
)
def test_other_layouts_give_their_values(load, text, value, interval):
    (trend,) = load(text)[0].values()

    assert (trend.value, trend.interval) == (value, interval)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Users\n2026-03-01,1\n2026-03-02,1o\n", "line 3: '1o' in 'Users' is not a number"),
        ("Date,Cost\n2026-03-01,$1\n2026-03-02,€1\n", "line 3: '€1' in 'Cost' is not in"),
        ("Date,User ID,Orders\n2026-03-01,17,1\n", "tells people or events apart"),
        ("Date,Note\n2026-03-01,fine\n", "no column of numbers"),
        ("metric,date,value\nm,,2\n", "line 2: '' in 'date' is not a date"),
    ],
)
def test_what_cannot_be_read_is_named(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)
