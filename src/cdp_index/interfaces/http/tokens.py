"""The tokens that a server accepts, and whose each one is."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cdp_index.errors import RefusedError, UsageError
from cdp_index.store.repo.git import is_ignored
from cdp_index.store.repo.root import find_repository

TOKEN_VARIABLE = "CDP_INDEX_TOKEN"
NAMED_VARIABLE = "CDP_INDEX_TOKENS"
MIN_TOKEN_LENGTH = 16
_TOKEN = rf"[!-~]{{{MIN_TOKEN_LENGTH},}}"
# It becomes an author, which is never an email address.
_NAME = r"\w[\w .'-]{0,63}"
_RULE = f"must be {MIN_TOKEN_LENGTH} or more ASCII characters, with no space."
_MAKE_ONE = "Make one with `openssl rand -hex 32`."


def read_tokens(file: Path | None, served: Path) -> dict[str, str]:
    """Return each token's client. The single token's is "", which stands for the server's user."""
    clients: dict[str, str] = {}
    # Errors give the place and quote nothing: in a mistyped entry, any part may be the token.
    for place, name, token in _entries(file, served):
        if not re.fullmatch(_TOKEN, token):
            raise UsageError(f"{place}: the token {_RULE}", _MAKE_ONE)
        if clients.setdefault(token, name) != name:
            raise UsageError(f"{place}: another client has the same token.", _MAKE_ONE)
    return clients


def _entries(file: Path | None, served: Path) -> Iterator[tuple[str, str, str]]:
    if single := os.environ.get(TOKEN_VARIABLE, "").strip():
        yield TOKEN_VARIABLE, "", single
    for number, entry in enumerate(re.split(r"[,\n]", os.environ.get(NAMED_VARIABLE, "")), 1):
        yield from _named(f"{NAMED_VARIABLE}, entry {number}", entry)
    if file:
        for number, line in enumerate(_read(file, served).split("\n"), 1):
            yield from _named(f"{file}:{number}", line)


def _named(place: str, entry: str) -> Iterator[tuple[str, str, str]]:
    if not entry.strip() or entry.lstrip().startswith("#"):
        return
    name, equals, token = (part.strip() for part in entry.partition("="))
    if not equals or not re.fullmatch(_NAME, name):
        raise UsageError(
            f"{place}: this is not NAME=TOKEN.",
            "A name has up to 64 letters, digits, spaces, dots, hyphens and apostrophes.",
        )
    # A shell or a .env reader would take the quotes off, and the client would send none.
    yield place, name, re.sub(r"""^(["'])(.*)\1$""", r"\2", token)


def _read(file: Path, served: Path) -> str:
    try:
        text = file.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(
            f"Cannot read {file}: {cause}.", "Give a text file with one NAME=TOKEN on each line."
        ) from None
    real = file.resolve()
    if real.is_file() and (real.is_relative_to(served) or _is_open_to_git(real)):
        raise RefusedError(
            f"{file} is where its tokens could be committed or served.",
            "Keep it outside the repository, such as in /etc/cdp-index/tokens.",
        )
    return text


def _is_open_to_git(file: Path) -> bool:
    repo = find_repository(file.parent)
    return repo.git_dir is not None and not is_ignored(repo, repo.key_of(file))
