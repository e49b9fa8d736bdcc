import asyncio
import json
import os
import sys

import pytest
from mcp import MCPError, StdioServerParameters
from talking import talk

import cdp_index
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import select_tools

SECRET = "The database is at postgres://app:" + "s3cr3tPassw0rd@db.internal/app"


@pytest.fixture
def server(repo):
    with cdp_index.open(repo.path, audience="internal") as kb:
        yield create_server(kb, select_tools())


def call(server, name, **arguments):
    return talk(server, lambda client: client.call_tool(name, arguments)).structured_content


def test_twenty_writes_sent_without_waiting_all_land(repo, kb):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "cdp_index", "serve"], cwd=repo.path, env={**os.environ}
    )

    async def conversation(client):
        writes = (client.call_tool("remember", {"text": f"Note_{n} holds."}) for n in range(20))
        return {reply.structured_content["id"] for reply in await asyncio.gather(*writes)}

    ids = talk(server, conversation)

    assert len(ids) == 20
    assert ids == {atom.id for atom in kb.memory.list()}


def test_a_dispute_names_the_call_that_settles_it(server, kb):
    call(server, "remember", text="Use port 80.", title="Port", type="decision")
    wrote = call(server, "remember", text="Use port 81.", title="Port", type="decision")
    assert "disputed by" in call(server, "context")["text"]
    name, _, arguments = wrote["settle"].partition(" ")
    call(server, name, **json.loads(arguments))
    edited = call(server, "revise", id=wrote["id"], action="edit", text="Use port 82.")

    assert [atom.text for atom in kb.memory.list()] == ["Use port 82."]
    assert call(server, "revise", id=edited["id"], action="confirm")["confirmed_at"]
    assert (
        "edit"
        in call(server, "revise", id=edited["id"], action="retire", text="x")["error"]["hint"]
    )
    assert call(server, "revise", id=edited["id"], action="retire")["status"] == "retired"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"text": SECRET}, "sensitive"),
        ({"text": SECRET, "allow_sensitive": True}, "usage"),
        ({"text": "Tea is at four.", "visibility": " Private"}, "refused"),
    ],
)
def test_an_agent_cannot_pass_the_checks_or_its_audience(server, kb, arguments, code):
    reply = call(server, "remember", **arguments)

    assert reply["error"]["code"] == code
    assert "s3cr3t" not in str(reply)
    assert kb.memory.list() == []


def test_a_private_atom_is_in_no_reply(server, kb):
    hidden = kb.memory.remember(
        "The port is zebra.", title="Port", key="port", type="constraint", visibility="private"
    ).id

    async def conversation(client):
        wrote = {"text": "The port is 80.", "title": "Port", "key": "port", "type": "constraint"}
        calls = [
            ("remember", wrote),
            ("remember", {"text": "The port is 81.", "supersedes": [hidden[:8]]}),
            ("search", {"query": "port"}),
            ("show", {"reference": hidden[:8]}),
            ("context", {"task": "port"}),
            ("context", {}),
            *(("revise", {"id": hidden[:8], "action": act}) for act in ("confirm", "retire")),
        ]
        replies = [await client.call_tool(*each) for each in calls]
        for resource in (await client.list_resources()).resources:
            replies.append(await client.read_resource(resource.uri))
        return "".join(reply.model_dump_json() for reply in replies)

    everything = talk(server, conversation)

    assert "The port is 80." in everything
    assert "zebra" not in everything
    assert hidden not in everything
    assert kb.memory.get(hidden).status == "active"


def test_resources_hold_recent_and_per_type_memory(server, kb):
    kb.memory.remember("Ship by May.", type="goal")
    kb.memory.remember("Tea is at four.")

    async def conversation(client):
        async def texts(name):
            [content] = (await client.read_resource(f"cdp-index://memory/{name}")).contents
            return [atom["text"] for atom in json.loads(content.text)["atoms"]]

        assert await texts("recent") == ["Tea is at four.", "Ship by May."]
        assert await texts("goal") == ["Ship by May."]
        with pytest.raises(MCPError, match="decision"):
            await texts("wishes")

    talk(server, conversation)


def test_the_memory_tools_are_small(server):
    sizes = [
        len(tool.model_dump_json(by_alias=True, exclude_none=True))
        for tool in talk(server, lambda client: client.list_tools()).tools
        if tool.name in ("remember", "revise", "context")
    ]

    assert len(sizes) == 3
    assert sum(sizes) < 2100


@pytest.mark.parametrize(("verdict", "left"), [("replace", 1), ("both-hold", 2)])
def test_a_similar_atom_comes_with_the_call_that_judges_it(server, kb, verdict, left):
    call(server, "remember", text="Thumbnails are rendered by the imgproxy sidecar.")
    wrote = call(server, "remember", text="Dropped imgproxy. The CDN does thumbnails.")
    [old] = wrote["similar"]
    filled = wrote["settle_similar"].replace("SIMILAR_ID", old["id"])
    name, _, arguments = filled.replace("replace|both-hold", verdict).partition(" ")

    assert call(server, name, **json.loads(arguments))["verdict"] == verdict
    assert len(kb.memory.list()) == left
