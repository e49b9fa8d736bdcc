"""Naming a test or build command by known words alone, since any argument could be a secret."""

import re

_PROGRAMS = frozenset(
    "pytest mypy pyright tox nox jest vitest tsc eslint rspec phpunit ctest make ruff".split()  # noqa: SIM905
)
# These are checks only with one of the verbs after them.
_TOOLS = frozenset("npm pnpm yarn bun cargo go mvn gradle gradlew dotnet just make ruff".split())  # noqa: SIM905
_VERBS = frozenset("test build check lint typecheck vet clippy verify".split())  # noqa: SIM905
_WRAPPERS = frozenset("uv poetry run exec npx bundle python python3 -m".split())  # noqa: SIM905


def check_name(command: str) -> str | None:
    """Return a name such as `pytest` or `npm test`, or None for any other command."""
    # After a pipe, a semicolon or a lone ampersand, the exit status is another command's.
    if re.search(r"[|;\n]|(?<![&>])&(?![&>])", command.strip()):
        return None
    words = [
        word.rpartition("/")[2]
        for word in command.rpartition("&&")[2].split(None, 20)
        if "=" not in word
    ]
    program, verb, *_ = [*(word for word in words if word not in _WRAPPERS), "", ""]
    if program in _TOOLS and verb in _VERBS:
        return f"{program} {verb}"
    return program if program in _PROGRAMS else None
