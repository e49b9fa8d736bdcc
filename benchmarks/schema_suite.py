"""The required cases of the JSON Schema Test Suite, through the path that `check` takes.

Usage: python benchmarks/schema_suite.py DATA, where DATA holds json-schema-suite/.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import jsonschema_rs
from harness import new_repository

from cdp_index.errors import SettingsError
from cdp_index.knowledge.collections.checks.schemas import Schema
from cdp_index.knowledge.collections.items import Item, Origin
from cdp_index.store.repo.root import find_repository

ITEM = Item(collection="suite", id="case", metadata={}, body="", origin=Origin("case.md"))
# Where the suite expects its remotes/ folder to be served.
REMOTE = "http://localhost:1234/"


def needs_remote(schema):
    """Ask the bare library, so that no refusal of ours can excuse itself."""
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except ValueError as error:
        return REMOTE in str(error)
    return False


def outcomes(repo, group):
    file = repo.root / "schema.json"
    file.write_text(json.dumps(group["schema"]), "utf-8")
    try:
        schema = Schema(repo, file)
    except SettingsError as error:
        is_remote = needs_remote(group["schema"])
        return ["remote" if is_remote else f"refused: {error}"] * len(group["tests"])
    return [
        "passed" if (not schema.check(ITEM, case["data"])) == case["valid"] else "failed"
        for case in group["tests"]
    ]


def main():
    folder = Path(sys.argv[1]) / "json-schema-suite" / "tests" / "draft2020-12"
    totals = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        repo = find_repository(new_repository(Path(scratch)))
        for file in sorted(folder.glob("*.json")):
            for group in json.loads(file.read_text("utf-8")):
                found = outcomes(repo, group)
                totals.update(found)
                for outcome in set(found) - {"passed", "remote"}:
                    print(f"{file.name}: {group['description']}: {outcome}")
    remote = totals.pop("remote", 0)
    print(f"{totals['passed']} of {totals.total()} pass; {remote} more need a remote schema")
    sys.exit(totals["passed"] != totals.total() or not totals)


if __name__ == "__main__":
    main()
