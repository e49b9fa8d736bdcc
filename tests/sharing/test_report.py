import html
import json
import re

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
