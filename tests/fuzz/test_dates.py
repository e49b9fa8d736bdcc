import calendar
import email.utils
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from fuzzing import fuzzed, made_of
from hypothesis import example, given
from hypothesis import strategies as st

from cdp_index.errors import UsageError
from cdp_index.store.records.dates import read_date
from cdp_index.store.records.moments import read_moment

ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1000, 1, 2), datetime(9999, 12, 30), timezones=ZONES)
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%a, %d %B %Y", "%Y年%m月%d日", "%d-%b-%Y"]
CLOCKS = [" %H:%M:%S%z", " %H:%M:%S %z", ", %I:%M:%S %p %z", " at %H:%M:%S GMT%z"]
NOISE = made_of(
    *"0129-/.:+TZW ,", "2026", "03", "12", "31", "99", "2026-03-01", " 14:00", "March", "pm", "am",
    "UTC", "d", "mo", " ago", "Mon ", "٣", "1st", "0001", "9999",
)  # fmt: skip


def instant(text):
    return datetime.fromisoformat(text)


@fuzzed(200)
@given(MOMENTS, st.sampled_from(DAYS), st.sampled_from(CLOCKS))
def test_a_written_moment_reads_as_itself(moment, day, clock):
    whole = moment.replace(microsecond=0)
    assert instant(read_date(moment.isoformat())) == moment
    assert instant(read_date(moment.strftime(day + clock))) == whole
    assert instant(read_date(email.utils.format_datetime(moment))) == whole
    assert instant(read_date(moment.strftime(day))).date() == moment.date()


@fuzzed(100)
@given(st.dates(date(1000, 1, 1)), st.sampled_from("-/."), st.booleans())
def test_day_and_month_are_never_guessed(day, mark, day_first):
    parts = (day.day, day.month) if day_first else (day.month, day.day)
    text = mark.join(map(str, (*parts, day.year)))
    if day.day <= 12 and day.day != day.month:
        with pytest.raises(ValueError, match="ambiguous"):
            read_date(text)
    else:
        assert instant(read_date(text)).date() == day


@fuzzed(100)
@given(st.integers(10**8, 10**10 - 1), st.integers(0, 999))
@example(8_589_934_592, 1)
def test_unix_times_agree_with_the_calendar(seconds, thousandths):
    assert calendar.timegm(instant(read_date(seconds)).timetuple()) == seconds
    exact = instant(read_date(seconds)) + timedelta(milliseconds=thousandths)
    assert instant(read_date(seconds * 1000 + thousandths)) == exact
    assert instant(read_date(f"{seconds}.{thousandths:03}")) == exact


@fuzzed(200)
@given(st.sampled_from(DAYS), st.integers(0, 30), st.sampled_from(["", " am", " PM"]), st.data())
def test_a_clock_is_read_as_strptime_reads_it_or_refused(day, hour, half, data):
    zone = f"+{data.draw(st.integers(0, 30)):02}:{data.draw(st.integers(0, 70)):02}"
    text = f"{date(2026, 3, 1):{day}} {hour:02}:30{half} {zone}"
    try:
        ours = instant(read_date(text))
    except ValueError:
        ours = None
    try:
        theirs = datetime.strptime(text, f"{day} {'%I:%M %p' if half else '%H:%M'} %z")
    except ValueError:
        theirs = None
    # People do write "14:30 PM" and "00:30 am", and mean one thing by them.
    if (half == " PM" and 12 < hour < 24) or (half == " am" and hour == 0):
        assert (
            ours is None or ours.astimezone(instant(f"2026-03-01T00:00{zone}").tzinfo).hour == hour
        )
    else:
        assert ours == theirs


@pytest.mark.parametrize("clock", ["14:30 am", "0:30 pm", "10:30 +24:00", "10:30+01:75"])
def test_an_impossible_clock_is_not_a_date(clock):
    with pytest.raises(ValueError, match="not a date"):
        read_date(f"2026-03-01 {clock}")


@fuzzed(100)
@given(st.integers(0, 9999), st.sampled_from(["minutes", "hours", "days", "weeks"]), st.booleans())
def test_a_duration_counts_back_from_now(number, unit, is_short):
    text = (
        f"{number}{'min' if unit == 'minutes' else unit[0]}" if is_short else f"{number} {unit} ago"
    )
    before = datetime.now(UTC)
    assert before <= instant(read_moment(text)) + timedelta(**{unit: number}) <= datetime.now(UTC)


@fuzzed(500)
@given(NOISE)
def test_any_text_is_a_stored_time_or_a_usage_error(text):
    try:
        first, last = read_moment(text), read_moment(text, end_of_day=True)
    except UsageError as error:
        assert " is " in error.message or " has " in error.message
        return
    assert len(first) == 27 and first <= last
    assert read_moment(first) == read_moment(first, end_of_day=True) == first
