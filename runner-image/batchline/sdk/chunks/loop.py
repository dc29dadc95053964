"""`batchline.process`: read, process and write in chunks, with a commit after each."""

from __future__ import annotations

import inspect
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from batchline.flow.results import Counts
from batchline.sdk.chunks.appending import START_AGAIN
from batchline.sdk.chunks.policy import Errors, Policy
from batchline.sdk.chunks.protocols import FunctionWriter, IterableReader, Reader, Unreadable, Writer
from batchline.sdk.chunks.rejects import Rejects
from batchline.sdk.context import ONE_KIND_OF_CHECKPOINT, Context, as_json, backstage, save
from batchline.sdk.current import context
from batchline.sdk.errors import DataError, Stopped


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
        if (
            inspect.iscoroutinefunction(function)
            or inspect.isgeneratorfunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise TypeError(f"{function!r} is async or a generator, so calling it would not run it")
    loop = _Loop(
        context(),
        reader if isinstance(reader, Reader) else IterableReader(reader),
        processor,
        writer if isinstance(writer, Writer) else FunctionWriter(writer),
        Policy(skip, skip_limit, retry, retry_limit, retry_seconds),
    )
    return loop.run(size, seconds)


class _Chunk(NamedTuple):
    values: list[Any]
    origins: list[tuple[int, object]]
    """Each value's number and position in the input."""


class _Loop:
    def __init__(
        self,
        job: Context,
        reader: Reader,
        processor: Callable[[Any], Any] | None,
        writer: Writer,
        policy: Policy,
    ) -> None:
        self._job, self._reader, self._processor, self._writer, self._policy = (
            job,
            reader,
            processor,
            writer,
            policy,
        )
        self._stage = stage = backstage(job, "batchline.process")
        if stage.saved and not stage.saved.loops:
            raise RuntimeError(ONE_KIND_OF_CHECKPOINT)
        if os.path.exists(reader.name) and os.path.realpath(reader.name) == os.path.realpath(writer.name):
            raise ValueError(f"{reader.name} is both the input and the output, and writing would empty it")
        # A step may run several loops in turn. Each is known by its place in that order.
        self._index, stage.loops_begun = stage.loops_begun, stage.loops_begun + 1
        self._loops = list(stage.saved.loops) if stage.saved else []
        self._rolls_back = type(writer).rollback is not Writer.rollback
        self._counts = Counts()
        self._read = self._filtered = self._skipped = 0

    def run(self, size: int, seconds: float | None) -> Counts:
        with ExitStack() as stack:
            stack.callback(self._writer.close)
            stack.callback(self._reader.close)
            progress = self._progress()
            self._counts = Counts(**progress["counts"])
            job, partition = self._job, f".{self._job.partition}" if self._job.partitions > 1 else ""
            printed = job.print_dir / f"{job.step}{partition}.rejects.jsonl"
            # All of a step's loops share the list, so only the last one's state is current.
            rejects = self._loops[-1]["rejects"] if self._loops else None
            self._rejects = Rejects(self._stage.keeper.folder() / "rejects.jsonl", printed, rejects)
            stack.callback(self._rejects.close)
            if progress["done"]:
                self._reader.verify(progress["reader"])
                self._writer.verify(self._last_state(progress["names"][1]) or progress["writer"])
            else:
                self._work(progress, size, seconds)
        return self._counts

    def _progress(self) -> Mapping[str, Any]:
        job, index, names = self._job, self._index, [self._reader.name, self._writer.name]
        known = self._loops[index] if index < len(self._loops) else None
        if index > len(self._loops) or (index and not self._loops[index - 1]["done"]):
            raise RuntimeError("an earlier batchline.process in this step has not finished")
        if not known or not known["done"] or known["transactional"]:
            key = f"{job.instance}/{job.step}/{job.partition}/{self._stage.keeper.since}/{index}"
            stored = self._writer.recover(key, job.execution * 1_000_000 + job.attempt)
            if known and known["transactional"] and (stored or {}).get("commits", -1) < known["commits"]:
                raise DataError(f"The database has lost commits that were made to it. {START_AGAIN}")
            if stored and not (known and known["done"]):
                self._keep(known := stored)
        if known and known["names"] != names:
            before, now = (" to ".join(pair) for pair in (known["names"], names))
            raise DataError(f"The checkpoint is for {before}, not {now}. {START_AGAIN}")
        fresh = {"reader": None, "writer": self._last_state(names[1]), "done": False, "commits": 0}
        return known or {**fresh, "counts": vars(Counts())}

    def _last_state(self, name: str) -> Any:
        """A second loop into the same target adds to it. A writer with no name has no known target."""
        named = name != type(self._writer).__name__
        return next(
            (loop["writer"] for loop in reversed(self._loops) if named and loop["names"][1] == name), None
        )

    def _work(self, progress: Mapping[str, Any], size: int, seconds: float | None) -> None:
        # The reader first, so that a bad input leaves an existing output alone.
        items = iter(self._reader.open(progress["reader"]))
        self._stage.keeper.check_fence()
        self._writer.open(progress["writer"])
        self._commits = progress["commits"]
        if not self._commits:
            self._commit(0, done=False)
        done = False
        while not done:
            if self._job.stop_requested:
                raise Stopped
            try:
                chunk, done = self._fill(items, size, seconds)
                self._stage.keeper.check_fence()
                self._commit(self._write(chunk), done=done)
            finally:
                self._stage.uncommitted = Counts(self._read, 0, self._filtered, self._skipped)

    def _fill(self, items: Iterator[Any], size: int, seconds: float | None) -> tuple[_Chunk, bool]:
        """Also tells whether the input has ended."""
        chunk, before = _Chunk([], []), self._counts.read
        end = None if seconds is None else time.monotonic() + seconds
        processor, where = self._processor, self._reader.where
        for self._read, item in enumerate(items, 1):
            origin = (before + self._read, where())
            if type(item) is Unreadable:
                self._skip("read", origin, item.error, item.raw)
            else:
                try:
                    value = processor(item) if processor else item
                except Exception as error:
                    value = self._process_again(item, origin, error)
                if value is None and processor:
                    self._filtered += 1
                elif value is not _SKIPPED:
                    chunk.values.append(value)
                    chunk.origins.append(origin)
            if self._read >= size or (end is not None and time.monotonic() >= end):
                return chunk, False
        return chunk, True

    def _process_again(self, item: object, origin: tuple[int, object], error: Exception) -> object:
        assert self._processor
        retries = 0
        while self._policy.waits_to_retry(error, retries):
            retries += 1
            try:
                return self._processor(item)
            except Exception as again:
                error = again
        self._skip("process", origin, error, item)
        return _SKIPPED

    def _write(self, chunk: _Chunk) -> int:
        """Returns how many were written."""
        error = self._try_to_write(chunk.values, [])
        if error is None:
            return len(chunk.values)
        if not isinstance(error, self._policy.skip):
            raise error
        if len(chunk.values) == 1:
            self._skip("write", chunk.origins[0], error, chunk.values[0])
            return 0
        if not self._rolls_back:
            raise DataError(
                f"Writing a chunk raised {error!r}. The writer has no rollback, so finding the item to skip "
                "could write others twice. Give it one, or pass size=1."
            ) from error
        written: list[Any] = []  # One at a time, to find those at fault.
        for value, origin in zip(*chunk, strict=True):
            if error := self._try_to_write([value], written):
                self._skip("write", origin, error, value)
            else:
                written.append(value)
        return len(written)

    def _try_to_write(self, values: list[Any], written: list[Any]) -> Exception | None:
        """After a failure, the writer holds just what it held before: `written`."""
        retries = 0
        while values:
            try:
                self._writer.write(list(values))
                break
            except Exception as error:
                if not isinstance(error, (self._policy.skip, self._policy.retry)):
                    raise
                self._writer.rollback()
                again = self._policy.waits_to_retry(error, retries)
                if written and self._rolls_back:
                    self._writer.write(list(written))
                if not again:
                    return error
                retries += 1
        return None

    def _skip(self, stage: str, origin: tuple[int, object], error: Exception, item: object) -> None:
        number, position = origin
        where = f"item {number}" + (f" (position {position})" if position is not None else "")
        self._policy.check_skip(
            error, self._counts.skipped + self._skipped, f"{where} of {self._reader.name}"
        )
        self._rejects.add(stage, number, number if position is None else position, error, item)
        self._skipped += 1

    def _commit(self, written: int, *, done: bool) -> None:
        counts = self._counts + Counts(self._read, written, self._filtered, self._skipped)
        counts = replace(counts, committed=counts.read)
        progress = {
            "names": [self._reader.name, self._writer.name],
            "reader": as_json(self._reader.position()),
            "fraction": self._reader.fraction(),
            "writer": None,
            "rejects": self._rejects.prepare(),
            "counts": vars(counts),
            "commits": self._commits + 1,
            "done": done,
            "transactional": type(self._writer).recover is not Writer.recover,
        }
        self._keep({**progress, "writer": as_json(self._writer.commit(progress))})
        self._counts, self._commits = counts, self._commits + 1
        self._read = self._filtered = self._skipped = 0
        self._rejects.publish()

    def _keep(self, progress: Mapping[str, Any]) -> None:
        self._loops[self._index :] = [progress]
        save(self._job, loops=list(self._loops))


_SKIPPED = object()
