"""Bounded scoring gives what scoring every item gives, and kept counts follow writes."""

import random

import apsw

import cdp_index
from cdp_index.answers.search.bounds import best_items, count_holders
from cdp_index.answers.search.scope import Scope

TABLE = "knowledge_items_fts"
SCORE = f"-bm25({TABLE}, 5.0, 1.0)"
WORDS = [f"w{number}" for number in range(150)]
OFTEN = [1 / rank for rank in range(1, len(WORDS) + 1)]


def test_the_best_are_those_of_scoring_every_item():
    chance, db = random.Random(0), apsw.Connection("")
    db.execute("CREATE TABLE knowledge_items (num INTEGER PRIMARY KEY, id)")
    db.execute(f"CREATE VIRTUAL TABLE {TABLE} USING fts5 (title, body)")
    for num in range(1, 1501):
        texts = [" ".join(chance.choices(WORDS, OFTEN, k=chance.randint(1, n))) for n in (2, 9)]
        db.execute("INSERT INTO knowledge_items VALUES (?, ?)", (num, str(chance.random())))
        db.execute(f"INSERT INTO {TABLE} (rowid, title, body) VALUES (?, ?, ?)", (num, *texts))
    for _ in range(300):
        words = dict.fromkeys([*chance.choices(WORDS, OFTEN, k=4), chance.choice(WORDS)])
        terms = tuple(f'("{w}" OR "w140")' if chance.random() < 0.1 else f'"{w}"' for w in words)
        where = f"item.num % {chance.choice([1, 2, 40])} = 0"
        count, also = chance.choice([1, 5, 12]), chance.sample(range(1500), chance.choice([0, 4]))
        rows = db.execute(
            f"""
            SELECT num, {SCORE}, id FROM {TABLE} JOIN knowledge_items AS item ON num = {TABLE}.rowid
            WHERE {TABLE} MATCH ? AND {where}
            """,
            (" OR ".join(terms),),
        )
        ranked = sorted(rows, key=lambda row: (row[0] not in also, -row[1], row[2]))
        holders = count_holders(db, TABLE, terms)
        found = best_items(Scope(db, where, {}), terms, SCORE, count, also, holders)
        assert list(found.items()) == [row[:2] for row in ranked[: count + len(also)]]


def test_pending_follows_the_writes_of_any_connection(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "one.md").write_text("Herons wade.")
    with cdp_index.open(tmp_path) as kb, cdp_index.open(tmp_path) as other:
        assert kb.search("herons", mode="lexical").pending == 1
        (tmp_path / "two.md").write_text("Herons nest.")
        assert kb.search("herons", mode="lexical").pending == 2
        (tmp_path / "three.md").write_text("Herons fish.")
        other.search("herons", mode="lexical")
        assert kb.search("herons", mode="lexical").pending == 3
