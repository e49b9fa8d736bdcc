"""The socket and the host names. They are checked before the slow SDK is imported."""

import errno
import ipaddress
import re
import socket
from collections.abc import Iterable

from cdp_index.errors import RefusedError, UsageError

PATH = "/mcp"
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def host_names(host: str, allowed: Iterable[str]) -> list[str]:
    """Return the names that a Host or Origin header may give. One with no port takes any."""
    names = [name.strip().lower() for name in allowed]
    for name in names:
        if not re.fullmatch(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", name):
            raise UsageError(
                f"--allowed-host {name!r} is not a host name.",
                "Give one such as kb.example.com or kb.example.com:8443, with no scheme or *.",
            )
    own = _bracketed(host.strip("[]").lower())
    return [*_LOOPBACK, *([] if own in ("0.0.0.0", "[::]") else [own]), *names]


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket. Port 0 picks a free one."""
    host = host.strip("[]")
    if not host:
        raise UsageError("--host is empty.", "Give an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise RefusedError(
                f"Port {port} of {host} is in use.",
                "Stop the program that has it, or give another --port. 0 picks a free one.",
            ) from None
        raise UsageError(
            f"Cannot listen on {host}, port {port}: {error}.",
            "Give --host an address of this machine, and --port a number above 1023.",
        ) from None
    # Connections inherit this. Without it, a reply's body waits for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Return the address that a client on this machine connects to."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{_bracketed(host)}:{port}{PATH}"


def is_loopback(listener: socket.socket) -> bool:
    """Say whether only this machine can connect."""
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
