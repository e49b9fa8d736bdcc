"""`report`: Markdown about feedback, analytics and decisions, read from the projection alone."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cdp_index.answers.search.query import STOP_WORDS
from cdp_index.errors import UsageError
from cdp_index.knowledge.documents.loader import GENERATED_MARK
from cdp_index.knowledge.feedback.reading import Selection
from cdp_index.knowledge.feedback.themes import Themes, embed_backlog, find_themes
from cdp_index.sharing import sections
from cdp_index.sharing.database import projected
from cdp_index.sharing.dates import Dates
from cdp_index.sharing.export import counted, outward
from cdp_index.sharing.feedback_section import feedback
from cdp_index.sharing.output import generate
from cdp_index.sharing.projection import METRIC, project
from cdp_index.store.index.access import Access
from cdp_index.store.index.kinds import DOCUMENT, FEEDBACK, MEMORY, kind_of
from cdp_index.store.index.view import View
from cdp_index.store.records.results import Exported
from cdp_index.store.vectors.facade import Vectors

# The kinds that each subject reads.
SUBJECTS = {
    "feedback": (FEEDBACK.name,),
    "analytics": (METRIC,),
    "decisions": (DOCUMENT.name, MEMORY.name),
}


def report(
    access: Access,
    vectors: Vectors,
    file: Path,
    subjects: Sequence[str],
    audience: str,
    dates: Dates,
    *,
    full: bool,
    force: bool,
) -> Exported:
    """Write a section for each of `subjects`, or for all, to `file`."""
    if unknown := sorted(set(subjects) - SUBJECTS.keys()):
        raise UsageError(f"There is no report on {unknown[0]!r}.", f"Use: {', '.join(SUBJECTS)}.")
    if file.suffix.lower() not in (".md", ".markdown"):
        raise UsageError(f"{file.name} is no name for Markdown.", "End it with .md.")
    access = outward(access, audience)
    chosen = [name for name in SUBJECTS if name in subjects or not subjects]
    counts: Counter[str] = Counter()

    def text(view: View) -> bytes:
        def group(selection: Selection) -> Themes:
            # A projection has no vectors. It names the responses, and the index groups those.
            return find_themes(view, vectors, selection, None, STOP_WORDS)

        kinds = [kind for name in chosen for kind in SUBJECTS[name]]
        # Of documents and atoms, only decisions are reported.
        units = (
            unit
            for unit in project(view, access.index.projects(view.db), kinds)
            if not kind_of(unit.row.get("kind", METRIC)).is_note or unit.row["type"] == "decision"
        )
        blocks = [
            f"{GENERATED_MARK} Edits will be lost. -->",
            "# Knowledge report",
            f"{dates}. Audience: {view.audience}.",
        ]
        with projected(view.audience, counted(units, counts)) as db:
            copy = View(db, view.audience)
            written = {
                "feedback": feedback(copy, dates, full, group),
                "analytics": sections.analytics(copy, dates, full),
                "decisions": sections.decisions(copy, dates),
            }
            blocks += (block for name in chosen for block in written[name])
        return ("\n\n".join(blocks) + "\n").encode()

    def write(draft: Path) -> None:
        prepare = partial(embed_backlog, vectors) if "feedback" in chosen else None
        draft.write_bytes(access.read(text, prepare))

    changed = generate(access, file, write, force=force)
    return Exported(file, "markdown", access.audience, dict(sorted(counts.items())), changed)
