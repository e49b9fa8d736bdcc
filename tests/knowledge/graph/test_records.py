"""Creating, changing and deleting what is recorded in the graph."""

import json

import pytest

import cdp_index
from cdp_index import AmbiguousError, LimitError, NotFoundError, RefusedError, UsageError
from cdp_index.store.index import copies


@pytest.fixture
def graph(kb):
    kb.graph.batch(
        [
            {"name": "Billing", "type": "service", "observations": ["Stores cents."]},
            {"name": "Ledger", "type": "database", "properties": {"tier": 1}},
            {"name": "Mailer", "type": "service"},
        ],
        [{"source": "Billing", "type": "writes_to", "target": "Ledger"}],
    )
    return kb.graph


def files(repo):
    """Return the event files, without their spare copies."""
    return sorted(path for path in repo.path.rglob("*.ndjson") if copies.FOLDER not in path.parts)


def links(graph, entity=None):
    found = graph.find_relationships(entity).relationships
    return sorted((link.type, *(member.name for member in link.members)) for link in found)


def outage(graph):
    members = [("cause", "Ledger"), ("affected", "Billing"), ("affected", "Mailer")]
    return graph.create_relationship(
        "outage", members=[{"role": role, "entity": name} for role, name in members]
    )


def test_a_batch_is_one_file_that_says_where_each_record_is(repo, graph):
    (file,) = files(repo)
    source = graph.get_entity("ledger").source

    assert repo.path / source.path == file
    assert json.loads(file.read_text().splitlines()[source.line - 1])["name"] == "Ledger"


def test_creating_again_adds_to_the_entity_and_repeats_nothing(repo, graph):
    same = graph.create_entity(" BILLING ", "Service", observations="Stores cents.")
    assert (same.outcome, len(files(repo))) == ("unchanged", 1)

    more = graph.create_entity("billing", "service", aliases="Invoicing", properties={"a": [1]})
    entity = graph.get_entity("invoicing")
    assert (more.outcome, more.id) == ("updated", same.id)
    assert (entity.id, entity.name, entity.properties) == (same.id, "Billing", {"a": [1]})


def test_a_name_that_two_types_share_needs_its_type(graph):
    team = graph.create_entity("Billing", "team")

    with pytest.raises(AmbiguousError):
        graph.get_entity("Billing")
    assert graph.get_entity("team:billing").id == graph.get_entity(team.id[:8]).id == team.id


def test_a_renamed_entity_keeps_its_id_and_frees_its_name(kb, graph):
    old = graph.get_entity("Ledger")
    graph.update_entity("Ledger", name="Journal", properties={"tier": None, "size": 3})

    new = graph.get_entity("Journal")
    assert (new.id, new.properties) == (old.id, {"size": 3})
    assert links(graph) == [("writes_to", "Billing", "Journal")]
    assert [hit.text for hit in kb.search("journal", kind="relationship").hits] == [
        "Billing writes to Journal"
    ]
    assert graph.create_entity("Ledger", "database").id != old.id
    assert graph.update_entity("Journal", properties={"size": 3}).outcome == "unchanged"
    with pytest.raises(RefusedError, match="graph merge"):
        graph.update_entity("Mailer", name="billing")


def test_edges_and_hyperedges_share_one_interface(graph):
    edge, hyperedge = graph.create_relationship("calls", "Billing", "Mailer"), outage(graph)
    assert outage(graph).outcome == "unchanged"

    for made, size in ((edge, 2), (hyperedge, 3)):
        graph.update_relationship(made.id, type="Was", properties={"year": 2024})
        link = graph.get_relationship(made.id)
        assert (link.type, link.properties, len(link.members)) == ("was", {"year": 2024}, size)
        graph.delete_relationship(made.id)
        with pytest.raises(NotFoundError):
            graph.get_relationship(made.id)
    assert links(graph) == [("writes_to", "Billing", "Ledger")]


def test_the_newest_observations_travel_with_the_entity(kb, graph):
    notes = [f"Quarter {word}" for word in ["one", "two", "three", "four", "five", "six"]]
    added = graph.add_observations("Mailer", notes)

    assert [each.content for each in graph.get_entity("Mailer").observations] == notes[:0:-1]
    graph.remove_observations("Mailer", [added.observations[1][:8], notes[2]])
    history = graph.get_entity("Mailer", history=True).observations
    assert [each.content for each in history] == [notes[n] for n in (5, 4, 3, 0)]
    assert [hit.title for hit in kb.search("six").hits] == ["Mailer"]
    assert kb.search("three").hits == []


def test_deleting_an_entity_takes_its_relationships_for_good(kb, graph):
    outage(graph)
    with pytest.raises(RefusedError, match="relationships: 2"):
        graph.delete_entity("Billing", cascade=False)

    done = graph.delete_entity("Billing")
    assert (len(done.removed_relationships), len(done.removed_observations)) == (2, 1)
    assert kb.search("billing", kind=["entity", "relationship"]).hits == []
    graph.create_entity("Billing", "service")
    assert (links(graph), graph.get_entity("Billing").observations) == ([], ())


def test_a_merge_joins_names_properties_observations_and_relationships(graph):
    twin = graph.create_entity("Books", properties={"tier": 2, "size": 3}, observations="Old.")
    graph.add_observations("Ledger", "Old.")
    graph.create_relationship("writes_to", "Billing", "Books", properties={"rate": 5})
    graph.create_relationship("reads", "Mailer", "Books")

    done = graph.merge("Ledger", "Books")

    kept = graph.get_entity("books")
    assert kept.id == done.id == graph.get_entity(twin.id).id
    assert (kept.name, kept.properties) == ("Ledger", {"size": 3, "tier": 1})
    assert [each.content for each in kept.observations] == ["Old."]
    assert links(graph) == [("reads", "Mailer", "Ledger"), ("writes_to", "Billing", "Ledger")]
    assert graph.find_relationships(types="writes_to").relationships[0].properties == {"rate": 5}


def in_a_batch(**bad):
    return lambda g: g.batch([{"name": "Fine"}, *bad.pop("entities", ())], **bad)


DANGLING = {"source": "Fine", "type": "uses", "target": "Nobody"}


@pytest.mark.parametrize(
    ("act", "error"),
    [
        (in_a_batch(relationships=[DANGLING]), NotFoundError),
        (in_a_batch(relationships=[{"type": "uses", "source": "Fine"}]), UsageError),
        (in_a_batch(observations=[{"entity": "Nobody", "content": "Hi."}]), NotFoundError),
        (in_a_batch(entities=[{"name": "Big", "properties": {"a": "x" * 20_001}}]), LimitError),
        (in_a_batch(entities=[{"name": "Odd", "properties": {"a": float("nan")}}]), UsageError),
        (in_a_batch(entities=[{"name": "Typo", "propertys": {}}]), UsageError),
        (in_a_batch(entities=[{"name": " "}]), UsageError),
        (in_a_batch(entities=[{"name": "Mine", "visibility": "private"}]), RefusedError),
        (in_a_batch(entities=[{"name": "ghp_" + "a1B2" * 9}]), cdp_index.SensitiveError),
        (lambda g: g.update_entity("Ledger", properties={"a": "x" * 20_001}), LimitError),
        (lambda g: g.update_entity("Ledger", aliases="ghp_" + "a1B2" * 9), RefusedError),
        (lambda g: g.update_entity("Ledger", remove_aliases="never"), NotFoundError),
        (lambda g: g.update_entity("0123456789abcdef", name="New"), NotFoundError),
        (lambda g: g.update_relationship("0123456789abcdef", type="new"), NotFoundError),
        (lambda g: g.delete_relationship(""), NotFoundError),
        (lambda g: g.delete_entity(""), NotFoundError),
        (lambda g: g.remove_observations("Billing", ["Stores cents.", "No."]), NotFoundError),
        (lambda g: g.merge("Billing", "billing"), UsageError),
        (lambda g: g.merge("Billing", ["Mailer", "Nobody"]), NotFoundError),
    ],
)
def test_a_refused_write_leaves_nothing_half_written(repo, graph, act, error):
    before = files(repo), graph.find_entities(), links(graph)
    with pytest.raises(error):
        act(graph)
    assert (files(repo), graph.find_entities(), links(graph)) == before


def test_private_records_stay_out_of_tracked_files_and_of_the_team_s_view(repo, kb, graph):
    repo.commit()
    mine = graph.create_entity("Plan", visibility="private")
    link = graph.create_relationship("replaces", "Plan", "Ledger")
    graph.add_observations("Ledger", "Doomed.", visibility="private")
    graph.update_relationship(link.id, properties={"when": "May"})
    graph.update_entity("Plan", aliases="Scheme")
    with pytest.raises(RefusedError, match="one visibility"):
        graph.merge("Ledger", "Plan")
    assert repo.git("status", "--porcelain") == ""

    with cdp_index.open(repo.path, audience="internal") as team:
        assert team.graph.get_entity("Ledger").observations == ()
        assert team.search("doomed plan").hits == []
        assert team.graph.create_entity("Plan").id != mine.id
        assert link.id not in team.graph.delete_entity("Ledger").removed_relationships
    tracked = "".join(file.read_text() for file in repo.path.glob(".knowledge/graph/*/*"))
    assert mine.id not in tracked and link.id not in tracked


def test_nothing_is_public_unless_it_is_said_to_be(repo, graph):
    for name in ("Site", "Blog"):
        graph.create_entity(name, visibility="public")
    graph.create_relationship("hosts", "Site", "Blog")
    graph.add_observations("Site", "For the team.")
    assert graph.create_entity("Site", properties={"cost": 5}).warnings

    with cdp_index.open(repo.path, audience="public") as anyone:
        site = anyone.graph.get_entity("Site")
        assert (site.observations, site.properties, links(anyone.graph)) == ((), {}, [])


def test_a_change_is_stored_in_the_record_s_project(repo, kb):
    repo.write("projects/web/knowledge.json", "{}")
    kb.scoped("web").graph.create_entity("Shop")

    assert kb.graph.update_entity("Shop", aliases="Store").path.startswith("projects/web/")


def test_a_document_can_be_a_member_but_is_changed_only_in_its_file(repo, graph):
    repo.write("design.md", "# Design\n")
    repo.write("mine.md", "---\nvisibility: private\n---\n# Mine\n")

    assert graph.create_relationship("see", "Billing", "design.md").path.startswith(".knowledge/")
    assert graph.create_relationship("see", "Billing", "mine.md").path.startswith(".git/")
    with pytest.raises(RefusedError, match=r"derived from design\.md"):
        graph.delete_entity("design.md")


def test_entities_are_in_the_one_search_and_in_show(kb, graph):
    graph.update_entity("Billing", aliases="Invoicing")
    (hit,) = kb.search("invoicing").hits

    assert (hit.kind, hit.type, hit.title) == ("entity", "service", "Billing")
    assert kb.show(hit.id[:8]).text == "Stores cents."


def test_similar_records_are_found_by_meaning_and_follow_changes(model, repo):
    with cdp_index.open(repo.path) as kb:
        graph = kb.graph
        graph.create_entity("Billing", observations="Charges credit cards and sends invoices.")
        graph.create_entity("Refunds", observations="Returns payments to customers' cards.")
        graph.create_entity("Kennel", observations="Houses the office dogs.")
        feeds = graph.create_relationship("pays_for", "Billing", "Kennel")
        graph.create_relationship("reverses", "Refunds", "Billing")
        kb.build()

        found = graph.search_similar_nodes("puppy")
        assert (found.matches[0].entity.name, found.mode, found.pending) == ("Kennel", "auto", 0)
        alike = graph.search_similar_nodes(like="Billing").matches
        assert [match.entity.name for match in alike] in (["Refunds"], ["Refunds", "Kennel"])
        assert (
            graph.search_similar_relationships("funding dogs").matches[0].relationship.id
            == feeds.id
        )

        graph.add_observations("Refunds", "Also grows tulips, roses and other garden plants.")
        assert graph.search_similar_nodes("flowers").matches[0].entity.name == "Refunds"


def test_without_a_model_similar_records_are_found_by_their_words(graph):
    found = graph.search_similar_nodes("cents", types="Service")

    assert ([match.entity.name for match in found.matches], found.mode) == (["Billing"], "lexical")
    with pytest.raises(UsageError):
        graph.search_similar_nodes()
