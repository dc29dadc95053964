"""Finds a reader's position in the middle of a chunk, so that part of the chunk can be committed."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from batchline.sdk.chunks.base_classes import Reader


class Positions:
    """Gives the reader's position after any item of the current chunk.

    It notes the position after each item or, if the reader has a `duplicate`, follows behind with that.
    Create it before the reader is opened. Items are numbered from 1.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader, self._second = reader, reader.duplicate()
        self._second_items: Iterator[Any] | None = None
        self._second_number = self._chunk_start = 0
        self._chunk_position: Any = None
        self._noted: list[str] = []

    def track(self, items: Iterator[Any]) -> Iterator[Any]:
        """Wrap the reader's items so that each position is noted, unless a second reader will find them."""
        return items if self._second else self._noting(items)

    def begin_chunk(self, number: int, position: Any) -> None:
        """Start a chunk that follows item `number`, which ends at `position`."""
        self._chunk_start, self._chunk_position = number, position
        self._noted.clear()

    def after(self, number: int) -> Any:
        """The position after item `number`, which must be in the current chunk."""
        if self._second:
            self._follow(self._second, number)
        return json.loads(self._noted[number - self._chunk_start - 1])

    def close(self) -> None:
        if self._second:
            self._second.close()

    def _noting(self, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            self._noted.append(json.dumps(self._reader.position()))
            yield item

    def _follow(self, second: Reader, number: int) -> None:
        """Advance the second reader to item `number`.

        It is opened once and only moves forward, so the input is read at most one more time.
        """
        if self._second_items is None:
            self._second_items = iter(second.open(self._chunk_position))
            self._second_number = self._chunk_start
        for _ in islice(self._second_items, max(0, number - self._second_number)):
            self._second_number += 1
            # A refused commit is followed by a smaller one, which needs an earlier position.
            if self._second_number > self._chunk_start:
                self._noted.append(json.dumps(second.position()))
