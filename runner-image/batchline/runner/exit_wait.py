"""Lets the supervisor end Python's wait, at exit, for the application's threads."""

from __future__ import annotations

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType

from batchline.runner.application_code import ApplicationCode, module_of

# The supervisor's signals. A process that has no handler for them ignores them.
GIVE_UP_THREADS = signal.SIGURG
GIVE_UP_IDLE_THREADS = signal.SIGWINCH


class _GivenUp(BaseException):
    pass


def make_interruptible(
    code: ApplicationCode, wait_first: Callable[[], None], announce: Callable[[list[str]], None]
) -> None:
    """Let the supervisor's signals end the wait. The exit then goes on, and closes files as usual.

    `wait_first` runs before the wait for threads. `announce` gets the names of the threads that are given up.
    """
    wait_for_threads, pid = threading._shutdown, os.getpid()  # type: ignore[attr-defined]

    def give_up(number: int, _frame: FrameType | None) -> None:
        main, hook = threading.main_thread(), sys.unraisablehook
        left = [thread for thread in threading.enumerate() if not thread.daemon and thread is not main]
        if number == GIVE_UP_IDLE_THREADS and not (left and all(_is_idle(thread, code) for thread in left)):
            return
        if left:
            # Python empties only the modules that outlive sys.modules, and so closes their files.
            left[0].__dict__["batchline_modules"] = list(sys.modules.values())
            announce([thread.name for thread in left])
        sys.unraisablehook = lambda event: None if event.exc_type is _GivenUp else hook(event)
        raise _GivenUp

    def wait_until_told() -> None:
        if os.getpid() != pid:
            wait_for_threads()
            return
        try:
            signal.signal(GIVE_UP_THREADS, give_up)
            wait_first()
            signal.signal(GIVE_UP_IDLE_THREADS, give_up)
            wait_for_threads()
        finally:
            for number in (GIVE_UP_THREADS, GIVE_UP_IDLE_THREADS):
                signal.signal(number, signal.SIG_DFL)

    threading._shutdown = wait_until_told  # type: ignore[attr-defined]


def _is_idle(thread: threading.Thread, code: ApplicationCode) -> bool:
    """Whether a thread waits for work that nobody is left to give it. Using no CPU does not show that."""
    innermost = sys._current_frames().get(thread.ident or 0)
    if innermost is None or innermost.f_code is not threading.Condition.wait.__code__:
        return False
    if innermost.f_locals["timeout"] is not None:
        return False
    frames = [frame for frame, _ in traceback.walk_stack(innermost)]
    waits_in = (module_of(frames[1]), frames[1].f_code.co_name)
    if waits_in == ("queue", "get") and not frames[1].f_locals["self"].unfinished_tasks:
        return True
    # A library's helper waits in its outermost function. Deeper down, it is in the middle of something.
    callers = [frame for frame in frames if module_of(frame) not in ("threading", "queue")]
    is_helper = len(callers) <= 1 and not any(frame in code for frame in callers)
    return is_helper and waits_in in (("queue", "get"), ("threading", "wait"))
