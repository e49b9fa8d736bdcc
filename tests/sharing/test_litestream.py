"""The real Litestream, replicating to a folder, with the configuration that we ship."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from mcp import Client
from serving import BEARER, PUBLIC, TOKEN, found, over_http, write_zebras

import cdp_index

pytestmark = pytest.mark.skipif(
    not shutil.which("litestream"), reason="Litestream 0.5.10 (from conda-forge) is not on PATH"
)


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Cluster:
    def __init__(self, kb, folder, held):
        self.kb, self.folder, self.held = kb, folder, held
        self.file = folder / "primary" / "team.sqlite"
        self.publish()
        done = kb.publish.init_sqlite(self.file)
        self.url = done.replica
        self.primary = self.start("litestream", "replicate", "-config", done.configuration)
        eventually(lambda: list(self.file.parent.glob("*-replica/**/*.ltx")))

    def publish(self):
        done = self.kb.publish.sqlite(self.file, "internal")
        assert done.warnings == []

    def start(self, *command, **options):
        process = self.held.enter_context(subprocess.Popen(command, **options))
        self.held.callback(process.kill)
        return process

    def follow(self, name):
        file = self.folder / name
        options = ("-f", "-follow-interval", "100ms", "-o", file)
        process = self.start("litestream", "restore", *options, self.url)
        eventually(file.exists)
        return file, process

    def serve(self, name):
        file, _ = self.follow(name)
        server = self.start(
            *(sys.executable, "-m", "cdp_index", "serve", "--database", file),
            *("--http", "--port", "0", "--json"),
            env=os.environ | {"CDP_INDEX_TOKEN": TOKEN},
            stdout=subprocess.PIPE,
            text=True,
        )
        said = ""
        while not said.rstrip().endswith("}"):
            said += server.stdout.readline() or pytest.fail("The server ended.")
        return json.loads(said)["url"]


@pytest.fixture
def cluster(repo, kb, tmp_path):
    write_zebras(repo)
    with ExitStack() as held:
        yield Cluster(kb, tmp_path, held)


def hits(file):
    with cdp_index.open_database(file) as served:
        return served.search("zebra").hits


def test_a_replica_restored_after_its_primary_was_killed_answers_as_it_did(cluster, kb):
    follower, _ = cluster.follow("follower.sqlite")
    kb.memory.remember("The zebra eats at noon.")
    cluster.publish()
    before = hits(cluster.file)
    # Replication is asynchronous: what has not been shipped yet would be lost.
    eventually(lambda: hits(follower) == before)
    cluster.primary.kill()
    cluster.primary.wait()
    for file in cluster.file.parent.glob("team.sqlite*"):
        if file.is_file():
            file.unlink()

    restored = cluster.folder / "restored.sqlite"
    command = ["litestream", "restore", "-integrity-check", "full", "-o", restored, cluster.url]
    subprocess.run(command, check=True)

    assert hits(restored) == before
    assert len(before) == 3
    done = kb.publish.sqlite(restored, "internal")
    assert (done.added, done.changed, done.removed) == (0, 0, 0)


def test_a_replica_outlives_its_follower_and_takes_up_a_new_one(cluster, kb):
    file, process = cluster.follow("follower.sqlite")
    with cdp_index.open_database(file) as served:
        process.kill()
        process.wait()
        kb.memory.remember("The zebra eats at noon.")
        cluster.publish()
        assert len(served.search("zebra").hits) == 2

        # As docs/guides/publishing.md says: this release cannot resume past its latest snapshot.
        for each in file.parent.glob("follower.sqlite*"):
            each.unlink()
        cluster.follow("follower.sqlite")
        eventually(lambda: len(served.search("zebra").hits) == 3)


def test_readers_that_never_pause_do_not_lock_the_follower_out(cluster, kb):
    file, _ = cluster.follow("follower.sqlite")
    stop = threading.Event()

    def read():
        while not stop.is_set():
            served.search("zebra")

    with cdp_index.open_database(file) as served, ThreadPoolExecutor(24) as pool:
        kb.memory.remember("The zebra eats at noon.")
        readers = [pool.submit(read) for _ in range(24)]
        try:
            cluster.publish()
            eventually(lambda: len(served.search("zebra").hits) == 3)
        finally:
            stop.set()
    assert [reader.exception() for reader in readers] == [None] * 24


def test_forgotten_text_leaves_the_primary_and_its_followers(cluster, kb):
    follower, _ = cluster.follow("follower.sqlite")
    atom = kb.memory.remember("The zebra is called qqsecret7x.")
    cluster.publish()
    eventually(lambda: b"qqsecret7x" in follower.read_bytes())

    kb.forget(atom.id)
    cluster.publish()

    for file in (cluster.file, cluster.file.with_name("team.sqlite-wal")):
        assert b"qqsecret7x" not in file.read_bytes()
    eventually(lambda: b"qqsecret7x" not in follower.read_bytes())


def test_fifty_clients_of_two_replicas_are_served_through_an_update(cluster, repo):
    urls = [cluster.serve(name) for name in ("one.sqlite", "two.sqlite")]
    team, anyone = (["open.md", "team.md"], ["new.md", "team.md"]), (["open.md"], ["new.md"])
    for url in urls:
        assert found(over_http(url)) == anyone[0]

    def update():
        (repo.path / "open.md").unlink()
        repo.write("new.md", f"{PUBLIC}# New\n\nA zebra foal.\n")
        cluster.publish()

    async def ask(number, ready):
        headers, (old, new) = (BEARER, team) if number % 4 < 2 else (None, anyone)
        async with Client(over_http(urls[number % 2], headers)) as client:

            async def search():
                reply = await client.call_tool("search", {"query": "zebra"})
                assert not reply.is_error, reply
                return sorted(hit["path"] for hit in reply.structured_content["hits"])

            assert await search() == old
            await ready.wait()
            while (paths := await search()) != new:
                assert paths == old

    async def run():
        ready = asyncio.Barrier(51)
        async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:
            for number in range(50):
                tasks.create_task(ask(number, ready))
            await ready.wait()
            await asyncio.to_thread(update)

    asyncio.run(run())
