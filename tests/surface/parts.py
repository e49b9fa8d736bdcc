"""Each part of the public surface, as facts read from the running code."""

import json
import re
import subprocess
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
from surface import compare, python
from surface.compare import REQUIRED
from surface.outputs import FAILURE, OUTPUTS

import cdp_index
from cdp_index.agents.hosts.catalog import HOSTS
from cdp_index.agents.hosts.profiles import PROFILES
from cdp_index.interfaces.cli.app import PROGRAM, root
from cdp_index.interfaces.http import monitoring
from cdp_index.interfaces.http.app import create_http_server
from cdp_index.interfaces.mcp.resources import RESOURCES
from cdp_index.interfaces.mcp.tools import TOOL_SETS
from cdp_index.interfaces.viewer.app import create_server
from cdp_index.knowledge.collections.checks.registry import KINDS
from cdp_index.sharing.pushing import PushState
from cdp_index.store.repo.settings import settings_schema

SQL_PAGE = Path(__file__).parents[2] / "docs" / "internals" / "index.md"


def every_command(group=root, path=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield f"{path}{name}", command
        if isinstance(command, click.Group):
            yield from every_command(command, f"{path}{name} ")


def commands():
    shared = {parameter.name for parameter in root.params} - {"version"}
    for key, command in [(PROGRAM, root), *every_command()]:
        is_shared = [p for p in command.params if p.name in shared and command is not root]
        yield key, "command"
        if is_shared:
            # Their types and defaults stand once, under the program's name.
            yield f"{key} common", "options"
            yield f"{key} common choices", " ".join(sorted(p.opts[0] for p in is_shared))
        own = [parameter for parameter in command.params if parameter not in is_shared]
        for number, argument in enumerate((p for p in own if isinstance(p, click.Argument)), 1):
            yield from _parameter(f"{key} #{number}", argument)
        for option in (p for p in own if isinstance(p, click.Option)):
            for name in (*option.opts, *option.secondary_opts):
                yield from _parameter(f"{key} {name}", option)
    yield "connect #1 choices", " ".join(sorted(HOSTS))
    yield "hook #1 choices", " ".join(sorted(PROFILES))


def _parameter(key, parameter):
    about = parameter.to_info_dict()
    kind = about["type"]
    text = "flag" if about.get("is_flag") else kind["name"].removesuffix(" range")
    if about["multiple"] or about["nargs"] == -1:
        text += ", repeatable"
    if about["required"]:
        text += REQUIRED
    elif about["default"] not in (None, ()) and about["default"] is not False:
        text += f" = {json.dumps(about['default'])}"
    yield key, text
    if "choices" in kind:
        yield f"{key} choices", " ".join(sorted(kind["choices"]))
    for word, bound in (("minimum", kind.get("min")), ("maximum", kind.get("max"))):
        if bound is not None:
            yield f"{key} {word}", str(bound)


def outputs():
    for key, _, result in [*OUTPUTS, ("(any failure)", "", FAILURE)]:
        yield from _output(key, result)


def _output(key, result):
    if not isinstance(result, dict):
        yield from python.typed(key, result)
        return
    yield key, "object"
    for name, kind in result.items():
        yield from _output(f"{key} .{name}", kind)


def mcp():
    for name, tools in TOOL_SETS.items():
        for tool in tools:
            effect = "destroys" if tool.destructive else "writes" if tool.writes else "reads"
            yield tool.name, f"tool of the set {name}, {effect}"
            yield from _within(tool.name, [tool.schema()], {})
    for resource in RESOURCES:
        yield str(resource.uri), "resource"


def settings():
    definitions = settings_schema()["$defs"]
    yield "knowledge.json", "object"
    yield from _within("knowledge.json", [definitions["Settings"]], definitions)
    for name, kind in KINDS.items():
        schema = msgspec.json.schema(kind)
        yield f"check {name}", "object"
        facts = _within(f"check {name}", list(_forms(schema, schema["$defs"])), schema["$defs"])
        yield from ((key, value) for key, value in facts if key.split()[2] != ".kind")


def _forms(rule, definitions):
    """Yield the alternatives of a JSON Schema, with references followed."""
    if "$ref" in rule:
        yield from _forms(definitions[rule["$ref"].rpartition("/")[2]], definitions)
    elif "anyOf" in rule:
        for each in rule["anyOf"]:
            yield from _forms(each, definitions)
    else:
        yield rule


def _rule(key, rule, definitions, *, required=False):
    forms = list(_forms(rule, definitions))
    choices = [value for form in forms for value in form.get("enum", ())]
    kinds = {form.get("type") or ("string" if "enum" in form else "any") for form in forms}
    ending = REQUIRED if required else ""
    # A section's default is that of each of its keys, and grows with them.
    is_section = any("properties" in form for form in forms)
    if rule.get("default") not in (None, [], {}, ()) and not is_section:
        ending = f" = {json.dumps(rule['default'], sort_keys=True)}"
    yield key, " | ".join(sorted(kinds)) + ending
    if choices:
        yield f"{key} choices", " ".join(sorted(map(str, choices)))
    for form in forms:
        for word in ("minimum", "maximum"):
            if (bound := form.get(word, form.get(f"exclusive{word.title()}"))) is not None:
                yield f"{key} {word}", str(bound)
    yield from _within(key, forms, definitions)


def _within(owner, forms, definitions):
    is_tagged = sum("properties" in form for form in forms) > 1
    for form in forms:
        key = owner
        if is_tagged and "properties" in form:
            key = f"{owner} ({form['properties']['type']['enum'][0]})"
            yield key, "object"
        for name, rule in form.get("properties", {}).items():
            required = name in form.get("required", ())
            yield from _rule(f"{key} .{name}", rule, definitions, required=required)
        for word, inner in (("[]", form.get("items")), (".*", form.get("additionalProperties"))):
            if inner and isinstance(inner, dict):
                yield from _rule(f"{key} {word}", inner, definitions)


def http():
    with _empty() as kb:
        servers = {"serve": create_http_server(kb, [], [], None), "view": create_server(kb)}
        gauges = [
            *monitoring._Gauges(kb.metrics()).collect(),
            *monitoring._PushGauges(PushState(remote="origin", branch="main")).collect(),
        ]
    for name, server in servers.items():
        for route in server.config.app.routes:
            path = re.sub(r"\{.*?\}", "*", route.path)
            default = {"Route": ["any"], "WebSocketRoute": ["WebSocket"], "Mount": []}
            for method in getattr(route, "methods", None) or default[type(route).__name__]:
                yield f"{name} {path} {method}", "route"
    for gauge in gauges:
        yield f"serve /metrics {gauge.name}", gauge.type


def errors():
    package = Path(cdp_index.__file__).parent
    for file in package.rglob("*.py"):
        if re.search(r'^    code = "', file.read_text("utf-8"), re.MULTILINE):
            import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    waiting = [cdp_index.CdpIndexError]
    while waiting:
        error = waiting.pop()
        waiting += [e for e in error.__subclasses__() if e.__module__.startswith("cdp_index.")]
        if "code" in vars(error):
            yield f"code {error.code}", f"exit status {error.exit_code}"
        if error in python.EXPORTED.values():
            yield error.__name__, f"code {error.code}"
            for name in vars(error("message")) if error.__module__.endswith(".errors") else ():
                yield f"{error.__name__} .{name}", "attribute"
            for base in error.__mro__[1:]:
                if base in python.EXPORTED.values():
                    yield f"{error.__name__} {base.__name__}", "base"


def sql():
    section = SQL_PAGE.read_text("utf-8").partition("## SQL")[2].partition("\n## ")[0]
    with _empty() as kb:
        for table, listed in re.findall(r"^\| `(\w+)` \| ([\w, ]+?)(?::.*)? \|$", section, re.M):
            rows = kb.sql('SELECT name, type, "notnull" FROM pragma_table_info(?)', [table]).rows
            kinds = {name: f"{kind or 'ANY'}{' NOT NULL' * strict}" for name, kind, strict in rows}
            for column in listed.split(", "):
                yield f"{table} .{column}", kinds.get(column, "documented, but not there")


@contextmanager
def _empty():
    with TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "--quiet", folder], check=True)
        with cdp_index.open(folder) as kb:
            yield kb


PARTS = {
    "commands": commands,
    "outputs": outputs,
    "python": python.calls,
    "records": python.records,
    "mcp": mcp,
    "http": http,
    "settings": settings,
    "errors": errors,
    "sql": sql,
}


def current(part):
    """Return one part's facts as the code now has them."""
    facts = {}
    for key, value in PARTS[part]():
        assert facts.setdefault(key, value) == value, f"`{key}` is both {facts[key]} and {value}"
    return facts


def update(folder=compare.PROMISED):
    """Rewrite the snapshot, unless that would hide a break. Return the breaks."""
    facts = {part: current(part) for part in PARTS}
    found = [
        f"{part}: {sentence}"
        for part in PARTS
        for sentence in compare.breaks(compare.read(part, folder), facts[part])
    ]
    for part in () if found else PARTS:
        compare.write(part, facts[part], folder)
    return found
