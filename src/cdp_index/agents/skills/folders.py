"""Finding, validating and fingerprinting Agent Skills folders."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from cdp_index.errors import LimitError, RefusedError
from cdp_index.knowledge.documents.codecs import frontmatter
from cdp_index.knowledge.documents.codecs.positions import locate
from cdp_index.knowledge.documents.skills import is_pointer
from cdp_index.store.index.loader import Problem
from cdp_index.store.records.text import undecodable_line
from cdp_index.store.repo.trust import Request

# Of two skills with one name, the one in the earlier folder is used.
FOLDERS = (".agents/skills", ".claude/skills", ".gemini/skills", ".cursor/skills", ".codex/skills")
MAX_TEXT_BYTES = 2_000_000
MAX_FOLDER_BYTES = 50_000_000
MAX_ENTRIES = 2000
NAME_RULE = "Use 1 to 64 lowercase letters, digits and single inner hyphens."

# Each file's path in the folder, with whether it is executable and its bytes.
Contents = dict[str, tuple[bool, bytes]]


class Source(msgspec.Struct, frozen=True):
    """A skill's `SKILL.md`. With any `problems`, the skill cannot be used."""

    name: str
    folder: str
    description: str = ""
    header: str = ""
    body: str = ""
    problems: list[Problem] = []

    @property
    def path(self) -> str:
        """From the repository root."""
        return f"{self.folder}/SKILL.md"

    @property
    def error(self) -> Problem | None:
        """The first problem, if there is one."""
        return next(iter(self.problems), None)


def is_name(name: str) -> bool:
    """Say whether a skill may be called this."""
    return len(name) <= 64 and bool(re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", name))


def is_linked(root: Path, path: str) -> bool:
    """Say whether any part of `path` is a symbolic link."""
    return Path(os.path.realpath(root / path)) != root / path


def sources(root: Path) -> Iterator[Source]:
    """Yield every skill but our own pointers, in the order of `FOLDERS`."""
    for parent in FOLDERS:
        for place in sorted((root / parent).glob("*")):
            if not os.path.isdir(place) or place.name.startswith("."):
                continue
            name = os.fsencode(place.name).decode(errors="backslashreplace")
            source = Source(name, f"{parent}/{name}")
            if is_linked(root, source.path):
                # Linking one host's folder to another's is a common way to install.
                others = [root / each for each in FOLDERS if each != parent]
                if place.resolve().parent not in others:
                    yield _broken(source, None, "It is behind a symbolic link.", "Copy it here.")
            elif not os.path.isfile(place / "SKILL.md"):
                yield _broken(source, None, "The file is missing.", "Name it exactly SKILL.md.")
            elif (read := _read(place / "SKILL.md", source)) is not None:
                yield read


def parse(source: Source, text: str) -> Source:
    """Validate `text` as the `SKILL.md` of `source`."""
    found = frontmatter.split(text)
    if found is None or found.format != "yaml":
        hint = "Start with `name` and `description` between two `---` lines."
        return _broken(source, 1, "It has no YAML frontmatter.", hint)
    try:
        fields = frontmatter.decode(found)
    except frontmatter.FrontmatterError as error:
        return _broken(source, error.line, error.message, error.hint)
    problems = [
        _problem(source, found.line + locate(found.source, "yaml", [key])[0] - 1, message, hint)
        for key, message, hint in _faults(source.name, fields)
    ]
    body, description = text[len(found.header) :], str(fields.get("description", "")).strip()
    return Source(source.name, source.folder, description, found.header, body, problems)


def read_contents(root: Path, source: Source) -> Contents:
    """Read the whole folder, which may hold only plain files and folders."""
    contents: Contents = {}
    waiting, entries, size = [root / source.folder], 0, 0
    while waiting:
        for path in waiting.pop().iterdir():
            found, name = path.lstat(), path.relative_to(root / source.folder).as_posix()
            entries, size = entries + 1, size + found.st_size
            if entries > MAX_ENTRIES or size > MAX_FOLDER_BYTES:
                raise LimitError(
                    f"{source.folder} holds over {MAX_ENTRIES:,} files or 50 MB.",
                    "Keep dependencies and data outside the skill.",
                )
            if stat.S_ISDIR(found.st_mode):
                waiting.append(path)
            elif stat.S_ISREG(found.st_mode) and name.isprintable():
                contents[name] = bool(found.st_mode & stat.S_IXUSR), path.read_bytes()
            else:
                raise RefusedError(
                    f"{name!a} in {source.folder} is a link, a special file or badly named.",
                    "Replace it with a plain file; until then no script of this skill runs.",
                )
    return dict(sorted(contents.items()))


def scripts(contents: Contents) -> list[str]:
    """Return the files that `run` accepts."""
    return [name for name in contents if name.startswith("scripts/") and "/." not in name]


def request(source: Source, contents: Contents) -> Request:
    """Return what the user must approve: these exact files, at this place."""
    digest = hashlib.sha256(msgspec.msgpack.encode(contents)).hexdigest()
    names = scripts(contents)
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
    description = f"run the scripts of {source.folder} ({listed}; contents {digest[:12]})"
    return Request("skill", f"{source.folder} {digest}", description)


def _read(file: Path, source: Source) -> Source | None:
    try:
        if file.stat().st_size > MAX_TEXT_BYTES:
            return _broken(source, None, "It is over 2 MB.", "Move detail to references/.")
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        return _broken(source, line, "It is not UTF-8.", "Save it as UTF-8.")
    except OSError as error:
        return _broken(source, None, f"{error.strerror}.", "Check its permissions.")
    return None if is_pointer(source.path, text) else parse(source, text)


def _faults(folder: str, fields: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    name = fields.get("name")
    if not isinstance(name, str) or not is_name(name):
        yield "name", "`name` is missing or not valid.", NAME_RULE
    elif name != folder:
        yield "name", f"`name` is {name}, but the folder is {folder}.", "Make them the same."
    for key, longest in (("description", 1024), ("compatibility", 500)):
        value = fields.get(key)
        is_valid = isinstance(value, str) and 0 < len(value.strip()) <= longest
        if not is_valid and (key == "description" or value is not None):
            yield key, f"`{key}` must be text of 1 to {longest:,} characters.", "Correct it."
    if not isinstance(fields.get("license") or "", str):
        yield "license", "`license` must be text.", "Give its name, or a file's."
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(v, str) for v in metadata.values()):
        yield "metadata", "`metadata` must map names to text.", "Quote each value."


def _problem(source: Source, line: int | None, message: str, hint: str) -> Problem:
    return Problem(
        path=source.path, line=line, severity="error", code="bad_skill", message=message, hint=hint
    )


def _broken(source: Source, line: int | None, message: str, hint: str) -> Source:
    return Source(source.name, source.folder, problems=[_problem(source, line, message, hint)])
