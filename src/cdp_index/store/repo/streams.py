"""Which kinds of record a repository holds, judged from its folders and not from the index."""

from contextlib import suppress

from cdp_index.store.repo.git import GitError, git_paths
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.settings import SETTINGS_NAME


def streams(repo: Repository, *, private: bool) -> set[str]:
    """Return the names of the data folders' parts that hold a snapshot, such as `feedback`."""
    folders = [repo.root / project.data_dir for project in Projects(repo, _settings(repo)).all]
    if private:
        folders += repo.private_dir.glob("*")
    return {file.parent.name for folder in folders for file in folder.glob("*/*.ndjson")}


def _settings(repo: Repository) -> list[str]:
    with suppress(GitError):
        paths = git_paths(repo, "ls-files", "-co", "--exclude-standard", f"*/{SETTINGS_NAME}")
        return [path for path in paths if (repo.root / path).is_file()]
    # A plain folder may be of any size, so only the usual depths are looked at.
    files = (file for depth in ("*", "*/*") for file in repo.root.glob(f"{depth}/{SETTINGS_NAME}"))
    return [repo.key_of(file) for file in files]
