"""Our default model behind a loopback embeddings endpoint, so that a peer can use the same one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cdp_index.providers.onnx import OnnxEmbedder
from cdp_index.store.repo.models import DEFAULT_MODEL

DIMENSIONS = 384


def serve_model() -> str:
    """Serve until this process ends, and return the base URL."""
    embedder = OnnxEmbedder(DEFAULT_MODEL)
    if embedder.unavailable():
        embedder.fetch()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            vectors = embedder.embed([texts] if isinstance(texts, str) else texts).tolist()
            data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
            body = json.dumps({"data": data}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
