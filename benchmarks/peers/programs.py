"""How each program is asked to index, search and write. Searches return file names, best first."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from peers.client import Client
from peers.model import DIMENSIONS

QUIET = {
    "DO_NOT_TRACK": "1",
    "NO_UPDATE_NOTIFIER": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "OTEL_SDK_DISABLED": "true",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_CLOUD_PROMO_OPT_OUT": "true",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "NODE_LLAMA_CPP_SKIP_DOWNLOAD": "true",
}


class Program:
    """One program with a home folder and a copy of some files, both its own."""

    name: str
    executable: str
    serve_arguments: tuple[str, ...] = ("mcp",)

    def __init__(self, scratch: Path, folder: Path, files: dict[str, bytes], model_url: str):
        self.installed, self.model_url = scratch / "programs" / self.name, model_url
        self.home, self.files = folder / "home", folder / "files"
        self.count = len(files)
        self.home.mkdir(parents=True)
        subprocess.run(["git", "init", "--quiet", self.files], check=True)
        for name, content in files.items():
            (self.files / name).parent.mkdir(parents=True, exist_ok=True)
            (self.files / name).write_bytes(content)
        self.environment = QUIET | {
            "PATH": f"{scratch / 'runtime' / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
        }
        self.configure()

    def configure(self):
        """Choose the settings for keyword search."""

    def forget_index(self):
        shutil.rmtree(self.home)
        self.home.mkdir()

    def run(self, *arguments, cap=None):
        """Return a command's output. At `cap` seconds it is ended, with TimeoutExpired."""
        with subprocess.Popen(
            [self.installed / self.executable, *arguments],
            cwd=self.files,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output, errors = process.communicate(timeout=cap)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            raise RuntimeError(f"{self.name} {arguments} failed: {output[-500:]} {errors[-1500:]}")
        return output

    def serve(self, command=None):
        command = command or [self.installed / self.executable, *self.serve_arguments]
        return Client(command, self.files, self.environment)


class CdpIndex(Program):
    name, executable, serve_arguments = "cdp-index", "bin/cdp-index", ("serve",)

    def configure(self, *, embedding=False, durability="normal"):
        settings = {"embedding": {"enabled": embedding}, "durability": durability}
        (self.files / "knowledge.json").write_text(json.dumps(settings))
        hub = os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
        self.environment["HF_HUB_CACHE"] = os.environ.get("HF_HUB_CACHE") or f"{hub}/hub"

    def forget_index(self):
        shutil.rmtree(self.files / ".cdp-index", ignore_errors=True)

    def index(self, cap=None):
        return self.update(cap)

    def update(self, cap=None):
        """Catch up, and return how many files were read into the index."""
        return json.loads(self.run("build", "--no-embed", "--json", cap=cap))["indexed"]

    def embed(self, cap):
        self.configure(embedding=True)
        self.run("build", cap=cap)

    def search_process(self, query):
        found = json.loads(self.run("search", "--json", "--mode", "lexical", query))
        return [hit["path"] for hit in found["hits"]]

    def search(self, client, query, *, hybrid=False):
        found = client.call("search", {"query": query, "mode": "auto" if hybrid else "lexical"})
        if found["stale"] or (hybrid and found["mode"] != "auto"):
            raise RuntimeError(f"The answer is stale or lacks vectors: {found['notice']}")
        return [hit["path"] for hit in found["hits"]]

    def fill(self, texts):
        """Store each text in a file of its own, as that many single writes leave them."""
        batch = self.home / "batch.jsonl"
        batch.write_text("\n".join(json.dumps({"text": text}) for text in texts))
        self.run("memory", "import", batch)
        [file] = self.files.glob(".knowledge/memory/*/*.ndjson")
        for number, line in enumerate(file.read_bytes().splitlines(keepends=True)):
            file.with_name(f"{number:016x}.ndjson").write_bytes(line)
        file.unlink()
        self.update()

    def write(self, client, _name, text):
        return client.call("remember", {"text": text})["outcome"] != "duplicate"

    def stored(self):
        return len(list(self.files.glob(".knowledge/memory/*/*.ndjson")))


class Qmd(Program):
    name, executable = "qmd", "node_modules/.bin/qmd"

    def index(self, cap=None):
        return _changed(self.run("collection", "add", self.files, "--name", "bench", cap=cap))

    def update(self, cap=None):
        return _changed(self.run("update", cap=cap))

    def search_process(self, query):
        found = json.loads(self.run("search", query, "--json", "-n", "10"))
        return [hit["file"].removeprefix("qmd://bench/") for hit in found]

    def search(self, client, query):
        # It has no OR, but fuses up to ten searches, of which the first counts double.
        words = query.split(" OR ")
        queries = [" ".join(words), *words][:10] if words[1:] else words
        searches = [{"type": "lex", "query": each} for each in queries]
        found = client.call("query", {"searches": searches, "rerank": False, "limit": 10})
        return [hit["file"].removeprefix("bench/") for hit in found["results"]]


def _changed(output):
    return sum(map(int, re.search(r"Indexed: (\d+) new, (\d+) updated", output).groups()))


class BasicMemory(Program):
    name, executable = "basic-memory", "bin/basic-memory"

    def configure(self):
        # It has no setting that turns embeddings off, and its own model is a download.
        self.environment |= {
            "BASIC_MEMORY_DEFAULT_SEARCH_TYPE": "text",
            "BASIC_MEMORY_ENSURE_FRONTMATTER_ON_SYNC": "false",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_PROVIDER": "openai",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "all-MiniLM-L6-v2",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_DIMENSIONS": str(DIMENSIONS),
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_API_BASE": self.model_url,
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_BATCH_SIZE": "64",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_SYNC_BATCH_SIZE": "64",
            # Its default of 0.55 suits its own model, whose cosines run higher than this one's.
            "BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY": "0",
            "OPENAI_BASE_URL": self.model_url,
            "OPENAI_API_KEY": "unused",
        }
        self.run("project", "add", "bench", self.files, "--local", "--default", "--no-wait")

    def index(self, cap=None):
        try:
            return self.update(cap)
        except RuntimeError:
            # On a busy machine it can find its own database locked. A second pass succeeds only
            # if every file is then indexed.
            self.update(cap)
            return self.count

    def update(self, cap=None):
        output = self.run("reindex", "--search", "-p", "bench", cap=cap)
        return int(re.search(r"(\d+)\s+indexed", output)[1])

    def embed(self, cap):
        self.run("reindex", "--embeddings", "-p", "bench", cap=cap)

    def search_process(self, query):
        found = json.loads(self.run("tool", "search-notes", query, "--project", "bench"))
        return [hit["file_path"] for hit in found["results"]]

    def search(self, client, query, *, hybrid=False):
        kind = "hybrid" if hybrid else "text"
        arguments = {"query": query, "search_type": kind, "output_format": "json"}
        found = client.call("search_notes", arguments)["result"]
        if isinstance(found, str):
            raise RuntimeError(found[:500])
        return [hit["file_path"] for hit in found["results"]]

    def fill(self, texts):
        (self.files / "notes").mkdir()
        for number, text in enumerate(texts):
            (self.files / "notes" / f"seed {number}.md").write_text(text)
        self.index()

    def write(self, client, name, text):
        arguments = {"title": name, "content": text, "directory": "notes", "output_format": "json"}
        return client.call("write_note", arguments)["result"]["action"] == "created"

    def stored(self):
        return len(list(self.files.glob("notes/*.md")))


class ServerMemory(Program):
    name, executable, serve_arguments = "server-memory", "node_modules/.bin/mcp-server-memory", ()

    def configure(self):
        self._store = self.home / "memory.jsonl"
        self.environment["MEMORY_FILE_PATH"] = str(self._store)

    def index(self, cap=None):
        """Make each file an entity, since it has no indexer."""
        files = sorted(self.files.rglob("*.md"))
        texts = {str(file.relative_to(self.files)): file.read_text("utf-8") for file in files}
        return self._load(texts)

    def search(self, client, query):
        found = client.call("search_nodes", {"query": query})
        return [entity["name"] for entity in found["entities"]]

    def fill(self, texts):
        self._load({f"seed {number}": text for number, text in enumerate(texts)})

    def write(self, client, name, text):
        return self._create(client, {name: text}) == 1

    def stored(self):
        return len(self._store.read_bytes().splitlines())

    def _load(self, texts):
        client = self.serve()
        count = self._create(client, texts)
        client.close()
        return count

    def _create(self, client, texts):
        entities = [
            {"name": name, "entityType": "note", "observations": [text]}
            for name, text in texts.items()
        ]
        return len(client.call("create_entities", {"entities": entities})["entities"])
