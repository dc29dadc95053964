"""Begins each attempt at most once, stores what it writes, and finishes or fences it. See fencing.py."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from batchline.flow.attempts import Record
from batchline.protocol.messages import Message, line_prefix
from batchline.protocol.step_values import StepValue
from batchline.protocol.task import Assignment, AttemptKey, Task
from batchline.volume import durable, layout
from batchline.volume.checkpoint import Checkpoint, with_progress
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.store import labels, resuming
from batchline_operator.store.fencing import FencedError, NotHolderError
from batchline_operator.store.files import publishing
from batchline_operator.store.files.fetching import FileView
from batchline_operator.store.joblog_parts import JoblogParts
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.repository import Repository

NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,99}")
LARGEST_NUMBER = 2**31


@dataclass
class OpenAttempt:
    """An attempt that may still write. All its fields can be read back from its drafts folder."""

    task: Task
    runner: str
    """The UID of the pod that holds the attempt."""
    process: str
    """Identifies the runner's process, so that no other in the same pod is given the attempt."""
    log_start: int
    """The offset in the joblog of the attempt's first line."""
    repository: Repository
    joblog: JoblogParts

    def log(self, offset: int, data: bytes) -> None:
        """Write to the joblog. `offset` counts from the attempt's first line."""
        self.repository.drafts.check_fence()
        if data:
            self.joblog.write(self.log_start + offset, data, self.repository.drafts.check_fence)

    def commit(self, number: int, checkpoint: Checkpoint) -> None:
        """Store the checkpoint, unless a commit with a higher number has begun."""
        self.repository.save_checkpoint(checkpoint, number)


class AttemptStore:
    """The attempts on one namespace's volume.

    Calls that concern the same step or partition must not overlap. Any call may safely be repeated.
    """

    def __init__(self, volume: Path, namespace: str, claim: str) -> None:
        """`claim` is the UID of the claim that the volume is mounted through."""
        self.volume, self._owner = volume, {"namespace": namespace, "claim": claim}
        self._open: dict[AttemptKey, OpenAttempt] = {}

    def begin(self, task: Task, runner: str, process: str, now: datetime) -> Assignment | None:
        """Record the attempt as this runner's, fence the earlier ones, and return the runner's assignment.

        Returns None if another runner or process holds the attempt, or if it is over.
        """
        repository, caller = Repository(self.volume, task.key, task.since), (runner, process)
        if not repository.is_on_record():
            self._make_folders(task)
            self._fence_earlier(task, repository)
            short_task = replace(
                task, source={}, source_from={}, env={}, parameters={}, args=[], command=[], item=None
            ).to_json()
            log_start = self._joblog(task).end_line()
            repository.claim(
                {"task": short_task, "runner": runner, "process": process, "logStart": log_start}
            )
            self._open.pop(task.key, None)
        held = self._find_open(task.key)
        if held is None or (held.runner, held.process) != caller:
            return None
        if not repository.is_on_record():
            repository.begin(Record(task.attempt, now), runner)
        found = repository.find()
        if found is None or found[0].result:
            return None
        self._fence_earlier(task, repository)  # Another server may have begun one meanwhile.
        repository.set_aside_polls()
        publishing.complete_pending(self.volume, task.key)
        return resuming.assignment(task, found[0], repository)

    def open(self, key: AttemptKey, runner: str) -> OpenAttempt:
        """Return the attempt to the runner that holds it.

        Raises FencedError if that runner held it but may no longer write, and NotHolderError for any other.
        """
        held = self._find_open(key)
        if held and held.runner == runner:
            return held
        with suppress(DamagedRecordError):
            if (found := Repository(self.volume, key).find()) and found[1] == runner:
                raise FencedError
        raise NotHolderError

    def finish(self, key: AttemptKey, runner: str, record: Record, value: StepValue | None = None) -> None:
        """Store the attempt's result and value, which also ends its right to write."""
        if record.attempt != key.attempt or not (record.result and record.ended):
            raise ValueError("that is not the attempt's result")
        repository = Repository(self.volume, _checked_key(key))
        with suppress(DamagedRecordError):
            if (found := repository.find()) and found[0].result and found[1] == runner:
                repository.drafts.fence()
                self._open.pop(key, None)
                return
        held = self.open(key, runner)
        publishing.complete_pending(self.volume, key)
        result = with_progress(record.result, _checkpoint(held.repository))
        is_not_yet = held.task.polling is not None and held.task.polling.is_not_yet(result)
        held.repository.finish(replace(record, result=result), runner, value, is_not_yet=is_not_yet)
        self._open.pop(key, None)
        # Again, since a publish that was held up may have been committed just before the result.
        publishing.complete_pending(self.volume, key)
        FileView(self.volume, held.task).remove_originals()

    def inspect(self, key: AttemptKey, since: int = 1, live: Collection[str] | None = None) -> StoredAttempt:
        """Return what the store has of the attempt.

        If `live` is given, the attempt is first fenced unless its holder is among those pod UIDs.
        """
        repository = Repository(self.volume, _checked_key(key), since)
        if live is not None and not ((held := self._find_open(key)) and held.runner in live):
            self._fence(key)
        is_open = repository.drafts.exists()  # Asked first: a result is written before that folder goes.
        try:
            record, runner = repository.find() or (None, None)
        except DamagedRecordError as error:
            return StoredAttempt(Record(key.attempt, datetime.now(UTC)), fenced=True, trouble=str(error))
        if record is None or record.result or is_open:
            return StoredAttempt(record, runner)
        publishing.complete_pending(self.volume, key)
        checkpoint = _checkpoint(repository)
        return StoredAttempt(
            record,
            runner,
            fenced=True,
            checkpointed=repository.checkpoint_path.exists(),
            items=checkpoint.items if checkpoint else None,
            changed_files=repository.has_changed_files(),
        )

    def _find_open(self, key: AttemptKey) -> OpenAttempt | None:
        """The attempt, if it may still write. Its drafts folder decides that, and not the cache."""
        repository = Repository(self.volume, _checked_key(key))
        if not repository.drafts.exists():
            self._open.pop(key, None)
            return None
        if key not in self._open:
            with suppress(DamagedRecordError):
                if holder := repository.drafts.holder():
                    task = Task.from_json(holder["task"])
                    self._open[key] = OpenAttempt(
                        task,
                        holder["runner"],
                        holder["process"],
                        holder["logStart"],
                        Repository(self.volume, key, task.since),
                        self._joblog(task),
                    )
        return self._open.get(key)

    def _fence(self, key: AttemptKey) -> None:
        """Fence the attempt. If it has no result, say so in its joblog."""
        held, repository = self._find_open(key), Repository(self.volume, key)
        self._open.pop(key, None)
        if repository.drafts.fence() and held:
            with suppress(OSError, DamagedRecordError):  # The fence must hold on a full volume too.
                if (found := repository.find()) and not found[0].result:
                    held.joblog.swap_last_part()
                    prefix = line_prefix(held.task.name, Message.NO_RESULT.value)
                    line = (
                        f"{prefix}The runner has gone, and left no result. The job's status has the cause.\n"
                    )
                    held.joblog.write(held.joblog.end_line(), line.encode())

    def _fence_earlier(self, task: Task, repository: Repository) -> None:
        for earlier in repository.earlier_attempts():
            self._fence(AttemptKey(task.instance, earlier))

    def _joblog(self, task: Task) -> JoblogParts:
        return JoblogParts(
            self.volume / layout.joblog_folder(task.joblog) / task.joblog_branch, task.part_bytes
        )

    def _make_folders(self, task: Task) -> None:
        state = layout.state_folder(task.instance)
        for folder in (state, layout.work_folder(task.work), layout.print_folder(task.joblog)):
            durable.make_folder(self.volume / folder)
        chain = {"chain": task.chain, "chainExecution": str(task.chain_execution)} if task.chain else {}
        began = datetime.now(UTC).isoformat(timespec="milliseconds")
        label = {**self._owner, "job": task.job, "work": task.work, "time": began, **chain}
        for folder in (layout.joblog_folder(task.joblog), state):
            labels.attach(self.volume / folder, label)


def _checked_key(key: AttemptKey) -> AttemptKey:
    """Return the key, or raise ValueError. A runner chooses its request's key, which becomes a path."""
    numbers = (*key.attempt.rank, key.attempt.partition or 0)
    if not all(map(NAME.fullmatch, (key.instance, key.attempt.step))):
        raise ValueError("that is not the name of an attempt")
    if not all(0 <= number < LARGEST_NUMBER for number in numbers):
        raise ValueError("that is not the number of an attempt")
    return key


def _checkpoint(repository: Repository) -> Checkpoint | None:
    """The step's checkpoint. None if there is none, or it is damaged."""
    with suppress(DamagedRecordError):
        return repository.load_checkpoint()
    return None
