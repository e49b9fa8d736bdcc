"""The allow-list: every table and column that may leave the index, and how each is read.

A column that is not named here never leaves, whatever a migration adds. In the SQL, `item` is the
owning row of `knowledge_items`, `:team` is false for the public, and `{visible}` is the
condition that the audience may read the row `other` of `knowledge_items`; `{at_level}` asks the
same of its visibility alone. `:successors` lists the paths of the readable documents that supersede
another. A trait of `Kind` in braces, such as `{is_file}`, lists the kinds that have it.
"""

from collections.abc import Mapping

import msgspec


class Table(msgspec.Struct, frozen=True, kw_only=True):
    """A table's allowed columns. Each is copied as it is, unless `derived` gives its SQL."""

    name: str
    columns: tuple[str, ...]
    derived: Mapping[str, str] = {}
    # The columns that tell the rows apart: within one item, if the table is a part.
    key: tuple[str, ...] = ()
    where: str = "TRUE"
    # A part's column that names its item. `item_num` never leaves: the unit's id stands for it.
    owner: str = ""
    # What only search needs. Files for people and other programs leave these out.
    search_only: tuple[str, ...] = ()


def _for_team(column: str, otherwise: str = "NULL") -> str:
    return f"iif(:team, {column}, {otherwise})"


def _readable(condition: str) -> str:
    return f"EXISTS (SELECT 1 FROM knowledge_items AS other WHERE {condition} AND {{visible}})"


def _listed(field: str, condition: str) -> str:
    return f"""json((
        SELECT nullif(json_group_array(entry.value), '[]')
        FROM json_each(item.payload_json, '$.{field}') AS entry WHERE {condition}
    ))"""


_READABLE_ID = _readable("other.id = entry.value")
# Evidence may cite an item by its id, and a document by its path.
_READABLE_EVIDENCE = f""":team AND iif(
    entry.value ->> 'kind' = 'item',
    {_readable("other.id = entry.value ->> 'target'")},
    entry.value ->> 'target' NOT IN (
        SELECT other.path FROM knowledge_items AS other
        WHERE other.kind IN {{is_prose}} AND NOT {{at_level}}
    )
)"""
# A commit names the files that it changed, of which some may be for fewer readers than it is.
_READABLE_PATH = """entry.value NOT IN (
    SELECT other.path FROM knowledge_items AS other
    WHERE other.kind IN {is_file} AND NOT {at_level}
)"""
# json_patch leaves out the fields that are null.
_PAYLOAD = f"""iif(item.payload_json = '{{}}', item.payload_json, json_patch(
    json_object(), json_object(
        'note', {_for_team("item.payload_json ->> 'note'")},
        'reasoning', {_for_team("item.payload_json ->> 'reasoning'")},
        'alternatives', {_listed("alternatives", ":team")},
        'evidence', {_listed("evidence", _READABLE_EVIDENCE)},
        'confirmed_at', item.payload_json ->> 'confirmed_at',
        'supersedes', {_listed("supersedes", _READABLE_ID)},
        'superseded_by', {_listed("superseded_by", _READABLE_ID)},
        'origins', {_listed("origins", _READABLE_ID)},
        'sources', {_listed("sources", _READABLE_ID)},
        'author', {_for_team("item.payload_json ->> 'author'")},
        'paths', {_listed("paths", f":team AND {_READABLE_PATH}")}
    )
))"""

PROJECTS = Table(
    name="projects",
    columns=("id", "slug", "title", "status", "path"),
    # Without a title of its own, the root project is named after this clone's folder.
    derived={"title": "iif(projects.path = '', :root_title, projects.title)"},
    key=("id",),
)
SOURCES = Table(
    name="sources",
    columns=("id", "project_id", "provider", "external_id", "record_type", "visibility"),
    # A form's id is its address. The stored visibility follows the newest line, hidden or not.
    derived={"external_id": _for_team("sources.external_id"), "visibility": ":audience"},
    key=("id",),
)
ITEMS = Table(
    name="knowledge_items",
    columns=(
        "id", "project_id", "source_id", "kind", "type", "external_id", "status", "visibility",
        "redaction_state", "path", "line", "occurred_at", "updated_at", "title", "body",
        "keywords", "payload_json",
    ),
    derived={
        "external_id": _for_team("item.external_id"),
        # A response's line counts its hidden neighbours, and moves at every sync.
        "line": "iif(item.kind IN {is_response}, NULL, item.line)",
        # A file's may be its file's mtime, and an atom's the time of a private verdict.
        # An export, which can be projected again, has no events and already holds the safe time.
        "updated_at": """CASE
            WHEN item.kind IN {is_file} THEN coalesce(item.occurred_at, '')
            WHEN item.kind IN {is_statement} THEN coalesce((
                SELECT max(event_json ->> 'at') FROM events
                WHERE subject = item.id AND NOT is_private
            ), item.updated_at)
            ELSE item.updated_at END""",
        # An atom's keywords hold its reasoning. A document's end with its sidecars' values.
        # A commit's may name any file that it changed.
        "keywords": """CASE
            WHEN item.kind IN {is_commit} THEN ''
            WHEN item.kind IN {is_prose}
                THEN substr(item.keywords, 1, instr(item.keywords || char(12), char(12)) - 1)
            WHEN item.kind IN {is_statement} AND NOT :team THEN coalesce((
                SELECT group_concat(tag, ' ' ORDER BY tag) FROM item_tags WHERE item_num = item.num
            ), '')
            ELSE item.keywords END""",
        "payload_json": _PAYLOAD,
    },
    key=("id",),
    # A response that its provider no longer has was probably withdrawn.
    where="""(
        :team OR item.kind NOT IN {is_response}
        OR (item.redaction_state = 'reviewed' AND item.status = 'active')
    )""",
    search_only=("keywords",),
)  # fmt: skip
OBSERVATIONS = Table(
    name="metric_observations",
    columns=(
        "id", "project_id", "source_id", "metric_name", "period_start", "period_end",
        "numeric_value", "text_value", "unit", "dimensions_json", "time_zone", "query_hash",
        "observed_at", "visibility", "additive",
    ),
    key=("id",),
)  # fmt: skip

# The parts of an item. A table comes after those that it refers to.
PARTS = (
    Table(
        name="item_tags",
        owner="item_num",
        columns=("tag",),
        key=("tag",),
        # A response's tags are the team's triage.
        where="(:team OR item.kind NOT IN {is_response})",
    ),
    Table(
        name="passages",
        owner="item_num",
        columns=("ordinal", "line", "end_line", "heading", "text"),
        key=("ordinal",),
        search_only=("ordinal", "line", "end_line", "heading", "text"),
    ),
    Table(
        name="documents",
        owner="item_id",
        columns=("superseded_by", "header", "frontmatter_json"),
        derived={
            "superseded_by": """iif(documents.superseded_by IN (
                SELECT value FROM json_each(:successors)
            ), documents.superseded_by, NULL)""",
            # Frontmatter names authors and owners. Blank lines keep the line numbers true.
            "header": _for_team(
                "documents.header", "replace(hex(zeroblob(item.line - 1)), '00', char(10))"
            ),
            "frontmatter_json": _for_team("documents.frontmatter_json", "json_object()"),
        },
        search_only=("header",),
    ),
    Table(
        name="atoms",
        owner="item_id",
        columns=(
            "key", "provenance", "confidence", "created_by", "created_at", "ended_at", "standing",
            "wording",
        ),
        derived={"created_by": _for_team("atoms.created_by", "''")},
        search_only=("ended_at", "standing", "wording"),
    ),
    Table(
        name="atom_claims",
        owner="item_id",
        columns=("topic", "value", "ended_at", "standing"),
        key=("topic",),
        search_only=("topic", "value", "ended_at", "standing"),
    ),
    Table(
        name="atom_truces",
        owner="item_id",
        columns=("other_id", "at"),
        key=("other_id",),
        where=_readable("other.id = atom_truces.other_id"),
        search_only=("other_id", "at"),
    ),
    Table(
        name="feedback_items",
        owner="item_id",
        columns=(
            "rating", "feedback_type", "area", "landed_at", "submitted_at", "sentiment",
            "severity", "triage_status", "score", "scale_low", "scale_high",
        ),
        derived={"landed_at": _for_team("feedback_items.landed_at")},
    ),
    Table(
        name="feedback_answers",
        owner="feedback_item_id",
        columns=(
            "id", "field_id", "field_ref", "field_type", "question", "answer_type", "answer_text",
            "answer_json", "ordinal",
        ),
        key=("ordinal", "field_id"),
    ),
    Table(
        name="attachments",
        owner="item_id",
        columns=(
            "id", "local_path", "media_type", "byte_size", "sha256", "visibility",
            "redaction_state",
        ),
        key=("id",),
        where="""attachments.redaction_state = 'reviewed'
            AND attachments.visibility IN ('public', :audience)""",
    ),
)  # fmt: skip

TABLES = {table.name: table for table in (PROJECTS, SOURCES, ITEMS, *PARTS, OBSERVATIONS)}
