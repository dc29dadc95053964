"""`Context`: what a running step can read about its job, and what it can save and report."""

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
from batchline.sdk.item_counter import ItemCounter, counter_path
from batchline.sdk.outputs import Outputs
from batchline.sdk.progress import Progress
from batchline.sdk.progress_store import ProgressStore
from batchline.volume.checkpoint import Checkpoint

if TYPE_CHECKING:
    from batchline.sdk.chunks.loop_history import LoopHistory
    from batchline.sdk.chunks.output_files import OutputFiles

Listener = TypeVar("Listener", bound=Callable[..., object])

ONE_KIND_OF_CHECKPOINT = "a step uses either commit() or batchline.process(), which commits for it, not both"


@dataclass
class ContextInternals:
    """The state of a context that only Batchline uses."""

    store: ProgressStore
    progress: Progress
    pid: int = field(default_factory=os.getpid)
    listeners: list[tuple[Callable[..., object], tuple[object, ...]]] = field(default_factory=list)
    loops: LoopHistory | None = None
    """Created by the attempt's first call of `process`."""
    output_files: OutputFiles | None = None
    stops_seen: int = 0
    """How often `stop_requested` has been read as true."""
    partition_reads: int = 0
    """How often `partition`, `item` or `result` was used: a function of `once` must not depend on them."""
    uncommitted: Counts = field(default_factory=Counts)
    """The counts of the items that a loop has read since its last commit."""
    end_code: int | None = None
    error: BaseException | None = None

    @property
    def saved(self) -> Checkpoint | None:
        return self.progress.saved


class Context:
    """The running step: its parameters, folders, outputs and checkpoint.

    Get it from `batchline.context()`. A child process or a `command` can read the names, parameters and
    folders, but setting a result or using a checkpoint there raises RuntimeError.
    """

    # A misspelt attribute, such as `exitStatus`, must fail and not be ignored.
    __slots__ = (
        *("name", "application", "instance", "step", "execution", "attempt", "_partition", "partitions"),
        *("parameters", "work_dir", "print_dir", "_internals", "_exit_status", "_outputs", "_stop_flag"),
        "_item",
        "_counter",
    )

    def __init__(self, facts: Mapping[str, str], store: ProgressStore | None) -> None:
        """Build a context from the runner's environment variables. Without a store it is read-only."""
        self.name = facts[variables.JOB]
        """The job's name."""
        self.application = facts[variables.APPLICATION]
        """The job's `application`, which defaults to the name of the job or its chain."""
        self.instance = facts[variables.INSTANCE]
        """The run's identity, which stays the same across its restarts."""
        self.step = facts[variables.STEP]
        """The step's name."""
        self.execution = int(facts[variables.EXECUTION])
        """Which start of the run this is: 1 at first, and one more with each restart."""
        self.attempt = int(facts[variables.ATTEMPT])
        """Which try of the step or partition this is within the execution, from 1."""
        self._partition = int(facts[variables.PARTITION])
        self.partitions = int(facts[variables.PARTITIONS])
        """How many partitions the step has. It is 1 in a step without partitions."""
        self._item = facts.get(variables.ITEM_JSON)
        self.parameters: dict[str, str] = json.loads(facts[variables.PARAMETERS])
        """The job's parameters, by name."""
        self.work_dir = Path(facts[variables.WORK_DIR])
        """The folder for files that later steps need. All steps and executions of the run share it."""
        self.print_dir = Path(facts[variables.PRINT_DIR])
        """The folder for this execution's reports, which are kept with the joblog."""
        self._stop_flag = Path(facts[variables.STOP_FILE])
        self._counter: ItemCounter | None = None
        self._exit_status: str | None = None
        self._internals = ContextInternals(store, Progress(store, self.print_dir)) if store else None
        saved = self._internals.saved if self._internals else None
        self._outputs = Outputs(
            saved.outputs if saved else {},
            lambda: internals_of(self, "outputs"),
            partitioned=not facts[variables.OUTPUTS],
        )

    @property
    def partition(self) -> int:
        """This partition's number, from 0. It is 0 in a step without partitions."""
        self._note_use_of_partition()
        return self._partition

    @property
    def item(self) -> Any:
        """This partition's item of the list in `partitions.values` or `partitions.over`."""
        if not self._item:
            raise RuntimeError("job.item is only for a step with partitions.values or partitions.over")
        self._note_use_of_partition()
        return json.loads(self._item)

    @property
    def result(self) -> Any:
        """A JSON value of up to 1 MiB for later steps, which read it with `result_of`.

        It is None until you set it. It counts as it is when the step ends, so a list or dict may still be
        changed. Each commit saves it too, and a resumed attempt starts with what was saved.
        """
        self._note_use_of_partition()
        return internals_of(self, "result").progress.result.value

    @result.setter
    def result(self, value: object) -> None:
        self._note_use_of_partition()
        internals_of(self, "result").progress.result.set(value)

    def result_of(self, step: str) -> Any:
        """The `result` of a Completed step that comes before this one.

        For a partitioned step it is the list of its partitions' results, in order. Each call reads the store.

        Raises:
            LookupError: The step failed, was skipped or has not run, or it or a partition set no result.
            ValueError: No step of that name ends before this one starts.
            batchline.DataError: The step's record is damaged or missing.
        """
        if not isinstance(step, str):
            raise TypeError(f"result_of takes a step's name, not {type(step).__name__}")
        return internals_of(self, "result_of").store.result_of(step)

    def _note_use_of_partition(self) -> None:
        if self._internals:
            self._internals.partition_reads += 1

    @property
    def exit_status(self) -> str | None:
        """The step's exit status, which transitions match on.

        None until you set it. It takes 1 to 200 bytes, and overrides the function's return value. A crash or
        a stop overrides it in turn.
        """
        return self._exit_status

    @exit_status.setter
    def exit_status(self, value: str | None) -> None:
        internals_of(self, "exit_status")
        self._exit_status = None if value is None else checked_exit_status(value)

    @property
    def outputs(self) -> Outputs:
        """Strings for later steps, which use them as `$(steps.STEP.NAME)`.

        Set them as in a dict. Each commit saves them too. They appear in the job's status, so they must not
        hold secrets.
        """
        return self._outputs

    @property
    def end_code(self) -> int | None:
        """The end code that the step's function gave, for `after_step` listeners. None until then."""
        return internals_of(self, "end_code").end_code

    @property
    def error(self) -> BaseException | None:
        """The exception that the step's function raised, for `after_step` listeners. None if none."""
        return internals_of(self, "error").error

    @property
    def stop_requested(self) -> bool:
        """Whether the step has been asked to stop.

        If so, commit what is done and return. Once this has been read as true, the step counts as unfinished
        however it then ends. So read it only while there is work left.
        """
        if not self._stop_flag.exists():
            return False
        seen_marker(self._stop_flag).touch()
        if self._internals:
            self._internals.stops_seen += 1
        return True

    @property
    def checkpoint(self) -> Any:
        """The value last passed to `commit`, in this attempt or an earlier one. None if there is none."""
        progress = internals_of(self, "checkpoint").progress
        progress.files.allow_removal()
        return as_json(progress.saved.value) if progress.saved else None

    def commit(self, value: object) -> None:
        """Save a JSON value as the checkpoint, which a later attempt reads from `checkpoint`.

        The value may take up to 1 MiB. It is durable on return, together with `outputs`, `result` and the
        pod's copies of files in `work_dir` and `print_dir`. Raises `batchline.Stopped` if it cannot be saved.

        A step uses either `commit` or `batchline.process`, not both.
        """
        internals = internals_of(self, "commit")
        if internals.loops or (internals.saved and internals.saved.loops):
            raise RuntimeError(ONE_KIND_OF_CHECKPOINT)
        internals.progress.save_value(as_json(value), dict(self.outputs))

    def progress(self, done: float, total: float | None = None) -> None:
        """Say how far a loop of your own has come, so that `batchline status` shows its rate and time left.

        `done` includes the items of earlier attempts. Leave `total` out if it is unknown. This is cheap
        enough to call for every item, and never waits. It is no checkpoint, and saves nothing.
        """
        if self._counter is None:
            self._counter = ItemCounter(counter_path(self._stop_flag))
        self._counter.set(done, total)

    @property
    def resuming(self) -> bool:
        """Whether an earlier attempt saved progress, by `commit`, `process` or `once`."""
        return internals_of(self, "resuming").progress.resuming

    def once(self, name: str, function: Callable[[], object]) -> Any:
        """Call a function that a resume must not repeat, such as one that empties a table.

        Once the function has returned, in any attempt, a call with the same name only returns the saved
        result. A function that raises, is killed or sees a stop request is called again.

        The result is saved as JSON, of up to 1 MiB. Any other result may be ignored, but using it raises
        TypeError. In a partitioned step one partition calls the function, and the others wait for its result.
        """
        from batchline.sdk.once import run_once  # Not at the top, since it imports this module.

        return run_once(self, name, function)

    def after_step(self, listener: Listener) -> Listener:
        """Add a listener, to be called when the step's function has returned or raised.

        Also works as a decorator. Listeners run in order, and get this context if they take an argument. One
        that raises fails the step, and the others still run. None runs if the process is killed.
        """
        try:
            arguments = calling.arguments_for(listener, self, "job", "context")
        except TypeError as error:
            raise TypeError(f"after_step cannot call {listener!r}: {error}") from None
        internals_of(self, "after_step").listeners.append((listener, arguments))
        return listener


def internals_of(job: Context, wanted_for: str) -> ContextInternals:
    """The context's internal state. Raises RuntimeError, naming `wanted_for`, outside the step's process."""
    if job._internals is None or job._internals.pid != os.getpid():
        raise RuntimeError(
            f"{wanted_for} works only in the process in which Batchline called a `run` function, "
            "not in its children or in a `command`"
        )
    return job._internals


def as_json(value: object) -> Any:
    """The value after a round trip through JSON, so that this attempt sees what a later one would load."""
    return json.loads(json.dumps(value, allow_nan=False))


def checked_exit_status(value: object) -> str:
    """The value as a storable exit status. Raises if it is not a string of an allowed size."""
    if not isinstance(value, str):
        raise TypeError(f"an exit status is a string, not {type(value).__name__}")
    text = report.storable(value)
    if not 0 < report.size(text) <= report.EXIT_STATUS_BYTES:
        raise ValueError(
            f"an exit status takes 1 to {report.EXIT_STATUS_BYTES} bytes, not {report.size(text)}"
        )
    return text


def check_no_loop_was_dropped(job: Context) -> None:
    """Raise DataError if the function returned without resuming a loop that was left half done."""
    internals = internals_of(job, "batchline.process")
    last = internals.saved.loops[-1] if internals.saved and internals.saved.loops else None
    if not last or last["done"] or internals.stops_seen:
        return
    # Unlike a file, a list or a query may have no work left, so that the step rightly leaves out its loop.
    if not os.path.isabs(last["names"][0]) and (not internals.loops or last.get("fraction") == 1):
        return
    if len(internals.progress.loops) - 1 not in internals.progress.loops_reached:
        raise DataError(
            f"An earlier attempt left {' to '.join(last['names'])} half done, and this one did not come back "
            "to it. Put that input back, or restart with `from` or `skip` for this step."
        )


def run_listeners(job: Context, end_code: int | None, error: BaseException | None) -> list[BaseException]:
    """Call every `after_step` listener in order, even if some raise. Returns their exceptions."""
    internals, errors = internals_of(job, "after_step"), []
    internals.end_code, internals.error = end_code, error
    while internals.listeners:
        try:
            calling.call(*internals.listeners.pop(0))
        except BaseException as raised:
            errors.append(raised)
    return errors
