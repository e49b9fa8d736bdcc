"""`doctor`'s look for records that exist, but not where this checkout reads them."""

from collections.abc import Iterator

from cdp_index.store.index.home import left_behind
from cdp_index.store.repo.root import Repository
from cdp_index.store.repo.sparse import sparse_notice


def whereabouts(repo: Repository) -> Iterator[tuple[str, bool, str, str]]:
    """Yield findings as check, ok, message and hint."""
    if notice := sparse_notice(repo):
        cause, _, remedy = notice.partition(". ")
        yield "checkout", False, f"{cause}.", remedy
    for folder in left_behind(repo):
        yield (
            "local folder",
            True,
            f"{folder} holds private records or tasks of a folder that this one may replace.",
            f"If they belong here, move its contents into {repo.local_dir}.",
        )
