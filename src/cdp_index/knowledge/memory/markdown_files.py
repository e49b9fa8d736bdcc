"""Finding the Markdown files of an import, and making drafts of what each says."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args
from urllib.parse import quote

from cdp_index.errors import InputError, LimitError
from cdp_index.knowledge.documents.document import quoted_frontmatter
from cdp_index.knowledge.documents.fields import Fields
from cdp_index.knowledge.documents.loader import GENERATED_MARK, MAX_BYTES
from cdp_index.knowledge.documents.rules import SUFFIXES, globs_of, is_instructions, is_rule_file
from cdp_index.knowledge.memory.events import AtomType, Evidence
from cdp_index.knowledge.memory.markdown_notes import Note, read_notes
from cdp_index.knowledge.memory.markdown_rules import GLOB_TAG
from cdp_index.store.index.loader import SourceFile
from cdp_index.store.records.audiences import strictest
from cdp_index.store.records.text import undecodable_line, well_formed, with_lf
from cdp_index.store.repo.git import GitError, run_git
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

_NOT_ENTERED = frozenset({".git", "node_modules", ".venv", "site-packages", ".obsidian", ".trash"})
# The types of Claude Code's topic files, each of which is one memory.
_TOPIC_TYPES = ("user", "feedback", "project", "reference")
_LONGEST_TOPIC = 2000


class Found(NamedTuple):
    """A statement, the file that it is in, and the fields of its write."""

    file: str
    note: Note
    globs: tuple[str, ...]
    fields: dict[str, object]


def list_files(repo: Repository, paths: Sequence[Path]) -> list[Path]:
    """Return each file once. The repository's root stands for its agents' instructions alone."""
    files: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} cannot be read: there is no such file.", "Check the path.")
        for file in _walk(path, repo.relative(path) == "") if path.is_dir() else [path]:
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def _walk(top: Path, is_root: bool) -> Iterator[Path]:
    for folder, folders, names in os.walk(top):
        inner = (each for each in folders if not os.path.exists(f"{folder}/{each}/.git"))
        folders[:] = sorted(set(inner) - _NOT_ENTERED)
        for name in sorted(names):
            file = Path(folder, name)
            is_wanted = not is_root or is_instructions(file.relative_to(top).as_posix())
            if is_wanted and name.lower().endswith(SUFFIXES) and not file.is_symlink():
                yield file


def read_file(
    repo: Repository, projects: Projects, file: Path, visibility: str | None, warnings: list[str]
) -> list[Found]:
    """Return the statements of `file`, or raise if it cannot be read."""
    # A link is judged by where it leads, so a clone's link cannot make a private file shared.
    path = repo.relative(os.path.realpath(file)) if repo.holds(file.absolute()) else None
    name = well_formed(path or str(file))
    project = projects.at((path or "").rpartition("/")[0])
    text = _text(file, name)
    fields = Fields(SourceFile(name, project, text, ""), mend=quoted_frontmatter)
    is_personal = path is None or _is_ignored(repo, path)
    level = visibility or strictest("private" if is_personal else "internal", fields.visibility())
    warnings += [
        f"{name}:{each.line}: {each.message}"
        for each in fields.problems
        if each.code != "private_in_git"
    ]
    is_shared = level in ("public", "internal")
    globs = globs_of(fields.values) if is_rule_file(path or file.as_posix()) else []
    tags = [*fields.texts("tags"), *(GLOB_TAG + glob for glob in globs if is_personal)]
    found = []
    for note, reasoning in [] if text.startswith(GENERATED_MARK) else _notes(fields, text):
        evidence = Evidence("file", f"{path}:{note.line}")
        if path is None or (is_personal and is_shared):
            # The folders above it may spell the user's name, and a private atom can be shared.
            evidence = Evidence("url", f"file:{quote(os.fsencode(file.name))}#L{note.line}")
        is_type = note.category in get_args(AtomType)
        write: dict[str, object] = {
            "text": _without_home(note.text),
            "reasoning": _without_home(reasoning),
            "type": note.category if is_type else None,
            "tags": [
                *tags,
                *note.tags,
                *([note.category] if note.category and not is_type else []),
            ],
            "evidence": [evidence],
            "visibility": level,
        }
        found.append(Found(name, note, tuple(globs), write))
    return found


def _text(file: Path, name: str) -> str:
    if not file.is_file():
        raise InputError(f"{name} is not a regular file.", "Give a file or a folder.")
    try:
        if file.stat().st_size > MAX_BYTES:
            raise LimitError(f"{name} is over {MAX_BYTES / 1e6:.0f} MB.", "Split it up.")
        return with_lf(file.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        raise InputError(f"{name}:{line}: this is not UTF-8.", "Save it as UTF-8.") from None


def _is_ignored(repo: Repository, path: str) -> bool:
    if path.lower().endswith(".local.md"):
        return True
    try:
        return bool(run_git(repo, "ls-files", "-oi", "--exclude-standard", "--", path))
    except GitError:
        return False  # A plain folder ignores nothing.


def _notes(fields: Fields, text: str) -> list[tuple[Note, str]]:
    """Return each statement with its reasoning."""
    body, line = text[len(fields.header) :], fields.header.count("\n") + 1
    metadata = fields.get("metadata")
    kind = metadata.get("type") if isinstance(metadata, dict) else fields.text("type")
    name = fields.text("name")
    if not (name and str(kind).lower() in _TOPIC_TYPES):
        return [(note, "") for note in read_notes(body, line, fields.text("title"))]
    said, *why = re.split(r"(?im)^(?=\W{0,4}(?:why|how to apply)\W{0,2}:)", body, maxsplit=1)
    if len(said) > _LONGEST_TOPIC and (notes := read_notes(body, line, name)):
        return [(note, "") for note in notes]
    line += said[: len(said) - len(said.lstrip())].count("\n")
    said = said.strip() or fields.text("description") or ""
    return [(Note(line, said, category=str(kind).lower()), "".join(why))] if said else []


def _without_home(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return re.sub(rf"(?<![\w/.]){re.escape(home)}(?=/)", "~", text) if home else text
