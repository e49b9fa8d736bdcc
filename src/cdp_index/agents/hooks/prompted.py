"""What a prompt calls to mind. No one asked for it, so the bar is higher than a search's."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from cdp_index.answers.search.query import parse_query
from cdp_index.store.index.kinds import kinds_sql
from cdp_index.store.index.view import View

if TYPE_CHECKING:
    from cdp_index.answers.context.entries import Entry

_PROMPT_CHARS = 2000
_SENTENCES = 6
_MOST = 3
# The share of a sentence's words that an item must hold, with rare words counting for more.
_ATOM_SHARE = 0.33
_DOCUMENT_SHARE = 0.6


def prompt_entries(view: View, prompt: str, budget: int) -> list["Entry"]:
    """Return the few atoms and passages that really match one of the prompt's sentences."""

    @cache
    def holders(term: str) -> int:
        count: int = view.db.execute(
            "SELECT count(*) FROM knowledge_items_fts WHERE knowledge_items_fts MATCH :term",
            {"term": term},
        ).get
        return count

    items = view.db.execute("SELECT count(*) FROM knowledge_items_fts_docsize").get
    # In a prompt, quotes and dashes are not search syntax.
    plain = re.sub(r'["“”]|(?<!\S)-+', " ", prompt[:_PROMPT_CHARS])
    entries: dict[str, Entry] = {}
    for sentence in re.split(r"[.?!]\s+|\n\s*\n", plain.strip())[:_SENTENCES]:
        terms = parse_query(sentence).terms
        weights = {term: math.log(1 + (items + 1) / (holders(term) + 1)) for term in terms}
        total = sum(weights.values())
        shares = {term: weight / total for term, weight in weights.items() if holders(term)}
        if len(entries) < _MOST and (likely := _likely(view, shares)):
            # Most prompts never get here, and so never load the search.
            from cdp_index.answers.context.gather import Gatherer

            for entry in Gatherer(view, None, budget).matching("", sentence).entries:
                if likely & {entry.hit.id, *(side.id for side in entry.hit.conflicts)}:
                    entries.setdefault(entry.hit.id, entry)
    return list(entries.values())[:_MOST]


def _likely(view: View, shares: dict[str, float]) -> set[str]:
    """Return the atoms that hold two of the words, and the documents with three, if enough.

    Manuals and release notes hold most words somewhere, so outside Markdown one heading must have
    two of them.
    """
    if len(shares) < 2 or sum(shares.values()) < _ATOM_SHARE:
        return set()
    rows = view.db.execute(
        f"""
        WITH held AS (
            SELECT knowledge_items_fts.rowid AS num, count(*) AS words, sum(term.value) AS share
            FROM json_each(:shares) AS term CROSS JOIN knowledge_items_fts
            WHERE knowledge_items_fts MATCH term.key
            GROUP BY num HAVING words >= 2 AND share >= :atom
        ), headed AS (
            SELECT passages_fts.rowid AS num
            FROM json_each(:shares) AS term CROSS JOIN passages_fts
            WHERE passages_fts.heading MATCH term.key
            GROUP BY num HAVING count(*) >= 2 AND sum(term.value) >= :document
        )
        SELECT item.id FROM held CROSS JOIN knowledge_items AS item USING (num)
        WHERE {view.in_scope("item")} AND CASE
            WHEN item.kind IN {kinds_sql(lambda kind: kind.is_statement)}
            THEN item.status = 'active'
            WHEN item.kind IN {kinds_sql(lambda kind: kind.is_prose)}
            THEN words >= 3 AND share >= :document AND (
                item.path LIKE '%.md' OR item.path LIKE '%.mdx' OR item.path LIKE '%.markdown'
                OR item.num IN (SELECT item_num FROM headed CROSS JOIN passages USING (num))
            )
        END
        """,
        {
            "shares": msgspec.json.encode(shares).decode(),
            "atom": _ATOM_SHARE,
            "document": _DOCUMENT_SHARE,
        },
    )
    return {item_id for (item_id,) in rows}
