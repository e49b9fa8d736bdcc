"""One ranking over documents, code and commits, and the passage that each hit shows."""

import pytest

FILLER = "".join(
    f"Paragraph {n} speaks of gardens, weather and other matters.\n\n" for n in range(40)
)


def commit(repo, message, day, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", f"{day}T12:00:00Z")
    repo.commit(message)
    return repo.git("rev-parse", "HEAD").strip()


def first(kb, query, **options):
    return kb.search(query, mode="lexical", **options).hits[0]


@pytest.fixture
def shop(repo, monkeypatch):
    repo.write(
        "docs/refunds.rst",
        "Refunds\n=======\n\nA refund goes back to the card. Refunds take a week.\n",
    )
    repo.write("docs/garden.md", f"# Garden\n\n{FILLER}")
    repo.write(
        "src/cart.py",
        "def total(items):\n    # A refund is not counted here.\n    return sum(items)\n",
    )
    repo.write(
        "src/clock.py", "def now_utc():\n    # Leap seconds are smeared over a day.\n    return 0\n"
    )
    repo.write(
        "tests/test_clock.py",
        "def test_clock():\n    # Leap seconds are smeared over a day.\n    now_utc()\n",
    )
    commit(repo, "Start the shop", "2024-01-10", monkeypatch)
    repo.write("requirements.txt", "click==8.1.8\n")
    return commit(
        repo, "Pin click\n\nIts next release drops the pager we rely on.", "2025-03-01", monkeypatch
    )


def test_each_kind_leads_where_it_answers(kb, shop):
    assert first(kb, "how do refunds work").path == "docs/refunds.rst"
    assert first(kb, "are leap seconds smeared").path == "src/clock.py"
    assert first(kb, "now_utc").path == "src/clock.py"
    hit = first(kb, "why did we pin click")
    assert (hit.kind, hit.commit, hit.at[:10]) == ("commit", shop, "2025-03-01")
    assert "drops the pager" in kb.show(hit.id[:8]).text


def test_a_recorded_fact_beats_code_that_says_as_much(kb, shop):
    atom = kb.memory.remember("Leap seconds are smeared over a day.", key="time.leap")
    hit = first(kb, "leap seconds")
    assert (hit.id, hit.key) == (atom.id, "time.leap")


def test_dates_come_from_git_and_filter(kb, repo, shop):
    repo.write("docs/new.md", "# Click\n\nNot committed, and so of no date.\n")
    assert first(kb, "refunds").at[:10] == "2024-01-10"

    def found(**dates):
        return {hit.path or hit.commit for hit in kb.search("refund click", **dates).hits}

    assert found(since="2025-03-01") == {shop, "requirements.txt"}
    assert found(until="2024-01-10", kind=["document", "code"]) == {
        "docs/refunds.rst",
        "src/cart.py",
    }
    assert found(since="2024-01-11", until="2025-02-28") == set()


def test_quotes_and_exclusions_hold_for_every_kind(kb, shop):
    assert [hit.commit for hit in kb.search('"drops the pager"').hits] == [shop]
    assert [hit.path for hit in kb.search("smeared -test_clock").hits] == ["src/clock.py"]


def test_a_limit_never_changes_the_order(kb, repo):
    for n in range(70):
        repo.write(
            f"docs/{n}.md", f"# Note {n}\n\n" + "retry " * (n % 7 + 1) + f"queue word{n} " * (n % 3)
        )
        repo.write(f"src/m{n}.py", f"# retry the queue {'again ' * (n % 9)}\n")
    every = [hit.id for hit in kb.search("retry queue", 140).hits]
    assert len(set(every)) == 140
    for limit in (1, 10, 31, 61, 100):
        assert [hit.id for hit in kb.search("retry queue", limit).hits] == every[:limit]


def test_a_name_that_nothing_mentions_is_not_answered(kb, repo, shop):
    for n in range(300):
        repo.write(f"src/m{n}.py", f"# We build the project and switch to mode{n}.\n")
    assert not kb.search("why did we switch the project build to Bazel").confident
    assert kb.search("are leap seconds smeared").confident


@pytest.mark.parametrize("query", ["message broker", "why did we pick that message broker"])
@pytest.mark.parametrize("heading", ["Decision", "Decision Outcome"])
def test_a_decision_record_shows_what_was_decided(kb, repo, query, heading):
    repo.write(
        "docs/adr/0007-broker.md",
        "# 7. Message broker\n\nDate: 2024-02-01\n\n## Status\n\nAccepted\n\n"
        f"## Context\n\n{FILLER[:600]}\n\n## {heading}\n\nWe will run NATS.\n\n"
        f"## Consequences\n\nOperators must learn JetStream. {FILLER[:300]}\n",
    )
    assert "We will run NATS." in first(kb, query).text
    assert "JetStream" in first(kb, "must operators learn JetStream for the broker").text


def test_a_title_match_shows_substance_and_not_a_list_of_links(kb, repo):
    links = "".join(f"- [Sharding, part {n}](#part-{n})\n" for n in range(12))
    repo.write(
        "sharding.md", f"# Sharding\n\n{links}\n## How\n\nRows are split by tenant. {FILLER[:300]}"
    )
    assert "split by tenant" in first(kb, "sharding").text


def test_the_first_hit_has_the_rest_of_its_section_at_true_lines(kb, repo):
    lines = (
        repo.write("a.md", f"# A\n\n{FILLER[:900]}\n\nA zebra.\n\n{FILLER[:500]}\n\nThe end.\n")
        .read_text()
        .split("\n")
    )
    hit = first(kb, "zebra")
    assert hit.text.startswith("# A") and hit.text.endswith("The end.")
    assert hit.text == "\n".join(lines[hit.line - 1 : hit.end_line])
