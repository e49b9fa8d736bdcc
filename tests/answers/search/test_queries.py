import pytest

from cdp_index.answers.search.highlight import excerpt
from cdp_index.errors import LimitError, ModelError, UsageError


def paths(found):
    return [hit.path for hit in found.hits]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我们决定使用数据库迁移", "数据库"),
        ("我们决定使用数据库迁移", "库"),
        ("我们使用Redis做缓存", "redis"),
        ("データベースを移行する", "移行"),
        ("เราใช้ฐานข้อมูลใหม่", "ข้อมูล"),
        ("데이터베이스를 옮긴다", "데이터베이스"),
        ("retry policy", "retry policy rationale"),
        ("retry policy", "retryPolicy"),
        ("set retryPolicy", "retry policy"),
        ("set retryPolicy", "retry_policy"),
        *(
            (f"see {query} here", query)
            for query in ["don't", "status: done", "retry OR", "a/b.rs", '"x', "C++", "NEAR("]
        ),
        ("call std::mem::swap", "std::mem::swap"),
        ("build with -Wall", "-Wall"),
    ],
)
def test_text_is_found(repo, kb, text, query):
    repo.write("one.md", text)
    repo.write("two.md", "Unrelated words.")
    assert paths(kb.search(query)) == ["one.md"]


@pytest.mark.parametrize("query", ["", "*", '""', "-", "\0", "\ud800", "\u0301", "🙂"])
def test_a_query_without_words_finds_nothing(repo, kb, query):
    repo.write("one.md", "Words.")
    found = kb.search(query)
    assert (found.hits, found.confident) == ([], False)


def test_phrases_exclusions_and_filters(repo, kb):
    repo.write("a/one.md", "---\ntags: [Ops]\n---\nThe retry policy for kafka.")
    repo.write("b/two.md", "A policy on when to retry.")
    assert paths(kb.search('"retry policy"')) == ["a/one.md"]
    assert paths(kb.search('"policy retry"')) == []
    assert "quoted" in kb.search('kafka "policy retry"').notice
    assert paths(kb.search("retry -kafka")) == ["b/two.md"]
    assert paths(kb.search("retry", tag="OPS")) == ["a/one.md"]
    assert paths(kb.search("retry", path="b/", limit=1)) == ["b/two.md"]


def test_verbatim_text_is_first_in_every_blend(model, repo, kb):
    for number in range(150):
        repo.write(f"job{number}.md", f"Ticket JOB-{number} is open.")
    repo.write("box.md", "Errors travel as `Box<dyn Trait>`, behind --cfg.")
    repo.write("decoy.md", "# Box dyn trait cfg\n\nA box, a dyn trait, cfg and --cfg-file.")
    kb.build()
    for mode in ("lexical", "auto"):
        for query, path in [("Box<dyn Trait>", "box"), ("--cfg", "box"), ("JOB-14", "job14")]:
            assert paths(kb.search(query, mode=mode))[0] == f"{path}.md"
    assert len(kb.search("ticket").hits) == 10


def test_a_hit_points_at_its_best_passage(repo, kb):
    repo.write("one.md", f"# Guide\n\n{'filler ' * 40}\n\n## Animals\n\nA zebra.\n")
    [hit] = kb.search("zebras").hits
    assert (hit.line, hit.heading) == (5, "Guide > Animals")
    assert excerpt(hit.text, "zebras", 1) == [(2, "A zebra.", [(2, 7)])]


@pytest.mark.parametrize("status", ["superseded", "deprecated", "rejected"])
def test_a_retired_decision_ranks_below_the_current_one(repo, kb, status):
    repo.write("old.md", f"---\nstatus: {status}\n---\n# Queue broker\n\nThe queue broker is A.")
    repo.write("new.md", "# Messaging\n\nWe now run B as the queue, for many good reasons.")
    assert paths(kb.search("queue broker")) == ["new.md", "old.md"]


def test_meaning_is_found_and_nonsense_is_not_confident(model, repo, kb):
    repo.write("cars.md", "Staff may park their cars in the basement garage.")
    repo.write("keys.md", "Signing keys rotate every long weekend.")
    kb.build()
    assert paths(kb.search("where to leave my vehicle"))[0] == "cars.md"
    for mode in ("lexical", "auto"):
        assert kb.search("when do signing keys rotate", mode=mode).confident
        assert not kb.search("how long should I boil an egg", mode=mode).confident


def test_without_a_model_search_is_lexical_and_says_so(repo, kb):
    repo.write("one.md", "A zebra.")
    found = kb.search("zebra")
    assert (found.mode, bool(found.notice), found.pending) == ("lexical", True, 1)
    with pytest.raises(ModelError):
        kb.search("zebra", mode="semantic")


def test_limits_are_refused_with_the_reason(kb):
    with pytest.raises(LimitError, match="10,000"):
        kb.search("word " * 3000)
    with pytest.raises(UsageError, match="limit"):
        kb.search("word", limit=0)
