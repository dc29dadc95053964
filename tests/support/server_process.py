"""What runs in the process of a test's store server: the real `main`, and the faults that a test asks for."""

import asyncio
import io
import os
import signal
import sys
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from batchline_operator.server.__main__ import main

SYSTEM_CALLS = {
    "fsync",
    "rename",
    "replace",
    "mkdir",
    "rmdir",
    "unlink",
    "link",
    "symlink",
    "write",
    "pwrite",
}
FILE_METHODS = {"write", "truncate"}


@dataclass(frozen=True)
class Trap:
    """Signals the server once, just before or after the first write at a place that `record` does not list.

    A place is a whole call stack, and whether this is the first time there or a later one.
    """

    signal: int
    record: Path
    within: str = ""
    """Count only the writes below a function whose name starts with this."""

    @property
    def places(self):
        return self.record.read_text().splitlines() if self.record.exists() else []

    def set(self):
        known, visits, once = set(self.places), Counter(), threading.Lock()

        def watch(frame, event, function):
            if event not in ("c_call", "c_return") or not _writes(function, frame.f_code.co_name):
                return
            stack = []
            while frame:
                if "/batchline" in frame.f_code.co_filename:
                    stack.append(f"{frame.f_code.co_name}:{frame.f_lineno}")
                frame = frame.f_back
            place = f"{'before' if event == 'c_call' else 'after'} {function.__name__} in {' '.join(stack)}"
            visits[place] += 1
            place += " again" * (visits[place] > 1)
            if stack and f" {self.within}" in place and place not in known and once.acquire(blocking=False):
                with self.record.open("a") as record:
                    print(place, file=record)
                signal.pthread_kill(threading.get_ident(), self.signal)  # So this thread goes no further.

        threading.setprofile(watch)


def _writes(function, caller):
    if function is os.open:  # Its arguments cannot be seen from here.
        return "write" in caller
    owner = getattr(function, "__self__", None)
    if isinstance(owner, io.BufferedWriter | io.BufferedRandom | io.FileIO):
        return function.__name__ in FILE_METHODS
    return owner is sys.modules["posix"] and function.__name__ in SYSTEM_CALLS


def _fail_to_open(fault):
    """Make `os.open` fail as the file `fault` says: an error number and a name. Root could read anything."""

    def failing_open(path, *flags, real=os.open, **options):
        number, name = fault.read_text().split(" ", 1) if fault.exists() else ("", "")
        if name == os.path.basename(path):
            raise OSError(int(number), os.strerror(int(number)))
        return real(path, *flags, **options)

    os.open = failing_open


def serve(namespace, claim, paths, ports, trap, fault):
    os.dup2(os.open(paths.root / "stderr", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    if trap:
        trap.set()
    if fault:
        _fail_to_open(fault)
    asyncio.run(main(namespace, claim, paths, "127.0.0.1", ports))
