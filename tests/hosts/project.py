"""A small repository with a scratch home, connected to one host."""

import shutil
import subprocess
import sysconfig
import tempfile

import pytest
from hosts import sealed
from hosts.model import ANSWER, REFUSAL
from hosts.programs import FILE, PROGRAMS

# Each is in one place only, so a request that holds it shows how it came.
RULE = "Name every branch after a harbour"
CONSTRAINT = "Timetables are kept in UTC"
NOTE = "A fare is a whole number of tokens"
HANDOFF = "Finish the winter timetable"
PASSAGE = "travel free on the lower deck"

FILES = {
    "docs/bicycles.md": f"# Bicycles\n\nBicycles {PASSAGE}.\n",
    "knowledge.json": '{"embedding": {"enabled": false}}\n',
    "Makefile": f"test:\n\tgrep $(FARE) {FILE}\n",
    FILE: "FARE = 4\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class Project:
    """`connect` holds the arguments of that command, if they are not just the host's name."""

    def __init__(self, folder, host, *connect):
        self.repo, home = folder / "repo", folder / "home"
        self.program = PROGRAMS[host](str(self.repo))
        if reason := sealed.missing():
            pytest.skip(reason)
        if not (self.program.path.exists() and shutil.which("node")):
            pytest.skip(f"{host} is not installed. `make hosts` installs it, and needs Node 20.")
        for name in ("bin", "tmp"):
            (folder / name).mkdir()
        (folder / "bin/cdp-index").symlink_to(f"{sysconfig.get_path('scripts')}/cdp-index")
        for name in ("git", "node"):
            (folder / "bin" / name).symlink_to(shutil.which(name))
        self.environment = self.program.environment | {
            "DO_NOT_TRACK": "1",
            "HF_HUB_OFFLINE": "1",
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TMPDIR": str(folder / "tmp"),
        }
        write(home, self.program.files)
        write(home, {".gitconfig": "[user]\nname = tester\nemail = tester@example.com\n"})
        write(self.repo, FILES | {self.program.rules: f"{RULE}.\n"})
        self._fill(connect or [host])

    def _fill(self, connect):
        self.run("git", "init", "--initial-branch=main")
        self.run("cdp-index", "remember", f"{CONSTRAINT}.", "--type", "constraint")
        self.run("cdp-index", "remember", f"{NOTE}.", "--evidence", FILE)
        self.run("cdp-index", "connect", *connect)
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "Start")
        self.run("cdp-index", "build")
        self.run("cdp-index", "work", "handoff", "--goal", HANDOFF)
        if self.program.approve:
            outcome = sealed.run(self.program.approve, self.repo, self.environment)
            assert outcome.code == 0, outcome.output

    def run(self, *command):
        """Run a command that is not a host."""
        options = {"cwd": self.repo, "env": self.environment, "capture_output": True, "text": True}
        done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def session(self, *calls, refuses=False, folder=""):
        """Run the host once, with no terminal, and return the requests that the model got."""
        command = [str(self.program.path), *self.program.arguments, "Carry on."]
        # OpenCode can exit with a lock held there, which its next start would wait a minute for.
        state = {"XDG_STATE_HOME": tempfile.mkdtemp(dir=self.environment["TMPDIR"])}
        outcome = sealed.run(command, self.repo / folder, self.environment | state, calls, refuses)
        assert outcome.code is not None, f"The host did not end:\n{outcome.output}"
        assert (REFUSAL if refuses else ANSWER) in outcome.output, outcome.output
        return outcome.turns
