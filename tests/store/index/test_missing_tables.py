"""Only a missing table of the index's own schema is damage."""

import apsw
import pytest


def generation(kb):
    return kb.sql("SELECT value FROM meta WHERE key = 'generation'").rows


def test_a_table_that_was_never_ours_leaves_the_index_alone(kb):
    before = generation(kb)
    with pytest.raises(apsw.SQLError, match="no such table"):
        kb._index.use(lambda db: db.execute("SELECT * FROM misspelt"))
    assert generation(kb) == before


@pytest.mark.parametrize("table", ["atom_evidence", "files", "item_tags"])
def test_a_lost_table_of_ours_is_rebuilt(kb, table):
    atom = kb.memory.remember("The port is 80.").id
    kb._index.use(lambda db: db.execute(f"DROP TABLE {table}").fetchall())
    assert kb.memory.get(atom).text == "The port is 80."
