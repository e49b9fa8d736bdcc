import pytest

import cdp_index
from cdp_index.errors import LimitError, NotFoundError, RefusedError, UsageError


def answer(kb, query):
    """Return each hit's text, followed by those of its conflicts."""
    return [[hit.text, *(each.text for each in hit.conflicts)] for hit in kb.search(query).hits]


def event_files(repo):
    return list(repo.path.glob(".knowledge/memory/*/*.ndjson"))


def test_an_added_atom_is_one_new_file_and_is_found(repo, kb):
    added = kb.memory.remember("CI runs on Linux")
    assert (added.outcome, added.related, added.settle) == ("added", [], None)
    assert event_files(repo) == [repo.path / added.path]
    assert answer(kb, "linux") == [["CI runs on Linux"]]


@pytest.mark.parametrize("again", ["CI runs on Linux", "  ci  runs on\r\nLINUX. "])
def test_a_repeat_is_one_atom_and_writes_nothing(repo, kb, again):
    first, second = kb.memory.remember("CI runs on Linux"), kb.memory.remember(again)
    assert (second.outcome, second.id) == ("duplicate", first.id)
    assert len(kb.memory.list()) == len(event_files(repo)) == 1


def test_a_repeat_keeps_what_it_adds(repo, kb):
    repo.write("ci.yml", "os: linux")
    first = kb.memory.remember("CI runs on Linux", tags="ci", provenance="inferred")
    kb.memory.remember("CI runs on Linux", tags="os", evidence="ci.yml", key="ci-os")
    atom = kb.memory.get(first.id)
    assert (atom.tags, atom.key, atom.evidence[0].target) == (("ci", "os"), "ci-os", "ci.yml")
    assert atom.confirmed_at


@pytest.mark.parametrize("by", ["key", "supersedes"])
def test_a_superseded_atom_leaves_search_and_stays_readable(kb, by):
    old = kb.memory.remember("Jobs are queued in Redis", key="queue", type="decision")
    link = {"key": "QUEUE"} if by == "key" else {"supersedes": old.id[:6]}
    new = kb.memory.remember("Jobs go through Postgres", **link)
    assert (new.outcome, [each.id for each in new.related]) == ("superseded", [old.id])
    assert answer(kb, "jobs") == [["Jobs go through Postgres"]]
    assert kb.memory.get(old.id).superseded_by == (new.id,)
    assert kb.memory.get(new.id).type == "decision"


def test_a_key_can_go_back_to_an_earlier_value(kb):
    for port in (8080, 9090, 8080):
        kb.memory.remember(f"Port is {port}", key="port")
    assert answer(kb, "port") == [["Port is 8080"]]


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["Port is 8080", "Port is 9090"], "port"),
        (["Port is 8080", "Port is 9090"], "8080"),
        (["Port is 8080", "Port is 9090", "Port is 8080"], "port"),
        (["We use tabs", "We never use tabs"], "tabs"),
    ],
)
def test_the_newest_side_of_a_dispute_leads_and_none_is_lost(kb, texts, query):
    *_, last = [kb.memory.remember(text) for text in texts]
    assert (last.outcome, [each.text for each in last.related]) == ("disputed", [texts[-2]])
    assert last.settle == f"cdp-index memory resolve {last.id}"
    assert answer(kb, query) == [[texts[-1], texts[-2]]]
    assert [dispute.id for dispute in kb.memory.conflicts()] == [last.id]
    assert kb.memory.remember(texts[-1]).outcome == "duplicate"


def test_similar_titles_both_stay_and_one_title_is_a_dispute(kb):
    kb.memory.remember("Pages are cached for 5 minutes", "Cache TTL")
    kb.memory.remember("Sessions are cached for 12 hours", "Cache TTL for sessions")
    assert [len(hit) for hit in answer(kb, "cache ttl")] == [1, 1]
    assert kb.memory.remember("Nothing lasts beyond a deploy", "cache ttl").outcome == "disputed"


def test_a_guess_never_leads_a_statement_however_often_it_is_made(kb):
    kb.memory.remember("Port is 8080")
    guesses = {kb.memory.remember("Port is 9090", provenance="inferred").id for _ in range(3)}
    assert len(guesses) == 1
    assert answer(kb, "port") == [["Port is 8080", "Port is 9090"]]


def test_a_long_class_name_is_no_secret(kb):
    name = "AbstractOAuth2TokenRefreshHandlerFactory"
    kb.memory.remember(name)
    assert answer(kb, name) == [[name]]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"text": " \n"}, UsageError),
        ({"text": "x" * 20_001}, LimitError),
        ({"type": "rumour"}, UsageError),
        ({"confidence": 1.5}, UsageError),
        ({"confidence": float("nan")}, UsageError),
        ({"supersedes": "0123abcd"}, NotFoundError),
        ({"text": "export DB_PASSWORD=fake123"}, RefusedError),
    ],
)
def test_a_bad_write_leaves_no_file(repo, kb, fields, error):
    with pytest.raises(error):
        kb.memory.remember(**{"text": "Port is 8080"} | fields)
    assert event_files(repo) == []


def test_projects_keep_their_own_values(repo, kb):
    for name, port in (("shop", 8080), ("blog", 9090)):
        repo.write(f"{name}/knowledge.json", "{}")
        added = kb.scoped(name).memory.remember(f"Port is {port}", key="port")
        assert added.outcome == "added"
        assert added.path.startswith(f"{name}/")
    assert answer(kb.scoped("shop"), "port") == [["Port is 8080"]]


@pytest.mark.parametrize("level", ["private", "restricted"])
def test_a_guarded_atom_is_unseen_by_git_and_by_a_wider_audience(repo, kb, level):
    mine = kb.memory.remember("Port is 9090", visibility=level, key="port")
    assert repo.git("status", "--porcelain") == ""
    with cdp_index.open(repo.path, audience="internal") as agent:
        assert agent.memory.remember("Port is 8080", key="port").outcome == "added"
        assert answer(agent, "port") == [["Port is 8080"]]
        assert agent.memory.conflicts() == []
        assert agent.memory.remember("Port is 9090").id != mine.id
        with pytest.raises(NotFoundError):
            agent.memory.get(mine.id)
    with cdp_index.open(repo.path, audience=level) as owner:
        assert owner.memory.get(mine.id).status == "active"


def test_no_tracked_event_names_a_private_atom(repo, kb):
    mine = kb.memory.remember("Port is 9090", visibility="private")
    shared = kb.memory.remember("Port is 8080", supersedes=mine.id, visibility="internal")
    other = kb.memory.remember("Port is 7070", visibility="private")
    kb.memory.resolve(shared.id, verdict="both-hold")
    assert kb.memory.get(mine.id).superseded_by == (shared.id,)
    assert kb.memory.conflicts() == []
    tracked = "".join(file.read_text() for file in event_files(repo))
    assert mine.id not in tracked
    assert other.id not in tracked


def test_a_private_atom_cannot_end_a_shared_one_and_its_successor_stays_private(kb):
    shared = kb.memory.remember("Port is 8080")
    with pytest.raises(RefusedError, match="shares"):
        kb.memory.remember("Port is 9090", supersedes=shared.id, visibility="private")
    mine = kb.memory.remember("My editor is vim", visibility="private")
    assert kb.memory.remember("My editor is nano", supersedes=mine.id).visibility == "private"
