"""A word that no item holds may be stood in for, but only by a near one that the reader may see."""

import pytest

import cdp_index

TEXT = """
Authentication goes through Kubernetes. We receive separate invoices from the mason, with
boilerplate for all counties. Мы отложили миграцию базы. Die Datenbanken stehen im Keller.
Las migraciones de la tarea terminada. Zmiana konfiguracji. Οι συναρτήσεις. सभी किताबें.
"""


@pytest.fixture(autouse=True)
def written(repo):
    repo.write("one.md", TEXT)
    repo.write("two.md", "Lunch is served at noon.")


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("authentcation", "authentication"),
        ("how does authetnication work", "authentication"),
        ("do we run Kuberentes", "kubernetes"),
        ("recieve", "receive"),
        ("seperate", "separate"),
        ("kuber", "kubernetes"),
        ("authenti", "authentication"),
        ("миграция", "миграцию"),
        ("база", "базы"),
        ("отлжоили", "отложили"),
        ("wo ist unsere Datenbank", "datenbanken"),
        ("terminado", "terminada"),
        ("konfiguracja", "konfiguracji"),
        ("συνάρτηση", "συναρτήσεις"),
        ("किताब", "किताबें"),
    ],
)
def test_a_near_word_stands_in_with_a_notice(kb, query, meant):
    found = kb.search(query, mode="lexical")
    assert [hit.path for hit in found.hits] == ["one.md"]
    assert f"searched for {meant} instead" in found.notice


@pytest.mark.parametrize(
    "query",
    [
        "Meson",
        "bounties",
        "telemetry",
        "how do I boil",
        '"authentcation"',
        "recieve_now",
        "recieVe",
    ],
)
def test_another_word_or_an_exact_one_stays_missing(kb, query):
    found = kb.search(query, mode="lexical")
    assert (found.hits, found.notice) == ([], None)


def test_a_word_that_is_written_somewhere_is_left_alone(repo, kb):
    repo.write("three.md", "We recieve mail.")
    found = kb.search("recieve", mode="lexical")
    assert ([hit.path for hit in found.hits], found.notice) == (["three.md"], None)


def test_exclusions_outlast_a_correction(kb):
    assert kb.search("authentcation -mason", mode="lexical").hits == []


def test_hidden_items_neither_offer_a_word_nor_prevent_a_correction(repo, kb):
    repo.write("secret.md", "---\nvisibility: private\n---\nWe recieve Nightingale.")
    with cdp_index.open(kb.root, audience="internal") as reader:
        for query in ("nightingael", "nightin", "nightingalen"):
            assert reader.search(query, mode="lexical").notice is None
        assert "receive" in reader.search("recieve", mode="lexical").notice
