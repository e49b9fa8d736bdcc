"""Each table of the index has one owner, and other folders reach it through that owner's code."""

import ast
import re
from pathlib import Path

import cdp_index

SOURCE = Path(cdp_index.__file__).parent
OWNERS = {
    "store/index": """
        meta projects sources files companions problems events snapshot_lines sync_cursors
        ingestion_runs knowledge_items passages item_tags held_back_items knowledge_items_fts
        passages_fts code_fts code_passages_fts commits_fts
    """,
    "store/vectors": "vector_outbox item_vectors sync_failures",
    "knowledge/documents": "documents links sidecar_fields",
    "knowledge/code": "code_files code_symbols code_imports",
    "knowledge/history": "commits commits_read commit_paths revert_claims path_dates",
    "knowledge/memory": "atoms atom_claims atom_truces atom_evidence atom_names evidence_paths",
    "knowledge/graph": """
        entities entity_names entity_dependents entity_fates edges hyperedges hyperedge_members
        observations dropped_items graph_quotes graph_due graph_keys graph_wants graph_claims
        graph_names
    """,
    "knowledge/feedback": "feedback_items feedback_answers attachments",
    "knowledge/analytics": "metric_observations",
    "sharing": "published_units",
}
READ_BY_ALL = """
    knowledge_items passages item_tags projects held_back_items path_dates problems events
    knowledge_items_fts passages_fts code_fts code_passages_fts commits_fts
""".split()  # noqa: SIM905
# These read what they project, and write copies that have the same table names.
COPIERS = ("sharing/", "providers/d1/")

OWNER_OF = {table: folder for folder, tables in OWNERS.items() for table in tables.split()}
USE = re.compile(r"\b(DELETE\s+FROM|INTO|UPDATE(?:\s+OR\s+\w+)?|FROM|JOIN)\s+(\w+)")


def trespasses(path, code):
    """Yield each use, in the strings of `code`, of a table that the file at `path` may not make."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            for verb, table in USE.findall(node.value):
                owner = OWNER_OF.get(table)
                is_open = verb in ("FROM", "JOIN") and table in READ_BY_ALL
                if owner and not is_open and not path.startswith((f"{owner}/", *COPIERS)):
                    yield f"{path}:{node.lineno}: {verb} {table}, which belongs to {owner}"


def test_every_table_has_one_owner():
    schema = "".join(file.read_text() for file in SOURCE.glob("store/index/migrations/*.sql"))
    tables = re.findall(r"CREATE (?:VIRTUAL )?(?:TABLE|VIEW) (?:IF NOT EXISTS )?(\w+)", schema)

    assert sorted(" ".join(OWNERS.values()).split()) == sorted(tables)


def test_sql_stays_with_the_owner_of_its_tables():
    found = [
        trespass
        for file in sorted(SOURCE.rglob("*.py"))
        for trespass in trespasses(file.relative_to(SOURCE).as_posix(), file.read_text("utf-8"))
    ]

    assert not found, "\n".join(found)


def test_the_scan_tells_reading_from_writing():
    def allowed(path, sql):
        return not list(trespasses(path, f"db.execute(f'{sql} {{condition}}')"))

    assert allowed("upkeep/a.py", "SELECT 1 FROM passages")
    assert not allowed("upkeep/a.py", "DELETE FROM passages")
    assert not allowed("upkeep/a.py", "SELECT 1 FROM passages JOIN atoms")
    assert allowed("knowledge/memory/a.py", "UPDATE atoms")
