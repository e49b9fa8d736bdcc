"""The GitHub Action's own scripts, on a checkout made as actions/checkout makes one."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pyromark
import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
ACTION = YAML(typ="safe").load(ROOT / "action.yml")
OLD = "Invoices are rendered by wkhtmltopdf in the billing worker."
NEW = "Dropped wkhtmltopdf: the billing worker renders invoices in Typst."
MARKUP = "<img src=x> | ![a](b) \\| `c` WWW.example.com @team\n# Heading\n::error::x"


@pytest.fixture
def action(repo, tmp_path_factory):
    """Return a function that runs the steps after the installation on `repo`'s HEAD, at depth 1."""
    temp = tmp_path_factory.mktemp("runner")
    checkout, summary = temp / "checkout", temp / "summary.md"
    (temp / "cdp-index").symlink_to(sys.prefix)

    def run(**given):
        repo.git("clone", "--depth=1", repo.path.as_uri(), str(checkout))
        inputs = {"base": "main", "check-arguments": ""} | given
        done = {}
        for step in ACTION["runs"]["steps"][2:]:
            env = {name: re.sub(r"\$\{\{ inputs\.(\S+) }}", lambda m: inputs[m[1]], value)
                   for name, value in step["env"].items()}  # fmt: skip
            env |= {"RUNNER_TEMP": str(temp), "GITHUB_STEP_SUMMARY": str(summary)}
            done[step["id"]] = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=checkout, env=os.environ | env, capture_output=True, text=True,
            )  # fmt: skip
        assert done["review"].returncode == 0, done["review"].stderr
        return summary.read_text(), done

    return run


def test_a_pull_request_gets_its_diff_pairs_conflicts_and_drift(repo, kb, action):
    repo.write("net.py", "TIMEOUT = 30\n")
    kb.memory.remember("TIMEOUT is 30 seconds.", evidence="net.py#TIMEOUT")
    old = kb.memory.remember(OLD)
    kb.memory.remember("The port is 8080")
    kb.memory.remember("The port is 9090")
    repo.commit()
    repo.git("switch", "--create", "work")
    new = kb.memory.remember(f"{NEW} {MARKUP}")
    repo.write("net.py", 'TIMEOUT = "``` <img src=x>"\n')
    repo.write("plan.md", "---\nvisibility: private\n---\n[a](zebra.md)\n")
    repo.commit("Wait <b>longer</b>")
    repo.git("switch", "main")
    kb.memory.remember("Tea is at four.")
    repo.commit()
    repo.git("switch", "work")

    summary, done = action()

    page = pyromark.html(summary, options=pyromark.Options.ENABLE_TABLES)
    assert re.findall("<h3>(.*)</h3>", page) == [
        "Added",
        "Not yet judged",
        "Open conflicts",
        "Drift",
    ]
    assert f"<td><code>cdp-index memory resolve {new.id} {old.id}</code></td>" in page
    assert "no longer has 30" in page and "Wait" not in page
    assert not re.search("<(img|a|b|h1)[ >]|Tea is", page)
    assert done["check"].returncode == 0
    assert "zebra" not in summary + done["check"].stdout


@pytest.mark.parametrize("base", ["", "gone; touch x"])
def test_without_a_base_there_is_still_a_summary_and_a_check(repo, kb, action, base):
    kb.memory.remember("The port is 8080")
    kb.memory.remember("The port is 9090")
    repo.commit()

    summary, done = action(base=base, **{"check-arguments": "--conflicts"})

    assert "No base was compared" in summary and "The port is 9090" in summary
    assert ("::warning::" in done["review"].stdout) == bool(base)
    assert done["check"].returncode == 1 and done["check"].stdout.startswith("::error ")


def test_a_review_has_nothing_private_and_pairs_fail_no_check(repo, kb):
    repo.commit()
    kb.memory.remember(OLD)
    kb.memory.remember(NEW)
    kb.memory.remember(f"{NEW} Zebra.", visibility="private")

    for form in ([], ["--markdown"], ["--json"]):
        said = repo.run("memory", "review", "main", *form).stdout
        assert "memory resolve" in said and "Zebra" not in said
    done = repo.run("memory", "conflicts", "--suggest", "--check")
    assert done.returncode == 0 and "memory resolve" in done.stdout


def test_a_long_review_fits_a_summary(repo, kb):
    repo.commit()
    kb.memory.import_({"text": f"n{n} " + "@ " * 900} for n in range(130))

    summary = repo.run("memory", "review", "main", "--markdown").stdout

    assert len(summary.encode()) < 2**20 and "more did not fit" in summary


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflow_and_the_action_pass_actionlint(repo):
    workflow = (ROOT / "examples" / "review-memory.yml").read_text()
    repo.write("action.yml", (ROOT / "action.yml").read_text())
    repo.write(".github/workflows/copied.yml", workflow)
    repo.write(".github/workflows/local.yml", workflow.replace("OWNER/cdp-index@COMMIT", "./"))
    done = subprocess.run(["actionlint"], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
