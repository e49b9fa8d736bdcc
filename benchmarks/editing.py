"""Does `item update` of one key change only that key's lines, in every file of real trees?

Usage: python benchmarks/editing.py DATA [TREE...]
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import unpack

import cdp_index

TREES = ("md-eips", "md-dendron", "md-rust-blog")
VALUE = "Edited: a new value"


def only_that_key(before, after, key):
    """Judge by lines alone, without the product's parsers."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    [at] = [number for number, line in enumerate(new) if VALUE.encode() in line]
    if key is None:
        return new[3:] == old
    tail = len(old) - (len(new) - at - 1)
    starts = re.compile(rb"""\s*["']?%s["']?\s*[:=]""" % re.escape(key[-1].encode()))
    return (
        old[:at] == new[:at]
        and old[tail:] == new[at + 1 :]
        and bool(starts.match(old[at]) and starts.match(new[at]))
        and all(line[:1] in b" \t-]\r\n" for line in old[at + 1 : tail])
    )


def leaves(fields):
    """Yield the path to each value that is not itself a mapping."""
    for key, value in fields.items():
        if isinstance(value, dict) and value:
            yield from ((key, *inner) for inner in leaves(value))
        else:
            yield (key,)


def measure(folder):
    """Update each file's keys in rotation, so that every shape of value is met."""
    (folder / "knowledge.json").write_text(json.dumps({"collections": {"all": {"path": "."}}}))
    outcomes = Counter()
    with cdp_index.open(folder, audience="restricted") as kb:
        listed = kb.collections.list_items("all")
        outcomes["unreadable"] = len(listed.problems)
        for number, item in enumerate(listed.items):
            keys = list(leaves(item.attributes))
            key = keys[number % len(keys)] if keys else None
            before = (folder / item.path).read_bytes()
            try:
                kb.collections.update_item(f"all/{item.id}", {".".join(key or ["title"]): VALUE})
                kept = only_that_key(before, (folder / item.path).read_bytes(), key)
                outcome = "only that key" if kept else "MORE CHANGED"
            except cdp_index.CdpIndexError as error:
                outcome = f"refused ({error.code})"
            outcomes[outcome] += 1
            if outcome != "only that key":
                print(f"  {item.path}: {key}: {outcome}")
    return dict(outcomes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or TREES:
            print(name, measure(unpack(Path(sys.argv[1]), name, Path(scratch))), flush=True)
