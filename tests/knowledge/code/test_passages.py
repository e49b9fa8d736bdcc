import random

import pytest

from cdp_index.knowledge.code.names import may_be_code, type_of, unwanted
from cdp_index.knowledge.code.outline import name_at, python_spans
from cdp_index.knowledge.code.passages import passages_of
from cdp_index.knowledge.code.symbols import parse
from cdp_index.store.records.secrets import masked


def filler(line, times=12):
    return "\n".join([line] * times)


STEP = "total = add_the_next_part(total);"
PARTS = {
    "a.py": (
        f"class Client:\n    def open(self):\n{filler('        ' + STEP)}\n\n"
        f"    # Why so\n    @retry\n    def send(self):\n{filler('        ' + STEP)}\n",
        "Client.send",
    ),
    "a.go": (
        f"package a\nfunc open() {{\n{filler('  ' + STEP)}\n}}\n"
        f"// Why so\nfunc (c *Client) Send() {{\n{filler('  ' + STEP)}\n}}\n",
        "Client.Send",
    ),
    "a.c": (
        f"int open(void) {{\n{filler('  ' + STEP)}\n}}\n"
        f"/* Why so */\nstatic int\nsend(int n)\n{{\nagain:\n{filler('  ' + STEP)}\n}}\n",
        "send",
    ),
    "a.rb": (
        f"class Client\n  def open\n{filler('    ' + STEP)}\n  end\n"
        f"  # Why so\n  def self.send a, b\n{filler('    ' + STEP)}\n  end\nend\n",
        "Client.send",
    ),
    "a.ex": (
        f"defmodule Client do\n  def open do\n{filler('    ' + STEP)}\n  end\n\n"
        '  @doc ~S(Why so) <> """\n  Sends.\n\n      def example(a), do: a\n  """\n'
        "  @spec send(\n          t\n        ) :: t\n"
        f"  def send(a) do\n    a && tell(a)\n{filler('    ' + STEP)}\n  end\nend\n",
        "Client.send",
    ),
    "a.cs": (
        f"class Client\n{{\n  void Open()\n  {{\n{filler('    ' + STEP)}\n  }}\n"
        '  /// Why so\n  [Format("a")]\n  public Task<Pair<A, B>> Send<A, B>(bool now = false)\n'
        f"  {{\n    return Tell(\n{filler('    ' + STEP)}\n  }}\n}}\n",
        "Client.Send",
    ),
    "a.test.ts": (
        f"describe('client', () => {{\n  it('opens', () => {{\n{filler('    ' + STEP)}\n  }});\n"
        f"  // Why so\n  it('sends twice', () => {{\n{filler('    ' + STEP)}\n  }});\n}});\n",
        "client > sends twice",
    ),
    "a.toml": (f"[one]\n{filler(STEP)}\n# Why so\n[tool.two]\n{filler(STEP)}\n", "tool.two"),
    "ci.yml": (
        f"jobs:\n  lint:\n{filler('    ' + STEP)}\n  # Why so\n  test:\n{filler('    ' + STEP)}\n",
        "jobs.test",
    ),
    "Makefile": (
        f"lint:\n{filler(chr(9) + STEP)}\n# Why so\ntest: lint\n{filler(chr(9) + STEP)}\n",
        "test",
    ),
}


@pytest.mark.parametrize("path", PARTS)
def test_a_passage_is_a_definition_with_the_comment_above_it(path):
    text, heading = PARTS[path]
    _, second = passages_of(path, text)

    assert "Why so" in second.text.split("\n")[0]
    assert second.heading == heading


def test_python_s_spans_are_the_parser_s():
    text = '''LIMITS = {
    "a": 1,
}
@cases(
    "def no(): # \\"", 2,
)
async def one(
    a,
) -> None:
    def local(): pass
# A comment at the margin, with a quote: "
    return """
class NoClass:
"""
class Outer:
    class Inner:
        def two(self): ...

    @property
    def three(self):
        pass
if True:
    def four(): pass
'''
    symbols = parse(text, "python").symbols

    assert len(symbols) == 7
    assert python_spans(text) == [(s.line - 1, s.end_line - 1, s.qualified) for s in symbols]


def test_tiny_definitions_are_joined_and_a_long_one_is_cut():
    tiny = "".join(f"def f{n}():\n    return {n}\n" for n in range(10))
    first, *rest = passages_of("a.py", f"{tiny}def long():\n{filler('    ' + STEP, 200)}\n")

    assert (first.line, first.end_line) == (1, 20)
    assert {each.heading for each in rest} == {"long"}
    assert all(250 < len(each.text) <= 1500 for each in rest)


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        (
            "a.py",
            "    def one(self):\n        pass\n    def longer(self):\n        a and b(\n",
            ["Net.one", "Net.one", "Net.longer", "Net.longer"],
        ),
        (
            "a.cs",
            "  public int Size => 1;\n  /// Why\n  void longer() { }",
            ["Net.Size", "Net.longer", "Net.longer"],
        ),
        ("a.js", "  one(a) {}\n  longer(a) {}", ["Net.longer", "Net.longer"]),
    ],
)
def test_a_line_of_a_joined_passage_has_its_own_name(path, text, names):
    assert [name_at(path, text, "Net.longer", at) for at in range(len(names))] == names


def test_a_hit_is_titled_by_the_line_that_it_shows(repo):
    repo.write("a.py", f"def quack():\n    pass\n\ndef longer():\n{filler('    ' + STEP)}\n")

    assert repo.run("search", "quack").stdout.startswith("a.py:1  quack\n")


@pytest.mark.parametrize("path", PARTS)
def test_broken_code_keeps_every_line_at_its_number(path):
    pool = [*PARTS[path][0].split("\n"), "", "\f", "'''", "é\u2028語 {", "x" * 1600]
    chance = random.Random(path)
    for _ in range(30):
        lines = chance.choices(pool, k=chance.randrange(120))
        seen = []
        for each in passages_of(path, "\n".join(lines)):
            assert each.text == "\n".join(lines[each.line - 1 : each.end_line])
            seen += range(each.line, each.end_line + 1)
        assert seen == sorted(set(seen))
        assert {n for n, line in enumerate(lines, 1) if line.strip()} <= set(seen)


@pytest.mark.parametrize(
    ("kind", "paths"),
    {
        "source": "src/a.py lib/A.RB src/latest.c src/contest.kt web/a.css bin/run",
        "test": "tests/a.py a_test.go a.spec.ts src/ClientTest.java conftest.py",
        "config": "Dockerfile.dev CMakeLists.txt requirements-dev.txt setup.py .babelrc go.mod"
        " .github/workflows/test.yml vite.config.ts",
        "data": "tests/answer.json locales/de.json spec/fixtures/page.html",
    }.items(),
)
def test_a_path_gives_its_type(kind, paths):
    for path in paths.split():
        assert (may_be_code(path), unwanted(path), type_of(path)) == (True, None, kind), path


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("program", 'connect(password="hunter2")'),
        ("program", 'password = b"hunter2"'),
        ("program", 'password: str = "hunter2"'),
        ("program", 'os.environ["DB_PASSWORD"] = "hunter2"'),
        ("program", '#define WIFI_PASSWORD "hunter2"'),
        ("program", 'dsn = "Server=db;Password=hunter2;"'),
        ("program", "# İİİİ password=hunter2"),
        ("settings", "db:\n  password: hunter\n"),
        ("settings", "[db]\npassword = hunter\n"),
        ("settings", "<password>hunter</password>"),
        ("settings", "api_key: hunter2abc"),
        ("settings", "-----BEGIN PRIVATE KEY-----\nhunter\nabc\n-----END PRIVATE KEY-----\nnext"),
    ],
)
def test_a_secret_in_code_is_masked_in_place(form, text):
    found = masked(text, form=form)

    assert "hunter" not in found and "[secret]" in found
    assert found.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("form", "text"),
    [
        ("program", "connect(password=given, token=self.token)"),
        ("program", "def log_in(password: str, token: Token | None = None):"),
        ("program", "password = read_password()"),
        ("program", 'if a == "-----BEGIN PRIVATE KEY-----":\n    readTheWholeOfThatKeyFile()'),
        ("settings", "password: ${{ secrets.REGISTRY }}\nid-token: write"),
        ("settings", "password:\n  required: true"),
        ("settings", '"parse-passwd": "^1.0.0",'),
        ("prose", "Set `API_TOKEN=` and then `run`."),
    ],
)
def test_ordinary_code_is_left_alone(form, text):
    assert masked(text, form=form) == text
