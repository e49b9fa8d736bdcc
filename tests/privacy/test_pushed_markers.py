"""A server's push carries no private marker. It has one audience, so is not among WAYS_OUT."""

from planted import INTERNAL, found_in
from planted import planted as planted


def test_a_push_holds_the_teams_records_and_no_private_marker(planted, make_repo):
    repo, remote = planted.repo, make_repo("remote.git", git=False)
    remote.git("init", "--bare", "--initial-branch=main")
    # With no history, every planted file waits in the working tree.
    repo.git("update-ref", "-d", "HEAD")
    repo.git("read-tree", "--empty")
    repo.git("commit", "--allow-empty", "--message", "Start")
    repo.git("remote", "add", "origin", str(remote.path))
    repo.git("push", "origin", "main")

    assert planted.kb.unstable.pusher("main").push().error is None

    sent = remote.git("log", "--patch", "-1", "main").encode()
    assert found_in(sent, planted.private) == set()
    assert found_in(sent, INTERNAL) >= {"internal atom", "internal response", "internal metric"}
