"""Facts about the Python API, spelled alike on every version of Python."""

import ast
import inspect
import sys
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Protocol, Union, get_args, get_origin, get_type_hints

import msgspec
from surface.compare import REQUIRED

import cdp_index
from cdp_index import public

EXPORTED = {name: getattr(public, name) for name in public.__all__}
# The classes that users make. Every other one comes from a call.
MADE_BY_USERS = {
    "Citation", "Evidence", "HashEmbedder", "NewEntity", "NewMember", "NewObservation",
    "NewRelationship",
}  # fmt: skip
# A member whose docstring starts like this is not promised.
INTERNAL = "Internal:"
# Drift's own notes on what was cited.
OPAQUE = {"Evidence .seen", "Evidence() seen="}


def calls():
    """Yield the exported names, and each method that they lead to."""
    for name, value in EXPORTED.items():
        if not isinstance(value, type):
            yield from signature(name, value)
            continue
        yield name, "class"
        if name in MADE_BY_USERS:
            yield from signature(f"{name}()", value)
        if Protocol in value.__bases__:
            # Users implement it, so a new member would break their classes.
            for member in (*vars(value), *get_type_hints(value)):
                if member[0] != "_":
                    yield f"{name} {member}", f"member{REQUIRED}"
        if not issubclass(value, Exception):
            yield from members("kb" if value is cdp_index.KnowledgeBase else name, value)


def records():
    """Yield the fields of each exported result, which are also its JSON."""
    for name, value in EXPORTED.items():
        if _is_record(value):
            yield from fields(name, value)


def members(key, owner):
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        is_protocol = name in ("__enter__", "__exit__")
        if (name[0] == "_" and not is_protocol) or (member.__doc__ or "").startswith(INTERNAL):
            continue
        if is_protocol:
            yield f"{key}.{name}", "function"
        elif inspect.isfunction(member):
            yield from signature(f"{key}.{name}", member)
        elif isinstance(member, property | cached_property):
            kind = hints(member.fget if isinstance(member, property) else member.func)["return"]
            if _is_service(kind):
                yield f"{key}.{name}", "group"
                yield from members(f"{key}.{name}", kind)
            else:
                yield from typed(f"{key}.{name}", kind)
    if not _is_record(owner):
        for name, kind in get_type_hints(owner).items():
            if name[0] != "_":
                yield from typed(f"{key}.{name}", kind)


def signature(key, function):
    is_class = isinstance(function, type)
    kinds = hints(function.__init__ if is_class and not _is_record(function) else function)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    yield key, "function"
    for number, each in enumerate(parameters, 1):
        assert each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY), f"{key} hides {each}"
        ending = REQUIRED if each.default is each.empty else f" = {_default(each.default)}"
        yield from typed(f"{key} {each.name}=", kinds[each.name], ending)
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{key} {each.name}= position", str(number)
    if not is_class:
        yield from typed(f"{key} ->", kinds["return"])


def fields(key, record, within=()):
    omits = record.__struct_config__.omit_defaults
    for field in msgspec.structs.fields(record):
        ending = ", left out of JSON if unset" if omits and not field.required else ""
        if field.encode_name != field.name:
            ending += f", {field.encode_name} in JSON"
        yield from typed(f"{key} .{field.name}", field.type, ending, (*within, record))


def typed(key, kind, ending="", within=()):
    """Yield a type, its choices, and the fields of any record in it that has no public name."""
    choices, unnamed = [], []
    yield key, _spell(kind, choices, unnamed) + ending
    if choices:
        yield f"{key} choices", " ".join(sorted(set(map(str, choices))))
    for record in () if key in OPAQUE else unnamed:
        if record not in within:
            tag = record.__struct_config__.tag
            yield from fields(f"{key} ({tag})" if tag else key, record, within)


def hints(function):
    return get_type_hints(function, _names_in(function.__module__))


@cache
def _names_in(module_name):
    """Return a module's names, with those that it imports only for a type checker."""
    module = sys.modules[module_name]
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(node.body, []), module_name, "exec"), names)
    return names


def _spell(kind, choices, unnamed):
    def each(kinds):
        return [_spell(one, choices, unnamed) for one in kinds]

    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, list):
        return f"[{', '.join(each(kind))}]"
    if origin is Annotated:
        return _spell(arguments[0], choices, unnamed)
    if origin is Literal:
        choices += arguments
        return type(arguments[0]).__name__
    if origin in (Union, UnionType):
        return " | ".join(sorted(set(each(arguments)), key=lambda name: (name == "None", name)))
    if _is_array(origin or kind):
        return "ndarray"
    if origin:
        return f"{origin.__name__}[{', '.join(each(arguments))}]"
    if _is_record(kind) and EXPORTED.get(kind.__name__) is not kind:
        unnamed.append(kind)
        return "record"
    return {NoneType: "None", None: "None", ...: "...", Any: "Any"}.get(kind) or kind.__name__


def _default(value):
    # A record's default of [] or {} shows as a factory, which has no stable spelling.
    return repr(value) if isinstance(value, str | int | float | tuple | None) else "empty"


def _is_array(kind):
    # NumPy's releases spell an array's parameters differently.
    return getattr(kind, "__module__", "").startswith("numpy")


def _is_record(kind):
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _is_service(kind):
    return isinstance(kind, type) and kind.__module__.startswith("cdp_index.")
