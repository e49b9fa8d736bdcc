"""`fix`: the changes to items that need no judgement."""

from collections.abc import Iterable
from typing import Any

import msgspec

from cdp_index.errors import RefusedError, StorageError
from cdp_index.knowledge.collections.backends.markdown import MarkdownBackend
from cdp_index.knowledge.collections.catalog import Declared
from cdp_index.knowledge.collections.checks.rules import Rules
from cdp_index.knowledge.collections.editing import frontmatter as editing
from cdp_index.knowledge.collections.items import Diagnostic, DiagnosticError, Item
from cdp_index.knowledge.collections.reach import Reach
from cdp_index.knowledge.collections.sidecars.sidecar import MISSING_RULE, REPEATED_RULE
from cdp_index.knowledge.collections.storage import Collection


class Fix(msgspec.Struct, frozen=True, kw_only=True):
    """An item that needed `changes`: any of text_forbids, key_order and final_newline."""

    item: str
    path: str
    changes: list[str]


class FixReport(msgspec.Struct, frozen=True, kw_only=True):
    """What was fixed, or with `check` would be. `problems` has what had to be left alone."""

    check: bool
    fixes: list[Fix]
    problems: list[Diagnostic]


def fix(reach: Reach, chosen: Iterable[tuple[Declared, str | None]], *, check: bool) -> FixReport:
    """Fix whole collections, or single items. One that fails does not stop the others."""
    # A bad selector or setting is found before anything is written.
    work: dict[tuple[str, str], tuple[Collection, Rules, Item]] = {}
    problems: list[Diagnostic] = []
    for declared, item_id in chosen:
        collection, rules = Collection(declared), _replacements(declared)
        try:
            for each in [reach.get(collection, item_id)] if item_id else reach.items(collection):
                if isinstance(each, Item):
                    work[each.path, each.selector] = collection, rules, each
                # An entry too few or too many in a sidecar stops no fix, and is left to `check`.
                elif each.rule not in (MISSING_RULE, REPEATED_RULE, "sidecar-orphan"):
                    problems.append(each)
        except DiagnosticError as error:
            problems.append(error.diagnostic)
    fixes = []
    for collection, rules, item in work.values():
        try:
            if changes := _fix_item(collection, rules, item, write=not check):
                fixes.append(Fix(item=item.selector, path=item.path, changes=changes))
        except DiagnosticError as error:
            problems.append(error.diagnostic)
        except (RefusedError, StorageError) as error:
            problems.append(item.finding("fix", error.message, hint=error.hint))
    return FixReport(check=check, fixes=fixes, problems=sorted(set(problems)))


def _fix_item(collection: Collection, rules: Rules, item: Item, *, write: bool) -> list[str]:
    backend, order = collection.backend, collection.declared.settings.key_order
    if not isinstance(backend, MarkdownBackend):
        body = _replaced(rules, item)
        if write and body != item.body:
            backend.update(item.id, {}, (), body)
        return ["text_forbids"] if body != item.body else []
    changes: list[str] = []

    def replace(text: str) -> str:
        # Read afresh, since another collection may have fixed the same file.
        own = backend.get(item.file or item.id)
        body = _replaced(rules, msgspec.structs.replace(item, body=own.body))
        return text if body == own.body else editing.edit(text, own.metadata, body)

    def reorder(text: str) -> str:
        return editing.reorder(text, None if order == "sorted" else order) if order else text

    def change(text: str) -> str:
        steps = {
            "text_forbids": replace,
            "key_order": reorder,
            "final_newline": editing.end_with_one_newline,
        }
        for name, step in steps.items():
            if (changed := step(text)) != text:
                changes.append(name)
            text = changed
        return text

    backend.rewrite(item, change, write=write)
    return changes


def _replacements(declared: Declared) -> Rules:
    """Return only the checks that give a replacement."""

    def narrowed(layer: Any) -> Any:
        checks = tuple(check for check in layer.checks if check.get("fix") is not None)
        return msgspec.structs.replace(layer, schema=None, checks=checks)

    variants = tuple(map(narrowed, declared.settings.variants))
    settings = msgspec.structs.replace(narrowed(declared.settings), variants=variants)
    return Rules(msgspec.structs.replace(declared, settings=settings))


def _replaced(rules: Rules, item: Item) -> str:
    """Return the body with its replacements, unless they leave forbidden text behind."""
    fixed = msgspec.structs.replace(item, body=rules.fix_body(item))
    for fault in rules.check_item(fixed):
        if fault.rule == "text_forbids":
            message = f"{fault.message} Its replacement does not remove it."
            hint = "The item was not changed. Correct the check's `fix`, or edit the item."
            raise DiagnosticError(msgspec.structs.replace(fault, message=message, hint=hint))
    return fixed.body
