import random
import struct
import sys

import pytest

from cdp_index.store.index.database import transaction
from cdp_index.store.index.items import drop_items
from cdp_index.store.repo.models import EmbeddingSettings, HnswSettings
from cdp_index.store.vectors import faiss_file, nearest
from cdp_index.store.vectors.embedder import Usage

FILTERS = ["TRUE", "item.id LIKE '%7'", "item.id LIKE '%77'", "item.id = 'd0005'", "FALSE"]


def documents(count, seed):
    rng = random.Random(seed)
    return {
        f"d{n:04}": [f"w{rng.randrange(60)} w{rng.randrange(60)}" for _ in range(rng.randint(1, 3))]
        for n in range(count)
    }


def brute_force(store, text, where):
    ids = dict(store.db.execute(f"SELECT num, id FROM knowledge_items AS item WHERE {where}"))
    scored = store.vectors.similarities(store.db, store.vectors.embed_query(text), ids)
    best = {}
    for found in sorted(scored, key=lambda n: (-n.score, ids[n.item_num], n.ordinal)):
        best.setdefault(found.item_num, (ids[found.item_num], found.ordinal, found.score))
    return list(best.values())[:10]


@pytest.fixture(params=["memory", "exact", "hnsw", "no faiss"])
def layout(request, monkeypatch, store):
    if request.param != "memory":
        monkeypatch.setattr(faiss_file, "FILE_FROM", 100)
    if request.param == "hnsw":
        store.vectors.usage = Usage(EmbeddingSettings(hnsw=HnswSettings(above=100)))
    if request.param == "no faiss":
        monkeypatch.setitem(sys.modules, "faiss", None)
        monkeypatch.setattr(nearest, "HELD_BYTES", 50 * 32 * 4)
    return request.param


def test_an_edited_index_answers_like_brute_force_and_like_a_rebuilt_one(store, open_store, layout):
    first, edits = documents(800, 1), documents(15, 2)
    store.put(first)
    store.drain()
    files = list(store.folder.glob("*.faiss"))
    assert len(files) == (layout in ("exact", "hnsw"))
    [(gone, _, _)] = store.find("w1 w2", k=1)
    store.put(edits)
    with transaction(store.db):
        drop_items(store.db, [gone])
    store.drain()
    assert list(store.folder.glob("*.faiss")) == files
    rebuilt = open_store("rebuilt")
    rebuilt.put({id_: text for id_, text in reversed((first | edits).items()) if id_ != gone})
    rebuilt.drain()
    for where in FILTERS:
        for text in ("w1 w2", "w9", edits["d0005"][0]):
            expected = brute_force(store, text, where)
            assert store.find(text, where=where) == expected == rebuilt.find(text, where=where)


def test_ties_break_on_id(store, layout):
    store.put({f"n{n:03}": "the same" for n in reversed(range(300))})
    store.drain()
    assert [hit[0] for hit in store.find("same", k=3)] == ["n000", "n001", "n002"]


def test_one_long_document_does_not_crowd_out_the_rest(store, layout):
    store.put({"long": [f"cat cat w{n}" for n in range(400)], "short": "dog"})
    store.drain()
    assert [hit[0] for hit in store.find("cat")] == ["long", "short"]
    assert [hit[0] for hit in store.find("cat", where="kind = :kind", kind="memory")] == ["short"]


def test_a_warm_search_sees_a_flood_of_new_records(store):
    store.put({"first": "first"})
    store.drain()
    assert len(store.find("first")) == 1
    store.put({f"n{n}": f"note {n}" for n in range(1500)})
    store.drain()
    assert store.find("note 1499")[0][0] == "n1499"


@pytest.mark.parametrize("harm", ["deleted", "garbled"])
def test_a_harmed_faiss_file_is_passed_over_then_rebuilt(store, monkeypatch, harm):
    monkeypatch.setattr(faiss_file, "FILE_FROM", 100)
    store.put(documents(200, 1))
    store.drain()
    before = store.find("w1")
    store.vectors.close()
    [path] = store.folder.glob("*.faiss")
    if harm == "deleted":
        path.unlink()
    else:
        content = path.read_bytes()
        path.write_bytes(content[:200] + bytes(len(content) - 200))
    assert store.find("w1") == before
    assert "Faiss file" in store.reconcile()[0]
    store.drain()
    assert (store.reconcile(), store.find("w1")) == ([], before)


@pytest.mark.parametrize("number", [float("nan"), float("inf"), -60_000])
def test_a_damaged_vector_spoils_no_search_and_is_embedded_again(store, layout, number):
    store.put({f"n{n:03}": f"note {n}" for n in range(90)})
    store.drain()
    store.db.execute(
        "UPDATE item_vectors SET vector = ? WHERE item_num ="
        " (SELECT num FROM knowledge_items WHERE id = 'n007')",
        [struct.pack("<e", number) * 32],
    )
    # The cache is then filled from the index, and so holds the damage under a good checksum.
    store.vectors.close()
    store.cache.unlink()
    store.put({f"n{n:03}": f"note {n}" for n in range(90, 150)})
    store.drain()
    found = store.find("note 8", k=150)
    assert found[0][0] == "n008"
    assert all(abs(score) < 1.01 for _, _, score in found)
    assert "damaged" in store.reconcile(fix=True)[0]
    assert store.drain().embedded == 1
    assert (store.reconcile(), store.find("note 7")[0][0]) == ([], "n007")


def test_a_damaged_description_of_the_faiss_file_is_passed_over(store, monkeypatch):
    monkeypatch.setattr(faiss_file, "FILE_FROM", 100)
    store.put(documents(200, 1))
    store.drain()
    before = store.find("w1")
    store.db.execute(
        "UPDATE meta SET value = json_set(value, '$.margin', NULL) WHERE key = 'vector_file'"
    )
    assert store.find("w1") == before
    store.drain()
    assert faiss_file.manifest(store.db).margin > 0


def test_an_index_with_a_faiss_file_answers_the_same_without_faiss(store, monkeypatch):
    monkeypatch.setattr(faiss_file, "FILE_FROM", 100)
    store.put(documents(200, 1))
    store.drain()
    before, files = store.find("w1"), list(store.folder.glob("*.faiss"))
    store.vectors.close()
    monkeypatch.setitem(sys.modules, "faiss", None)
    store.drain()
    assert (store.find("w1"), store.reconcile()) == (before, [])
    assert list(store.folder.glob("*.faiss")) == files != []
    store.put(documents(300, 2))
    store.drain()
    assert store.find("w1") == brute_force(store, "w1", "TRUE")
    assert (list(store.folder.glob("*.faiss")), store.reconcile()) == ([], [])


def test_faiss_is_suggested_only_where_it_is_missing_and_would_be_used(store, layout):
    store.put({f"n{n}": f"note {n}" for n in range(99)})
    store.drain()
    assert store.vectors.health(store.db).advice is None
    store.put({"last": "note"})
    store.drain()
    advice = store.vectors.health(store.db).advice
    assert ("cdp-index[faiss]" in (advice or "")) == (layout == "no faiss")


def test_a_pool_holds_no_more_than_its_share_of_memory(store, monkeypatch):
    monkeypatch.setattr(nearest, "HELD_BYTES", 50 * 32 * 4)
    store.put(documents(200, 1))
    store.drain()
    pool = nearest.PoolKeeper(store.folder, 64).current(store.db, 32)
    assert pool.matrix.nbytes == nearest.HELD_BYTES
