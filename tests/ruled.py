"""A collection called notes, read by its storage and put to its rules."""

import json

from cdp_index.knowledge.collections.catalog import declared
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.knowledge.collections.files import list_files
from cdp_index.knowledge.collections.items import Item
from cdp_index.knowledge.collections.storage import Collection
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import find_repository


def note(body="", **fields):
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return f"---\n{lines}---\n{body}"


def rules_of(repo, settings, schema=None):
    repo.write("knowledge.json", json.dumps({"version": 1, "collections": {"notes": settings}}))
    root = find_repository(repo.path)
    return Rules(declared(root, [Projects(root, []).root])[0], schema)


def findings(repo, files, settings, schema=None):
    for name, text in files.items():
        repo.write(f"notes/{name}", text)
    rules = rules_of(repo, settings, schema)
    items = [each for each in Collection(rules.declared).items() if isinstance(each, Item)]
    listed = list_files(rules.declared.repo, "notes")
    found = [fault for item in items for fault in rules.check_item(item)]
    return sorted(found + rules.check_set(items, listed, {"people": ["editor"]}.__getitem__))
