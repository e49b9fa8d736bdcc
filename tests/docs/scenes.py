"""What each page takes its reader to have, beyond the example shop.

A scene returns the page's placeholders, such as ids, each with the real thing.
"""

import json
import re
import shutil

from loopback.models import KEY, KEY_VARIABLE, Models
from loopback.posthog import KEY as POSTHOG_KEY
from loopback.posthog import PROJECT, PostHog
from loopback.typeform import TOKEN, Typeform, response, trust

import cdp_index

NET = "TIMEOUT = 30\n\n\nclass Client:\n    def fetch(self):\n" + "        print(TIMEOUT)\n" * 40
ADDRESS = "someone@example.com"


class Shop:
    """A copy of the example, and the stand-in services that a scene starts for it."""

    def __init__(self, repo, kb, stack, monkeypatch):
        self.repo, self.kb, self.stack, self.setenv = repo, kb, stack, monkeypatch.setenv

    def configure(self, section, value):
        known = json.loads((self.repo.path / "knowledge.json").read_text("utf-8"))
        known[section] = known.get(section, {}) | value
        self.repo.write("knowledge.json", json.dumps(known))
        trust(self.repo.path)


def downloads(shop):
    folder = shop.repo.path / "downloads"
    shutil.copy(folder / "typeform-responses.csv", shop.repo.path / "responses.csv")


def code(shop):
    shop.repo.write("src/net.py", NET)


def queue(shop):
    shop.repo.write("src/queue.py", NET)


def atom(shop):
    held = shop.kb.memory.remember("Labels are printed at the depot.").id
    return {"ID": held, "3f9a1c2e": held}


def origin(shop):
    shop.repo.git("update-ref", "refs/remotes/origin/main", "main")


def peer(shop):
    other = type(shop.repo)(shop.repo.path.parent / "billing")
    with cdp_index.open(other.path) as kb:
        return {"3f9c2a71": kb.memory.remember("Invoices are rounded half to even.").id}


def notes(shop):
    shop.repo.write("notes/emma.md", "---\ntitle: Emma\nyear: 1815\n---\nA match is made.\n")
    schema = {"properties": {"year": {"type": "integer"}}}
    shop.repo.write("note.schema.json", json.dumps(schema))
    shop.configure("collections", {"notes": {"path": "notes", "schema": "note.schema.json"}})


def mistyped_note(shop):
    shop.repo.write("notes/dune.md", '---\ntitle: Dune\nyear: "1965"\n---\nA desert planet.\n')


def broken_link(shop):
    shop.repo.write("docs/guide.md", "# Install\n")
    shop.repo.write("docs/setup.md", "# Set-up\n" + "\n" * 10 + "See [it](guide.md#instal).\n")
    shop.repo.commit()


def retries(shop):
    shop.repo.write("docs/retries.md", "# Retries\n" + "\nTry again.\n" * 25)
    return {"3fa9": shop.kb.show("docs/retries.md").id[:8]}


def loose_decisions(shop):
    shop.repo.write("knowledge.json", "{}")


def long_release_notes(shop):
    file = shop.repo.path / "docs" / "releasing.md"
    file.write_bytes(file.read_bytes() + b"\nThen wait.\n" * 20)


def exports(shop):
    remember = shop.kb.memory.remember
    remember("An export never holds card numbers.", type="constraint")
    for rows in ("10,000", "50,000"):
        remember(f"A CSV export has at most {rows} rows.", type="decision")
    shop.repo.write("docs/reports.md", "---\ntitle: Reports\n---\nA CSV export streams its rows.\n")
    shop.repo.write("shop/reports.py", 'def write_rows(orders):\n    """Export them as CSV."""\n')


def services(shop):
    shop.kb.graph.batch(
        entities=[{"name": "Checkout", "type": "service"}, {"name": "Ledger", "type": "database"}],
        relationships=[{"source": "Checkout", "type": "calls", "target": "Ledger"}],
    )


def memory_server(shop):
    shop.repo.write("memory.jsonl", '{"type": "entity", "name": "Depot", "entityType": "place"}\n')


def katalyst(shop):
    shop.repo.write(".katalyst/config.yaml", "{}\n")


def typeform(shop):
    server = shop.stack.enter_context(Typeform())
    shop.setenv("TYPEFORM_ACCESS_TOKEN", TOKEN)
    for name in ("first", "second", "third"):
        text = f"The CSV export failed a {name} time."
        server.add(response(name, rating=2, area="Reports", text=text, email=ADDRESS))
    shop.configure("sources", json.loads(server.settings())["sources"])


def responses(shop):
    typeform(shop)
    shop.kb.ingest.typeform()
    return {"3f9a1c2e": "first", "77b0": "second"}


def posthog(shop):
    server = shop.stack.enter_context(PostHog())
    shop.setenv("POSTHOG_PERSONAL_API_KEY", POSTHOG_KEY)
    server.capture(2, "visitor", pathname="/pricing")
    source = {"project_id": PROJECT, "base_url": server.url, "days": 7}
    shop.configure("sources", {"posthog": source})


def model(shop):
    fact = "The gateway listens on port 8080."

    def reply(body):
        if "statements" in body["response_format"]["json_schema"]["schema"]["properties"]:
            return {"statements": [{"text": fact, "source": "1", "quote": fact}]}
        return {"entities": [{"name": "Stripe", "type": "service"}], "relationships": []}

    server = shop.stack.enter_context(Models())
    server.replies = reply
    shop.setenv(KEY_VARIABLE, KEY)
    shop.repo.write("ops.md", f"# Operations\n\n{fact}\n")
    server.configure(shop.repo, section="ai")


def hosted(shop):
    folder = shop.repo.path.parent / "srv"
    folder.mkdir()
    return {"/srv/knowledge": str(folder)}


def script(shop):
    shop.repo.write(".agents/skills/rotate-keys/scripts/list_keys.py", "print('none')\n")


def transcript(shop):
    home = shop.repo.path.parent / "claude"
    shop.setenv("CLAUDE_CONFIG_DIR", str(home))
    said = {"type": "assistant", "cwd": str(shop.repo.path), "sessionId": "one"}
    log = home / "projects" / re.sub(r"\W|_", "-", str(shop.repo.path)) / "one.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps(said | {"message": {"content": "We dropped Redis."}}) + "\n")
    return {"3f9c2a71be04:212": str(log)}


SCENES = {
    "README.md": [downloads, peer, notes, mistyped_note, queue],
    "docs/guides/ai.md": [model],
    "docs/guides/analytics.md": [posthog],
    "docs/guides/check.md": [notes, broken_link, origin],
    "docs/guides/code.md": [code],
    "docs/guides/collections.md": [loose_decisions, katalyst],
    "docs/guides/context.md": [exports],
    "docs/guides/documents.md": [retries],
    "docs/guides/feedback.md": [responses],
    "docs/guides/graph.md": [memory_server, services],
    "docs/guides/ingest.md": [typeform, downloads],
    "docs/guides/memory.md": [origin, code, atom],
    "docs/guides/drift.md": [origin, code, atom],
    "docs/guides/privacy.md": [responses, atom],
    "docs/guides/publishing.md": [hosted],
    "docs/guides/work.md": [transcript],
    "docs/guides/workspaces.md": [peer],
    "docs/reference/cli.md": [code, services, hosted, loose_decisions, long_release_notes],
}
# What the reader does by hand, just before a command.
BETWEEN = {("docs/guides/skills.md", "trust"): script}
