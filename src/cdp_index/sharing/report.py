"""`report`: Markdown about feedback, analytics and decisions, read from the projection alone."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cdp_index.errors import UsageError
from cdp_index.knowledge.documents.loader import GENERATED_MARK
from cdp_index.sharing import sections
from cdp_index.sharing.database import projected
from cdp_index.sharing.export import counted, outward
from cdp_index.sharing.output import generate
from cdp_index.sharing.projection import METRIC, project
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import DOCUMENT, FEEDBACK, MEMORY, kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.moments import Moment, read_moment
from cdp_index.store.records.results import Exported

# Each subject's section, and the kinds that it reads.
SUBJECTS = {
    "feedback": (sections.feedback, (FEEDBACK.name,)),
    "analytics": (sections.analytics, (METRIC,)),
    "decisions": (sections.decisions, (DOCUMENT.name, MEMORY.name)),
}


def report(
    access: Access,
    file: Path,
    subjects: Sequence[str],
    audience: str,
    since: Moment | None,
    *,
    force: bool,
) -> Exported:
    """Write a section for each of `subjects`, or for all, to `file`."""
    if unknown := sorted(set(subjects) - SUBJECTS.keys()):
        raise UsageError(f"There is no report on {unknown[0]!r}.", f"Use: {', '.join(SUBJECTS)}.")
    if file.suffix.lower() not in (".md", ".markdown"):
        raise UsageError(f"{file.name} is no name for Markdown.", "End it with .md.")
    access = outward(access, audience)
    chosen = [SUBJECTS[name] for name in SUBJECTS if name in subjects or not subjects]
    day = "" if since is None else read_moment(since)[:10]
    counts: Counter[str] = Counter()

    def text(view: View) -> bytes:
        kinds = [kind for _, kinds in chosen for kind in kinds]
        # Of documents and atoms, only decisions are reported.
        units = (
            unit
            for unit in project(view, access.index.projects(view.db), kinds)
            if not kind_of(unit.row.get("kind", METRIC)).is_note or unit.row["type"] == "decision"
        )
        blocks = [
            f"{GENERATED_MARK} Edits will be lost. -->",
            "# Knowledge report",
            f"Audience: {view.audience}." + (f" Since {day}." if day else ""),
        ]
        with projected(view.audience, counted(units, counts)) as db:
            for section, _ in chosen:
                blocks += section(View(db, view.audience), day)
        return ("\n\n".join(blocks) + "\n").encode()

    def write(draft: Path) -> None:
        draft.write_bytes(access.read(text))

    changed = generate(access, file, write, force=force)
    return Exported(file, "markdown", access.audience, dict(sorted(counts.items())), changed)
