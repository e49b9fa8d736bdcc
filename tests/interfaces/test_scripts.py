import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "scripts"


def run(script, *arguments, **options):
    line = [sys.executable, SCRIPTS / script, *arguments]
    return subprocess.run(line, capture_output=True, text=True, **options)


def test_generated_docs_are_current():
    done = run("generate_docs.py", "--check")

    assert done.returncode == 0, done.stderr


def test_the_demo_works_offline(tmp_path):
    done = run("demo.py", env=os.environ | {"TMPDIR": str(tmp_path)})

    assert done.returncode == 0, done.stderr
    assert done.stdout.index("0002-postgres-job-queue.md:") < done.stdout.index("[superseded]")
    answers = {part.partition("\n")[0]: part for part in done.stdout.split("\n# ")}
    assert "thermal printers" in answers["A comment answers."]
    assert "Norway" in answers["So does a commit."] and "Norway" in answers["Ask about one line."]
    assert "labels.py" in answers["A task is told which files to start from."]
    for scene in ("disputed by", "needs_review", "charged twice", "mean per week"):
        assert scene in done.stdout
