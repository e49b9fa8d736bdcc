import pytest

import cdp_index
from cdp_index.answers.search.chains import MAX_HOPS, MAX_STEPS, names_in

QUESTION = "which timezone applies to whoever leads the owners of checkout"
CHAIN = [
    "Checkout is owned by Team Falcon.",
    "Team Falcon is based in Lisbon.",
    "Lisbon keeps Western European Time.",
]


def remember(kb, texts, **fields):
    return [kb.memory.remember(text, **fields).id for text in texts]


def texts(kb, query=QUESTION, **options):
    return [hit.text for hit in kb.search(query, **options).hits]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("It is run by Team Falcon.", [["Team Falcon"]]),
        ("It is at the Bank of England.", [["Bank of England", "England"]]),
        ("it reads orders_v2 and api.toml", [["api.toml"], ["orders_v2"]]),
        ("it calls the billing service.", [["billing service", "service"]]),
        ("it is Falcon's", [["Falcon"]]),
        ("?!", []),
        ("", []),
    ],
)
def test_names(text, names):
    assert names_in(text) == names


def test_a_question_gets_the_whole_chain(kb):
    ids = remember(kb, CHAIN)
    kb.memory.remember("Team Heron is based in Oslo.")
    hits = kb.search(QUESTION).hits
    assert [hit.text for hit in hits] == CHAIN
    assert [hit.via and (hit.via.id, hit.via.name, hit.via.hops) for hit in hits] == [
        None,
        (ids[0], "Team Falcon", 1),
        (ids[1], "Lisbon", 2),
    ]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize(
    "chain",
    [
        ["checkout sends its events to the audit queue", "the audit queue lives on shard nine"],
        ["checkout writes to orders_v2 each night", "orders_v2 is kept for a year"],
        ["Team Falcon owns checkout.", "Team Falcon is based in Lisbon."],
    ],
)
def test_names_of_other_shapes_are_followed(kb, chain):
    remember(kb, chain)
    assert texts(kb, "checkout details") == chain


def test_a_chain_goes_through_the_current_side_only(kb):
    remember(kb, [*CHAIN, "Team Falcon is based in Oslo.", "Oslo keeps Central European Time."])
    assert texts(kb) == [
        CHAIN[0],
        "Team Falcon is based in Oslo.",
        "Oslo keeps Central European Time.",
    ]


def test_a_chain_does_not_cross_a_hidden_retired_or_filtered_atom(repo, kb):
    remember(kb, CHAIN[::2], tags="org")
    [link] = remember(kb, CHAIN[1:2], visibility="private")
    assert texts(kb) == CHAIN
    assert texts(kb, tag="org") == texts(kb, f"{QUESTION} -based") == CHAIN[:1]
    with cdp_index.open(repo.path, audience="internal") as shared:
        assert texts(shared) == CHAIN[:1]
    kb.memory.retire(link)
    assert texts(kb) == CHAIN[:1]


def test_quotes_choose_the_start_only(kb):
    remember(kb, CHAIN)
    assert texts(kb, 'timezone for "checkout"') == CHAIN
    assert texts(kb, '"checkout"') == CHAIN[:1]


def test_nothing_is_followed_when_one_fact_answers(kb):
    remember(kb, CHAIN)
    assert texts(kb, "who owns checkout") == CHAIN[:1]


def test_long_circular_and_wide_chains_are_bounded(kb):
    remember(
        kb, ["checkout starts at node_0", *(f"node_{n} feeds node_{(n + 1) % 9}" for n in range(9))]
    )
    remember(kb, [f"node_1 hosts job_{n} for tenant_{n}" for n in range(20)])
    hops = [hit.via.hops for hit in kb.search("checkout details", limit=50).hits if hit.via]
    assert 1 < len(hops) <= MAX_STEPS
    assert max(hops) <= MAX_HOPS


def test_documents_keep_their_order_and_start_no_chain(repo, kb):
    for n in range(1, 5):
        repo.write(f"{n}.md", "checkout owners " * n + "Team Falcon " + "filler " * 9)
    remember(kb, CHAIN[1:])
    before = [hit.path for hit in kb.search(QUESTION).hits]
    assert sorted(before) == ["1.md", "2.md", "3.md", "4.md"]
    remember(kb, CHAIN[:1])
    assert [hit.path for hit in kb.search(QUESTION).hits if hit.kind == "document"] == before


def test_a_pack_holds_the_chain(kb):
    remember(kb, CHAIN)
    pack = kb.context("timezone of whoever owns checkout")
    assert all(text in pack.text for text in CHAIN)


def test_explain_shows_the_hops(repo, kb):
    ids = remember(kb, CHAIN)
    assert f"hop 2: {ids[1]} names Lisbon" in repo.run("search", QUESTION, "--explain").stdout
