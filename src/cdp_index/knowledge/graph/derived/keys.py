"""Which document a reference means."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any

import apsw

from cdp_index.knowledge.documents.sites import Site
from cdp_index.knowledge.documents.targets import MARKDOWN, document_keys, path_keys
from cdp_index.knowledge.graph.derived.facts import Facts, Target
from cdp_index.store.index.items import stable_id

# A series such as rfc-12.md or 0003-use-sso.md, but no date or version.
_IN_SERIES = re.compile(r"([a-z]*)[-_ ]?0*(\d{1,9})(?![-.]\d)(?:[-_. ]|\Z)")
_CITED_NUMBER = re.compile(r"#?([a-z]*)[-_ ]?0*(\d{1,9})")


def keys_of(
    path: str, title: str, metadata: Mapping[str, Any], is_decision: bool, site: Site
) -> list[str]:
    """Return the keys to store for a document. Its id already says which file it is."""
    keys = [
        key
        for key in document_keys(path, metadata, title, site)[1:]
        if "/" not in key or not key.startswith("name:")
    ]
    folder, _, name = path.rpartition("/")
    if found := _IN_SERIES.match(name.lower()):
        # Files without a prefix are cited by their folder's name: rfcs/0012-x.md is RFC-12.
        series = found[1] or folder.rpartition("/")[2].lower().removesuffix("s")
        prefixes = dict.fromkeys(["", series, "adr" if is_decision else ""])
        keys += [f"number:{folder}/{prefix}-{found[2]}" for prefix in prefixes]
    return keys


def number_keys(source: str, text: str) -> list[str]:
    """Return the key of a sibling that is cited by its number, as `12` or `RFC-0012`."""
    found = _CITED_NUMBER.fullmatch(text.lower())
    return [f"number:{posixpath.dirname(source)}/{found[1]}-{found[2]}"] if found else []


class Documents:
    """Looks keys up, each once. It lasts for one transaction."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self._known: dict[str, tuple[str, list[Target]]] = {}

    def resolve(self, facts: Facts, keys: Iterable[str]) -> Target | None:
        """Return what answers to the first key that anything does: the nearest, if several."""
        for key in keys:
            if key not in self._known:
                self._known[key] = self._look_up(key)
            wanted, found = self._known[key]
            if wanted:
                facts.wants.add(wanted)
            if len(found) == 1:
                return found[0]
            if found:
                return min(found, key=lambda each: _distance(facts.node.path or "", each.path))
        return None

    def _look_up(self, key: str) -> tuple[str, list[Target]]:
        """Return the key to watch, and the documents that answer to `key`."""
        if key.startswith("file:"):
            if not key.lower().endswith(MARKDOWN):
                return "", []
            uuid = stable_id("document", key[5:])
            rows = self._db.execute(
                "SELECT uuid, visibility, path FROM entities WHERE uuid = ?", (uuid,)
            )
            return f"item:{uuid}", [Target(*row) for row in rows]
        # Only the last part of a name is stored.
        stored = f"name:{key.rpartition('/')[2]}" if key[:5] == "name:" and "/" in key else key
        rows = self._db.execute(
            "SELECT uuid, visibility, path FROM graph_keys"
            " CROSS JOIN entities ON id = entity_id WHERE key = ?",
            (stored,),
        )
        return stored, [Target(*row) for row in rows if stored == key or key in path_keys(row[2])]


def _distance(source: str, path: str) -> tuple[int, int, str]:
    shared = posixpath.commonprefix([source, path]).count("/")
    return -shared, path.count("/"), path
