"""Every failure that the product explains, each with a stable code and a remedy."""

import errno

SPACE_HINT = "Check the disk and its free space, then try again."
ACCESS_HINT = "Check the path and its permissions. In an agent's sandbox, use the MCP tools."


class CdpIndexError(Exception):
    """A failure with a message for people, a `code` for programs and a `hint` for both."""

    code = "failed"
    exit_code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message, self.hint = message, hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class UsageError(CdpIndexError):
    """An argument that makes no sense."""

    code = "usage"
    exit_code = 2


class SettingsError(CdpIndexError):
    """A `knowledge.json` that cannot be used."""

    code = "settings"
    exit_code = 2


class InputError(CdpIndexError):
    """A file that cannot be read as what it should be."""

    code = "bad_input"


class NotFoundError(CdpIndexError):
    """No such thing, or none that this audience may read."""

    code = "not_found"


class AmbiguousError(CdpIndexError):
    """A prefix or name that fits several things."""

    code = "ambiguous"


class LimitError(CdpIndexError):
    """Input past a documented limit of size, nesting or time."""

    code = "limit"


class RefusedError(CdpIndexError):
    """An act that would be unsafe. Nothing was changed."""

    code = "refused"


class UntrustedError(RefusedError):
    """A tracked file asks for something that this user has not approved."""

    code = "untrusted"


class StorageError(CdpIndexError):
    """The disk or a database failed."""

    code = "storage"


class BusyError(StorageError):
    """Another process held a lock for too long."""

    code = "busy"


class TooNewError(StorageError):
    """Data from a newer release, which was left alone."""

    code = "too_new"


class ServiceError(CdpIndexError):
    """An outside service refused or failed. `status` is its HTTP status, if it answered."""

    code = "service"

    def __init__(self, message: str, hint: str = "", status: int | None = None) -> None:
        super().__init__(message, hint)
        self.status = status


class ModelError(CdpIndexError):
    """A model that is missing, or that failed."""

    code = "model"


class ModelOutageError(ModelError):
    """A model's server is down, busy or refusing, whatever the text."""


class UnexpectedError(CdpIndexError):
    """A fault of our own, as the command line and the servers report it."""

    code = "unexpected"


def os_hint(error: OSError) -> str:
    """Return the remedy for an operating system's refusal."""
    may_be_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
    return SPACE_HINT if may_be_full else ACCESS_HINT


def require_within(name: str, value: int, lowest: int, highest: int | None = None) -> None:
    """Refuse an argument that is out of range."""
    if value < lowest or (highest is not None and value > highest):
        end = "up" if highest is None else f"to {highest:,}"
        raise UsageError(f"The {name} cannot be {value}.", f"Give a number from {lowest:,} {end}.")
