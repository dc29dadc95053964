"""`batchline.process`: read, process and write in chunks, with a commit after each."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from batchline.flow.results import Counts
from batchline.sdk.awaiting import Awaiter, NotRunError, is_async
from batchline.sdk.chunks.appending import START_AGAIN
from batchline.sdk.chunks.history import LoopHistory, other_names
from batchline.sdk.chunks.iterables import UNNAMED, IterableReader, PendingReader
from batchline.sdk.chunks.outside import Outside
from batchline.sdk.chunks.policy import Errors, Policy
from batchline.sdk.chunks.positions import Positions
from batchline.sdk.chunks.protocols import CommitRefusedError, FunctionWriter, Reader, Unreadable, Writer
from batchline.sdk.chunks.snapshots import Snapshots
from batchline.sdk.chunks.writing import Chunk, ChunkWriter, Origin, rolls_back
from batchline.sdk.context import Context, as_json, internals_of
from batchline.sdk.current import context
from batchline.sdk.errors import DataError, Stopped
from batchline.sdk.progress import Entry


def process(
    reader: Reader | Iterable[Any],
    processor: Callable[[Any], Any] | None,
    writer: Writer | Callable[[list[Any]], object],
    size: int = 1000,
    *,
    seconds: float | None = None,
    skip: Errors = (),
    skip_limit: int | None = 100,
    retry: Errors = (),
    retry_limit: int = 3,
    retry_seconds: float = 1,
) -> Counts:
    """Pass each item through the processor to the writer, and resume from the last commit if there is one.

    A chunk ends after `size` items or `seconds`. A processor filters an item out by returning None. On a
    stop, this commits the chunk in hand and raises `batchline.Stopped`, so that no code after it goes on with
    half the work.
    """
    if size < 1:
        raise ValueError(f"size must be at least 1, not {size}")
    if not isinstance(writer, Writer) and not callable(writer):
        raise TypeError(f"the writer must be a batchline.Writer or a function, not {type(writer).__name__}")
    for function in (processor, writer):
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(f"{function!r} is a generator, so calling it would not run it")
    loop = _Loop(
        context(),
        reader if isinstance(reader, Reader) else IterableReader(reader),
        processor,
        writer if isinstance(writer, Writer) else FunctionWriter(writer),
        Policy(skip, skip_limit, retry, retry_limit, retry_seconds),
    )
    return loop.run(size, seconds)


class _Loop:
    def __init__(
        self,
        job: Context,
        reader: Reader,
        processor: Callable[[Any], Any] | None,
        writer: Writer,
        policy: Policy,
    ) -> None:
        self._job, self._reader, self._writer, self._policy = job, reader, writer, policy
        if os.path.exists(reader.name) and os.path.realpath(reader.name) == os.path.realpath(writer.name):
            raise ValueError(f"{reader.name} is both the input and the output, and writing would empty it")
        self._stage = stage = internals_of(job, "batchline.process")
        self._history = stage.loops = stage.loops or LoopHistory(job)
        self._rejects, self._awaiter = self._history.rejects, Awaiter()
        if processor and is_async(processor):
            processor = self._awaiting(processor)
        self._processor = self._retrying(processor) if processor and policy.retry else processor
        self._positions: Positions | None = None
        self._counts = Counts()
        self._read = self._filtered = 0
        """Since the last commit."""
        self._input_ended = False
        self._writes_a_copy = False
        """All that the writer writes is lost with the pod, unless it is published with the checkpoint."""
        self._outside: Outside | None = None

    def run(self, size: int, seconds: float | None) -> Counts:
        call = self._awaiter.call
        with ExitStack() as stack:
            stack.callback(self._awaiter.close)
            stack.callback(call, self._writer.close)
            stack.callback(call, self._reader.close)
            stack.callback(self._rejects.close)
            stack.callback(lambda: self._outside.close() if self._outside else None)
            self._progress = progress = self._saved_progress()
            self._counts = Counts(**progress["counts"])
            if progress["done"]:
                call(self._reader.verify, progress["reader"])
                call(self._writer.verify, self._last_state() or progress["writer"])
            else:
                if self._policy.skip and rolls_back(self._writer) and size > 1:
                    self._positions = Positions(self._reader)
                    stack.callback(self._positions.close)
                self._work(size, seconds)
                self._reader.after_last_commit()
        self._history.end()
        return self._counts

    def _saved_progress(self) -> Entry:
        job, names = self._job, [self._reader.name, self._writer.name]
        if isinstance(self._reader, PendingReader) and self._reader.name == UNNAMED:
            self._history.claim_unnamed_pending_work(self._writer.name)
        self._number, known = self._history.begin(names)
        if not known or not known["done"] or known["transactional"]:
            key = f"{job.instance}/{job.step}/{job.partition}/{self._stage.store.since}/{self._number}"
            stored = self._awaiter.call(self._writer.recover, key, job.execution * 1_000_000 + job.attempt)
            if known and known["transactional"] and (stored or {}).get("commits", -1) < known["commits"]:
                raise DataError(f"The database has lost commits that were made to it. {START_AGAIN}")
            if stored and not (known and known["done"]):
                self._history.save(self._number, known := stored)
                self._rejects.resume(stored["rejects"])
        if known and known["names"] != names:
            raise other_names(known, names)
        fresh = {"reader": None, "writer": self._last_state(), "done": False, "commits": 0}
        return known or {**fresh, "counts": vars(Counts())}

    def _last_state(self) -> Any:
        """A second loop into the same target adds to it. A writer with no name has no known target."""
        named = self._writer.name != type(self._writer).__name__
        return self._history.writer_state(self._writer.name) if named else None

    def _work(self, size: int, seconds: float | None) -> None:
        # The reader first, so that a bad input leaves an existing output alone.
        items = iter(self._reader.open(self._progress["reader"]))
        items = self._positions.watch(items) if self._positions else items
        self._stage.store.check_fence()
        self._awaiter.call(self._writer.open, self._progress["writer"])
        file = self._writer.only_file()
        self._writes_a_copy = file is not None and self._stage.store.is_copied(file)
        if self._writes_a_copy and self._processor:
            self._outside = Outside(self._reader._reading_connections(), self._stage.store.is_copied)
        if not self._progress["commits"]:
            self._write(Chunk([], [], 0))
        while not self._input_ended:
            if self._job.stop_requested:
                raise Stopped
            if self._positions:
                self._positions.begin_chunk(self._counts.read, self._progress["reader"])
            try:
                self._write(self._fill(items, size, seconds))
            finally:
                self._stage.uncommitted = Counts(self._read, 0, self._filtered, self._rejects.uncommitted)

    def _fill(self, items: Iterator[Any], size: int, seconds: float | None) -> Chunk:
        values: list[Any] = []
        origins: list[Origin] = []
        end = None if seconds is None else time.monotonic() + seconds
        processor, where, before = self._processor, self._reader.where, self._counts.read
        for self._read, item in enumerate(items, 1):
            origin = (before + self._read, where())
            if type(item) is Unreadable:
                self.skip("read", origin, item.error, item.raw)
            else:
                try:
                    value = processor(item) if processor else item
                except NotRunError:
                    raise
                except Exception as error:
                    self.skip("process", origin, error, item)
                else:
                    if value is None and processor:
                        self._filtered += 1
                    else:
                        values.append(value)
                        origins.append(origin)
            if self._read >= size or (end is not None and time.monotonic() >= end):
                break
        else:
            self._input_ended = True
        return Chunk(values, origins, before + self._read)

    def _awaiting(self, processor: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda item: self._awaiter.wait(processor(item), "The processor")

    def _retrying(self, processor: Callable[[Any], Any]) -> Callable[[Any], Any]:
        snapshots = Snapshots()

        def process_with_retries(item: object) -> Any:
            (item, as_read), retries = snapshots.take(item), 0
            while True:
                try:
                    return processor(item)
                except Exception as error:
                    if isinstance(error, NotRunError) or not self._policy.waits_to_retry(error, retries):
                        raise
                item, retries = as_read(), retries + 1

        return process_with_retries

    def _write(self, chunk: Chunk) -> None:
        if not self._writes_a_copy:
            self._stage.store.check_fence()
        ChunkWriter(chunk, self._writer, self._policy, self, self._awaiter).write()

    def skip(self, stage: str, origin: Origin, error: Exception, item: object) -> None:
        number, position = origin
        where = f"item {number}" + (f" (position {position})" if position is not None else "")
        skipped = self._counts.skipped + self._rejects.uncommitted
        self._policy.check_skip(error, skipped, f"{where} of {self._reader.name}")
        self._rejects.add(stage, number, number if position is None else position, error, item)

    def commit(self, written: int, through: int) -> None:
        read = through - self._counts.read
        positions = self._positions if read < self._read else None
        position = positions.after(through) if positions else as_json(self._reader.position())
        rejects, skipped = self._rejects.prepare(through)
        filtered = read - written - skipped
        counts = self._counts + Counts(read, written, filtered, skipped, committed=read)
        progress = {
            "names": [self._reader.name, self._writer.name],
            "reader": position,
            "fraction": self._progress.get("fraction") if positions else self._reader.fraction(),
            "writer": None,
            "rejects": rejects,
            "counts": vars(counts),
            "commits": self._progress["commits"] + 1,
            "done": self._input_ended and not positions,
            "transactional": type(self._writer).recover is not Writer.recover,
        }
        if progress["transactional"] and not self._writes_a_copy:
            self._stage.store.publish_files()  # A resume from the writer's progress would pass them by.
        try:
            state = self._awaiter.call(self._writer.commit, progress)
        except CommitRefusedError:
            self._rejects.rollback()
            raise
        self._progress = {**progress, "writer": as_json(state)}
        may_repeat = self._writes_a_copy and not (self._outside and self._outside.was_reached())
        self._history.save(self._number, self._progress, may_wait=may_repeat and not progress["done"])
        self._counts, self._read, self._filtered = counts, self._read - read, self._filtered - filtered
        self._rejects.commit()
