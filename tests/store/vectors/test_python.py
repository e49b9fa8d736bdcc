"""Embedding from Python: your own embedder, threads and asyncio."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cdp_index
from cdp_index.store.vectors import faiss_file

EXAMPLE = Path(__file__).parents[3] / "examples" / "with_asyncio.py"


@pytest.fixture
def hashed(repo):
    with cdp_index.open(repo.path, embedder=cdp_index.HashEmbedder(64)) as kb:
        yield kb


def test_the_test_embedder_is_the_same_in_every_process(hashed):
    code = "import cdp_index; print(cdp_index.HashEmbedder(64).embed(['red fox']).tolist())"
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    fox, hen, sea = hashed.embed(["red fox", "red hen", "open sea"])

    assert hashed.embed("red fox").tolist() == theirs
    assert fox @ hen > 0.3 > fox @ sea


def test_the_configured_model_embeds_text(model, kb):
    question = kb.embed("How do I pay?", query=True)[0]
    scores = kb.embed(["We accept credit cards.", "Penguins live on ice."]) @ question
    assert np.argmax(scores) == 0
    with pytest.raises(cdp_index.UsageError):
        kb.embed([])


def test_your_own_embedder_may_name_an_audience(repo):
    class Elsewhere(cdp_index.HashEmbedder):
        audience = "internal"

        def embed(self, texts):
            seen.extend(texts)
            return super().embed(texts)

    seen = []
    with cdp_index.open(repo.path, embedder=Elsewhere()) as kb:
        kb.memory.remember("Lunch is at noon.")
        kb.memory.remember("My desk is by the window.", visibility="private")
        kb.build()
    assert seen == ["Lunch is at noon."]


def test_threads_write_embed_and_search_at_once(hashed):
    def work(number):
        text = f"word{number}a word{number}b"
        wrote = hashed.memory.remember(text)
        hashed.build() if number % 4 == 0 else hashed.status()
        return wrote.id in [hit.id for hit in hashed.search(text).hits]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(24)))

    hashed.build()
    assert hashed.status().embedding.embedded == 24
    assert all(finding.ok for finding in hashed.doctor().findings if finding.check == "vectors")


def test_the_asyncio_example_runs(repo):
    repo.write("cats.md", "# Cats\n\nThey purr.\n")
    repo.write("ships.md", "# Ships\n\nThey carry cargo.\n")
    said = subprocess.check_output(
        [sys.executable, EXAMPLE, repo.path, "cargo", "purr", "zebra"], text=True
    )
    assert said.splitlines() == ["cargo: Ships", "purr: Cats", "zebra: nothing"]


def test_hnsw_settings_shape_the_graph(open_store, monkeypatch):
    import faiss

    from cdp_index.store.repo.models import EmbeddingSettings, HnswSettings
    from cdp_index.store.vectors.embedder import Usage

    monkeypatch.setattr(faiss_file, "FILE_FROM", 10)
    store = open_store()
    store.put({f"id{number}": f"word{number}" for number in range(50)})
    for m, breadth in ((8, 20), (12, 40)):
        hnsw = HnswSettings(above=10, m=m, ef_construction=breadth)
        store.vectors.usage = Usage(EmbeddingSettings(hnsw=hnsw))
        store.drain()
        outer = faiss.read_index(str(store.folder / faiss_file.manifest(store.db).name))
        graph = faiss.downcast_index(outer.index).hnsw
        assert (graph.nb_neighbors(1), graph.efConstruction) == (m, breadth)
        assert store.find("word7")[0][0] == "id7"
