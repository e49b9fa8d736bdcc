"""How a tool is declared: a Struct of arguments, and a function whose docstring describes it.

Nothing here imports the MCP SDK, which takes over a second to load.
"""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from cdp_index.api import KnowledgeBase
from cdp_index.errors import UsageError


class Arguments(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of every tool's arguments. The server applies `project` before the tool runs."""

    project: str | None = None


A = TypeVar("A", bound=Arguments)


class Tool(msgspec.Struct, frozen=True, kw_only=True):
    """One tool, and what it promises about its effects."""

    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[KnowledgeBase, Any], object]
    writes: bool
    destructive: bool
    open_world: bool
    # True for a tool whose text leaves out the fields that are null, empty or as usual.
    terse: bool
    # Shortens a reply for its text alone, given the arguments.
    abridge: Callable[[dict[str, Any], Any], dict[str, Any]] | None = None

    def schema(self) -> dict[str, Any]:
        """Return the arguments' JSON Schema, without the parts that tell a model nothing."""
        whole = msgspec.json.schema(self.arguments)
        schema: dict[str, Any] = _compact(whole, whole["$defs"])
        return schema

    def parse(self, values: dict[str, Any]) -> Arguments:
        """Check `values`. Null stands for an omitted argument, and "5" for 5."""
        given = {name: value for name, value in values.items() if value is not None}
        try:
            return msgspec.convert(given, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            raise self._explain(str(error)) from None

    def _explain(self, message: str) -> UsageError:
        schema = self.schema()
        cause, _, place = message.partition(" - at `$.")
        cause = re.sub(r"^Object (contains )?", "", cause).replace("field", "argument")[:200]
        name = re.split(r"[.\[`]", place)[0]
        if rule := schema["properties"].get(name):
            wanted = msgspec.json.encode(rule).decode()
            return UsageError(f"{self.name}: `{name}`: {cause}.", f"It must fit {wanted}.")
        required = schema.get("required", ())
        names = (f"{key} (required)" if key in required else key for key in schema["properties"])
        return UsageError(f"{self.name}: {cause}.", f"Its arguments are: {', '.join(names)}.")


def tool(
    arguments: type[A],
    *,
    writes: bool = False,
    destructive: bool = False,
    open_world: bool = False,
    terse: bool = False,
    abridge: Callable[[dict[str, Any], A], dict[str, Any]] | None = None,
) -> Callable[[Callable[[KnowledgeBase, A], object]], Tool]:
    """Declare a tool. Its function returns a Struct or a dict, or raises one of our errors."""

    def declare(run: Callable[[KnowledgeBase, A], object]) -> Tool:
        return Tool(
            name=run.__name__,
            description=" ".join((inspect.getdoc(run) or "").split()),
            arguments=arguments,
            run=run,
            writes=writes or destructive,
            destructive=destructive,
            open_world=open_world,
            terse=terse,
            abridge=abridge,
        )

    return declare


def keywords(given: msgspec.Struct) -> dict[str, Any]:
    """Return the arguments that were given, for the API method that has the same names."""
    fields = msgspec.structs.asdict(given)
    return {key: value for key, value in fields.items() if key != "project" and value is not None}


def _compact(schema: Any, definitions: dict[str, Any]) -> Any:
    """Inline references, and drop titles, empty defaults and the null of an optional value."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {key: value for key, value in target.items() if key != "description"} | schema
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return _compact(choices[0] | rest, definitions)
    kept: dict[str, Any] = {}
    for key, value in schema.items():
        if key == "properties":
            kept[key] = {name: _compact(rule, definitions) for name, rule in value.items()}
        elif key == "anyOf":
            kept[key] = [_compact(choice, definitions) for choice in choices]
        elif key not in ("$ref", "$defs", "title") and value not in (None, [], ()):
            kept[key] = _compact(value, definitions) if key != "default" else value
    if "enum" in kept and all(isinstance(value, str) for value in kept["enum"]):
        # Some hosts refuse a property that has no type.
        kept["type"] = "string"
    return kept
