"""The warnings that say which part of the history is not indexed, and why."""

from collections.abc import Sequence

import apsw
import msgspec

from cdp_index.store.index.loader import Problem
from cdp_index.store.repo.git import GitError

# No file's row has this path.
_PATH = ".git"


def _notice(code: str, message: str, hint: str) -> Problem:
    return Problem(path=_PATH, severity="warning", code=code, message=message, hint=hint)


WITHOUT_PATHS = _notice(
    "history_without_paths",
    "This clone lacks the folder listings of old commits, so commits are indexed without paths.",
    "Clone it in full, or with --filter=blob:none.",
)


def unreadable(error: GitError) -> Problem:
    """Say that git is missing or refused."""
    cause = error.message.partition("\n")[0][:300]
    return _notice(
        "history_unreadable",
        f"The history cannot be read: {cause}",
        "Mend that and run `cdp-index build --full`, or set `index.history` to false.",
    )


def too_long(limit: int) -> Problem:
    """Say that the oldest commits were left out."""
    return _notice(
        "history_too_long",
        f"Only the newest {limit:,} commits are indexed.",
        "Use `git log --grep` for older ones.",
    )


def replace_notices(db: apsw.Connection, notices: Sequence[Problem]) -> None:
    """Store `notices`, and one for the messages that are not UTF-8, in place of the last ones."""
    count, example = db.execute("SELECT count(*), min(hash) FROM commits_read WHERE is_garbled").get
    if count:
        which = "The message of commit" if count == 1 else f"{count:,} commit messages, such as"
        message = f"{which} {example[:10]}{' is' if count == 1 else ', are'} not UTF-8."
        hint = "The bytes at fault are shown as \ufffd; the other words can be searched."
        notices = [*notices, _notice("not_utf8", message, hint)]
    db.execute("DELETE FROM problems WHERE path = :path", {"path": _PATH})
    db.executemany(
        "INSERT INTO problems (path, line, severity, code, message, hint)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        map(msgspec.structs.astuple, notices),
    )
