"""Whether a hit shows the answer, with no model: python benchmarks/passages.py DATA_FOLDER."""

import argparse
import re
import tempfile
from pathlib import Path

from harness import new_repository, unpack
from quality import read_records, write_corpus

import cdp_index

FIRST = 3
HELD = 0.8


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def holds(text, answer):
    return len(words(text) & words(answer)) >= HELD * len(words(answer))


def answers(data, scratch):
    """Of the queries whose page has a passage with the answer's words, count those shown one."""
    paths = write_corpus(data, folder := new_repository(scratch / data.name))
    rows = [row.split("\t") for row in (data / "qrels.tsv").read_text("utf-8").splitlines()[1:]]
    page = {query: paths[document] for query, document, _ in rows}
    texts = "SELECT text FROM passages JOIN knowledge_items AS item ON item.num = item_num"
    shown = []
    with cdp_index.open(folder) as kb:
        for query in read_records(data / "queries.jsonl"):
            answer = query["metadata"]["answer"]
            own = kb.sql(f"{texts} WHERE path = ?", [page[query["_id"]]]).rows
            if any(holds(text, answer) for (text,) in own):
                hits = kb.search(query["text"], FIRST, "lexical").hits
                shown.append(any(holds(hit.text, answer) for hit in hits))
    print(f"{data.name}: the answer is shown for {sum(shown)} of {len(shown)}")


def decisions(folder):
    """Ask for each decision record by its title, and count those that show their Decision."""
    with cdp_index.open(folder) as kb:
        records = kb.sql(
            """
            SELECT path, title FROM knowledge_items AS item WHERE type = 'decision' AND EXISTS (
                SELECT 1 FROM passages WHERE item_num = item.num AND heading LIKE '% > Decision'
            )
            """
        ).rows
        shown = [
            hit.heading.endswith("Decision")
            for path, title in records
            for hit in kb.search(f"what did we settle on for {title}", 1, "lexical", path=path).hits
        ]
    print(f"{folder.name}: the decision is shown for {sum(shown)} of {len(shown)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("adr-govuk-aws", "adr-moj"):
            decisions(unpack(data, name, Path(scratch)))
        answers(data / "aws-docs", Path(scratch))


if __name__ == "__main__":
    main()
