"""Hands the operator's offers to runners, and tells the operator what becomes of each attempt.

All this state is in memory. The operator sends its offers again to each new server.
"""

from __future__ import annotations

import asyncio
import errno
import secrets
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from batchline.flow.attempts import Record
from batchline.flow.results import Reason, Result, failed, stopped
from batchline.protocol import pools
from batchline.protocol.step_values import StepValue
from batchline.protocol.task import Assignment, AttemptKey, Task
from batchline_operator.api.store_messages import Offers, StoredAttempt
from batchline_operator.server.pool_runners import PoolRunners
from batchline_operator.store.attempts import AttemptStore, OpenAttempt
from batchline_operator.store.fencing import FencedError

T = TypeVar("T")

CHANGES_KEPT = 5000
FULL_ERRORS = (errno.ENOSPC, errno.EDQUOT)
PERMANENT_ERRORS = (
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.EISDIR, errno.ELOOP),
    *(errno.ENAMETOOLONG, errno.EFBIG, errno.EOPNOTSUPP),
)
"""Errors of the volume that a retry will not cure."""
FULL_MESSAGE = "The joblog volume is full."
SILENT_SECONDS = 60
SILENT = StoredAttempt(
    trouble="Its runner has not reached the store server for a minute. Run `batchline doctor`."
)


class Change(NamedTuple):
    """The state of an attempt, as it is reported to the operator."""

    version: int
    """Orders the reports of one server: for one attempt, the higher version is the later state."""
    key: AttemptKey
    stored: StoredAttempt


class Dispatcher:
    """Serializes the requests about each step, runs them on the store, and keeps a list of changes."""

    def __init__(self, store: AttemptStore) -> None:
        self.store, self.id, self.version = store, secrets.token_hex(8), 0
        self.is_draining = False
        self.last_call_at = self.last_terminating_call_at = float("-inf")
        """When a working runner last called, and when a runner whose pod is being deleted last did."""
        self.pool_runners = PoolRunners(self.wake_all)
        self._offers: dict[str, Offers] = {}  # By instance.
        self._tasks: dict[str, Task | None] = {}  # By runner. None dismisses it.
        self._finished: dict[
            str, AttemptKey
        ] = {}  # By runner: the offer that it has finished, or cannot have.
        self._problems: dict[AttemptKey, StoredAttempt] = {}  # Those that are not on the volume.
        self._last_calls: dict[AttemptKey, float] = {}  # When each open attempt last called.
        self._waiting = WeakValueDictionary[str, asyncio.Event]()
        self._locks = WeakValueDictionary[object, asyncio.Lock]()
        self._changes = deque[Change](maxlen=CHANGES_KEPT)
        self._changed = asyncio.Event()

    def offer(self, instance: str, offers: Offers) -> None:
        """Replace an instance's offers and dismissals, and wake the runners that they concern."""
        before = self._offers.pop(instance, Offers())
        for runner in (*before.tasks, *before.dismissed):
            offered = self._tasks.get(runner)
            if offered is None or offered.instance == instance:  # A pool's runner may be another's by now.
                self._tasks.pop(runner, None)
        for runner, task in before.tasks.items():
            if runner not in offers.tasks or offers.tasks[runner].key != task.key:
                self._finished.pop(runner, None)
                self._problems.pop(task.key, None)
                self._last_calls.pop(task.key, None)
        if offers:
            self._offers[instance] = offers
        self._tasks |= {**dict.fromkeys(offers.dismissed), **offers.tasks}
        for runner in (*offers.tasks, *offers.dismissed):
            if waiting := self._waiting.get(runner):
                waiting.set()

    def is_dismissed(self, runner: str) -> bool:
        return runner in self._tasks and self._tasks[runner] is None

    async def take(
        self, runner: str, process: str, seconds: float, *, in_pool: bool = False
    ) -> Assignment | None:
        """Begin the attempt offered to the runner. None if it is dismissed, or no offer comes in time."""
        deadline = time.monotonic() + seconds
        while not self.is_dismissed(runner):
            task = self._tasks.get(runner)
            is_new = task and task.key != self._finished.get(runner) and not self.is_draining
            if task and is_new and (assignment := await self._begin(task, runner, process)):
                return assignment
            if self._tasks.get(runner) is not task:
                continue
            if in_pool:
                self.pool_runners.note(runner, None)
            waiting = self._waiting[runner] = asyncio.Event()
            try:
                await asyncio.wait_for(waiting.wait(), deadline - time.monotonic())
            except TimeoutError:
                break
        return None

    async def run_on_attempt(self, key: AttemptKey, runner: str, work: Callable[[OpenAttempt], T]) -> T:
        """Run `work` on the attempt if this runner holds it, in a thread and under its step's lock."""

        def run() -> tuple[Task, T]:
            attempt = self.store.open(key, runner)
            return attempt.task, work(attempt)

        async with self._step_lock(key):
            try:
                task, value = await asyncio.to_thread(run)
            except OSError as error:
                await self.report_if_full(key, error)
                raise
            if task.pool:
                self.pool_runners.note(runner, key)
            if key in self._last_calls:
                self._last_calls[key] = time.monotonic()
            if self._problems.get(key) is SILENT:
                del self._problems[key]
                await self._add_current_state(key)
            return value

    async def report_silent_runners(self, now: float) -> None:
        """Tell the operator of attempts whose runners have stopped calling, and cannot say so."""
        self.pool_runners.forget_silent(now)
        for key in [key for key, last_call in self._last_calls.items() if now >= last_call + SILENT_SECONDS]:
            if key in self._last_calls and key not in self._problems and not self._step_lock(key).locked():
                async with self._step_lock(key):
                    self._problems[key] = SILENT
                    with suppress(OSError):
                        await self._add_current_state(key)

    async def report_if_full(self, key: AttemptKey, error: OSError) -> None:
        """Tell the operator, once, if this error means that the volume is full."""
        if error.errno in FULL_ERRORS and key not in self._problems:
            self._problems[key] = StoredAttempt(trouble=f"{FULL_MESSAGE} A finished step waits for room.")
            await self._add_current_state(key)

    def work_folder_lock(self, work: str) -> asyncio.Lock:
        """A lock for the attempts that share a work folder.

        Waiting for the store's own file lock would take a thread for each attempt.
        """
        return self._locks.setdefault(work, asyncio.Lock())

    def instance_lock(self, instance: str) -> asyncio.Lock:
        """A lock that keeps the operator's requests about one job in order."""
        return self._locks.setdefault((instance,), asyncio.Lock())

    async def finish(
        self, key: AttemptKey, runner: str, record: Record, value: StepValue | None = None
    ) -> None:
        """Store an attempt's result, and tell the operator."""

        def finish() -> StoredAttempt:
            self.store.finish(key, runner, record, value)
            return self.store.inspect(key)

        async with self._step_lock(key):
            stored = await asyncio.to_thread(finish)
            if runner in self._tasks:
                self._finished[runner] = key
            self._problems.pop(key, None)
            self._last_calls.pop(key, None)
            if runner in self.pool_runners and record.result and pools.may_stay(record.result):
                self.pool_runners.note(runner, None)  # Its next offer need not wait until it has cleaned up.
            else:
                self.pool_runners.forget(runner)
            self._add_change(key, stored)

    async def inspect(self, key: AttemptKey, since: int, live: Collection[str]) -> Change:
        """Return the attempt's state, after fencing it if its runner is not in `live`.

        In that case the answer is final until the attempt is offered again.
        """
        async with self._step_lock(key):
            for runner, task in self._offers.get(key.instance, Offers()).tasks.items():
                if task.key == key and runner not in live:
                    self._tasks[runner] = None
            stored = await asyncio.to_thread(self.store.inspect, key, since, live)
            if stored.record and not (stored.result or stored.fenced):
                self._last_calls.setdefault(key, time.monotonic())
            elif self._last_calls.pop(key, None) and self._problems.get(key) is SILENT:
                del self._problems[key]
            return Change(self.version, key, self._with_problem(key, stored))

    async def changes_after(self, version: int, seconds: float) -> list[Change] | None:
        """The changes after this version, waiting up to `seconds` for one. None if some were dropped."""
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), seconds)
        count = self.version - version
        return [self._changes[-n] for n in range(count, 0, -1)] if 0 <= count <= len(self._changes) else None

    def wake_all(self) -> None:
        """Wake the callers that wait in `changes_after`."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def _begin(self, task: Task, runner: str, process: str) -> Assignment | None:
        async with self._step_lock(task.key):
            if (offered := self._tasks.get(runner)) is None or offered.key != task.key:
                return None
            try:
                assignment = await asyncio.to_thread(
                    self.store.begin, task, runner, process, datetime.now(UTC)
                )
            except FencedError:
                assignment = None
            except OSError as error:
                if error.errno not in (*FULL_ERRORS, *PERMANENT_ERRORS):
                    trouble = StoredAttempt(trouble=f"The joblog volume cannot be used: {error}.")
                    if task.key not in self._problems:
                        self._problems[task.key] = trouble
                        self._add_change(task.key, trouble)
                    raise
                self._problems[task.key], assignment = StoredAttempt(failure=_unusable_volume(error)), None
            if assignment:
                self._problems.pop(task.key, None)
                self._last_calls[task.key] = time.monotonic()
                if task.pool:
                    self.pool_runners.note(runner, task.key)
                self._add_change(task.key, StoredAttempt(assignment.record, runner))
            else:
                if task.pool:
                    self._finished[runner] = task.key
                else:
                    self._tasks[runner] = None
                await self._add_current_state(task.key, task.since)
            return assignment

    async def _add_current_state(self, key: AttemptKey, since: int = 1) -> None:
        stored = StoredAttempt()
        with suppress(PermissionError, NotADirectoryError):
            stored = await asyncio.to_thread(self.store.inspect, key, since)
        self._add_change(key, self._with_problem(key, stored))

    def _with_problem(self, key: AttemptKey, stored: StoredAttempt) -> StoredAttempt:
        problem = self._problems.get(key)
        return replace(stored, failure=problem.failure, trouble=problem.trouble) if problem else stored

    def _add_change(self, key: AttemptKey, stored: StoredAttempt) -> None:
        self.version += 1
        self._changes.append(Change(self.version, key, stored))
        self.wake_all()

    def _step_lock(self, key: AttemptKey) -> asyncio.Lock:
        return self._locks.setdefault((key.instance, key.attempt.step, key.attempt.partition), asyncio.Lock())


def _unusable_volume(error: OSError) -> Result:
    message = f"The joblog volume cannot be used: {error}."
    if error.errno in FULL_ERRORS:
        return stopped(Reason.SYSTEM_ERROR, f"{message} Make room, and restart.")
    return failed(Reason.START_FAILED, f"{message} Check that the server's user or fsGroup may write to it.")
