"""The manifest of linked repositories, kept in the user's config folder, where no clone reaches."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from cdp_index.errors import SettingsError
from cdp_index.store.repo.root import APP, Repository, config_folder


class _Manifest(msgspec.Struct, frozen=True):
    # Each peer's root, by its name.
    peers: dict[str, str]


def manifest_path(repo: Repository) -> Path:
    """Return the manifest of this repository and its worktrees."""
    return config_folder() / "workspaces" / f"{repo.identity[:16]}.json"


def peer_cache(repo: Repository, peer: Path) -> Path:
    """Return the folder of the index that `repo` keeps of a peer's promoted atoms."""
    import platformdirs

    folder = platformdirs.user_cache_path(APP, appauthor=False) / "peers"
    return folder / f"{repo.identity[:16]}-{Repository(peer).identity[:16]}"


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
