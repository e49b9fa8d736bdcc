"""What a hook makes of settings and documents that came after the last catch-up."""

from contextlib import closing

import apsw
import pytest
from hooked import context, prompt, touch

from cdp_index.knowledge.history.source import HistorySource
from cdp_index.store.index.store import Store
from cdp_index.store.repo.root import find_repository

PRIVATE = '{"visibility": "private"}'
LEDGER = "The ledger is reconciled nightly."


@pytest.fixture
def reverted(repo, kb):
    """A file in a folder, of which the hook tells a reverted commit."""
    for text, message in enumerate(["Add the client", "Cache replies", 'Revert "Cache replies"']):
        repo.write("pay/src/net.py", f"LIMIT = {text}\n")
        repo.git("add", ".")
        repo.git("commit", "-m", message)
    kb.build(embed=False)
    assert "Cache replies" in touch(repo, "pay/src/net.py", session="before")
    return "pay/src/net.py"


@pytest.mark.parametrize(
    ("folder", "settings"),
    [("", PRIVATE), ("pay/", PRIVATE), ("", '{"index": {"history": false}}')],
)
def test_new_settings_hide_commits(repo, reverted, folder, settings):
    repo.write(f"{folder}knowledge.json", settings)
    assert touch(repo, reverted) == ""


def test_nothing_is_given_while_another_process_keeps_new_settings_waiting(repo, reverted):
    repo.write("pay/knowledge.json", PRIVATE)
    with Store(find_repository(repo.path)).lock(1):
        assert touch(repo, reverted) == ""


def test_commits_follow_settings_after_an_interrupted_run(repo, kb, reverted, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    repo.write("pay/knowledge.json", PRIVATE)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(HistorySource, "catch_up", interrupt)
        kb.build(embed=False)
    assert touch(repo, reverted) == ""


def test_new_settings_hide_documents(repo, kb):
    repo.write("pay/ledger.md", f"# Ledger\n\n{LEDGER}\n")
    kb.build(embed=False)
    assert LEDGER in prompt(repo, "Is the ledger reconciled nightly?", session="before")
    repo.write("pay/knowledge.json", PRIVATE)
    assert "ledger" not in context(repo, "SessionStart").lower()
    assert prompt(repo, "Is the ledger reconciled nightly?") == ""


@pytest.mark.parametrize("name", ["ledger.rst", "ledger.adoc", "ledger.txt", "NOTES"])
def test_a_new_document_of_any_format_is_noticed(repo, kb, name):
    kb.build(embed=False)
    repo.write(f"docs/{name}", f"{LEDGER}\n")
    touch(repo, f"docs/{name}")
    with closing(apsw.Connection(str(repo.path / ".cdp-index/knowledge.sqlite"))) as db:
        assert LEDGER in db.execute("SELECT body FROM knowledge_items").get
