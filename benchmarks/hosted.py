"""The Worker against local lexical search: python benchmarks/hosted.py DATA_FOLDER/aws-docs.

It runs on the local runtime, so it needs Node and `make node-tools`.
"""

import argparse
import asyncio
import math
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from harness import new_repository
from mcp import Client
from quality import read_questions, write_corpus

import cdp_index

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from hosting import NO_REUSE, deploy
from loopback.d1 import D1, TOKEN
from serving import BEARER, over_http

CLIENTS = 50


def ndcg(rankings, questions):
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    return sum(
        sum(gains[rank] for rank, path in enumerate(paths) if path in relevant)
        / sum(gains[: len(relevant)])
        for paths, (_, relevant) in zip(rankings, questions, strict=True)
    ) / len(questions)


async def ask(url, texts):
    """Return the paths that one client finds for each question."""
    async with Client(over_http(url, BEARER | NO_REUSE)) as client:
        replies = [await client.call_tool("search", {"query": text}) for text in texts]
    return [[hit["path"] for hit in reply.structured_content["hits"]] for reply in replies]


async def crowd(url, texts):
    """Share the questions among clients that connect at once, and return their failures."""
    clients = (ask(url, texts[start::CLIENTS]) for start in range(CLIENTS))
    results = await asyncio.gather(*clients, return_exceptions=True)
    return [each for each in results if isinstance(each, BaseException)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a set in BEIR's format")
    data = parser.parse_args().data
    os.environ["CLOUDFLARE_API_TOKEN"] = TOKEN
    with tempfile.TemporaryDirectory() as scratch, D1() as d1:
        folder = new_repository(Path(scratch) / data.name)
        questions = read_questions(data, write_corpus(data, folder))
        texts = [text for text, _ in questions]
        d1.reset()
        with cdp_index.open(folder) as kb:
            url = deploy(d1, SimpleNamespace(path=folder), kb, audiences=["internal"])
            local = [[hit.path for hit in kb.search(text, mode="lexical").hits] for text in texts]
            kb.trust.revoke()
        hosted = asyncio.run(ask(f"{url}/mcp", texts))
        same = sum(ours == theirs for ours, theirs in zip(hosted, local, strict=True))
        print(f"nDCG@10: hosted {ndcg(hosted, questions):.3f}, local {ndcg(local, questions):.3f}")
        print(f"The same ten, in order, for {same} of {len(texts)} questions", flush=True)
        failures = asyncio.run(crowd(f"{url}/mcp", texts))
        print(
            f"{len(failures)} of {CLIENTS} clients at once met an error", *map(repr, failures[:1])
        )


if __name__ == "__main__":
    main()
