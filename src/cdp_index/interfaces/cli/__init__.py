"""The `cdp-index` command. Importing this loads nothing else, since start-up time counts."""

import gc
import os
import sys


def main() -> None:
    """Run the command that the process's arguments name, and exit with its status."""
    # Indexing makes many small objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000, 20, 20)
    # NumPy's idle threads would otherwise spin on the cores that the model is loading on.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and not {"-h", "--help", "-C"} & set(arguments):
        # Click is slow to import, and a host reads its status for wrong usage as "block".
        from cdp_index.interfaces.hooks.main import run_hook

        host = next((word for word in arguments[1:] if word[:1] != "-"), "")
        if "--user" in arguments:
            from cdp_index.agents.hosts.user import project_answers

            if project_answers(host):
                # The host may report a hook that leaves its input unread.
                sys.stdin.buffer.read()
                sys.stdout.write("{}\n")
                return
        run_hook(host)
    try:
        from cdp_index.interfaces.cli.app import run

        sys.exit(run(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Spares the interpreter's last collection, which would visit every imported object.
        gc.freeze()
