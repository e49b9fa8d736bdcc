import json
import sys

import pytest
from fuzzing import fuzzed, made_of
from hypothesis import given
from hypothesis import strategies as st

from cdp_index.knowledge.documents.formats import format_of
from cdp_index.knowledge.documents.outline import outline
from cdp_index.knowledge.documents.passages import cut, line_starts
from cdp_index.knowledge.documents.readers import asciidoc, rst, text

FILLER = "Some words that make this section long enough to stand alone as a passage. " * 2
TOKEN = "ghp_" + "a1B2c3D4e5" * 4

RST = f"""\
.. _top:

=================
The ``kiln`` tool
=================

:Date: 2026-03-14
:Tags: ovens, Clay

{FILLER}

.. _firing:

Firing with :mod:`~heat`
========================

{FILLER} Like this::

    Not a title
    -----------

    .. confval:: not_an_entry

       {FILLER}

Cooling
-------

Open the damper. {FILLER}

.. confval:: max_heat

   Stoneware needs it. {FILLER}

Afterwards sweep up.
"""
ASCIIDOC = f"""\
= The `{{name}}` tool
:name: kiln
:revdate: 2026-03-14
:page-tags: ovens, Clay

{FILLER}

[#firing]
== Firing with *heat*

{FILLER}

[source]
----
== Not a title
----

Cooling
~~~~~~~

Open the damper. {FILLER}
"""


def found(kb, query):
    return kb.search(query, mode="lexical").hits[0]


def problems(kb):
    return [(each.path, each.severity, each.code) for each in kb.status().problems]


def line_of(whole, words):
    return whole[: whole.index(words)].count("\n") + 1


def notebook(*cells, indent=1):
    listed = [
        {
            "cell_type": kind,
            "metadata": {"source": "elsewhere"},
            "outputs": [{"output_type": "stream", "text": ["printed\n"] * 30}],
            "source": source.splitlines(keepends=True),
        }
        for kind, source in cells
    ]
    about = {"language_info": {"name": "python"}}
    return json.dumps({"cells": listed, "metadata": about, "nbformat": 4}, indent=indent)


def pdf(*pages):
    """Return a PDF with one line of text on each page."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        stream = f"BT /F 8 Tf 20 700 Td ({page}) Tj ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]"
            f"/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


@pytest.mark.parametrize(
    ("format", "paths"),
    [
        ("markdown", "a.MD vendor/a.md tests/a.mdx"),
        ("rst", "docs/a.rst README.RST tests/a.rst"),
        ("rules", ".cursorrules .cursor/rules/a.mdc"),
        ("text", "README readme NEWS ChangeLog LICENSE-MIT README.Debian a.txt tests/README.txt"),
        (
            None,
            "requirements.txt dev-requirements.txt requirements/base.txt CMakeLists.txt robots.txt"
            " tests/a/expected.txt tests/a.pdf bin/install history.py README.html NEWS.py Makefile"
            " vendor/a/README .ipynb_checkpoints/a.ipynb SHA256SUMS.txt release.asc",
        ),
    ],
)
def test_a_name_says_what_a_file_is(format, paths):
    assert {path: format_of(path) for path in paths.split()} == dict.fromkeys(paths.split(), format)


@pytest.mark.parametrize("spell", [str, lambda whole: "\ufeff" + whole.replace("\n", "\r\n")])
@pytest.mark.parametrize(("path", "whole"), [("a.rst", RST), ("a.txt", RST), ("a.adoc", ASCIIDOC)])
def test_markup_gives_title_fields_trail_and_lines(repo, kb, path, whole, spell):
    repo.write(path, spell(whole))
    shown, hit = kb.show(path), found(kb, "damper")
    assert (shown.title, shown.tags) == ("The kiln tool", ["clay", "ovens"])
    assert shown.occurred_at.startswith("2026-03-14")
    assert shown.text == whole.removesuffix("\n")
    assert hit.heading == "The kiln tool > Firing with heat > Cooling"
    assert hit.line == line_of(whole, "Cooling")
    assert problems(kb) == []


def test_a_sphinx_entry_is_a_section_and_an_example_is_not():
    assert [(each.text, each.line) for each in rst.read(RST, 1).headings] == [
        ("The kiln tool", 1),
        ("Firing with heat", line_of(RST, ".. _firing")),
        ("Cooling", line_of(RST, "Cooling")),
        ("max_heat", line_of(RST, ".. confval:: max_heat")),
        ("", line_of(RST, "Afterwards") - 1),
    ]


def test_an_unclosed_asciidoc_block_hides_no_title():
    headings = asciidoc.read("= A\n\n----\ncode\n\n== B\n", 1).headings
    assert [each.text for each in headings] == ["A", "B"]


@pytest.mark.parametrize(
    "whole",
    [
        "Kiln\n\nIt is hot.\n\nCOOLING\n  Wait.\n",
        "Kiln\n\nIt is hot.\n\n2. Cooling\n\nWait.\n",
        "# Kiln\n\nIt is hot.\n\n## Cooling\n\nWait.\n",
        "----\nKiln\n----\n\nCooling\n=======\n",
    ],
)
def test_plain_text_has_headings_in_any_common_habit(repo, kb, whole):
    repo.write("README", whole)
    assert (kb.show("README").title, problems(kb)) == ("Kiln", [])
    last = text.read(whole, 1).headings[-1]
    assert (last.text.lower().removeprefix("2. "), last.line) == ("cooling", 5)


@pytest.mark.parametrize(
    ("path", "whole"),
    [
        ("adr/1.rst", "Cron\n====\n\nStatus\n------\n\nSuperseded by :doc:`Queues <2>`\n"),
        ("adr/1.rst", "Cron\n====\n\nStatus\n------\n\nSuperseded by `Queues <2.rst>`_\n"),
        ("adr/1.adoc", "= Cron\n\n== Status\n\nSuperseded by xref:2.adoc[Queues]\n"),
    ],
)
def test_a_decision_record_names_its_successor(repo, kb, path, whole):
    repo.write(path, whole)
    shown = kb.show(path)
    assert (shown.type, shown.status) == ("decision", "superseded")
    assert shown.details["superseded_by"] == path.replace("1", "2")


@pytest.mark.parametrize(
    ("path", "whole"),
    [
        ("a.rst", "Pay\n===\n\n:Visibility: private\n"),
        ("a.rst", ".. meta::\n   :visibility: private\n\nPay\n===\n"),
        ("a.adoc", "= Pay\n:visibility: private\n"),
        ("a.txt", "---\n# Who may read it\nvisibility: private\n---\nPay\n"),
        ("a.mdc", "---\nglobs: *.ts\nvisibility: private\n---\nPay\n"),
    ],
)
def test_each_format_can_state_its_visibility(repo, kb, path, whole):
    repo.write(path, whole)
    assert kb.show(path).visibility == "private"


def test_cursor_rules_need_no_quotes(repo, kb):
    repo.write("a.mdc", "---\ndescription: Style: components\nglobs: *.ts,*.tsx\n---\n# Hooks\n")
    shown = kb.show("a.mdc")
    assert (shown.title, shown.details["frontmatter"]["globs"]) == ("Hooks", "*.ts,*.tsx")
    assert (found(kb, "components").path, problems(kb)) == ("a.mdc", [])


def test_a_notebook_has_its_cells_at_the_lines_of_the_file(repo, kb):
    whole = notebook(
        ("markdown", f"Open in a browser.\n\n# Glazes\n\n{FILLER}"),
        ("code", '# not a heading\nmix("céladon")'),
        ("markdown", "## Drying\nTurn the bowls."),
    )
    repo.write("a.ipynb", whole)
    hit, code = found(kb, "bowls"), line_of(whole, "mix(")
    assert (hit.title, hit.heading) == ("Glazes", "Glazes > Drying")
    assert (hit.line, hit.text) == (line_of(whole, "## Drying"), "## Drying\nTurn the bowls.")
    fenced = '```python\n# not a heading\nmix("céladon")\n```'
    assert kb.show(f"a.ipynb:{code - 2}-{code + 1}").text == fenced
    assert "printed" not in kb.show("a.ipynb").text


def test_a_notebook_on_one_line_still_agrees_with_show(repo, kb):
    repo.write("a.ipynb", notebook(("code", "x = 1"), ("markdown", "# A\nbowls"), indent=None))
    hit = found(kb, "bowls")
    assert kb.show(f"a.ipynb:{hit.line}-{hit.end_line}").text == hit.text


def test_a_broken_notebook_is_named_with_its_line(repo, kb):
    repo.write("a.ipynb", '{\n "cells": [\n<<<<<<< HEAD\n')
    assert "(line 3)" in kb.status().problems[0].message


def test_a_pdf_is_cited_by_page(repo, kb):
    repo.write("manual.pdf", pdf("Load the kiln.", "", f"Open the damper with {TOKEN}"))
    hit = found(kb, "damper")
    assert (hit.title, hit.heading) == ("manual", "Page 3")
    assert hit.text == "[Page 3]\nOpen the damper with [secret]"
    assert kb.show(f"manual.pdf:{hit.line}-{hit.end_line}").text == hit.text


def test_a_pdf_without_the_extra_says_what_to_install(repo, kb, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    repo.write("manual.pdf", pdf("Load the kiln."))
    [problem] = kb.status().problems
    assert (problem.severity, problem.hint) == ("warning", "Run `pip install 'cdp-index[pdf]'`.")


@pytest.mark.parametrize(
    ("path", "good", "bad", "code"),
    [
        ("a.ipynb", notebook(("code", "damper")), "<<<<<<< HEAD\n{}", "bad_document"),
        ("a.ipynb", notebook(("code", "damper")), '{"worksheets": []}', "bad_document"),
        ("a.ipynb", notebook(("code", "damper")), notebook(("raw", "a" * 2**22)), "bad_document"),
        ("a.pdf", pdf("damper"), b"%PDF-1.4 cut short", "bad_document"),
        ("a.pdf", pdf("damper"), pdf(""), "bad_document"),
        ("a.rst", "damper", b"caf\xe9 damper", "not_utf8"),
    ],
    ids=["conflict", "format 3", "too long", "cut short", "scan", "latin-1"],
)
def test_a_file_that_breaks_is_dropped_with_a_warning(repo, kb, path, good, bad, code):
    repo.write("other.txt", "The damper.")
    repo.write(path, good)
    assert len(kb.search("damper").hits) == 2
    repo.write(path, bad)
    assert [hit.path for hit in kb.search("damper").hits] == ["other.txt"]
    assert problems(kb) == [(path, "warning", code)]


def test_secrets_are_masked_and_nothing_is_included(repo, kb):
    repo.write("secrets.txt", "hunter")
    repo.write("a.rst", f"Use {TOKEN}.\n\n.. include:: secrets.txt\n")
    repo.write("a.adoc", f"Use {TOKEN}.\n\ninclude::secrets.txt[]\n")
    repo.write("a.ipynb", notebook(("code", f'login("{TOKEN}")')))
    for path in ("a.rst", "a.adoc", "a.ipynb"):
        assert "[secret]" in kb.show(path).text
    assert kb.search(TOKEN).hits == kb.search("hunter").hits == []


def test_check_sees_only_markdown(repo):
    repo.write("a.mdc", "---\ntitle: [\n---\n[gone](gone.md)\n")
    repo.write("README", "[gone](gone.md)\n")
    repo.write("a.ipynb", "{")
    done = repo.run("check")
    assert (done.returncode, "gone" in done.stdout + done.stderr) == (0, False)


@pytest.mark.parametrize(
    ("path", "release"),
    [
        ("NEWS", "Version {}"),
        ("CHANGES.rst", "Version {}\n-------------"),
        ("HISTORY.md", "**Version {}**"),
        ("CHANGELOG.adoc", "== Version {}"),
    ],
)
def test_a_changelog_is_cut_between_entries_under_their_version(repo, kb, path, release):
    entry = "- Mended fault{}, which took\n  two lines to tell.\n\n  And a second paragraph.\n"
    whole = "".join(
        f"{release.format(f'1.{minor}')}\n\n"
        + "".join(entry.format(f"{minor}x{number}") for number in range(40))
        + "\n"
        for minor in (2, 1)
    )
    repo.write(path, whole)
    hit = found(kb, "fault1x25")
    assert (hit.title, hit.type, hit.heading) == (path.split(".")[0], None, "Version 1.1")
    assert hit.text.startswith("- Mended")
    assert hit.text.endswith("second paragraph.")


RULE = "+-----------+-------+\n"
TABLES = {
    "pipes.md": ("| Part | **Level** |\n|---|--:|\n", "| {} | 7 |\n", ""),
    "grid.rst": (
        f"{RULE}| Part      | Level |\n{RULE.replace('-', '=')}",
        "| {} | 7     |\n|           | more  |\n" + RULE,
        "",
    ),
    "simple.rst": (
        "========= =====\nPart      Level\n========= =====\n",
        "{} 7\n",
        "========= =====\n",
    ),
    "list.rst": (
        ".. list-table::\n   :header-rows: 1\n\n   * - Part\n     - Level\n",
        "   * - {}\n     - 7\n",
        "",
    ),
    "csv.rst": ('.. csv-table::\n   :header: "Part", "Level"\n\n', "   {}, 7\n", ""),
    "cells.adoc": ("|===\n|Part |Level\n\n", "|{}\n|7\n\n", "|===\n"),
}


@pytest.mark.parametrize("path", TABLES)
def test_a_row_of_a_long_table_comes_with_its_header(repo, kb, path):
    top, row, bottom = TABLES[path]
    whole = top + "".join(row.format(f"part-{1000 + n}") for n in range(300)) + bottom
    repo.write(path, whole)
    hit = found(kb, "level of part-1207")
    assert hit.heading == "Part | Level"
    assert row.format("part-1207").rstrip() in hit.text
    assert "part-" in hit.text.split("\n")[0]
    assert hit.text == "\n".join(whole.split("\n")[hit.line - 1 : hit.end_line])


def test_a_whole_table_adds_nothing_to_the_trail():
    [passage] = outline("# Parts\n\n| A | B |\n|---|---|\n| 1 | 2 |\n", 1, None).passages
    assert passage.heading == "Parts"


MARKUP = made_of(
    "\n", "\n\n", "Title", "====", "----", "== ", "# ", "   ", ".. _a:", ".. class:: A", "::", "|",
    ".. list-table::", "* - ", "+--+", "+==+", "== ==", "|===", "[#a]", ":a: b", "é" * 200,
    others=st.characters(codec="utf-8", exclude_characters="\r"), max_size=30,
)  # fmt: skip


@fuzzed(300)
@given(MARKUP, st.sampled_from([rst, asciidoc, text]))
def test_broken_markup_loses_no_text_and_no_line(body, reader):
    structure, source = reader.read(body, 3), body.encode()
    passages = cut(source, line_starts(source), 3, None, structure.headings, structure.tables)
    assert "".join("".join(each.text for each in passages).split()) == "".join(body.split())
    for each in passages:
        assert each.text.split("\n")[0] in body.split("\n")[each.line - 3]


@pytest.mark.parametrize(
    ("first", "release", "title"),
    [
        ("# Unreleased Changes", "1.1\n===", "History"),
        ("# Unreleased", "## 1.1", "History"),
        ("TBD\n===", "# 1.1", "History"),
        ("# Soon", "# 1.1", "History"),
        ("# 1.2", "# 1.1", "History"),
        ("# Shop's changes", "# 1.1", "Shop's changes"),
    ],
)
def test_a_changelog_is_not_titled_by_its_newest_release(repo, kb, first, release, title):
    repo.write("History.md", f"{first}\n\n- New.\n\n{release}\n\n- Mended the zebra.\n")
    hit = found(kb, "zebra")
    assert (hit.title, hit.heading) == (title, "1.1")
