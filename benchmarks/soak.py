"""Commands, hooks, two MCP servers, a sync and git in one repository, while things go wrong.

Usage: python benchmarks/soak.py [--seconds 600]

Linux only. The disk that fills is a small tmpfs, so run it as root or under `unshare -rm`.
"""

import argparse
import errno
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import soak_users as users
from loopback.typeform import TOKEN, Typeform, trust
from soak_checks import check

from cdp_index.errors import CdpIndexError

DISK = "size=200m"


def kill(team):
    """Kill a process that is past its imports. Most must finish, however slow the machine is."""
    if team.counts["kills"] * 4 > team.counts["commands"] + team.counts["hooks"]:
        return
    for child in list(team.running):
        # A server has the index open all its life, and should live to be hurt in other ways too.
        if random.random() < (0.003 if "serve" in child.args else 0.3) and has_index_open(child):
            team.kill(child)


def has_index_open(child):
    with suppress(OSError):
        files = Path(f"/proc/{child.pid}/fd").iterdir()
        return any("knowledge.sqlite" in os.readlink(file) for file in files)
    return False


def fill_disk(team):
    """Take all the room for a while, or all but a little, so that writes fail part-way."""
    ballast = team.root.parent / "ballast"
    with team.git_turn, ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(max(0, file.tell() - random.choice([0, 0, 4096, 50_000, 300_000])))
        time.sleep(random.uniform(1, 4))
        file.truncate(0)
    team.counts["full disks"] += 1


def truncate_index(team):
    file = team.root / ".cdp-index" / random.choice(["knowledge.sqlite", "knowledge.sqlite-wal"])
    with suppress(FileNotFoundError):
        os.truncate(file, random.choice([0, random.randint(0, file.stat().st_size)]))
        team.counts["truncations"] += 1


def delete_index(team):
    folder = team.root / ".cdp-index"
    if random.random() < 0.5:
        shutil.rmtree(folder, ignore_errors=True)
    else:
        (folder / "knowledge.sqlite").unlink(missing_ok=True)
    team.counts["deletions"] += 1


# Kills go on in every round. Those without a deletion let a wrong row last until the check.
ROUNDS = [
    [],
    [fill_disk],
    [truncate_index],
    [delete_index],
    [fill_disk, truncate_index, delete_index],
]


def run_round(team, servers, harms, seconds):
    """Let every user and every harm act again and again, each with its own longest pause."""
    stop = threading.Event()

    def repeat(act, pause):
        while not stop.wait(random.uniform(0, pause)):
            try:
                act(team)
            except Exception as error:
                team.fault("the soak itself", repr(error))
                raise

    acts = [(users.person, 0.1), (users.person, 0.1), (users.host, 0.5), (users.syncer, 1)]
    acts += [(partial(users.agent, server=server), 0.3) for server in servers]
    acts += [(users.developer, 3), (kill, 0.3), *((harm, 8) for harm in harms)]
    team.excused = {"storage", "busy"} if harms else set()
    threads = [threading.Thread(target=repeat, args=act) for act in acts]
    for thread in threads:
        thread.start()
    try:
        time.sleep(seconds)
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    team.excused = set()


def join_branches(team):
    """Bring all that was written into one tree. Conflict markers stay, for readers to bear."""
    assert team.commit() and team.git("checkout", "main")
    team.git("merge", "--no-edit", "side")
    assert team.commit()
    rebase(team)
    move_project(team)
    assert team.commit() and team.git("branch", "--force", "side")


def rebase(team):
    """Give the newest commits other ids. The users pause, as an abort would undo their writes."""
    assert team.commit()
    for base in ("HEAD~3", "HEAD~1"):
        if team.git("rebase", "--force-rebase", "--rebase-merges", base):
            team.counts["rebases"] += 1
            return
        team.git("rebase", "--abort")


def move_project(team):
    team.counts["project moves"] += 1
    moved = f"apps/app-{team.counts['project moves']}"
    assert team.git("mv", team.project, moved)
    team.project = moved


@contextmanager
def small_disk(folder):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", DISK, "tmpfs", folder]).returncode:
        sys.exit("The soak needs to mount a tmpfs. Try `unshare -rm make soak`.")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def set_up(scratch, disk, typeform):
    """Make a repository, and a home of its own. The model is used if it has been downloaded."""
    hub = Path(os.environ.get("HF_HOME") or Path.home() / ".cache/huggingface") / "hub"
    os.environ.setdefault("HF_HUB_CACHE", str(hub))
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_", "CDP_INDEX_"))]:
        del os.environ[name]
    os.environ.update(HOME=str(scratch), HF_HUB_OFFLINE="1", TYPEFORM_ACCESS_TOKEN=TOKEN)
    (scratch / ".gitconfig").write_text("[user]\nname=soak\nemail=soak@example.com\n[gc]\nauto=0\n")
    team = users.Team(disk / "repo", typeform)
    for _ in range(200):
        users.edit(team)
    (team.root / "knowledge.json").write_text(typeform.settings())
    (team.root / team.project).mkdir(parents=True)
    (team.root / team.project / "knowledge.json").write_text('{"version": 1}')
    assert team.git("init", "--initial-branch=main") and team.commit()
    assert team.git("branch", "side")
    # Git would add the index, were it to look just as a deletion takes the folder's .gitignore.
    (team.root / ".git/info/exclude").write_text(".cdp-index/\n")
    trust(team.root)
    return team


def soak(team, servers, scratch, seconds, round_seconds):
    for _, harms in zip(range(-(-seconds // round_seconds)), cycle(ROUNDS)):
        run_round(team, servers, harms, round_seconds)
        join_branches(team)
        try:
            check(team, servers, scratch / "rebuilt")
        except CdpIndexError as error:
            team.fault("no recovery", error)
            return
        team.counts["checks"] += 1
        names = ", ".join(harm.__name__ for harm in [kill, *harms])
        print(f"{names}: {len(team.atoms)} atoms, {len(team.faults)} faults", flush=True)
    # What is left for a person: the merges' conflict markers, and the hooks' log of failures.
    if not team.cli("doctor", "--fix"):
        child = team.start("doctor")
        team.fault("doctor", child.communicate()[0])
    check(team, servers, scratch / "rebuilt")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=600, help="of load, without the checks")
    parser.add_argument("--round", type=int, default=30, help="seconds between two checks")
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    with (
        tempfile.TemporaryDirectory() as name,
        small_disk((scratch := Path(name).resolve()) / "disk") as disk,
        Typeform() as typeform,
    ):
        team = set_up(scratch, disk, typeform)
        servers = [users.Server(team, scratch / f"server-{n}.log") for n in (1, 2)]
        try:
            soak(team, servers, scratch, given.seconds, given.round)
        finally:
            for server in servers:
                server.close()
    for kind in ("atoms", "entities", "tasks", "responses", "forgotten"):
        team.counts[f"acknowledged {kind}"] = len(getattr(team, kind))
    for name, number in sorted(team.counts.items()):
        print(f"{number:8,}  {name}")
    sys.exit(f"Faults: {len(team.faults)} ({', '.join(set(team.faults))})" if team.faults else 0)


if __name__ == "__main__":
    main()
