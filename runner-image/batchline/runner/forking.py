"""Starts a step's Python by forking the supervisor, and makes the fork behave like a new interpreter.

Starting Python again, and importing the runner again, would take most of a short step's time. The supervisor
never loads anything of an application's, or of the image's site-packages, so no step finds another's.
"""

from __future__ import annotations

import io
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from batchline.runner.signals import HANDLED
from batchline.runner.store_client import MODULES_FOR_HTTP


class Forked(BaseException):
    """The exception that unwinds the supervisor's frames in the child, and so closes what they hold."""

    def __init__(self, environment: Mapping[str, str], work: Callable[[int], None], channel: int) -> None:
        self._environment, self._work, self._channel = environment, work, channel

    def become_the_step(self) -> None:
        """Reset the signals, descriptors, environment and imports, and then run the step's work."""
        signal.set_wakeup_fd(-1)
        for number in HANDLED:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
        for descriptor in {*map(int, os.listdir("/dev/fd"))} - {0, 1, 2, self._channel}:
            with suppress(OSError):  # The listing's own is closed already.
                os.close(descriptor)
        forget_the_supervisor(self._environment)
        _reopen_streams()
        load_site()
        self._work(self._channel)


def forget_the_supervisor(environment: Mapping[str, str]) -> None:
    """Give the process the step's environment, and undo the supervisor's signal mask and imports."""
    signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED)
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)
    sys.path_importer_cache = {path: found for path, found in sys.path_importer_cache.items() if found}
    for name in MODULES_FOR_HTTP:  # An application may have an `email.py` or `calendar.py` of its own.
        del sys.modules[name]


def fork(environment: Mapping[str, str], work: Callable[[int], None], output: int, channel: int) -> int:
    """Fork the step's process, and return its ID. In the child, this raises Forked."""
    # A signal that reached the supervisor's handler in the child would be lost.
    signal.pthread_sigmask(signal.SIG_BLOCK, HANDLED)
    # gc.freeze() would speed the child's exit, but frozen caches would keep its unclosed files from flushing.
    pid = -1
    try:
        pid = os.fork()
    finally:
        if pid:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, HANDLED)
    if pid:
        return pid
    try:
        os.setsid()
        for source, target in ((os.open(os.devnull, os.O_RDWR), 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        channel = os.dup(channel)
    except OSError:  # Raised, it would make a second supervisor of the child.
        os._exit(1)
    raise Forked(environment, work, channel)


def _reopen_streams() -> None:
    """Make new stdout and stderr objects, since the old ones remember what kind of file they were on."""
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        old, raw = getattr(sys, name), io.FileIO(descriptor, "wb", closefd=False)
        raw.name = f"<{name}>"
        new = io.TextIOWrapper(raw, old.encoding, old.errors, newline="\n", write_through=True)
        new.mode = "w"  # type: ignore[misc]
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)


def load_site() -> None:
    """Load `site`, which the supervisor's -S left out, and keep `multiprocessing` from passing -S on."""
    import site

    options = [each for each in subprocess._args_from_interpreter_flags() if each != "-S"]  # type: ignore[attr-defined]
    subprocess._args_from_interpreter_flags = options.copy  # type: ignore[attr-defined]
    site.main()
