import os
import signal
import subprocess
import sys

import pytest

# Hosts and servers are forked, since importing the MCP library is most of a server's start.
HOSTS = """
import json, os, runpy, signal, sys
import cdp_index.api, cdp_index.interfaces.mcp.server

client = {"name": "host", "version": "1"}
params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}

for number in range(20):
    if host := os.fork():
        assert os.waitpid(host, 0)[1] == signal.SIGKILL
        continue
    (stdin, requests), (replies, stdout) = os.pipe(), os.pipe()
    if not os.fork():
        os.dup2(stdin, 0)
        os.dup2(stdout, 1)
        for end in (stdin, requests, replies, stdout):
            os.close(end)
        sys.argv = ["cdp-index", "serve"]
        runpy.run_module("cdp_index", run_name="__main__")
        sys.exit()
    os.close(stdout)
    if number % 2:
        os.write(requests, json.dumps(request).encode() + b"\\n")
        assert b"serverInfo" in open(replies, "rb", closefd=False).readline()
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_host_that_is_killed_twenty_times_leaves_no_process(repo):
    repo.write("a.md", "# A\n")
    command = [sys.executable, "-c", HOSTS]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=repo.path, **pipes, start_new_session=True) as hosts:
        try:
            # Every server and any child of one holds this stderr, which ends when all have.
            errors = hosts.communicate(timeout=120)[1]
        except subprocess.TimeoutExpired:
            os.killpg(hosts.pid, signal.SIGKILL)
            raise
    assert "Traceback" not in errors.decode()
    assert hosts.returncode == 0
