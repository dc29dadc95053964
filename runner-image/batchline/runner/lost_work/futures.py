"""Detects calls that failed or were cut off, unnoticed, in an executor or a `multiprocessing` pool."""

from __future__ import annotations

import functools
import gc
import os
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from batchline.runner.application_code import ApplicationCode, module_of
from batchline.runner.lost_work.loss import Loss

Place = tuple[str, int]
SUBMITTERS = ("concurrent.futures", "multiprocessing.pool", "asyncio.tasks")
# A call's result may still be on its way when the application has learned by other means that it is done.
LAST_RESULTS_SECONDS = 1


class Futures:
    """Tracks calls by the line that submitted them. Once one's result is read, the rest may be dropped."""

    def __init__(self, code: ApplicationCode) -> None:
        self._code = code
        self._losses: dict[Place, Loss] = {}
        self._read: set[Place] = set()
        self._followed: set[Place] = set()
        """The lines whose calls the application polls, or hears of through a callback."""

    def watch_executors(self) -> None:
        module = sys.modules["concurrent.futures._base"]
        self._watch(module.Future, "result", "exception")
        _before(module.Future, "set_exception", self._failed)
        _before(module.LOGGER, "exception", self._callback_failed)

    def watch_pools(self) -> None:
        module = sys.modules["multiprocessing.pool"]
        self._watch(module.ApplyResult, "get", "successful")
        self._watch(module.IMapIterator, "next", "__next__")
        for result in (
            module.ApplyResult,
            module.MapResult,
            module.IMapIterator,
            module.IMapUnorderedIterator,
        ):
            _before(result, "_set", self._set)
        _before(module.ApplyResult, "ready", lambda call: self._followed.add(call.batchline_place))
        _before(module.Pool, "__exit__", self._on_pool_exit)

    def finish_pools(self) -> None:
        """Wait for each Pool's pending calls, since at exit Python kills its workers."""
        pool_class = sys.modules["multiprocessing.pool"].Pool
        for pool in [each for each in gc.get_objects() if issubclass(type(each), pool_class)]:
            for call in _pending_calls(pool):
                # A call that was asked for has timed out. An `imap` has no `wait`, and may be endless.
                if hasattr(call, "wait") and not hasattr(call, "batchline_asked"):
                    call.wait()

    def check(self) -> Loss | None:
        return next((loss for place, loss in list(self._losses.items()) if place not in self._read), None)

    def _watch(self, future: Any, *readers: str) -> None:
        future.batchline_place = None
        _before(future, "__init__", self._submitted)
        for name in readers:
            _before(future, name, self._asked)

    def _submitted(self, future: Any, *_arguments: object, **_options: object) -> None:
        frame: FrameType | None = sys._getframe(2)
        while frame and module_of(frame).startswith(SUBMITTERS):
            frame = frame.f_back
        if frame and frame in self._code:
            future.batchline_place = (frame.f_code.co_filename, frame.f_lineno)

    def _asked(self, future: Any, timeout: float | None = None) -> None:
        future.batchline_asked = True
        self._read.add(future.batchline_place)

    def _failed(self, future: Any, exception: BaseException) -> None:
        place = future.batchline_place
        if place and place not in self._read and place not in self._losses:
            self._losses[place] = Loss.unread(_name(place), exception, "Read the result of each call.")

    def _callback_failed(self, _message: str, future: Any = None, *_arguments: object, **_: object) -> None:
        """Note a callback's exception, which Python only logs. A cancelled call has lost nothing."""
        place, error = getattr(future, "batchline_place", None), sys.exc_info()[1]
        if place and error and not future.cancelled():
            self._losses.setdefault(("callback", 0), Loss.raised("A future's callback", error))

    def _set(self, call: Any, _index: int, outcome: tuple[bool, Any]) -> None:
        succeeded, value = outcome
        if getattr(call, "_callback", None):
            self._followed.add(call.batchline_place)
        if not (succeeded or getattr(call, "_error_callback", None)):
            self._failed(call, value)

    def _on_pool_exit(self, pool: Any, error_class: object, *_error: object) -> None:
        """Note the calls that a Pool's `with` block cuts off, since its end kills the workers."""
        known = {None, *self._read, *self._followed}
        calls = [
            call for call in _pending_calls(pool) if not error_class and call.batchline_place not in known
        ]
        deadline = time.monotonic() + LAST_RESULTS_SECONDS
        for call in calls:
            while call._job in pool._cache and time.monotonic() < deadline:
                time.sleep(0.01)
            if call._job in pool._cache:
                self._losses[call.batchline_place] = Loss(
                    f"{_name(call.batchline_place)} was cut off by the end of the `with` block. "
                    "End the block with close() and join() or, if the work is not needed, with terminate()."
                )


def _pending_calls(pool: Any) -> list[Any]:
    return [] if pool._state == "TERMINATE" else list(pool._cache.values())


def _name(place: Place) -> str:
    return f"A call submitted to a pool ({os.path.basename(place[0])}, line {place[1]})"


def _before(owner: object, name: str, action: Callable[..., None]) -> None:
    """Wrap a method so that `action` is called first, with the same arguments."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def watched(*arguments: Any, **options: Any) -> Any:
        action(*arguments, **options)
        return method(*arguments, **options)

    setattr(owner, name, watched)
