"""Git for a program that nobody watches: no hook, no prompt, and no endless wait."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress

from cdp_index.store.repo.git import GitError, git_environment
from cdp_index.store.repo.root import Repository

TIMEOUT_SECONDS = 60
_CONFIG = (
    # Tools such as husky point this at a tracked folder.
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "user.name=cdp-index",
    "user.email=cdp-index@localhost",
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}


def unattended_git(
    repo: Repository, *arguments: str, feed: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes:
    """Run git in the repository and return its output."""
    try:
        process = subprocess.Popen(
            ["git", *(word for each in _CONFIG for word in ("-c", each)), *arguments],
            cwd=repo.root,
            env={**git_environment(), **_ENVIRONMENT, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # With no terminal, ssh cannot ask, and Ctrl-C cannot stop a checkout halfway.
            start_new_session=True,
        )
    except OSError as error:
        raise GitError(f"git did not start: {error.strerror}.", "Put git on PATH.") from None
    with process:
        try:
            output, errors = process.communicate(feed, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGTERM)
            raise GitError(
                f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds.", "Check the remote."
            ) from None
    if process.returncode:
        # A remote's address may hold a password.
        cause = re.sub(r"(?<=://)[^/\s]*@", "", " ".join(errors.decode(errors="replace").split()))
        raise GitError(f"git {arguments[0]} failed: {cause[:1000]}")
    return output
