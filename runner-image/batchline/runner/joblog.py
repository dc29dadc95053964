"""Writes a step's output as timed lines, in parts, in constant memory."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from batchline.protocol import report
from batchline.protocol.messages import Message
from batchline.store import durable, layout

# A longer line goes on in the next, marked `+`, so that an endless one still rolls over.
LINE_CHARACTERS = 1 << 20


class Joblog:
    """Nothing is held back for the end of a line: a kill must not lose what was already printed.

    A failed write is kept in `error` and never raised, since the copy on stdout must go on.
    """

    def __init__(
        self, folder: Path, step: str, part_bytes: int, echo: int | None = 1, hide: Callable[[str], str] = str
    ) -> None:
        self._hide = hide
        self.error: OSError | None = None
        self._folder, self._step, self._part_bytes, self._echo = folder, step, part_bytes, echo
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._column: int | None = None  # None between lines.
        durable.make_folder(folder)
        self._part = 1
        while (folder / layout.part_name(self._part + 1)).exists():
            self._part += 1
        self._open()
        if self._size and os.pread(self._file, 1, self._size - 1) != b"\n":
            self._store(b"\n")  # The last writer died in the middle of a line.

    def output(self, data: bytes) -> None:
        """Add what the application wrote, in pieces no longer than LINE_CHARACTERS bytes."""
        self._add(self._decoder.decode(data))

    def say(self, message: Message, text: str) -> None:
        self._add(self._decoder.decode(b"", final=True))
        self._end_line()
        line = report.storable(self._hide(text)).replace("\r", "\\r").replace("\n", "\\n")
        self._write(f"{self._prefix(message.value)}{line}\n", at_line_start=True)

    def sync(self) -> None:
        try:
            os.fsync(self._file)
        except OSError as error:
            self.error = self.error or error

    def close(self) -> None:
        with suppress(OSError):  # `sync` has told of any failure.
            os.close(self._file)

    def _add(self, text: str) -> None:
        while text and self._column is not None:
            room = LINE_CHARACTERS - self._column
            end = text.find("\n", 0, room + 1) + 1
            piece = text[: end or room]
            self._write(piece, at_line_start=False)
            self._column = None if end else self._column + len(piece)
            text = text[len(piece) :]
            if text and not end:
                self._end_line()
                self._write(self._prefix("+"), at_line_start=True)
                self._column = 0
        if text:
            prefix = self._prefix("|")
            self._write(prefix + text[:-1].replace("\n", "\n" + prefix) + text[-1], at_line_start=True)
            self._column = (len(text) - text.rfind("\n") - 1) or None

    def _end_line(self) -> None:
        if self._column is not None:
            self._write("\n", at_line_start=False)
            self._column = None

    def _prefix(self, mark: str) -> str:
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        return f"{now[:-6]}Z {self._step} {mark} "

    def _write(self, text: str, *, at_line_start: bool) -> None:
        data = text.encode()
        if self.error is None:
            try:
                self._store_in_parts(data) if at_line_start else self._store(data)
            except OSError as error:
                self.error = error
        if self._echo is not None:
            try:
                _write_all(self._echo, data)
            except OSError:  # Nobody reads it any more, as after `| head`.
                self._echo = None

    def _store_in_parts(self, data: bytes) -> None:
        """A part ends with the line that takes it to its size."""
        while data:
            if self._size >= self._part_bytes:
                self._roll_over()
            end = data.find(b"\n", self._part_bytes - self._size - 1) + 1 or len(data)
            self._store(data[:end])
            data = data[end:]

    def _store(self, data: bytes) -> None:
        _write_all(self._file, data)
        self._size += len(data)

    def _roll_over(self) -> None:
        full = self._file
        os.fsync(full)
        self._part += 1
        self._open()
        os.close(full)

    def _open(self) -> None:
        path = self._folder / layout.part_name(self._part)
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o664)
        self._size = os.fstat(self._file).st_size
        durable.sync_folder(self._folder)


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
