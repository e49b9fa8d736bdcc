"""`kb.collections`: checking, inspecting and editing the items that the settings declare."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cdp_index.errors import UsageError
from cdp_index.knowledge.collections.catalog import Declared, declared, select
from cdp_index.store.index.access import Access
from cdp_index.store.records.arguments import several

if TYPE_CHECKING:
    from cdp_index.knowledge.collections.checking import Checked, RecordCheck
    from cdp_index.knowledge.collections.checks.inspectors.inspection import Inspection
    from cdp_index.knowledge.collections.drafting import Draft
    from cdp_index.knowledge.collections.editing.fixing import FixReport
    from cdp_index.knowledge.collections.editing.listing import (
        CollectionItem,
        CollectionSummary,
        GrepIn,
        ItemList,
    )
    from cdp_index.knowledge.collections.editing.writes import Changes, ItemWrite
    from cdp_index.knowledge.collections.filters import OnMismatch, SortMissing
    from cdp_index.knowledge.collections.katalyst.convert import Converted
    from cdp_index.knowledge.collections.reach import Reach
    from cdp_index.knowledge.collections.storage import Collection


class Collections:
    """The collections of the current project and the root project, or of every project."""

    def __init__(self, access: Access, check_records: "RecordCheck") -> None:
        self._access, self._check_records = access, check_records

    def inspect(
        self, target: str = ".", *, inspectors: str | Sequence[str] = (), select: str | None = None
    ) -> "Inspection":
        """Count the fields, headings and names in a collection, or at a path.

        :param target: A collection's name, or a file or folder from the working folder.
        :param inspectors: Which to run, of `file_tree`, `file_content_shape`, `object_fields`
            and `markdown_body`. By default, all.
        :param select: Count only these files: a folder, a glob or `ext = ".csv"`.
        """
        from cdp_index.knowledge.collections.samples import find_target, inspect

        found = find_target(self._access, self._declared(), target)
        return inspect(self._access, found, several(inspectors), select)

    def suggest(self, target: str = ".", *, write: bool = False) -> "Draft":
        """Draft a schema and a collection that a folder's files pass.

        :param target: A collection's name, or a file or folder from the working folder.
        :param write: Save the schema, and add the collection to `knowledge.json`.
        """
        from cdp_index.knowledge.collections.drafting import suggest
        from cdp_index.knowledge.collections.samples import find_target

        found = find_target(self._access, self._declared(), target)
        return suggest(self._access, found, write=write)

    def from_katalyst(self, *, dry_run: bool = False) -> "Converted":
        """Add what the nearest `.katalyst/` folder declares to the `knowledge.json` beside it.

        :param dry_run: Report what would be written, and write nothing.
        """
        from cdp_index.knowledge.collections.katalyst.convert import convert

        access = self._access
        start = access.current(access.projects()).path if access.project else access.folder
        return convert(access.index.repo, start, dry_run=dry_run)

    def check(
        self,
        selectors: str | Sequence[str] = (),
        *,
        schema: str | os.PathLike[str] | None = None,
        changed: str | None = None,
        conflicts: bool = False,
        ignore: str | Sequence[str] = (),
    ) -> "Checked":
        """Check collections, items or paths; by default, every link, rule and record.

        :param selectors: Collections, items such as `notes/dune`, files or folders.
        :param schema: A JSON Schema file to validate with, in place of the declared ones.
        :param changed: A git ref. Only the work done since leaving it is reported on.
        :param conflicts: Also report open conflicts in memory.
        :param ignore: The rules whose findings are dropped.

        Example::

            for found in kb.collections.check(changed="origin/main").diagnostics:
                print(found.path, found.line, found.message)
        """
        from cdp_index.knowledge.collections.checking import Checker

        checker = Checker(
            self._access, self._check_records, several(selectors), _file(schema), changed
        )
        return checker.run(conflicts=conflicts, ignore=several(ignore))

    def summaries(self, name: str | None = None) -> "list[CollectionSummary]":
        """Return the size and settings of every collection, or of the one that is named.

        :param name: One collection. By default, all.
        """
        from cdp_index.knowledge.collections.editing.listing import summarize

        reach = self._reach()
        chosen = [self._select(name)[0]] if name else self._declared()
        return [summarize(reach, each) for each in chosen]

    def schemas(self, name: str) -> dict[str, str]:
        """Return the text of a collection's schemas, by path.

        :param name: The collection.
        """
        from cdp_index.knowledge.collections.editing.listing import read_schemas

        return read_schemas(self._select(name)[0])

    def list_items(
        self,
        name: str,
        *,
        filter: str | Sequence[str] = (),
        grep: str | Sequence[str] = (),
        grep_in: "GrepIn" = "all",
        ignore_case: bool = False,
        sort: str | None = None,
        offset: int = 0,
        limit: int | None = None,
        on_type_mismatch: "OnMismatch | None" = None,
        sort_missing: "SortMissing | None" = None,
    ) -> "ItemList":
        """Return a collection's items, without their bodies.

        :param name: The collection.
        :param filter: Tests that must all hold, such as `year>=1965`, `tags=a,b` or `!draft`.
        :param grep: Regular expressions that must all be found.
        :param grep_in: Where `grep` looks: `all`, `body` or `attributes`.
        :param ignore_case: Let `grep` match either letter case.
        :param sort: Fields to order by, such as `-year,title`. By default, the id.
        :param offset: How many matches to leave out first.
        :param limit: The most items to return.
        :param on_type_mismatch: What a filter does with a value that it cannot compare. By
            default, what the collection's settings say.
        :param sort_missing: Where items that lack a sort key go, with the same default.

        Example::

            kb.collections.list_items("notes", filter="year>=1965", sort="-year").items
        """
        from cdp_index.knowledge.collections.editing.listing import list_items

        chosen, item_id = self._select(name)
        if item_id:
            raise UsageError(f"{name[:200]!r} names an item.", "Use `item get`, or a collection.")
        return list_items(
            self._reach(), chosen, filters=filter, grep=grep, grep_in=grep_in,
            ignore_case=ignore_case, sort=sort, offset=offset, limit=limit,
            on_type_mismatch=on_type_mismatch, sort_missing=sort_missing,
        )  # fmt: skip

    def get_item(self, selector: str) -> "CollectionItem":
        """Return one item, with its body and its sidecars' fields.

        :param selector: The collection and the id, such as `notes/dune`.
        """
        from cdp_index.knowledge.collections.editing.listing import CollectionItem

        return CollectionItem.of(self._reach().get(*self._item(selector)))

    def add_item(
        self,
        selector: str,
        changes: "Changes" = (),
        *,
        body: str | None = None,
        validate: bool = True,
        schema: str | os.PathLike[str] | None = None,
        allow_sensitive: bool = False,
    ) -> "ItemWrite":
        """Make an item.

        :param selector: The collection and the id, such as `notes/dune`.
        :param changes: Values by dotted field, or texts such as `year=1965`.
        :param body: The Markdown body.
        :param validate: Refuse an item that would fail its collection's checks.
        :param schema: A JSON Schema file to validate with, in place of the collection's.
        :param allow_sensitive: Write text even if it looks like a secret.

        Example::

            kb.collections.add_item("notes/dune", {"title": "Dune", "year": 1965})
        """
        from cdp_index.knowledge.collections.editing.writes import Guard, add_item

        item = self._item(selector)
        guard = Guard(validate=validate, schema=_file(schema), allow_sensitive=allow_sensitive)
        return self._access.write(lambda _: add_item(*item, changes, body or "", guard))

    def update_item(
        self,
        selector: str,
        changes: "Changes" = (),
        *,
        unset: str | Sequence[str] = (),
        body: str | None = None,
        validate: bool = True,
        schema: str | os.PathLike[str] | None = None,
        allow_sensitive: bool = False,
    ) -> "ItemWrite":
        """Change an item's fields or body, and leave the rest as it is.

        :param selector: The collection and the id, such as `notes/dune`.
        :param changes: Values by dotted field, or texts such as `year=1966` and `tags+=b`.
        :param unset: The fields to remove.
        :param body: A new Markdown body. By default, the old one stays.
        :param validate: Refuse an item that would fail its collection's checks.
        :param schema: A JSON Schema file to validate with, in place of the collection's.
        :param allow_sensitive: Write text even if it looks like a secret.

        Example::

            kb.collections.update_item("notes/dune", ["tags+=classic"], unset="draft")
        """
        from cdp_index.knowledge.collections.editing.writes import Guard, update_item

        reach, item = self._reach(), self._item(selector)
        guard = Guard(validate=validate, schema=_file(schema), allow_sensitive=allow_sensitive)
        return self._access.write(
            lambda _: update_item(reach, *item, changes, several(unset), body, guard)
        )

    def delete_item(self, selector: str) -> "ItemWrite":
        """Delete an item's file or row.

        :param selector: The collection and the id, such as `notes/dune`.
        """
        from cdp_index.knowledge.collections.editing.writes import delete_item

        reach, item = self._reach(), self._item(selector)
        return self._access.write(lambda _: delete_item(reach, *item))

    def fix(self, selectors: str | Sequence[str] = (), *, check: bool = False) -> "FixReport":
        """Make the changes to items that need no judgement.

        :param selectors: Collections or items. By default, every collection.
        :param check: Report what would change, and write nothing.
        """
        from cdp_index.knowledge.collections.editing.fixing import fix

        chosen = [*map(self._select, several(selectors))] or [
            (each, None) for each in self._declared()
        ]
        reach = self._reach()
        if check:
            return fix(reach, chosen, check=True)
        return self._access.write(lambda _: fix(reach, chosen, check=False))

    def _reach(self) -> "Reach":
        from cdp_index.knowledge.collections.reach import Reach

        return Reach(self._access, self._access.projects())

    def _item(self, selector: str) -> "tuple[Collection, str]":
        from cdp_index.knowledge.collections.storage import Collection

        chosen, item_id = self._select(selector)
        if item_id is None:
            raise UsageError(f"{selector[:200]!r} names no item.", f"Write {chosen.name}/ID.")
        return Collection(chosen), item_id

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


def _file(given: str | os.PathLike[str] | None) -> Path | None:
    return Path(given).absolute() if given else None
