"""The environment variables that the server reads, and those that a host keeps from it."""

import os
import re
from collections.abc import Callable, Iterable

_READ = (
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
    "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
    "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "CDP_INDEX_AUTHOR", "GIT_AUTHOR_NAME",
)  # fmt: skip
_CODEX_GIVES = re.compile(
    r"HOME|LOGNAME|PATH|SHELL|USER|LANG|LC_ALL|TERM|TMPDIR|TZ|PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)"
    r"|USER(NAME|DOMAIN|PROFILE)|HOME(DRIVE|PATH)|PROGRAM.*|(LOCAL)?APPDATA|TE?MP"
)
_GEMINI_KEEPS = re.compile("TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT")
# For each host that does not hand on its whole environment: whether it withholds a name.
WITHHOLDS: dict[str, Callable[[str], bool]] = {
    "codex": lambda name: not _CODEX_GIVES.fullmatch(name),
    "gemini": lambda name: bool(_GEMINI_KEEPS.search(name.upper())),
}


def to_pass(host: str, keys: Iterable[str]) -> tuple[str, ...]:
    """Return the names that a host must be told to pass on. `keys` are the approved ones."""
    if host not in WITHHOLDS:
        return ()
    # Gemini also withholds by a value's looks, so a key is named whatever it is called.
    return tuple(dict.fromkeys([*filter(WITHHOLDS[host], _READ), *keys]))


def drop_empty() -> None:
    """Unset what Gemini passed on as empty. With an empty SSL_CERT_FILE, TLS would trust nobody."""
    for name in _READ:
        if os.environ.get(name) == "":
            del os.environ[name]


def as_given(host: str, passed: Iterable[str]) -> dict[str, str]:
    """Return this process's environment as the host would hand it to the server."""
    withholds, named = WITHHOLDS.get(host, lambda _: False), set(passed)
    return {key: value for key, value in os.environ.items() if key in named or not withholds(key)}
