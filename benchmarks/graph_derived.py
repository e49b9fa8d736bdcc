"""The derived graph: how many references resolve, and what deriving costs.

Usage: python benchmarks/graph_derived.py DATA_FOLDER

Whether a target exists is judged here, by patterns and file names, without the product's parser
or resolver. Times are CPU seconds.
"""

import posixpath
import re
import resource
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote

from harness import process, report, unpack

import cdp_index

ROUNDS = 5
BUILD = "import sys; sys.argv[1:] = ['build', '--no-embed']; import runpy; {}" + (
    "runpy.run_module('cdp_index', run_name='__main__')"
)
WITHOUT_GRAPH = "import cdp_index.upkeep.build as b; b.refresh_graph = lambda db: True; "
CODE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?^[ \t]*\1|<!--.*?-->|`[^`\n]+`", re.S | re.M)


def texts(root):
    return {
        file.relative_to(root).as_posix(): file.read_text("utf-8", errors="replace")
        for file in root.rglob("*.md")
    }


def required(files):
    """Yield each pair of an EIP and one that it requires."""
    for path, text in files.items():
        header = text.partition("\n---")[0]
        for line in re.findall(r"(?m)^requires:(.*)", header):
            yield from ((path, f"eip-{number}.md") for number in re.findall(r"\d+", line))


def linked(files):
    """Yield each pair of a document and the path that a link or a wikilink of its spells."""
    for path, text in files.items():
        prose = CODE.sub("", text)
        for target in re.findall(r"\]\(([^()\s#]+)[^()]*\)|(?m:^\[[^\]]+\]: *([^\s#]+))", prose):
            joined = posixpath.join(posixpath.dirname(path), unquote("".join(target)))
            yield path, posixpath.normpath(joined)
        for inside in re.findall(r"\[\[([^\[\]\n]+)\]\]", prose):
            name = inside.rpartition("|")[2].partition("#")[0].strip()
            yield path, f"{re.sub('^dendron://[^/]*/', '', name)}.md"


def resolution(name, root, pairs, relation, goal):
    files = texts(root)
    wanted = {(source, to) for source, to in pairs(files) if to in files and to != source}
    with cdp_index.open(root) as kb:
        rows = kb.sql(
            "SELECT source.path, target.path FROM edges"
            " JOIN entities AS source ON source.id = source_id"
            " JOIN entities AS target ON target.id = target_id"
            " WHERE relation_type GLOB ? AND target.type IN ('document', 'decision')",
            [relation],
        ).rows
    found = set(map(tuple, rows))
    share = len(wanted & found) / len(wanted)
    print(
        f"{name:16} {pairs.__name__:9} {len(wanted & found):5} of {len(wanted):5} {share:7.2%}"
        f" (goal {goal:.0%}, {'met' if share >= goal else 'MISSED'}),"
        f" and {len(found - wanted)} more; missed: {sorted(wanted - found)[:3]}"
    )


def build_seconds(root, preamble):
    shutil.rmtree(root / ".cdp-index", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process([sys.executable, "-c", BUILD.format(preamble)], root)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def edit_seconds(root):
    """Return the median cost of deriving again after an edit to the most linked document."""
    times = []
    with cdp_index.open(root) as kb:
        [[path]] = kb.sql(
            "SELECT path FROM entities WHERE type = 'document' ORDER BY"
            " (SELECT count(*) FROM edges WHERE target_id = entities.id) DESC, path LIMIT 1"
        ).rows
        for _ in range(ROUNDS):
            with (root / path).open("a") as file:
                file.write("\nOne more line.\n")
            kb.show(path)
            start = time.process_time()
            kb.sql("SELECT 1")
            times.append(time.process_time() - start)
    return statistics.median(times)


def main(data, scratch):
    roots = {name: unpack(data, name, scratch) for name in ("md-eips", "md-dendron", "md-tldr")}
    resolution("md-eips", roots["md-eips"], required, "requires", 1)
    resolution("md-dendron", roots["md-dendron"], linked, "*", 0.98)
    for name in ("adr-govuk-aws", "adr-moj"):
        resolution(name, unpack(data, name, scratch), linked, "*", 0.98)
    for name, root in roots.items():
        rounds = [
            [build_seconds(root, each) for each in (WITHOUT_GRAPH, "")] for _ in range(ROUNDS)
        ]
        bare, ours = map(statistics.median, zip(*rounds, strict=True))
        note = f"one edit: {edit_seconds(root) * 1e3:.1f} ms"
        report(f"build --no-embed with and without, {name}", ours, bare, 1.3, note)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
