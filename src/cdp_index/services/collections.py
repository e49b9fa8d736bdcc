"""`kb.collections`: checking, inspecting and editing the items that the settings declare."""

from cdp_index.collections.catalog import Declared, declared, select
from cdp_index.index.access import Access


class Collections:
    """The collections of the current project and the root project, or of every project."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def _declared(self) -> list[Declared]:
        index = self._access.index
        return self._access.read(
            lambda view: declared(
                index.repo,
                (p for p in index.projects(view.db).all if p.slug in (view.projects or [p.slug])),
            )
        )

    def _select(self, selector: str) -> tuple[Declared, str | None]:
        return select(self._declared(), selector, self._access.current(self._access.projects()))
