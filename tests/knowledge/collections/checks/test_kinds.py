import pytest
from ruled import findings, note, rules_of

from cdp_index.knowledge.collections.checks.registry import KINDS
from cdp_index.knowledge.collections.storage import Collection

# A kind, its parameters, what passes, what fails, and the line of the finding. Text stands for a
# file a.md, and a tuple for the names of empty files.
CASES = [
    ("object_required_field", {"field": "a.b"}, note(a={"b": None}), note(x=1, a={}), 3),
    ("object_field_type", {"field": "n", "type": "number"}, note(n=1), note(n=True), 2),
    ("object_field_type", {"field": "n", "type": "integer"}, note(n=2.0), note(n=2.5), 2),
    ("object_field_enum", {"field": "n", "values": [1, "x"]}, note(n="x"), note(n=True), 2),
    ("object_number_range", {"field": "n", "min": 0}, note(n=0), note(n=-0.5), 2),
    ("object_number_range", {"field": "n", "max": 5}, note(n=5), note(n="3"), 2),
    ("object_string_length", {"field": "t", "max_length": 2}, note(t="éé"), note(t="abc"), 2),
    ("object_sentence_case", {"field": "t", "allow": ["New York"]},
     note(t="How I'd use APIs in New York"), note(t="A New day"), 2),
    ("object_sentence_case", {"field": "t"}, note(t="3 days"), note(t="three days"), 2),
    ("object_field_reference", {"field": "see"}, note(see=["a", "notes/a"]), note(see="b"), 2),
    ("object_field_reference", {"field": "by", "collection": "people"},
     note(by="editor"), note(by="a"), 2),
    ("markdown_requires_h1", {}, "Title\n===\n", note("```\n# no\n```\n", a=1), 4),
    ("markdown_single_h1", {}, "# A\n```sh\n# b\n```\n", "# A\r\n\r\n# B\r\n", 3),
    ("markdown_title_matches_h1", {},
     note("# *A* `b`\n", title="A `b`"), note("# B", title="A"), 2),
    ("markdown_no_heading_level_jumps", {}, "## A\n### B\n# C\n", "# A\n### B\n", 2),
    ("markdown_required_section", {"heading": "Use"}, "### Use\n", "Use\n", 1),
    ("markdown_code_fence_language_required", {},
     "    code\n\n````md\n```\n```\n````\n", "éé\n\n> ~~~\n> x\n> ~~~\n", 3),
    ("markdown_writing_tells", {}, "`delve`\n```\n—\n```\n", "Fine.\nWe delve in.\n", 2),
    ("text_requires", {"pattern": "b$", "target": "line"}, "a\nb\n", "a\n", 1),
    ("text_requires", {"pattern": "^#", "target": "first-line"}, "\n# a\n", "\na\n# b\n", 2),
    ("text_requires", {"pattern": r"\.$", "target": "matched-lines", "select": "^-",
     "match": "all"}, "a\n- b.\n", "- a.\n- b\n", 2),
    ("text_forbids", {"pattern": "^(a+)+$"}, "a" * 50_000 + "b", "aa", 1),
    ("text_denylist", {"values": ["a.b c", "é#"]}, "axb c a.b", "\nx a.b c", 2),
    ("filesystem_extension_in", {"values": [".md"]}, ("a.md",), ("a.mdx",), 1),
    *[
        ("filesystem_name_case", {"style": style}, (f"{good}.md",), (f"{bad}.md",), 1)
        for style, good, bad in [
            ("kebab", "a-b", "a_b"), ("snake", "a_b", "a-b"), ("screaming-snake", "A_B", "A_b"),
            ("camel", "aB", "Ab"), ("pascal", "Ab", "aB"), ("point", "a.b", "a-b"),
            ("lower", "é b", "É b"),
        ]
    ],
    ("filesystem_name_case", {"style": "kebab", "target": "path-segments"},
     ("x/a.md",), ("X/a.md",), 1),
    ("filesystem_name_affix", {"prefix": "a", "suffix": "z"}, ("abz.md",), ("ab.md",), 1),
    ("filesystem_name_length", {"max": 4, "target": "filename-ext"}, ("a.md",), ("ab.md",), 1),
    ("filesystem_name_regex", {"pattern": r"\d|x"}, ("1.md",), ("1x.md",), 1),
    ("filesystem_name_matches_field", {"transform": "slugify"},
     {"café-2.md": note(slug="Café: 2!")}, note(slug="b"), 2),
    ("filesystem_parent_dir_in", {"values": ["notes"]}, ("a.md",), ("x/a.md",), 1),
    ("filesystem_parent_dir_matches_field", {"field": "y"},
     {"1965/a.md": note(y=1965)}, note(y=1965), 2),
    ("filesystem_path_charset", {"deny": [" "]}, ("a.md",), ("x y/a.md",), 1),
    ("filesystem_path_charset", {"allow": "a.md"}, ("a/a.md",), ("b.md",), 1),
    ("filesystem_path_depth", {"max": 0}, ("a.md",), ("x/a.md",), 1),
    ("filesystem_referenced_files_exist", {"fields": ["f", "g"]},
     note(f=["../knowledge.json"]), note(f="../.."), 2),
    ("filesystem_index_file_required", {}, ("a.md", "_index.md"), ("_index.md", "x/a.md"), 1),
    ("filesystem_unmatched_files", {}, ("a.md",), ("a.md", "b.txt"), 1),
]  # fmt: skip


def run(repo, files, kind, **parameters):
    if isinstance(files, str | tuple):
        files = {"a.md": files} if isinstance(files, str) else dict.fromkeys(files, "")
    return findings(repo, files, {"pattern": "*.md*", "checks": [{"kind": kind, **parameters}]})


@pytest.mark.parametrize(
    ("kind", "parameters", "good", "bad", "line"), CASES, ids=[case[0] for case in CASES]
)
def test_a_kind_tells_good_from_bad(make_repo, kind, parameters, good, bad, line):
    assert run(make_repo("good", git=False), good, kind, **parameters) == []
    (found,) = run(make_repo("bad", git=False), bad, kind, **parameters)
    assert (found.rule, found.line) == (kind, line)
    assert (found.severity == "warning") == (kind == "markdown_writing_tells")


def test_every_kind_has_a_case():
    apart = {"object", "filesystem_unique_field", "filesystem_unique_filename"}
    assert {case[0] for case in CASES} | apart == set(KINDS)


def test_each_holder_of_a_repeated_value_or_name_is_told_of_the_other(repo):
    files = {"a.md": note(n=7), "b.md": note(n="7"), "c.md": "", "x/c.md": ""}
    first, second = run(repo, files, "filesystem_unique_field", field="n")
    assert "notes/b.md" in first.message
    assert "notes/a.md" in second.message
    found = run(repo, files, "filesystem_unique_filename")
    assert [each.path for each in found] == ["notes/c.md", "notes/x/c.md"]


def test_a_column_counts_characters(repo):
    (found,) = run(repo, note("é\néé TODO\n", a=1), "text_forbids", pattern="TODO")
    assert (found.line, found.column) == (5, 4)


@pytest.mark.parametrize(
    ("parameters", "before", "after"),
    [
        ({"pattern": r"(\d+) (?P<u>USD)", "fix": r"${u} $$$1\n"}, "é 5 USD\n", "é USD $5\\n\n"),
        ({"pattern": "  ", "fix": " "}, "a     b\n", "a b\n"),
        ({"pattern": " +$", "fix": "", "target": "line"}, "a \nb \n", "a\nb\n"),
        ({"pattern": "x", "fix": "y", "target": "first-line"}, "\nx\nx", "\ny\nx"),
        ({"pattern": "a", "fix": "aa"}, "a\n", "a\n"),
        ({"pattern": "a"}, "a\n", "a\n"),
    ],
)
def test_a_fix_settles_or_is_not_made(repo, parameters, before, after):
    repo.write("notes/a.md", before)
    rules = rules_of(repo, {"checks": [{"kind": "text_forbids", **parameters}]})
    assert rules.fix_body(Collection(rules.declared).get("a")) == after
