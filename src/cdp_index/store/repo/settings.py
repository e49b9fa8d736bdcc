"""`knowledge.json`: its shape, its reading and its JSON Schema."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cdp_index.errors import SettingsError
from cdp_index.store.repo.collections import CheckSettings, CollectionSettings, Name, Scope
from cdp_index.store.repo.hosting import PublishSettings
from cdp_index.store.repo.models import AiSettings, EmbeddingSettings
from cdp_index.store.repo.sections import Section, Visibility
from cdp_index.store.repo.sources import Sources

SETTINGS_NAME = "knowledge.json"
MAX_SETTINGS_BYTES = 1_000_000


class GraphSettings(Section, frozen=True):
    """The knowledge graph."""

    hot_properties: Annotated[
        tuple[Annotated[str, Meta(pattern=r"^[\w-]{1,64}$")], ...],
        Meta(max_length=16, description="Top-level properties that filters find by an index."),
    ] = ()


class IndexSettings(Section, frozen=True):
    """What is searched besides documents and records."""

    code: Annotated[bool, Meta(description="Search source, build and settings files.")] = True
    history: Annotated[
        bool, Meta(description="Search commit messages. Only the root project's value counts.")
    ] = True


class Settings(Section, frozen=True):
    """A project's settings. Every key is optional."""

    schema: Annotated[str | None, Meta(description="Where editors find this schema.")] = (
        msgspec.field(default=None, name="$schema")
    )
    version: Annotated[Literal[1], Meta(description="The format of this file.")] = 1
    title: Annotated[str | None, Meta(description="Defaults to the folder's name.")] = None
    status: Annotated[str, Meta(description="A label, such as active or archived.")] = "active"
    include: Annotated[
        tuple[str, ...] | None,
        Meta(description="Index only the files that these gitignore-style patterns match."),
    ] = None
    exclude: Annotated[
        tuple[str, ...], Meta(description="Skip the files that these patterns match.")
    ] = ()
    visibility: Annotated[
        Visibility, Meta(description="The level of a document that states none.")
    ] = "internal"
    data_dir: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="Where the project's records live, from its folder."),
    ] = None
    durability: Annotated[
        Literal["full", "normal"],
        Meta(description="full survives a power cut; normal survives a crashed process."),
    ] = "full"
    embedding: EmbeddingSettings = EmbeddingSettings()
    graph: GraphSettings = GraphSettings()
    ai: AiSettings | None = None
    sources: Sources = Sources()
    publish: PublishSettings = PublishSettings()
    collections: dict[Name, CollectionSettings] = {}
    scopes: dict[Name, Scope] = {}
    check: CheckSettings = msgspec.field(default_factory=CheckSettings)
    index: IndexSettings = IndexSettings()
    share: Annotated[
        tuple[Literal["documents", "code", "history"], ...],
        Meta(
            description="What may join Markdown and records in exports, hosted copies,"
            " `serve --http` and remote models: documents in other formats, code, history."
        ),
    ] = ()


def read_settings(file: Path, name: str, defaults: Settings | None = None) -> Settings:
    """Read `file`, called `name` in messages. Keys that it omits come from `defaults`."""
    values = _decode(file, name)
    version = values.get("version")
    if isinstance(version, int) and version > 1:
        raise SettingsError(
            f"{name}: `version` is {version}, but this release reads version 1.",
            "Upgrade cdp-index.",
        )
    if defaults is not None:
        values = {key: getattr(defaults, key) for key in _INHERITED} | values
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise _explain(str(error), file, name) from None


def settings_schema() -> dict[str, Any]:
    """Return the JSON Schema of `knowledge.json`."""
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return draft | msgspec.json.schema(Settings)


# `include` is left out: the root's patterns name the root's folders.
_INHERITED = ("exclude", "visibility", "durability", "check", "index", "share")


def _decode(file: Path, name: str) -> dict[str, Any]:
    import json

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise SettingsError(f"{name}: the key `{key}` appears twice.", "Keep one.")
            found[key] = value
        return found

    try:
        if file.is_symlink() or not file.is_file():
            raise SettingsError(f"{name} is not a regular file.", "Replace it with one.")
        if file.stat().st_size > MAX_SETTINGS_BYTES:
            raise SettingsError(f"{name} is larger than 1 MB.", "Keep only settings in it.")
        values = json.loads(
            file.read_text("utf-8-sig").strip(" \t") or "{}", object_pairs_hook=unique
        )
    except json.JSONDecodeError as error:
        raise SettingsError(
            f"{name}:{error.lineno}: this is not valid JSON ({error.msg}).",
            "JSON allows no comments or trailing commas, and needs double quotes.",
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{name} is not UTF-8.", "Save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise SettingsError(
            f"{name} nests too deeply or has a huge number.", "Simplify it."
        ) from None
    except OSError as error:
        raise SettingsError(
            f"{name} cannot be read: {error.strerror}.", "Check its permissions."
        ) from None
    if not isinstance(values, dict):
        raise SettingsError(
            f"{name}:1: the settings must be a JSON object.", 'Start from {"version": 1}.'
        )
    return values


def _explain(message: str, file: Path, name: str) -> SettingsError:
    """Turn msgspec's message into one with the key, its line and what would be right."""
    import difflib

    cause, _, place = message.partition(" - at `$.")
    keys = re.findall(r"[^.\[\]`]+", re.sub(r"\[[^]]*\]", "", place))
    sections = settings_schema()["$defs"].values()
    known = {key: rule for section in sections for key, rule in section["properties"].items()}
    hint = "See docs/reference/settings.md for every key."
    if unknown := re.search(r"unknown field `(.*)`", cause):
        keys.append(unknown[1])
        cause = "is not a setting"
        if close := difflib.get_close_matches(unknown[1].lower(), known, n=1):
            hint = f"Did you mean `{close[0]}`?"
    else:
        cause = f"is wrong: {cause[0].lower()}{cause[1:]}"
        if keys and (choices := known.get(keys[-1], {}).get("enum")):
            hint = f"Use one of: {', '.join(map(str, choices))}."
    text, at = file.read_text("utf-8-sig"), 0
    for key in keys:
        at = max(at, text.find(f'"{key}"', at))
    line = text.count("\n", 0, at) + 1
    return SettingsError(f"{name}:{line}: `{'.'.join(keys)}` {cause}.", hint)
