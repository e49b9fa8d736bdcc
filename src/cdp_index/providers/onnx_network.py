"""A loaded ONNX network and its tokenizer: from one text to one vector."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cdp_index.errors import ModelError
from cdp_index.store.records.text import well_formed

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_TOKENS = 256
# Far more than 256 tokens span, so that a huge text is not tokenized only to be cut.
_MAX_CHARACTERS = 32 * MAX_TOKENS
_INPUTS: dict[str, Callable[[list[int]], Any]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": lambda ids: [1] * len(ids),
    "token_type_ids": lambda ids: [0] * len(ids),
    "position_ids": lambda ids: range(len(ids)),
}
# The vector is scaled to unit length afterwards, so a weighted sum serves as a weighted mean.
_POOLS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
    "weightedmean": lambda tokens: tokens[::-1].cumsum(axis=0).sum(axis=0),
}
# A tensor's entry {key: "location", value: FILE} in protobuf, up to the length of FILE.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


class Network:
    """Threads may share it. With `forced`, `pooling` also replaces any that the export holds."""

    def __init__(
        self, folder: Path, weights: Path, hub_cache: Path, pooling: str, *, forced: bool
    ) -> None:
        from concurrent.futures import ThreadPoolExecutor

        # Loading is most of a search process's time, and both parts let other threads run.
        with ThreadPoolExecutor(1) as beside:
            tokenizer = beside.submit(_tokenizer, folder)
            self._session = _open(weights, hub_cache)
        self._tokenizer = tokenizer.result()
        self._inputs = {
            given.name: "int32" if given.type == "tensor(int32)" else "int64"
            for given in self._session.get_inputs()
        }
        if unknown := [name for name in self._inputs if name not in _INPUTS]:
            raise ModelError(
                f"{weights} needs inputs that cdp-index cannot give: {', '.join(unknown[:3])}.",
                f"Set `embedding.model` to an export that takes only {', '.join(_INPUTS)}.",
            )
        outputs = self._session.get_outputs()
        own = [each for each in outputs if each.name == "sentence_embedding"]
        by_token = [each for each in outputs if len(each.shape) != 2 and each not in own]
        if forced and not by_token:
            raise ModelError(
                f"{weights} gives only vectors that it has pooled.", "Remove `embedding.pooling`."
            )
        output = (by_token if forced else own or outputs)[0]
        self.pools_itself = output not in by_token
        self._output, self._pool = output.name, _POOLS[pooling]

    def embed(self, text: str) -> NDArray[np.float32]:
        """Return the unit vector of the start of `text`."""
        import numpy as np

        ids = self._tokenizer.encode(well_formed(text[:_MAX_CHARACTERS])).ids
        feed = {name: np.array([_INPUTS[name](ids)], kind) for name, kind in self._inputs.items()}
        output = self._session.run([self._output], feed)[0][0].astype(np.float32, copy=False)
        vector = output if output.ndim == 1 else self._pool(output)
        unit: NDArray[np.float32] = vector / np.linalg.norm(vector)
        return unit


def external_files(weights: Path) -> list[str]:
    """Return the files, from its own folder, in which a network keeps its tensors."""
    with _mapped(weights) as graph:
        names = {graph[at.end() : at.end() + ord(at[1])] for at in _LOCATION.finditer(graph)}
    return sorted(name.decode() for name in names)


def _tokenizer(folder: Path) -> Any:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


def _open(weights: Path, hub_cache: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
    except Exception:
        # onnxruntime refuses tensors behind a link to another folder, which is how the hub's cache
        # holds them. Any other link stays refused, since a clone may have made it.
        files = {name: (weights.parent / name).resolve() for name in external_files(weights)}
        if not files or not all(f.is_relative_to(hub_cache.resolve()) for f in files.values()):
            raise
    contents = [_mapped(file) for file in files.values()]
    options.add_external_initializers_from_files_in_memory(
        list(files), contents, [len(each) for each in contents]
    )
    return onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
