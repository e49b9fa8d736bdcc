"""Turning a file of any format into fields, a body and an outline, and those into an item."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from cdp_index.knowledge.documents import decisions
from cdp_index.knowledge.documents.changelogs import is_release, with_releases
from cdp_index.knowledge.documents.fields import Fields
from cdp_index.knowledge.documents.formats import format_of, is_changelog, name_of
from cdp_index.knowledge.documents.outline import Outline, outline
from cdp_index.knowledge.documents.passages import Structure, cut, line_starts
from cdp_index.knowledge.documents.readers import asciidoc, notebook, pdf, rst, text
from cdp_index.knowledge.documents.rules import is_rule_file, with_quoted_globs
from cdp_index.knowledge.documents.skills import skill_name
from cdp_index.store.index.items import Item, stable_id
from cdp_index.store.index.loader import SourceFile
from cdp_index.store.records.secrets import masked

# What may stand above a title: comments, markup, badges, link definitions and MDX statements.
_DECORATION = re.compile(
    r"<!--.*?-->|\{/\*.*?\*/\}|<[^<>]*>|\[?!\[[^\[\]]*\](?:\]?(?:\([^()]*\)|\[[^\[\]]*\]))*"
    r"|^\[[^\[\]]+\]:[^\n]*|^(?:import|export) .*?(?:\n\n|\Z)|&nbsp;|^---+$",
    re.S | re.M,
)
_MAX_DECORATION = 8000
_MAX_SIDECAR_CHARACTERS = 64_000
_READERS = {"rst": rst.read, "asciidoc": asciidoc.read, "text": text.read}
# Outside Markdown, dashes also draw titles and a brace opens data.
_FRONTMATTER = re.compile(r"(?:---|\+\+\+)[ \t]*\n(?:(?:#.*)?\n)*+[\"']?[\w-]+[\"']? ?[:=]")
# Cursor writes `globs: *.ts` and free text, which YAML does not allow unquoted.
_UNQUOTED = re.compile(r"""(?m)^((?:globs|description): +)([^\s"'\[|>].*)(?=\n\S)""")


class Content(msgspec.Struct, frozen=True):
    """What a file says. `body` starts at `line`, and `title` is one that it states."""

    fields: Fields
    body: str
    line: int
    title: str | None
    outline: Outline
    is_markdown: bool


def read_content(file: SourceFile) -> Content:
    """Read `file` by its format, or raise `InputError`. Only a Markdown file has links."""
    format = format_of(file.path)
    if format == "markdown":
        mend = quoted_frontmatter if is_rule_file(file.path) else None
        return _markdown(file.path, Fields(file, mend=mend), file.text)
    if format == "pdf":
        pages, title = pdf.read(file.data or b"")
        body, found = pdf.joined([masked(page) for page in pages], title and masked(title))
        return _cut(file.path, Fields(file), body, found)
    file = replace(
        file, text=masked(notebook.as_markdown(file.text) if format == "notebook" else file.text)
    )
    if format in _READERS:
        fields = Fields(file, has_frontmatter=bool(_FRONTMATTER.match(file.text)))
        body = file.text[len(fields.header) :]
        found = _READERS[format](body, fields.header.count("\n") + 1)
        fields.add_stated(found.fields)
        return _cut(file.path, fields, body, found)
    fields = Fields(file, has_frontmatter=format == "rules", mend=quoted_frontmatter)
    content = _markdown(file.path, fields, file.text)
    titles = (heading.text for heading in content.outline.headings if heading.level == 1)
    title = content.title or next(titles, None)
    return replace(content, title=title, outline=replace(content.outline, links=[]))


def quoted_frontmatter(frontmatter: str) -> str:
    """Return a rule file's frontmatter as valid YAML."""
    frontmatter = with_quoted_globs(frontmatter)
    return _UNQUOTED.sub(
        lambda found: found[1] + msgspec.json.encode(found[2]).decode(), f"{frontmatter}#"
    )


def _markdown(path: str, fields: Fields, whole: str) -> Content:
    body, line = whole[len(fields.header) :], fields.header.count("\n") + 1
    title = fields.text("title")
    parts = outline(body, line, title, is_changelog=is_changelog(path))
    return Content(fields, body, line, title, parts, is_markdown=True)


def _cut(path: str, fields: Fields, body: str, found: Structure) -> Content:
    line, stated = fields.header.count("\n") + 1, fields.text("title")
    sections, title = found.headings, found.title
    if is_changelog(path):
        sections = with_releases(sections, body, line)
        title = None if title and is_release(title, found.headings) else title
    source = body.encode()
    passages = cut(source, line_starts(source), line, stated, sections, found.tables)
    parts = Outline([each for each in found.headings if each.text], passages, [])
    return Content(fields, body, line, stated or title, parts, is_markdown=False)


class Document(msgspec.Struct, frozen=True):
    """A file's item, with what the documents and links tables hold."""

    item: Item
    fields: Fields
    outline: Outline
    superseded_by: str | None


def read_document(file: SourceFile) -> Document:
    """Read `file`. Faults end up in `fields.problems`, unless `InputError` says it has no text."""
    content = read_content(file)
    fields, body, parts = content.fields, content.body, content.outline
    skill = skill_name(file.path)
    name = skill or name_of(file.path)
    stated, successor = _status(file.path, content)
    is_decision = decisions.is_decision(file.path, stated, parts)
    item_type = (fields.text("type") or "").lower() or ("decision" if is_decision else None)
    tags, about, occurred_at, updated_at = [], [], None, None
    if fields.values or fields.added:
        tags = [tag.lstrip("# ").lower() for tag in fields.texts("tags", "tag")]
        tags = list(dict.fromkeys(filter(None, tags)))
        about = fields.texts("aliases", "alias", "keywords")
        about.append(fields.text("description", "desc", "summary") or "")
        occurred_at = fields.date("date", "created", "createdat", "pubdate", "publishdate")
        updated_at = fields.date("updated", "updatedat", "modified", "lastmod", "lastmodified")
    if name.lower() in ("readme", "index", "_index"):
        # Such a page is about its folder.
        about += file.path.split("/")[-2:-1]
    keywords = "\n".join(filter(None, [*tags, *about, re.sub(r"[-_.]+", " ", name)]))
    if fields.added:
        # Exports stop at the form feed, since a sidecar may be a file that git never sees.
        keywords += "\f" + "\n".join(_words(fields.added))[:_MAX_SIDECAR_CHARACTERS]
    item = Item(
        id=stable_id("document", file.path),
        project=file.project.slug,
        kind="document",
        type="skill" if skill else item_type,
        title=content.title or _leading_title(file.path, content) or name,
        body=body,
        visibility=fields.visibility(),
        status=decisions.item_status(stated),
        path=file.path,
        line=content.line,
        occurred_at=occurred_at or (decisions.stated_date(body) if is_decision else None),
        updated_at=updated_at or occurred_at or file.modified_at,
        tags=tags,
        keywords=keywords,
        passages=parts.passages,
        is_held_back=format_of(file.path) != "markdown"
        and "documents" not in file.project.settings.share,
    )
    return Document(item, fields, parts, successor)


def _words(value: object) -> Iterator[str]:
    """Yield the text and numbers in a sidecar's value."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _words(inner)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _leading_title(path: str, content: Content) -> str | None:
    body, line, parts = content.body, content.line, content.outline
    if not content.is_markdown or not parts.headings or parts.headings[0].level != 1:
        return None
    heading = parts.headings[0]
    if is_changelog(path) and is_release(heading.text, parts.headings):
        return None
    if heading.line > line:
        above = "\n".join(body.split("\n", heading.line - line)[:-1])
        if len(above) > _MAX_DECORATION or _DECORATION.sub("", above).strip():
            return None
    return heading.words or heading.text


def _status(path: str, content: Content) -> tuple[str | None, str | None]:
    """Return the stated status and successor. Frontmatter outranks the body."""
    fields = content.fields
    lines = decisions.status_lines(content.body, content.line, content.outline, content.is_markdown)
    stated, successor = decisions.read_status(path, lines)
    if not (fields.values or fields.added):
        return stated, successor
    declared = fields.get("status")
    if declared:
        lines = fields.texts("status") if isinstance(declared, list) else [str(declared)]
        stated, linked = decisions.read_status(path, [text[:500] for text in lines[:20]])
        successor = linked or successor
    if stated in ("superseded", "deprecated") or not (declared or stated):
        for named in fields.texts("supersededby")[:1]:
            stated = stated or "superseded"
            successor = (
                decisions.read_status(path, [f"superseded by {named[:500]}"])[1] or successor
            )
    return stated, successor if stated in ("superseded", "deprecated") else None
