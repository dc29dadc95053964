"""`batchline.process`, the loop that reads, processes and writes items, and commits after each chunk."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from batchline.flow.results import Counts
from batchline.sdk import counts as returned
from batchline.sdk.awaiting import Awaiter
from batchline.sdk.chunks.base_classes import (
    CommitRefusedError,
    FunctionWriter,
    Reader,
    Writer,
    is_built_in,
)
from batchline.sdk.chunks.chunk_reader import ChunkReader, awaited_and_retried
from batchline.sdk.chunks.chunk_writer import Chunk, ChunkWriter, Origin, has_rollback
from batchline.sdk.chunks.error_policy import ErrorPolicy, Errors
from batchline.sdk.chunks.iterables import UNNAMED, IterableReader, PendingReader
from batchline.sdk.chunks.loop_history import LoopHistory, other_names_error
from batchline.sdk.chunks.originals import Originals
from batchline.sdk.chunks.positions import Positions
from batchline.sdk.chunks.rejects_copy import RejectsCopy
from batchline.sdk.chunks.side_effects import SideEffectDetector
from batchline.sdk.chunks.totals import LoopTotals, TotalFunctions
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
    totals: TotalFunctions | None = None,
    rejects: str | os.PathLike[str] | None = None,
) -> returned.Counts:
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
        totals: Names, each with a function that gives an amount for an item that the processor returned. The
            amounts of the written items are added up exactly, and saved with each commit.
        rejects: A file that also gets this loop's skipped items when it ends, for a `RejectsReader`.

    Returns:
        How many items were read, written, filtered, skipped and committed, and their `totals`, over all
        attempts.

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
        None if totals is None else LoopTotals(totals),
        rejects,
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
        totals: LoopTotals | None,
        rejects: str | os.PathLike[str] | None,
    ) -> None:
        self._job, self._reader, self._writer, self._policy = job, reader, writer, policy
        if os.path.exists(reader.name) and os.path.realpath(reader.name) == os.path.realpath(writer.name):
            raise ValueError(f"{reader.name} is both the input and the output, and writing would empty it")
        self._internals = internals = internals_of(job, "batchline.process")
        self._history = internals.loops = internals.loops or LoopHistory(job)
        self._rejects, self._awaiter = self._history.rejects, Awaiter()
        self._totals, self._rejects_copy = totals, None if rejects is None else RejectsCopy(rejects)
        self._check_rejects_files()
        may_change_items = processor or not is_built_in(writer)
        self._chunks = ChunkReader(
            reader,
            awaited_and_retried(processor, policy, self._awaiter) if processor else None,
            self,
            totals.note if totals else None,
            Originals() if policy.skip and may_change_items else None,
        )
        self._has_processor = bool(processor)
        self._positions: Positions | None = None
        self._counts = Counts()
        self._writes_a_copy = False
        """Whether the writer writes only to a copied file, which is lost with the pod unless published."""
        self._side_effects: SideEffectDetector | None = None

    def _check_rejects_files(self) -> None:
        paths = (getattr(each, "path", None) for each in (self._reader, self._writer))
        source, target = (os.path.realpath(path) if isinstance(path, Path) else None for path in paths)
        listed = os.path.realpath(self._rejects.printed)
        if self._policy.skip and source == listed:
            raise ValueError(
                f"{source} grows as this step skips items, so the step cannot read it. "
                "Pass rejects=PATH to the earlier loop, and read that file."
            )
        if self._rejects_copy and os.path.realpath(self._rejects_copy.path) in (source, target, listed):
            raise ValueError(f"rejects must name a file of its own, not {self._rejects_copy.path}")

    def run(self, size: int, seconds: float | None) -> returned.Counts:
        call = self._awaiter.call
        with ExitStack() as stack:
            stack.callback(self._awaiter.close)
            stack.callback(call, self._writer.close)
            stack.callback(call, self._reader.close)
            stack.callback(self._rejects.close)
            stack.callback(lambda: self._side_effects.close() if self._side_effects else None)
            self._progress = progress = self._saved_progress()
            self._counts = Counts(**progress["counts"])
            if self._totals:
                self._totals.saved_in(progress)
            if progress["done"]:
                call(self._reader.verify, progress["reader"])
                call(self._writer.verify, self._last_state() or progress["writer"])
                if self._rejects_copy:
                    self._rejects_copy.verify(progress, self._history.writer_state(self._rejects_copy.name))
            else:
                if self._policy.skip and has_rollback(self._writer) and size > 1:
                    self._positions = Positions(self._reader)
                    stack.callback(self._positions.close)
                self._run_chunks(size, seconds)
                self._reader.after_last_commit()
        self._history.end()
        totals = self._totals.saved_in(self._progress) if self._totals else {}
        return returned.restored_counts(vars(self._counts), totals)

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
        size = min(size, self._internals.progress.largest_chunk or size)
        # The reader first, so that a bad input leaves an existing output alone.
        items = iter(self._reader.open(self._progress["reader"]))
        self._chunks.start(self._positions.track(items) if self._positions else items)
        self._internals.store.check_fence()
        self._awaiter.call(self._writer.open, self._progress["writer"])
        file = self._writer.only_file()
        self._writes_a_copy = file is not None and self._internals.store.is_copied(file)
        if self._writes_a_copy and self._has_processor:
            self._side_effects = SideEffectDetector(
                self._reader._reading_connections(), self._internals.store.is_copied
            )
        if not self._progress["commits"]:
            self._write(Chunk([], [], 0))
        while not self._chunks.has_ended:
            if self._job.stop_requested:
                raise Stopped
            if self._positions:
                self._positions.begin_chunk(self._counts.read, self._progress["reader"])
            try:
                self._write(self._chunks.next_chunk(self._counts.read, size, seconds))
            finally:
                self._internals.uncommitted = Counts(
                    self._chunks.read, 0, self._chunks.filtered, self._rejects.uncommitted
                )

    def _describe(self, origin: Origin) -> str:
        number, position = origin
        where = "" if position is None else f" (position {position})"
        return f"item {number}{where} of {self._reader.name}"

    def _write(self, chunk: Chunk) -> None:
        if self._totals:
            self._totals.end_chunk(lambda index: self._describe(chunk.origins[index]))
        if not self._writes_a_copy:
            self._internals.store.check_fence()
        ChunkWriter(chunk, self._writer, self._policy, self, self._awaiter).write()

    def skip(self, stage: str, origin: Origin, error: Exception, item: object) -> None:
        """Add the item to the rejects, or raise if the policy does not allow skipping it."""
        number, position = origin
        skipped = self._counts.skipped + self._rejects.uncommitted
        self._policy.check_skip(error, skipped, self._describe(origin))
        item = item if stage == "read" else self._chunks.as_read(number, item)
        self._rejects.add(stage, number, number if position is None else position, error, item)

    def commit(self, written: Sequence[int], through: int) -> None:
        """Commit the writer, and then the checkpoint, for the items up to number `through`."""
        read = through - self._counts.read
        positions = self._positions if read < self._chunks.read else None
        position = positions.after(through) if positions else as_json(self._reader.position())
        rejects, skipped = self._rejects.prepare(through)
        filtered = read - len(written) - skipped
        counts = self._counts + Counts(read, len(written), filtered, skipped, committed=read)
        progress: dict[str, Any] = {
            "names": [self._reader.name, self._writer.name],
            "reader": position,
            "fraction": self._progress.get("fraction") if positions else self._reader.fraction(),
            "writer": None,
            "rejects": rejects,
            "counts": vars(counts),
            "commits": self._progress["commits"] + 1,
            "done": self._chunks.has_ended and not positions,
            "transactional": type(self._writer).recover is not Writer.recover,
        }
        if self._totals:
            progress["totals"] = self._totals.after(self._progress, written)
        if progress["done"] and (copy := self._rejects_copy):
            own = self._rejects.between(self._history.rejects_before(self._number), rejects)
            progress["rejects_copy"] = {copy.name: copy.write(own, self._history.writer_state(copy.name))}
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
        self._counts = counts
        self._chunks.read -= read
        self._chunks.filtered -= filtered
        self._rejects.commit()
