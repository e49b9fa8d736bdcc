import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cdp_index.errors import ModelError
from cdp_index.store.index.database import connect, reset, transaction
from cdp_index.store.vectors.drain import BATCH
from cdp_index.store.vectors.facade import TOP_UP, Drained

MIXED = {"a": ["a lead", "a rest"], "b": ["b lead", "b rest"], "note": "short note"}


def notes(count):
    return {f"n{n}": f"note {n}" for n in range(count)}


def test_short_records_come_first_then_leads_then_the_rest(store):
    store.put(MIXED)
    told = []
    assert store.drain(progress=lambda *step: told.append(step)) == Drained(5, 0, 0)
    assert store.embedder.seen == ["short note", "a lead", "b lead", "a rest", "b rest"]
    assert (told[0], told[-1], store.pending()) == ((0, 5), (5, 5), 0)
    assert store.find("b rest", k=1) == [("b", 1, pytest.approx(1, abs=1e-3))]
    assert store.reconcile() == []


def test_leads_only_leaves_documents_pending(store):
    store.put(MIXED)
    assert store.drain(leads_only=True).embedded == 3
    health = store.vectors.health(store.db)
    assert (health.embedded, health.pending, health.dead) == (1, 2, 0)
    assert health.oldest_pending_at
    assert store.drain().embedded == 2


def test_ctrl_c_and_stop_keep_what_is_done(store):
    store.put(notes(3 * BATCH))

    def interrupt():
        if store.embedder.seen:
            raise KeyboardInterrupt

    store.embedder.before = interrupt
    with pytest.raises(KeyboardInterrupt):
        store.drain()
    assert store.pending() == 2 * BATCH
    store.embedder.before = None
    assert store.drain(stop=lambda: len(store.embedder.seen) > BATCH).embedded == BATCH
    assert store.drain().embedded == BATCH


def test_another_index_links_the_cache_without_the_model(store, open_store):
    early = open_store("early")
    early.put({"a": MIXED["a"]})
    early.vectors.top_up(early.db)
    store.put(MIXED)
    store.drain()
    late = open_store("late")
    late.put(MIXED)
    for other in (early, late):
        other.vectors.top_up(other.db)
        assert (other.pending(), other.embedder.seen) == (0, [])
    assert late.find("a rest") == store.find("a rest")


def test_an_edit_embeds_only_the_changed_passage(store):
    store.put(MIXED)
    store.drain()
    store.put({"a": ["a lead", "a new"]})
    assert store.drain() == Drained(1, 1, 0)


def test_top_up_embeds_a_few_short_records_and_no_documents(store):
    store.put({"doc": ["lead"], **notes(TOP_UP + 2)})
    store.vectors.top_up(store.db)
    assert store.pending() == 3
    assert "lead" not in store.embedder.seen


def test_top_up_gives_way_to_a_writer(store, open_store):
    store.put(notes(1))
    store.db.set_busy_timeout(3_600_000)
    with transaction(open_store().db):
        store.vectors.top_up(store.db)
    assert (store.pending(), store.db.pragma("busy_timeout")) == (1, 3_600_000)
    store.vectors.top_up(store.db)
    assert store.pending() == 0


def test_top_up_with_nothing_to_do_takes_no_write_lock(store):
    store.put(MIXED)
    store.drain(leads_only=True)
    store.vectors.top_up(store.db)
    run = []
    store.db.exec_trace = lambda _cursor, sql, _values: run.append(sql) or True
    store.vectors.top_up(store.db)
    assert run
    assert "BEGIN IMMEDIATE" not in run


def test_a_bad_text_backs_off_rests_and_is_revived(store):
    store.put({"doc": ["poison lead", "fine rest"], "other": ["fine lead"]})
    store.embedder.refuses = "poison"
    assert store.drain() == Drained(2, 0, 1)
    assert store.drain() == Drained(0, 0, 0)
    for _ in range(5):
        store.db.execute("UPDATE sync_failures SET retry_at = '2000' WHERE state = 'pending'")
        store.drain()
    failure = store.db.execute("SELECT subject, state, tries FROM sync_failures").fetchall()
    assert failure == [("doc", "dead", 5)]
    assert store.vectors.health(store.db).dead == 1
    store.embedder.refuses = None
    assert "cannot embed that" in store.reconcile(fix=True)[0]
    assert (store.drain(), store.pending(), store.reconcile()) == (Drained(1, 0, 0), 0, [])


def test_a_model_that_is_down_makes_no_dead_letters(store):
    store.put(notes(3))
    store.embedder.refuses = ""
    for _ in range(6):
        store.vectors.top_up(store.db)
        with pytest.raises(ModelError, match="cannot embed that"):
            store.drain()
    store.embedder.refuses = None
    assert store.drain().embedded == 3
    assert store.db.execute("SELECT count(*) FROM sync_failures").get == 0


def test_a_changed_model_never_sees_the_old_vectors(store, open_store):
    store.put(MIXED)
    store.drain()
    before = store.find("a lead")
    changed = open_store(model="other")
    assert (changed.pending(), changed.find("a lead")) == (3, [])
    assert changed.drain() == Drained(5, 0, 0)
    assert store.find("a lead") == []
    assert store.drain() == Drained(0, 5, 0)
    assert store.find("a lead") == before


@pytest.mark.parametrize("wipe", [False, True])
def test_an_item_replaced_while_embedding_never_gets_the_old_vector(store, open_store, wipe):
    store.put({"note": "old words"})
    other = open_store()

    def replace():
        store.embedder.before = None
        if wipe:
            reset(other.path)
            other.migrate()
        other.put({"note": "new text"})

    store.embedder.before = replace
    store.drain()
    store.drain()
    assert store.find("new text") == [("note", 0, pytest.approx(1, abs=1e-3))]


def test_drains_may_overlap(store, open_store):
    store.put(notes(300))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda other: other.drain(), [open_store() for _ in range(4)]))
    assert (store.pending(), store.reconcile()) == (0, [])


@pytest.mark.parametrize("harm", ["deleted", "overwritten", "truncated", "a wrong value"])
def test_a_harmed_cache_is_refilled_from_the_index(store, open_store, harm):
    store.put(notes(200))
    store.drain()
    store.vectors.close()
    if harm == "deleted":
        store.cache.unlink()
    elif harm == "a wrong value":
        cache = connect(store.cache)
        cache.execute("UPDATE vectors SET vector = zeroblob(64) WHERE rowid = 1")
        cache.close()
    else:
        store.cache.write_bytes(
            b"x" * 9000 if harm == "overwritten" else store.cache.read_bytes()[:9000]
        )
    assert store.find("note 0")[0][0] == "n0"
    assert "cache" in store.reconcile(fix=harm == "a wrong value")[0]
    assert store.drain().embedded == 0
    fresh = open_store("fresh")
    fresh.put(notes(200))
    assert (fresh.drain(), store.reconcile()) == (Drained(0, 200, 0), [])


def test_reconcile_requeues_what_the_outbox_lost(store):
    store.put(MIXED)
    store.drain()
    store.db.execute("DELETE FROM item_vectors WHERE ordinal = 1")
    assert store.reconcile(fix=True) == ["Items neither embedded nor queued: 2."]
    assert store.drain() == Drained(0, 2, 0)


def test_constructing_loads_nothing_heavy(tmp_path):
    script = """
import pathlib, sys
from cdp_index.providers.onnx import OnnxEmbedder
from cdp_index.store.vectors.facade import Vectors
Vectors(OnnxEmbedder("a/b"), pathlib.Path("c"), pathlib.Path()).unavailable()
print({"numpy", "faiss", "onnxruntime", "huggingface_hub"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "set()"
