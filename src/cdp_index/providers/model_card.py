"""What a sentence model's own files say about its use, as sentence-transformers writes them."""

from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from cdp_index.errors import ModelError
from cdp_index.store.repo.models import Pooling

T = TypeVar("T")

POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
# The older spellings. Dividing by the root of the length gives the mean's direction.
_MODES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "weightedmean_tokens": "weightedmean",
}


class _Prompts(msgspec.Struct):
    prompts: dict[str, str | None] | None = None
    default_prompt_name: str | None = None


def stated_pooling(folder: Path) -> str | None:
    """Return how token vectors become one, or None if the model does not say."""
    config = _read(folder / POOLING, dict[str, Any]) or {}
    named = config.get("pooling_mode") or [
        key.removeprefix("pooling_mode_")
        for key, value in config.items()
        if key.startswith("pooling_mode_") and value
    ]
    names = map(str, named if isinstance(named, list) else [named])
    modes = sorted({_MODES.get(name, name) for name in names})
    if len(modes) > 1 or not set(modes) <= set(get_args(Pooling)):
        raise ModelError(
            f"{folder / POOLING} asks for {' and '.join(modes)} pooling, which is not supported.",
            f"Set `embedding.pooling` to one of {', '.join(get_args(Pooling))}.",
        )
    return modes[0] if modes else None


def stated_prefixes(folder: Path) -> tuple[str, str]:
    """Return the words that go before a query and before a passage."""
    config = _read(folder / PROMPTS, _Prompts) or _Prompts()
    prompts = config.prompts or {}

    def first(*names: str) -> str:
        return next(filter(None, map(prompts.get, [*names, config.default_prompt_name or ""])), "")

    return first("query"), first("document", "passage", "corpus")


def _read(path: Path, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=shape)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"Cannot read {path}: {error}.", "Mend or replace the file.") from None
