"""Where each named part of a file starts and ends: by its parser, or else by its indentation."""

import re
from collections.abc import Iterator
from functools import cache

from cdp_index.knowledge.code.names import suffix_of, type_of

# From each line, counted from 0, the heading that holds until the next.
Marks = dict[int, str]

_NOT_A_NAME = (
    r"(?!(?:if|else|elif|for|foreach|while|switch|case|catch|return|new|throw|do|try|using|lock"
    r"|await|yield|sizeof|defined|when|match|unless|until|assert|raise|print|echo)\b)"
)
_TEST_CASE = (
    r"""(?:RSpec\.)?(?:describe|context|it|test|suite)(?:\.\w+)*[ (]\s*["'`]([^"'`]{1,80})"""
)
_BY_KEYWORD = "|".join(
    [
        r"(?:[a-z]+ ){0,4}?(?:def[pn]?|def(?:module|protocol|delegate|macrop?|guardp?)|class|module"
        r"|fun|func|function|fn|sub|proc|interface|trait|object|protocol|extension|message|service)"
        r" +(?:self\.)?([A-Za-z_][\w.:?!-]*+)(?! [a-z]+ [a-z])",
        r"(?:[a-z]+ ){0,3}?(?:struct|enum|union|record) +(\w++)[^;=()]*$",
        _TEST_CASE,
    ]
)
_DEFINITION = "|".join(
    [
        _BY_KEYWORD,
        r"(?i:create (?:or replace )?(?:\w+ ){1,2}?(?:if not exists )?([\w.]+) *(?:\(|as|on))",
        r'(?:resource|data|module|variable|output) "([^{]{1,80})" *\{',
        r"([\w:.-]++) *\(\) *\{",
        # A function of C and its family: a type, a name, and parameters that no `;` follows.
        rf"{_NOT_A_NAME}(?:[\w:<>\[\]*&?]++ ++){{1,6}}[*&]*+{_NOT_A_NAME}([\w:~]++) ?\([^;=]*$",
    ]
)
_MODIFIER = (
    r"(?:(?:public|private|protected|internal|static|abstract|virtual|override|sealed|async"
    r"|partial|readonly|required|extern|unsafe) )"
)
_TYPE = r"(?:[\w.]++(?:<[^=;{}]{1,80}?>)?|\([^()]{1,80}\))[?\[\],*]*+ "
_CSHARP = "|".join(
    [
        r"(?:[a-z]+ ){0,4}?(?:class|interface|struct|enum|record(?: class| struct)?) +(\w++)",
        # A method, whatever follows its name, and a property.
        rf"{_NOT_A_NAME}(?!(?:var|in|is|or|and|not|out|ref|from|select|where) ){_MODIFIER}{{0,4}}"
        rf"{_TYPE}{_NOT_A_NAME}(?:\w++\.)*+(\w++)(?:<[\w, ]++>)?\(",
        rf"{_MODIFIER}{{1,4}}{_TYPE}(\w++) *(?:\{{|=>|$)",
        rf"{_TYPE}(\w++) \{{ get\b",
    ]
)
# In these other languages, what looks like a function of C is a call.
_PATTERNS = {"cs": _CSHARP} | dict.fromkeys(
    ("ex", "exs", "rb", "rake", "py", "pyi", "go", "rs", "js", "jsx", "mjs", "cjs", "ts", "tsx"),
    _BY_KEYWORD,
)
_OF_PROGRAMS = (_DEFINITION, _CSHARP, _BY_KEYWORD)
# A key that holds others, or the name of an entry in a list.
_KEY = (
    r"""["']?([\w./@$-]{1,60}+)["']?:(?: *[\[{|>]-?)? *$"""
    r"""|- (?:name|title|id): +["']?([^"'|>]{1,80})"""
)
# In C, a function's type may have the line above to itself.
_BARE_FUNCTION = rf"{_NOT_A_NAME}([\w:~]++)\([^;=]*$"
_TARGET = r"([\w%$(][\w./%$() -]{0,80}?) *:(?!=)"
_SECTION = r"\[+([^\]]{1,80})\]+ *(?:[#;].*)?$"
_STAGE = r"(?i:from .* as )([\w.-]+)"
_ABOVE = ("#", "//", "/*", "*", "--", ";", "%", "@", "<!--", "(*", "template")
_CLOSERS = re.compile(r"[}\]]|(?:end|fi|esac|done)\b|\);")
# What may stand at a definition's own depth, and not end it.
_WITHIN = re.compile(r"\{|\)(?!;)|(?:rescue|ensure|else|elsif|where|endif|ifn?(?:eq|def))\b")
# An attribute of C# or an annotation, either of which may run on for some lines.
_ATTRIBUTE = re.compile(r"\[[A-Za-z].*[\](,]\s*$|@\w")
_MAX_ATTRIBUTES = 20
_MAX_ATTRIBUTE_LINES = 12
_LABEL = re.compile(r"\w+:$")
_WHOLE = ("function", "method", "class", "type", "module")
_MAX_LINE = 200
_MAX_DEPTH = 4

_compiled = cache(re.compile)
_PYTHON_TEXT = re.compile(
    r'''#[^\n]*+|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?""",
    re.S,
)
_PYTHON_DEFINITION = re.compile(r"(?:async +)?(def|class) +(\w+)")
_PYTHON_VARIABLE = re.compile(r"(?:type +)?(\w++) *(?:=(?!=)|: *\w)")
_FAR_RIGHT = " " * 200


def marks_of(path: str, text: str, lines: list[str]) -> Marks:
    """Return the headings of a file. A part starts at the comment above it."""
    # A search that only names its hits does not load the parsers.
    from cdp_index.knowledge.code.symbols import language_of

    name, suffix = path.rpartition("/")[2].lower(), suffix_of(path)
    if language := language_of(path):
        # A parser sees a JavaScript test as a mere call.
        is_suite = language in ("javascript", "typescript", "tsx") and type_of(path) == "test"
        cases = _by_depth(lines, _TEST_CASE) if is_suite else {}
        return cases if any(cases.values()) else _parsed(text, language, lines)
    if suffix in ("yaml", "yml", "json", "jsonc", "json5"):
        return _by_depth(lines, _KEY)
    if suffix in ("mk", "mak") or name.startswith(("makefile", "gnumakefile", "justfile")):
        return _by_depth(lines, _TARGET, deepest=0)
    if "dockerfile" in name or "containerfile" in name:
        return _flat(lines, _STAGE)
    if suffix in ("toml", "ini", "cfg", "cnf", "service") or (not suffix and name.endswith("rc")):
        return _flat(lines, _SECTION)
    return _by_depth(lines, _PATTERNS.get(suffix, _DEFINITION))


def _without_strings(lines: list[str]) -> list[str]:
    """Return the lines with those of each block in triple quotes made to look like a comment.

    Examples in it are then no definitions, and Elixir's `@doc` heads what follows it.
    """
    plain, opened = list(lines), None
    for number in [number for number, line in enumerate(lines) if '"""' in line]:
        line = lines[number]
        if opened is not None:
            plain[opened + 1 : number + 1] = ["#"] * (number - opened)
            opened = None
        elif line.count('"""') == 1 and line.rstrip().endswith('"""'):
            opened = None if line.lstrip().startswith(("#", "//", "*")) else number
    return plain


def name_at(path: str, passage: str, heading: str, offset: int) -> str:
    """Return the definition that holds line `offset` of a passage, which has the name of only one.

    The passage alone is read, so `heading` stands unless another definition is plain to see.
    """
    if type_of(path) not in ("source", "test") or " " in heading:
        return heading
    lines = passage.split("\n")
    marks = _by_depth(lines, _PATTERNS.get(suffix_of(path), _DEFINITION))
    name = marks.get(max((start for start in marks if start <= offset), default=-1), "")
    outer, _, last = heading.rpartition(".")
    if name in ("", last, heading) or name.startswith(f"{last}."):
        return heading
    depths = {marks[start]: _depth(lines[start]) for start in marks if start < len(lines)}
    is_sibling = outer and depths.get(last) == depths.get(name) and " " not in name
    return f"{outer}.{name}" if is_sibling else name


def _parsed(text: str, language: str, lines: list[str]) -> Marks:
    marks: Marks = {}
    around: list[tuple[int, str]] = []

    def close(before: int) -> None:
        while around and around[-1][0] < before:
            last, _ = around.pop()
            marks[last + 1] = around[-1][1] if around else ""

    for first, last, name in python_spans(text) if language == "python" else _spans(text, language):
        close(first)
        marks[_with_comment(lines, first)] = name
        around.append((last, name))
    close(len(lines))
    return marks


def _spans(text: str, language: str) -> Iterator[tuple[int, int, str]]:
    from ast_grep_py import SgRoot

    from cdp_index.knowledge.code.definitions import definitions

    family = "javascript" if language in ("typescript", "tsx") else language
    for each in definitions(SgRoot(text, language).root(), family):
        if each.kind in _WHOLE or each.name == each.qualified:
            span = each.node.range()
            start = each.first.range().start if each.first else span.start
            yield start.line, span.end.line, each.qualified


def _flat(lines: list[str], pattern: str) -> Marks:
    match = _compiled(pattern).match
    return {
        _with_comment(lines, number): found[1]
        for number, line in enumerate(lines)
        if (found := match(line[:_MAX_LINE]))
    }


def _by_depth(lines: list[str], pattern: str, deepest: int = 12) -> Marks:
    """Start a part at each line that matches, and end it where the text comes back as far left."""
    marks: Marks = {}
    around: list[tuple[int, str]] = []
    match, is_program = _compiled(pattern).match, pattern in _OF_PROGRAMS
    lines = _without_strings(lines) if is_program else lines
    top_of = _with_attributes if is_program else _with_comment
    for number, line in enumerate(lines):
        text = line.lstrip()
        if not text or text.startswith(_ABOVE) or (is_program and _LABEL.match(text)):
            continue
        # A list's entries may stand as far left as its key.
        depth = len(line) - len(text) + text.startswith("- ")
        if around and depth <= around[-1][0] and not _WITHIN.match(text):
            while around and depth <= around[-1][0]:
                around.pop()
            after = number + 1 if _CLOSERS.match(text) else top_of(lines, number)
            marks[after] = around[-1][1] if around else ""
        if depth > deepest or len(around) >= _MAX_DEPTH:
            continue
        found, first = match(text[:_MAX_LINE]), number
        if not found and pattern is _DEFINITION and _follows_a_type(lines, number):
            found, first = _compiled(_BARE_FUNCTION).match(line[:_MAX_LINE]), number - 1
        if found:
            name = found[found.lastindex or 0].replace('" "', ".").rstrip(": ")
            joiner = " > " if " " in name else "."
            around.append((depth, f"{around[-1][1]}{joiner}{name}" if around else name))
            marks[top_of(lines, first)] = around[-1][1]
    return marks


def _follows_a_type(lines: list[str], number: int) -> bool:
    return number > 0 and bool(_compiled(r"\w[\w *&:<>]{0,80}$").match(lines[number - 1]))


def _with_comment(lines: list[str], number: int) -> int:
    while number and lines[number - 1].lstrip().startswith(_ABOVE):
        number -= 1
    return number


def _with_attributes(lines: list[str], number: int) -> int:
    """Return the first line of the comments and attributes above a line."""
    depth = _depth(lines[number])
    for _ in range(_MAX_ATTRIBUTES):
        number = _with_comment(lines, number)
        above = range(number - 1, max(number - _MAX_ATTRIBUTE_LINES, 0) - 1, -1)
        start = next((at for at in above if not _runs_on(lines[at], depth)), None)
        if start is None or not _ATTRIBUTE.match(lines[start], depth):
            break
        number = start
    return number


def first_of_code(lines: list[str], start: int, end: int) -> int:
    """Return the line of a part that follows its comments and attributes."""
    depth = _depth(lines[start])
    for number, line in enumerate(_without_strings(lines[start:end]), start):
        text = line.lstrip()
        if not (text.startswith(_ABOVE) or _ATTRIBUTE.match(text) or _runs_on(line, depth)):
            return number
    return start


def _runs_on(line: str, depth: int) -> bool:
    text = line.lstrip()
    return bool(text) and (_depth(line) > depth or text.startswith((")", "]")))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def python_spans(text: str) -> list[tuple[int, int, str]]:
    """Return, in order, the first and last line (from 0) and the qualified name of each.

    These are classes, functions and a module's variables. Bodies of functions are not entered.
    Indentation is all of Python's block structure, and is read faster than a syntax tree is built.
    """
    spans: list[tuple[int, int, str]] = []
    # The depth, first line, name and keyword of each definition that is still open.
    around: list[tuple[int, int, str, str]] = []
    last, decorated = 0, None
    for number, line in enumerate(f"{_PYTHON_TEXT.sub(_blank, text)}\n.".split("\n")):
        if not (code := line.lstrip()):
            continue
        depth = len(line) - len(code)
        while around and depth <= around[-1][0] and code[0] not in ")]}":
            _, first, name, _ = around.pop()
            spans.append((first, last, name))
        last = number
        if around and around[-1][3] != "class":
            continue
        if code[0] == "@" and decorated is None:
            decorated = number
        elif found := _PYTHON_DEFINITION.match(code):
            name = f"{around[-1][2]}.{found[2]}" if around else found[2]
            around.append((depth, number if decorated is None else decorated, name, found[1]))
            decorated = None
        elif not depth and (found := _PYTHON_VARIABLE.match(code)):
            around.append((depth, number, found[1], "="))
    return sorted(spans)


def _blank(found: re.Match[str]) -> str:
    """Drop a comment, and leave of a string only a mark on its first and last lines."""
    text = found[0]
    if text[0] == "#":
        return ""
    return '"' + "\n" * text.count("\n") + _FAR_RIGHT + '"' if "\n" in text else '"'
