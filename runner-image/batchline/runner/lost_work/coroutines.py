"""Detects coroutines that nobody awaited."""

from __future__ import annotations

import gc
import os
import sys
import warnings
from collections.abc import Callable
from types import CoroutineType

from batchline.runner.application_code import ApplicationCode
from batchline.runner.lost_work.loss import Loss

TYPE_CHECKING = False  # A script imports this module as it starts, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any


def watch_dropped(code: ApplicationCode, note: Callable[[Loss], None]) -> None:
    """Call `note` when the application drops a coroutine unawaited.

    This replaces the function by which Python warns of that, which is called whatever the warning filters
    say.
    """

    def note_and_warn(coroutine: CoroutineType[Any, Any, Any]) -> None:
        if coroutine.cr_frame in code or sys._getframe().f_back in code:
            note(_never_awaited(coroutine))
        message = f"coroutine '{coroutine.__qualname__}' was never awaited"
        warnings.warn(message, RuntimeWarning, stacklevel=2, source=coroutine)

    warnings._warn_unawaited_coroutine = note_and_warn  # type: ignore[attr-defined]


def never_started(code: ApplicationCode) -> Loss | None:
    """Find an unstarted coroutine that is still held, as in a list. Python would notice it too late."""
    objects = gc.get_objects()
    held = [each for each in objects if type(each) is CoroutineType]
    if not held:
        return None
    import inspect  # It is slow to import, and a script may not have done so.

    unstarted = [each for each in held if inspect.getcoroutinestate(each) == inspect.CORO_CREATED]
    if unstarted and (asyncio := sys.modules.get("asyncio.tasks")):  # Tasks have a check of their own.
        scheduled = {each.get_coro() for each in objects if issubclass(type(each), asyncio.Task)}
        unstarted = [each for each in unstarted if each not in scheduled]
    unstarted.sort(key=lambda each: each.cr_frame not in code)
    return _never_awaited(unstarted[0]) if unstarted else None


def _never_awaited(coroutine: CoroutineType[Any, Any, Any]) -> Loss:
    return Loss(
        f"{describe(coroutine)} was called but never awaited, so it did not run. "
        "Await it, or pass it to asyncio.run."
    )


def describe(coroutine: Any) -> str:
    code = getattr(coroutine, "cr_code", None)  # One that was compiled to C may have none.
    place = f" ({os.path.basename(code.co_filename)}, line {code.co_firstlineno})" if code else ""
    return f"{getattr(coroutine, '__qualname__', 'A coroutine')}{place}"
