import os
import signal
import subprocess
import sys

HOST = """
import json, subprocess, sys
server = subprocess.Popen([sys.executable, "-m", "cdp_index", "serve"], stdin=-1, stdout=-1)
if sys.argv[1] == "greet":
    client = {"name": "host", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\\n")
    server.stdin.flush()
    assert b"serverInfo" in server.stdout.readline()
print(server.pid, flush=True)
server.wait()
"""


def test_a_host_that_is_killed_twenty_times_leaves_no_process(repo):
    repo.write("a.md", "# A\n")
    for number in range(20):
        command = [sys.executable, "-c", HOST, "greet" if number % 2 else "start"]
        with subprocess.Popen(command, cwd=repo.path, stdout=-1, stderr=-1) as host:
            server = int(host.stdout.readline())
            host.kill()
            try:
                # The server and any child of it hold the host's stderr, which ends when all have.
                errors = host.communicate(timeout=60)[1]
            except subprocess.TimeoutExpired:
                os.kill(server, signal.SIGTERM)
                raise
        assert b"Traceback" not in errors
