"""Writes and commits one chunk, with retries, and finds the items to skip when that fails."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from batchline.sdk import awaiting
from batchline.sdk.awaiting import Awaiter, NotRunError
from batchline.sdk.chunks.base_classes import CommitRefusedError, Writer, is_built_in
from batchline.sdk.chunks.error_policy import ErrorPolicy
from batchline.sdk.chunks.snapshots import Restorer, Snapshots
from batchline.sdk.errors import DataError

Origin = tuple[int, object]
"""An item's number, and where it is in the input."""

REWRITES_AFTER_A_REFUSAL = 50
"""After a refused partial commit, how many chunks' worth of items may be rewritten before the next.

A part may be refused only because it refers to later items, so the chunk then stays whole for longer.
"""

GROUP_ITEMS = 16
"""An item that is refused alone is tried together with those that follow, up to this many in all."""

PROCESSOR_ADVICE = "Return the item itself, or pass an async def directly as the processor, which is awaited."


class Chunk(NamedTuple):
    """The processed items to write together, and where each came from."""

    values: list[Any]
    origins: list[Origin]
    last: int
    """The number of the last item that was read, which may have been filtered out or skipped."""


class LoopCallbacks(Protocol):
    """What a ChunkWriter needs from the loop that it writes for."""

    def skip(self, stage: str, origin: Origin, error: Exception, item: object) -> None: ...

    def commit(self, written: Sequence[int], through: int) -> None:
        """Commit the items up to number `through`. The writer holds the values at the indexes `written`."""


def has_rollback(writer: Writer) -> bool:
    """Whether the writer overrides `rollback`."""
    return type(writer).rollback is not Writer.rollback


class ChunkWriter:
    """Writes a chunk as one commit or, if several of its items are bad, as several.

    A rollback also undoes the good items before a bad one. Rewriting all of those after each bad item would
    take quadratic time, so they are committed instead. The methods refer to items by their index in the
    chunk.
    """

    def __init__(
        self, chunk: Chunk, writer: Writer, policy: ErrorPolicy, loop: LoopCallbacks, awaiter: Awaiter
    ) -> None:
        self._chunk, self._writer, self._policy = chunk, writer, policy
        self._loop, self._awaiter = loop, awaiter
        self._lazy = awaiting.coroutines_and_generators(chunk.values)
        may_write_again = policy.retry or (policy.skip and has_rollback(writer))
        self._group_allowance = max(len(chunk.values), 1000)
        """How many more items `_commit_group` may write without success."""
        self._restorers: list[Restorer] = []
        # Batchline's own writers leave items as they are.
        if may_write_again and not is_built_in(writer) and not self._lazy:
            for index, (value, restore) in enumerate(map(Snapshots().take, chunk.values)):
                chunk.values[index] = value
                self._restorers.append(restore)

    def write(self) -> None:
        everything, last = range(len(self._chunk.values)), self._chunk.last
        error = self._try_write((), everything, commit_through=last)
        if error is None:
            return
        if len(everything) == 1:
            self._skip(0, error)
            self._try_write((), (), commit_through=last)
        elif not has_rollback(self._writer):
            raise DataError(
                f"Writing a chunk raised {_cause(error)!r}. The writer has no rollback, so finding the item "
                "to skip could write others twice. Give it one, or pass size=1."
            ) from _cause(error)
        elif isinstance(error, CommitRefusedError):
            self._commit_in_parts(everything, last)
        else:
            self._write_one_by_one()

    def _write_one_by_one(self) -> None:
        """Write the items singly, skip each that fails, and commit the others."""
        held: list[int] = []
        allowance = len(self._chunk.values)  # How many may be written again without being committed.
        extension = REWRITES_AFTER_A_REFUSAL * allowance
        for index, (number, _) in enumerate(self._chunk.origins):
            error = self._try_write(held, [index])
            if error is None:
                held.append(index)
                continue
            self._skip(index, error)
            if not held:
                continue
            allowance -= len(held)
            # Up to the item before, so that only the chunk's final commit reaches its last item.
            through = number - 1 if allowance < 0 else None
            error = self._try_write((), held, commit_through=through)
            if isinstance(error, CommitRefusedError) and extension:
                allowance, extension, through = extension, 0, None
                error = self._try_write((), held)
            if error:
                self._commit_in_parts(held, number - 1)
            if error or through:
                held = []
        if self._try_write(held, (), commit_through=self._chunk.last):
            self._commit_in_parts(held, self._chunk.last)

    def _commit_in_parts(self, indexes: Sequence[int], through: int) -> None:
        """Commit the items in parts, to find and skip those that only a commit refuses.

        The part's size halves after a failure, and doubles after a success.
        """
        start, size = 0, max(1, len(indexes) // 2)

        def end_of(size: int) -> int:
            return (
                through if start + size >= len(indexes) else self._chunk.origins[indexes[start + size - 1]][0]
            )

        while True:
            size = min(size, len(indexes) - start)
            error = self._try_write((), indexes[start : start + size], commit_through=end_of(size))
            if error and size > 1:
                size //= 2
                continue
            if isinstance(error, CommitRefusedError):  # It may need later items, as a debit needs a credit.
                size = self._commit_group(indexes[start : start + GROUP_ITEMS], end_of)
                error = error if size == 1 else None
            if error:
                self._skip(indexes[start], error)
                self._try_write((), (), commit_through=end_of(1))
            start, size = start + size, 1 if error else size * 2
            if start >= len(indexes):
                return

    def _commit_group(self, indexes: Sequence[int], end_of: Callable[[int], int]) -> int:
        """Commit the first item with as few of the next as it needs. Returns how many, or 1 on failure."""
        if self._group_allowance > 0:
            for size in range(2, len(indexes) + 1):
                if not self._try_write((), indexes[:size], commit_through=end_of(size)):
                    return size
            self._group_allowance -= sum(range(2, len(indexes) + 1))
        return 1

    def _try_write(
        self, held: Sequence[int], new: Sequence[int], commit_through: int | None = None
    ) -> Exception | None:
        """Write `new` after the items that the writer already holds, with retries, and commit if asked.

        Returns None, or an error that `skip` covers, after which the writer holds nothing. Raises any other
        error.
        """
        retries = 0
        while True:
            error = self._write([*held, *new] if retries else new)
            if error is None and commit_through is not None:
                error = self._commit([*held, *new] if held else new, commit_through)
            if error is None:
                return None
            cause = _cause(error)
            self._check_lazy_values_after(cause)
            if not isinstance(cause, (self._policy.skip, self._policy.retry)):
                raise cause
            self._roll_back([*held, *new])
            if not self._policy.wait_for_retry(cause, retries):
                if isinstance(cause, self._policy.skip) and (held or new):
                    return error
                raise cause
            retries += 1

    def _write(self, indexes: Sequence[int]) -> Exception | None:
        values = self._chunk.values
        items = list(values) if len(indexes) == len(values) else [values[index] for index in indexes]
        try:
            if items:
                self._awaiter.finish(self._writer.write(items), "The writer")
        except NotRunError:
            raise
        except Exception as error:
            return error
        if unrun := next(filter(awaiting.has_not_started, self._lazy), None):
            raise NotRunError(
                f"The processor returned {awaiting.describe(unrun)}, which nothing ran. {PROCESSOR_ADVICE}"
            )
        return None

    def _commit(self, written: Sequence[int], through: int) -> CommitRefusedError | None:
        """Commit, and return the writer's refusal if there is one.

        Any other error may come after the commit took effect, so it is raised, and neither retried nor
        skipped.
        """
        try:
            self._loop.commit(written, through)
        except CommitRefusedError as refusal:
            return refusal
        return None

    def _roll_back(self, indexes: Sequence[int]) -> None:
        self._awaiter.call(self._writer.rollback)
        if self._restorers:
            for index in indexes:
                self._chunk.values[index] = self._restorers[index]()

    def _check_lazy_values_after(self, error: Exception) -> None:
        """Raise NotRunError if a failed write's items are coroutines or generators that cannot be written.

        That is so if none of them ran, or if they would be written again, since each runs only once.
        """
        again = isinstance(error, self._policy.retry) or (
            isinstance(error, self._policy.skip) and len(self._chunk.values) > 1
        )
        if self._lazy and (again or all(map(awaiting.has_not_started, self._lazy))):
            raise NotRunError(
                f"The processor returned {awaiting.describe(self._lazy[0])}, which could not be written. "
                f"{PROCESSOR_ADVICE}"
            ) from error

    def _skip(self, index: int, error: Exception) -> None:
        self._loop.skip("write", self._chunk.origins[index], _cause(error), self._chunk.values[index])


def _cause(error: Exception) -> Exception:
    return error.error if isinstance(error, CommitRefusedError) else error
