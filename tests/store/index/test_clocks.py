"""A write made after seeing another comes after it, whatever the clocks said."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from loopback.typeform import response

from cdp_index.store.records.events import Clock
from cdp_index.store.records.times import timestamp


@pytest.fixture(params=[timedelta(minutes=10), timedelta(days=3650)], ids=["minutes", "years"])
def fast_clock(request, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + request.param

    @contextmanager
    def teammate():
        with monkeypatch.context() as patch:
            patch.setattr("cdp_index.store.records.events.datetime", Fast)
            patch.setattr("cdp_index.store.index.writer._CLOCK", Clock())
            yield

    return teammate


def test_a_later_triage_holds_in_both_directions(kb, typeform, fast_clock):
    typeform.add(response("r1", text="Slow"))
    kb.ingest.typeform()
    for _ in range(2):
        with fast_clock():
            assert kb.feedback.triage("r1", status="planned")[0].triage == "planned"
        assert kb.feedback.triage("r1", status="done")[0].triage == "done"
        assert kb.feedback.triage("r1", status="new")[0].triage == "new"


def test_a_later_review_holds(kb, typeform, fast_clock):
    typeform.add(response("r1", text="Slow"))
    kb.ingest.typeform()
    with fast_clock():
        kb.feedback.review(kb.feedback.preview("r1"), "public")
    kb.feedback.review(kb.feedback.preview("r1"), "internal")
    assert kb.feedback.list().items[0].visibility == "internal"


def test_a_correction_leads_its_dispute_and_keeps_its_own_date(kb, fast_clock):
    with fast_clock():
        kb.memory.remember("The upload timeout is 30 seconds.")
    mine = kb.memory.remember("The upload timeout is 60 seconds.")
    assert mine.outcome == "disputed"
    assert kb.memory.remember("The upload timeout is 60 seconds.").outcome == "duplicate"
    assert kb.search("upload timeout").hits[0].id == mine.id
    assert kb.search("upload timeout", as_of="now").hits[0].id == mine.id
    assert kb.memory.get(mine.id).at <= timestamp(datetime.now(UTC))


def test_a_revision_is_seen_as_of_now(kb, fast_clock):
    with fast_clock():
        old = kb.memory.remember("Deploys run on Fridays")
    new = kb.memory.revise(old.id, text="Deploys run on Tuesdays")
    assert [hit.id for hit in kb.search("deploys", as_of="now").hits] == [new.id]


def test_the_later_confirmation_counts(kb, fast_clock):
    with fast_clock():
        atom = kb.memory.remember("Deploys run on Fridays")
        kb.memory.confirm(atom.id)
    assert kb.memory.confirm(atom.id).confirmed_at <= timestamp()


def test_graph_writes_follow_what_they_saw(kb, fast_clock):
    graph = kb.graph
    with fast_clock():
        graph.create_entity("Billing", type="service", properties={"owner": "payments"})
        graph.create_entity("Old", type="service")
        graph.delete_entity("Old")
    graph.update_entity("Billing", properties={"owner": "platform"})
    assert graph.get_entity("Billing").properties == {"owner": "platform"}
    graph.create_entity("Old", type="service")
    graph.add_observations("Old", ["It is back"])
    assert [each.content for each in graph.get_entity("Old").observations] == ["It is back"]


def test_an_impossible_time_blocks_no_write(repo, kb):
    kb.graph.create_entity("Billing", type="service")
    [file] = repo.path.glob(".knowledge/graph/*/*.ndjson")
    event = json.loads(file.read_text())
    assert "turn" not in event
    file.write_text(json.dumps(event | {"at": "9999-99-99T99:99:99.999999Z"}))
    kb.graph.update_entity("Billing", properties={"owner": "platform"})
    assert kb.graph.get_entity("Billing").properties == {"owner": "platform"}
