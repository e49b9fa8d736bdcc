"""Corrections in notes as agents write them: python benchmarks/natural_memory.py DATA_FOLDER.

The folder holds natural-memory and atom-retrieval. The thresholds of `similar` and `later` were
chosen on natural-memory's first project and on retrieval-suite, so each project is reported apart.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import CLI, new_repository
from hooks import run
from memory_quality import write_suite
from quality import read_records

import cdp_index


def show(label, results):
    for row, passed in results.items():
        share = sum(passed) / len(passed)
        print(f"{label}: {row}: {share:.2f} ({sum(passed)} of {len(passed)})", flush=True)


def carried(hits):
    """Return the ids of the hits, and of every note that travels with one."""
    return {note.id for hit in hits for note in (hit, *hit.later, *hit.conflicts)}


def write(kb, notes, results):
    """Write every old note and then every new one, and return the ids of each pair."""
    olds = [kb.memory.remember(note["old"]) for note in notes]
    news = [kb.memory.remember(note["new"]) for note in notes]
    results["a note on a new subject is offered any"] += [bool(old.similar) for old in olds]
    for note, old, new in zip(notes, olds, news, strict=True):
        if note["label"] == "replace":
            found = old.id in {each.id for each in new.similar}
            results["the corrected note is in `similar`"].append(found)
    return [(old.id, new.id) for old, new in zip(olds, news, strict=True)]


def ask(kb, mode, note, old, new, results):
    hits = kb.search(note["question"], mode=mode).hits
    order = [hit.id for hit in hits]
    if note["label"] == "coexist":
        results["both hold: the answer ranks first of the two"].append(
            old in order and new not in order[: order.index(old)]
        )
    if note["label"] == "replace":
        if old in (first := carried(hits[:3])):
            results["stale in three hits: so is its correction"].append(new in first)
        for budget in (1500, 300):
            if old in (text := kb.context(note["question"], budget).text):
                results[f"stale in a pack of {budget}: so is its correction"].append(new in text)


def prompt(folder, note, old, new, results):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": note["question"], "session_id": old}
    if old in (text := run([*CLI, "hook", "claude-code"], folder, event)):
        results["stale in a hook: so is its correction"].append(new in text)


def natural(folder, notes, mode):
    results = defaultdict(list)
    with cdp_index.open(new_repository(folder)) as kb:
        if mode == "auto":
            kb.embed(["This loads the model, as a server's first search does."])
        else:
            (folder / "knowledge.json").write_text('{"embedding": {"enabled": false}}')
        for note, (old, new) in zip(notes, write(kb, notes, results), strict=True):
            ask(kb, mode, note, old, new, results)
            if mode == "lexical" and note["label"] == "replace":
                prompt(folder, note, old, new, results)
    return results


def noise(path, folder):
    """Nothing here corrects anything, so each `later` costs a reader attention."""
    content = json.loads(path.read_bytes())
    with cdp_index.open(new_repository(folder)) as kb:
        write_suite(kb, content["fixtures"])
        found = (kb.search(case["query"], mode="lexical") for case in content["cases"])
        return {"hits that carry `later`": [bool(hit.later) for each in found for hit in each.hits]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--modes", nargs="*", default=["lexical", "auto"])
    given = parser.parse_args()
    projects = defaultdict(list)
    for note in read_records(given.data / "natural-memory/notes.jsonl"):
        projects[note["project"]].append(note)
    with tempfile.TemporaryDirectory() as scratch:
        for mode in given.modes:
            for name, notes in projects.items():
                show(f"{name} {mode}", natural(Path(scratch, name + mode), notes, mode))
        for path in sorted(given.data.glob("atom-retrieval/*-suite.json")):
            show(path.stem, noise(path, Path(scratch, path.stem)))


if __name__ == "__main__":
    main()
