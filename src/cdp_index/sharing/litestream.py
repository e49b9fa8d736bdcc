"""The Litestream configuration that replicates a published file."""

import json
import re
from pathlib import Path

import msgspec

from cdp_index.errors import RefusedError, UsageError
from cdp_index.sharing.sqlite import require_destination
from cdp_index.store.index.access import Access
from cdp_index.store.index.database import translating_errors
from cdp_index.store.records.files import replace_file

_CONFIGURATION = """\
# For Litestream 0.5.10. Credentials come from the environment, such as
# LITESTREAM_ACCESS_KEY_ID and LITESTREAM_SECRET_ACCESS_KEY.

# Removed records can be restored until the last snapshot that holds them expires.
snapshot:
  interval: 24h
  retention: 24h

dbs:
  - path: {file}
    # Empty the write-ahead log after each publish, or removed text would linger in it.
    truncate-page-n: 2
    replica:
      url: {replica}
"""


class Replication(msgspec.Struct, frozen=True):
    """A Litestream configuration, and the URL that read replicas restore from."""

    configuration: Path
    replica: str


def write_configuration(access: Access, file: Path, replica: str | None) -> Replication:
    """Write the configuration beside `file`. Without `replica`, a folder beside it is used."""
    require_destination(access, file)
    replica = replica or f"{file.as_uri()}-replica"
    if not re.fullmatch(r"[a-z][a-z0-9]*://\S+", replica):
        raise UsageError(
            f"The replica {replica!r} is not a URL.", "Give s3://BUCKET/PATH or file:///FOLDER."
        )
    if replica.startswith("file:") and ("%" in replica or not replica.isascii()):
        # It would replicate to a folder whose name has the percent signs in it.
        raise UsageError(
            f"Litestream misreads the URL {replica}.",
            "Give --replica a folder with no space or other special character in its path.",
        )
    if "$" in str(file):
        raise UsageError(f"Litestream would read the $ in {file} as a variable.", "Rename it.")
    text = _CONFIGURATION.format(file=_quoted(str(file)), replica=_quoted(replica)).encode()
    configuration = Path(f"{file}-litestream.yml")
    with translating_errors(configuration):
        if not configuration.exists():
            replace_file(configuration, text)
        elif configuration.read_bytes() != text:
            raise RefusedError(
                f"{configuration} exists, with other settings.", "Edit it, or delete it first."
            )
    return Replication(configuration, replica)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
