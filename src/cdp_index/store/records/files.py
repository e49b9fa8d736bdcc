"""Writing a file so that it is either whole or absent."""

import errno
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def replace_file(
    file: Path,
    content: bytes | Iterable[bytes],
    *,
    scratch: Path | None = None,
    durable: bool = True,
) -> None:
    """Put `content` at `file` by a rename, keeping an existing file's permissions.

    The temporary file is made in `scratch` if given, so that a crash leaves nothing for git
    to notice. `durable` also survives a power cut.
    """
    new_folders = [folder for folder in file.parents[:4] if not folder.exists()] if durable else []
    if not os.path.isdir(os.path.dirname(file)):
        file.parent.mkdir(parents=True, exist_ok=True)
    temporary = os.path.join(scratch or file.parent, f".{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as output:
            output.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                output.flush()
                os.fsync(output.fileno())
        if os.path.exists(file):
            os.chmod(temporary, file.stat().st_mode & 0o7777)
        try:
            os.replace(temporary, file)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            replace_file(file, Path(temporary).read_bytes(), durable=durable)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
    # Windows cannot open a folder, and commits a rename by itself.
    if durable and os.name != "nt":
        for changed in (file, *new_folders):
            folder = os.open(changed.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
