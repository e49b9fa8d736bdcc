"""The `cdp-index` command. Importing this loads nothing else, since start-up time counts."""

import sys


def main() -> None:
    """Run the command that the process's arguments name, and exit with its status."""
    try:
        from cdp_index.interfaces.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
