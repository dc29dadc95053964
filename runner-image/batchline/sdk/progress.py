"""A step's saved progress: its checkpoint, and the pages that older loops and `once` calls move to."""

from __future__ import annotations

import json
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from batchline.flow.results import Counts
from batchline.sdk.growing_files import GrowingFiles
from batchline.sdk.progress_store import ProgressStore
from batchline.sdk.step_value import HeldValue
from batchline.volume.checkpoint import Checkpoint, Page

PAGE_BYTES = 8192
"""When a checkpoint's finished loops and calls of `once` take more than this, they are moved to a page."""

SavedCall = Mapping[str, Any]
"""What is saved of one loop, or of one call of `once`."""


class Progress:
    """Loads and saves one attempt's progress, for `commit`, `process` and `once`."""

    def __init__(self, store: ProgressStore, print_dir: Path) -> None:
        self.saved = store.load()
        self.resuming = self.saved is not None
        self.result = HeldValue(self._latest().result)
        self.loops_reached: dict[int, None] = {}
        """The numbers of the loops that this attempt has reached, as an ordered set."""
        self.once_fetched: set[str] = set()
        """The names of the `once` calls in other partitions whose files this attempt has fetched."""
        self.largest_chunk: int | None = None
        """A test's limit on the `size` of each loop, so that a small input makes several commits."""
        self.files = GrowingFiles(self._latest().growing_files, [print_dir, store.folder()])
        self._store, self._lock = store, threading.RLock()
        self._once_locks: dict[str, threading.RLock] = {}

    @property
    def loops(self) -> list[SavedCall]:
        """The saved progress of each call of `process`, in the order in which they began."""
        return self._all_calls[0]

    @property
    def once(self) -> dict[str, SavedCall]:
        """The saved calls of `once`, by name."""
        return self._all_calls[1]

    def once_lock(self, name: str) -> threading.RLock:
        return self._once_locks.setdefault(name, threading.RLock())

    def save_value(self, value: object, outputs: Mapping[str, str]) -> None:
        """Save the application's own checkpoint value."""
        with self._lock:
            files = self.files.for_commit(begins_loop=False, has_work=bool(value))
            self._save_position(outputs, files, value=value)

    def save_loop(self, number: int, loop: SavedCall, outputs: Mapping[str, str], *, may_wait: bool) -> None:
        """Save a loop's progress. `number` must be that of the last loop, or the next."""
        with self._lock:
            latest, is_new = self._latest(), number == len(self.loops)
            earlier = latest.loops if is_new else latest.loops[:-1]
            files = self.files.for_commit(begins_loop=is_new, has_work=bool(loop["counts"]["written"]))
            self._save_position(outputs, files, may_wait=may_wait, loops=[*earlier, loop])
            self.loops[number:] = [loop]

    def save_once(self, name: str, call: SavedCall, outputs: Mapping[str, str], result: str | None) -> None:
        """Save a call of `once` that has returned.

        `outputs` and `result` are what its function set. Any others wait for the commit that they belong to.
        """
        with self._lock:
            latest, known = self._latest(), self.once
            latest = replace(latest, result=result or latest.result)
            self._save(
                replace(latest, once={**latest.once, name: call}, outputs={**latest.outputs, **outputs})
            )
            known[name] = call

    @cached_property
    def _all_calls(self) -> tuple[list[SavedCall], dict[str, SavedCall]]:
        """All loops and calls of `once`, from the pages and the checkpoint."""
        with self._lock:
            latest = self._latest()
            parts: list[Page | Checkpoint] = [*map(self._store.load_page, range(latest.pages)), latest]
            return (
                [loop for part in parts for loop in part.loops],
                {name: call for part in parts for name, call in part.once.items()},
            )

    def _latest(self) -> Checkpoint:
        return self.saved or Checkpoint(has_position=False)

    def _save_position(
        self, outputs: Mapping[str, str], files: Mapping[str, int], *, may_wait: bool = False, **position: Any
    ) -> None:
        position["result"] = self.result.text()
        self._save(
            replace(self._latest(), outputs=outputs, has_position=True, growing_files=files, **position),
            may_wait=may_wait,
        )

    def _save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        """Save the checkpoint. First move its older loops and calls to a page, if they have grown large."""
        page = Page(checkpoint.loops[:-1], checkpoint.once)
        if len(json.dumps(page.to_json())) > PAGE_BYTES:
            self._store.save_page(checkpoint.pages, page)
            items = sum((Counts(**loop["counts"]) for loop in page.loops), Counts(**checkpoint.paged_items))
            checkpoint = replace(
                checkpoint,
                loops=checkpoint.loops[-1:],
                once={},
                pages=checkpoint.pages + 1,
                paged_items=vars(items),
            )
        self._store.save(checkpoint, may_wait=may_wait)
        self.saved = checkpoint
