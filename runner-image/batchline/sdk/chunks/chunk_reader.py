"""Reads and processes the items of one chunk after another."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any

from batchline.sdk.awaiting import Awaiter, NotRunError, is_async
from batchline.sdk.chunks.base_classes import Reader, Unreadable
from batchline.sdk.chunks.chunk_writer import Chunk, LoopCallbacks, Origin
from batchline.sdk.chunks.error_policy import ErrorPolicy
from batchline.sdk.chunks.originals import Originals
from batchline.sdk.chunks.snapshots import Snapshots

Processor = Callable[[Any], Any]


class ChunkReader:
    """Makes a loop's chunks from its reader's items.

    `note` is called with each item that is to be written. `originals` keeps the items for the rejects file.
    """

    def __init__(
        self,
        reader: Reader,
        processor: Processor | None,
        loop: LoopCallbacks,
        note: Callable[[Any], None] | None,
        originals: Originals | None,
    ) -> None:
        self._reader, self._processor, self._loop = reader, processor, loop
        self._note, self._originals = note, originals
        self._items: Iterator[Any] = iter(())
        self._before = 0
        self.read = self.filtered = 0
        """How many items have been read, and filtered out, since the last commit."""
        self.has_ended = False

    def start(self, items: Iterator[Any]) -> None:
        self._items = self._originals.keeping(items) if self._originals else items

    def next_chunk(self, before: int, size: int, seconds: float | None) -> Chunk:
        """Read on after item number `before`, until the chunk is full, its time is up or the input ends."""
        values: list[Any] = []
        origins: list[Origin] = []
        end = None if seconds is None else time.monotonic() + seconds
        processor, where, note = self._processor, self._reader.where, self._note
        self._before, limit = before, self._limit(size)
        numbered = enumerate(self._items, 1)
        for self.read, item in numbered:
            origin = (before + self.read, where())
            if type(item) is Unreadable:
                self._loop.skip("read", origin, item.error, item.raw)
            else:
                try:
                    value = processor(item) if processor else item
                    if value is None and processor:
                        self.filtered += 1
                    else:
                        if note:
                            note(value)
                        values.append(value)
                        origins.append(origin)
                except NotRunError:
                    raise
                except Exception as error:
                    self._loop.skip("process", origin, error, item)
            is_full = self.read >= limit and self.read >= (limit := self._limit(size))
            if is_full or (end is not None and time.monotonic() >= end):
                break
        else:
            self.has_ended = True
        return Chunk(values, origins, before + self.read)

    def as_read(self, number: int, now: object) -> object:
        """An item of the latest chunk as the reader gave it. `now` is the item, if nothing can change it."""
        return self._originals.item(number - self._before - 1) if self._originals else now

    def _limit(self, size: int) -> int:
        """How many items the chunk may have before this is asked again."""
        if not self._originals:
            return size
        if not self.read:
            self._originals.begin_chunk()
            return 1
        return min(size, self.read + self._originals.room())


def awaited_and_retried(processor: Processor, policy: ErrorPolicy, awaiter: Awaiter) -> Processor:
    """The processor as a plain function that makes the policy's retries."""

    def awaiting(item: object) -> Any:
        return awaiter.wait(processor(item), "The processor")

    attempt = awaiting if is_async(processor) else processor
    snapshots = Snapshots()

    def process_with_retries(item: object) -> Any:
        (item, as_read), retries = snapshots.take(item), 0
        while True:
            try:
                return attempt(item)
            except Exception as error:
                if isinstance(error, NotRunError) or not policy.wait_for_retry(error, retries):
                    raise
            item, retries = as_read(), retries + 1

    return process_with_retries if policy.retry else attempt
