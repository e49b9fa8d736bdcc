"""Small operations on text that every package needs. Hooks load this, so it imports nothing."""


def well_formed(text: str) -> str:
    """Return `text` with `?` for each half of a surrogate pair, which cannot be stored or sent.

    They come from a command line that is not UTF-8, and from a JSON escape.
    """
    return text.encode(errors="replace").decode()


def with_lf(text: str) -> str:
    """Return `text` with LF for every line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def shortened(text: str, longest: int) -> str:
    """Return at most `longest` characters of `text`, the last an ellipsis if it was cut."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def double_quoted(text: str) -> str:
    """Spell `text` so that SQL reads it as one name, and FTS5 as one phrase."""
    return '"' + text.replace('"', '""') + '"'


def undecodable_line(error: UnicodeDecodeError) -> int:
    """Return the number of the line at which decoding failed."""
    return error.object.count(b"\n", 0, error.start) + 1
