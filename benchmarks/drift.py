"""Replay scripted changes to code, and score which atoms `memory drift` lists.

    python benchmarks/drift.py [FOLDER]

FOLDER holds real Python files, such as the standard library, to change and to reformat.
"""

import ast
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import drift_cases
import drift_later

import cdp_index


def git(root, *arguments):
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def put(root, old, new):
    """Turn the files `old` into the files `new`."""
    for path in old.keys() - new.keys():
        (root / path).unlink()
    for path, text in new.items():
        if old.get(path) != text:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(text.encode())


def replay(root, cases):
    """Yield each case, and whether its atom was flagged. Every other change is committed."""
    git(root, "init")
    files = {}
    with cdp_index.open(root) as kb:
        for number, case in enumerate(cases):
            assert case.after != case.before, case.name
            put(root, files, case.before)
            wrote = kb.memory.remember(case.statement, evidence=case.evidence)
            assert not wrote.warnings, (case.name, wrote.warnings)
            assert kb.memory.get(wrote.id).freshness == "fresh", case.name
            put(root, case.before, files := case.after)
            if number % 2:
                git(root, "add", "--all")
                git(root, "commit", "--message", "Change")
            yield case, bool(kb.memory.drift(explain=False))
            kb.memory.retire(wrote.id)


def score(title, cases):
    with tempfile.TemporaryDirectory() as scratch:
        results = list(replay(Path(scratch), cases))
    caught = sum(case.drifts and flagged for case, flagged in results)
    drifts, flags = sum(case.drifts for case, _ in results), sum(f for _, f in results)
    print(
        f"{title}: {len(results)} changes, {drifts} of them drift;"
        f" precision {caught / flags:.3f}, recall {caught / drifts:.3f}"
    )
    for case, flagged in results:
        if flagged != case.drifts:
            print(f"  {'false alarm' if flagged else 'missed'}: {case.name}", flush=True)


def reformat(folder):
    """Cite every top-level function of some real files, and run a real formatter over them."""
    with tempfile.TemporaryDirectory() as scratch, cdp_index.open(scratch) as kb:
        git(scratch, "init")
        lines = []
        for file in sorted(folder.glob("*.py"))[:25]:
            shutil.copy(file, scratch)
            tree = ast.parse(file.read_bytes())
            names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
            targets = [f"{file.name}#{name}" for name in sorted(names)]
            lines += [{"text": f"See {target}", "evidence": target} for target in targets]
        kb.memory.import_(lines)
        subprocess.run(
            [sys.executable, "-m", "ruff", "format", "-q", "--isolated", scratch], check=True
        )
        found = kb.memory.drift()
    print(f"ruff format: {len(found)} false alarms among {len(lines)} functions")
    for each in found:
        print(f"  {each.evidence}")


if __name__ == "__main__":
    score("First set", list(drift_cases.cases()))
    score("Second set", list(drift_later.second()))
    score("Third set", list(drift_later.third()))
    if sys.argv[1:]:
        score("Real files", list(drift_later.real(Path(sys.argv[1]))))
        reformat(Path(sys.argv[1]))
