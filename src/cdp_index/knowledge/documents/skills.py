"""Recognising the files of Agent Skills among documents."""

import hashlib
import re

_MARK = "<!-- Installed by cdp-index: {} -->\n"
_MARK_LENGTH = len(_MARK.format("0" * 12))


def skill_name(path: str) -> str | None:
    """Return the skill's name if `path` is a `SKILL.md` in a folder of skills."""
    found = (
        re.search(r"(?:^|/)skills/([^/]+)/SKILL\.md$", path) if path[-8:] == "SKILL.md" else None
    )
    return found[1] if found else None


def as_pointer(text: str) -> str:
    """Sign a file that only leads a host to a skill kept elsewhere."""
    return text + _MARK.format(hashlib.sha256(text.encode()).hexdigest()[:12])


def is_pointer(path: str, text: str) -> bool:
    """Say whether this is a pointer as we wrote it. An edited one is the user's own skill."""
    return skill_name(path) is not None and text == as_pointer(text[:-_MARK_LENGTH])
