import json
import shutil

import pytest

import cdp_index
from cdp_index.store.repo.root import find_repository
from cdp_index.store.repo.workspace import manifest_path

FACT = "Invoices are rounded to whole cents before tax."
QUERY = "invoices rounded cents"


@pytest.fixture
def billing(make_repo):
    repo = make_repo("billing")
    with cdp_index.open(repo.path) as repo.kb:
        repo.atom = repo.kb.memory.remember(FACT).id
        repo.kb.workspace.promote(repo.atom)
        yield repo


def stamps(repo):
    return {path: path.stat().st_mtime_ns for path in [repo.path, *repo.path.rglob("*")]}


def owners(kb, query=QUERY, **options):
    return [(hit.owner, hit.text) for hit in kb.search(query, **options).hits]


def test_only_promoted_active_atoms_are_seen(kb, billing):
    hidden = billing.kb.memory.remember("Invoices go out on Mondays.").id
    billing.write("invoices.md", "# Invoices\n\nRounded cents.\n")
    assert kb.workspace.add(billing.path).atoms == 1

    assert owners(kb) == [("billing", FACT)]
    assert kb.show(billing.atom[:8]).owner == "billing"
    assert f"[{billing.atom} from:billing]" in kb.context(QUERY).text
    assert owners(kb, kind="document") == owners(kb, type="goal") == []
    with pytest.raises(cdp_index.NotFoundError):
        kb.show(hidden)

    billing.kb.workspace.demote(billing.atom)
    assert owners(kb) == []
    billing.kb.workspace.promote(billing.atom)
    assert owners(kb) == [("billing", FACT)]
    assert [atom.id for atom in billing.kb.workspace.list().promoted] == [billing.atom]
    actions = [change.action for change in billing.kb.memory.history(billing.atom).changes]
    assert actions == ["added", "promoted", "demoted", "promoted"]
    billing.kb.memory.retire(billing.atom)
    assert owners(kb) == []


def test_a_forgotten_atom_leaves_our_search(kb, billing):
    kb.workspace.add(billing.path)
    billing.kb.forget(billing.atom)
    assert owners(kb) == []


def test_the_better_fit_leads_whoever_owns_it(kb, billing):
    weak = "Invoices are printed on the third floor."
    kb.memory.remember(weak)
    kb.workspace.add(billing.path)

    assert owners(kb) == [("billing", FACT), (None, weak)]
    assert owners(kb, "invoices printed floor") == [(None, weak), ("billing", FACT)]
    assert owners(kb, limit=1) == [("billing", FACT)]
    first, second = kb.search("invoices printed floor").hits
    assert first.score > second.score and first.explanation is None


def test_a_peer_is_found_by_meaning(model, kb, billing):
    before = stamps(billing)
    kb.memory.remember("The office closes at six.")
    kb.workspace.add(billing.path)
    assert owners(kb, "precision of billed amounts")[0] == ("billing", FACT)
    assert owners(kb, "when does the workplace shut")[0][0] is None
    assert stamps(billing) == before


def test_a_peer_is_never_written_to_and_is_fresh_after_a_pull(kb, billing, tmp_path):
    billing.commit()
    clone = billing.clone(tmp_path / "clone")
    before = stamps(clone)
    kb.workspace.add(clone.path, "Billing")
    assert owners(kb) == [("billing", FACT)]
    assert kb.show(billing.atom).owner == "billing"
    assert FACT in kb.context(QUERY).text
    kb.build(embed=False)
    kb.workspace.list()
    kb.close()
    assert stamps(clone) == before

    added = billing.kb.memory.remember("Refunds take five days.").id
    billing.kb.workspace.promote(added)
    billing.commit()
    assert owners(kb, "refunds") == []
    clone.git("pull")
    assert kb.search("refunds").hits[0].id == added


def test_drift_in_a_peer_shows_here_without_a_write_there(kb, billing):
    source = billing.write("net.py", "TIMEOUT = 30\n")
    billing.commit()
    atom = billing.kb.memory.remember("The timeout is 30 seconds.", evidence="net.py#TIMEOUT")
    billing.kb.workspace.promote(atom.id)
    billing.kb.close()
    kb.workspace.add(billing.path)
    assert kb.search("timeout").hits[0].freshness == "fresh"

    source.unlink()
    before = stamps(billing)

    assert kb.search("timeout").hits[0].freshness == "needs_review"
    assert stamps(billing) == before


def test_private_records_of_a_peer_never_reach_our_cache(kb, billing, home):
    billing.kb.memory.remember("Invoices hide a zebrafish.", visibility="private")
    kb.workspace.add(billing.path)
    kb.close()
    cached = b"".join(file.read_bytes() for file in home.rglob("*.sqlite*"))
    assert FACT.encode() in cached and b"zebrafish" not in cached

    kb.workspace.remove("billing")
    assert list(home.rglob("*.sqlite*")) == [] and owners(kb) == []


@pytest.mark.parametrize("fault", ["missing", "settings", "record", "manifest"])
def test_a_broken_peer_is_a_notice(kb, repo, billing, fault):
    kb.memory.remember("Invoices are printed here.")
    kb.workspace.add(billing.path)
    if fault == "missing":
        shutil.rmtree(billing.path)
    elif fault == "settings":
        billing.write("knowledge.json", "{")
    elif fault == "record":
        billing.write(".knowledge/memory/2026-01/bad.ndjson", "nonsense\n")
    else:
        manifest_path(find_repository(repo.path)).write_text("[")

    found = kb.search("invoices printed")

    assert found.hits[0].owner is None
    assert ("manifest" if fault == "manifest" else "Peer billing") in found.notice


def test_links_are_checked(kb, repo, billing, make_repo):
    kb.workspace.add(billing.path)
    kb.workspace.add(billing.path)
    assert [peer.name for peer in kb.workspace.list().peers] == ["billing"]
    other = make_repo("other").path
    for path, name in [(repo.path, None), (other, "billing"), (other, "a b"), (other / "x", None)]:
        with pytest.raises(cdp_index.UsageError):
            kb.workspace.add(path, name)
    with pytest.raises(cdp_index.NotFoundError, match="billing"):
        kb.workspace.remove("other")


def test_the_command_line_labels_the_owner(repo, billing):
    assert "offers 1 atom" in repo.run("workspace", "add", "../billing").stdout
    assert "[from billing]" in repo.run("search", QUERY).stdout
    assert "[from billing]" in repo.run("show", billing.atom).stdout
    assert json.loads(repo.run("workspace", "list", "--json").stdout)["peers"][0]["atoms"] == 1
