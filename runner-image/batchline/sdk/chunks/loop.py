"""`batchline.process`, the loop that reads, processes and writes items, and commits after each chunk."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from batchline.flow.results import Counts
from batchline.sdk.awaiting import Awaiter, NotRunError, is_async
from batchline.sdk.chunks.base_classes import CommitRefusedError, FunctionWriter, Reader, Unreadable, Writer
from batchline.sdk.chunks.chunk_writer import Chunk, ChunkWriter, Origin, has_rollback
from batchline.sdk.chunks.error_policy import ErrorPolicy, Errors
from batchline.sdk.chunks.iterables import UNNAMED, IterableReader, PendingReader
from batchline.sdk.chunks.loop_history import LoopHistory, other_names_error
from batchline.sdk.chunks.positions import Positions
from batchline.sdk.chunks.side_effects import SideEffectDetector
from batchline.sdk.chunks.snapshots import Snapshots
from batchline.sdk.context import Context, as_json, internals_of
from batchline.sdk.current import context
from batchline.sdk.errors import START_AGAIN, DataError, Stopped
from batchline.sdk.progress import SavedCall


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
    """Pass each item from the reader through the processor to the writer, and commit after each chunk.

    A step that was stopped, evicted or killed resumes from its last commit. The code before this call runs
    again then, so put set-up that must not repeat in `context().once`.

    Args:
        reader: A `Reader`, or any iterable that gives the same items on a resume.
        processor: A function of one item, which may be async. It returns the item to write, or None to filter
            the item out. Pass None to write the items as they are.
        writer: A `Writer`, or a function that takes a list of items. A function gets the current chunk again
            after a crash or a retry.
        size: How many items to read for each chunk.
        seconds: Also end a chunk at the first item after this many seconds.
        skip: The exception classes for which an item is skipped, and listed in a rejects file in `print_dir`.
        skip_limit: How many items may be skipped, over all attempts. None is no limit.
        retry: The exception classes for which the processor or the write is tried again, before `skip`
            applies.
        retry_limit: How many times to try again.
        retry_seconds: The wait before the first retry. It doubles each time.

    Returns:
        How many items were read, written, filtered, skipped and committed, over all attempts.

    Raises:
        Stopped: The step was asked to stop, and the current chunk has been committed, or the step can no
            longer commit. Let it propagate, so that later code does not run on half the work.
        DataError: An input or output is invalid or has changed, or `skip_limit` was exceeded.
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
        ErrorPolicy(skip, skip_limit, retry, retry_limit, retry_seconds),
    )
    return loop.run(size, seconds)


class _Loop:
    """One call of `process`."""

    def __init__(
        self,
        job: Context,
        reader: Reader,
        processor: Callable[[Any], Any] | None,
        writer: Writer,
        policy: ErrorPolicy,
    ) -> None:
        self._job, self._reader, self._writer, self._policy = job, reader, writer, policy
        if os.path.exists(reader.name) and os.path.realpath(reader.name) == os.path.realpath(writer.name):
            raise ValueError(f"{reader.name} is both the input and the output, and writing would empty it")
        self._internals = internals = internals_of(job, "batchline.process")
        self._history = internals.loops = internals.loops or LoopHistory(job)
        self._rejects, self._awaiter = self._history.rejects, Awaiter()
        if processor and is_async(processor):
            processor = self._awaiting(processor)
        self._processor = self._retrying(processor) if processor and policy.retry else processor
        self._positions: Positions | None = None
        self._counts = Counts()
        self._read = self._filtered = 0
        """How many items have been read, and filtered out, since the last commit."""
        self._input_ended = False
        self._writes_a_copy = False
        """Whether the writer writes only to a copied file, which is lost with the pod unless published."""
        self._side_effects: SideEffectDetector | None = None

    def run(self, size: int, seconds: float | None) -> Counts:
        call = self._awaiter.call
        with ExitStack() as stack:
            stack.callback(self._awaiter.close)
            stack.callback(call, self._writer.close)
            stack.callback(call, self._reader.close)
            stack.callback(self._rejects.close)
            stack.callback(lambda: self._side_effects.close() if self._side_effects else None)
            self._progress = progress = self._saved_progress()
            self._counts = Counts(**progress["counts"])
            if progress["done"]:
                call(self._reader.verify, progress["reader"])
                call(self._writer.verify, self._last_state() or progress["writer"])
            else:
                if self._policy.skip and has_rollback(self._writer) and size > 1:
                    self._positions = Positions(self._reader)
                    stack.callback(self._positions.close)
                self._run_chunks(size, seconds)
                self._reader.after_last_commit()
        self._history.end()
        return self._counts

    def _saved_progress(self) -> SavedCall:
        """The progress to start from: the writer's if it stores any, else the checkpoint's, else empty."""
        job, names = self._job, [self._reader.name, self._writer.name]
        if isinstance(self._reader, PendingReader) and self._reader.name == UNNAMED:
            self._history.claim_unnamed_pending_work(self._writer.name)
        self._number, known = self._history.begin(names)
        if not known or not known["done"] or known["transactional"]:
            key = f"{job.instance}/{job.step}/{job.partition}/{self._internals.store.since}/{self._number}"
            stored = self._awaiter.call(self._writer.recover, key, job.execution * 1_000_000 + job.attempt)
            if known and known["transactional"] and (stored or {}).get("commits", -1) < known["commits"]:
                raise DataError(f"The database has lost commits that were made to it. {START_AGAIN}")
            if stored and not (known and known["done"]):
                self._history.save(self._number, known := stored)
                self._rejects.resume(stored["rejects"])
        if known and known["names"] != names:
            raise other_names_error(known, names)
        fresh = {"reader": None, "writer": self._last_state(), "done": False, "commits": 0}
        return known or {**fresh, "counts": vars(Counts())}

    def _last_state(self) -> Any:
        """The writer's state from the step's last loop into the same target, so that this loop appends.

        None for a writer with no name, whose target is unknown.
        """
        named = self._writer.name != type(self._writer).__name__
        return self._history.writer_state(self._writer.name) if named else None

    def _run_chunks(self, size: int, seconds: float | None) -> None:
        # The reader first, so that a bad input leaves an existing output alone.
        items = iter(self._reader.open(self._progress["reader"]))
        items = self._positions.track(items) if self._positions else items
        self._internals.store.check_fence()
        self._awaiter.call(self._writer.open, self._progress["writer"])
        file = self._writer.only_file()
        self._writes_a_copy = file is not None and self._internals.store.is_copied(file)
        if self._writes_a_copy and self._processor:
            self._side_effects = SideEffectDetector(
                self._reader._reading_connections(), self._internals.store.is_copied
            )
        if not self._progress["commits"]:
            self._write(Chunk([], [], 0))
        while not self._input_ended:
            if self._job.stop_requested:
                raise Stopped
            if self._positions:
                self._positions.begin_chunk(self._counts.read, self._progress["reader"])
            try:
                self._write(self._read_chunk(items, size, seconds))
            finally:
                self._internals.uncommitted = Counts(self._read, 0, self._filtered, self._rejects.uncommitted)

    def _read_chunk(self, items: Iterator[Any], size: int, seconds: float | None) -> Chunk:
        """Read and process items until the chunk is full, its time is up or the input ends."""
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
                    if isinstance(error, NotRunError) or not self._policy.wait_for_retry(error, retries):
                        raise
                item, retries = as_read(), retries + 1

        return process_with_retries

    def _write(self, chunk: Chunk) -> None:
        if not self._writes_a_copy:
            self._internals.store.check_fence()
        ChunkWriter(chunk, self._writer, self._policy, self, self._awaiter).write()

    def skip(self, stage: str, origin: Origin, error: Exception, item: object) -> None:
        """Add the item to the rejects, or raise if the policy does not allow skipping it."""
        number, position = origin
        where = f"item {number}" + (f" (position {position})" if position is not None else "")
        skipped = self._counts.skipped + self._rejects.uncommitted
        self._policy.check_skip(error, skipped, f"{where} of {self._reader.name}")
        self._rejects.add(stage, number, number if position is None else position, error, item)

    def commit(self, written: int, through: int) -> None:
        """Commit the writer, and then the checkpoint, for the items up to number `through`."""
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
            self._internals.store.publish_files()  # A resume from the writer's progress won't redo them.
        try:
            state = self._awaiter.call(self._writer.commit, progress)
        except CommitRefusedError:
            self._rejects.rollback()
            raise
        self._progress = {**progress, "writer": as_json(state)}
        may_repeat = self._writes_a_copy and not (
            self._side_effects and self._side_effects.has_detected_any()
        )
        self._history.save(self._number, self._progress, may_wait=may_repeat and not progress["done"])
        self._counts, self._read, self._filtered = counts, self._read - read, self._filtered - filtered
        self._rejects.commit()
