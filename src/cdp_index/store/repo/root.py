"""Finding a repository's root and the folders that go with it, without running git."""

import hashlib
import os
import posixpath
from pathlib import Path

import msgspec

from cdp_index.errors import RefusedError, UsageError
from cdp_index.store.repo.settings import SETTINGS_NAME

APP = "cdp-index"
INDEX_FOLDER = ".cdp-index"
INDEX_NAME = "knowledge.sqlite"
# Git's and our own data, and installed packages, wherever they are and whether ignored or not.
NEVER_LISTED = (".git", INDEX_FOLDER, "node_modules", ".venv", "site-packages")


class Repository(msgspec.Struct, frozen=True):
    """A git working tree, or a plain folder, which has neither git folder."""

    root: Path
    git_dir: Path | None = None
    # Shared by all worktrees.
    common_dir: Path | None = None

    @property
    def name(self) -> str:
        """The main working tree's folder name, so that worktrees agree."""
        if self.common_dir and self.common_dir.name == ".git":
            return self.common_dir.parent.name
        return self.root.name

    @property
    def local_dir(self) -> Path:
        """Where this user's own data lives. `private_folder` creates it."""
        if self.common_dir:
            return self.common_dir / APP
        return data_folder() / self._key

    @property
    def identity(self) -> str:
        """A hash that this clone's worktrees share, and no other clone has."""
        return hashlib.sha256(os.fsencode(self.common_dir or self.root)).hexdigest()

    @property
    def private_dir(self) -> Path:
        """Holds, for each project slug, a data folder of private records."""
        return self.local_dir / "private"

    @property
    def fallback_dir(self) -> Path:
        """Where derived data goes when the checkout is read-only."""
        import platformdirs

        return platformdirs.user_cache_path(APP, appauthor=False) / self._key

    @property
    def _key(self) -> str:
        return f"{self.root.name[:40]}-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:12]}"

    def require_present(self) -> None:
        """Refuse to go on if the checkout has left, since a write would make a stray folder."""
        if not os.path.isdir(self.root):
            raise moved_away(self.root)
        if self.git_dir:
            if not (os.path.exists(f"{self.root}/.git") and os.path.exists(f"{self.git_dir}/HEAD")):
                raise moved_away(self.root)
        elif os.path.isdir(f"{self.root}/.git/{APP}") and _git_dir(self.root):
            raise RefusedError(
                f"{self.root} became a git repository after it was opened, and its private data "
                "has moved there, so nothing was read or written.",
                "Start the server again, or open the knowledge base again.",
            )

    def holds(self, path: str | Path) -> bool:
        """Say whether `path`, with links followed, is in the working tree proper."""
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            return False
        return not {".git", INDEX_FOLDER} & {
            part.lower() for part in real.relative_to(self.root).parts
        }

    def key_of(self, path: Path) -> str:
        """Spell any absolute path for the index: from the root where that is possible."""
        # Every write asks this, and `Path.relative_to` is many times slower.
        top, parts = self.root.parts, path.parts
        if parts[: len(top)] != top:
            return path.as_posix()
        return "/".join(parts[len(top) :]) or "."

    def relative(self, path: str | Path) -> str | None:
        """Spell an absolute path from the root, or return None if it is outside."""
        path = Path(os.path.abspath(path))
        for spelling in (path, Path(os.path.realpath(path))):
            if spelling.is_relative_to(self.root):
                return "/".join(spelling.relative_to(self.root).parts)
        return None

    def typed(self, folder: str, given: str) -> str | None:
        """Spell a path that a user typed from the root, or return None if it is outside.

        It is tried from `folder`, then from the root, which itself is "".
        """
        name = os.path.expanduser(given).replace("\\", "/")
        if os.path.isabs(name):
            return self.relative(name)
        near, far = (posixpath.normpath(posixpath.join(start, name)) for start in (folder, ""))
        is_far = not os.path.exists(self.root / near) and os.path.exists(self.root / far)
        path = far if is_far else near
        if path.split("/")[0] == "..":
            return None
        return "" if path == "." else path


def find_repository(start: Path) -> Repository:
    """Return the repository around `start`.

    Outside git, the root is the highest folder above with settings, else the nearest with
    an index, else `start` itself.
    """
    start = start.resolve()
    if not start.is_dir():
        raise UsageError(f"{start} is not a folder.", "Give the folder of a repository.")
    folders = (start, *start.parents)
    for folder in folders:
        if git_dir := _git_dir(folder):
            common = git_dir / "commondir"
            shared = git_dir / common.read_text("utf-8").strip() if common.is_file() else git_dir
            return Repository(folder, git_dir, shared.resolve())
    configured = (folder for folder in reversed(folders) if os.path.isfile(folder / SETTINGS_NAME))
    indexed = (folder for folder in folders if os.path.isdir(folder / INDEX_FOLDER))
    return Repository(next(configured, None) or next(indexed, start))


def config_folder() -> Path:
    """Return this user's own settings folder, where no clone, archive or restore reaches."""
    import platformdirs

    return platformdirs.user_config_path(APP, appauthor=False)


def data_folder() -> Path:
    """Return this user's data folder, which holds the local folders of plain folders."""
    import platformdirs

    return platformdirs.user_data_path(APP, appauthor=False)


def private_folder(folder: Path) -> Path:
    """Create `folder` for its owner alone, and return it."""
    if folder.is_symlink():
        raise RefusedError(f"{folder} is a symbolic link.", "Delete the link and try again.")
    if folder.parent.name == ".git" and not folder.parent.is_dir():
        raise moved_away(folder.parent.parent)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def moved_away(root: Path) -> RefusedError:
    """Return the refusal for a checkout that is no longer at `root`."""
    return RefusedError(
        f"{root} was moved or removed after it was opened, so nothing was read or written.",
        "Start the server again, or open the knowledge base again, where the checkout is now.",
    )


def _git_dir(folder: Path) -> Path | None:
    """Follow `.git`, which is a file in a linked worktree or a submodule."""
    marker = folder / ".git"
    if os.path.isfile(marker):
        target = os.fsdecode(marker.read_bytes()).partition("gitdir:")[2].strip()
        marker = folder / target
    return marker.resolve() if os.path.isfile(marker / "HEAD") else None
