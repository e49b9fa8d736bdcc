import pytest

from cdp_index.knowledge.documents.codecs.positions import locate

# Each source marks the expected place with @.
CASES = [
    ("yaml", "# year: 1\nbook:\n  year: 2\n@year: 3\n", ["year"]),
    ("yaml", "a:\n  b:\n    year: 1\n  @year: 2\n", ["a", "year"]),
    ("yaml", "note: |\n  year: 1\n@year: 2\n", ["year"]),
    ("yaml", 'note: "one\nyear: two"\n@year: 2\n', ["year"]),
    ("yaml", "x: 1\ntags:\n- a\n# - c\n- @b\n", ["tags", 1]),
    ("yaml", "tags: [é, 'b, c', @d]\n", ["tags", "2"]),
    ("yaml", "by:\n  - name: a\n  - role: b\n    @name: c\n", ["by", 1, "name"]),
    ("yaml", "a: 1\n@'my key': 2\n", ["my key"]),
    ("yaml", "base: &b\n  @size: 1\nbook:\n  <<: *b\n", ["book", "size"]),
    ("yaml", "a: 1\n@book:\n  x: 1\nyear: 2\n", ["book", "year"]),
    ("yaml", "@a: 1\nb: 2\n", ["absent"]),
    ("yaml", "{a: 1, @b: 2}\n", ["b"]),
    ("json", '{"a": {"year": 1}, "b": "\\"year\\": [",\n @"year": 2}', ["year"]),
    ("json", '{"a": [[1.5, 2], {}, [3, @4.5]]}', ["a", 2, 1]),
    ("json", '{"a": [{"n": 1},\n {@"n": 2}]}', ["a", 1, "n"]),
    ("json", '{"a": 1, @"caf\\u00e9": 2}', ["café"]),
    ("json", '"a": 1,\n@"b": 2\n', ["b"]),
    ("toml", "# year = 1\ns = '''\nyear = 1\n'''\n@year = 2\n[b]\nyear = 3", ["year"]),
    ("toml", "year = 1\n[a.b]\n@year = 2", ["a", "b", "year"]),
    ("toml", "[[by]]\nn = 1\n[[by]]\n@n = 2", ["by", 1, "n"]),
    ("toml", "[[by]]\nn = 1\n@[[by]]\n", ["by", 1, "n"]),
    ("toml", "[[by]]\n[[by]]\n[by.home]\n@n = 2", ["by", 1, "home", "n"]),
    ("toml", "t = [\n  1.5, # one, two\n  @2026-01-02 10:00:00,\n]", ["t", 1]),
    ("toml", 'a = {x = 1, b.@"c d" = 2}', ["a", "b", "c d"]),
]


@pytest.mark.parametrize(("format", "marked", "pointer"), CASES)
def test_a_value_is_found_where_it_is_written(format, marked, pointer):
    above = marked.partition("@")[0].split("\n")

    assert locate(marked.replace("@", ""), format, pointer) == (len(above), len(above[-1]) + 1)
