"""The `cdp-index` command. Importing this loads nothing else, since start-up time counts."""

import gc
import sys


def main() -> None:
    """Run the command that the process's arguments name, and exit with its status."""
    # Indexing makes many small objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 20, 20)
    try:
        from cdp_index.interfaces.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
