import os
import shutil

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from cdp_index.errors import ModelError
from cdp_index.providers.onnx import OnnxEmbedder


@pytest.fixture
def folder(model, tmp_path):

    copy = tmp_path / "model"
    (copy / "onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        cached = try_to_load_from_cache(model, name, cache_dir=os.environ["HF_HUB_CACHE"])
        shutil.copy(cached, copy / name)
    return copy


def test_a_vector_has_meaning_and_does_not_depend_on_its_batch(model):
    embedder = OnnxEmbedder(model)
    texts = ["a small cat", "kitten", "quarterly tax return " * 30, "", "bad byte \udcff", "kitten"]
    together = embedder.embed(texts)
    assert np.array_equal(together, [embedder.embed([text])[0] for text in texts])
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert together[0] @ together[1] > together[0] @ together[2] + 0.3


@pytest.mark.parametrize(("before", "counts"), [(200, True), (300, False)])
def test_the_first_256_tokens_count(model, before, counts):
    cat, tax = OnnxEmbedder(model).embed(["the " * before + word for word in ("cat", "tax")])
    assert np.array_equal(cat, tax) != counts


def test_a_folder_is_named_by_content_and_its_pooling_is_honoured(model, folder):
    mean = OnnxEmbedder(str(folder))
    name, vector = mean.name, mean.embed(["a cat"])
    assert np.array_equal(vector, OnnxEmbedder(model).embed(["a cat"]))
    assert OnnxEmbedder(str(shutil.copytree(folder, folder / "copy" / "model"))).name == name
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    first = OnnxEmbedder(str(folder))
    assert first.name != name
    assert first.embed(["a cat"])[0] @ vector[0] < 0.95


def test_damaged_weights_are_explained(folder):
    (folder / "onnx" / "model_quantized.onnx").write_bytes(b"not a model")
    with pytest.raises(ModelError, match="Cannot load the model"):
        OnnxEmbedder(str(folder)).embed(["a cat"])


def test_a_missing_model_says_what_to_do(tmp_path):
    for model, remedy in [("example/model", "HF_HUB_OFFLINE"), (str(tmp_path), "tokenizer.json")]:
        embedder = OnnxEmbedder(model)
        assert remedy in embedder.unavailable()
        with pytest.raises(ModelError, match=remedy):
            embedder.fetch()
        with pytest.raises(ModelError, match=remedy):
            embedder.embed(["a cat"])
