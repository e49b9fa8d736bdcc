import pytest

from cdp_index.errors import RefusedError, UsageError


def active(kb):
    return [atom.text for atom in kb.memory.list()]


@pytest.fixture
def ports(kb):
    return [kb.memory.remember(f"Port is {port}").id for port in (7070, 8080, 9090)]


def test_a_revision_keeps_the_fields_that_it_does_not_change(kb):
    old = kb.memory.remember("Deploys run on Fridays", "Deploys", type="decision", tags="ops")
    new = kb.memory.get(kb.memory.revise(old.id, "Deploys run on Tuesdays").id)
    assert (new.title, new.type, new.tags) == ("Deploys", "decision", ("ops",))
    assert new.supersedes == (old.id,)
    assert kb.memory.conflicts() == []
    with pytest.raises(UsageError):
        kb.memory.revise(new.id)


def test_retagging_a_guess_leaves_it_a_guess(kb):
    guess = kb.memory.remember("Port is 9090", provenance="inferred", confidence=0.4)
    atom = kb.memory.get(kb.memory.revise(guess.id, tags=["net"]).id)
    assert (atom.provenance, atom.confidence, atom.tags) == ("inferred", 0.4, ("net",))


def test_a_revision_into_another_atoms_words_leaves_one_atom(kb):
    kept, typo = kb.memory.remember("CI runs on Linux"), kb.memory.remember("CI rnus on Linux")
    assert kb.memory.revise(typo.id, "CI runs on Linux").id == kept.id
    assert active(kb) == ["CI runs on Linux"]


@pytest.mark.parametrize("act", ["revise", "retire", "confirm", "resolve"])
def test_an_act_on_an_ended_atom_names_its_successor(kb, act):
    old = kb.memory.remember("Port is 8080", key="port")
    new = kb.memory.remember("Port is 9090", key="port")
    with pytest.raises(RefusedError, match=new.id):
        getattr(kb.memory, act)(old.id, *["Port is 1"] * (act == "revise"))


def test_a_retired_atom_leaves_search_and_can_be_stated_again(kb):
    old = kb.memory.remember("CI runs on Linux")
    assert kb.memory.retire(old.id, "Moved").status == "retired"
    assert kb.search("linux").hits == []
    assert kb.memory.remember("CI runs on Linux").outcome == "added"


def test_a_reason_passes_the_write_checks(kb, ports):
    with pytest.raises(RefusedError):
        kb.memory.retire(ports[0], "export DB_PASSWORD=fake123")
    assert len(active(kb)) == 3


def test_retiring_a_value_that_came_back_ends_both_of_its_atoms(kb, ports):
    kb.memory.retire(kb.memory.remember("Port is 7070").id)
    assert active(kb) == ["Port is 9090", "Port is 8080"]


def test_a_confirmed_guess_can_lead(kb):
    stated = kb.memory.remember("Port is 8080")
    guess = kb.memory.remember("Port is 9090", provenance="inferred")
    assert kb.memory.conflicts()[0].id == stated.id
    kb.memory.confirm(guess.id)
    assert kb.memory.conflicts()[0].id == guess.id


def test_any_side_can_replace_the_rest(kb, ports):
    assert {atom.status for atom in kb.memory.resolve(ports[0]).others} == {"superseded"}
    assert (active(kb), kb.memory.conflicts()) == (["Port is 7070"], [])
    with pytest.raises(UsageError, match="Nothing disputes"):
        kb.memory.resolve(ports[0])


def test_a_verdict_covers_only_the_atoms_that_it_names(kb, ports):
    kb.memory.resolve(ports[2], ports[0])
    [left] = kb.memory.conflicts()
    assert (left.id, [each.id for each in left.conflicts]) == (ports[2], [ports[1]])


def test_atoms_that_both_hold_are_separate_hits_until_another_value_comes(kb, ports):
    kb.memory.resolve(ports[0], verdict="both-hold")
    assert [hit.conflicts for hit in kb.search("port").hits] == [(), (), ()]
    assert kb.memory.remember("Port is 7070").outcome == "duplicate"
    assert len(kb.memory.remember("Port is 6060").related) == 3
