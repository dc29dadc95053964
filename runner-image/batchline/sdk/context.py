"""What a running step knows of its job, and what it tells it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from batchline.flow.results import Counts
from batchline.protocol import report, variables
from batchline.protocol.runner_paths import seen_marker
from batchline.sdk import calling
from batchline.sdk.errors import DataError
from batchline.sdk.outputs import Outputs
from batchline.sdk.progress import Progress
from batchline.sdk.progress_store import ProgressStore
from batchline.volume.checkpoint import Checkpoint

if TYPE_CHECKING:
    from batchline.sdk.chunks.history import LoopHistory
    from batchline.sdk.chunks.output_files import OutputFiles

Listener = TypeVar("Listener", bound=Callable[..., object])

ONE_KIND_OF_CHECKPOINT = "a step uses either commit() or batchline.process(), which commits for it, not both"


@dataclass
class ContextInternals:
    """The side of a context that only Batchline uses."""

    store: ProgressStore
    progress: Progress
    pid: int = field(default_factory=os.getpid)
    listeners: list[tuple[Callable[..., object], tuple[object, ...]]] = field(default_factory=list)
    loops: LoopHistory | None = None
    """Made by the attempt's first `process`."""
    output_files: OutputFiles | None = None
    stops_seen: int = 0
    """How often `stop_requested` has been read as true."""
    partition_reads: int = 0
    uncommitted: Counts = field(default_factory=Counts)
    end_code: int | None = None
    error: BaseException | None = None

    @property
    def saved(self) -> Checkpoint | None:
        return self.progress.saved


class Context:
    """The step in hand. Get it from `batchline.context()`."""

    # A misspelt attribute, such as `exitStatus`, must fail and not be ignored.
    __slots__ = (
        *("name", "application", "instance", "step", "execution", "attempt", "_partition", "partitions"),
        *("parameters", "work_dir", "print_dir", "_backstage", "_exit_status", "_outputs", "_stop_flag"),
    )

    def __init__(self, facts: Mapping[str, str], store: ProgressStore | None) -> None:
        """Without a keeper, as in a child process, it can only be read."""
        self.name = facts[variables.JOB]
        self.application = facts[variables.APPLICATION]
        self.instance = facts[variables.INSTANCE]
        self.step = facts[variables.STEP]
        self.execution = int(facts[variables.EXECUTION])
        self.attempt = int(facts[variables.ATTEMPT])
        self._partition = int(facts[variables.PARTITION])
        self.partitions = int(facts[variables.PARTITIONS])
        self.parameters: dict[str, str] = json.loads(facts[variables.PARAMETERS])
        self.work_dir = Path(facts[variables.WORK_DIR])
        self.print_dir = Path(facts[variables.PRINT_DIR])
        self._stop_flag = Path(facts[variables.STOP_FILE])
        self._exit_status: str | None = None
        self._backstage = ContextInternals(store, Progress(store, self.print_dir)) if store else None
        saved = self._backstage.saved if self._backstage else None
        self._outputs = Outputs(
            saved.outputs if saved else {},
            lambda: internals_of(self, "outputs"),
            partitioned=not facts[variables.OUTPUTS],
        )

    @property
    def partition(self) -> int:
        """This partition's number, from 0. It is 0 in a step that has none."""
        if self._backstage:
            self._backstage.partition_reads += 1
        return self._partition

    @property
    def exit_status(self) -> str | None:
        """The step's exit status. It wins over a returned value, and a crash or a stop overrides it."""
        return self._exit_status

    @exit_status.setter
    def exit_status(self, value: str | None) -> None:
        internals_of(self, "exit_status")
        self._exit_status = None if value is None else checked_exit_status(value)

    @property
    def outputs(self) -> Outputs:
        """Strings for later steps. Each commit saves them too."""
        return self._outputs

    @property
    def end_code(self) -> int | None:
        """For listeners: the end code that the function gave."""
        return internals_of(self, "end_code").end_code

    @property
    def error(self) -> BaseException | None:
        """For listeners: what the function raised, if it did."""
        return internals_of(self, "error").error

    @property
    def stop_requested(self) -> bool:
        """Once this has been read as true, the step counts as unfinished, however it then ends."""
        if not self._stop_flag.exists():
            return False
        seen_marker(self._stop_flag).touch()
        if self._backstage:
            self._backstage.stops_seen += 1
        return True

    @property
    def checkpoint(self) -> Any:
        """The value last committed, by this attempt or an earlier one. None if there is none."""
        progress = internals_of(self, "checkpoint").progress
        progress.files.allow_removal()
        return as_json(progress.saved.value) if progress.saved else None

    def commit(self, value: object) -> None:
        """Make any JSON value the checkpoint. It is durable on return."""
        stage = internals_of(self, "commit")
        if stage.loops or (stage.saved and stage.saved.loops):
            raise RuntimeError(ONE_KIND_OF_CHECKPOINT)
        stage.progress.save_value(as_json(value), dict(self.outputs))

    @property
    def resuming(self) -> bool:
        """Whether an earlier attempt saved progress, by `commit`, `process` or `once`."""
        return internals_of(self, "resuming").progress.resuming

    def once(self, name: str, function: Callable[[], object]) -> Any:
        """Call the function, unless it has returned in this or an earlier attempt, and give its JSON result.

        In a partitioned step one partition calls it, and the others wait for that.
        """
        from batchline.sdk.once import run_once  # It imports this module.

        return run_once(self, name, function)

    def after_step(self, listener: Listener) -> Listener:
        """Call the listener when the function has returned or raised, with this context if it takes it."""
        try:
            arguments = calling.arguments_for(listener, self, "job", "context")
        except TypeError as error:
            raise TypeError(f"after_step cannot call {listener!r}: {error}") from None
        internals_of(self, "after_step").listeners.append((listener, arguments))
        return listener


def internals_of(job: Context, wanted_for: str) -> ContextInternals:
    if job._backstage is None or job._backstage.pid != os.getpid():
        raise RuntimeError(
            f"{wanted_for} works only in the process in which Batchline called a `run` function, "
            "not in its children or in a `command`"
        )
    return job._backstage


def as_json(value: object) -> Any:
    """A copy as a later attempt would load it, so that a resumed run is like a straight one."""
    return json.loads(json.dumps(value, allow_nan=False))


def checked_exit_status(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"an exit status is a string, not {type(value).__name__}")
    text = report.storable(value)
    if not 0 < report.size(text) <= report.EXIT_STATUS_BYTES:
        raise ValueError(
            f"an exit status takes 1 to {report.EXIT_STATUS_BYTES} bytes, not {report.size(text)}"
        )
    return text


def check_no_loop_was_dropped(job: Context) -> None:
    """Raises if the function has returned without coming back to a loop that an earlier attempt left."""
    stage = internals_of(job, "batchline.process")
    last = stage.saved.loops[-1] if stage.saved and stage.saved.loops else None
    if not last or last["done"] or stage.stops_seen:
        return
    # Unlike a file, a list or a query may have no work left, so that the step rightly leaves out its loop.
    if not os.path.isabs(last["names"][0]) and (not stage.loops or last.get("fraction") == 1):
        return
    if len(stage.progress.loops) - 1 not in stage.progress.loops_reached:
        raise DataError(
            f"An earlier attempt left {' to '.join(last['names'])} half done, and this one did not come back "
            "to it. Put that input back, or restart with `from` or `skip` for this step."
        )


def run_listeners(job: Context, end_code: int | None, error: BaseException | None) -> list[BaseException]:
    """Run them all in order, whatever any of them raises, and return what they raised."""
    stage, errors = internals_of(job, "after_step"), []
    stage.end_code, stage.error = end_code, error
    while stage.listeners:
        try:
            calling.call(*stage.listeners.pop(0))
        except BaseException as raised:
            errors.append(raised)
    return errors
