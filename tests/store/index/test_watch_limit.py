"""Past the system's limit on watches, reads are fresh and do not keep trying."""

import errno
import sys

# Other systems have no watches, and CI allows no skipped test.
__test__ = sys.platform == "linux"


def test_reads_try_once_and_give_their_watches_back(repo, kb, monkeypatch):
    from inotify_simple import INotify

    queues = []

    def refuse(queue, _path, _mask):
        queues.append(queue)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(INotify, "add_watch", refuse)
    for number in range(1, 6):
        repo.write(f"{number}/a.md", f"# Zebra {number}\n")
        assert len(kb.search("zebra").hits) == number

    assert [queue.closed for queue in queues] == [True]
