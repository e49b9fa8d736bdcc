"""Use one knowledge base from asyncio: python with_asyncio.py FOLDER QUERY..."""

import asyncio
import sys
import threading

import cdp_index


async def main(folder: str, *queries: str) -> None:
    stop = threading.Event()
    with cdp_index.open(folder) as kb:
        # Every call blocks, and is safe on a worker thread.
        upkeep = asyncio.create_task(asyncio.to_thread(kb.maintain, stop))
        try:
            results = await asyncio.gather(*(asyncio.to_thread(kb.search, q) for q in queries))
        finally:
            stop.set()
            await upkeep
    for query, found in zip(queries, results, strict=True):
        print(f"{query}: {found.hits[0].title if found.hits else 'nothing'}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
