"""Approves the hooks of the current folder in a scratch Codex home, as `/hooks` would."""

import json
import subprocess
import sys
from pathlib import Path


def listed_hooks(codex):
    requests = [
        ("initialize", {"clientInfo": {"name": "tests", "version": "0"}}),
        ("hooks/list", {"cwds": [str(Path.cwd())]}),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([codex, "app-server"], **pipes) as server:
        for method, params in requests:
            server.stdin.write(
                json.dumps({"id": method, "method": method, "params": params}) + "\n"
            )
            while (reply := json.loads(server.stdout.readline())).get("id") != method:
                pass
    (folder,) = reply["result"]["data"]
    return folder["hooks"]


if __name__ == "__main__":
    hooks = listed_hooks(sys.argv[1])
    assert hooks, "Codex found no hooks."
    with (Path.home() / ".codex/config.toml").open("a") as settings:
        for hook in hooks:
            print(f"[hooks.state.'{hook['key']}']", file=settings)
            print(f"trusted_hash = '{hook['currentHash']}'", file=settings)
