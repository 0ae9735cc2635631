"""Starts `ldq`."""

import gc
import os

_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000


def main() -> None:
    # Imports make many objects and no garbage. Collecting among them, and at exit, is a fifth of a small run.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # pyarrow imports numpy, whose idle threads would otherwise spin on the cores that queries need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    from lakehouse_dq.cli import app

    try:
        app(prog_name="ldq")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
