"""Exports of many shapes, each a real network that looks a token's vector up in a table."""

import json
import shutil

import numpy as np
import pytest

import cdp_index
from cdp_index.errors import ModelError
from cdp_index.providers.onnx import OnnxEmbedder

WORDS = ["?", "cat", "dog", "find", "note"]
TABLE = np.eye(5, dtype="<f4") + 0.25
FLOAT, INT64 = 1, 7


def message(*fields):
    """Encode protobuf, from each field's number and its integer, text or bytes."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(field(*each) for each in fields)


def port(name, kind, rank):
    shape = message(*[(1, message((2, f"{name}{axis}"))) for axis in range(rank)])
    return message((1, name), (2, message((1, message((1, kind), (2, shape))))))


def export(folder, *, inputs=("input_ids",), outputs=("tokens",), external=None, files=None):
    (folder / "onnx").mkdir(parents=True)
    data = [(9, TABLE.tobytes())]
    if external:
        (folder / "onnx" / external).write_bytes(TABLE.tobytes())
        data = [(13, message((1, "location"), (2, external))), (14, 1)]
    axes = message((1, "axes"), (8, 1), (20, 7))
    flat = message((1, "keepdims"), (3, 0), (20, 2))
    graph = message(
        (1, message((1, "table"), (1, "input_ids"), (2, "tokens"), (4, "Gather"))),
        (
            1,
            message(
                (1, "tokens"), (2, "sentence_embedding"), (4, "ReduceMax"), (5, axes), (5, flat)
            ),
        ),
        (2, "lookup"),
        (5, message((1, 5), (1, 5), (2, FLOAT), (8, "table"), *data)),
        *[(11, port(name, INT64, 2)) for name in inputs],
        *[(12, port(name, FLOAT, 3 if name == "tokens" else 2)) for name in outputs],
    )
    (folder / "onnx/model.onnx").write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    pieces = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 99}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordPiece", "vocab": vocabulary} | pieces,
    }
    for name, content in ({"tokenizer.json": tokenizer} | (files or {})).items():
        (folder / name).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_bytes(text.encode())
    return folder


def points_along(vector, direction):
    return np.allclose(vector, np.array(direction) / np.linalg.norm(direction), atol=1e-6)


def configure(repo, **settings):
    repo.write("knowledge.json", json.dumps({"embedding": {"model": "./model"} | settings}))
    repo.write("pets.md", "cat dog\n")


@pytest.mark.parametrize(
    ("config", "direction"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}, TABLE[1] + TABLE[2]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, TABLE[1] + TABLE[2]),
        ({"pooling_mode": "cls"}, TABLE[1]),
        ('\ufeff{\r\n"pooling_mode": ["cls"]}\r\n', TABLE[1]),
        ({"pooling_mode_lasttoken": True}, TABLE[2]),
        ({"pooling_mode_max_tokens": True}, TABLE[1:3].max(axis=0)),
        ({"pooling_mode_weightedmean_tokens": True}, TABLE[1] + 2 * TABLE[2]),
    ],
)
def test_pooling_comes_from_the_model(repo, kb, config, direction):
    export(repo.path / "model", files={"1_Pooling/config.json": config})
    configure(repo)
    assert points_along(kb.embed(["cat dog"])[0], direction)
    assert (kb.build().notice, kb.status().embedding.pooling_source) == (None, "model")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"pooling_mode": "median"}, "median pooling"),
        ({"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}, "cls and max"),
        ("{", "Cannot read"),
    ],
)
def test_pooling_that_cannot_be_followed_leaves_search_lexical(repo, kb, config, cause):
    export(repo.path / "model", files={"1_Pooling/config.json": config})
    configure(repo)
    assert cause in kb.build().notice
    assert kb.search("cat").hits[0].path == "pets.md"


def test_a_guessed_pooling_is_reported_until_the_setting_chooses(repo):
    export(repo.path / "model")
    configure(repo)
    assert "does not say how it pools" in repo.run("build").stderr
    assert "mean, a guess" in repo.run("status").stdout
    configure(repo, pooling="cls")
    with cdp_index.open(repo.path) as kb:
        report = kb.build()
        assert (report.embedded, report.notice) == (1, None)
        assert points_along(kb.embed(["cat dog"])[0], TABLE[1])
    assert "cls, from `embedding.pooling`" in repo.run("status").stdout


def test_an_export_that_pools_for_itself_is_no_guess(tmp_path):
    both = str(export(tmp_path / "both", outputs=("tokens", "sentence_embedding")))
    assert OnnxEmbedder(both).pooled().mode == "built-in"
    assert points_along(OnnxEmbedder(both).embed(["cat dog"])[0], TABLE[1:3].max(axis=0))
    assert points_along(OnnxEmbedder(both, "cls").embed(["cat dog"])[0], TABLE[1])
    only = str(export(tmp_path / "only", outputs=("sentence_embedding",)))
    with pytest.raises(ModelError, match=r"Remove `embedding\.pooling`"):
        OnnxEmbedder(only, "cls").embed(["cat"])


def test_prefixes_come_from_the_model_unless_one_is_set(repo, kb):
    prompts = {"prompts": {"query": "find ", "document": "", "passage": "note "}}
    export(repo.path / "model", files={"config_sentence_transformers.json": prompts})
    configure(repo)
    assert points_along(kb.embed(["cat"], query=True)[0], TABLE[3] + TABLE[1])
    assert points_along(kb.embed(["cat"])[0], TABLE[4] + TABLE[1])
    assert "'find ' for queries, 'note ' for passages" in repo.run("status").stdout
    configure(repo, query_prefix="dog ")
    assert points_along(kb.embed(["cat"], query=True)[0], TABLE[2] + TABLE[1])
    assert points_along(kb.embed(["cat"])[0], TABLE[1])


@pytest.mark.parametrize("pooling", [None, "mean"])
def test_the_default_model_keeps_the_name_that_its_vectors_are_cached_by(repo, kb, model, pooling):
    configure(repo, model=model, pooling=pooling)
    health = kb.status().embedding
    assert (health.model, health.pooling, health.pooling_source) == (model, "mean", "model")


def test_an_unknown_input_is_named(repo):
    export(repo.path / "model", inputs=("input_ids", "offsets"))
    configure(repo)
    done = repo.run("build")
    assert done.returncode == 1
    assert "cannot give: offsets" in done.stderr


@pytest.mark.parametrize("name", ["model.onnx_data", "model.onnx.data", "table"])
def test_external_weights_are_fetched_and_load_through_the_caches_links(
    tmp_path, home, monkeypatch, name
):
    prompts = {"config_sentence_transformers.json": {"prompts": {"query": "find "}}}
    source = export(tmp_path / "source", external=name, files=prompts)
    listed = [file.relative_to(source).as_posix() for file in source.rglob("*") if file.is_file()]
    cached = home / "hub" / "models--example--model"

    def download(_model, file, cache_dir):
        blob = cache_dir / "blobs" / str(listed.index(file)) / "blob"
        link = cached / "snapshots" / "abc" / file
        for path in (blob, link, cached / "refs" / "main"):
            path.parent.mkdir(parents=True, exist_ok=True)
        (cached / "refs" / "main").write_text("abc")
        link.symlink_to(shutil.copy(source / file, blob))
        return str(link)

    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _: listed)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    embedder = OnnxEmbedder("example/model")
    assert embedder.prefixes() == ("", "")
    embedder.fetch()
    assert embedder.prefixes() == ("find ", "")
    for each in (embedder, OnnxEmbedder(str(source))):
        assert points_along(each.embed(["cat"])[0], TABLE[1])


def test_a_folders_link_to_weights_elsewhere_is_refused(tmp_path):
    link = export(tmp_path / "model", external="table") / "onnx" / "table"
    link.symlink_to(link.rename(tmp_path / "elsewhere"))
    with pytest.raises(ModelError, match="Cannot load the model"):
        OnnxEmbedder(str(tmp_path / "model")).embed(["cat"])
