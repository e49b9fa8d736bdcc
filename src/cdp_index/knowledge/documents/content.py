"""A file of any format as fields, a body and an outline."""

import re

import msgspec
from msgspec.structs import replace

from cdp_index.knowledge.documents.changelogs import is_release, with_releases
from cdp_index.knowledge.documents.fields import Fields
from cdp_index.knowledge.documents.formats import format_of, is_changelog
from cdp_index.knowledge.documents.outline import Outline, outline
from cdp_index.knowledge.documents.passages import cut, line_starts
from cdp_index.knowledge.documents.readers import asciidoc, notebook, pdf, rst, text
from cdp_index.knowledge.documents.readers.structure import Structure
from cdp_index.store.index.loader import SourceFile
from cdp_index.store.records.secrets import masked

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
        return _markdown(file.path, Fields(file), file.text)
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
    fields = Fields(file, has_frontmatter=format == "rules", mend=_quoted)
    content = _markdown(file.path, fields, file.text)
    titles = (heading.text for heading in content.outline.headings if heading.level == 1)
    title = content.title or next(titles, None)
    return replace(content, title=title, outline=replace(content.outline, links=[]))


def _quoted(frontmatter: str) -> str:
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
