"""Have this release write every format that it stores, and pack the result as an archive.

    PYTHONPATH=tests python -m stored_formats tests/stored_formats/NAME.tar.xz

A released archive is never made again. When a format changes, add to this script, and put a new
archive beside the old ones.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from conftest import Repo
from hooked import prompt, send
from loopback.models import KEY, KEY_VARIABLE, Chat, Models
from loopback.posthog import KEY as POSTHOG_KEY
from loopback.posthog import PROJECT, PostHog
from loopback.typeform import FIELDS, FORM_ID, TOKEN, Typeform, response
from stored_formats.archive import pack

import cdp_index
from cdp_index.agents.work.failures import log_failure
from cdp_index.store.repo.root import find_repository

FILES = {
    "docs/queue.md": "---\nvisibility: public\n---\n# The queue\n\nCheckout calls Postgres.\n",
    "docs/vague.md": "# Vague\n\nA model refuses this page.\n",
    "notes/dune.md": "---\ntitle: Dune\nkind: book\n---\n# Dune\n\nA desert planet.\n",
    "notes/dune.json": '{"year": 1965}\n',
    "note.schema.json": '{"required": ["title"]}\n',
    "net.py": "TIMEOUT = 30\n",
    ".mcp.json": '{"mcpServers": {}}\n',
    "projects/web/knowledge.json": '{"title": "Web", "status": "archived"}\n',
}
SETTINGS = {
    "$schema": "./knowledge.schema.json",
    "version": 1,
    "title": "Shop",
    "status": "active",
    "include": ["*.md"],
    "exclude": ["CLAUDE.md"],
    "visibility": "internal",
    "data_dir": ".knowledge",
    "durability": "normal",
    "embedding": {"enabled": True, "query_prefix": "", "hnsw": {"above": 50000, "m": 16}},
    "graph": {"hot_properties": ["tier"]},
    "ai": {"provider": "ollama", "model": "test-model", "base_url": "https://models.invalid"},
    "sources": {
        "typeform": {"forms": [FORM_ID], "region": "eu", "fields": {"rating": "rating"}},
        "posthog": {
            "project_id": PROJECT,
            "funnels": {"signup": ["/pricing", "signed_up"]},
            "custom": {
                "all_events": {
                    "query": "SELECT toDate(timestamp) AS day, count() AS value FROM events WHERE"
                    " timestamp >= toDateTime({start}) AND timestamp < toDateTime({end})"
                    " GROUP BY day",
                    "additive": True,
                }
            },
        },
    },
    "publish": {
        "d1": {"account_id": "0" * 32, "public_database_id": "11111111-1111-1111-1111-111111111111"}
    },
    "collections": {
        "notes": {
            "path": "notes",
            "schema": "note.schema.json",
            "checks": [{"kind": "markdown_single_h1"}],
            "variants": [{"when": ["kind=book"], "schema": "note.schema.json"}],
            "sidecars": {"meta": {"type": "json", "merge": "top-level"}},
        }
    },
    "scopes": {
        "docs": {"path": "docs", "checks": [{"kind": "filesystem_name_case", "style": "kebab"}]}
    },
    "index": {"code": True, "history": True},
    "share": ["documents"],
    "check": {"rules": {"site-link": "off"}, "ignore_links": ["api/*"]},
}


def configure(repo, kb, **sections):
    repo.write("knowledge.json", json.dumps(SETTINGS | sections, indent=2))
    kb.trust.revoke()
    kb.trust.approve(kb.trust.pending())


def memory(kb):
    remember = kb.memory.remember
    remember("Jobs are queued in Redis.", type="decision", key="queue")
    queue = remember(
        "Jobs are queued in Postgres.", "Queue", type="decision", key="queue", tags=["jobs"],
        reasoning="One less service.", alternatives=["Kafka"], confidence=0.9,
        provenance="observed", visibility="public",
    ).id  # fmt: skip
    timeout = remember("Requests time out after 30 seconds.", evidence="net.py#TIMEOUT").id
    remember("Requests time out after 30 seconds.", tags=["network", "jobs"])
    kb.memory.confirm(timeout)
    kb.workspace.promote(queue)
    kb.workspace.promote(timeout)
    kb.workspace.demote(timeout)
    kb.memory.retire(remember("Releases are frozen.", type="state").id, "The freeze ended.")
    remember("The API listens on port 80.")
    kb.memory.resolve(remember("The API listens on port 8080.").id)
    remember("The cache expires after 5 minutes.")
    kb.memory.resolve(remember("The cache expires after 9 minutes.").id, verdict="both-hold")
    remember("The upload limit is 10 MB.")
    remember("The upload limit is 20 MB.")
    kb.memory.synthesize("jobs")
    remember("My desk is by the window.", visibility="private")
    remember("The vault is in the cellar.", visibility="restricted")
    kb.scoped("web").memory.remember("Pages are rendered on the server.")
    kb.forget(remember("This was a mistake.").id)


def graph(kb):
    g = kb.graph
    g.create_entity("Billing", "service", aliases=["Invoicing"], properties={"tier": 2})
    for name in ("Ledger", "Ledger DB", "Scrapped"):
        g.create_entity(name, "database")
    g.update_entity("Billing", properties={"tier": 1})
    g.add_observations("Billing", "Stores cents.", category="money")
    g.create_relationship("writes_to", "Billing", "Ledger DB", properties={"since": 2025})
    members = [{"role": "cause", "entity": "Ledger"}, {"role": "affected", "entity": "Billing"}]
    g.create_relationship("outage", members=members)
    g.merge("Ledger", ["Ledger DB"])
    g.delete_entity("Scrapped")
    g.create_entity("Side project", "idea", visibility="private")
    kb.forget(g.create_entity("Mistake", "idea").id)


def extraction(repo, kb):
    def reply(body):
        text = body["messages"][1]["content"]
        if "refuses" in text:
            return Chat(refusal="No.")
        edge = {"source": "Checkout", "type": "calls", "target": "Postgres"}
        return {
            "entities": [{"name": name, "type": "service"} for name in ("Checkout", "Postgres")],
            "relationships": [edge | {"quote": "Checkout calls Postgres"}],
        }

    with Models() as server:
        server.replies = reply
        configure(repo, kb, ai=server.settings())
        kb.ai.extract("docs")


def feedback(repo, kb):
    with Typeform() as server:
        source = json.loads(server.settings())["sources"]["typeform"]
        for name in ("reviewed", "uploaded", "deleted", "forgotten"):
            upload = server.upload(name, name.encode()) if name[0] in "ru" else None
            text, email = f"The export is slow ({name}).", f"{name}@example.com"
            server.add(
                response(name, rating=2, area="Reports", text=text, email=email, upload=upload)
            )
        configure(repo, kb, sources={"typeform": source})
        kb.ingest.typeform()
        sorting = {"status": "planned", "note": "Next release.", "tags": ["speed"]}
        kb.feedback.triage(["reviewed", "uploaded"], **sorting)
        kb.feedback.review(kb.feedback.preview("reviewed", attachments=True))
        kb.forget("forgotten")
        server.delete("deleted")
        kb.ingest.typeform(reconcile=True)
        for name, more in (("withheld", {"review": True}), ("private", {"visibility": "private"})):
            server.add_form(name, FIELDS)
            server.add(response(name, rating=5, text=f"The labels are clear ({name})."), form=name)
            configure(repo, kb, sources={"typeform": source | {"forms": [name]} | more})
            kb.ingest.typeform()


def analytics(repo, kb):
    with PostHog() as server:
        server.capture(1, "visitor", pathname="/pricing")
        source = {
            "project_id": PROJECT,
            "base_url": server.url,
            "metrics": ["top_paths"],
            "days": 2,
        }
        configure(repo, kb, sources={"posthog": source})
        kb.ingest.posthog()
    file = repo.write("metrics.csv", "metric,date,value,unit\norders,2026-03-01,412,count\n")
    kb.ingest.posthog(file)


def work(repo, kb):
    send(repo, "SessionStart")
    prompt(repo, "Do requests time out after 30 seconds?")
    repo.write("jobs.py", "RETRIES = 3\n")
    repo.commit("Retry jobs\n\nCarriers often fail once, so each job is tried three times.")
    send(repo, "Stop")
    kb.work.park(goal="Translate the labels")
    kb.work.start("Add a CSV export", done="The header", next="Quote commas", blocker="No sample")
    kb.work.handoff()
    log_failure(find_repository(repo.path).local_dir, "codex", "Stop", "The input was cut short.")


def write(top):
    repo, peer = Repo(top / "shop"), Repo(top / "billing")
    with cdp_index.open(peer.path) as kb:
        kb.workspace.promote(kb.memory.remember("Invoices are rounded half to even.").id)
        peer.write("knowledge.json", '{"sources": {"feedback": {"text": ["Comment"]}}}')
        table = "id,date,Comment,NPS\n1,2026-03-01,Invoices arrive late.,7\n2,2026-03-02,Fine.,10\n"
        kb.ingest.feedback(file := peer.write("survey.csv", table))
        file.unlink()
    for name, text in FILES.items():
        repo.write(name, text)
    with cdp_index.open(repo.path, embedder=cdp_index.HashEmbedder(8)) as kb:
        configure(repo, kb)
        memory(kb)
        graph(kb)
        for step in (extraction, feedback, analytics, configure):
            step(repo, kb)
        repo.commit()
        work(repo, kb)
        kb.workspace.add(peer.path)
        kb.transcripts.enable()
        kb.connect("claude-code")
        kb.build()
        kb.backup(top / "backup")
        kb.export(top / "export.sqlite", "internal")
        kb.publish.sqlite(top / "published.sqlite", "internal")
        kb.report(top / "report.md")
        (top / "atoms.ndjson").write_text("\n".join(kb.memory.export()), "utf-8")


def main():
    # An index records where it was made, so the folder has a name that says nothing of its maker.
    (top := Path("/tmp/cdp-index-fixture").resolve()).mkdir()
    try:
        for name in [name for name in os.environ if name.startswith(("GIT_", "CDP_", "XDG_"))]:
            del os.environ[name]
        (home := top / "home").mkdir()
        (home / ".gitconfig").write_text("[user]\nname = tester\nemail = tester@example.com\n")
        os.environ.update(
            {KEY_VARIABLE: KEY}, HOME=str(home), XDG_CONFIG_HOME=str(home / ".config"),
            CLAUDE_CONFIG_DIR=str(home), CODEX_HOME=str(home), GIT_CONFIG_NOSYSTEM="1",
            TYPEFORM_ACCESS_TOKEN=TOKEN, POSTHOG_PERSONAL_API_KEY=POSTHOG_KEY,
        )  # fmt: skip
        write(top)
        pack(top, sys.argv[1])
    finally:
        shutil.rmtree(top)


main()
