"""Each page of the viewer against a warm search, on md-tldr.

Usage: python benchmarks/viewer.py DATA
"""

import http.client
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

from harness import CLI, medians, report, unpack

import cdp_index
from cdp_index import NewEntity, NewMember, NewRelationship

DOWNLOADS = Path(__file__).parent.parent / "examples" / "parcel-shop" / "downloads"
QUERIES = [
    "extract a tar archive",
    "list running containers",
    "undo the last commit",
    "show disk usage",
    "download a file",
]
GOAL, ROUNDS, EDGES = 5, 15, 5000


def fill(kb):
    """Add what md-tldr lacks, so that no page is empty, and return the pages by name."""
    kb.build(embed=False)
    kb.ingest.typeform(file=DOWNLOADS / "typeform-responses.csv")
    kb.ingest.posthog(DOWNLOADS / "metrics.csv")
    document = kb.search(QUERIES[0], mode="lexical").hits[0].path
    for days in (14, 30):
        atom = kb.memory.remember(f"Archives are kept for {days} days.", evidence=document).id
    names = [f"leaf {n}" for n in range(EDGES)]
    kb.graph.batch(
        entities=[NewEntity(name=name, type="thing") for name in ("the hub", *names)],
        relationships=[
            NewRelationship("holds", (NewMember("the hub", "source"), NewMember(name, "target")))
            for name in names
        ],
    )
    return {
        "overview": "/",
        "search": f"/search?q={quote(QUERIES[0])}",
        "root folder": "/documents",
        "a document's folder": f"/documents?folder={quote(document.rpartition('/')[0])}",
        "document": f"/items/{quote(document)}",
        "memory": "/memory",
        "disputed atom": f"/items/{atom}",
        "feedback": "/feedback",
        "metrics": "/metrics",
        "graph, start": "/graph",
        "graph, a document": f"/graph?open={kb.show(document).id}",
        f"graph, {EDGES:,} edges": "/graph?open=the+hub~200",
    }


def get(connection, address):
    connection.request("GET", address)
    reply = connection.getresponse()
    reply.read()
    assert reply.status == 200, address


def main(data):
    with tempfile.TemporaryDirectory() as scratch:
        # With a model, pages would also be timed embedding the backlog that `fill` leaves.
        os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(Path(scratch) / "no-models"))
        folder = unpack(data, "md-tldr", Path(scratch))
        with cdp_index.open(folder) as kb:
            pages = fill(kb)
            command = [*CLI, "view", "--no-browser", "--port", "0", "--json"]
            with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
                try:
                    url = urlsplit(json.loads(server.stdout.readline())["url"])
                    connection = http.client.HTTPConnection(url.netloc)
                    jobs = [partial(kb.search, query, mode="lexical") for query in QUERIES]
                    jobs += [partial(get, connection, address) for address in pages.values()]
                    medians(jobs, 2)
                    times = medians(jobs, ROUNDS)
                finally:
                    server.terminate()
    search = sum(times[: len(QUERIES)]) / len(QUERIES)
    for name, taken in zip(pages, times[len(QUERIES) :], strict=True):
        report(name, taken, search, GOAL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
