"""Awaits what the application's functions return, and refuses results whose work would never run."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

_LAZY_TYPES = frozenset({CoroutineType, GeneratorType, AsyncGeneratorType})


class NotRunError(TypeError):
    """A function returned work, such as a coroutine, that was not run.

    No item is at fault, so `skip` and `retry` do not cover this error.
    """


class Awaiter:
    """Awaits functions' results. All run on one event loop, so that they can share a connection."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call the function, and return its result as `finish` does."""
        return self.finish(function(*arguments), getattr(function, "__qualname__", "The function"))

    def finish(self, result: Any, source: str) -> Any:
        """Wait for any coroutines or futures in a function's result, and return the final value.

        Raises NotRunError for a result that nothing would run. `source` names the function in that message.
        """
        if result is None:
            return None
        if type(result) in (list, tuple):  # As in `[send(item) for item in items]`.
            return type(result)(self._finish_one(each, source) for each in result)
        if (has_not_started(result) and not inspect.iscoroutine(result)) or isinstance(result, map | filter):
            raise NotRunError(
                f"{source} returned {describe(result)}, which nothing would run. "
                "Do the work in a plain loop, with no yield."
            )
        return self._finish_one(result, source)

    def close(self) -> None:
        """Cancel the remaining tasks and close the event loop, if one was started."""
        if self._loop:
            import asyncio

            for task in (tasks := asyncio.all_tasks(self._loop)):  # Such as a client's keep-alive.
                task.cancel()
            if tasks:
                self._loop.run_until_complete(asyncio.wait(tasks))
            self._loop.run_until_complete(self._loop.shutdown_asyncgens())
            self._loop.close()

    def _finish_one(self, result: Any, source: str) -> Any:
        if hasattr(type(result), "add_done_callback") and (result.done() or not inspect.isawaitable(result)):
            return result.result()  # A future, such as an executor's.
        if inspect.isawaitable(result):
            return self.wait(result, source)
        if has_not_started(result):
            return self.finish(result, source)
        return result

    def wait(self, awaitable: Awaitable[Any], source: str) -> Any:
        """Run the awaitable to its end, and return its result.

        Raises NotRunError inside a running event loop, or if the application leaves a new task running.
        """
        import asyncio  # asyncio is slow to import, and most steps never need it.

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            self._loop = self._loop or asyncio.new_event_loop()
        else:
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            raise NotRunError(
                f"{source} returned {describe(awaitable)}, which cannot be awaited while the "
                "caller's event loop is running. Call Batchline from a plain def, or with asyncio.to_thread."
            )
        loop = awaitable.get_loop() if isinstance(awaitable, asyncio.Future) else self._loop
        before = asyncio.all_tasks(loop)
        result = loop.run_until_complete(awaitable)
        if asyncio.all_tasks(loop) - before:
            loop.run_until_complete(asyncio.sleep(0))  # Lets cancelled tasks end.
        for task in asyncio.all_tasks(loop) - before:
            if _is_application_code(work := task.get_coro()):
                raise NotRunError(f"{source} left {describe(work)} running as a task. Await it first.")
        return result


def _is_application_code(coroutine: object) -> bool:
    """Whether the coroutine is the application's own code.

    A library's tasks, such as a client's keep-alive, are meant to go on running.
    """
    frame = getattr(coroutine, "cr_frame", None)
    if frame is None or f"-packages{os.sep}" in frame.f_code.co_filename:
        return False
    return frame.f_globals.get("__name__", "").partition(".")[0] not in sys.stdlib_module_names


def is_async(function: object) -> bool:
    """Whether the function is an `async def`, a partial of one, or an object with an async `__call__`."""
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def coroutines_and_generators(values: Sequence[Any]) -> list[Any]:
    if _LAZY_TYPES.isdisjoint(map(type, values)):
        return []
    return [value for value in values if type(value) in _LAZY_TYPES]


def has_not_started(value: object) -> bool:
    """Whether the value is a coroutine or generator that has not begun to run."""
    if isinstance(value, CoroutineType):
        return inspect.getcoroutinestate(value) == inspect.CORO_CREATED
    if isinstance(value, GeneratorType):
        return inspect.getgeneratorstate(value) == inspect.GEN_CREATED
    # Before Python 3.12, an async generator does not tell whether it has started, only whether it has ended.
    return isinstance(value, AsyncGeneratorType) and value.ag_frame is not None


def describe(value: object) -> str:
    """A coroutine's or generator's kind and name, for an error message."""
    return f"the {type(value).__name__.replace('_', ' ')} {getattr(value, '__qualname__', 'object')}"
