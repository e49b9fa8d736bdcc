"""A new kind of source takes one file, this one, and every reader then serves it."""

import json

import pytest
from viewing import viewing

import cdp_index
from cdp_index.interfaces.cli.app import run
from cdp_index.store.index.items import Item, drop_items, put_items
from cdp_index.store.index.kinds import KINDS, Kind
from cdp_index.wiring.loaders import SOURCES

TICKET = Kind(name="ticket", label="Tickets")
TEXT = "Carriers time out at night, so src/retry.py waits a minute between attempts."


class Tickets:
    """Stands for a tracker: its items are no files of the repository."""

    name = "tickets"

    def __init__(self):
        self.open = {"ticket-41": TEXT}

    def stamp(self, repo):
        return json.dumps(self.open)

    def catch_up(self, db, repo, projects, progress, stop):
        items = [
            Item(
                id=key,
                project=projects.root.slug,
                kind=TICKET.name,
                title="Labels fail overnight",
                body=text,
                visibility="internal",
                updated_at="2025-03-01T00:00:00Z",
            )
            for key, text in self.open.items()
        ]
        with db:
            known = db.execute("SELECT id FROM knowledge_items WHERE kind = ?", [TICKET.name])
            drop_items(db, [key for (key,) in known])
            put_items(db, items)
        return True


@pytest.fixture
def tickets(monkeypatch):
    monkeypatch.setitem(KINDS, TICKET.name, TICKET)
    source = Tickets()
    SOURCES.append(source)
    yield source
    SOURCES.remove(source)


@pytest.fixture
def kb(repo, tickets):
    repo.write("src/retry.py", "WAIT = 60\n")
    with cdp_index.open(repo.path) as kb:
        yield kb


def test_search_and_context_find_it_until_it_goes(kb, tickets):
    (hit,) = kb.search("carriers time out", kind="ticket").hits
    assert (hit.id, hit.kind, hit.text) == ("ticket-41", "ticket", TEXT)
    assert TEXT in kb.context("why do carriers time out at night").text

    tickets.open.clear()

    assert not kb.search("carriers time out").hits


def test_why_quotes_it_for_the_file_that_it_names(kb):
    (item,) = kb.why("src/retry.py").items

    assert (item.kind, item.text, item.reasons) == ("ticket", TEXT, ("names src/retry.py",))


@pytest.mark.parametrize(
    "arguments", [["search", "carriers"], ["show", "ticket-41"], ["why", "src/retry.py"]]
)
def test_the_command_line_prints_it(kb, repo, monkeypatch, capsys, arguments):
    monkeypatch.chdir(repo.path)

    assert run(arguments) == 0

    printed = capsys.readouterr().out
    assert "ticket-41" in printed
    assert TEXT in printed


def test_the_viewer_offers_finds_and_shows_it(kb):
    with viewing(kb) as client:
        found = client.get("/search", params={"q": "carriers"}).text
        page = client.get("/items/ticket-41").text

    assert ">Tickets</option>" in found
    assert 'href="/items/ticket-41"' in found
    assert TEXT in page
