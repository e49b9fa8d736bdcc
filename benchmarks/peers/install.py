"""Installing each program from its registry into a scratch folder, on shared runtimes."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
RUNTIMES = ("python=3.12", "nodejs=22", "pip")
PYPI = {"basic-memory": "basic-memory==0.24.1"}
NPM = {
    "qmd": "@tobilu/qmd@2.8.3",
    "server-memory": "@modelcontextprotocol/server-memory@2026.8.31",
}


def install(scratch: Path, environment: dict[str, str]) -> None:
    """Install what is missing. cdp-index is installed from the checkout every time."""
    runtime, programs = scratch / "runtime", scratch / "programs"
    environment = environment | {"PATH": f"{runtime / 'bin'}:{environment['PATH']}"}

    def run(*command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")

    def pip(folder, *arguments):
        python = runtime / "bin" / "python"
        run(python, "-m", "venv", "--without-pip", folder)
        run(python, "-m", "pip", "--python", folder / "bin" / "python", "install", *arguments)

    def once(folder, version, act):
        done = folder / ".installed"
        if not done.exists() or done.read_text() != version:
            print(f"Installing {folder.name}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            act(folder)
            done.write_text(version)

    if not shutil.which("micromamba"):
        raise SystemExit("The peers need Python 3.12 and Node 22. Install micromamba to get them.")
    create = ("micromamba", "create", "--yes", "--channel", "conda-forge", *RUNTIMES, "--prefix")
    once(runtime, " ".join(RUNTIMES), lambda folder: run(*create, folder))
    for name, pin in PYPI.items():
        once(programs / name, pin, lambda folder, pin=pin: pip(folder, pin))
    npm = (runtime / "bin" / "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
    for name, pin in NPM.items():
        once(programs / name, pin, lambda folder, pin=pin: run(*npm, "--prefix", folder, pin))
    # A change of dependencies starts afresh, so that none that was dropped counts towards the size.
    ours, pins = programs / "cdp-index", CHECKOUT / "constraints.txt"
    wanted = (CHECKOUT / "pyproject.toml").read_text().partition("\n[tool.")[0] + pins.read_text()
    once(ours, wanted, lambda folder: pip(folder, "--constraint", pins, CHECKOUT))
    pip(ours, "--no-deps", "--force-reinstall", CHECKOUT)


def megabytes(folder: Path) -> float:
    """Return the size of the files under `folder`."""
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6
