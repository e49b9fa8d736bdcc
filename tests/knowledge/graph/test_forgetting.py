"""`forget` of entities, relationships and observations."""

import pytest

import cdp_index

MARK = "zqmarker7x"


def holding(repo):
    files = (f for f in repo.path.rglob("*") if f.is_file() and "objects" not in f.parts)
    return [file for file in files if MARK.encode() in file.read_bytes().lower()]


@pytest.fixture
def graph(kb):
    kb.graph.batch([{"name": "Billing", "observations": ["Stores cents."]}, {"name": "Ledger"}])
    return kb.graph


@pytest.mark.parametrize("deleted", [False, True])
def test_an_entity_takes_its_duplicates_and_all_that_was_said_of_it(repo, kb, graph, deleted):
    made = graph.create_entity(MARK, observations=f"{MARK} left.")
    graph.create_entity(f"{MARK} again")
    link = graph.create_relationship("runs", f"{MARK} again", "Billing")
    graph.update_relationship(link.id, properties={"note": MARK})
    mine = graph.add_observations(MARK, f"{MARK} is mine.", visibility="private")
    graph.merge(made.id, f"{MARK} again")
    graph.export(repo.path / "graph.json", "internal")
    if deleted:
        graph.delete_entity(made.id)
    repo.git("add", ".knowledge")
    repo.git("commit", "--message", "Graph")

    done = kb.forget(made.id[:8])

    repo.git("add", "--all")
    assert done.complete and len(done.commits) == 1
    assert holding(repo) == []
    assert mine.observations[0] not in repo.git("diff", "--cached")
    assert [entity.name for entity in graph.find_entities().entities] == ["Billing", "Ledger"]
    assert kb.forget(made.id).complete
    assert graph.create_entity(MARK).id != made.id


def test_an_observation_or_a_relationship_goes_alone(repo, kb, graph):
    kb.forget(graph.add_observations("Billing", MARK).observations[0])
    kb.forget(graph.create_relationship("uses", "Billing", "Ledger", properties={"a": MARK}).id)

    assert holding(repo) == []
    assert [each.content for each in graph.get_entity("Billing").observations] == ["Stores cents."]


def test_lines_that_a_merge_brings_back_stay_hidden_and_are_repaired(repo, kb, graph):
    made = graph.create_entity(MARK, observations=MARK)
    content = (repo.path / made.path).read_bytes()
    kb.forget(made.id)
    repo.write(made.path, content)

    assert kb.search(MARK).hits == []
    assert repo.run("check").returncode == 1
    kb.doctor(fix=True)
    assert not (repo.path / made.path).exists()


def test_the_team_cannot_forget_a_private_entity(repo, graph):
    mine = graph.create_entity(MARK, visibility="private")
    with (
        cdp_index.open(repo.path, audience="internal") as team,
        pytest.raises(cdp_index.NotFoundError),
    ):
        team.forget(mine.id)


def test_forgetting_an_atom_takes_its_quotes_out_of_the_graph(kb, graph):
    atom = kb.memory.remember(f"The vendor is {MARK}.")
    source = {"item": atom.id, "quote": MARK}
    graph.create_entity("Shop")
    graph.batch(
        [{"name": MARK, "source": source}, {"name": "Shop", "aliases": ["Store"], "source": source}]
    )
    graph.create_relationship("buys_from", "Shop", MARK)

    assert kb.forget(atom.id).complete

    files = [file for file in kb.root.rglob("*") if file.is_file()]
    assert [file for file in files if MARK.encode() in file.read_bytes()] == []
    assert graph.get_entity("Shop").name == "Shop"
    assert graph.find_relationships("Shop").total == 0
