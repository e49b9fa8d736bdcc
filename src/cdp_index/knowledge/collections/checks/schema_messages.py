"""A validator's errors, as sentences about fields."""

from collections.abc import Iterator, Sequence
from typing import Any

from cdp_index.knowledge.collections.checks.kinds.base import listed, nearest, shown
from cdp_index.knowledge.collections.items import Pointer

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
