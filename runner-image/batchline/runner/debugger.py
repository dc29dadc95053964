"""Python's debugger in a step's process, on the terminal of `batchline run`. See protocol/debugger.py."""

from __future__ import annotations

import bdb
import os
import pdb
import select
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from batchline.protocol import debugger as protocol
from batchline.protocol import packets, variables
from batchline.protocol.runner_paths import seen_marker
from batchline.runner import interpreter
from batchline.runner.application_code import OWN_CODE, PYTHONS_CODE, module_of
from batchline.sdk.errors import Stopped

# A graceful stop never reaches a `finally` step, so the wait for one is limited.
STOP_FLAG_SECONDS = 5
POLL_SECONDS = 0.05

_own = threading.local()


class DebuggerQuit(BaseException):
    """Ends a step whose debugger was quit. It is no Exception, so that no skip or handler swallows it."""


def of_this_thread() -> _Debugger:
    if not hasattr(_own, "debugger"):
        _own.debugger = _Debugger()
    debugger: _Debugger = _own.debugger
    return debugger


def post_mortem(error: BaseException) -> None:
    """Open the debugger where the exception was raised, if that was in or below the application's code."""
    start = error.__traceback__
    while start and _is_batchlines(start.tb_frame):
        start = start.tb_next
    if start and not isinstance(error, DebuggerQuit | Stopped):
        debugger = of_this_thread()
        debugger.reset()
        debugger.message("".join(traceback.format_exception_only(error)).strip())
        debugger.interaction(None, start)


class _Terminal:
    """The debugger's stdin and stdout. What it writes just before it stops is kept until it has stopped."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._pid, self._unsent = 0, bytearray()
        self.is_cut_off = False
        """Whether the step is to stop, or the command has hung up, as it does on Ctrl+C."""

    def stop(self) -> None:
        interpreter.flush_output()
        self.is_cut_off = False
        if self._socket is None or self._pid != os.getpid():  # A fork needs a connection of its own.
            self._socket, self._pid = socket.socket(socket.AF_UNIX), os.getpid()
            self._socket.settimeout(None)
            with suppress(OSError):  # Then sending fails too.
                self._socket.connect(os.getenv(protocol.SOCKET_VARIABLE, ""))
        self._send(protocol.STOP + _step_name().encode())

    def write(self, text: str) -> int:
        self._unsent += text.encode(errors="backslashreplace")
        return len(text)

    def flush(self) -> None:
        pass

    def isatty(self) -> bool:
        return False

    def readline(self) -> str:
        self._send_output()
        self._send(protocol.READ)
        answer = b""
        while self._socket and not _stop_flag().exists():
            with suppress(OSError):
                if not select.select([self._socket], [], [], POLL_SECONDS)[0]:
                    continue
                answer = packets.receive(self._socket)
            break
        self.is_cut_off |= not answer
        return answer.removeprefix(protocol.LINE).decode(errors="replace")

    def leave(self, *, is_stepping: bool) -> None:
        self._send_output()
        if is_stepping:
            self._send(protocol.STEPPING)
        elif self._socket:
            with self._socket, suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)  # A fork may have it open too.
            self._socket = None

    def _send_output(self) -> None:
        output, self._unsent = self._unsent, bytearray()
        if output:
            self._send(protocol.OUTPUT + output)

    def _send(self, packet: bytes) -> None:
        with suppress(OSError):  # The next read finds out.
            if self._socket:
                packets.send(self._socket, packet)


class _Debugger(pdb.Pdb):
    def __init__(self) -> None:
        self._terminal = _Terminal()
        terminal: Any = self._terminal
        super().__init__(stdin=terminal, stdout=terminal, nosigint=True)
        self._continues = self._has_quit = False

    def interaction(self, frame: FrameType | None, traceback: Any) -> None:
        """Talk to the user at one stop. Raises DebuggerQuit, or Stopped after Ctrl+C.

        After an exception there is no `frame`, and nothing is raised.
        """
        if frame and _is_asked_to_stop(0):
            raise _ending(Stopped())
        self._continues, self._has_quit = frame is None, False
        self._terminal.stop()
        is_stepping = False
        try:
            super().interaction(frame, traceback)
            is_stepping = not (self._continues or self._has_quit)
        finally:
            self._terminal.leave(is_stepping=is_stepping)
        if self._has_quit and frame:
            is_stopped = _is_asked_to_stop(STOP_FLAG_SECONDS if self._terminal.is_cut_off else 0)
            raise _ending(Stopped() if is_stopped else DebuggerQuit("the debugger was quit"))

    def stop_here(self, frame: FrameType) -> bool:
        """Never stop in Batchline's code, or in what only that has called of Python's."""
        caller: FrameType | None = frame
        while caller and _is_pythons(caller):
            caller = caller.f_back
        return caller is not None and not _is_batchlines(caller) and super().stop_here(frame)

    def set_continue(self) -> None:
        self._continues = True
        super().set_continue()

    def do_quit(self, arg: str) -> bool:
        """q(uit) | exit

        End the step, as Failed.
        """
        self._has_quit = True
        self.set_quit()
        return True

    do_q = do_exit = do_quit

    def do_EOF(self, arg: str) -> bool:  # noqa: N802
        """Ctrl+D does what quit does."""
        self.message("")
        return self.do_quit(arg)


def _step_name() -> str:
    job, step, partition = (os.getenv(name) for name in (variables.JOB, variables.STEP, variables.PARTITION))
    return f"step {step}{'' if os.getenv(variables.PARTITIONS) == '1' else f'.{partition}'} of job {job}"


def _is_batchlines(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return OWN_CODE in file or file.endswith("/batchline.zip/__main__.py")


def _is_pythons(frame: FrameType) -> bool:
    """Whether the frame runs the standard library, or code that it has generated, as for a dataclass."""
    file = frame.f_code.co_filename
    if file == "<string>":
        return module_of(frame) != "__main__"
    return file.startswith(PYTHONS_CODE) and "/site-packages/" not in file


def _stop_flag() -> Path:
    return Path(os.environ[variables.STOP_FILE])


def _is_asked_to_stop(seconds: float) -> bool:
    """Whether the step's stop flag is set, or comes to be within this time. The step must then end."""
    flag, until = _stop_flag(), time.monotonic() + seconds
    while not flag.exists():
        if time.monotonic() >= until:
            return False
        time.sleep(POLL_SECONDS)
    seen_marker(flag).touch()
    return True


def _ending(error: BaseException) -> BaseException:
    """The exception to raise for this one. A `multiprocessing.Pool` hangs on any that is no Exception."""
    module = sys.modules.get("multiprocessing.process")
    return bdb.BdbQuit("the debugger was quit") if module and module.parent_process() else error
