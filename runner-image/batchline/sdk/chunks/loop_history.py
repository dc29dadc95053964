"""Matches a step's calls of `process` to the loops that its earlier attempts began."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any

from batchline.sdk.chunks.rejects import Rejects
from batchline.sdk.context import ONE_KIND_OF_CHECKPOINT, Context, internals_of
from batchline.sdk.errors import START_AGAIN, DataError
from batchline.sdk.progress import SavedCall


class LoopHistory:
    """A step's loops over all of its attempts.

    A call of `process` is matched to a saved loop by the names of its reader and writer and, among equals, by
    order. So finished files may have left the list that the step goes through.

    A new loop may begin only after the last saved one. Before that, it could be a known input under another
    name.
    """

    def __init__(self, job: Context) -> None:
        internals = internals_of(job, "batchline.process")
        if internals.saved and internals.saved.has_position and not internals.saved.loops:
            raise RuntimeError(ONE_KIND_OF_CHECKPOINT)
        self._job, self._progress, self._in_loop = job, internals.progress, False
        self._numbers: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
        self._writer_states: dict[str, Any] = {}
        self._writers_of_pending_work: set[str] = set()
        loops = self._progress.loops
        for number, loop in enumerate(loops):
            self._numbers[tuple(loop["names"])].append(number)
            self._note_states(loop)
        partition = f".{job.partition}" if job.partitions > 1 else ""
        printed = job.print_dir / f"{job.step}{partition}.rejects.jsonl"
        # All of a step's loops share the list, so only the last one's state is current.
        self.rejects = Rejects(internals.store.folder() / "rejects.jsonl", printed)
        self.rejects.resume(loops[-1]["rejects"] if loops else None)

    def begin(self, names: list[str]) -> tuple[int, SavedCall | None]:
        """Match a call of `process` to a loop. Returns the loop's number, and any saved progress."""
        if self._in_loop:
            raise RuntimeError("an earlier batchline.process in this step has not finished")
        self._in_loop = True
        loops, reached, numbers = (
            self._progress.loops,
            self._progress.loops_reached,
            self._numbers[tuple(names)],
        )
        while numbers and numbers[0] in reached:
            numbers.popleft()
        if not numbers and loops and len(loops) - 1 not in reached:
            raise other_names_error(loops[next(iter(reversed(reached)), -1) + 1], names)
        number = numbers.popleft() if numbers else len(loops)
        reached[number] = None
        if number >= len(loops) - 1:
            self._progress.files.allow_removal()
        return number, loops[number] if number < len(loops) else None

    def claim_unnamed_pending_work(self, writer: str) -> None:
        """Note that an unnamed PendingReader goes to this writer.

        Raises DataError for a second one. Its items may differ on a resume, so only a name could tell one
        such loop from the next.
        """
        if writer in self._writers_of_pending_work:
            raise DataError(
                "This step has several PendingReaders, and a resume could take one for another. "
                "Give each a name, such as its file or customer: PendingReader(items, key=..., name=...)."
            )
        self._writers_of_pending_work.add(writer)

    def end(self) -> None:
        """Note that the current loop has finished."""
        self._in_loop = False

    def writer_state(self, name: str) -> Any:
        """The state that a writer of this name last committed, in any loop."""
        return self._writer_states.get(name)

    def save(self, number: int, loop: SavedCall, *, may_wait: bool = False) -> None:
        self._progress.save_loop(number, loop, dict(self._job.outputs), may_wait=may_wait)
        self._note_states(loop)

    def rejects_before(self, number: int) -> Any:
        """The state of the step's rejects when a loop began."""
        return self._progress.loops[number - 1]["rejects"] if number else None

    def _note_states(self, loop: SavedCall) -> None:
        self._writer_states[loop["names"][1]] = loop["writer"]
        self._writer_states.update(loop.get("rejects_copy", {}))


def other_names_error(known: SavedCall, names: list[str]) -> DataError:
    """The error for a call whose reader and writer are not those of the saved loop."""
    return DataError(
        f"The checkpoint is for {' to '.join(known['names'])}, not {' to '.join(names)}. "
        f"Give the step the inputs and outputs that it had, with any new ones last. {START_AGAIN}"
    )
