"""Installs the checks for lost work in the application's process, and reports the first loss found."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from batchline.runner.application_code import ApplicationCode
from batchline.runner.lost_work import coroutines
from batchline.runner.lost_work.loss import Loss
from batchline.sdk.errors import Stopped

TYPE_CHECKING = False  # A script imports this module as it starts, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

    from batchline.runner.lost_work.futures import Futures

SPAWNED_CHILDREN = "BATCHLINE_SPAWNED_CHILDREN"
"""The variable that has startup/sitecustomize.py install a detector in what `multiprocessing` spawns."""


class LostWorkDetector:
    def __init__(self, code: ApplicationCode, report: Callable[[Loss], None]) -> None:
        self.first_loss: Loss | None = None
        self._code, self._report, self._pid = code, report, os.getpid()
        self._returned = self._closed = False
        self.finish_pools: Callable[[], None] = lambda: None
        self._checks: list[Callable[[], Loss | None]] = [lambda: coroutines.never_started(code)]
        coroutines.watch_dropped(code, self._note)
        self._watch_threads()
        # These modules are slow to import, and most steps never need them.
        after_import("asyncio.runners", self._watch_tasks)
        after_import("concurrent.futures._base", lambda: self._futures().watch_executors())
        after_import("multiprocessing.pool", self._watch_pools)
        after_import("multiprocessing.process", self._watch_processes)

    def take_over(self, report: Callable[[Loss], None]) -> None:
        """Take this process for the step's, and report to this function. In a pool, imports come first."""
        self._report, self._pid = report, os.getpid()

    def extend_to_spawned_children(self, report_file: str) -> None:
        """Have the children that `multiprocessing` does not fork from here report their losses to a file.

        A fork inherits this detector. A spawned child does not, and nor does a child of the fork server,
        which is the default from Python 3.14.
        """
        setting = {SPAWNED_CHILDREN: f"{self._pid}:{self._code.package}:{report_file}"}
        after_import("multiprocessing.spawn", lambda: os.environ.update(setting))

    def function_returned(self) -> None:
        self._returned = True
        self._watch_exit_handlers()

    def close(self, *, check: bool) -> None:
        """Stop detecting, once the application can do no more. With `check`, first look for undone work."""
        if check and os.getpid() == self._pid:
            # The general check comes last, since a task that never began also holds a coroutine.
            for find in reversed(self._checks):
                if not self.first_loss and (loss := find()):
                    self._note(loss)
        self._closed = True

    def _note(self, loss: Loss) -> None:
        if not (self.first_loss or self._closed):
            self.first_loss = loss
            self._report(loss)

    def _watch_tasks(self) -> None:
        from batchline.runner.lost_work.asyncio_tasks import Tasks

        self._checks.append(Tasks(self._code, self._note).check)

    def _watch_pools(self) -> None:
        futures = self._futures()
        futures.watch_pools()
        self.finish_pools = futures.finish_pools

    def _futures(self) -> Futures:
        from batchline.runner.lost_work.futures import Futures

        futures = Futures(self._code)
        self._checks.append(futures.check)
        return futures

    def _watch_processes(self) -> None:
        from batchline.runner.lost_work.child_processes import Processes

        self._checks.append(Processes(self._code).check)

    def _watch_threads(self) -> None:
        """Note threads' exceptions. This wraps the caller of threading.excepthook, which may be replaced."""
        make_handler = threading._make_invoke_excepthook  # type: ignore[attr-defined]

        def make_watched_handler() -> Callable[[threading.Thread], None]:
            handler, exc_info = make_handler(), sys.exc_info

            def handle(thread: threading.Thread) -> None:
                handler(thread)
                if (error := exc_info()[1]) and self._fails_the_step(thread, error):
                    self._note(Loss.raised(f"Thread {thread.name}", error))

            return handle

        threading._make_invoke_excepthook = make_watched_handler  # type: ignore[attr-defined]

    def _fails_the_step(self, thread: threading.Thread, error: BaseException) -> bool:
        if isinstance(error, Stopped) or (isinstance(error, SystemExit) and not error.code):
            return False
        # Once the function has returned, a daemon finds its files and connections closed.
        return not thread.daemon or (not self._returned and self._passed_through_application(error))

    def _watch_exit_handlers(self) -> None:
        previous = sys.unraisablehook

        def hook(event: Any) -> None:
            previous(event)
            error = event.exc_value
            # Python has no other sign of where the exception came from.
            in_exit_handler = "atexit" in (event.err_msg or "")
            if in_exit_handler and isinstance(error, Exception) and self._passed_through_application(error):
                self._note(Loss.raised("An exit handler", error))

        sys.unraisablehook = hook

    def _passed_through_application(self, error: BaseException) -> bool:
        trace = error.__traceback__
        while trace and trace.tb_frame not in self._code:
            trace = trace.tb_next
        return trace is not None


def after_import(name: str, action: Callable[[], None]) -> None:
    """Run the action once the module has been imported, which may be at once."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _ImportHook(name, action))


class _ImportHook:
    """A finder that runs an action once a module has been imported."""

    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec and spec.loader:
            loader, execute = spec.loader, spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                self._action()

            loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
