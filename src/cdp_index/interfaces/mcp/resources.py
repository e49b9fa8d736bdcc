"""Memory as resources, which a user can attach to a conversation."""

from typing import get_args

from mcp import MCPError, types

from cdp_index.api import KnowledgeBase
from cdp_index.interfaces.mcp.replies import reply
from cdp_index.knowledge.memory.events import AtomType

MAX_ATOMS = 50
_MIME_TYPE = "application/json"
_PREFIX = "cdp-index://memory/"
_TYPES: dict[str, str | None] = {"recent": None} | {name: name for name in get_args(AtomType)}

RESOURCES = [
    types.Resource(
        name=f"memory/{name}",
        uri=_PREFIX + name,
        description=f"The newest active atoms of {f'the type {type}' if type else 'any type'}",
        mime_type=_MIME_TYPE,
    )
    for name, type in _TYPES.items()
]


def read_resource(kb: KnowledgeBase, uri: str) -> types.ReadResourceResult:
    """Return the atoms that `uri` names, as `memory list --json` does."""
    name = uri.removeprefix(_PREFIX)
    if name == uri or name not in _TYPES:
        raise MCPError(
            types.INVALID_PARAMS,
            f"There is no such resource. After {_PREFIX} comes one of: {', '.join(_TYPES)}.",
        )
    atoms = kb.memory.list(type=_TYPES[name], limit=MAX_ATOMS + 1)
    more = {"truncated": True} if atoms[MAX_ATOMS:] else {}
    _, text = reply({"atoms": atoms[:MAX_ATOMS]} | more)
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, mime_type=_MIME_TYPE, text=text)]
    )
