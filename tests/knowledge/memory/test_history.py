import json
from datetime import UTC, datetime

import pytest

import cdp_index
from cdp_index.errors import InputError, RefusedError, UsageError
from cdp_index.store.records.moments import read_moment


def texts(atoms):
    return [atom.text for atom in atoms]


def test_history_gives_the_whole_line_from_any_member(kb):
    first = kb.memory.remember("Deploys run on Fridays", key="deploys")
    second = kb.memory.remember("Deploys run on Tuesdays", key="deploys")
    kb.memory.confirm(second.id)
    kb.memory.retire(second.id, "Deploys are continuous")
    history = kb.memory.history(first.id[:8])
    assert history == kb.memory.history(second.id)
    assert [(change.action, change.atom) for change in history.changes] == [
        ("added", first.id), ("superseded", first.id), ("added", second.id),
        ("confirmed", second.id), ("retired", second.id),
    ]  # fmt: skip
    assert history.changes[-1].detail == "Deploys are continuous"


def test_list_filters_and_puts_the_newest_first(kb):
    kb.memory.remember("Never push to main", type="constraint", tags=["git", "ci"])
    old = kb.memory.remember("Branches live a week", tags="Git")
    kb.memory.remember("Coffee helps")
    assert texts(kb.memory.list(tag="git")) == ["Branches live a week", "Never push to main"]
    assert texts(kb.memory.list(tag=["git", "ci"])) == texts(kb.memory.list(type="constraint"))
    kb.memory.retire(old.id)
    assert (len(kb.memory.list()), len(kb.memory.list(status="all"))) == (2, 3)
    with pytest.raises(UsageError, match="decision"):
        kb.memory.list(type="decisions")


def test_the_queue_lasts_until_a_verdict(kb):
    kb.memory.remember("The port is 8080")
    newer = kb.memory.remember("The port is 9090")
    [dispute] = kb.memory.conflicts()
    assert (dispute.id, texts(dispute.conflicts)) == (newer.id, ["The port is 8080"])
    assert kb.status().conflicts == 1
    kb.memory.resolve(newer.id, verdict="both-hold")
    assert kb.memory.conflicts() == []


def test_suggestions_pair_paraphrases_until_they_are_judged(kb, model):
    old = kb.memory.remember("Customer invoices get sent out at the end of every month")
    new = kb.memory.remember("We email invoices to customers at the start of each month")
    kb.memory.remember("The logo is green")
    assert [(s.id, s.other_id) for s in kb.memory.suggest_conflicts()] == [(new.id, old.id)]
    kb.memory.resolve(new.id, old.id, "both-hold")
    assert kb.memory.suggest_conflicts() == []


def test_suggestions_need_no_model(kb):
    old = kb.memory.remember("Invoices are rendered by wkhtmltopdf in the billing worker.")
    new = kb.memory.remember("Dropped wkhtmltopdf: the billing worker renders invoices in Typst.")
    kb.memory.remember("The port is 8080")
    kb.memory.remember("The port is 9090")

    [pair] = kb.memory.suggest_conflicts()
    assert (pair.id, pair.other_id) == (new.id, old.id)
    assert (pair.at, pair.other_at) == (kb.memory.get(new.id).at, kb.memory.get(old.id).at)
    kb.memory.resolve(*pair.settle.split()[3:])
    assert kb.memory.suggest_conflicts() == []


def test_a_verdict_covers_every_flip_of_a_fact(kb):
    ids = [kb.memory.remember(f"The branch is {'not ' * (n % 2)}frozen.").id for n in range(50)]
    [dispute] = kb.memory.conflicts()
    assert [dispute.id, *(other.id for other in dispute.conflicts)] == [ids[-1], ids[-2]]
    assert kb.memory.suggest_conflicts() == []
    kb.memory.resolve(ids[0], ids[1], "both-hold")
    assert kb.memory.conflicts() == kb.memory.suggest_conflicts() == []


def test_diff_shows_what_a_branch_changes_and_nothing_private(repo, kb):
    kept, replaced, dropped = map(
        kb.memory.remember, ["The port is 8080", "Jobs use Redis", "Tea is free"]
    )
    assert kb.status().uncommitted == 3
    repo.commit()
    repo.git("checkout", "-b", "work")
    kb.memory.remember("Jobs use Postgres", supersedes=replaced.id)
    repo.commit()
    kb.memory.remember("The port is 9090")
    kb.memory.retire(dropped.id)
    kb.memory.remember("The port is 7070", visibility="private")
    diff = kb.memory.diff("main")
    assert texts(diff.added) == ["Jobs use Postgres", "The port is 9090"]
    assert (texts(diff.superseded), texts(diff.retired)) == (["Jobs use Redis"], ["Tea is free"])
    assert [[other.id for other in each.conflicts] for each in diff.disputes] == [[kept.id]]
    assert kb.status().uncommitted == 2
    with pytest.raises(UsageError, match="not a branch"):
        kb.memory.diff("--output=x")


def test_a_summary_cites_its_sources_and_is_flagged_when_one_ends(kb):
    one, two = (
        kb.memory.remember(text, tags="auth")
        for text in ("Sessions last a day", "Logins need a code")
    )
    kb.memory.remember("My own hunch", tags="auth", visibility="private")
    summary = kb.memory.get(kb.memory.synthesize("auth").id)
    assert (summary.sources, summary.visibility, summary.freshness) == (
        (one.id, two.id),
        "internal",
        "fresh",
    )
    assert f"Sessions last a day [{one.id}]" in summary.text
    assert kb.memory.synthesize("auth").outcome == "duplicate"
    kb.memory.revise(one.id, "Sessions last a week")
    assert kb.memory.get(summary.id).freshness == "needs_review"
    assert kb.memory.synthesize("auth").outcome == "superseded"
    with pytest.raises(RefusedError):
        kb.memory.synthesize("unused")


def test_gc_previews_then_archives_only_old_unconfirmed_state(kb):
    old = {"type": "state", "at": "2020-01-01T00:00:00.000000Z"}
    kb.memory.import_([
        old | {"id": "a" * 16, "text": "Migrating users"},
        old | {"id": "b" * 16, "text": "Freeze in force"},
        old | {"id": "c" * 16, "text": "An old fact", "type": "fact"},
        {"text": "Writing docs", "type": "state"},
    ])  # fmt: skip
    kb.memory.confirm("bbbb")
    assert texts(kb.memory.gc().atoms) == ["Migrating users"]
    assert len(kb.memory.list()) == 4
    assert [atom.status for atom in kb.memory.gc(apply=True).atoms] == ["archived"]
    assert len(kb.memory.list()) == 3


BATCH = [
    {"text": "The port is 8080"},
    {"text": "The port is 9090", "tags": ["net"]},
    {"text": "the port is 9090.", "tags": ["api"]},
    {"text": "Jobs use Redis", "key": "queue"},
    {"text": "Jobs use Postgres", "key": "queue", "evidence": ["jobs.py#run"]},
    {"text": "The port is 8080"},
]


def test_a_batch_is_one_file_and_means_what_single_writes_would(repo, kb, make_repo):
    done = kb.memory.import_(BATCH)
    assert (done.added, done.disputed, done.duplicate, done.superseded) == (2, 2, 1, 1)
    assert len(list(repo.path.glob(".knowledge/memory/*/*"))) == 1
    with cdp_index.open(make_repo("single").path) as single:
        for fields in BATCH:
            single.memory.remember(**fields)
        expected = [(a.text, a.status, a.tags) for a in single.memory.list(status="all")]
    assert [(a.text, a.status, a.tags) for a in kb.memory.list(status="all")] == expected


def test_a_file_with_a_bom_crlf_blank_lines_and_other_case_is_read(repo, kb):
    file = repo.write(
        "in.ndjson", '\ufeff{"Text": "One", "TYPE": "Goal"}\r\n\r\n{"text": "Two", "tags": "a, b"}'
    )
    kb.memory.import_(file)
    assert [(a.text, a.type, a.tags) for a in kb.memory.list()] == [
        ("Two", "fact", ("a", "b")),
        ("One", "goal", ()),
    ]


@pytest.mark.parametrize(
    "bad",
    [
        "{",
        "[]",
        '{"txt": "x"}',
        '{"text": "x", "tpye": "goal"}',
        '{"text": "x", "confidence": 2}',
        '{"id": 7, "text": "x"}',
    ],
)
def test_one_bad_line_is_named_and_nothing_is_imported(repo, kb, bad):
    file = repo.write("in.ndjson", f'{{"text": "Fine"}}\n{bad}\n')
    with pytest.raises(InputError, match=r"in\.ndjson:2: "):
        kb.memory.import_(file)
    assert kb.memory.list() == []


def test_a_secret_late_in_a_batch_refuses_it_all(repo, kb):
    with pytest.raises(RefusedError, match="line 7: "):
        kb.memory.import_([*BATCH, {"text": "export DB_PASS" + "WORD=fake123"}])
    assert kb.memory.list(status="all") == []
    assert not (repo.path / ".knowledge").exists()


def test_export_round_trips_with_history_and_verdicts(kb, make_repo):
    ids = kb.memory.import_(BATCH).ids
    kb.memory.resolve(ids[1])
    guess = kb.memory.remember("The port is 1", provenance="inferred", confidence=0.5)
    kb.memory.resolve(guess.id, verdict="both-hold")
    kb.memory.confirm(guess.id)
    kb.memory.retire(ids[4])
    kb.memory.remember("Only mine", visibility="private")
    lines = list(kb.memory.export())
    assert "Only mine" not in "".join(lines)
    assert json.loads(list(kb.memory.export("private"))[-1])["text"] == "Only mine"
    with cdp_index.open(make_repo("copy").path) as copy:
        copy.memory.import_(lines)
        assert list(copy.memory.export()) == lines
        assert copy.memory.conflicts() == []
        assert copy.memory.import_(lines).duplicate == len(lines)


def test_moments_are_dates_or_ages():
    assert read_moment("3 March 2026", end_of_day=True) == "2026-03-03T23:59:59.999999Z"
    assert read_moment("2026-03-03T00:00Z", end_of_day=True) == "2026-03-03T00:00:00.000000Z"
    then = datetime.fromisoformat(read_moment("2 Weeks ago"))
    assert (datetime.now(UTC) - then).days == 14
    for vague in ("01/02/2026", "5m", "soon", "999999y"):
        with pytest.raises(UsageError):
            read_moment(vague)
