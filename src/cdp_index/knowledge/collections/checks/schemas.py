"""JSON Schemas, read from the repository and never from the network."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from os.path import lexists
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.knowledge.collections.checks.kinds.base import MAX_FINDINGS, listed, nearest, shown
from cdp_index.knowledge.collections.files import read_text
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item, Pointer
from cdp_index.knowledge.documents.codecs import frontmatter, json_values
from cdp_index.store.repo.root import Repository

SUFFIXES = (".json", ".yaml", ".yml")
_MUST = {
    "const": "be {}",
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have a length of at least {}",
    "maxLength": "have a length of at most {}",
    "minItems": "have a length of at least {}",
    "maxItems": "have a length of at most {}",
    "pattern": "match {}",
    "format": "be in the format {}",
    "not": "not fit {}",
    "uniqueItems": "not repeat an entry",
}
# Bounds on the work that `$ref`s ask for. The validator has none, and lets a loop pass anything.
MAX_CHAIN = 64
MAX_TARGETS = 1000
MAX_SUBSCHEMAS = 10_000
MAX_REPEATS = 100_000

# Keywords whose schemas apply to the same value, and to a part of it. Recursion through a part
# ends where the value does.
_SAME = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies")
_NAMED = ("properties", "prefixItems")
_REST = ("additionalProperties", "unevaluatedProperties", "additionalItems", "unevaluatedItems")
_EVERY = ("patternProperties", "propertyNames", "items", "contains")
_MAPS = ("dependentSchemas", "dependencies", "properties", "patternProperties")

_Key = tuple[str, str]


class Schema:
    """The schema in `file`, with those that it refers to. Raises SettingsError if unusable."""

    def __init__(self, repo: Repository, file: Path) -> None:
        import jsonschema_rs

        self._repo, self._file = repo, file
        self._documents = [root := self._read(file)]
        # The library replaces an error raised in `_retrieve` with its own.
        self._refusal: SettingsError | None = None
        uri = file.as_uri()
        try:
            registry = jsonschema_rs.Registry([(uri, root)], retriever=self._retrieve)
            self._references = References(registry.resolver(uri).lookup(""))
            self._validator = jsonschema_rs.validator_for(
                root,
                base_uri=uri,
                registry=registry,
                retriever=self._retrieve,
                # The default engine's backtracking limit does not bound a look-ahead.
                pattern_options=jsonschema_rs.RegexOptions(),
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise self._refusal or self._unusable(error) from None

    def check(self, item: Item, fields: Any) -> list[Diagnostic]:
        """Return a finding for each way in which `fields`, taken from `item`, break the schema."""
        if self._references.runs_away(fields):
            message = "The fields nest too deeply for the way that the schema recurses."
            hint = "Flatten them, or let only one of the schema's alternatives refer back to it."
            return [item.finding("schema", message, hint=hint)]
        if self._validator.is_valid(fields):
            return []
        errors = self._validator.iter_errors(fields)
        if item.is_partial:
            errors = (e for e in errors if e.kind.name != "required" or e.instance_path)
        faults = (fault for error in errors for fault in explain(error, self._field_names))
        found = (
            item.finding("schema", message, pointer=pointer, hint=hint)
            for pointer, message, hint in islice(faults, MAX_FINDINGS)
        )
        return list(dict.fromkeys(found))

    @cached_property
    def _field_names(self) -> list[str]:
        def names(value: Any) -> Iterator[str]:
            if isinstance(value, dict):
                if isinstance(value.get("properties"), dict):
                    yield from value["properties"]
                value = list(value.values())
            for inner in value if isinstance(value, list) else ():
                yield from names(inner)

        return sorted(set(names(self._documents)))

    def _read(self, file: Path) -> Any:
        path = self._repo.key_of(file)
        try:
            text = read_text(self._repo, path)
            if not text.strip():
                raise SettingsError(f"The schema {path} is empty.", "`{}` allows anything.")
            if file.suffix.lower() in (".yaml", ".yml"):
                return frontmatter.decode(frontmatter.Frontmatter("yaml", text, text, 1))
            document = json_values.decode(text)
        except DiagnosticError as error:
            if not lexists(file):
                raise SettingsError(
                    f"The schema {path} does not exist.",
                    "`cdp-index inspect --suggest FOLDER` drafts one.",
                ) from None
            raise SettingsError(error.message, error.hint) from None
        except frontmatter.FrontmatterError as error:
            message = error.message.replace("frontmatter", "schema", 1)
            raise SettingsError(f"{path}:{error.line}: {message}", error.hint) from None
        except json_values.JsonError as error:
            message = f"{path}:{error.line}: The schema {error.message}."
            raise SettingsError(message, error.hint) from None
        if not isinstance(document, dict | bool):
            raise SettingsError(f"The schema {path} is not an object.", "Write it as {...}.")
        return document

    def _retrieve(self, uri: str) -> Any:
        try:
            self._documents.append(self._read(self._local_file(uri)))
        except SettingsError as error:
            self._refusal = error
            raise
        return self._documents[-1]

    def _local_file(self, uri: str) -> Path:
        from urllib.request import url2pathname

        # Under an `$id`, a relative reference becomes a web address, but means the file next door.
        root = self._documents[0]
        base = str(root.get("$id", "")).rpartition("/")[0] + "/"
        if "://" in base and uri.startswith(base):
            uri = f"{self._file.parent.as_uri()}/{uri.removeprefix(base)}"
        if uri.startswith("file:///") and "%00" not in uri:
            file = Path(url2pathname(uri.removeprefix("file://")))
            if self._repo.holds(file):
                return file
        raise SettingsError(
            f"The schema {self._repo.key_of(self._file)} refers to {shown(uri)}, which is outside"
            " the repository.",
            "Copy that schema in, and refer to it by a relative path.",
        )

    def _unusable(self, error: Exception) -> SettingsError:
        cause, hint = str(error).partition("\n")[0][:300], "Correct the schema."
        if place := getattr(error, "instance_path", None):
            cause = f"at /{'/'.join(map(str, place))[:200]}, {cause}"
        cause = cause.replace("under any of the schemas listed in the 'anyOf' keyword", "there")
        if cause.endswith('is not a "regex"'):
            hint = (
                "Patterns have no look-around and no back-references; `not` and `allOf` can help."
            )
        path = self._repo.key_of(self._file)
        return SettingsError(f"The schema {path} cannot be used: {cause}.", hint)


def subject(pointer: Pointer) -> str:
    """Name the value at `pointer` as filters do."""
    name = ".".join(map(str, pointer))
    return (
        f"The field {name if name.isprintable() else shown(name)}"[:200] if pointer else "The item"
    )


def explain(error: Any, known: Sequence[str]) -> Iterator[tuple[Pointer, str, str]]:
    """Yield a pointer, message and hint for each fault. `known` has the schema's field names."""
    pointer, keyword, value = error.instance_path, error.kind.name, error.instance
    if keyword == "required":
        name = error.kind.property
        yield pointer, f"{subject([*pointer, name])} is required, and is missing.", ""
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        for name in error.kind.unexpected[:20]:
            hint = nearest(name, set(known) - set(value)) or "Remove it, or add it to the schema."
            yield [*pointer, name], f"{subject([*pointer, name])} is not in the schema.", hint
    elif keyword == "falseSchema":
        yield pointer, f"{subject(pointer)} is not allowed.", ""
    elif len(close := _plausible(error)) == 1:
        for inner in close[0]:
            yield from explain(inner, known)
    elif must := _must(error):
        verb = f"is {shown(value)}, but must" if pointer else "must"
        yield pointer, f"{subject(pointer)} {verb} {must}.", _hint(error)
    else:
        cause = " ".join(error.message.split())
        cause = cause if len(cause) <= 200 else f"{cause[:80]}...{cause[-100:]}"
        yield pointer, f"{subject(pointer)} breaks `{keyword}`: {cause}.", ""


def _plausible(error: Any) -> list[Any]:
    """Return the errors of each failed alternative that at least has the value's type."""
    if error.kind.name not in ("anyOf", "oneOf") or not all(error.kind.context):
        return []
    return [
        branch
        for branch in error.kind.context
        if not any(e.kind.name == "type" and e.instance_path == error.instance_path for e in branch)
    ]


def _must(error: Any) -> str:
    keyword = error.kind.name
    if keyword == "type":
        return f"be of type {' or '.join(error.kind.types)}"
    if keyword == "enum":
        return f"be one of {listed(error.kind.options)}"
    if keyword == "required":
        return f"have {shown(error.kind.property)}"
    if keyword in ("anyOf", "oneOf"):
        if not all(error.kind.context):
            return "fit only one of the schema's `oneOf`"
        musts = [_alternative(branch[0], error) for branch in error.kind.context[:6]]
        more = ", or fit a later alternative" if len(error.kind.context) > 6 else ""
        return ", or ".join(dict.fromkeys(musts))[:400] + more
    return _MUST[keyword].format(shown(error.kind.value)) if keyword in _MUST else ""


def _alternative(error: Any, parent: Any) -> str:
    must = _must(error) or f"pass `{error.kind.name}`"
    below = ".".join(map(str, error.instance_path[len(parent.instance_path) :]))
    return f"have its {shown(below)} {must}" if below else must


def _hint(error: Any) -> str:
    keyword, value = error.kind.name, error.instance
    if keyword == "enum" and isinstance(value, str):
        return nearest(value, (each for each in error.kind.options[:200] if isinstance(each, str)))
    if keyword != "type" or value is None or isinstance(value, list | dict):
        return ""
    if "array" in error.kind.types:
        return "Put it in square brackets."
    return "Put it in quotes." if "string" in error.kind.types else ""


class _Node(msgspec.Struct, eq=False):
    """A subschema, with those that it applies to the same value and to that value's parts."""

    same: list["_Node"] = []
    named: dict[str | int, "_Node"] = {}
    rest: list["_Node"] = []
    every: list["_Node"] = []
    size: int = 1


class References:
    """The graph below `root`, a resolved reference. Raises ValueError for a loop or explosion."""

    def __init__(self, root: Any) -> None:
        self._root = _Node()
        self._targets: dict[_Key, _Node] = {}
        self._pending = [(self._root, root.contents, root.resolver)]
        while self._pending:
            self._fill(*self._pending.pop(), (), 0)

    def runs_away(self, value: Any) -> bool:
        """Say whether alternatives that recurse would multiply, level by level, in `value`."""
        if not self._targets or not _is_deeper(value, 2):
            return False
        totals: dict[tuple[_Node, int], int] = {}

        def steps(node: _Node, value: Any) -> int:
            if not isinstance(value, dict | list):
                return 0
            if (node, id(value)) not in totals:
                total = 1 + sum(steps(each, value) for each in node.same)
                for key, part in _entries(value):
                    own = [node.named[key]] if key in node.named else node.rest
                    total += sum(steps(each, part) for each in (*own, *node.every))
                totals[node, id(value)] = total
            return totals[node, id(value)]

        try:
            return steps(self._root, value) - len(totals) > MAX_REPEATS
        except RecursionError:
            return True

    def _fill(
        self, node: _Node, schema: Any, resolver: Any, trail: tuple[_Key, ...], depth: int
    ) -> _Node:
        if not isinstance(schema, dict):
            return node
        if depth > MAX_CHAIN:
            raise ValueError(f"its `$ref`s nest more than {MAX_CHAIN} deep")
        for keyword, key, child, inner in _children(schema, resolver):
            if keyword in _SAME:
                node.same.append(self._fill(_Node(), child, inner, trail, depth + 1))
                continue
            self._pending.append((part := _Node(), child, inner))
            if keyword in _NAMED:
                node.named[key] = part
            else:
                (node.rest if keyword in _REST else node.every).append(part)
        for keyword in ("$ref", "$dynamicRef"):
            if isinstance(reference := schema.get(keyword), str):
                node.same.append(self._follow(reference, resolver, trail, depth + 1))
        node.size += sum(each.size for each in node.same)
        if node.size > MAX_SUBSCHEMAS:
            raise ValueError(f"it applies more than {MAX_SUBSCHEMAS:,} subschemas to one value")
        return node

    def _follow(self, reference: str, resolver: Any, trail: tuple[_Key, ...], depth: int) -> _Node:
        key = resolver.base_uri, reference
        if key in trail:
            raise ValueError(f"the `$ref` {reference[:80]!r} leads back to itself")
        if key not in self._targets:
            if len(self._targets) >= MAX_TARGETS:
                raise ValueError(f"it has more than {MAX_TARGETS:,} different `$ref`s")
            to = resolver.lookup(reference)
            self._targets[key] = self._fill(_Node(), to.contents, to.resolver, (*trail, key), depth)
        return self._targets[key]


def _children(schema: dict[str, Any], resolver: Any) -> Iterator[tuple[str, Any, Any, Any]]:
    """Yield each subschema after its keyword and key, with the resolver of its references."""
    for keyword, value in schema.items():
        if keyword in (*_SAME, *_NAMED, *_REST, *_EVERY):
            is_several = keyword in _MAPS or isinstance(value, list)
            for key, child in _entries(value if is_several else [value]):
                if isinstance(child, dict):
                    base = child.get("$id")
                    inner = resolver.lookup(base).resolver if isinstance(base, str) else resolver
                    yield keyword, key, child, inner


def _entries(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def _is_deeper(value: Any, levels: int) -> bool:
    parts = (part for _, part in _entries(value) if isinstance(part, dict | list))
    return any(levels == 1 or _is_deeper(part, levels - 1) for part in parts)
