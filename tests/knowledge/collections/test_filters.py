import pytest

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.filters import TypeMismatchError, parse_filter, sort_items
from cdp_index.knowledge.collections.items import Item, Origin

FIELDS = {
    "year": 1965,
    "title": "Dune, again",
    "tags": ["sf", "classic"],
    "draft": False,
    "on": "2026-01-02",
    "v": "1.10",
    "by": {"name": "H"},
    "gone": None,
}
HOLD = """year=1965 year=1,1965 year!=1,2 year>=1965 year<1965.5 tags=sf tags=x,classic tags!=x
draft=false draft !other by.name=H title=~^Du tags=~^cl on>2025-12-31 v=1.10 gone=null other!=1"""
FAIL = """year=1966 year!=1,1965 year>1965 tags!=sf draft=0 !draft other other=1 other<1 title>5
title=~^du year="1965" gone>1 by=H"""


@pytest.mark.parametrize("text", [*HOLD.split(), 'title = "Dune, again"'])
def test_filters_that_hold(text):
    assert parse_filter(text)(FIELDS) is True


@pytest.mark.parametrize("text", FAIL.split())
def test_filters_that_fail(text):
    assert parse_filter(text)(FIELDS) is False


@pytest.mark.parametrize("text", ["", "=1", "year>", "year=>1", "!year=1", "title=~("])
def test_a_filter_that_makes_no_sense_is_refused(text):
    with pytest.raises(UsageError):
        parse_filter(text)


def test_a_mismatch_can_be_an_error_but_an_absence_is_none():
    assert not parse_filter("other>5", "error")(FIELDS)
    with pytest.raises(TypeMismatchError, match="title: it is text"):
        parse_filter("title>5", "error")(FIELDS)


@pytest.mark.parametrize(
    ("order", "missing", "ids"),
    [
        ("year", "last", "cabd"),
        ("-year,title", "last", "bacd"),
        ("year", "lowest", "dcab"),
        ("-year", "lowest", "abcd"),
        ("-id", "last", "dcba"),
    ],
)
def test_sorting(order, missing, ids):
    rows = [{"year": 10, "title": "Z"}, {"year": 10, "title": "a"}, {"year": 9}, {}]
    items = [
        Item(collection="c", id=name, metadata=row, body="", origin=Origin(""))
        for name, row in zip("abcd", rows, strict=True)
    ]

    assert "".join(item.id for item in sort_items(items, order, missing)) == ids
