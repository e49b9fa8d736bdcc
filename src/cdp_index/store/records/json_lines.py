"""Reading a user's file of JSON objects, one to a line, and naming the line at fault."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import msgspec

from cdp_index.errors import CdpIndexError, InputError, LimitError, UsageError
from cdp_index.store.records.text import undecodable_line

MAX_IMPORT_BYTES = 100_000_000
MAX_IMPORT_LINES = 250_000
MAX_LINE_CHARACTERS = 4_000_000
MAX_JSON_VALUES = 10_000_000

Source = str | os.PathLike[str] | Iterable[str | bytes | Mapping[str, object]]


def read_objects(source: Source, example: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield each line's place and its fields, named in lower case. Errors show `example`."""
    name = "line "
    if isinstance(source, str | os.PathLike):
        name, source = f"{os.fspath(source)}:", _file_lines(Path(source))
    elif isinstance(source, io.BufferedIOBase):
        source = _stream_lines(source, "The input", name)
    hint = f"Put one object on each line, such as {example}."
    for number, given in enumerate(source, 1):
        if number > MAX_IMPORT_LINES:
            raise LimitError(
                f"The batch has over {MAX_IMPORT_LINES:,} lines.", "Import it in parts."
            )
        with at_line(place := f"{name}{number}"):
            fields = _fields(given, hint)
        if fields is not None:
            yield place, fields


# Not a generator, since each line of an import enters it twice.
class at_line:
    """Name the line in any error. A fault in a file is bad input, not wrong usage."""

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, found: object, _traceback: object) -> None:
        if not isinstance(found, CdpIndexError):
            return
        error = InputError(found.message, found.hint) if isinstance(found, UsageError) else found
        error.message = f"{self._place}: {error.message}"
        error.hint = f"{error.hint} Nothing was imported.".strip()
        error.args = (error.message, error.hint)
        raise error from None


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object for `json.loads`, which would keep the last of a repeated key unseen."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key[:60]!r} is given twice")
        fields[key] = value
    return fields


def read_whole(source: Path | Iterable[bytes]) -> str:
    """Return the text of a file or a byte stream, within the limits of an import."""
    if isinstance(source, Path):
        return "\n".join(_file_lines(source))
    return "\n".join(_stream_lines(cast(io.BufferedIOBase, source), "The input", "line "))


def check_values(name: str, content: bytes) -> None:
    """Refuse JSON of very many values before parsing it, since each takes 20 times its bytes."""
    if sum(map(content.count, (b",", b"{", b"["))) > MAX_JSON_VALUES:
        raise LimitError(f"{name} holds over {MAX_JSON_VALUES:,} values.", "Import it in parts.")


def _file_lines(file: Path) -> list[str]:
    try:
        with file.open("rb") as opened:
            return _stream_lines(opened, str(file), f"{file}:")
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.", "Check the path.") from None


def _stream_lines(stream: io.BufferedIOBase, name: str, place: str) -> list[str]:
    content = stream.read(MAX_IMPORT_BYTES + 1)
    if len(content) > MAX_IMPORT_BYTES:
        raise LimitError(f"{name} is over {MAX_IMPORT_BYTES / 1e6:.0f} MB.", "Import it in parts.")
    check_values(name, content)
    content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        return content.decode("utf-8-sig").split("\n", MAX_IMPORT_LINES)
    except UnicodeDecodeError as error:
        line = undecodable_line(error)
        raise InputError(f"{place}{line}: this is not UTF-8.", "Save it as UTF-8.") from None


def _fields(given: str | bytes | Mapping[str, object], hint: str) -> dict[str, object] | None:
    values: object = given
    if isinstance(given, str | bytes):
        given = (
            given.removeprefix("\ufeff")
            if isinstance(given, str)
            else given.removeprefix(b"\xef\xbb\xbf")
        )
        if len(given) > MAX_LINE_CHARACTERS:
            raise LimitError(f"This line is over {MAX_LINE_CHARACTERS:,} characters.", hint)
        if not given.strip():
            return None
        try:
            values = msgspec.json.decode(given)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = str(error).removeprefix("JSON is malformed: ")[:100]
            raise InputError(f"This is not a JSON object: {cause}.", hint) from None
    if not isinstance(values, Mapping):
        raise InputError(f"This is not a JSON object, but a {type(values).__name__}.", hint)
    fields = {str(name).strip().lower(): value for name, value in values.items()}
    if len(fields) < len(values):
        raise InputError("Two fields differ only in letter case.", "Keep one.")
    return fields
