"""Rates of the dispute detector: python benchmarks/disputes.py DATA_FOLDER [--misses]."""

import argparse
import json
import time
from collections import Counter
from itertools import combinations, takewhile
from pathlib import Path

from cdp_index.knowledge.memory.claims import claims


def read(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def disputed(first: dict[str, str], second: dict[str, str]) -> bool:
    return any(second.get(topic, value) != value for topic, value in first.items())


def report_pairs(name: str, path: Path, misses: bool) -> None:
    total, hits = Counter[str](), Counter[str]()
    for pair in read(path):
        found = disputed(claims(pair["first"]), claims(pair["second"]))
        total[pair["label"]] += 1
        hits[pair["label"]] += found
        if misses and found != (pair["label"] == "replace"):
            print(f"  {pair['label']}: {pair['first']} | {pair['second']}")
    rates = (f"{label} {hits[label]}/{n} ({hits[label] / n:.0%})" for label, n in total.items())
    print(f"{name}: disputed", ", ".join(rates))


def same_frame(first: str, second: str) -> bool:
    """Guess from wording alone that two facts differ only in a closing value.

    The set has no labels for this, so read the misses before trusting the rate.
    """
    aligned = zip(first.split(), second.split(), strict=False)
    shared = [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], aligned)]
    while shared and shared[-1] not in ("is", "of", "by", "to", "for"):
        shared.pop()
    if len(shared) < 3 or first == second:
        return False
    if first.startswith("The ") and shared[1].islower():
        return "is" in shared
    return any(word in ("is", "was", "the") for word in shared[1:])


def report_facts(path: Path, misses: bool) -> None:
    facts = [row["text"] for row in read(path)]
    start = time.perf_counter()
    found = [claims(fact) for fact in facts]
    each = (time.perf_counter() - start) / len(facts)
    counts = Counter[tuple[bool, bool]]()
    for (first, ours), (second, theirs) in combinations(zip(facts, found, strict=True), 2):
        expected, actual = same_frame(first, second), disputed(ours, theirs)
        counts[expected, actual] += 1
        if misses and expected != actual:
            print(f"  {'missed' if expected else 'extra'}: {first} | {second}")
    largest = max(Counter(topic for topics in found for topic in topics).values())
    print(
        f"factconsolidation: disputed {counts[True, True]}/"
        f"{counts[True, True] + counts[True, False]} pairs with one frame and"
        f" {counts[False, True]} others; largest group {largest}; {each * 1e6:.0f} µs a statement"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each wrong answer")
    arguments = parser.parse_args()
    report_facts(arguments.data / "factconsolidation" / "facts-6k.jsonl", arguments.misses)
    report_pairs("memory-pairs", arguments.data / "memory-pairs" / "pairs.jsonl", arguments.misses)
    for path in sorted(Path(__file__).with_name("pairs").glob("*.jsonl")):
        report_pairs(path.stem, path, arguments.misses)


if __name__ == "__main__":
    main()
