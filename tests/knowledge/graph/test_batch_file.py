import json
import subprocess
import sys

import pytest

from cdp_index.errors import InputError
from cdp_index.knowledge.graph.batch_file import read_batch


def test_the_command_records_a_batch_from_standard_input(kb):
    lists = {
        "entities": [{"name": "Mailer"}, {"name": "Billing"}],
        "relationships": [{"source": "Billing", "type": "calls", "target": "Mailer"}],
    }
    text = json.dumps(lists, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    command = [sys.executable, "-m", "cdp_index", "graph", "batch", "-"]
    subprocess.run(command, input=text, cwd=kb.root, check=True)

    assert kb.graph.find_relationships("Mailer").total == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n,}", ":2: this is not JSON"),
        ("[]", "Expected `object`"),
        ('{"Entities": []}', "unknown field"),
        ('{"entities": [], "entities": []}', "given twice"),
    ],
)
def test_what_is_not_a_batch_is_refused(tmp_path, text, message):
    (file := tmp_path / "batch.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_batch(file)


def test_source_files_are_parsed_once_with_progress(kb):
    (kb.root / "app.py").write_text("import os\n")
    calls = []
    kb.graph.refresh(lambda *step: calls.append(step))
    assert calls

    calls.clear()
    kb.graph.refresh(lambda *step: calls.append(step))
    assert not calls
