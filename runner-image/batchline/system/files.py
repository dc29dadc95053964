"""Calls on open files that work on Windows too."""

from __future__ import annotations

import gc
import io
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from batchline.system import IS_WINDOWS, linux
from batchline.system.linux import IS_LINUX

BINARY: int = getattr(os, "O_BINARY", 0)
"""A flag for `os.open`. Without it, Windows changes line ends, and takes Ctrl+Z for the end of the file."""
FILE_CLASSES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedReader, io.BufferedRandom, io.FileIO)


def read_at(descriptor: int, size: int, offset: int) -> bytes:
    """Read at an offset, and leave the descriptor's position as it was."""
    if not IS_WINDOWS:
        return os.pread(descriptor, size, offset)
    position = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)
    finally:
        os.lseek(descriptor, position, os.SEEK_SET)


def write_at(descriptor: int, data: memoryview, offset: int) -> int:
    """Write at an offset, and return how many bytes were written. The descriptor's position may move."""
    if not IS_WINDOWS:
        return os.pwrite(descriptor, data, offset)
    os.lseek(descriptor, offset, os.SEEK_SET)
    return os.write(descriptor, data)


def files_open_for_writing() -> list[str]:
    """The paths of the regular files that this process has open for writing, other than its output.

    Only Linux also tells of those that have no file object, such as a C library's.
    """
    if IS_LINUX:
        return linux.files_open_for_writing()
    return sorted({path for file, path in file_objects() if file.writable() and file.fileno() > 2})


def file_objects() -> Iterator[tuple[io.IOBase, str]]:
    """Python's open objects for regular files, each with its real path. A wrapper precedes what it wraps."""
    files = objects_of(*FILE_CLASSES)
    for kind in FILE_CLASSES:
        for file in files:
            if isinstance(file, kind) and (path := _path_of(file)):
                yield file, path


def objects_of(*classes: type) -> list[Any]:
    """This process's objects of these classes. `isinstance` would wake a library's lazy proxies."""
    return [each for each in gc.get_objects() if issubclass(type(each), classes)]


def _path_of(file: Any) -> str | None:
    """None if the file is closed, has no name, or no longer has that name."""
    with suppress(AttributeError, OSError, TypeError, ValueError):
        path, facts = os.path.realpath(os.fsdecode(file.name)), os.fstat(file.fileno())
        if stat.S_ISREG(facts.st_mode) and os.path.samestat(facts, os.stat(path)):
            return path
    return None
