"""A notebook's cells as Markdown, with each line where the `.ipynb` file has it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from cdp_index.errors import InputError

MAX_CELL_BYTES = 4_000_000
_SOURCE_KEY = re.compile(rb'"source"\s*:\s*')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_EMBEDDED = re.compile(r"(?<=;base64,)[\w+/=]{100,}")


class _Cell(msgspec.Struct):
    cell_type: str = "raw"
    source: msgspec.Raw = msgspec.Raw()


class _Notebook(msgspec.Struct):
    cells: list[_Cell]
    metadata: dict[str, Any] = {}


def as_markdown(text: str) -> str:
    """Return the cells, with code in fences. Outputs and the JSON around cells are blank lines.

    A file that packs several lines of a cell into one of its own pushes the later ones down.
    """
    data = text.encode()
    lines: list[str] = []
    try:
        notebook = msgspec.json.decode(data, type=_Notebook)
        if sum(len(cell.source) for cell in notebook.cells) > MAX_CELL_BYTES:
            limit = f"{MAX_CELL_BYTES / 1e6:.0f} MB"
            raise InputError(f"The notebook's cells hold over {limit}.", "Split or exclude it.")
        for cell, placed in _cells(data, notebook.cells):
            if cell.cell_type == "markdown":
                placed = [(placed[0][0] - 1, ""), *placed]
            else:
                fence = "~~~~" if any("```" in line for _, line in placed) else "```"
                language = _language(notebook) if cell.cell_type == "code" else ""
                placed = [(placed[0][0] - 1, fence + language), *placed, (0, fence)]
            for number, line in placed:
                lines += [""] * (number - len(lines))
                lines.append(_EMBEDDED.sub("…", line))
    except (msgspec.DecodeError, RecursionError) as error:
        cause = re.sub(r"byte (\d+)", lambda at: _line_at(data, int(at[1])), str(error)[:200])
        raise InputError(
            f"This is not a notebook of format 4: {cause}.",
            "Resolve any merge conflict, then open it in Jupyter and save it.",
        ) from None
    return "\n".join(lines).replace("\0", "")


def _line_at(data: bytes, offset: int) -> str:
    number = data.count(b"\n", 0, offset) + 1
    return f"line {number}"


def _language(notebook: _Notebook) -> str:
    about = notebook.metadata.get("language_info")
    name = about.get("name") if isinstance(about, dict) else None
    return name if isinstance(name, str) and name.isalnum() and len(name) < 20 else ""


def _cells(data: bytes, cells: list[_Cell]) -> Iterator[tuple[_Cell, list[tuple[int, str]]]]:
    """Yield each cell that has text, and its lines with their numbers in the file, from 0."""
    keys = _SOURCE_KEY.finditer(data)
    counted = number = 0
    for cell in cells:
        if not (source := bytes(cell.source)):
            continue
        # Metadata and outputs can have a key of the same name.
        start = next((key.end() for key in keys if data.startswith(source, key.end())), None)
        if start is None:
            raise msgspec.DecodeError("the key `source` is spelled with escapes")
        placed: list[tuple[int, str]] = []
        for string in _STRING.finditer(data, start, start + len(source)):
            number += data.count(b"\n", counted, string.start())
            counted = string.start()
            part = msgspec.json.decode(string[0]).replace("\r\n", "\n").replace("\r", "\n")
            placed += ((number, piece) for piece in part.removesuffix("\n").split("\n"))
        if any(line.strip() for _, line in placed):
            yield cell, placed
