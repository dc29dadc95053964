"""`batchline.stand_in`: a step's context for a unit test, which can crash and be resumed."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from batchline.protocol import variables
from batchline.protocol.runner_paths import seen_marker
from batchline.sdk.context import Context, as_json, internals_of, run_listeners
from batchline.sdk.current import install
from batchline.sdk.testing.crashing_store import CrashingStore, CrashPoint
from batchline.sdk.testing.folders import put_back_after_a_crash
from batchline.volume.checkpoint import Checkpoint


def temporary_folder() -> Path:
    """A new folder that is removed when Python exits."""
    folder = Path(tempfile.mkdtemp(prefix="batchline-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@dataclass(frozen=True)
class StandInAttempt:
    """An attempt of the step that a stand-in stands for."""

    root: Path = field(default_factory=temporary_folder)
    """The folder that holds all of the step's files."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    partition: int | None = None
    partitions: int = 1
    item: object = None
    results: Mapping[str, object] = field(default_factory=dict)
    chunk_size: int | None = None
    instance: str = field(default_factory=lambda: f"stand-in-{os.urandom(4).hex()}")
    number: int = 1

    def __post_init__(self) -> None:
        if self.chunk_size is not None and self.chunk_size < 1:
            raise ValueError(f"chunk_size must be at least 1, not {self.chunk_size}")

    def first_store(self, checkpoint: object = None) -> CrashingStore:
        saved = None if checkpoint is None else Checkpoint(as_json(checkpoint))
        return CrashingStore(self.root, saved, self.results)

    def next(self) -> StandInAttempt:
        return replace(self, number=self.number + 1)

    def context(self, store: CrashingStore) -> StandIn:
        for name in ("work", "print"):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        for flag in (self.root / "stop", seen_marker(self.root / "stop")):
            flag.unlink(missing_ok=True)
        is_partition = self.partition is not None or self.item is not None
        facts = {
            variables.JOB: "stand-in",
            variables.APPLICATION: "stand-in",
            variables.INSTANCE: self.instance,
            variables.STEP: "main",
            variables.EXECUTION: "1",
            variables.ATTEMPT: str(self.number),
            variables.PARTITION: str(self.partition or 0),
            variables.PARTITIONS: str(self.partitions if is_partition else 1),
            variables.PARAMETERS: json.dumps(dict(self.parameters)),
            variables.WORK_DIR: str(self.root / "work"),
            variables.PRINT_DIR: str(self.root / "print"),
            variables.OUTPUTS: "" if is_partition else str(self.root / "outputs"),
            variables.STOP_FILE: str(self.root / "stop"),
            variables.ITEM_JSON: "" if self.item is None else json.dumps(self.item),
        }
        job = StandIn(facts, store)
        job._stands_for = self, store
        internals_of(job, "stand_in").progress.largest_chunk = self.chunk_size
        return job


class StandIn(Context):
    """A context outside any job."""

    __slots__ = ("_stands_for",)
    _stands_for: tuple[StandInAttempt, CrashingStore]


@contextmanager
def stand_in(
    *,
    parameters: Mapping[str, str] | None = None,
    checkpoint: object = None,
    partition: int | None = None,
    partitions: int = 1,
    item: object = None,
    results: Mapping[str, object] | None = None,
    stop_requested: bool = False,
    chunk_size: int | None = None,
    crash_after: int | None = None,
    crash_before: int | None = None,
    resume: Context | None = None,
) -> Iterator[Context]:
    """Run a `with` block under a fresh `Context`, to test a step's code without a job.

    The context has temporary folders, and holds its checkpoint in memory. Its `after_step` listeners run when
    the block ends, unless it has crashed.

    Args:
        parameters: The job's parameters.
        checkpoint: A value to start from, as if an earlier attempt had committed it.
        partition: The partition's number, from 0, to test a partitioned step.
        partitions: How many partitions that step has. It is used only with `partition` or `item`.
        item: The partition's `job.item`.
        results: What `job.result_of` gives, by step.
        stop_requested: Whether the step has already been asked to stop.
        chunk_size: The most items in a chunk of `process`, so that a small input makes several commits.
        crash_after: Crash after this commit, counted from 1. That ends the block, and leaves the context's
            files as they were at that moment. Raises AssertionError if there are fewer commits.
        crash_before: Crash in the same way just before this commit is saved.
        resume: An earlier stand-in, whose next attempt this one is. It has that one's files, progress and
            arguments. `parameters` may change some, as in a restart.
    """
    if resume is None:
        attempt = StandInAttempt(
            temporary_folder(), parameters or {}, partition, partitions, item, results or {}, chunk_size
        )
        store = attempt.first_store(checkpoint)
    elif not isinstance(resume, StandIn):
        raise TypeError(f"resume takes the context of an earlier stand_in, not {resume!r}")
    elif any(each is not None for each in (checkpoint, partition, item, results)):
        raise TypeError(
            "With resume, a stand-in has the earlier one's checkpoint, partition, item and results."
        )
    else:
        attempt, store = resume._stands_for[0].next(), resume._stands_for[1].for_next_attempt()
        parameters = {**attempt.parameters, **(parameters or {})}
        attempt = replace(attempt, parameters=parameters, chunk_size=chunk_size or attempt.chunk_size)
    store.crash_point = _crash_point(crash_after, crash_before)
    job = attempt.context(store)
    if stop_requested:
        job._stop_flag.touch()
    with _crashing(attempt.root, store), running(job):
        yield job


@contextmanager
def running(job: StandIn) -> Iterator[None]:
    """Make the stand-in the current context for a block, and then run its listeners."""
    previous, error, errors = install(job), None, []
    try:
        yield
    except BaseException as raised:
        error = raised
        raise
    finally:
        if not job._stands_for[1].has_crashed:
            errors = run_listeners(job, 1 if error else 0, error)
        install(previous)
    if errors:
        raise errors[0]


def _crash_point(after: int | None, before: int | None) -> CrashPoint | None:
    if after is not None and before is not None:
        raise TypeError("An attempt crashes only once, so pass crash_after or crash_before, not both.")
    commit = before if after is None else after
    if commit is not None and (not isinstance(commit, int) or commit < 1):
        raise ValueError(f"crash_after and crash_before take a commit's number, from 1, not {commit!r}")
    return None if commit is None else CrashPoint(commit, is_before=after is None)


@contextmanager
def _crashing(root: Path, store: CrashingStore) -> Iterator[None]:
    """End a block at the store's crash, and undo what `finally` blocks and flushes then do to its files."""
    with put_back_after_a_crash(root, store):
        try:
            yield
        except BaseException as error:  # A handler may have raised another error in the crash's place.
            if not store.has_crashed or isinstance(error, KeyboardInterrupt):
                raise
    if store.crash_point and not store.has_crashed:
        raise AssertionError(
            f"The step was to crash {store.crash_point}, but its commits were {store.commits}."
        )
