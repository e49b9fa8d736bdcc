"""Looks for text on which a parser's time grows faster than its length.

Usage: python benchmarks/parsers.py

Each parser reads every pair of its marks, repeated, after each of its openings.
"""

import io
import sys
import time
from contextlib import suppress
from itertools import product

from cdp_index.agents.work.commands import check_name
from cdp_index.answers.search.query import MAX_QUERY_CHARS, parse_query
from cdp_index.errors import CdpIndexError
from cdp_index.interfaces.hooks.payloads import Payload
from cdp_index.knowledge.collections.filters import parse_filter
from cdp_index.knowledge.documents.changelogs import with_releases
from cdp_index.knowledge.documents.codecs.frontmatter import decode, split
from cdp_index.knowledge.documents.outline import pipe_tables
from cdp_index.knowledge.documents.readers import asciidoc, rst
from cdp_index.knowledge.documents.readers import text as plain_text
from cdp_index.store.records.json_lines import read_objects
from cdp_index.store.records.moments import read_moment

GROWTH = 8
# Linear time grows 8 times and quadratic 64. Under the floor, a ratio is noise.
WORST_RATIO, FLOOR_SECONDS = 24, 0.1


def frontmatter(text):
    if found := split(text + "\n" + text[:3] + "\n"):
        decode(found)


def hook_input(text):
    payload = Payload({"tool_input": {"command": text}, "tool_response": text})
    return payload.paths, payload.command_failed, check_name(payload.command)


def record_lines(text):
    list(read_objects(io.BytesIO(text.encode()), ""))


PARSERS = {
    "query": (parse_query, MAX_QUERY_CHARS - 10, ["", '"'], [*'"“”- aA1.?東\u0301\u0323']),
    "moment": (read_moment, 60_000, ["", "1"], [*" 1:-d["]),
    "filter": (
        lambda text: parse_filter(text)({"a": "b"}),
        60_000,
        ["", "a=", 'a="', "a='", "a>"],
        [*"\"', \\a1.="],
    ),
    "frontmatter": (
        frontmatter,
        60_000,
        ["", "---\n", "---\na: ", "+++\n", '+++\na = "', ";;;\n", '{"a":'],
        [*"\n \"'[{,.&*a", "- ", "a: ", "a:\t", "a=1\n"],
    ),
    "hook input": (hook_input, 60_000, ["", "*** Begin Patch\n*** Add File: "], [*"\n\r a[=&/"]),
    "record line": (record_lines, 60_000, ["", '{"a":'], [*'\n "[1\\', '{"a":', "{}\n"]),
    "rst": (
        lambda text: rst.read(text + "\n====\n", 1),
        60_000,
        ["", ".. ", ".. list-table::\n", "= =\n", "+-"],
        [*"\n =+:`*a", "a\n==\n", ".. _a:\n", ".. class:: a\n"],
    ),
    "asciidoc": (
        lambda text: asciidoc.read(text + "\n|===\n", 1),
        60_000,
        ["", "= ", "|===\n", ":a"],
        [*"\n -`|1a", "----\n", "```a\n", "[a]\n", "== a\n"],
    ),
    "text": (
        lambda text: (plain_text.read(text, 1), with_releases([], text, 1), pipe_tables(text, 1)),
        60_000,
        ["", "a|b\n", "## a"],
        [*"\n |-A1.>", "|-\n"],
    ),
}


def seconds(parse, text):
    start = time.process_time()
    with suppress(CdpIndexError):
        parse(text)
    return time.process_time() - start


def main():
    slow = 0
    for name, (parse, length, openings, marks) in PARSERS.items():
        shapes, longest = list(product(openings, marks, marks)), 0
        for opening, first, second in shapes:
            unit = first + second
            short, long = (
                f"{opening}{unit * (size // len(unit))}!" for size in (length // GROWTH, length)
            )
            taken = seconds(parse, long)
            if taken > FLOOR_SECONDS:
                taken = min(taken, seconds(parse, long))
            longest = max(longest, taken)
            if taken > FLOOR_SECONDS and (ratio := taken / seconds(parse, short)) > WORST_RATIO:
                slow += 1
                print(f"  {opening!r} + {unit!r}...: {taken:.2f} s, {ratio:.0f} times", flush=True)
        print(f"{name}: {len(shapes)} shapes of {length:,} characters, at most {longest:.2f} s")
    sys.exit(f"Shapes that grow too fast: {slow}" if slow else 0)


if __name__ == "__main__":
    main()
