"""Opens and checks the files that `--file` names."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from batchline_operator.api.input_files import FILE_NAME, MAX_FILES, InputFile

BLOCK_BYTES = 1 << 20


class GivenFileError(Exception):
    """A file cannot be given to a run. The message names it, and says why."""


class GivenFile:
    """An open file that must not change while it is read, since a run would take a part for the whole."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.name, self._file = path, path.name, file
        self.size, self._modified = self._version()

    def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes from this offset. Raises GivenFileError."""
        size = min(size, self.size - offset)
        try:
            self._file.seek(offset)
            data = self._file.read(size)
        except OSError as error:
            raise GivenFileError(f"--file {self.path} cannot be read: {error.strerror}.") from None
        if len(data) < size or self._version() != (self.size, self._modified):
            raise GivenFileError(f"--file {self.path} changed while it was read. Wait until it is whole.")
        return data

    def blocks(self) -> Iterator[bytes]:
        return (self.read(offset, BLOCK_BYTES) for offset in range(0, self.size, BLOCK_BYTES))

    def describe(self) -> InputFile:
        """Read the whole file, and return its entry for `inputFiles`."""
        digest = hashlib.sha256()
        for block in self.blocks():
            digest.update(block)
        return InputFile(name=self.name, size=self.size, sha256=digest.hexdigest())

    def _version(self) -> tuple[int, int]:
        stats = os.fstat(self._file.fileno())
        return stats.st_size, stats.st_mtime_ns


@contextmanager
def opened(paths: Sequence[Path]) -> Iterator[list[GivenFile]]:
    """Open the files. Raises GivenFileError."""
    if len(paths) > MAX_FILES:
        raise GivenFileError(f"--file is given {len(paths)} times, over the limit of {MAX_FILES}. Zip them.")
    with ExitStack() as stack:
        files: dict[str, GivenFile] = {}
        for path in paths:
            try:
                _check(path)
                file = GivenFile(path, stack.enter_context(path.open("rb")))
            except OSError as error:
                raise GivenFileError(f"--file {path} cannot be read: {error.strerror}.") from None
            if (other := files.setdefault(file.name, file)) is not file:
                raise GivenFileError(f"--file {other.path} and {path} would have the same name in work_dir.")
        yield list(files.values())


def _check(path: Path) -> None:
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise GivenFileError(f"--file {path} is a folder. Name each of its files, or zip it.")
    if not stat.S_ISREG(mode):
        raise GivenFileError(f"--file {path} is a pipe or a device. Save what it gives in a file first.")
    if not re.fullmatch(FILE_NAME, path.name) or re.search("[\ud800-\udfff]", path.name):
        raise GivenFileError(f"--file {str(path)!a}: its name must be UTF-8, with no control character.")
