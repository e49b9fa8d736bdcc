import asyncio
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from mcp import Client, StdioServerParameters

import cdp_index


@pytest.fixture
def file(repo, kb, tmp_path):
    repo.write("projects/shop/knowledge.json", "{}")
    repo.write("projects/shop/a.md", "---\nvisibility: public\n---\n# Zebra\n\nretryPolicy\n")
    for port in (80, 81):
        kb.memory.remember(f"The API listens on port {port}.", visibility="public")
    return kb.export(tmp_path / "served" / "kb.sqlite", "public").path


def test_an_export_answers_as_the_repository_does(kb, file):
    with cdp_index.open_database(file, "shop") as served:
        for query in ("API port", "retry policy", "zebra"):
            assert served.search(query).hits == kb.search(query, mode="lexical").hits != []
        assert served.context("API port").text == kb.context("API port").text
        assert served.show("projects/shop/a.md:6").text == "retryPolicy"


def test_a_server_follows_its_file_with_no_repository_or_git(kb, file, home):
    arguments = ["-m", "cdp_index", "serve", "--database", file.name]
    environment = dict(os.environ) | {"PATH": ""}
    server = StdioServerParameters(
        command=sys.executable, args=arguments, cwd=file.parent, env=environment
    )

    async def talk():
        async with Client(server) as client:

            async def search():
                return (await client.call_tool("search", {"query": "tea"})).structured_content

            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert tools == ["search", "show", "context", "why", "feedback", "analytics"]
            assert (await search())["hits"] == []
            kb.memory.remember("Tea is at four.", visibility="public")
            content = kb.export(file, "public").path.read_bytes()
            assert len((await search())["hits"]) == 1
            file.write_bytes(b"half a download")
            assert (await search())["error"]["code"] == "bad_input"
            file.write_bytes(content)
            assert len((await search())["hits"]) == 1
            return content

    before = sorted(home.rglob("*"))
    assert asyncio.run(talk()) == file.read_bytes()
    assert os.listdir(file.parent) == [file.name]
    assert sorted(home.rglob("*")) == before


def test_nothing_writes_to_an_export(file):
    content = file.read_bytes()
    with cdp_index.open_database(file) as served:
        for act in (lambda: served.memory.remember("Tea."), served.build, served.init):
            with pytest.raises(cdp_index.CdpIndexError):
                act()

    assert file.read_bytes() == content
    assert os.listdir(file.parent) == [file.name]


def test_a_wrong_file_is_named(repo, kb, file, tmp_path):
    kb.close()
    shutil.copy(repo.path / ".cdp-index/knowledge.sqlite", tmp_path / "index")
    (tmp_path / "text").write_text("id,kind\n" * 100)
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(file.read_bytes()[:5000])
    for name in ("index", "text", "empty", "cut"):
        with pytest.raises(cdp_index.InputError, match=r"is not an? (cdp-index )?export"):
            cdp_index.open_database(tmp_path / name)
    with pytest.raises(cdp_index.NotFoundError):
        cdp_index.open_database(tmp_path / "absent")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("INSERT INTO migrations VALUES (9999, '9999_later.sql', '')")
    with pytest.raises(cdp_index.TooNewError, match="Upgrade"):
        cdp_index.open_database(file)
