"""Agents' rule files, and the paths that their `paths`, `globs` or `applyTo` give them."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from cdp_index.store.index.view import View

# How the names of agents' notes and rules end.
SUFFIXES = (".md", ".markdown", ".mdx", ".mdc", ".cursorrules", ".windsurfrules", ".clinerules")
_KEYS = ("paths", "globs", "applyto")
_MOST_GLOBS = 200
_LONGEST_GLOB = 300
_RULE_FOLDER = r"(?:^|/)(?:\.\w+/(?:rules|instructions)|\.clinerules)/"
_RULE_NAME = r"(?i)\.(?:mdc|cursorrules|instructions\.md)$"
_INSTRUCTIONS = r"(?i)(?:^|/)(?:(?:claude|agents|gemini)(?:\.\w+)?|copilot-instructions)\.md$"
# A glob is seldom quoted, though YAML takes `*` for an alias and `{` for a mapping.
_BARE_GLOB = r"""(?im)^((?:paths|globs|applyto): +| *- +)([*{].*?) *$"""
_BARE_LIST = r"""(?im)^((?:paths|globs|applyto): +)\[([^"'\n]*\*[^"'\n]*)\] *$"""


def is_rule_file(path: str) -> bool:
    """Say whether the file at `path` is of a kind that may name the paths it applies to."""
    return bool(re.search(_RULE_FOLDER, path) or re.search(_RULE_NAME, path))


def is_instructions(path: str) -> bool:
    """Say whether an agent reads the file at `path` as its instructions."""
    return is_rule_file(path) or bool(re.search(_INSTRUCTIONS, path))


def with_quoted_globs(frontmatter: str) -> str:
    """Return YAML in which the globs that agents accept bare are quoted."""
    for pattern in (_BARE_GLOB, _BARE_LIST):
        frontmatter = re.sub(
            pattern, lambda found: found[1] + msgspec.json.encode(found[2]).decode(), frontmatter
        )
    return frontmatter


def globs_of(fields: Mapping[str, object]) -> list[str]:
    """Return the globs in a rule file's frontmatter, with their braces spelled out."""
    values = [value for key, value in fields.items() if key.lower() in _KEYS]
    entries = [each for value in values for each in (value if isinstance(value, list) else [value])]
    globs = (
        glob.strip().strip("\"'").removeprefix("./")
        for entry in entries
        if isinstance(entry, str)
        for part in re.findall(r"(?:\{[^{}]*\}|[^,\n])+", entry)
        if len(part) <= _LONGEST_GLOB
        for glob in _spelled_out(part)
    )
    return list(dict.fromkeys(filter(None, islice(globs, _MOST_GLOBS))))


def _spelled_out(glob: str) -> Iterator[str]:
    if found := re.search(r"\{([^{}]*)\}", glob):
        for choice in found[1].split(","):
            yield from _spelled_out(glob[: found.start()] + choice.strip() + glob[found.end() :])
    else:
        yield glob


def matching(globs: list[str], path: str, *, is_folder: bool) -> str | None:
    """Return the glob that takes in `path`, read as in .gitignore.

    One that takes in every file says nothing of this one, and does not count.
    """
    found = None
    for glob in globs:
        pattern = glob.removeprefix("!")
        is_inside = is_folder and pattern == glob and glob.startswith(f"{path}/")
        if pattern.strip("*/.") and (is_inside or _matches(pattern, path + "/" * is_folder)):
            found = (found or glob) if pattern == glob else None
    return found


def _matches(glob: str, path: str) -> bool:
    import re2
    from pathspec import GitIgnoreSpec

    try:
        # A clone chooses the glob, so it must not be able to make matching backtrack.
        return GitIgnoreSpec.from_lines([glob], backend="re2").match_file(path)
    except (ValueError, re.error, re2.error):
        return False


def rules_for(view: "View", path: str, *, is_folder: bool) -> Iterator[tuple[str, str, str]]:
    """Yield the id and path of each rule file that applies to `path`, and the glob that says so."""
    rows = view.db.execute(
        f"""
        SELECT item.id, item.path, frontmatter_json FROM documents
        CROSS JOIN knowledge_items AS item ON item.id = documents.item_id
        WHERE (frontmatter_json LIKE '%"paths":%' OR frontmatter_json LIKE '%"globs":%'
               OR frontmatter_json LIKE '%"applyTo":%') AND {view.visible("item")}
        ORDER BY item.path
        """
    )
    for item_id, rule, fields in list(rows):
        # Globs start at the folder that holds `.cursor` or `.claude`.
        folder = re.search(_RULE_FOLDER, rule)
        base = rule[: folder.start() + 1] if folder and folder.start() else ""
        if is_rule_file(rule) and path.startswith(base):
            globs = globs_of(msgspec.json.decode(fields))
            inner = matching(globs, path.removeprefix(base), is_folder=is_folder)
            if glob := inner or (base and matching(globs, path, is_folder=is_folder)):
                yield item_id, rule, glob
