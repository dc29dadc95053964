"""Ends a preloaded step's process without taking its modules apart, where that would do nothing.

Python's exit frees every object, which with pandas loaded takes far longer than a short step. It matters only
for what objects do as they are freed, such as to flush a file. So it is left out only if the step has no such
object, open descriptor or thread. Exit handlers always run, those of C libraries too.
"""

from __future__ import annotations

import _socket
import atexit
import gc
import io
import opcode
import os
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType, GeneratorType

from batchline.system import linux

# Their finalizers only free memory or close a descriptor, and descriptors are counted.
HARMLESS = (io.BytesIO, io.StringIO, socket.socket, _socket.socket)
# A generator's code has one of these if it has `try` or `with`. Which it is depends on Python's version.
HANDLER_OPCODES = {opcode.opmap.get(name) for name in ("PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH")}


class QuickExit:
    """Make it before any exit handler is registered, so that its own runs last."""

    def __init__(self) -> None:
        self._exit: Callable[[int], object] | None = None
        self._finalized: list[object] = []
        """The preloaded objects that have a finalizer."""
        self._pid, self._descriptors, self._is_allowed = 0, 0, False
        self._streams = _streams()
        self._witness: list[None] = []
        atexit.register(self._end)

    def prepare(self) -> None:
        """Note what the preloaded modules hold. Call this before their objects are frozen."""
        gc.collect()
        self._finalized = _with_finalizers(gc.get_objects())
        with suppress(ImportError):  # Slim builds of Python lack ctypes.
            import ctypes

            self._exit = ctypes.PyDLL(None).exit

    def begin_step(self) -> None:
        self._pid, self._witness = os.getpid(), []
        self._descriptors = linux.descriptor_count() + 1  # The application's copy of stderr.

    def allow(self) -> None:
        """Say that Python is about to exit with 0."""
        self._is_allowed = True

    def _end(self) -> None:
        with suppress(Exception):
            if self._exit and self._is_allowed and os.getpid() == self._pid and self._has_nothing_to_do():
                sys.stdout.flush()
                sys.stderr.flush()
                self._exit(0)
        self._finalized.clear()
        gc.unfreeze()  # A frozen cache would keep a step's unclosed files from being flushed.

    def _has_nothing_to_do(self) -> bool:
        if len(sys._current_frames()) > 1 or linux.descriptor_count() != self._descriptors:
            return False
        if _streams() != self._streams:
            return False
        made = gc.get_objects()
        if not any(each is self._witness for each in made):  # The step has frozen its objects too.
            return False
        return not any(map(self._has_work, (*self._finalized, *_with_finalizers(made))))

    def _has_work(self, each: object) -> bool:
        """Whether an object's finalizer may do anything."""
        if isinstance(each, GeneratorType):
            has_handler = each.gi_yieldfrom is not None or not HANDLER_OPCODES.isdisjoint(
                each.gi_code.co_code[::2]
            )
            return has_handler and each.gi_frame is not None
        if type(each) in HARMLESS or any(each is stream for stream in self._streams):
            return False
        # `importlib.metadata` keeps the runner's zip open.
        if isinstance(each, getattr(sys.modules.get("zipfile"), "ZipFile", ())):
            return bool(getattr(each, "mode", "") != "r" and getattr(each, "fp", None))
        # A file's own finalizer only flushes and closes it.
        if isinstance(each, io.IOBase) and not isinstance(type(each).__del__, FunctionType):
            return not each.closed and each.writable()
        return True


def _with_finalizers(objects: Sequence[object]) -> list[object]:
    classes = {each for each in set(map(type, objects)) if hasattr(each, "__del__")}
    return [each for each in objects if type(each) in classes]


def _streams() -> list[object]:
    """The standard streams, with the layers below them."""
    found: list[object] = [sys.stdin, sys.stdout, sys.stderr]
    for stream in found:
        found += filter(None, (getattr(stream, name, None) for name in ("buffer", "raw")))
    return found
