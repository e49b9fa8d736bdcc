"""`kb.code`."""

import os
from typing import get_args

from cdp_index.errors import NotFoundError, RefusedError, UsageError, require_within
from cdp_index.knowledge.code.indexing import CodeReport, update
from cdp_index.knowledge.code.lookup import SymbolList, checked, find_symbols, typed_path
from cdp_index.knowledge.code.symbols import Kind, language_of
from cdp_index.store.index.access import Access
from cdp_index.store.index.catch_up import Progress


class Code:
    """The repository's source code. Each call first parses the files that changed."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def index(self, progress: Progress | None = None) -> CodeReport:
        """Bring the code index up to date.

        :param progress: Called with (stage, done, total) as the work goes on.
        """
        if self._access.audience == "public":
            raise RefusedError("Source code is not public.", "Use the internal audience.")
        index = self._access.index
        return index.use(lambda db: update(index, db, progress))

    def symbols(self, query: str = "", *, kind: str | None = None, limit: int = 100) -> SymbolList:
        """List definitions.

        :param query: Part of a name, a file or folder, or `path#name`. Empty lists them all.
        :param kind: Keep only one kind: function, method, class, type, module, field, constant,
            variable or member.
        :param limit: The most results to return.

        Example::

            methods = kb.code.symbols("src/app.py", kind="method")
        """
        if kind not in (None, *get_args(Kind)):
            raise UsageError(
                f"There is no kind {kind!r}.", f"The kinds are: {', '.join(get_args(Kind))}."
            )
        require_within("limit", limit, 1, 10**9)
        repo, name = self._access.index.repo, checked(query)
        typed, mark, after = name.partition("#")
        path = typed_path(repo, self._access.folder, typed) if typed else ""
        if typed and os.path.exists(repo.root / path):
            name = after if mark else ""
        elif "/" in typed or language_of(typed):
            raise NotFoundError(f"There is no file or folder {typed}.", "Check the path.")
        else:
            path = ""
        self.index()
        return self._access.index.use(
            lambda db: find_symbols(db, name, path, kind=kind, limit=limit)
        )
