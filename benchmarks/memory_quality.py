"""How well search finds atoms: python benchmarks/memory_quality.py DATA_FOLDER.

The folder holds factconsolidation, atom-retrieval and scifact (for off-topic questions).
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import new_repository
from quality import read_records

import cdp_index


def answers(hits, question):
    """Say if a hit's leading text holds the answer. Text under `conflicts` does not count."""
    return any(each.lower() in hit.text.lower() for hit in hits for each in question["answers"])


def consolidation(data, scratch):
    """Write bare facts in order, and ask with no model."""
    with cdp_index.open(new_repository(scratch / data.name)) as kb:
        for fact in read_records(data / "facts-6k.jsonl"):
            kb.memory.remember(fact["text"])
        for label, name, depth in (("single-hop first", "sh", 1), ("multi-hop in ten", "mh", 10)):
            questions = read_records(data / f"questions-{name}-6k.jsonl")
            right = [
                answers(kb.search(each["question"], mode="lexical").hits[:depth], each)
                for each in questions
            ]
            print(f"{data.name} {label}: {sum(right)} of {len(right)}", flush=True)


def write_suite(kb, fixtures):
    """Remember each fixture, retire the rejected ones, and return atom ids by fixture id."""
    ids = {}
    for each in fixtures:
        ids[each["id"]] = kb.memory.remember(
            each["content"],
            each["title"],
            type=each["category"],
            tags=each.get("tags"),
            reasoning=each.get("reasoning"),
        ).id
        if each.get("status") == "rejected":
            kb.memory.retire(ids[each["id"]])
    return ids


def suite(path, off_topic, scratch, modes):
    """Print recall@3, and how often on-topic and off-topic questions are not confident."""
    content = json.loads(path.read_bytes())
    cases = [case for case in content["cases"] if case["expectedItemIds"]]
    with cdp_index.open(new_repository(scratch / path.stem)) as kb:
        ids = write_suite(kb, content["fixtures"])
        kb.build(embed="auto" in modes)
        for mode in modes:
            recall = with_rivals = doubted = 0
            for case in cases:
                found = kb.search(case["query"], mode=mode)
                if found.mode != mode:
                    raise SystemExit(found.notice)
                wanted = {ids[each] for each in case["expectedItemIds"]}
                leaders = {hit.id for hit in found.hits[:3]}
                rivals = {side.id for hit in found.hits[:3] for side in hit.conflicts}
                recall += len(wanted & leaders) / len(wanted)
                with_rivals += len(wanted & (leaders | rivals)) / len(wanted)
                doubted += not found.confident
            refused = sum(not kb.search(text, mode=mode).confident for text in off_topic)
            print(
                f"{path.stem} {mode}: recall@3 {recall / len(cases):.3f}"
                f" ({with_rivals / len(cases):.3f} counting conflicts); not confident for"
                f" {doubted / len(cases):.1%} on topic, {refused / len(off_topic):.1%} off topic",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--no-embed", action="store_true", help="measure lexical search only")
    options = parser.parse_args()
    modes = ["lexical"] if options.no_embed else ["lexical", "auto"]
    off_topic = [each["text"] for each in read_records(options.data / "scifact/queries.jsonl")]
    with tempfile.TemporaryDirectory() as scratch:
        consolidation(options.data / "factconsolidation", Path(scratch))
        for path in sorted((options.data / "atom-retrieval").glob("*-suite.json")):
            suite(path, off_topic, Path(scratch), modes)


if __name__ == "__main__":
    main()
