"""Turns a step's output into timed lines, for the server and for stdout, in constant memory."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable

from batchline.protocol import report
from batchline.protocol.messages import Message, line_prefix

# A longer line goes on in the next, marked `+`, so that an endless one still rolls over.
LINE_CHARACTERS = 1 << 20


class JoblogWriter:
    """Writes a step's output and the runner's messages as joblog lines.

    Nothing is held back for the end of a line: a kill must not lose what was already printed.
    """

    def __init__(
        self,
        step: str,
        store: Callable[[bytes], None],
        echo: int | None = 1,
        hide: Callable[[str], str] = str,
    ) -> None:
        self._step, self._store, self._echo, self._hide = step, store, echo, hide
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._column: int | None = None  # None between lines.

    def output(self, data: bytes) -> None:
        """Add what the application wrote, in pieces no longer than LINE_CHARACTERS bytes."""
        self._add(self._decoder.decode(data))

    def say(self, message: Message, text: str) -> None:
        """Add one of the runner's own messages, on a line of its own and with secrets hidden."""
        self._add(self._decoder.decode(b"", final=True))
        self._end_line()
        line = report.storable(self._hide(text)).replace("\r", "\\r").replace("\n", "\\n")
        self._write(f"{self._prefix(message.value)}{line}\n")

    def _add(self, text: str) -> None:
        while text and self._column is not None:
            room = LINE_CHARACTERS - self._column
            end = text.find("\n", 0, room + 1) + 1
            piece = text[: end or room]
            self._write(piece)
            self._column = None if end else self._column + len(piece)
            text = text[len(piece) :]
            if text and not end:
                self._end_line()
                self._write(self._prefix("+"))
                self._column = 0
        if text:
            prefix = self._prefix("|")
            self._write(prefix + text[:-1].replace("\n", "\n" + prefix) + text[-1])
            self._column = (len(text) - text.rfind("\n") - 1) or None

    def _end_line(self) -> None:
        if self._column is not None:
            self._write("\n")
            self._column = None

    def _prefix(self, mark: str) -> str:
        return line_prefix(self._step, mark)

    def _write(self, text: str) -> None:
        data = text.encode()
        self._store(data)
        if self._echo is not None:
            try:
                _write_all(self._echo, data)
            except OSError:  # Nobody reads it any more, as after `| head`.
                self._echo = None


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
