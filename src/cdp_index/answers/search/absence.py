"""Why a search or `show` found nothing, where the cause is not the words or the name."""

import posixpath
import re

from cdp_index.answers.search.results import Filters
from cdp_index.answers.search.scope import ITEM_DATE
from cdp_index.errors import NotFoundError
from cdp_index.store.index.items import as_json
from cdp_index.store.index.kinds import CODE, COMMIT, KINDS
from cdp_index.store.index.scan import indexed_paths
from cdp_index.store.index.view import View
from cdp_index.store.records.audiences import readable_by
from cdp_index.store.repo.projects import Projects
from cdp_index.store.repo.root import Repository

# That such a file exists may itself be private.
_GUARDED = ("excluded", "sensitive", "sidecar", "records")


def unknown_kinds(filters: Filters) -> list[str]:
    """Name the kinds that were asked for and do not exist."""
    names = ", ".join(repr(kind[:40]) for kind in filters.kinds if kind.lower() not in KINDS)
    return [f"There is no kind {names}. The kinds are {', '.join(KINDS)}."] if names else []


def about_dates(view: View, filters: Filters) -> list[str]:
    """Say what `since` and `until` did to a search that found nothing."""
    if filters.since and filters.until and filters.since > filters.until:
        return ["`since` is later than `until`, so no date lies between them."]
    if not (filters.since or filters.until):
        return []
    undated = view.db.execute(
        f"""
        SELECT count(*) FROM knowledge_items AS item
        WHERE kind IN (SELECT lower(value) FROM json_each(:kinds)) AND {view.in_scope("item")}
          AND {ITEM_DATE} IS NULL
        """,
        {"kinds": as_json(filters.kinds or list(KINDS))},
    ).get
    notice = (
        f"`since` and `until` leave out items with no date ({undated:,} here). A file that states"
        " none is dated by its last commit, which a shallow clone may lack."
    )
    return [notice] if undated else []


def about_sources(view: View, projects: Projects, filters: Filters) -> list[str]:
    """Say that code or history was not there to be searched."""
    kinds = {kind.lower() for kind in filters.kinds}
    searched = [each for each in projects.all if not view.projects or each.slug in view.projects]
    notices = []
    if CODE.name in kinds and (off := [each for each in searched if not each.settings.index.code]):
        where = "" if len(off) == len(searched) else " for some projects"
        notices.append(f"Code is not searched{where}: `index.code` is off in knowledge.json.")
    if COMMIT.name in kinds and not projects.root.settings.index.history:
        notices.append("Commits are not searched: `index.history` is off in knowledge.json.")
    if not kinds or COMMIT.name in kinds or filters.since or filters.until:
        rows = view.db.execute(
            "SELECT message, hint FROM problems WHERE path = '.git' AND code != 'not_utf8'"
        )
        notices += (f"{message} {hint}" for message, hint in rows)
    return notices


def passed_over(
    view: View, repo: Repository, projects: Projects, reference: str, base: str
) -> NotFoundError | None:
    """Return the error for a reference to a file that is there, but was not indexed."""
    from cdp_index.knowledge.code.reasons import why_passed_over
    from cdp_index.knowledge.code.screen import Screen
    from cdp_index.knowledge.code.sources import list_own_files

    name = re.sub(r":\d+(?:[-–]\d*)?$", "", reference.strip().replace("\\", "/"))
    paths = [posixpath.normpath(posixpath.join(folder, name)) for folder in (base, "")]
    for path in sorted(list_own_files(repo, paths.__contains__), key=paths.index):
        owner = projects.owner(path)
        # A file that was read is either not for this reader, or among the problems.
        is_read = path in indexed_paths(view.db)
        if is_read or (owner and owner.settings.visibility not in readable_by(view.audience)):
            continue
        reason = why_passed_over(repo, Screen(repo, projects), owner, path)
        if reason and (reason not in _GUARDED or view.audience == "private"):
            return NotFoundError(
                f"{path} exists, but was passed over ({reason}).",
                "Open the file itself. `cdp-index status` counts what is not searched.",
            )
    return None
