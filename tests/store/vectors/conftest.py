import zlib
from pathlib import Path

import numpy as np
import pytest

import cdp_index.wiring.loaders  # noqa: F401 (it has new items queued for embedding)
from cdp_index.store.index import database
from cdp_index.store.index.items import Item, Passage, put_items
from cdp_index.store.vectors.facade import Vectors


class Words:
    """An embedder as a user might write one: the sum of a fixed random vector for each word."""

    def __init__(self, name):
        self.name, self.seen, self.refuses, self.before = name, [], None, None

    def unavailable(self):
        return None

    def fetch(self):
        pass

    def embed(self, texts):
        if self.before:
            self.before()
        if self.refuses is not None and any(self.refuses in text for text in texts):
            raise RuntimeError("cannot embed that")
        self.seen += texts
        rows = np.array([sum(map(self._word, text.split() or [""])) for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _word(self, word):
        return np.random.default_rng(zlib.crc32(f"{self.name} {word}".encode())).normal(size=32)


class Store:
    """An index and its vectors."""

    def __init__(self, folder, cache, name):
        folder.mkdir(exist_ok=True)
        self.folder, self.cache, self.path = folder, cache, folder / "knowledge.sqlite"
        self.embedder = Words(name)
        self.vectors = Vectors(self.embedder, cache, folder)
        self.db = database.connect(self.path)
        self.migrate()

    def migrate(self):
        database.migrate(self.db, Path(database.__file__).parent / "migrations")
        self.db.execute("INSERT OR IGNORE INTO projects VALUES ('p', 'p', 'P', '', '', '', '')")

    def put(self, texts):
        """Add a short record for each string, and a document for each list of passages."""
        items = [
            Item(
                id=id_,
                project="p",
                kind="memory" if isinstance(text, str) else "document",
                title=None,
                body=text if isinstance(text, str) else "\n".join(text),
                visibility="internal",
                updated_at="",
                passages=[] if isinstance(text, str) else [Passage(1, 1, "", t) for t in text],
            )
            for id_, text in texts.items()
        ]
        with database.transaction(self.db):
            return put_items(self.db, items)

    def drain(self, **options):
        return self.vectors.drain(self.db, **options)

    def pending(self):
        return self.vectors.pending(self.db)

    def reconcile(self, fix=False):
        return self.vectors.reconcile(self.db, fix=fix)

    def find(self, text, k=10, where="TRUE", **params):
        query = Words(self.embedder.name).embed([text])[0]
        with database.transaction(self.db, write=False):
            found = self.vectors.nearest(self.db, query, k=k, where=where, params=params)
            sql = "SELECT id FROM knowledge_items WHERE num = ?"
            return [(self.db.execute(sql, [n.item_num]).get, n.ordinal, n.score) for n in found]


@pytest.fixture
def open_store(tmp_path):
    opened = []

    def open_store(folder="index", model="words"):
        opened.append(Store(tmp_path / folder, tmp_path / "local" / "vectors.sqlite", model))
        return opened[-1]

    yield open_store
    for store in opened:
        store.vectors.close()
        store.db.close()


@pytest.fixture
def store(open_store):
    return open_store()
