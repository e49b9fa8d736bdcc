"""Extraction's F1 on a seeded sample of conll04's test sentences, with any configured model.

    python benchmarks/extraction.py DATA SETTINGS [--sample 50] [--seed 1] [--minutes 20]

DATA holds conll04/. SETTINGS is a knowledge.json whose `ai` names the model. Naming it here
is your consent to call that server.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness import new_repository

import cdp_index

ENTITIES = {"Peop": "person", "Loc": "location", "Org": "organization", "Other": "other"}
RELATIONS = {
    "Work_For": "work_for",
    "Kill": "kill",
    "OrgBased_In": "organization_based_in",
    "Live_In": "live_in",
    "Located_In": "located_in",
}


def gold(sentence):
    """Return a sentence's entities and relations. A name counts once, in any letter case."""
    spans = []
    for token, tag in zip(sentence["tokens"], sentence["tags"], strict=True):
        if tag[0] in "BU":
            spans.append(([token], ENTITIES[tag[2:]]))
        elif tag[0] in "IL":
            spans[-1][0].append(token)
    entities = [(" ".join(tokens).lower(), kind) for tokens, kind in spans]
    relations = {
        (entities[each["head"]][0], RELATIONS[each["type"]], entities[each["tail"]][0])
        for each in sentence["relations"]
    }
    return set(entities), relations


def predicted(kb, sentence, tally):
    """Return what the product would store. A reply that it refuses finds nothing."""
    try:
        found = kb.ai.extract_text(" ".join(sentence["tokens"]), dry_run=True)
    except cdp_index.ModelOutageError:
        raise
    except cdp_index.ModelError:
        tally["unusable replies"] += 1
        return set(), set()
    tally["rejected proposals"] += found.rejected
    return (
        {(each.name.lower(), each.type) for each in found.entities},
        {(each.source.lower(), each.type, each.target.lower()) for each in found.relationships},
    )


def score(kb, sentences, minutes):
    """Print micro precision, recall and F1 over the sentences that fit in the time."""
    tally, counts = Counter(), {"entities": Counter(), "relations": Counter()}
    end = time.monotonic() + 60 * minutes
    for sentence in sentences:
        if time.monotonic() > end:
            break
        pairs = zip(counts.values(), gold(sentence), predicted(kb, sentence, tally), strict=True)
        for count, true, ours in pairs:
            count.update(right=len(true & ours), ours=len(ours), true=len(true))
        tally["sentences"] += 1
    print(", ".join(f"{number} {name}" for name, number in sorted(tally.items())))
    for name, count in counts.items():
        right, ours, true = count["right"], count["ours"], count["true"]
        print(
            f"{name}: precision {right}/{ours}, recall {right}/{true}, "
            f"F1 {2 * right / max(ours + true, 1):.3f}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("settings", type=Path)
    parser.add_argument("--sample", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after this long")
    given = parser.parse_args()
    sentences = json.loads((given.data / "conll04" / "conll04_test.json").read_text("utf-8"))
    random.Random(given.seed).shuffle(sentences)
    ai = json.loads(given.settings.read_text("utf-8-sig"))["ai"]
    ai |= {"entity_types": [*ENTITIES.values()], "relationship_types": [*RELATIONS.values()]}
    print(f"{ai['model']}, seed {given.seed}")
    with tempfile.TemporaryDirectory() as scratch:
        new_repository(Path(scratch))
        Path(scratch, "knowledge.json").write_text(json.dumps({"ai": ai}))
        with cdp_index.open(scratch) as kb:
            kb.trust.approve(kb.trust.pending())
            try:
                score(kb, sentences[: given.sample], given.minutes)
            finally:
                kb.trust.revoke()


if __name__ == "__main__":
    main()
