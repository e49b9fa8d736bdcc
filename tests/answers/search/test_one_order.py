"""A limit cuts a ranking, and never changes it."""

import cdp_index


def assert_one_order(kb, query):
    whole = kb.search(query, 60).hits
    assert len({hit.id for hit in whole}) == len(whole) > 25
    for limit in (1, 4, 10, 11, 17, 25):
        assert kb.search(query, limit).hits == whole[:limit], limit
    return whole


def test_with_chains(repo, kb):
    for n in range(30):
        repo.write(f"{n}.md", f"# Note {n}\n\n{'billing ' * (n % 5 + 1)} owner {'city ' * (n % 3)}")
    for text in (
        "The billing service is owned by Team Falcon.",
        "Team Falcon works in Lisbon.",
        "Lisbon is a city in Portugal.",
    ):
        kb.memory.remember(text)

    assert any(hit.via for hit in assert_one_order(kb, "city of the billing service owned"))


def test_with_a_peer(repo, kb, make_repo):
    peer = make_repo("peer")
    with cdp_index.open(peer.path) as theirs:
        for n in range(14):
            said = f"Zebra{' stripes' * (n % 2)} matter to herd{n}{' a lot' * n}."
            theirs.workspace.promote(theirs.memory.remember(said).id)
    kb.workspace.add(peer.path)
    for n in range(20):
        repo.write(f"{n}.md", f"# Note {n}\n\n{'zebra ' * (n % 5 + 1)}{'stripes ' * (n % 3)}")

    assert any(hit.owner for hit in assert_one_order(kb, "zebra stripes"))
