"""The rejects file, which lists the items that a step has skipped."""

from __future__ import annotations

import heapq
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.appended_file import AppendedFile
from batchline.sdk.chunks.portable import json_text, parse_number
from batchline.sdk.chunks.reject_types import types_in
from batchline.sdk.errors import START_AGAIN, DataError

COPY_BYTES = 2**20


class Rejects:
    """A step's or partition's list of skipped items.

    The list is stored beside the checkpoint, and is truncated on a resume like any output. Each execution's
    print_dir gets a copy of the committed part.
    """

    def __init__(self, stored: Path, printed: Path) -> None:
        self._stored, self.printed = stored, printed
        self._file: AppendedFile | None = None
        self._state: Any = None
        self._prepared_state: Any = None
        self._pending: list[tuple[int, str]] = []
        """A heap of the lines not yet written, ordered by their items' numbers."""
        self._prepared: list[tuple[int, str]] = []
        self._printed_bytes = 0

    @property
    def uncommitted(self) -> int:
        return len(self._pending) + len(self._prepared)

    def resume(self, state: Any) -> None:
        """Continue from a committed state.

        Nothing is truncated yet, since a database may hold a later one.
        """
        self._state = state
        if state:
            self._copy_to_print_dir(state["size"])

    def add(self, stage: str, number: int, where: object, error: Exception, item: object) -> None:
        fields = {
            "number": number,
            "position": where,
            "stage": stage,
            "error": f"{type(error).__name__}: {error}",
        }
        # The item is encoded separately, so that the other fields survive if it has no JSON form.
        head, text = json_text(fields, strict=False)[:-1], json_text(item, strict=False)
        tail = f', "types": {json_text(types)}' if (types := list(types_in(item))) else ""
        heapq.heappush(self._pending, (number, f'{head}, "item": {text}{tail}}}\n'))

    def prepare(self, through: int) -> tuple[Any, int]:
        """Write the rejects up to item `through` to disk. Returns the state to commit, and their count."""
        while self._pending and self._pending[0][0] <= through:
            self._prepared.append(heapq.heappop(self._pending))
        if not self._prepared:
            return self._state, 0
        if not self._file:
            self._file = AppendedFile(self._stored)
            self._file.open(self._state)
        self._file.append("".join(line for _, line in self._prepared).encode(errors="backslashreplace"))
        self._prepared_state = self._file.commit()
        return self._prepared_state, len(self._prepared)

    def commit(self) -> None:
        """Note that the prepared state has been committed, and copy its lines to print_dir."""
        if self._prepared:
            self._prepared.clear()
            self.resume(self._prepared_state)

    def rollback(self) -> None:
        """Make the prepared rejects pending again, after a commit that certainly failed."""
        if self._prepared:
            self.close()  # Opening the file again cuts it back.
        while self._prepared:
            heapq.heappush(self._pending, self._prepared.pop())

    def between(self, start: Any, end: Any) -> Iterator[object]:
        """The rejects that were written after one state, up to a later one."""
        offset, size = (state["size"] if state else 0 for state in (start, end))
        if offset < size:
            with self._stored.open("rb") as file:
                file.seek(offset)
                while file.tell() < size:
                    yield json.loads(file.readline(), parse_float=parse_number)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _copy_to_print_dir(self, size: int) -> None:
        mode = "ab" if self._printed_bytes else "wb"
        with suppress(FileNotFoundError), self._stored.open("rb") as source, self.printed.open(mode) as copy:
            source.seek(self._printed_bytes)
            while data := source.read(min(COPY_BYTES, size - self._printed_bytes)):
                self._printed_bytes += copy.write(data)
        if self._printed_bytes < size:
            raise DataError(f"{self._stored} has lost rejects that were committed. {START_AGAIN}")
