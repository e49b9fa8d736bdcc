"""The tutorial, typed into a real shell from its first line to its last."""

import os
import re
import shlex
import subprocess
import sysconfig
from urllib.request import HTTPCookieProcessor, build_opener

from docs.pages import ROOT, TUTORIAL, blocks, masked, transcript

DONE = "-- next command --"


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("BROWSER", "true")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "reader")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "reader@example.com")
    *steps, (view, _) = [step for _, text in blocks(TUTORIAL) for step in transcript(text)]
    script = "".join(f"{typed} || exit\necho '{DONE}'\n" for typed, _ in steps) + "pwd"

    ran = subprocess.run(["sh", "-c", script], cwd=ROOT, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    *outputs, shop = ran.stdout.split(f"{DONE}\n")
    for (typed, shown), printed in zip(steps, outputs, strict=True):
        for line in shown:
            assert masked(line) in masked(printed), f"{typed}\n{printed}"
    assert "Run the job queue on Postgres" in searched_in_viewer(view, shop.strip(), "queue")


def searched_in_viewer(typed, folder, word):
    command = [*shlex.split(typed), "--port", "0"]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as viewer:
        try:
            addresses = (re.search(r"(http://127\.0\.0\.1:\d+)\S*", line) for line in viewer.stdout)
            address, browser = next(filter(None, addresses)), build_opener(HTTPCookieProcessor())
            browser.open(address[0], timeout=30).close()
            with browser.open(f"{address[1]}/search?q={word}", timeout=30) as page:
                return re.sub("<.*?>", "", page.read().decode())
        finally:
            viewer.terminate()
