"""Uses Linux's inotify to learn which files have changed, so that a commit need not look at every one."""

from __future__ import annotations

import os
import struct
from contextlib import suppress

from batchline.system import linux

# From <sys/inotify.h>.
MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
DELETE_SELF, MOVE_SELF, OVERFLOW = 0x400, 0x800, 0x4000
OF_FILES = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE
EVENT = struct.Struct("iIII")
READ_BYTES = 1 << 16


class Inotify:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._folders: dict[int, str] = {}

    @classmethod
    def start(cls) -> Inotify | None:
        """Open an inotify instance. Returns None if there is no inotify, or the node has none left."""
        descriptor = linux.open_inotify()
        return None if descriptor is None else cls(descriptor)

    def add(self, folder: str, name: str) -> bool:
        """Watch a folder, and return whether that worked. Its events are given as paths below `name`."""
        mask = OF_FILES | DELETE_SELF | MOVE_SELF
        number = linux.add_inotify_watch(self._descriptor, folder, mask)
        self._folders[number] = name
        return number >= 0

    def events(self) -> set[str] | None:
        """The paths that were touched since the last call. None if that is not known."""
        paths, is_whole = set(), True
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, READ_BYTES):
                at = 0
                while at < len(data):
                    number, mask, _, length = EVENT.unpack_from(data, at)
                    name, at = data[at + EVENT.size : at + EVENT.size + length], at + EVENT.size + length
                    if mask & (OVERFLOW | DELETE_SELF | MOVE_SELF):
                        is_whole = False
                    elif name:
                        paths.add(self._folders[number] + "/" + os.fsdecode(name.rstrip(b"\0")))
        return paths if is_whole else None

    def close(self) -> None:
        os.close(self._descriptor)
