"""Cloudflare D1 on the loopback interface: its REST API, over workerd's real D1."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import httpx2
from loopback.typeform import trust

from cdp_index.providers.d1.client import Client, Statement

ACCOUNT = "0123456789abcdef0123456789abcdef"
TOKEN = "loopback-d1-token"
NAMES = ("public", "internal", "inbox")
_HERE = Path(__file__).parent


def missing():
    """Say why D1 cannot run here, or return None."""
    if not (shutil.which("node") and (_HERE.parent / "node/node_modules/miniflare").is_dir()):
        return "Node and miniflare are needed: see tests/node in the Makefile"
    return None


class D1:
    """Serves while it is entered. `ids` has the id of the database for each of NAMES."""

    def __enter__(self):
        self._process = subprocess.Popen(
            ["node", str(_HERE / "d1.mjs")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"CLOUDFLARE_CF_FETCH_ENABLED": "false"},
        )
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=30)

    def reset(self):
        """Start again with empty databases, no Worker and no faults."""
        self.ids = {name: str(uuid.uuid4()) for name in NAMES}
        self._load()

    def run_worker(self, script, variables=None, **options):
        """Run a module with the bindings PUBLIC, INTERNAL and INBOX, and return its address.

        The rows stay. `options` are Miniflare's. `url` may change, so `configure` afterwards.
        """
        return self._load(script=str(script), options={"bindings": variables or {}} | options)

    def settings(self, **more):
        """Return what belongs under `publish.d1` in knowledge.json."""
        ids = {f"{name}_database_id": each for name, each in self.ids.items()}
        return {"account_id": ACCOUNT, "base_url": self.url} | ids | more

    def configure(self, repo, **more):
        """Add `settings` to a test repository's knowledge.json, and trust them."""
        file = repo.path / "knowledge.json"
        before = json.loads(file.read_text()) if file.exists() else {}
        file.write_text(json.dumps(before | {"publish": {"d1": self.settings(**more)}}))
        trust(repo.path)

    def client(self, name, token=TOKEN):
        return Client(self.url, ACCOUNT, self.ids[name], token)

    def rows(self, name, sql, *params):
        with self.client(name) as client:
            return client.query(sql, *params)

    def dump(self, name, *tables):
        """Return every value in `tables`, or in all, the full-text index's own included."""
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'"
        tables = tables or [row["name"] for row in self.rows(name, listed)]
        with self.client(name) as client:
            results = client.batch([Statement(f"SELECT * FROM {table}") for table in tables])
        values = (value for result in results for row in result.results for value in row.values())
        return b"\n".join(bytes(v) if isinstance(v, list) else str(v).encode() for v in values)

    def behave(self, **state):
        """Change how the API answers, and start a new list of `requests`.

        `faults` is spent one entry a request: None to answer, an HTTP status, or
        `{"stop": n, "status": s}` to fail after running it (only n statements, if not `atomic`).
        `rate` is the requests allowed in five minutes. `watch` is a query to run after every
        commit, whose rows go to the request's `seen`.
        """
        self._state(state | {"requests": []})

    @property
    def requests(self):
        """Each one's `status`, `bytes`, `ms`, `size`, `rows_written`, `rows_read` and `seen`."""
        return self._state({})["requests"]

    def _state(self, changes):
        return httpx2.post(f"{self._origin}state", json=changes, trust_env=False).json()

    def _load(self, **worker):
        databases = {name.upper(): each for name, each in self.ids.items()}
        settings = {"account": ACCOUNT, "token": TOKEN, "databases": databases} | worker
        print(json.dumps(settings), file=self._process.stdin, flush=True)
        line = next(line for line in self._process.stdout if line.startswith("ready "))
        urls = json.loads(line.removeprefix("ready "))
        assert "error" not in urls, urls["error"]
        self._origin, self.url = urls["api"], f"{urls['api']}client/v4"
        return urls["worker"].rstrip("/")
