"""The scripted changes that the drift rules were developed against."""

from typing import NamedTuple


class Case(NamedTuple):
    name: str
    statement: str
    evidence: str
    before: dict
    after: dict
    drifts: bool


class Syntax(NamedTuple):
    """How a language spells a file, a constant, a function and a comment."""

    file: str
    constant: str
    function: str
    comment: str = "// {}\n"
    prefix: str = ""


_BODY = "{{\n    return Math.min(base * attempt + jitter(attempt), ceiling);\n}}\n"
LANGUAGES = {
    "py": Syntax(
        "{}", "{} = {}\n",
        "def {}(attempt, base):\n    return min(base * attempt + jitter(attempt), ceiling)\n",
        "# {}\n",
    ),
    "js": Syntax("{}", "export const {} = {};\n", "export function {}(attempt, base) " + _BODY),
    "ts": Syntax(
        "{}", "export const {}: number = {};\n",
        "export function {}(attempt: number, base: number): number " + _BODY,
    ),
    "go": Syntax(
        "package net\n\n{}", "const {} = {}\n",
        "func {}(attempt, base int) int {{\n"
        "    return min(base * attempt + jitter(attempt), ceiling)\n}}\n",
    ),
    "rs": Syntax(
        "{}", "pub const {}: u64 = {};\n",
        "pub fn {}(attempt: u64, base: u64) -> u64 {{\n"
        "    min(base * attempt + jitter(attempt), ceiling)\n}}\n",
    ),
    "java": Syntax(
        "class Net {{\n{}}}\n", "static final int {} = {};\n",
        "static int {}(int attempt, int base) " + _BODY, prefix="Net.",
    ),
}  # fmt: skip


def cases():
    for suffix, syntax in LANGUAGES.items():
        yield from _cases(suffix, syntax)


def _cases(suffix, syntax):
    path, other, fresh = (f"src/{name}.{suffix}" for name in ("net", "jobs", "core/limits"))
    timeout, port = (
        syntax.constant.format("TIMEOUT_MS", "30_000"),
        syntax.constant.format("PORT", 8080),
    )
    backoff, comment = syntax.function.format("backoff"), syntax.comment.format
    text = syntax.file.format(timeout + port + syntax.constant.format("WORKERS", 8080) + backoff)
    before = {path: text, other: syntax.file.format(port)}

    def edit(old, new):
        return before | {path: text.replace(old, new, 1)}

    def move(part, becomes=None):
        return edit(part, "") | {fresh: syntax.file.format(becomes or part)}

    def renamed(content):
        return {other: before[other], f"lib/http.{suffix}": content}

    constant = "Requests time out after 30 seconds", f"{path}#{syntax.prefix}TIMEOUT_MS"
    twin = "The server listens on port 8080", f"{path}#{syntax.prefix}PORT"
    function = "Retries back off linearly", f"{path}#{syntax.prefix}backoff"
    seconds, number = (constant[0], path), (twin[0], path)
    for name, atom, after, drifts in [
        ("constant's value", constant, edit("30_000", "60_000"), True),
        ("constant deleted", constant, edit(timeout, ""), True),
        ("constant deleted, its twin stays", twin, edit(port, ""), True),
        ("constant moved and changed", constant, move(timeout, timeout.replace("30", "45")), True),
        ("function's logic", function, edit(" + jitter", " - jitter"), True),
        ("function deleted", function, edit(backoff, ""), True),
        ("file deleted", seconds, {other: before[other]}, True),
        ("file's value", seconds, edit("30_000", "5_000"), True),
        ("file's value, kept by another name", number, edit("8080", "9090"), True),
        ("file's value commented out", seconds, edit(timeout, comment(timeout[:-1])), True),
        ("file renamed, value changed", seconds, renamed(text.replace("30_000", "10_000")), True),
        ("constant renamed", constant, edit("TIMEOUT_MS", "DEADLINE_MS"), False),
        ("constant moved", constant, move(timeout), False),
        ("constant's neighbour changed", constant, edit("8080", "9090"), False),
        ("function renamed", function, edit("backoff", "delay"), False),
        ("function moved", function, move(backoff), False),
        (
            "function moved and renamed",
            function,
            move(backoff, syntax.function.format("wait")),
            False,
        ),
        (
            "function rewrapped",
            function,
            edit("attempt + jitter", "attempt\n            + jitter"),
            False,
        ),
        ("function commented", function, edit("\n    ", f"\n    {comment('Why')}    "), False),
        ("function's file renamed", function, renamed(text), False),
        ("file renamed and edited", seconds, renamed(text.replace("ceiling", "most")), False),
        ("file's value respelled", seconds, edit("30_000", "30 * 1000"), False),
        ("file's other code changed", number, edit("30_000", "1"), False),
    ]:
        yield Case(f"{suffix}: {name}", *atom, before, after, drifts)
