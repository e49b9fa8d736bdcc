"""Embedding rate and vector search cost: `vectors.py embed MARKDOWN_FOLDER` or `vectors.py search`.

Search uses made-up, clustered vectors, since embedding 100,000 passages takes an hour.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import cdp_index.wiring.loaders  # noqa: F401 - has new items queued for vectors
from cdp_index.providers.onnx import OnnxEmbedder
from cdp_index.providers.onnx_network import MAX_TOKENS
from cdp_index.store.index import database
from cdp_index.store.index.items import Item, put_items
from cdp_index.store.repo.models import EmbeddingSettings
from cdp_index.store.vectors.facade import Vectors

MODEL = EmbeddingSettings().model
FILTERS = {"all": "TRUE", "10%": "item.id LIKE '%7'", "1%": "item.id LIKE '%77'"}


class Clustered:
    """Gives the text "N" a fixed vector: one of 500 topics, 48 shared directions and noise."""

    name = "clustered"
    topics = np.random.default_rng(0).normal(size=(500, 384))
    directions = np.random.default_rng(1).normal(size=(48, 384)) / 5

    def unavailable(self):
        return None

    def embed(self, texts):
        rows = np.array([self._row(np.random.default_rng(int(text))) for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _row(self, rng):
        shared = np.einsum("i,ij", rng.normal(size=48), self.directions)
        return self.topics[rng.integers(500)] + shared + rng.normal(size=384) * 0.7


def open_index(folder, embedder):
    db = database.connect(folder / "knowledge.sqlite")
    database.migrate(db, Path(database.__file__).parent / "migrations")
    db.execute("INSERT OR IGNORE INTO projects VALUES ('p', 'p', 'P', '', '', '', '')")
    return db, Vectors(embedder, folder / "vectors.sqlite", folder)


def add(db, texts, first=0):
    same = {"project": "p", "kind": "memory", "title": None, "visibility": "internal"}
    items = [Item(id=str(n), body=t, updated_at="", **same) for n, t in enumerate(texts, first)]
    with database.transaction(db):
        put_items(db, items)


def seconds(work, *args, **options):
    start = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - start


def bare_runner(texts, *, batch, threads, workers):
    """Return a function that runs onnxruntime alone over texts that are already tokenized."""
    import onnxruntime
    import tokenizers

    folder, weights = OnnxEmbedder(MODEL)._files()
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=MAX_TOKENS)
    encode = tokenizer.compile().encode
    rows = sorted((encode(text).ids for text in texts), key=len, reverse=True)
    feeds = []
    for start in range(0, len(rows), batch):
        group = rows[start : start + batch]
        ids = np.array([[*row, *[0] * (len(group[0]) - len(row))] for row in group], np.int64)
        feeds.append({"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": ids * 0})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(weights), options)
    pool = ThreadPoolExecutor(workers)
    return lambda: list(pool.map(lambda feed: session.run(None, feed)[0].shape, feeds))


def embed(data, count):
    pages = (path.read_text("utf-8", "replace") for path in sorted(data.rglob("*.md")))
    paragraphs = {part.strip(): 0 for page in pages for part in page.split("\n#") if part.strip()}
    texts = list(paragraphs)[:: max(1, len(paragraphs) // count)][:count]
    embedder = OnnxEmbedder(MODEL)
    embedder.fetch()
    embedder.embed(["warm"])

    def drain():
        with tempfile.TemporaryDirectory() as folder:
            db, vectors = open_index(Path(folder), embedder)
            add(db, texts)
            return seconds(vectors.drain, db)

    drain()
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
    cores = os.cpu_count()
    shapes = [(1, 1, cores), (8, 1, cores), (8, cores, 1)]
    bare = {s: bare_runner(texts, batch=s[0], threads=s[1], workers=s[2]) for s in shapes}
    rounds = [{"drain": drain()} | {s: seconds(run) for s, run in bare.items()} for _ in range(3)]
    best = {name: min(times[name] for times in rounds) for name in rounds[0]}
    for name, took in best.items():
        label = name if name == "drain" else "bare, batch {}, {} threads, {} workers".format(*name)
        print(f"{label}: {len(texts) / took:.1f} texts a second")
    print(f"drain / best bare: {min(best[shape] for shape in shapes) / best['drain']:.2f}")


def find(db, vectors, text, where="TRUE"):
    vectors.top_up(db)
    with database.transaction(db, write=False):
        return vectors.nearest(db, vectors.embed_query(text), k=10, where=where, params={})


def search(size):
    with tempfile.TemporaryDirectory() as folder:
        db, vectors = open_index(Path(folder), Clustered())
        add(db, map(str, range(size)))
        print(f"{size} vectors: drained in {seconds(vectors.drain, db):.1f} s")
        queries = [str(10**9 + n) for n in range(50)]
        for name, where in FILTERS.items():
            nums = [n for (n,) in db.execute(f"SELECT num FROM knowledge_items item WHERE {where}")]
            sql = "SELECT vector FROM item_vectors WHERE item_num = ?"
            stored = b"".join(db.execute(sql, [num]).get for num in nums)
            matrix = np.frombuffer(stored, "<f2").reshape(len(nums), -1).astype(np.float32)
            hits = 0
            for text in queries:
                true = np.argsort(-np.vecdot(matrix, vectors.embed_query(text)))[:10]
                found = {near.item_num for near in find(db, vectors, text, where)}
                hits += len(found & {nums[row] for row in true})
            took = statistics.median(seconds(find, db, vectors, text, where) for text in queries)
            print(f"  {name}: recall@10 {hits / 10 / len(queries):.3f}, {took * 1000:.1f} ms")
        times = []
        for n, text in enumerate(queries, size):
            add(db, [str(n)], n)
            times.append(seconds(find, db, vectors, text))
        print(f"  after adding one: {statistics.median(times) * 1000:.1f} ms", flush=True)
        for label in ("as built", "with no Faiss file"):
            command = [sys.executable, __file__, "first", folder]
            took = min(float(subprocess.check_output(command)) for _ in range(3))
            print(f"  a process's first search, {label}: {took * 1000:.0f} ms")
            for path in Path(folder).glob("*.faiss"):
                path.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["embed", "search", "first"])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--texts", type=int, default=128)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 20_000, 100_000, 110_000])
    given = parser.parse_args()
    if given.job == "embed":
        embed(given.folder, given.texts)
    elif given.job == "first":
        print(seconds(find, *open_index(given.folder, Clustered()), "1"))
    else:
        for size in given.sizes:
            search(size)
