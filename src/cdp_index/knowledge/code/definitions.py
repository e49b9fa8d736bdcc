"""Which nodes define something, in each language. The bodies of functions are not entered."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MAX_DEPTH = 60


class Definition(NamedTuple):
    """A definition, which spans `node`, and starts at `first` if it has decorators before it."""

    name: str
    qualified: str
    kind: str
    node: "SgNode"
    first: "SgNode | None"
    # Whether JavaScript attaches it to an object, as in `res.send = function`.
    is_attached: bool = False


def _table(**kinds: str) -> dict[str, str]:
    return {node: kind for kind, nodes in kinds.items() for node in nodes.split()}


# `through` marks the nodes that only hold definitions.
_KINDS = {
    "python": _table(
        function="function_definition",
        class_="class_definition",
        type="type_alias_statement",
        variable="assignment",
        through="expression_statement decorated_definition block if_statement elif_clause"
        " else_clause try_statement except_clause finally_clause with_statement ERROR",
    ),
    "javascript": _table(
        function="function_declaration generator_function_declaration function_signature",
        method="method_definition method_signature abstract_method_signature",
        class_="class_declaration abstract_class_declaration",
        type="interface_declaration type_alias_declaration enum_declaration",
        module="internal_module module",
        field="field_definition public_field_definition property_signature pair",
        variable="variable_declarator assignment_expression",
        member="enum_assignment property_identifier",
        through="export_statement lexical_declaration variable_declaration ambient_declaration"
        " expression_statement object ERROR",
    ),
    "go": _table(
        function="function_declaration",
        method="method_declaration method_elem",
        type="type_spec type_alias",
        field="field_declaration",
        constant="const_spec",
        variable="var_spec",
        through="type_declaration const_declaration var_declaration var_spec_list"
        " field_declaration_list ERROR",
    ),
    "rust": _table(
        function="function_item function_signature_item macro_definition",
        type="struct_item enum_item union_item trait_item type_item associated_type",
        module="mod_item",
        field="field_declaration",
        constant="const_item static_item",
        member="enum_variant",
        impl="impl_item",
        through="foreign_mod_item declaration_list ERROR",
    ),
    "java": _table(
        method="method_declaration constructor_declaration compact_constructor_declaration"
        " annotation_type_element_declaration",
        class_="class_declaration record_declaration",
        type="interface_declaration enum_declaration annotation_type_declaration",
        field="field_declaration constant_declaration formal_parameter",
        member="enum_constant",
        through="enum_body_declarations ERROR",
    ),
}
_NAME_FIELDS = {
    "assignment": "left",
    "assignment_expression": "left",
    "type_alias_statement": "left",
    "field_definition": "property",
    "pair": "key",
}
_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_PATTERNS = {"pattern_list", "tuple_pattern", "list_pattern", "array_pattern", "object_pattern"}
_NAME = re.compile(r"""["']?((?:self\.|(?:module\.)?exports\.)?)([#\w$-]+)["']?(?:\[.*\])?""")
_MEMBER = re.compile(r"[\w$]+(?:\.[\w$]+)*")
# What says where a member is kept, and is no part of its name.
_HOLDER = re.compile(r"^(?:module\.)?exports(?:\.|$)|\.prototype(?=\.|$)")
_TYPE_NAME = re.compile(r"(\w+)\s*(?:[<\[].*)?$", re.S)


def definitions(root: "SgNode", family: str) -> Iterator[Definition]:
    """Yield the definitions under `root`, in the order of the text."""
    found = list(_within(root, _KINDS[family], "", False, 0))
    # Replacing a declared member defines nothing, and must not alter the digest of its name.
    declared = {each.qualified for each in found if not each.is_attached}
    return (each for each in found if not (each.is_attached and each.qualified in declared))


def _within(
    parent: "SgNode", kinds: dict[str, str], scope: str, in_type: bool, depth: int
) -> Iterator[Definition]:
    if depth > _MAX_DEPTH:
        return
    first = None
    for node in parent.named_children():
        syntax = node.kind()
        if syntax in ("decorator", "attribute_item"):
            first = first or node
        if syntax in ("decorator", "attribute_item") or syntax.endswith("comment"):
            continue
        kind = kinds.get(syntax)
        if kind == "through":
            yield from _within(node, kinds, scope, in_type, depth + 1)
        elif kind == "impl" and (body := node.field("body")):
            yield from _within(body, kinds, scope + _owner(node), True, depth + 1)
        elif kind:
            owner = scope + _owner(node.field("receiver")) if kind == "method" else scope
            for name in _names(node, syntax):
                exact = _exact_kind(node, kind, name, in_type)
                yield Definition(name, owner + name, exact, node, first)
                for body in _bodies(node, exact):
                    inner = f"{owner}{name}."
                    yield from _within(body, kinds, inner, kind != "module", depth + 1)
                if name == "__init__":
                    yield from _attributes(node, scope)
            if syntax == "assignment_expression":
                yield from _attached(node, scope, depth)
        first = None


def _attached(node: "SgNode", scope: str, depth: int) -> Iterator[Definition]:
    """Yield the functions and classes that `a.b = c.d = value` attaches to objects."""
    targets, value = _chain(node)
    if value is None:
        return
    is_class = value.kind() == "class"
    for target in filter(_MEMBER.fullmatch, targets):
        path = _HOLDER.sub("", target)
        if is_class or value.kind() in _FUNCTION_VALUES:
            # `module.exports = function send` goes by the function's own name.
            if not (path := path or "".join(each.text() for each in value.field_children("name"))):
                continue
            kind = "class" if is_class else "method" if "." in path else "function"
            yield Definition(path.rpartition(".")[2], scope + path, kind, node, None, True)
        body = value.field("body") if is_class else value if value.kind() == "object" else None
        if body:
            inner = f"{scope}{path}." if path else scope
            for each in _within(body, _KINDS["javascript"], inner, True, depth + 1):
                if each.kind == "method":
                    yield each._replace(is_attached=True)


def _chain(node: "SgNode") -> tuple[list[str], "SgNode | None"]:
    """Return the members that a JavaScript assignment sets, and the value that they get."""
    targets = []
    value: SgNode | None = node
    while value and value.kind() == "assignment_expression":
        targets += [left.text() for left in value.field_children("left")]
        value = value.field("right")
    return [target for target in targets if "." in target], value


def _names(node: "SgNode", syntax: str) -> list[str]:
    if syntax == "property_identifier":
        return [node.text()]
    targets = node.field_children(_NAME_FIELDS.get(syntax, "name")) or [
        name for part in node.field_children("declarator") for name in part.field_children("name")
    ]
    value = node.field("right") if syntax == "assignment" else None
    while value and value.kind() == "assignment":
        targets += value.field_children("left")
        value = value.field("right")
    names = []
    for target in targets:
        if target.kind() == "subscript":
            continue
        for part in target.named_children() if target.kind() in _PATTERNS else [target]:
            found = _NAME.fullmatch((part.field("value") or part).text())
            if found and found[2] != "_":
                names.append(found[2])
    return names


def _exact_kind(node: "SgNode", kind: str, name: str, in_type: bool) -> str:
    if kind in ("variable", "field"):
        value = node.field("value") or node.field("right")
        if value and value.kind() in _FUNCTION_VALUES:
            return "method" if in_type else "function"
        if value and value.kind() == "class":
            return "class"
        if name.isupper():
            return "constant"
        return "field" if in_type else "variable"
    return "method" if kind == "function" and in_type else kind.rstrip("_")


def _bodies(node: "SgNode", kind: str) -> list["SgNode"]:
    if kind in ("function", "method"):
        return []
    if body := node.field("body"):
        # A Java record's components are its fields.
        return [*node.field_children("parameters"), body]
    value = node.field("value") or node.field("type")
    if value and value.kind() in ("as_expression", "satisfies_expression"):
        value = value.child(0)
    if value and value.kind() in ("object", "object_type", "struct_type", "interface_type"):
        return [value]
    return value.field_children("body") if value and kind == "class" else []


def _owner(node: "SgNode | None") -> str:
    """Return `Type.` for a Rust `impl` or a Go receiver."""
    if node and node.kind() == "parameter_list":
        node = next(iter(node.named_children()), None)
    named = node.field("type") if node else None
    found = _TYPE_NAME.search(named.text()) if named else None
    return f"{found[1]}." if found else ""


def _attributes(constructor: "SgNode", scope: str) -> Iterator[Definition]:
    """Yield the fields that a Python `__init__` assigns."""
    body = constructor.field("body")
    for statement in body.named_children() if body else ():
        node = statement.child(0)
        if node and node.kind() == "assignment" and node.text().startswith("self."):
            for name in _names(node, "assignment"):
                yield Definition(name, scope + name, "field", node, None)
