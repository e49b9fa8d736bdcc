"""Telling which source a file belongs to, when the user does not say.

Ids such as 1, 2, 3 recur in unrelated files, and one export comes under many file names.
"""

import re
from pathlib import Path

from cdp_index.errors import InputError, UsageError
from cdp_index.knowledge.feedback.intake import identify
from cdp_index.knowledge.feedback.records import Response
from cdp_index.knowledge.feedback.sanitize import sanitize
from cdp_index.knowledge.feedback.submissions import Rules, Submission
from cdp_index.providers.tables.responses import PROVIDER, Responses
from cdp_index.store.index.runs import source_states
from cdp_index.store.index.view import View

_SAMPLE = 2000
_COMPARED = 20
# An id this long does not recur by chance.
_UNIQUE_ID = 16


def checked_source(name: str) -> str:
    """Return a source's name as it is stored."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise UsageError(
            f"{name[:80]!r} cannot name a source.",
            "Use up to 64 letters, digits, dots and hyphens, such as app-store.",
        )
    return name.lower()


def file_source(path: Path) -> str:
    """Return the name that a new source takes from its file."""
    return "-".join(re.findall(r"[^\W_]+", path.stem.lower()))[:64] or "table"


def likely_source(view: View, path: Path, responses: Responses, rules: Rules) -> str:
    """Return the source that already holds some of these responses, or else the file's name."""
    own = file_source(path)
    known = {each.source for each in source_states(view) if each.provider == PROVIDER}
    for name in sorted(known, key=lambda each: (each != own, each)):
        sample = list(responses.submissions(name, 1 + len(responses) // _SAMPLE))
        found, forgotten = identify(view, sample)
        pairs = [(new, old.record) for new, (_, old) in zip(sample, found, strict=True) if old]
        pairs = pairs[:_COMPARED]
        same = sum(_is_same(new, old, rules) for new, old in pairs)
        if 2 * same > len(pairs) or (forgotten and not pairs):
            return name
        redated = sum(new.submitted_at not in ("", old.at) for new, old in pairs)
        if name == own and 2 * redated > len(pairs):
            raise InputError(
                f"{path} has the ids of source {own!r}, with other dates and other text.",
                f"Give --source {own} to replace those responses, or another name to keep both.",
            )
    return own


def _is_same(new: Submission, old: Response, rules: Rules) -> bool:
    if len(new.external_id) >= _UNIQUE_ID:
        return True
    if old.withheld or not any(each.type == "text" for each in new.replies):
        return new.submitted_at == old.at
    texts = {each.text for each in old.answers if each.answer_type == "text"}
    return any(each.text in texts for each in sanitize(new, old.id, rules).answers)
