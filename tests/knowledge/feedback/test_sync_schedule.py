import shutil
import subprocess
from pathlib import Path

import pytest

WORKFLOW = Path(__file__).parents[3] / "examples" / "sync-feedback.yml"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflow_passes_actionlint():
    done = subprocess.run(["actionlint", WORKFLOW], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
