import json
import random

import pytest

from cdp_index.knowledge.collections.changes import UneditableError, applied, parse_change, resolve
from cdp_index.knowledge.collections.editing import frontmatter as editing
from cdp_index.knowledge.documents.codecs import frontmatter


def fields_of(text):
    found = frontmatter.split(editing.normalized(text))
    return frontmatter.decode(found) if found else {}


def changed(text, *changes):
    """Apply changes as the command line spells them, where !key unsets."""
    held = fields_of(text)
    values = resolve(held, [parse_change(each) for each in changes if each[0] != "!"])
    unset = [tuple(each[1:].split(".")) for each in changes if each[0] == "!"]
    return editing.edit(text, applied(held, values, unset))


YAML = [
    ("a: 1  # why\nb: 2\n", "a=5", "a: 5  # why\nb: 2\n"),
    ("a: 'x'\n", "a=it's", "a: 'it''s'\n"),
    ('a: "x"\n', "a=y", 'a: "y"\n'),
    ("a: x\n", "a=no", 'a: "no"\n'),
    ("a: x\n", "a=1.10", "a: 1.10\n"),
    ("a: x\n", "a=007", 'a: "007"\n'),
    ("a: x\n", "a=2026-01-02", "a: 2026-01-02\n"),
    ("a: x\n", "a=Dune: Part #2", 'a: "Dune: Part #2"\n'),
    ("a: x\n", "a=[[Dune]]", 'a: "[[Dune]]"\n'),
    ("a: x\n", "a=one\n---\ntwo", 'a: "one\\n---\\ntwo"\n'),
    ("a:\nb: 2\n", "a=1", "a: 1\nb: 2\n"),
    ("a: # why\nb: 2\n", "a=1", "a: 1 # why\nb: 2\n"),
    ("a: |\n  x\n  y\n\n# b\nb: 2\n", "a=z", "a: z\n\n# b\nb: 2\n"),
    ("a: >- # why\n  x\nb: 2\n", "a=z", "a: z # why\nb: 2\n"),
    ("a: |\n  x\n", "b=1", "a: |\n  x\nb: 1\n"),
    ("a: 😀\t# x\né: 1\n", "é=x", "a: 😀\t# x\né: x\n"),
    ("  a: 1\n", "b=2", "  a: 1\n  b: 2\n"),
    ("# only\n", "a=1", "# only\na: 1\n"),
    ("a:\n    b: 1\nz: 1\n", "a.c=2", "a:\n    b: 1\n    c: 2\nz: 1\n"),
    ("z: 1\n", "a.b.c=2", "z: 1\na:\n  b:\n    c: 2\n"),
    ("a: {b: 1}\n", "a.c=2", "a: {b: 1, c: 2}\n"),
    ("a:\n- b: 1\n  c: 2\n", "a.0.c=3", "a:\n- b: 1\n  c: 3\n"),
    ("a:\n- b: 1\n  c: 2\n", "!a.0.b", "a:\n- c: 2\n"),
    ("t:\n- a # x\nz: 1\n", "t+=b", "t:\n- a # x\n- b\nz: 1\n"),
    ("t:\n  - a\n  - b # y\n", "t-=a", "t:\n  - b # y\n"),
    ("t: # why\n  - a\n", "t-=a", "t: [] # why\n"),
    ("t: [ 'a' ]\n", "t+=b", "t: [ 'a', 'b' ]\n"),
    ("t: [\n  a, # x\n]\n", "t+=b", "t: [\n  a, # x\n  b,\n]\n"),
    ("t: [a, b, c]\n", "t-=[a, c]", "t: [b]\n"),
    ("t: [a]\n", "t+=x,y", 't: [a, "x,y"]\n'),
    ("t: [a]\n", "t+=a", "t: [a]\n"),
    ("t: a\n", "t+=b", "t: [a, b]\n"),
    ("a: 1\nt:\n  - x\n# z\nz: 1\n", "!t", "a: 1\n# z\nz: 1\n"),
    ("a: &x [1]\nb: *x\n", "b+=2", "a: &x [1]\nb: [1, 2]\n"),
]
TOML = [
    ("a = 1 # why\nv = 1.10\n", "a=2", "a = 2 # why\nv = 1.10\n"),
    ("a = 'x'\n", "a=y", "a = 'y'\n"),
    ("d = 2026-01-02\n", "d=2027-01-02", "d = 2027-01-02\n"),
    ('t = ["a"]\n', "t+=b", 't = ["a", "b"]\n'),
    ("a = 1\n\n[x]\nb = 1\n", "c=1.10", "a = 1\nc = 1.10\n\n[x]\nb = 1\n"),
    ("[x]\nb = 1\nc = 2\n", "!x.b", "[x]\nc = 2\n"),
]


@pytest.mark.parametrize(
    ("fence", "before", "change", "after"),
    [("---", *case) for case in YAML] + [("+++", *case) for case in TOML],
)
def test_only_the_touched_key_changes(fence, before, change, after):
    page = f"{fence}\n%s{fence}\n\nBody  \n\n\n"

    assert changed(page % before, change) == page % after


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ('{\n\t"v": 1.10\n}\nBody', "a=x", '{\n\t"v": 1.10,\n\t"a": "x"\n}\nBody'),
        ('{\n  "v": 1.10,\n  "a": 1\n}\n', "!a", '{\n  "v": 1.10\n}\n'),
        ('{"t":["a"]}\n', "t+=b", '{"t":["a", "b"]}\n'),
        (';;;\n"a": 1\n;;;\n', "b=2", ';;;\n"a": 1,\n"b": 2\n;;;\n'),
        ("\ufeff# Title\r\n", "a=1", "\ufeff---\r\na: 1\r\n---\r\n# Title\r\n"),
        ("---\n---", "a=1", "---\na: 1\n---"),
        ("---\r\na: 1\nb: 1\r\n---\nx\r\ny\n", "a=2", "---\r\na: 2\nb: 1\r\n---\nx\r\ny\n"),
    ],
)
def test_json_and_the_shape_of_the_file_are_kept(before, change, after):
    assert changed(before, change) == after


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("---\na: &x [1]\nb: *x\n---\n", "a+=2"),
        ("---\na: &x 1\nb: *x\n---\n", "!a"),
        ("---\nx: &x {a: 1}\n<<: *x\n---\n", "!a"),
        ("+++\na = 1\n+++\n", "a=null"),
    ],
)
def test_an_edit_that_would_reach_further_is_refused(text, change):
    with pytest.raises(UneditableError):
        changed(text, change)


def test_a_body_that_starts_like_frontmatter_stays_a_body():
    assert editing.edit("", {}, "---\na: 1\n---\n") == "---\n---\n---\na: 1\n---\n"


WORDS = [
    "a",
    "no",
    "1.10",
    "",
    " x",
    "a: b",
    "#",
    "'",
    '"',
    "\\",
    "é😀",
    "\n",
    "\u2028",
    "- x",
    "~",
]
PAGES = [
    "---\n# top\nkeep: 1.10 # kept\na:\n  - 1\n  - k: [1, 2]\nb: {k: 'v'}\nc: |\n  text\n---\nBody",
    "+++\nkeep = 1.10 # kept\na = [\n  1,\n  2,\n]\nc = 'x'\n\n[b]\nk = 1\n+++\nBody",
    '{\n  "keep": 1.10,\n  "a": [\n    1,\n    2\n  ],\n  "b": {"k": 1}\n}\nBody',
]


def any_value(rng, depth=0):
    kind = rng.randrange(5 if depth < 2 else 3)
    if kind == 3:
        return [any_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 4:
        return {rng.choice("kmn"): any_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return rng.choice([1, 2, 2.5, True]) if kind == 0 else "".join(rng.sample(WORDS, kind))


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_any_run_of_edits_reads_back_and_spares_the_rest(page, ending):
    rng = random.Random(len(page) + len(ending))
    for _ in range(15):
        text = page.replace("\n", ending)
        for _ in range(4):
            wanted, key = fields_of(text), rng.choice("abcd")
            wanted[key] = any_value(rng)
            if rng.random() < 0.2:
                del wanted[key]
            text = editing.edit(text, wanted)

            assert json.dumps(fields_of(text), sort_keys=True) == json.dumps(wanted, sort_keys=True)
            assert next(line for line in page.split("\n") if "keep" in line).rstrip(",") in text
            assert text.endswith(f"{ending}Body")
            assert text.count("\n") == text.count(ending)
