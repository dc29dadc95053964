"""Makes the application's interpreter start, and show its errors, as it would in a terminal."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

# The supervisor's signal, chosen because applications do not use it.
DUMP_AND_DIE = signal.SIGVTALRM


def add_folders(folders: Sequence[str]) -> None:
    """Put the user's folders on the path: after our imports, so that their `token.py` cannot break those."""
    sys.path[1:1] = folders


def prepare(argv: Sequence[str]) -> None:
    sys.argv[:], sys.orig_argv[1:] = argv, ["-m", *argv]
    # A crash or a timeout then shows in the joblog where each thread was.
    faulthandler.enable()
    faulthandler.register(DUMP_AND_DIE, chain=True)
    os.register_at_fork(after_in_child=_prepare_fork)


def _prepare_fork() -> None:
    # Unbuffered, `print` writes a line in pieces, and workers would mix theirs.
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream is not None:
            with suppress(ValueError, OSError):
                stream.reconfigure(line_buffering=True, write_through=False)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()


def call_excepthook(error: BaseException) -> None:
    """Call the application's `sys.excepthook`, by which error trackers hear of an uncaught exception."""
    if sys.excepthook is not sys.__excepthook__ and not isinstance(error, SystemExit):
        with suppress(Exception):
            sys.excepthook(type(error), error, error.__traceback__)
