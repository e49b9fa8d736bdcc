import json
import subprocess
import sys

import pytest
from talking import results

import cdp_index
from cdp_index.errors import UsageError
from cdp_index.interfaces.mcp.tools import select_tools


def shown(kb, query, **options):
    """Each hit as its text, followed by those of its conflicts."""
    hits = kb.search(query, **options).hits
    return [[hit.text, *(side.text for side in hit.conflicts)] for hit in hits]


@pytest.mark.parametrize(
    ("written", "query", "sides"),
    [
        (["CI runs on Linux"] * 2, "CI", ["CI runs on Linux"]),
        (["Port is 8080", "Port is 9090"], "port", ["Port is 9090", "Port is 8080"]),
        (["Port is 8080", "Port is 9090"], "8080", ["Port is 9090", "Port is 8080"]),
        (
            ["Port is 8080", "Port is 9090", "Port is 8080"],
            "port",
            ["Port is 8080", "Port is 9090"],
        ),
        (["We use tabs", "We never use tabs"], "tabs", ["We never use tabs", "We use tabs"]),
    ],
)
def test_a_dispute_is_one_hit_led_by_the_newest_or_the_side_asked_for(kb, written, query, sides):
    for text in written:
        kb.memory.remember(text)
    assert shown(kb, query) == [sides]


def test_similar_titles_both_stay(kb):
    kb.memory.remember("Entries last 5 minutes", "Cache TTL")
    kb.memory.remember("Logins last 8 hours", "Cache TTL for sessions")
    assert sorted(shown(kb, "cache ttl")) == [["Entries last 5 minutes"], ["Logins last 8 hours"]]


def test_a_guess_leads_only_once_confirmed(kb):
    kb.memory.remember("Port is 8080")
    guess = kb.memory.remember("Port is 9090", provenance="inferred")
    assert shown(kb, "port") == [["Port is 8080", "Port is 9090"]]
    kb.memory.confirm(guess.id)
    assert shown(kb, "port") == [["Port is 9090", "Port is 8080"]]


def test_ended_atoms_leave_search_unless_asked_for(kb):
    old = kb.memory.remember("Port is 8080")
    new = kb.memory.remember("Port is 9090", supersedes=old.id)
    assert shown(kb, "port") == [["Port is 9090"]]
    kb.memory.retire(new.id)
    assert shown(kb, "port") == []
    assert shown(kb, "port", status="superseded") == [["Port is 8080"]]


def test_atoms_that_both_hold_are_two_hits(kb):
    kb.memory.remember("Port is 8080")
    kb.memory.resolve(kb.memory.remember("Port is 9090").id, verdict="both-hold")
    assert sorted(shown(kb, "port")) == [["Port is 8080"], ["Port is 9090"]]


def test_a_large_dispute_does_not_crowd_out_other_hits(kb):
    kb.memory.remember("The firewall blocks each unknown port on all of the older build hosts")
    kb.memory.import_({"text": f"Port is {8000 + n}"} for n in range(40))
    assert [sides[0][:12] for sides in shown(kb, "port")] == ["Port is 8039", "The firewall"]


def test_memory_follows_the_branch_and_twins_are_one_hit(repo, kb):
    repo.commit()
    for branch in ("one", "two"):
        repo.git("switch", "--create", branch, "main")
        kb.memory.remember("uses the v2 API")
        repo.commit()
    repo.git("switch", "main")
    assert shown(kb, "v2 API") == []
    repo.git("merge", "--no-edit", "one", "two")
    assert kb.sql("SELECT count(*) FROM atoms").rows[0][0] == 2
    assert shown(kb, "v2 API") == [["uses the v2 API"]]


def test_a_hidden_side_neither_leads_nor_shows(repo, kb):
    kb.memory.remember("Port is 8080")
    kb.memory.remember("Port is 9090", visibility="private")
    assert shown(kb, "port") == [["Port is 9090", "Port is 8080"]]
    with cdp_index.open(repo.path, audience="internal") as shared:
        assert shown(shared, "port") == [["Port is 8080"]]
        assert shown(shared, "9090") == []


def test_a_summary_is_flagged_when_a_source_ends(kb):
    source = kb.memory.remember("Deploys need a ticket", tags="ops")
    kb.memory.remember("Backups run nightly", tags="ops")
    summary = kb.memory.synthesize("ops")
    kb.memory.retire(source.id)
    assert {hit.id: hit.freshness for hit in kb.search("ticket").hits} == {
        summary.id: "needs_review"
    }


def test_as_of_gives_what_was_believed_then(repo, kb):
    first = kb.memory.get(kb.memory.remember("Port is 8080").id)
    second = kb.memory.get(kb.memory.remember("Port is 9090").id)
    kb.memory.resolve(second.id)
    assert shown(kb, "port", as_of="2001-01-01") == []
    assert shown(kb, "port", as_of=first.at) == [["Port is 8080"]]
    assert shown(kb, "port", as_of=second.at) == [["Port is 9090", "Port is 8080"]]
    assert shown(kb, "port", as_of="2999-01-01") == [["Port is 9090"]]
    printed = json.loads(repo.run("search", "port", "--as-of", first.at, "--json").stdout)
    assert [hit["id"] for hit in printed["hits"]] == [first.id]
    with pytest.raises(UsageError):
        kb.search("port", as_of="some day")


def test_an_agent_can_look_back(kb):
    first = kb.memory.get(kb.memory.remember("Port is 8080").id)
    kb.memory.revise(first.id, "Port is 9090")

    hits = results(kb, select_tools(), ("search", {"query": "port", "as_of": first.at}))[0]["hits"]
    assert [(hit["id"], hit["status"]) for hit in hits] == [(first.id, "superseded")]


def test_the_terminal_shows_an_atom_in_a_few_lines(repo, kb):
    old, new = kb.memory.remember("Port is 8080"), kb.memory.remember("Port is 9090")
    assert [line.strip() for line in repo.run("search", "port").stdout.splitlines()] == [
        f"{new.id}  fact  {kb.memory.get(new.id).at[:10]}",
        "Port is 9090",
        f"conflicts with {old.id}: Port is 8080",
    ]


@pytest.mark.parametrize("mode", ["lexical", "auto"])
def test_confidence_needs_a_real_match(kb, model, mode):
    kb.memory.remember("Failed jobs are retried three times")
    kb.memory.remember("Backups run nightly")
    found = kb.search("how often do we retry a job", mode=mode)
    assert (found.mode, found.confident) == (mode, True)
    assert not kb.search(
        "do salmon run upstream to spawn in cold alpine rivers", mode=mode
    ).confident


def test_with_nothing_embedded_the_model_is_not_loaded(repo, model):
    repo.write("one.md", "Zebras graze.")
    script = (
        "import sys, cdp_index; found = cdp_index.open().search('zebra');"
        "print(found.mode, len(found.hits), found.pending, 'onnxruntime' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=repo.path, text=True)
    assert printed.split() == ["lexical", "1", "1", "False"]
