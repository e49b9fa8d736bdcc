import json
from socket import create_connection

import pytest
from serving import BEARER, HELLO, call, found, over_websocket, request, serving, write_zebras
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

import cdp_index
from cdp_index.interfaces.http.app import MAX_MESSAGE_BYTES


@pytest.fixture
def url(repo, caplog):
    write_zebras(repo)
    with cdp_index.open(repo.path, audience="internal") as kb, serving(kb) as url:
        yield url
    assert [record for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


def opened(url, **options):
    return connect(url.replace("http", "ws", 1), proxy=None, **options)


def answer(socket, frame):
    socket.send(frame)
    return json.loads(socket.recv(timeout=60))


def test_the_token_decides_as_it_does_over_http(url):
    assert found(over_websocket(url)) == ["open.md"]
    assert found(over_websocket(url, BEARER)) == ["open.md", "team.md"]
    assert call(over_websocket(url), "remember", text="Ports are even.")["error"]
    assert call(over_websocket(url, BEARER), "remember", text="Ports are odd.")["id"]


def test_plain_json_rpc_works_and_a_bad_frame_gets_an_error(url):
    with opened(url, subprotocols=["mcp"]) as socket:
        assert socket.subprotocol == "mcp"
        hello = answer(socket, request("initialize", HELLO))
        assert hello["result"]["serverInfo"]["name"] == "cdp-index"
        socket.send('{"jsonrpc": "2.0", "method": "notifications/initialized"}')
        for frame, id, code in [
            ("", None, -32700),
            ("{", None, -32700),
            (b'"\xff"', None, -32700),
            ("[" * 100_000, None, -32700),
            (f"[{request('ping')}]", None, -32600),
            (request("ping", id=1.5), None, -32600),
            ('{"id": 7, "method": "ping"}', 7, -32600),
            (request("nothing", id="x"), "x", -32601),
        ]:
            reply = answer(socket, frame)
            assert (reply["id"], reply["error"]["code"]) == (id, code)
        assert answer(socket, request("ping").encode())["result"] == {}


def test_the_handshake_checks_token_and_origin(url):
    for headers, status in [
        ({"Authorization": "Bearer wrong"}, 401),
        (BEARER | {"Origin": "https://other.example.com"}, 403),
    ]:
        with pytest.raises(InvalidStatus) as refused, opened(url, additional_headers=headers):
            pass
        assert refused.value.response.status_code == status


def test_the_handshake_checks_the_host(url):
    port = int(url.split(":")[2].partition("/")[0])
    with (
        create_connection(("127.0.0.1", port)) as ours,
        pytest.raises(InvalidStatus) as refused,
        opened("http://other.example.com/mcp", sock=ours),
    ):
        pass
    assert refused.value.response.status_code == 421


@pytest.mark.parametrize("pieces", [1, 2])
def test_a_message_over_the_limit_closes_that_connection_alone(url, pieces):
    # Compression makes this small on the wire.
    with opened(url) as socket, pytest.raises(ConnectionClosedError) as closed:
        answer(socket, [" " * (MAX_MESSAGE_BYTES // pieces + 1)] * pieces)
    assert closed.value.rcvd.code == 1009
    assert found(over_websocket(url)) == ["open.md"]


def test_a_client_may_leave_with_calls_under_way(url):
    with opened(url, max_queue=None) as socket:
        answer(socket, request("initialize", HELLO))
        for id in range(2, 30):
            socket.send(request("tools/call", {"name": "search", "arguments": {"query": "a"}}, id))
    assert found(over_websocket(url)) == ["open.md"]
