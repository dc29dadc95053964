"""Reads a changed file for sending, and leaves out the start of one that has only grown."""

from __future__ import annotations

import os
from binascii import crc32
from collections.abc import Iterator
from contextlib import contextmanager

from batchline.protocol.file_transfer import BLOCK_BYTES
from batchline.runner.work_files.local_copy import Sent

TAIL_BYTES = 4096
NOTHING = Sent(0, 0, 0)


class ChangedMeanwhileError(Exception):
    """The file with this path changed while the step's files were being read."""


class ChangedFile:
    def __init__(self, path: str, size: int) -> None:
        self._path, self._size = path, size
        self.sent = NOTHING
        """What the server has, or will have once it has taken what `rest` has given."""

    def skip(self, sent: Sent, *, trusting: bool) -> None:
        """Skip what was sent before, if the file still begins with it. `trusting` checks only its end."""
        if sent.size <= self._size:
            with self._open() as file:
                if self._crc(file, max(sent.size - TAIL_BYTES, 0), sent.size) != sent.tail_crc:
                    return
                if trusting or self._crc(file, 0, sent.size) == sent.crc:
                    self.sent = sent

    def rest(self) -> Iterator[bytes]:
        """Read the part of the file that the server lacks."""
        crc = self.sent.crc
        with self._open() as file:
            for block in self._blocks(file, self.sent.size, self._size):
                crc = crc32(block, crc)
                yield block
            self.sent = Sent(self._size, crc, self._crc(file, max(self._size - TAIL_BYTES, 0), self._size))

    @contextmanager
    def _open(self) -> Iterator[int]:
        if os.path.islink(self._path) or not os.path.isfile(self._path):
            raise ChangedMeanwhileError(self._path)
        try:
            file = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        except FileNotFoundError:
            raise ChangedMeanwhileError(self._path) from None
        try:
            yield file
        finally:
            os.close(file)

    def _blocks(self, file: int, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            if not (block := os.pread(file, min(BLOCK_BYTES, end - start), start)):
                raise ChangedMeanwhileError(self._path)
            start += len(block)
            yield block

    def _crc(self, file: int, start: int, end: int) -> int:
        crc = 0
        for block in self._blocks(file, start, end):
            crc = crc32(block, crc)
        return crc
