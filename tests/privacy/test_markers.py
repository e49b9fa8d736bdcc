"""No private marker leaves by any way out. A new way out adds one entry to WAYS_OUT."""

import asyncio
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import product

import pytest
from hooked import send
from hosting import answers, deliver, delivery, deploy
from loopback import d1 as loopback_d1
from loopback.models import Models
from mcp import Client
from planted import (
    HELD_BACK,
    INTERNAL,
    PRIVATE,
    PRIVATE_DOCUMENT,
    PUBLIC,
    QUERY,
    SOURCE_FILE,
    UNSHARED,
    found_in,
)
from planted import planted as planted
from serving import BEARER, over_http, over_websocket, serving
from viewing import crawl, viewing

import cdp_index
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.interfaces.cli.app import run
from cdp_index.interfaces.mcp.server import create_server
from cdp_index.interfaces.mcp.tools import reading_tools, select_tools


def exported(planted, audience, folder, suffix):
    return planted.kb.export(folder / f"{audience}.{suffix}", audience).path.read_bytes()


def published(planted, audience, folder):
    planted.kb.publish.sqlite(folder / audience / "copy.sqlite", audience)
    return b"".join(file.read_bytes() for file in (folder / audience).iterdir())


def served_copy(planted, audience, folder):
    """One internal copy, read with the token and without."""
    planted.kb.publish.sqlite(folder / "team.sqlite", "internal")
    kb = cdp_index.open_database(folder / "team.sqlite")
    with serving(kb, reading_tools()) as url:
        return replies(kb, planted, over_http(url, BEARER if audience == "internal" else None))


def reported(planted, audience, folder):
    return planted.kb.report(folder / f"{audience}.md", audience=audience).path.read_bytes()


def replies(kb, planted, transport=None):
    """Return what every reading tool and resource says when asked about each record."""
    calls = [
        ("search", {"query": QUERY, "limit": 50}),
        ("search", {"query": QUERY, "as_of": "2999-01-01"}),
        ("context", {"task": QUERY}),
        ("why", {"reference": PRIVATE_DOCUMENT}),
        ("context", {}),
        ("context", {"task": f"The parcel label is wrong in {SOURCE_FILE}"}),
        ("why", {"reference": "."}),
        ("why", {"reference": SOURCE_FILE}),
        ("why", {"reference": f"{SOURCE_FILE}:1"}),
        ("show", {"reference": SOURCE_FILE}),
        # A corrected typo would spell out the marker.
        *(("search", {"query": marker[:4] + marker[5:]}) for marker in UNSHARED.values()),
        ("feedback", {}),
        ("feedback", {"query": QUERY}),
        ("feedback", {"action": "themes"}),
        ("analytics", {"since": "2026-01-01"}),
        *(("show", {"reference": each}) for each in planted.ids.values()),
        *(("feedback", {"id": each}) for each in planted.ids.values()),
    ]
    assert {name for name, _ in calls} == {tool.name for tool in reading_tools()}

    async def ask():
        said = []
        async with Client(transport or create_server(kb, reading_tools())) as client:
            for name, arguments in calls:
                reply = await client.call_tool(name, arguments)
                text = reply.model_dump_json()
                if reply.is_error:
                    assert reply.structured_content["error"]["code"] == "not_found", text
                    # A refusal repeats the id that it was asked for.
                    text = text.replace(*arguments.values(), "")
                said.append(text)
            for resource in (await client.list_resources()).resources:
                said.append((await client.read_resource(resource.uri)).model_dump_json())
        return "\n".join(said).encode()

    with kb:
        return asyncio.run(ask())


def served(planted, audience, folder):
    return replies(cdp_index.open(planted.repo.path, audience=audience), planted)


def served_collections(planted, audience, folder):
    planted.repo.write("knowledge.json", '{"collections": {"all": {"path": "."}}}')
    ids = [item.id for item in planted.kb.collections.list_items("all").items]
    calls = [(name, {}) for name in ("items", "check", "inspect")]
    calls += [("items", {"selector": f"all/{each}"}) for each in ("", *ids)]

    async def ask(kb):
        async with Client(create_server(kb, select_tools(["collections"]))) as client:
            said = [await client.call_tool(*call) for call in calls]
        # A refusal repeats the id that it was asked for.
        return "".join(reply.model_dump_json() for reply in said if not reply.is_error).encode()

    with cdp_index.open(planted.repo.path, audience=audience) as kb:
        return asyncio.run(ask(kb)) + served(planted, audience, folder)


def served_export(planted, audience, folder):
    file = planted.kb.export(folder / f"{audience}.sqlite", audience).path
    return replies(cdp_index.open_database(file, audience="restricted"), planted)


def served_projection(planted, audience, folder):
    with cdp_index.open(planted.repo.path, audience=audience) as kb:
        return replies(kb.projected() if audience == "public" else kb, planted)


def on_a_network(planted, audience, folder, transport, export=False):
    """The team gives the token, and the public gives none."""
    if export:
        kb = cdp_index.open_database(planted.kb.export(folder / "team.sqlite", "internal").path)
    else:
        kb = cdp_index.open(planted.repo.path, audience="internal")
    with serving(kb, reading_tools()) as url:
        return replies(kb, planted, transport(url, BEARER if audience == "internal" else None))


def published_to_d1(planted, audience, folder):
    if reason := loopback_d1.missing():
        pytest.skip(reason)
    with loopback_d1.D1() as hosted, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOUDFLARE_API_TOKEN", loopback_d1.TOKEN)
        hosted.reset()
        hosted.configure(planted.repo)
        planted.kb.publish.d1(audience)
        return hosted.dump(audience)


def through_the_worker(planted, audience, folder):
    """A delivery waits in the inbox meanwhile."""
    if reason := loopback_d1.missing():
        pytest.skip(reason)
    calls = [
        ("search", {"query": QUERY, "limit": 50}),
        ("search", {"query": QUERY, "as_of": "2999-01-01"}),
        ("feedback", {}),
        ("feedback", {"query": QUERY}),
        ("feedback", {"id": "waiting"}),
        ("analytics", {"since": "2026-01-01"}),
        *(("show", {"reference": each}) for each in planted.ids.values()),
        *(("feedback", {"id": each}) for each in planted.ids.values()),
    ]
    planted.repo.write("knowledge.json", '{"sources": {"typeform": {"forms": ["Live"]}}}')
    with loopback_d1.D1() as hosted, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOUDFLARE_API_TOKEN", loopback_d1.TOKEN)
        hosted.reset()
        url = deploy(hosted, planted.repo, planted.kb)
        assert deliver(url, delivery("waiting", "Live", text=PRIVATE["raw payload"])) == 200
        said = answers(over_http(f"{url}/mcp", BEARER if audience == "internal" else None), calls)
    assert ("error" in said[4]) == (audience == "public")
    # A refusal repeats the id that it was asked for.
    return repr([each for each in said if "error" not in each]).encode()


def viewed(planted, audience, folder):
    """Follow every link, and ask for each record by its id."""
    asked = [
        form.format(id) for id in planted.ids.values() for form in ("/items/{}", "/graph?open={}")
    ]
    asked += [f"/search?q={QUERY}", "/graph?name=a", f"/items/{PRIVATE_DOCUMENT}"]
    with cdp_index.open(planted.repo.path, audience=audience) as kb, viewing(kb) as client:
        pages = crawl(client, asked)
    # A refusal repeats the id that it was asked for.
    return "".join(
        page.text if page.is_success else page.text.replace(address[-16:], "")
        for address, page in pages.items()
    ).encode()


def commanded(planted, audience, folder):
    """Run every reading command, as text and as JSON. Python's results are what JSON shows."""
    atom = planted.ids["public atom"]
    entity = planted.kb.graph.create_entity("van", visibility="public").id
    planted.kb.memory.remember(
        "Parcels weigh 30 grams.", visibility="public", evidence=f"{INTERNAL['evidence']}.py"
    )
    rival = planted.kb.memory.remember(
        f"The parcel carrier is {audience}.", "Carrier", type="decision", visibility="public"
    )
    planted.kb.memory.retire(rival.id, INTERNAL["reasoning"])
    # Each command is then the first to come upon a faulty private file.
    faulty = f"---\nvisibility: private\ndate: {PRIVATE['private document']}\n---\n"
    lines = [
        "status", "memory list --status all", "memory export", "memory conflicts", "memory drift",
        "memory diff HEAD~1", f"memory history {atom}", f"memory history {rival.id}", "context",
        f"search {QUERY} --limit 50", f"context {QUERY}", "why .", f"why {PRIVATE_DOCUMENT}",
        "feedback list", f"feedback search {QUERY}", "feedback themes", "graph find",
        f"feedback show {planted.ids['public response']}", "graph relationships",
        f"graph get {atom}", f"graph get {entity} --history", "analytics list --since 2026-01-01",
        *(f"show {planted.ids[place]}" for place in PUBLIC if place in planted.ids),
    ]  # fmt: skip
    said = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(said), redirect_stderr(said):
        for number, (line, form) in enumerate(product(lines, ([], ["--json"]))):
            if audience == "public":
                planted.repo.write("faulty.md", f"{faulty}{number}")
            else:
                planted.repo.write("faulty.md", faulty)
                planted.kb.status()
            print(f"$ {line}")
            common = ["-C", str(planted.repo.path), "--audience", audience]
            assert run([*common, *line.split(), *form]) in (0, 1), line
    return said.buffer.getvalue()


# Each takes the planted repository, an audience and a scratch folder, and returns what left.
WAYS_OUT = {
    "ndjson": partial(exported, suffix="ndjson"),
    "csv": partial(exported, suffix="csv"),
    "sqlite": partial(exported, suffix="sqlite"),
    "report": reported,
    "viewer": viewed,
    "command line": commanded,
    "published sqlite": published,
    "http on a published copy": served_copy,
    "published to d1": published_to_d1,
    "worker": through_the_worker,
    "mcp": served,
    "mcp with collections": served_collections,
    "mcp on an export": served_export,
    "mcp on the projection": served_projection,
    "http": partial(on_a_network, transport=over_http),
    "http on an export": partial(on_a_network, transport=over_http, export=True),
    "websocket": partial(on_a_network, transport=over_websocket),
}
# These read the repository's own index, and the others a projection of it.
UNPROJECTED = {"mcp", "mcp with collections", "command line"}
ON_THIS_MACHINE = {*UNPROJECTED, "viewer", "mcp on the projection"}
RECORDS = {"internal atom", "internal document", "internal response", "internal metric"}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_each_audience_gets_its_own_markers_and_no_others(planted, tmp_path, way):
    team = WAYS_OUT[way](planted, "internal", tmp_path)
    anyone = WAYS_OUT[way](planted, "public", tmp_path)

    assert found_in(team + anyone, planted.private) == set()
    # The tools for collections work on files, and show a public one whole.
    whole_file = {"frontmatter"} if way == "mcp with collections" else set()
    assert found_in(anyone, planted.internal) == whole_file
    assert found_in(anyone, PUBLIC) == found_in(team, PUBLIC) == set(PUBLIC)
    assert found_in(team, INTERNAL) >= RECORDS
    assert found_in(team, UNSHARED) == (set(UNSHARED) if way in ON_THIS_MACHINE else set())
    assert way in UNPROJECTED or found_in(anyone, UNSHARED) == set()


def test_the_public_cannot_search_or_spell_out_the_teams_words(repo, kb):
    kb.memory.remember("We use Postgres.", visibility="public", reasoning="Kingfisher pays for it.")
    assert "kingfisher" in kb.search("kingfsher").notice.lower()
    repo.write("projects/web/knowledge.json", "{}")

    with cdp_index.open(repo.path, "web", audience="public") as public:
        assert len(public.search("postgres").hits) == 1
        assert public.search("kingfisher").hits == []
        assert "kingfisher" not in repr([public.search("kingfsher"), public.context("kingfsher")])


@pytest.mark.parametrize(
    ("audience", "slugs"),
    [
        ("public", "root, site"),
        ("internal", "root, empty, site"),
        ("private", "root, empty, site, takeover"),
    ],
)
def test_a_project_is_named_only_to_those_who_may_read_it(repo, audience, slugs):
    repo.write("empty/knowledge.json", "{}")
    repo.write("site/knowledge.json", '{"visibility": "private"}')
    repo.write("site/news.md", "---\nvisibility: public\n---\nWe opened.\n")
    repo.write("takeover/knowledge.json", '{"visibility": "private"}')
    repo.write("takeover/plan.md", "We buy them.\n")

    with cdp_index.open(repo.path, audience=audience) as reader:
        assert ", ".join(each.slug for each in reader.status().projects) == slugs
        lost = reader.scoped("nowhere")
        for call in (lost.search, lost.context, lost.why, lost.show, lost.memory.remember):
            with pytest.raises(cdp_index.UsageError) as refused:
                call("news")
            assert refused.value.hint == f"The projects are: {slugs}."


@pytest.mark.parametrize("audience", ["public", "internal"])
def test_similar_and_later_notes_are_those_of_the_audience(repo, kb, audience):
    said = "the parcel scanner firmware from the depot laptop"
    markers = PUBLIC | INTERNAL | PRIVATE
    old = kb.memory.remember(f"Flash {said}: bin/scan.py.", visibility="public").id
    for level in ("private", "restricted", "internal", "public"):
        kb.memory.remember(f"{markers[f'{level} atom']} flashes {said} now.", visibility=level)

    with cdp_index.open(repo.path, audience=audience) as reader:
        [hit] = [each for each in reader.search("scanner").hits if each.id == old]
        ways = [hit.later, reader.show(old).later, reader.why("bin/scan.py").items[0].later]
        ways += [reader.context("parcel scanner firmware"), reader.unstable.browse.unjudged()]
        ways.append(
            reader.memory.remember(f"Never flash {said} by day.", visibility="public").similar
        )
    for way in ways:
        assert found_in(repr(way).encode(), markers) == {"public atom", f"{audience} atom"}


def test_a_revision_at_the_public_audience_keeps_the_teams_fields(repo, kb):
    old = kb.memory.remember("We use Postgres.", visibility="public", reasoning="It is cheap.")
    with cdp_index.open(repo.path, audience="public") as public:
        new = public.memory.revise(old.id, tags="storage")
        assert public.memory.get(new.id).reasoning is None
    assert kb.memory.get(new.id).reasoning == "It is cheap."


def share(planted, *names, **more):
    planted.repo.write("knowledge.json", json.dumps({"share": names, **more}))


@pytest.mark.parametrize("way", ["ndjson", "csv", "published sqlite", "mcp on an export", "http"])
def test_each_name_in_share_lets_out_its_own_markers(planted, tmp_path, way):
    for name, markers in HELD_BACK.items():
        share(planted, name)
        # A published copy is updated in place, so what is no longer shared must also leave it.
        team = WAYS_OUT[way](planted, "internal", tmp_path)

        assert found_in(team, UNSHARED) == set(markers), name
        assert found_in(team, planted.private) == set()


@pytest.mark.parametrize("way", ["ndjson", "sqlite", "http", "viewer", "published to d1"])
def test_the_public_is_never_told_who_wrote_a_shared_commit(planted, tmp_path, way):
    share(planted, *HELD_BACK, visibility="public")
    anyone = WAYS_OUT[way](planted, "public", tmp_path)

    assert found_in(anyone, UNSHARED) == set(UNSHARED)
    assert "author" not in found_in(anyone, INTERNAL)
    assert found_in(anyone, planted.private) == set()


def test_a_shared_commit_does_not_name_a_private_document(planted, tmp_path):
    share(planted, "history")
    team = exported(planted, "internal", tmp_path, "sqlite")

    assert b"0002-team.md" in team
    assert SOURCE_FILE.encode() in team
    assert PRIVATE_DOCUMENT.encode() not in team


def test_the_graph_holds_nothing_of_a_held_back_item(planted, tmp_path):
    planted.kb.graph.create_entity("parcel")
    cited = [planted.ids[name] for name in ("guide.rst", "NOTES", "label.py", "commit")]
    atom = planted.kb.memory.remember("Labels come first.", evidence=cited)
    whole = planted.kb.graph.export(tmp_path / "graph.json", "internal").path.read_bytes()

    assert atom.id.encode() in whole
    assert found_in(whole, UNSHARED) == set()
    assert planted.kb.memory.get(atom.id).evidence[-1].kind == "commit"


@pytest.mark.parametrize("section", ["ai", "embedding"])
def test_a_remote_model_is_sent_a_held_back_item_only_once_shared(planted, section):
    def sent(*names):
        share(planted, *names)
        with Models() as server:
            server.configure(planted.repo, "ollama", section, audience="restricted")
            with cdp_index.open(planted.repo.path) as kb:
                if section == "ai":
                    server.replies = lambda body: {"statements": []}
                    kb.ai.extract()
                    for words in ("weighed", "sealed", "needs", "lost"):
                        kb.ai.ask(f"{QUERY} {words}")
                else:
                    assert kb.build().pending == 0
                    assert kb.doctor().ok
            return found_in(server.sent().encode(), UNSHARED)

    assert sent() == set()
    assert sent("documents") == set(HELD_BACK["documents"])
    asked = {"code comment", "commit body"} if section == "ai" else set()
    assert sent("code", "history") & {"code comment", "commit body"} == asked


def test_a_linked_repository_gets_what_was_promoted_and_nothing_else(planted, make_repo):
    planted.kb.workspace.promote(planted.ids["internal atom"])
    with pytest.raises(cdp_index.RefusedError):
        planted.kb.workspace.promote(planted.ids["private atom"])
    reader = make_repo("reader").path
    with cdp_index.open(reader) as kb:
        kb.workspace.add(planted.repo.path)

    owner, anyone = (
        replies(cdp_index.open(reader, audience=level), planted)
        for level in ("restricted", "public")
    )

    assert found_in(owner, planted.private | UNSHARED) == set()
    assert found_in(owner, INTERNAL | PUBLIC) & {*RECORDS, *PUBLIC} == {"internal atom"}
    assert found_in(anyone, planted.private | planted.internal | PUBLIC) == set()


@pytest.mark.parametrize("host", PROFILES)
def test_hooks_give_an_agent_no_private_marker(planted, host):
    fields = {"prompt": "Who is the parcel carrier?", "tool_input": {"file_path": PRIVATE_DOCUMENT}}
    said = repr(
        [
            send(planted.repo, hook.name, host, f"session {number}", **fields)
            for number, hook in enumerate(reversed(PROFILES[host].hooks))
        ]
    ).encode()

    assert found_in(said, planted.private) == set()
    assert "internal atom" in found_in(said, INTERNAL)


@pytest.mark.parametrize("audience", ["public", "internal"])
def test_a_chat_model_is_sent_nothing_above_its_audience(planted, audience):
    for level in ("public", "internal", "private"):
        marker = (PUBLIC | INTERNAL | PRIVATE)[f"{level} atom"]
        for text in (f"Vans leave dock {marker}.", f"Drivers greet {marker} politely."):
            planted.kb.memory.remember(text, tags=["vans"], visibility=level)
    with Models() as server:
        server.configure(planted.repo, "ollama", "ai", audience=audience)
        server.replies = lambda body: {"statements": []}
        ai = planted.kb.ai
        ai.extract()
        ai.verdicts()
        for word in ("", "carrier", "late", "label"):
            ai.ask(f"{QUERY} {word}")
        with pytest.raises(cdp_index.ModelError):
            ai.synthesize("vans")
        with pytest.raises(cdp_index.RefusedError):
            ai.ingest_text(file=planted.repo.path / PRIVATE_DOCUMENT, visibility="public")
        sent = server.sent().encode()

    assert found_in(sent, planted.private) == set()
    assert found_in(sent, PUBLIC) >= {"public atom", "public document", "public response"}
    team = {"internal atom", "internal document", "internal response"}
    assert found_in(sent, INTERNAL) == (team if audience == "internal" else set())


def test_check_tells_the_team_of_no_private_place(planted):
    with (planted.repo.path / PRIVATE_DOCUMENT).open("a") as file:
        file.write(f"\n\n[a]({PRIVATE['private document']}.md)\n")
    assert found_in(repr(planted.kb.collections.check()).encode(), planted.private)
    with cdp_index.open(planted.repo.path, audience="internal") as team:
        said = repr(team.collections.check(conflicts=True)).encode()
    assert found_in(said, planted.private) == set()


def test_git_holds_no_marker_but_the_private_document_itself(planted):
    planted.kb.export(planted.repo.path / "team.ndjson", "internal")
    planted.kb.report(planted.repo.path / "report.md")
    planted.repo.commit()
    others = ("--", ".", f":!{PRIVATE_DOCUMENT}")
    history = planted.repo.git("log", "--patch", "--text", *others).encode()

    assert found_in(history, planted.private) == set()
    assert found_in(history, INTERNAL | PUBLIC) == {*INTERNAL, *PUBLIC}


def test_every_private_marker_really_is_planted(planted):
    planted.kb.close()
    files = [planted.repo.path / PRIVATE_DOCUMENT, *planted.repo.path.glob(".git/cdp-index/**/*")]
    content = b"".join(file.read_bytes() for file in files if file.is_file())

    assert found_in(content, PRIVATE) == set(PRIVATE)


def test_a_private_skill_is_named_to_its_owner_alone(planted):
    header = f"name: steps\ndescription: {PRIVATE['private document']}\nvisibility: private"
    planted.repo.write(".agents/skills/steps/SKILL.md", f"---\n{header}\n---\n")
    assert found_in(repr(planted.kb.skills.list()).encode(), planted.private)
    with cdp_index.open(planted.repo.path, audience="internal") as team:
        assert found_in(repr(team.skills.list()).encode(), planted.private) == set()
        with pytest.raises(cdp_index.RefusedError, match="private"):
            team.transcripts.status()
