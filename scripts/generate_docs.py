"""Write the reference parts of docs/ from the code. With --check, list those that are behind.

A generated part of a page stands between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
import msgspec

import cdp_index
from cdp_index.interfaces.cli.app import PROGRAM, root
from cdp_index.interfaces.cli.commands import SECTIONS
from cdp_index.interfaces.cli.frame import common_options
from cdp_index.interfaces.mcp.tools import TOOL_SETS
from cdp_index.knowledge.collections.checks.registry import KINDS
from cdp_index.store.repo.settings import settings_schema

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGES = ("checks.md", "cli.md", "mcp.md", "python.md", "settings.md")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (header, *rows)]
    lines.insert(1, " | ".join("---" for _ in header))
    return "\n".join(f"| {line} |" for line in lines)


def options_table(params: Iterable[click.Parameter]) -> str:
    options = (param for param in params if isinstance(param, click.Option))
    records = (option.get_help_record(click.Context(root)) for option in options)
    rows = [(f"`{record[0]}`", record[1]) for record in records if record]
    return table(("Option", "Meaning"), rows) if rows else ""


def describe(command: click.Command, path: str) -> Iterator[str]:
    context = click.Context(command)
    yield f"### `{path}`"
    yield f"    {PROGRAM} {path} {' '.join(command.collect_usage_pieces(context))}"
    for paragraph in re.split(r"\n\s*\n", (command.help or "").strip()):
        text = "\n".join(line.strip() for line in paragraph.splitlines())
        yield f"```{text[1:]}\n```" if text.startswith("\b") else " ".join(text.split())
    common = {option.name for option in common_options(reads=True)}
    yield options_table(param for param in command.params if param.name not in common)
    if getattr(command, "reads", False):
        yield "Takes `--all` and `--audience`."
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield from describe(child, f"{path} {name}")


def commands() -> str:
    parts = []
    for heading, names in SECTIONS.items():
        parts.append(f"## {heading}")
        for name in names:
            parts += describe(root.get_command(click.Context(root), name), name)
    return "\n\n".join(filter(None, parts))


def tools() -> str:
    rows = []
    for name, members in TOOL_SETS.items():
        for tool in members:
            schema = tool.schema()
            arguments = ", ".join(
                f"**`{key}`**" if key in schema.get("required", ()) else f"`{key}`"
                for key in schema["properties"]
            )
            effect = "writes" if tool.writes else "reads"
            rows.append((f"`{tool.name}`", name, effect, arguments, tool.description))
    return table(("Tool", "Set", "Effect", "Arguments (**required**)", "Description"), rows)


def keys(section: dict[str, Any], definitions: dict[str, Any], prefix: str) -> Iterator[list[str]]:
    for key, rule in section["properties"].items():
        forms = [form for form in rule.get("anyOf", [rule]) if form.get("type") != "null"]
        form = forms[0] | rule
        each = form.get("additionalProperties") or form.get("items") or {}
        if reference := form.get("$ref") or each.get("$ref"):
            inner = definitions[reference.rpartition("/")[2]]
            name = prefix + key + ("" if "$ref" in form else ".*")
            yield [f"`{name}`", "object", "", form.get("description", inner.get("description", ""))]
            yield from keys(inner, definitions, f"{name}.")
            continue
        values = ", ".join(f"`{json.dumps(value)}`" for value in form.get("enum", ()))
        default = "" if form.get("default") is None else f"`{json.dumps(form['default'])}`"
        kinds = " or ".join(form.get("type", "any") for form in forms)
        yield [f"`{prefix}{key}`", values or kinds, default, form.get("description", "")]


def settings() -> str:
    definitions = settings_schema()["$defs"]
    rows = keys(definitions["Settings"], definitions, "")
    return table(("Key", "Values", "Default", "Meaning"), rows)


def parameter(field: msgspec.structs.FieldInfo) -> str:
    name = f"**`{field.name}`**" if field.required else f"`{field.name}`"
    values = get_args(field.type) if get_origin(field.type) is Literal else ()
    if not values and not field.required and field.default:
        values = (field.default,)
    spelled = ", ".join(f"*{value}*" if value == field.default else value for value in values)
    return f"{name} ({spelled})" if spelled else name


def checks() -> str:
    rows = [
        (
            f"`{name}`",
            ", ".join(map(parameter, msgspec.structs.fields(kind))),
            " ".join((inspect.getdoc(kind) or "").split()),
        )
        for name, kind in KINDS.items()
    ]
    return table(("Kind", "Parameters (**required**, *default*)", "Meaning"), rows)


def signature(function: Callable[..., Any]) -> str:
    """Return the parameters and the result as the source spells them, less `self`."""
    node = ast.parse(inspect.cleandoc("\n" + inspect.getsource(function))).body[0]
    assert isinstance(node, ast.FunctionDef)
    for each in ast.walk(node):
        for place in ("annotation", "returns"):
            if isinstance(quoted := getattr(each, place, None), ast.Constant):
                setattr(each, place, ast.Name(str(quoted.value)))
    node.args.args = [each for each in node.args.args if each.arg != "self"]
    result = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"({ast.unparse(node.args).replace('=', ' = ')}){result}".replace("builtins.", "")


def docstring(documented: object) -> Iterator[str]:
    """Yield a docstring as Markdown: `:param` lines as a list, and `Example::` as code."""
    text = inspect.cleandoc(documented.__doc__ or "")
    prose, _, example = text.partition("Example::")
    yield re.sub(r"(?m)^:param (\S+):", r"- `\1`:", prose).strip()
    if example:
        # `py`, since the tests run a `python` block, and these take ids and files for granted.
        yield f"```py\n{textwrap.dedent(example).strip()}\n```"


def function_entry(name: str, function: Callable[..., Any]) -> Iterator[str]:
    yield f"### `{name}`"
    call = textwrap.wrap(name + signature(function), 92, subsequent_indent="    ")
    yield textwrap.indent("\n".join(call), "    ")
    yield from docstring(function)


def members(prefix: str, owner: type) -> Iterator[str]:
    """Yield the public methods and properties of a class, with those that it inherits."""
    found = {name: each for base in owner.__mro__[::-1] for name, each in vars(base).items()}
    for name, member in found.items():
        if name.startswith("_"):
            continue
        if inspect.isfunction(member):
            yield from function_entry(f"{prefix}.{name}", member)
        elif isinstance(member, property):
            yield f"### `{prefix}.{name}`"
            yield from docstring(member)


def groups() -> Iterator[str]:
    # Their classes load on first use, so only an open knowledge base can name them.
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        with cdp_index.open(folder) as kb:
            yield "## `kb`"
            yield from docstring(type(kb))
            yield from members("kb", type(kb))
            for name, member in sorted(vars(type(kb)).items()):
                if isinstance(member, cached_property) and name[0] != "_" and name != "unstable":
                    yield f"## `kb.{name}`"
                    yield from docstring(member)
                    yield from members(f"kb.{name}", type(getattr(kb, name)))


def summary(kind: type) -> str:
    return " ".join((kind.__doc__ or "").split())


def python() -> str:
    public = {name: getattr(cdp_index, name) for name in cdp_index.__all__}
    parts, results, errors, others = ["## Opening"], [], [], []
    for name, each in public.items():
        if inspect.isfunction(each):
            parts += function_entry(f"cdp_index.{name}", each)
        elif issubclass(each, Exception):
            errors.append((f"`{name}`", f"`{each.code}`", summary(each)))
        elif fields := getattr(each, "__struct_fields__", ()):
            results.append((f"`{name}`", ", ".join(f"`{one}`" for one in fields), summary(each)))
        elif each is not cdp_index.KnowledgeBase:
            others += [f"## `{name}`", *docstring(each), *members(name, each)]
    parts += [*groups(), *others]
    parts += ["## Results and inputs", table(("Class", "Fields", "Meaning"), results)]
    parts += ["## Errors", table(("Class", "`code`", "Meaning"), errors)]
    return "\n\n".join(filter(None, parts))


def current_files() -> dict[Path, str]:
    parts = {
        "common options": options_table(common_options(reads=True)),
        "commands": commands(),
        "tools": tools(),
        "settings": settings(),
        "checks": checks(),
        "python": python(),
    }
    files = {DOCS / "knowledge.schema.json": json.dumps(settings_schema(), indent=2) + "\n"}
    for page in PAGES:
        files[DOCS / "reference" / page] = re.sub(
            r"(<!-- generated: (.*?) -->\n)(?s:.*?)(<!-- end -->)",
            lambda found: f"{found[1]}{parts[found[2]]}\n{found[3]}",
            (DOCS / "reference" / page).read_text("utf-8"),
        )
    return files


def main() -> None:
    behind = {
        path: text
        for path, text in current_files().items()
        if not path.exists() or path.read_text("utf-8") != text
    }
    if "--check" in sys.argv and behind:
        sys.exit(f"Out of date: {', '.join(path.name for path in behind)}. Run `make docs`.")
    for path, text in behind.items():
        path.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    main()
