"""The settings that name a model."""

from typing import Annotated, Literal

from msgspec import Meta

from cdp_index.store.repo.sections import Section, Visibility

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

BaseUrl = Annotated[
    Annotated[str, Meta(pattern=r"^https?://[A-Za-z0-9.:\[\]_-]+(/[A-Za-z0-9._~%/-]*)?$")] | None,
    Meta(description="The server: for openai with its `/v1`. Defaults to the provider's own."),
]
KeyVariable = Annotated[
    Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None,
    Meta(description="The variable that holds the key. OPENAI_API_KEY at OpenAI, else none."),
]
Audience = Annotated[
    Visibility, Meta(description="The most guarded visibility that is sent to the server.")
]
Pooling = Literal["mean", "cls", "max", "lasttoken", "weightedmean"]


class HnswSettings(Section, frozen=True):
    """The graph that replaces a full scan when there are many vectors."""

    above: Annotated[int, Meta(ge=10_000, description="Use it beyond this many vectors.")] = 100_000
    m: Annotated[int, Meta(ge=4, le=128, description="Links from each vector.")] = 32
    ef_construction: Annotated[
        int, Meta(ge=8, le=2000, description="Candidates kept while building.")
    ] = 100
    ef_search: Annotated[
        int, Meta(ge=8, le=10_000, description="Candidates kept while searching.")
    ] = 256


class EmbeddingSettings(Section, frozen=True):
    """The model behind semantic search. Read from the root project only."""

    enabled: Annotated[bool, Meta(description="False keeps search lexical.")] = True
    provider: Annotated[
        Literal["onnx", "openai", "ollama"],
        Meta(description="onnx runs in this process. The others are servers, and need `trust`."),
    ] = "onnx"
    model: Annotated[
        str,
        Meta(
            min_length=1,
            description="For onnx, a Hugging Face name or a folder; else the server's model.",
        ),
    ] = DEFAULT_MODEL
    pooling: Annotated[
        Pooling | None,
        Meta(description="For onnx, how token vectors become one. Defaults to the model's own."),
    ] = None
    query_prefix: Annotated[
        str,
        Meta(
            max_length=500,
            description="Put before each query. With neither prefix set, the model's own are used.",
        ),
    ] = ""
    passage_prefix: Annotated[
        str, Meta(max_length=500, description="Put before each passage, such as `passage: `.")
    ] = ""
    base_url: BaseUrl = None
    api_key_env: KeyVariable = None
    audience: Audience = "internal"
    dimensions: Annotated[
        Annotated[int, Meta(ge=1, le=16_384)] | None,
        Meta(description="The width to ask the server for. Any other is refused."),
    ] = None
    batch_size: Annotated[
        int, Meta(ge=1, le=128, description="The most texts in one request to the server.")
    ] = 32
    timeout_seconds: Annotated[
        float, Meta(gt=0, le=600, description="How long a request may be silent, outside a read.")
    ] = 120
    read_timeout_seconds: Annotated[
        float, Meta(gt=0, le=30, description="How long a search waits for the server.")
    ] = 2
    reconcile_seconds: Annotated[
        float, Meta(ge=1, description="How often `serve` checks and repairs the vectors.")
    ] = 3600
    hnsw: HnswSettings = HnswSettings()

    def __post_init__(self) -> None:
        if self.provider == "onnx" and (self.base_url or self.api_key_env or self.dimensions):
            raise ValueError("A server's settings need `provider` to be openai or ollama")
        if self.provider != "onnx" and self.pooling:
            raise ValueError("A server does its own pooling, so `pooling` is only for onnx")
        if self.provider != "onnx" and self.model == DEFAULT_MODEL:
            raise ValueError("A server needs `model` to name one of its models")


_Types = Annotated[
    tuple[Annotated[str, Meta(pattern=r"^\w[\w -]*$", max_length=60)], ...], Meta(max_length=100)
]


class AiSettings(Section, frozen=True):
    """The language model behind `ask`, extraction and `--assist`. From the root project only."""

    provider: Annotated[Literal["openai", "ollama"], Meta(description="The server's API.")]
    model: Annotated[str, Meta(min_length=1, max_length=200, description="The server's model.")]
    base_url: BaseUrl = None
    api_key_env: KeyVariable = None
    audience: Audience = "internal"
    entity_types: Annotated[_Types, Meta(description="If given, extract only these.")] = ()
    relationship_types: Annotated[_Types, Meta(description="If given, extract only these.")] = ()
    input_characters: Annotated[
        int, Meta(ge=200, le=100_000, description="About how much text goes in one request.")
    ] = 4000
    output_tokens: Annotated[
        int, Meta(ge=16, le=100_000, description="The longest reply, reasoning included.")
    ] = 4000
    timeout_seconds: Annotated[
        float, Meta(gt=0, le=3600, description="How long a request may be silent.")
    ] = 180
