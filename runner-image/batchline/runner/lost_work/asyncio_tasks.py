"""Detects asyncio tasks that failed unnoticed, or were unfinished when their loop ended."""

from __future__ import annotations

import functools
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from types import CoroutineType, FrameType
from typing import Any
from weakref import WeakKeyDictionary

from batchline.runner.application_code import ApplicationCode, module_of
from batchline.runner.lost_work.coroutines import describe
from batchline.runner.lost_work.endless_tasks import is_endless
from batchline.runner.lost_work.loss import Loss


class Tasks:
    """Tracks the application's asyncio tasks.

    It is made while asyncio is being imported, so it takes the modules that it wraps from sys.modules.
    """

    def __init__(self, code: ApplicationCode, note: Callable[[Loss], None]) -> None:
        self._code, self._note = code, note
        self._pending: dict[Any, tuple[object, list[Any]]] = {}
        """For each task or future, the line that made it, and the coroutines that are its arguments."""
        self._failed: defaultdict[object, list[Any]] = defaultdict(list)
        self._may_be_left: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()
        """The tasks that were in a race, or were gathered with one that failed."""
        runners, tasks = sys.modules["asyncio.runners"], sys.modules["asyncio.tasks"]
        self._loop_class = sys.modules["asyncio.base_events"].BaseEventLoop
        cancel_all, wait = runners._cancel_all_tasks, tasks._wait

        def check_and_cancel_all(loop: Any) -> None:
            self._check_closing(loop)
            cancel_all(loop)

        def watched_wait(futures: Collection[Any], timeout: object, return_when: str, loop: object) -> Any:
            # To wait for the same task again is no race, but a limit on how many run at once.
            is_race = return_when != "ALL_COMPLETED" and not any(map(self._may_be_left.__contains__, futures))
            self._may_be_left.update(dict.fromkeys(futures, is_race))
            return wait(futures, timeout, return_when, loop)

        vars(runners)["_cancel_all_tasks"], vars(tasks)["_wait"] = check_and_cancel_all, watched_wait
        self._watch_futures_made_by(self._loop_class, "create_task")
        # These give a future that is no task, and that holds the exception in the task's place.
        self._watch_futures_made_by(self._loop_class, "run_in_executor")
        self._watch_futures_made_by(tasks, "gather")

    def check(self) -> Loss | None:
        for future in [each for each in list(self._pending) if each.done()]:  # Their loop stopped first.
            self._ended(future)
        for failed in list(self._failed.values()):
            if all(map(_has_unread_exception, failed)):
                name = f" {describe(failed[0].get_coro())}" if _is_task(failed[0]) else ""
                return Loss.unread(f"An asyncio task{name}", failed[0].exception(), "Await it.")
        # A loop that still runs belongs to a daemon thread.
        return self._unfinished([each for each in list(self._pending) if not each.get_loop().is_running()])

    def _watch_futures_made_by(self, owner: object, name: str) -> None:
        function = getattr(owner, name)

        @functools.wraps(function)
        def watched(*arguments: Any, **options: Any) -> Any:
            future = function(*arguments, **options)
            if (creator := _creator(sys._getframe(1))) and creator in self._code:
                place = (creator.f_code.co_filename, creator.f_lineno, name)
                self._pending[future] = (place, _coroutines_of(future))
                future.add_done_callback(self._ended)
            return future

        setattr(owner, name, watched)

    def _ended(self, future: Any) -> None:
        place, coroutines = self._pending.pop(future, (None, []))
        error = None if future.cancelled() else future._exception  # To ask for it would count as reading it.
        if future.cancelled() or error:
            for coroutine in coroutines:  # They end with the task that was to await them.
                if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED:
                    coroutine.close()
        if place and isinstance(error, Exception):
            self._may_be_left.update(dict.fromkeys(getattr(future, "_children", ()), True))
            failed = self._failed[place]
            # Once one failure from a line has been read, that is all there is to know about the line.
            if read := [each for each in (*failed[:1], *failed[-1:]) if not _has_unread_exception(each)]:
                failed[:] = read[:1]
            else:
                failed.append(future)

    def _check_closing(self, loop: Any) -> None:
        """Note unfinished tasks before asyncio.run cancels them, unless an exception ended the loop."""
        _, error, trace = sys.exc_info()
        from_the_loop = trace is not None and trace.tb_frame not in self._code
        if from_the_loop and not isinstance(error, SystemExit):
            return
        tasks = sys.modules["asyncio.tasks"].all_tasks(loop)
        if isinstance(loop, self._loop_class):
            own = [task for task in tasks if task in self._pending]
        else:  # Such as uvloop's, which does not tell who made a task.
            own = [task for task in tasks if getattr(task.get_coro(), "cr_frame", None) in self._code]
        if loss := self._unfinished(own):
            self._note(loss)

    def _unfinished(self, futures: list[Any]) -> Loss | None:
        for task in filter(_is_task, futures):
            left_on_purpose = _was_cancelled(task) or self._may_be_left.get(task) or _is_in_as_completed(task)
            if not (task.done() or left_on_purpose or is_endless(task)):
                return Loss(
                    f"The asyncio task {describe(task.get_coro())} had not finished when its loop ended. "
                    "Await it or, if its work is not needed, cancel it."
                )
        return None


def _creator(frame: FrameType | None) -> FrameType | None:
    """The frame that asked asyncio for a task. None if the loop made it, as for a server's connection."""
    while frame and module_of(frame).startswith(("asyncio.", __name__)):
        if module_of(frame) == "asyncio.events":
            return None
        frame = frame.f_back
    return frame


def _coroutines_of(future: Any) -> list[Any]:
    """The coroutines that a new task has as arguments, as in `limited(fetch(url))`."""
    frame = getattr(future.get_coro(), "cr_frame", None) if _is_task(future) else None
    return [each for each in frame.f_locals.values() if type(each) is CoroutineType] if frame else []


def _is_task(future: Any) -> bool:
    return hasattr(future, "get_coro")


def _has_unread_exception(future: Any) -> bool:
    return bool(future._log_traceback)


def _was_cancelled(task: Any) -> bool:
    if hasattr(task, "cancelling"):  # From Python 3.11.
        return bool(task.cancelling())
    return bool(task._must_cancel or (task._fut_waiter and task._fut_waiter.cancelled()))


def _is_in_as_completed(task: Any) -> bool:
    """Whether `as_completed` still waits for the task. The application then left that loop on purpose."""
    names = [getattr(callback, "__qualname__", "") for callback, _ in task._callbacks or ()]
    return any(name.startswith(("as_completed.", "_AsCompletedIterator.")) for name in names)
