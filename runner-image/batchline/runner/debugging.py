"""`breakpoint()` and `--pdb` in a step. Every step imports this, so `pdb` is imported only when needed."""

from __future__ import annotations

import os
import sys
from types import TracebackType

from batchline.protocol.debugger import POST_MORTEM_VARIABLE, SOCKET_VARIABLE

HOOK = f"{__name__}.at_breakpoint"
"""The value of PYTHONBREAKPOINT, by which the hook also reaches the Pythons that a step starts."""

_ignored: set[str] = set()


def at_breakpoint(*_: object, **__: object) -> None:
    """Open the debugger in the caller's frame. With no terminal, say so once for each place, and go on."""
    caller = sys._getframe(1)
    if os.path.exists(os.getenv(SOCKET_VARIABLE, "")):
        sys.settrace(None)  # Otherwise a debugger that is stepping would stop in here.
        from batchline.runner import debugger

        debugger.of_this_thread().set_trace(caller)
    elif (place := f"{caller.f_code.co_filename}:{caller.f_lineno}") not in _ignored:
        _ignored.add(place)
        print(
            f"breakpoint() at {place} is ignored: the debugger opens only in `batchline run` on a terminal.",
            file=sys.stderr,
        )


def after_exception(error: BaseException) -> None:
    """With `--pdb`, open the debugger where the exception was raised. It cannot change the step's result."""
    if os.getenv(POST_MORTEM_VARIABLE):
        try:
            from batchline.runner import debugger

            debugger.post_mortem(error)
        except BaseException as trouble:  # As when the job has a `cmd.py`, which hides one of Python's.
            print(f"The debugger cannot be used: {trouble!r}", file=sys.stderr)


def watch_script() -> None:
    """Have an exception that ends a `command`'s Python program open the debugger too."""
    show = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        show(kind, error, traceback)
        after_exception(error)

    sys.excepthook = hook
