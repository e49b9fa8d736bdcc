"""Search quality (nDCG@10) on BEIR-format sets: python benchmarks/quality.py DATA_FOLDER."""

import argparse
import json
import math
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import cdp_index
from cdp_index.answers.search.results import Mode


def read_records(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_corpus(data: Path, folder: Path) -> dict[str, str]:
    """Write each document as Markdown, under a name that gives no hint. Return paths by id."""
    paths = {}
    for number, document in enumerate(read_records(data / "corpus.jsonl")):
        paths[document["_id"]] = name = f"doc{number:06}.md"
        title = json.dumps(document["title"], ensure_ascii=False)
        (folder / name).write_bytes(f"---\ntitle: {title}\n---\n{document['text']}".encode())
    return paths


def read_questions(data: Path, paths: dict[str, str]) -> list[tuple[str, set[str]]]:
    relevant = defaultdict(set)
    for row in (data / "qrels.tsv").read_text("utf-8").splitlines()[1:]:
        question, document, grade = row.split("\t")
        if int(grade) > 0:
            relevant[question].add(paths[document])
    questions = read_records(data / "queries.jsonl")
    return [(each["text"], relevant[each["_id"]]) for each in questions if each["_id"] in relevant]


def measure(kb: cdp_index.KnowledgeBase, questions: list[tuple[str, set[str]]], mode: Mode) -> str:
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    total, confident, pending = 0.0, 0, 0
    for text, relevant in questions:
        found = kb.search(text, mode=mode)
        if found.mode != mode:
            raise SystemExit(found.notice)
        gained = sum(gains[rank] for rank, hit in enumerate(found.hits) if hit.path in relevant)
        total += gained / sum(gains[: len(relevant)])
        confident, pending = confident + found.confident, found.pending
    count = len(questions)
    return f"{mode}: {total / count:.3f} ({confident / count:.0%} confident, {pending} pending)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set, or a folder of sets")
    parser.add_argument("--no-embed", action="store_true", help="measure lexical search only")
    parser.add_argument("--keep", type=Path, help="work here, so that a later run reuses vectors")
    parser.add_argument("--embedding", type=json.loads, help="that section of the settings")
    options = parser.parse_args()
    sets = sorted(path.parent for path in options.data.glob("**/qrels.tsv"))
    if not sets:
        parser.error(f"{options.data} holds no qrels.tsv")
    with tempfile.TemporaryDirectory() as scratch:
        for data in sets:
            folder = (options.keep or Path(scratch)) / data.name
            folder.mkdir(parents=True, exist_ok=True)
            # In a repository the vector cache stays inside the folder, and goes with it.
            subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
            questions = read_questions(data, write_corpus(data, folder))
            if options.embedding:
                (folder / "knowledge.json").write_text(json.dumps({"embedding": options.embedding}))
            with cdp_index.open(folder) as kb:
                kb.trust.approve(kb.trust.pending())
                kb.build(embed=False)
                print(data.name, measure(kb, questions, "lexical"), flush=True)
                if not options.no_embed:
                    kb.build(embed=True)
                    print(data.name, measure(kb, questions, "auto"), flush=True)
                kb.trust.revoke()


if __name__ == "__main__":
    main()
