"""The manifest of linked repositories, kept in the user's config folder, where no clone reaches."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.repo.root import APP, Repository


class _Manifest(msgspec.Struct, frozen=True):
    # Each peer's root, by its name.
    peers: dict[str, str]


def manifest_path(repo: Repository) -> Path:
    """Return the manifest of this repository and its worktrees."""
    import platformdirs

    key = _key(repo.common_dir or repo.root)
    return platformdirs.user_config_path(APP, appauthor=False) / "workspaces" / f"{key}.json"


def peer_cache(repo: Repository, peer: Path) -> Path:
    """Return the folder of the index that `repo` keeps of a peer's promoted atoms."""
    import platformdirs

    folder = platformdirs.user_cache_path(APP, appauthor=False) / "peers"
    return folder / f"{_key(repo.common_dir or repo.root)}-{_key(peer)}"


def read_manifest(repo: Repository) -> dict[str, Path]:
    """Return each peer's root, in order of name."""
    file = manifest_path(repo)
    try:
        peers = msgspec.json.decode(file.read_text("utf-8-sig"), type=_Manifest).peers
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise SettingsError(
            f"The workspace manifest {file} cannot be read: {error}.", "Mend or delete it."
        ) from error
    return {name: Path(peers[name]) for name in sorted(peers)}


def encode_manifest(peers: Mapping[str, Path]) -> bytes:
    """Return the content of a manifest that lists `peers`."""
    manifest = _Manifest({name: str(root) for name, root in peers.items()})
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def _key(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
