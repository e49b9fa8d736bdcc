import html
import json
import re
from datetime import UTC, datetime, timedelta

import pyromark
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback.typeform import FIELDS, response

from cdp_index.store.records.inert import clean, markdown_text

HOSTILE = "# Hi <script>x()</script> ![a](//e.test/p) **b** | `c` \x1b[2J\n\n- d\n---"
PIECES = [*"\\`*_[]()<>&|~$#!-+=:.1 a\n\x1b", "&amp;", "<b>", "```", "---", "1. ", "http://"]


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join).filter(str.strip))
def test_any_text_renders_as_its_own_characters(text):
    page = pyromark.html(markdown_text(text))

    assert re.findall("<[^>]*>", page) == ["<p>", "</p>"]
    assert html.unescape(page[3:-5]) == clean(" ".join(text.split()))


def test_feedback_is_counted_and_a_respondents_markup_stays_text(kb, tmp_path):
    items = [
        response("a", "2026-01-05T10:00:00Z", rating=5, area="Export", text="Lovely"),
        response("b", "2026-02-05T10:00:00Z", rating=2, area="<i>|x", text=HOSTILE),
    ]
    form = {"form_id": "f", "definition": {"id": "f", "fields": FIELDS}}
    for item in items:
        (tmp_path / "in.json").write_text(json.dumps({"form_response": form | item}))
        kb.ingest.typeform(tmp_path / "in.json")
    text = kb.report(tmp_path / "out.md", "feedback").path.read_text("utf-8")
    page = pyromark.html(text, options=pyromark.Options.ENABLE_TABLES)

    assert "Responses: 2, from 2026-01-05 to 2026-02-05. Mean rating: 3.50 of 5." in text
    assert "| Rating | Responses |\n| --- | --- |\n| 5 | 1 |\n" in text
    assert "<td>&lt;i&gt;|x</td><td>1</td><td>2</td>" in page
    assert "# Hi &lt;script&gt;x()&lt;/script&gt; ![a](//e.test/p) **b** | `c`" in page
    assert "\x1b" not in text
    recent = kb.report(tmp_path / "out.md", "feedback", since="2026-02-01").path.read_text("utf-8")
    assert "Responses: 1," in recent
    assert "Lovely" not in recent


def test_metrics_show_their_change(kb, tmp_path):
    rows = "".join(f"views,2026-02-0{day},{day * 10},views\n" for day in range(1, 5))
    (tmp_path / "in.csv").write_text(f"metric,date,value,unit\n{rows}")
    kb.ingest.posthog(tmp_path / "in.csv")
    text = kb.report(tmp_path / "out.md", "analytics", since="2026-02-03").path.read_text("utf-8")

    assert "| 70 | views | 30 | +133.3% |" in text.replace("\\", "")


def test_decisions_show_what_holds_what_ended_and_what_is_disputed(repo, kb, tmp_path):
    repo.write("docs/adr/0001-queue.md", "# Use Redis\n\nStatus: rejected\n")
    old = kb.memory.remember("Deploy on Fridays.", type="decision").id
    kb.memory.remember("Deploy on Mondays.", supersedes=old, reasoning="Calmer")
    for port in (80, 81):
        kb.memory.remember(f"The API listens on port {port}.", type="decision")
    kb.memory.remember("Tea is at four.")
    text = kb.report(tmp_path / "out.md", "decisions").path.read_text("utf-8")
    _, records, holding, ended, disputed = text.split("### ")

    assert "| Use Redis | rejected |" in records
    assert re.search(r"Mondays.*\n  - Why: Calmer", holding)
    assert re.search("Fridays.*superseded", ended)
    assert re.search("port 81.*or.*port 80", disputed)
    assert "Tea" not in text


def survey(kb, tmp_path, rows):
    """Import rows of days ago, a 0 to 10 score and text."""
    header = "#,How likely are you to recommend us (0 to 10)?,What should we improve?"
    lines = [
        f"k{n},{score},{text},{datetime.now(UTC) - timedelta(ago):%Y-%m-%d %H:%M:%S}"
        for n, (ago, score, text) in enumerate(rows)
    ]
    (tmp_path / "in.csv").write_text("\n".join([f"{header},Submit Date (UTC)", *lines]))
    kb.ingest.typeform(file=tmp_path / "in.csv")


def test_a_week_is_compared_with_the_week_before(kb, tmp_path):
    survey(kb, tmp_path, [
        *[(7.1, 9, "Invoice totals are wrong last week")] * 10,
        *[(6.9, 9, "Invoice totals are wrong this week")] * 10,
        *[(2, 0, "Camera upload freezes ![a](//e.test/p)")] * 20,
        *[(14.1, 10, "Printer margins overflow")] * 10,
    ])  # fmt: skip
    text = kb.report(tmp_path / "out.md", since="7d").path.read_text("utf-8")

    assert "| Responses | 30 | 10 | +200.0% |" in text
    assert "| Mean rating, 0 to 10 | 3.00 | 9.00 | -6.00 |" in text
    assert re.search(r"(?i)camera.* \| 20 \| 0.00 of 10 \| 20 = 66.7% \| 0 = 0.0% \| rising", text)
    assert "> Invoice totals are wrong this week" in text
    assert "> Invoice totals are wrong last week" not in text
    assert "printer" not in text.lower()
    assert "<img" not in pyromark.html(text)
    assert not kb.report(tmp_path / "out.md", since="7d").changed


def test_a_quiet_week_says_when_feedback_last_came(kb, tmp_path):
    survey(kb, tmp_path, [(9, 10, "Fine"), (9, 0, "Slow")])
    text = kb.report(tmp_path / "out.md", since="7d").path.read_text("utf-8")

    assert "No responses. The newest stored is of" in text
    assert "| Responses | 0 | 2 | -100.0% |" in text


def test_a_full_report_holds_every_response_whole(kb, tmp_path):
    survey(kb, tmp_path, [(n, n % 11, f"{'word ' * 150}end{n}.") for n in range(30)])

    short = kb.report(tmp_path / "out.md").path.read_text("utf-8")
    full = kb.report(tmp_path / "out.md", full=True).path.read_text("utf-8")

    assert "the newest 20 of 30" in short
    assert len(set(re.findall(r"end\d+", full))) == 30


def test_public_themes_come_only_from_reviewed_responses(kb, tmp_path):
    survey(kb, tmp_path, [(1, 0, "Zebra merger leaked")] * 8 + [(1, 10, "Invoice totals")] * 8)
    for item in kb.feedback.list().items:
        if "Invoice" in item.text:
            kb.feedback.review(kb.feedback.preview(item.id))
    text = kb.report(tmp_path / "out.md", audience="public", since="7d").path.read_text("utf-8")

    assert "| Responses | 8 | 0 |" in text
    assert "zebra" not in text.lower()


def test_until_ends_metrics_and_decisions_too(repo, kb, tmp_path):
    rows = "".join(f"views,2026-02-0{day},{day * 10},views\n" for day in range(1, 7))
    kb.ingest.posthog(repo.write("in.csv", f"metric,date,value,unit\n{rows}"))
    for day in (2, 3, 4, 5):
        repo.write(f"docs/adr/000{day}-a.md", f"---\ndate: 2026-02-0{day}\n---\n# Choice {day}\n")
    done = kb.report(tmp_path / "out.md", since="2026-02-03", until="2026-02-04")
    text = done.path.read_text("utf-8")

    assert "| 70 | views | 30 | +133.3% |" in text
    assert re.findall(r"Choice (\d)", text) == ["3", "4"]
