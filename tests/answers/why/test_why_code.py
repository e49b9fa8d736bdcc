"""`why` where nothing was recorded: comments, commits and companions."""

import json
import os

import pytest
from hooked import touch

import cdp_index

FETCH = """\
def fetch(url, attempts=3):
    for attempt in range(attempts):
        response = send_request(url, timeout=30)
        if response.status_code < 500:
            return response
    raise GatewayError(url)
"""
OTHER = "def parse(text):\n    return text.split()\n\n\n"
COMMENTED = {
    "a.py": '# Copyright 2020 A\n"""Talks to it."""\n\n@cache\ndef send():\n    """Be slow."""\n',
    "a.c": "/* Copyright (c) 2020 Acme */\n\n/* Talks to it. */\n#include <a.h>\n\n"
    "/*\n * Be slow.\n */\nstatic int send(int a) {\n  return a;\n}\n",
    "a.rb": "# frozen_string_literal: true\n\n# Talks to it.\nmodule Net\n"
    "  # Be slow.\n  def send a\n    '# no comment'\n  end\nend\n",
    "a.ts": "// Talks to it.\nimport a from 'a';\n\n/**\nBe slow.\n*/\nexport function send() {}\n",
    "a.go": "// Talks to it.\npackage a\n\n// Be slow.\nfunc send() {\n}\n",
    "a.rs": "//! Talks to it.\n\nuse a;\n\n/// Be slow.\n#[inline]\nfn send() {\n}\n",
    "a.ex": 'defmodule Net.A do\n  @moduledoc "Talks to it."\n\n  @doc """\n  Be slow.\n  """\n'
    '  @spec send(\n    t\n  ) :: t\n  def send(a), do: a\n  @doc "No."\n  def b, do: 1\nend\n',
    "a.cs": "// Talks to it.\nusing B;\nclass C\n{\n  /// <summary>\n  /// Be slow.\n"
    "  /// </summary>\n  [Pure]\n  public T send<T>(T a = default) => a;\n}\n",
    "a.sh": "#!/bin/sh\n# Talks to it.\nset -e\n\n# Be slow.\nsend() {\n  true\n}\n",
    "a.yml": "# Talks to it.\nname: a\n# Be slow.\nsend:\n  a: 1\n",
}


@pytest.fixture
def commit(repo, monkeypatch):
    """Write files and commit them a minute after the last time. Returns the hash."""
    minutes = iter(range(1000))

    def commit(message, files=None):
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, f"{1_700_000_000 + 60 * next(minutes)} +0000")
        for path, text in (files or {}).items():
            repo.write(path, text)
        repo.commit(message)
        return repo.git("rev-parse", "HEAD").strip()

    return commit


def told(kb, reference):
    items = kb.why(reference).items
    return {item.title: item.reasons for item in items if item.kind == "commit"}


def said(kb, reference):
    return [item.text for item in kb.why(reference).items if item.kind == "code"]


@pytest.mark.parametrize("path", COMMENTED)
@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_comments_in_any_language(repo, kb, path, start, end):
    repo.write(f"src/{path}", start + COMMENTED[path].replace("\n", end))
    assert said(kb, path) == ["Talks to it."]
    assert said(kb, f"src/{path}#send") == said(kb, "send") == ["Be slow."]


def test_a_line_gets_its_own_comment_with_secrets_masked(repo, kb):
    secret = "ghp_" + "aB3dE5gH7jK9" * 3
    body = f"    # The proxy wants {secret} here.\n    a = 1\n    b = 2  # Twice.\n\n    c = 3\n"
    repo.write("net.py", f'def send():\n    """Be slow."""\n{body}')
    above, beside, own = said(kb, "net.py:5")
    assert above.startswith("The proxy wants") and secret not in above
    assert (beside, own) == ("Twice.", "Be slow.")
    assert said(kb, "net.py:7") == ["Be slow."]


def test_a_folder_speaks_through_its_front_file(kb, commit):
    commit("Add the client", {"net/__init__.py": '"""Talks to it."""\n', "net/a.py": FETCH})
    commit("Add a parser", {"network.py": OTHER})
    assert said(kb, "net") == ["Talks to it."]
    assert told(kb, "net") == {"Add the client": ("added the folder",)}


def test_reasons_come_after_records_and_before_chores(repo, kb, commit):
    first = commit("Add the client", {"net.py": FETCH})
    commit("Wait longer\n\nBecause the gateway is slow.", {"net.py": FETCH.replace("30", "60")})
    commit("Fix typo", {"net.py": FETCH.replace("30", "61")})
    atom = kb.memory.remember("Use one pool.", evidence="net.py").id
    items = kb.why("net.py").items
    assert [item.title for item in items[1:]] == ["Add the client", "Wait longer", "Fix typo"]
    assert (items[0].id, items[1].commit, items[1].at[:10]) == (atom, first, "2023-11-14")
    assert items[2].text == "Because the gateway is slow."
    assert kb.why("net.py", limit=2).omitted == 2
    assert f"{first[:12]}  commit  2023-11-14  Add the client" in repo.run("why", "net.py").stdout


def test_passing_mentions_leave_room_for_commits(kb, commit):
    commit("Add the client", {"net.py": FETCH, **{f"{n}.md": "See net.py." for n in range(9)}})
    assert [item.kind for item in kb.why("net.py", 3).items] == ["document", "document", "commit"]


@pytest.mark.parametrize("home_path", ["lib/client.py", "lib/é a [1].py"])
def test_a_symbol_is_followed_past_renames_moves_and_layout(repo, kb, commit, home_path):
    commit("Add the client", {"net.py": OTHER + FETCH})
    longer = FETCH.replace("30", "60")
    commit("Wait longer", {"net.py": OTHER + longer})
    other = OTHER.replace("split", "splitlines")
    commit("Parse by line", {"net.py": other + longer})
    commit("Follow the team's layout", {"net.py": (other + longer).replace("\n", "\r\n")})
    repo.git("mv", "net.py", "web.py")
    commit("Name it for the web")
    commit("Split the module", {"web.py": other, home_path: longer.replace("    ", "  ")})
    assert told(kb, "fetch") == {
        "Add the client": ("introduced fetch",),
        "Wait longer": ("changed fetch",),
        "Split the module": ("moved fetch",),
    }


def test_listed_reformattings_and_uncommitted_edits_are_seen_through(repo, kb, commit):
    commit("Add the client", {"net.py": FETCH})
    commit("Wait longer", {"net.py": FETCH.replace("30", "60")})
    text = FETCH.replace("30", "(60)")
    swept = commit("Adopt the house rules", {"net.py": text})
    repo.write(".git-blame-ignore-revs", f"\ufeff# layout\r\n{swept}\r\nnonsense\r\n{'0' * 40}\r\n")
    repo.write("net.py", OTHER + text.replace("500", "400"))
    assert told(kb, "net.py:7") == {
        "Wait longer": ("changed line 7", "changed fetch"),
        "Add the client": ("introduced line 7", "introduced fetch"),
    }
    assert kb.why("net.py:7").notice == "There are uncommitted edits to fetch."


def test_a_deleted_file_is_explained_by_its_commits(repo, kb, commit):
    commit("Add the client", {"src/net.py": FETCH})
    repo.git("rm", "src/net.py")
    commit("Drop the client, which nothing calls")
    assert len(told(kb, "src/net.py")) == 2
    assert "not in the code now" in kb.why("src/net.py").notice


def test_a_revert_is_marked_and_is_all_that_the_hook_says(repo, kb, commit):
    commit("Add the client", {"net.py": f'"""Talks to it."""\n{FETCH}'})
    tried = commit("Cache replies", {"net.py": f"CACHE = True\n{FETCH}"})
    kb.why("net.py")
    assert touch(repo, "net.py") == ""
    repo.git("revert", "--no-commit", "HEAD")
    undone = commit(f'Revert "Cache replies"\n\nThis reverts commit {tried}.\n\nThey went stale.')
    items = {item.id: item for item in kb.why("net.py").items}
    assert (items[tried].status, items[tried].superseded_by) == ("reverted", (undone,))
    given = touch(repo, "net.py")
    assert "They went stale." in given and "Talks" not in given and "Add the" not in given
    assert touch(repo, "net.py") == ""
    repo.git("revert", "--no-commit", "HEAD")
    commit(f'Reapply "Cache replies"\n\nThis reverts commit {undone}.')
    kb.why("net.py")
    assert touch(repo, "net.py", session="two") == ""


def test_companions_are_particular_and_still_there(repo, kb, commit):
    for n in range(4):
        together = ("net.py", "test_net.py", "gone.py", "version.py", "CHANGELOG.md", "plan.md")
        files = dict.fromkeys(together, f"a = {n}\n")
        files["plan.md"] = f"---\nvisibility: private\n---\n{n}\n"
        commit(f"Teach the client trick {n}", files)
        commit(f"Teach the parser trick {n}", {"parse.py": f"a = {n}", "version.py": f"b = {n}"})
        commit(f"Sweep {n} over all", {f"{x}.py": f"c = {n}" for x in ("net", *range(30))})
    os.remove(repo.path / "gone.py")
    with cdp_index.open(repo.path, audience="internal") as team:
        [companion] = team.why("net.py").changes_with
    assert (companion.path, companion.together, companion.of) == ("test_net.py", 4, 4)


def test_settings_and_audience_withhold(repo, kb, commit):
    commit("Add the client", {"net.py": f'"""Talks to it."""\n{FETCH}'})
    with cdp_index.open(repo.path, audience="public") as public:
        assert not public.why("net.py").items
    for off, left in (("code", "commit"), ("history", "code")):
        repo.write("knowledge.json", json.dumps({"index": {off: False}}))
        assert [item.kind for item in kb.why("net.py:3").items] == [left]


@pytest.mark.parametrize(
    ("option", "notice"), [("--filter=blob:none", "partial clone"), ("--depth=1", "shallow")]
)
def test_an_incomplete_clone_says_so_and_fetches_nothing(repo, commit, tmp_path, option, notice):
    commit("Add the client", {"net.py": FETCH})
    commit("Wait longer", {"net.py": FETCH.replace("30", "60")})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "clone"
    repo.git("clone", option, repo.path.as_uri(), str(clone))
    objects = set(clone.glob(".git/objects/**/*"))
    with cdp_index.open(clone) as kb:
        assert notice in kb.why("fetch").notice
        assert "introduced" not in told(kb, "fetch")["Wait longer"][0]
    assert set(clone.glob(".git/objects/**/*")) == objects


def test_no_git_setting_runs_a_program(repo, kb, commit, tmp_path):
    commit("Add the client", {"net.py": FETCH, ".gitattributes": "*.py filter=x diff=x\n"})
    repo.write("net.py", FETCH.replace("30", "60"))
    for name in ("filter.x.clean", "diff.x.textconv", "diff.x.command", "core.fsmonitor"):
        repo.git("config", name, f"touch {tmp_path}/ran; cat")
    assert told(kb, "fetch") == {"Add the client": ("introduced fetch",)}
    assert not (tmp_path / "ran").exists()


def test_out_of_time_the_files_commits_stand_in(kb, commit, monkeypatch):
    commit("Add the client", {"net.py": FETCH})
    monkeypatch.setattr("cdp_index.knowledge.history.lines.SECONDS", 1e-4)
    assert told(kb, "fetch") == {"Add the client": ("added the file",)}
    assert "could not trace" in kb.why("fetch").notice


def test_a_document_of_any_format_may_name_a_module(repo, kb):
    repo.write("src/shop/net.py", FETCH)
    repo.write("a.rst", "Calls\n=====\n\nSee :mod:`shop.net`.\n")
    repo.write("b.adoc", "= Calls\n\nEdit src/shop/net.py.\n")
    repo.write("c.txt", "Not shop.network or myshop.net.\n")
    assert {(item.path, item.line) for item in kb.why("net.py").items} == {
        ("a.rst", 4),
        ("b.adoc", 3),
    }


def test_a_listed_move_is_still_followed(repo, kb, commit):
    commit("Add a helper", {"web.py": "def ping(url):\n    return url\n"})
    commit("Add the client", {"net.py": OTHER + FETCH})
    moved = commit("Split the module", {"net.py": OTHER, "web.py": FETCH})
    repo.write(".git-blame-ignore-revs", f"{moved}\n")
    assert told(kb, "fetch")["Add the client"] == ("introduced fetch",)
    assert "Split the module" not in told(kb, "fetch")


def test_a_line_past_the_end_is_pointed_out(kb, commit):
    commit("Add the client", {"net.py": FETCH})
    assert kb.why("net.py:99").notice == "net.py ends at line 6."


def test_the_hook_gives_no_revert_once_history_is_off(repo, kb, commit):
    repo.write("knowledge.json", "{}")
    commit("Add the client", {"net.py": FETCH})
    tried = commit("Cache replies", {"net.py": OTHER})
    commit(f'Revert "Cache replies"\n\nThis reverts commit {tried}.', {"net.py": FETCH})
    kb.why("net.py")
    assert "Cache replies" in touch(repo, "net.py")
    repo.write("knowledge.json", '{"index": {"history": false}}')
    assert touch(repo, "net.py", session="two") == ""


def test_a_function_assigned_to_an_object_has_its_comment_and_commits(kb, commit):
    text = "/**\n * Be slow.\n */\n\nres.send = function () {\n  return 1;\n};\n"
    commit("Add sending", {"net.js": text})
    commit("Add ending", {"net.js": f"{text}\nres.end = () => 2;\n"})
    for reference in ("res.send", "net.js#send", "net.js:6"):
        assert said(kb, reference) == ["Be slow."]
        assert list(told(kb, reference)) == ["Add sending"]


def test_a_name_with_no_definition_is_one_place(repo, kb):
    repo.write("a.md", "Call `req.fresh` first.\n")
    assert [place.symbol for place in kb.why("req.fresh").places] == ["req.fresh"]


@pytest.mark.parametrize(
    "doc", ["/// One\n/// two.\n///\n/// Three.", "/**\n * One\n * two.\n *\n * Three.\n */"]
)
def test_a_rust_doc_comment_is_whole(repo, kb, doc):
    item = "#[derive(Debug)]\nstruct Net {\n    /// A field.\n    a: u8,\n}\n"
    repo.write("a.rs", f"//! Talks\n//! to it.\n{doc}\n{item}")
    assert said(kb, "a.rs#Net") == ["One\ntwo.\n\nThree."]
    assert said(kb, "a.rs") == ["Talks\nto it."]


@pytest.mark.parametrize(
    "licence", ["Copyright(c) 2009 Acme", "MIT Licensed", "@license ISC", "(c) 2020 Acme"]
)
def test_neither_a_licence_nor_a_label_describes_a_file(repo, kb, licence):
    head = f"/*!\n * the shop's own views\n * {licence}\n */\n\n'use strict';\n\n"
    label = "/**\n * Module dependencies.\n * @private\n */\n\nvar fs = require('fs');\n\n"
    repo.write("view.js", f"{head}{label}/** Draws a page. */\n\nfunction View() {{}}\n")
    assert said(kb, "view.js") == ["Draws a page."]


@pytest.mark.parametrize(("off", "on"), [("code", "history"), ("history", "code")])
def test_what_is_turned_off_is_named(repo, kb, off, on):
    repo.write("a.py", FETCH)
    repo.write("knowledge.json", json.dumps({"index": {off: False}}))
    notice = kb.why("a.py").notice
    assert f"`index.{off}` is off" in notice and on not in notice


@pytest.mark.parametrize(
    ("reference", "path", "symbol"),
    [
        (r"Acme\Http\Client::send", "src/Client.php", "Client.send"),
        (r"\Acme\Http\Client", "src/Client.php", "Client"),
        ("acme.net.fetch", "acme/net.py", "fetch"),
        ("Acme.Conn.halt/1", "conn.ex", "Acme.Conn.halt"),
    ],
)
def test_a_name_may_be_spelled_as_its_language_does(repo, kb, reference, path, symbol):
    php = "<?php\nnamespace Acme\\Http;\nclass Client\n{\n  public function send()\n  {\n  }\n}\n"
    repo.write("src/Client.php", php)
    repo.write("old/Client.php", php.replace("Http", "Mail"))
    repo.write("acme/net.py", FETCH)
    repo.write("acme/disk.py", FETCH)
    repo.write("conn.ex", "defmodule Acme.Conn do\n  def halt(conn), do: conn\nend\n")

    assert [(each.path, each.symbol) for each in kb.why(reference).places] == [(path, symbol)]
    with pytest.raises(cdp_index.NotFoundError):
        kb.why("other.fetch")


def test_every_overload_is_explained(kb, commit):
    one, two, three = (f"  def send({n}), do: {n}\n" for n in range(3))
    whole = f"defmodule A do\n{one}{two}\n  def other, do: 0\n\n{three}\n  def last, do: 0\nend\n"
    commit("Start", {"a.ex": whole})
    commit("Change the second", {"a.ex": (whole := whole.replace("do: 1", "do: :one"))})
    commit("Change the third", {"a.ex": whole.replace("do: 2", "do: :two")})

    assert [(each.line, each.end_line) for each in kb.why("A.send").places] == [(2, 3), (7, 7)]
    assert {"Change the second", "Change the third"} <= told(kb, "A.send").keys()


def test_a_name_that_others_have_needs_its_class_beside_it(repo, kb):
    body = "        a()\n" * 40
    for name in ("Mailer", "Socket"):
        repo.write(f"{name.lower()}.py", f"class {name}:\n    def send(self):\n{body}")
    repo.write("any.md", "Call `send` once.\n")
    repo.write("mailer.md", "A Mailer retries in `send`.\n")
    repo.write("socket.md", "Socket.send() blocks.\n")

    def naming(reference):
        return {item.path: item.reasons for item in kb.why(reference).items}

    assert naming("Mailer.send") == {"mailer.md": ("names Mailer.send",)}
    assert naming("socket.py#send") == {"socket.md": ("names Socket.send",)}
    assert naming("send")["any.md"] == ("names send",)
