"""Detects `multiprocessing` children that failed, and whose exit code the application never asked for."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from typing import Any

from batchline.runner.application_code import ApplicationCode
from batchline.runner.lost_work.loss import Loss


class Processes:
    """Tracks the application's `Process` objects that failed, unless it read `exitcode` or ended them."""

    def __init__(self, code: ApplicationCode) -> None:
        # A reference to a process would keep its descriptors open, so a token stands for it.
        self._failures: dict[object, Loss] = {}
        self._running: dict[Any, Any] = {}
        """The children that are no daemons and have not been seen to end, each with its `Popen`."""
        process = sys.modules["multiprocessing.process"].BaseProcess
        start, join = process.start, process.join

        def watched_start(child: Any) -> None:
            start(child)
            if sys._getframe(1) in code:
                child.batchline_token = object()
                self._note_ended()
                if not child.daemon:
                    self._running[child] = child._popen

        def watched_join(child: Any, timeout: float | None = None) -> None:
            join(child, timeout)
            # At exit, Python ends the daemons and then joins them.
            if sys._getframe(1) in code:
                self._note_exit(child, child._popen.returncode)

        process.start, process.join = watched_start, watched_join
        process.terminate, process.kill = map(self._counts_as_handled, (process.terminate, process.kill))
        process.exitcode = property(self._counts_as_handled(process.exitcode.fget))

    def check(self) -> Loss | None:
        self._note_ended()
        return next(iter(self._failures.values()), None)

    def _note_ended(self) -> None:
        """Note the children that have ended. Python reaps them at many points, and never joins them after."""
        for child, popen in self._running.copy().items():
            if popen.returncode is not None:
                self._running.pop(child, None)
                self._note_exit(child, popen.returncode)

    def _note_exit(self, child: Any, code: int | None) -> None:
        token = getattr(child, "batchline_token", None)
        if token and code not in (None, 0, -signal.SIGTERM, -signal.SIGINT):
            self._failures[token] = Loss(
                f"Process {child.name} exited with {code}, and nobody asked. Check its exitcode after join()."
            )

    def _counts_as_handled(self, method: Callable[[Any], object]) -> Callable[[Any], object]:
        def excuse(child: Any) -> object:
            self._failures.pop(vars(child).pop("batchline_token", None), None)
            return method(child)

        return excuse
