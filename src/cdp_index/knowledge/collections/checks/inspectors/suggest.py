"""Drafting a schema, and checks to try, from the items that exist."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

from cdp_index.knowledge.collections.checks.inspectors.fields import MAX_DEPTH, type_of
from cdp_index.knowledge.collections.items import Item
from cdp_index.knowledge.documents.outline import outline

MAX_CHOICES = 12
# More keys than this are data, such as a map from names to scores, and not fields.
MAX_PROPERTIES = 200
_FEWEST_FOR_A_HABIT = 10
_DAY = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_MOMENT = "^[0-9]{4}-[0-9]{2}-[0-9]{2}([Tt ][0-9]{2}:[0-9]{2}.*)?$"
# These take new values as a matter of course, however few they have today.
_OPEN_ENDED = re.compile(r"(?i)title|name|desc(ription)?|summary|(author|tag|keyword)s?|alias(es)?")
_IDENTIFIERS = ("id", "slug", "uid", "uuid", "permalink")


def draft_schema(items: Sequence[Item], title: str) -> dict[str, Any]:
    """Return a JSON Schema that all of `items` pass. It allows fields that it does not name."""
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    objects = [item.metadata for item in items]
    together = _companions(objects)
    return head | _describe(objects, "", 0) | ({"dependentRequired": together} if together else {})


def candidate_checks(items: Sequence[Item]) -> list[dict[str, Any]]:
    """Return checks that would suit `items`. The caller keeps those that they pass."""
    checks: list[dict[str, Any]] = [
        {"kind": "filesystem_unique_field", "field": field}
        for field in _IDENTIFIERS
        if all(field in item.metadata for item in items)
    ]
    bodies = [outline(item.body, item.body_line, None).headings for item in items]
    # A check that has nothing to judge today would say nothing about these files.
    if all(any(heading.level == 1 for heading in headings) for headings in bodies):
        checks += [{"kind": "markdown_requires_h1"}, {"kind": "markdown_single_h1"}]
        if all("title" in item.metadata for item in items):
            checks.append({"kind": "markdown_title_matches_h1"})
    if any(len(headings) > 1 for headings in bodies):
        checks.append({"kind": "markdown_no_heading_level_jumps"})
    if len(items) >= 3:
        shared = set.intersection(*({each.text for each in headings} for headings in bodies))
        for text in dict.fromkeys(each.text for each in bodies[0] if each.text in shared - {""}):
            checks.append({"kind": "markdown_required_section", "heading": text})
        if any("-" in item.id for item in items):
            checks.append({"kind": "filesystem_name_case", "style": "kebab"})
        elif any("_" in item.id for item in items):
            checks.append({"kind": "filesystem_name_case", "style": "snake"})
    return checks


def _describe(values: list[Any], key: str, depth: int) -> dict[str, Any]:
    by_type: defaultdict[str, list[Any]] = defaultdict(list)
    for value in values:
        by_type[type_of(value)].append(value)
    types = sorted(set(by_type) - ({"integer"} if "number" in by_type else set()))
    # A field that is always empty says nothing about what it is for.
    if types in ([], ["null"]):
        return {}
    rules: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
    if texts := by_type.get("string"):
        if not (dated := _dates(texts)) and set(types) <= {"string", "null"} and _recur(texts, key):
            return rules | {"enum": [*sorted(set(texts)), *([None] if "null" in types else [])]}
        rules |= dated or ({"minLength": 1} if all(texts) else {})
    if depth < MAX_DEPTH:
        entries = [entry for each in by_type.get("array", []) for entry in each]
        if described := _describe(entries, key, depth + 1):
            rules["items"] = described
        rules |= _properties(by_type.get("object", []), depth)
    return rules


def _properties(objects: list[dict[str, Any]], depth: int) -> dict[str, Any]:
    fields: defaultdict[str, list[Any]] = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            fields[key].append(value)
    keys = sorted(fields, key=lambda key: -len(fields[key]))[:MAX_PROPERTIES]
    rules = {
        "required": [key for key in keys if len(fields[key]) == len(objects)],
        "properties": {key: _describe(fields[key], key, depth + 1) for key in keys},
    }
    return {name: rule for name, rule in rules.items() if rule}


def _companions(objects: list[dict[str, Any]]) -> dict[str, list[str]]:
    """Map each optional field that most items have to the others that always come with it.

    A few stubs or index pages would otherwise leave the schema little to require.
    """
    uses = Counter(key for each in objects for key in each)
    common = [
        key
        for key, count in uses.most_common(MAX_PROPERTIES)
        if max(_FEWEST_FOR_A_HABIT, len(objects) / 2) <= count < len(objects)
    ]
    together = {}
    for key in common:
        shared = set.intersection(*(set(each) for each in objects if key in each)) - {key}
        together[key] = [other for other in common if other in shared]
    return {key: others for key, others in together.items() if others}


def _dates(texts: list[str]) -> dict[str, Any]:
    # `format` tells editors, and `pattern` binds validators that take `format` as a remark.
    if all(re.fullmatch(_DAY, text) and _is_day(text) for text in texts):
        return {"format": "date", "pattern": _DAY}
    if all(text.isprintable() and re.fullmatch(_MOMENT, text) for text in texts):
        return {"pattern": _MOMENT}
    return {}


def _is_day(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def _recur(texts: list[str], key: str) -> bool:
    """Say whether the values look like a closed list: few, short, and seldom new."""
    uses = Counter(texts)
    return (
        2 <= len(uses) <= min(MAX_CHOICES, len(texts) // 3)
        and sum(count == 1 for count in uses.values()) <= len(texts) / 10
        and all(0 < len(text) <= 40 and "/" not in text for text in uses)
        and not _OPEN_ENDED.fullmatch(key)
    )
