"""Packing a folder so that it can be unpacked anywhere.

Some files hold an absolute path, or are named after the SHA-256 of one. In an archive these read
`{top}` and `{32 shop.git}`, which is 32 digits for the place `shop.git`.
"""

import hashlib
import io
import os
import re
import tarfile
from pathlib import Path

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
_PLACES = {"shop.git": "shop/.git", "mcp": "shop/.mcp.json", "report": "report.md"}
_WITH_PATHS = ("home/.config/cdp-index/workspaces/", "local/generated/", "local/backups/")
# Where the archive's folders belong. It holds no `.git`.
_LOCAL, _CONFIG = "shop/.git/cdp-index/", "home/.config/cdp-index/"


def _digest(top, place):
    return hashlib.sha256(os.fsencode(top / _PLACES[place])).hexdigest()


def pack(top, archive):
    """Write the files under `top` to `archive`."""
    with tarfile.open(archive, "x:xz") as tar:
        for file in sorted(each for each in top.rglob("*") if each.is_file()):
            name, content = file.relative_to(top).as_posix(), file.read_bytes()
            name = name.replace(_LOCAL, "local/")
            is_outside = name.startswith("home/") and not name.startswith(_CONFIG)
            if "/.git/" in name or is_outside or name.endswith((".lock", "transcripts.sqlite")):
                continue
            # A backup's manifest fixes the names of its files.
            for place in () if name.startswith("backup/") else _PLACES:
                for length in (32, 16):
                    name = name.replace(_digest(top, place)[:length], f"{{{length} {place}}}")
            if name.startswith(_WITH_PATHS):
                content = content.replace(os.fsencode(top), b"{top}")
            assert name.endswith("knowledge.sqlite") or os.fsencode(top) not in content, name
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


def unpack(archive, top, config):
    """Put the files of `archive` under `top`, and the user's own under `config`."""
    with tarfile.open(archive) as tar:
        for entry in tar:
            content = tar.extractfile(entry).read()
            if entry.name.startswith(_WITH_PATHS):
                content = content.replace(b"{top}", os.fsencode(top.as_posix()))
            name = re.sub(r"\{(\d+) (.+?)\}", lambda m: _digest(top, m[2])[: int(m[1])], entry.name)
            file = top / re.sub("^local/", _LOCAL, name)
            if name.startswith(_CONFIG):
                file = config / name.removeprefix(_CONFIG)
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.write_bytes(content)
