"""Makes the application's interpreter start and end as it would in a terminal, but never hang."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType

# The supervisor's signals, chosen because applications do not use them.
DUMP_AND_DIE = signal.SIGVTALRM
GIVE_UP_THREADS = signal.SIGURG


def prepare(argv: Sequence[str], source: Path) -> None:
    sys.argv[:], sys.orig_argv[1:] = argv, ["-m", *argv]
    # The user's folders come last of all imports, so that a `token.py` of theirs cannot break ours.
    folders = [str(source), os.getcwd()]
    sys.path[1:1] = folders
    os.environ["PYTHONPATH"] = python_path([sys.path[0], *folders], os.environ.get("PYTHONPATH"))
    # A crash or a timeout then shows in the joblog where each thread was.
    faulthandler.enable()
    faulthandler.register(DUMP_AND_DIE, chain=True)
    os.register_at_fork(after_in_child=_prepare_fork)


def python_path(folders: Sequence[str], inherited: str | None) -> str:
    return os.pathsep.join([*folders, inherited] if inherited else folders)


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
    """Error trackers hear of an uncaught exception through this hook."""
    if sys.excepthook is not sys.__excepthook__ and not isinstance(error, SystemExit):
        with suppress(Exception):
            sys.excepthook(type(error), error, error.__traceback__)


def hides(module: str, folders: Sequence[Path]) -> bool:
    """Whether importing this name would give a module that is already loaded, and not the user's file."""
    top = module.partition(".")[0]
    loaded = top in sys.modules or top in sys.builtin_module_names
    files = [folder / name for folder in folders for name in (f"{top}.py", f"{top}/__init__.py")]
    return loaded and top in sys.stdlib_module_names and any(file.exists() for file in files)


class _GivenUp(BaseException):
    pass


def limit_exit(announce: Callable[[list[str], bool], None]) -> None:
    """Let the supervisor end the wait for threads. The exit then goes on, and closes files as usual.

    `announce` gets the threads' names, and whether they are a pool's, with work that was submitted to it.
    """
    wait_for_threads, pid = threading._shutdown, os.getpid()  # type: ignore[attr-defined]

    def give_up(_number: int, frame: FrameType | None) -> None:
        main, hook = threading.main_thread(), sys.unraisablehook
        left = [thread for thread in threading.enumerate() if not thread.daemon and thread is not main]
        if left and os.getpid() == pid:
            # Python empties only the modules that outlive sys.modules, and so closes their files.
            left[0].__dict__["batchline_modules"] = list(sys.modules.values())
            places = []
            while frame:
                places.append(frame.f_globals["__name__"])
                frame = frame.f_back
            announce([thread.name for thread in left], any("concurrent" in place for place in places))
        sys.unraisablehook = lambda event: None if event.exc_type is _GivenUp else hook(event)
        raise _GivenUp

    def wait_until_told() -> None:
        signal.signal(GIVE_UP_THREADS, give_up)
        try:
            wait_for_threads()
        finally:
            signal.signal(GIVE_UP_THREADS, signal.SIG_DFL)

    threading._shutdown = wait_until_told  # type: ignore[attr-defined]
