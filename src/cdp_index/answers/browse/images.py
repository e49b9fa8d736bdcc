"""The images that a document shows, which are the only files that the viewer sends as they are."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from cdp_index.errors import NotFoundError
from cdp_index.knowledge.collections.files import list_files
from cdp_index.knowledge.collections.reach import Reach
from cdp_index.knowledge.documents.targets import candidates, path_keys
from cdp_index.knowledge.graph.derived.links import Followed, Linked
from cdp_index.store.index.access import Access
from cdp_index.store.repo.root import Repository

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")


def find_image(access: Access, document: str, linked: Linked, target: str) -> Path:
    """Return the image that the document at this path means by `target`."""
    repo, projects = access.index.repo, access.projects()
    reach, home, source = Reach(access, projects), projects.owner(document), linked.body.encode()
    written = (each for each in linked.links if each.link.target == target)
    ways = {(e.link.kind, source.startswith(b"!", e.link.start)): e for e in written}
    for (kind, is_embed), each in ways.items():
        for path in _meant(repo, document, each):
            # An image states no level, so it is part of any page of its project that shows it.
            is_part = (is_embed or kind == "image") and home and projects.owner(path) is home
            if _is_image(repo, path) and (is_part or reach.admits_file(path)):
                return repo.root / path
    raise NotFoundError(
        f"That document shows no image {target[:200]!r} from this repository.",
        "Links to files elsewhere are not followed.",
    )


def _meant(repo: Repository, document: str, followed: Followed) -> Iterator[str]:
    """Yield the paths that a link may mean. A wikilink names a file anywhere, the nearest first."""
    yield from followed.files
    if followed.link.kind == "wikilink":
        keys = {each.key for each in candidates(document, "wikilink", followed.link.target)}
        images = (path for path in list_files(repo, "") if path.lower().endswith(IMAGE_SUFFIXES))
        named = (path for path in images if not keys.isdisjoint(path_keys(path)))
        yield from sorted(named, key=lambda p: (-len(posixpath.commonpath([p, document])), len(p)))


def _is_image(repo: Repository, path: str) -> bool:
    file = repo.root / path
    return (
        "\0" not in path
        and path.lower().endswith(IMAGE_SUFFIXES)
        and os.path.isfile(file)
        and repo.holds(file)
        # A link could give any file an image's name.
        and file.resolve() == file
    )
