import pytest

from cdp_index.knowledge.code.symbols import language_of, parse

SOURCES = {
    "a.py": (
        "LIMIT = 3\nif x:\n    low, high = 1, 2\nclass C:\n    size: int\n"
        "    def __init__(self):\n        self.n = 1\n        other = 2\n",
        "LIMIT:constant low:variable high:variable C:class C.size:field C.__init__:method"
        " C.n:field",
    ),
    "a.jsx": (
        "export const App = () => <p>it's</p>;\nconst env = {port: 1};\nclass C { x = 1; m() {} }",
        "App:function env:variable env.port:field C:class C.x:field C.m:method",
    ),
    "a.ts": (
        "enum E { A, B = 2 }\ninterface I { a: 1; m(): void }\ntype T = 1;\nconst MAX = 1;",
        "E:type E.A:member E.B:member I:type I.a:field I.m:method T:type MAX:constant",
    ),
    "a.go": (
        "package a\nconst (\nA = iota\nB\n)\ntype T struct{ n int }\nfunc (t *T) M() {}\n",
        "A:constant B:constant T:type T.n:field T.M:method",
    ),
    "a.rs": (
        "const N: u8 = 1;\nenum E { A }\nimpl<T> Tr for S<T> { fn f() {} }\nmod m { fn g() {} }",
        "N:constant E:type E.A:member S.f:method m:module m.g:function",
    ),
    "A.java": (
        "class A { static final int MAX = 1; int x, y; void m() {} enum E { B } }",
        "A:class A.MAX:constant A.x:field A.y:field A.m:method A.E:type A.E.B:member",
    ),
}


def first(text, language="python"):
    return parse(text, language).symbols[0]


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_of_each_language(path):
    text, expected = SOURCES[path]
    parsed = parse(text, language_of(path))
    assert [f"{each.qualified}:{each.kind}" for each in parsed.symbols] == expected.split()
    assert not parsed.has_errors


@pytest.mark.parametrize(
    ("language", "before", "after"),
    [
        ("python", "def f(a,b): return a,b", 'def f(\n a,\n b,\n):\n "Doc"\n return (a, b) # c\n'),
        ("python", "X = 'it\\'s' + a*b", '\ufeffX = (\r\n    "it\'s"\r\n    + (a * b)\r\n)'),
        ("python", "X = f'{a[\"é\"]}'", "X = f\"{a['é']}\""),
        ("python", "class C:\n a=1\n def f(s): g()", "class C:\n  a = 1\n\n  def f(s):\n    g()\n"),
        ("python", "X = ('a ' # c\n 'b')", 'X = "a b"'),
        ("python", "X = g('{a} ' f'{b}' '!')", 'X = g(f"{{a}} {b}!")'),
        ("python", "X = [0XaB, 1E+5, .5, 1., 2J]", "X = [0xAB, 1e5, 0.5, 1.0, 2j]"),
        ("python", "X = '\\xAB\\N{dash}'", 'X = "\\xab\\N{DASH}"'),
        ("python", "def f(): a, = g(); return a,", "def f():\n (a,) = g()\n return (a,)"),
        ("python", "def f():\n for (a, b) in c: g()", "def f():\n for a, b in c: g()"),
        ("python", "def f():\n with a as b, c: g()", "def f():\n with (a as b, c,): g()"),
        ("python", "def f(): assert a, \\\n 'b'", "def f(): assert a, 'b'"),
        ("javascript", "const X = [0XAB, 1.50]", "const X = [0xab, 1.5];"),
        ("go", "package a\nvar X = 0XAB", "package a\nvar X = 0xAB"),
        ("javascript", "const f = x => {g('a')}", 'const f = (x) => {\n  /* c */ g("a");\n};'),
        ("tsx", "const A = () => <p>a b</p>", "const A = () => (\n <p>\n  a\n  b\n </p>\n);"),
        ("go", "package a\nvar X = []int{1,2}", "package a\nvar X = []int{\n1, // c\n2,\n}\n"),
        ("rust", "struct S{a:u8}", "/// Doc\nstruct S {\n    /// Doc\n    a: u8,\n}"),
        ("java", "class A{int x=(1);}", "class A {\n  /** Doc */\n  int x = 1;\n}"),
    ],
)
def test_formatting_leaves_the_digest(language, before, after):
    assert first(before, language).digest == first(after, language).digest


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("X = 30", "X = 31"),
        ("X = 10.", "X = 10"),
        ("def f(): (a,) = b", "def f(): a = b"),
        ("X = 1.50e10", "X = 1.5e1"),
        ("X = ['a' 'b']", "X = ['a', 'b']"),
        ("X = '{a}' f'{b}'", "X = f'{a}{b}'"),
        ("X = '\\xabC'", "X = '\\xabc'"),
        ("X = 'a b'", "X = 'a  b'"),
        ("X = 'a # b,)'", "X = 'a # b)'"),
        ("X = (1,)", "X = (1)"),
        ("X = (a + b) * c", "X = a + b * c"),
        ("X = a - (b - c)", "X = a - b - c"),
        ("X = r'\\n'", "X = '\\n'"),
        ("def f():\n if a:\n  b()\n  c()", "def f():\n if a:\n  b()\n c()"),
        ("@cache\ndef f(): pass", "def f(): pass"),
    ],
)
def test_meaning_changes_the_digest(before, after):
    assert first(before).digest != first(after).digest


def test_a_rename_keeps_the_shape():
    old, new = first("def f(n): return f(n - 1)"), first("def g(n): return g(n - 1)")
    assert old.digest != new.digest
    assert old.shape == new.shape != first("def g(n): return g(n - 2)").shape


def test_definitions_outlast_a_syntax_error():
    parsed = parse("A = 1\ndef f():\n    x = ? 1\n\nB = 2\n", "python")
    assert parsed.has_errors
    assert {"A": 1, "B": 5}.items() <= {each.name: each.line for each in parsed.symbols}.items()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("res.set = res.header = function () {}", "res.set:method res.header:method"),
        ("View.prototype.draw = async () => 1", "View.draw:method"),
        ("View.prototype = {size: 1, draw() {}}", "View.draw:method"),
        ("exports.a = exports.b = () => 1", "a:variable b:function"),
        ("module.exports = function send() {}", "send:function"),
        ("ui.Box = class { draw() {} }", "ui.Box:class ui.Box.draw:method"),
        ("res.size = 1; a.b[name] = () => 1; module.exports = () => 1", ""),
        ("const a = {b() {}}; a.b = () => 1", "a:variable a.b:method"),
    ],
)
def test_javascript_defines_by_assignment(text, expected):
    found = parse(text, "javascript").symbols
    assert [f"{each.qualified}:{each.kind}" for each in found] == expected.split()
