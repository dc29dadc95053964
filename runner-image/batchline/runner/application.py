"""Imports and calls a `run` step's function, in the application's process."""

from __future__ import annotations

import atexit
import functools
import operator
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import SupportsIndex

from batchline.flow.results import (
    Phase,
    Reason,
    Result,
    completed,
    ended_with,
    failed,
    is_end_code,
    stopped,
    with_exit_status,
)
from batchline.protocol import report
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner import debugging, exit_wait, import_path, interpreter, name_clashes
from batchline.runner.application_code import OWN_CODE, ApplicationCode
from batchline.runner.channel import Sender, Topic
from batchline.runner.first_change import FirstChange
from batchline.runner.lost_work.detector import LostWorkDetector
from batchline.runner.lost_work.loss import Loss
from batchline.runner.progress_client import ServerProgressStore
from batchline.sdk import calling
from batchline.sdk.context import (
    Context,
    check_no_loop_was_dropped,
    checked_exit_status,
    internals_of,
    run_listeners,
)
from batchline.sdk.current import install
from batchline.sdk.errors import Stopped, VanishingOutputError
from batchline.volume.checkpoint import Checkpoint


class Prepared:
    """What must be in place before the application's first import. In a pool, that is before the attempt."""

    def __init__(self, at_exit: Callable[[Callable[[], None]], object]) -> None:
        """`at_exit` registers a handler that is to run after the application's."""
        self.code, self.at_exit = ApplicationCode(""), at_exit
        self.detector = LostWorkDetector(self.code, lambda _: None)


def main(assignment: Assignment, paths: RunnerPaths, channel: int, prepared: Prepared | None = None) -> None:
    """Run the function, and send its result to the supervisor over the `channel` descriptor."""
    task, supervisor, pid = assignment.task, Sender(channel), os.getpid()
    module, _, name = (task.run or "").partition(":")
    folders = [] if prepared else import_path.own_folders(task, paths)
    prepared = prepared or Prepared(atexit.register)
    code = prepared.code
    code.package = module.partition(".")[0]
    call = Call(assignment, paths, supervisor, prepared.detector)
    interpreter.add_folders(folders)
    interpreter.prepare([module, *task.args])
    prepared.at_exit(supervisor.detach)
    prepared.at_exit(call.conclude)
    result = call.run(module, name or "main")
    if os.getpid() != pid:  # A fork of the application returned too. Its result is not the step's.
        sys.exit(result.end_code)

    def announce(threads: list[str]) -> None:
        supervisor.tell(Topic.LEFTOVER_THREADS, report.shorten(", ".join(threads), 200))

    interpreter.flush_output()
    exit_wait.make_interruptible(
        code, call.detector.finish_pools if result.returned else lambda: None, announce
    )
    call.tell(result)


def _shorten_for_channel(message: str) -> str:
    """Shorten a message, but to far more than a report takes, so that secrets are hidden before a cut."""
    return report.shorten(message, 40_000)


class _GuardedProgressStore(ServerProgressStore):
    """A progress store that refuses to commit after work was lost, since a restart would skip that work."""

    def __init__(
        self, assignment: Assignment, paths: RunnerPaths, supervisor: Sender, detector: LostWorkDetector
    ) -> None:
        super().__init__(assignment, paths, supervisor)
        self._detector = detector

    def save(self, checkpoint: Checkpoint, *, may_wait: bool = False) -> None:
        if self._detector.first_loss:
            raise RuntimeError(f"nothing more can be committed. {self._detector.first_loss}")
        super().save(checkpoint, may_wait=may_wait)


class Call:
    """Imports and calls the function, and turns whatever happens into a result."""

    def __init__(
        self, assignment: Assignment, paths: RunnerPaths, supervisor: Sender, detector: LostWorkDetector
    ) -> None:
        self.detector = detector
        detector.take_over(self._report)
        self.detector.extend_to_spawned_children(str(paths.lost_work))
        self._job = Context(os.environ, _GuardedProgressStore(assignment, paths, supervisor, self.detector))
        self._sent_result: Result | None = None
        self._written_value: str | None = None
        self._task, self._paths, self._supervisor, self._pid = assignment.task, paths, supervisor, os.getpid()
        self._error: BaseException | None = None
        # The application may point its stderr elsewhere, but a traceback belongs in the joblog.
        self._joblog = os.dup(2)
        install(self._job)
        if assignment.task.work_dir_mode == "Copied" and not assignment.checkpoint:
            FirstChange([f"{self._job.work_dir}/", f"{self._job.print_dir}/"], supervisor).watch()

    def run(self, module: str, name: str) -> Result:
        function = self._load(module, name)
        if isinstance(function, Result):
            return function
        if not self._task.is_look:
            self._supervisor.tell(Topic.CALLING, f"{module}:{name}")
        result = self._call(function)
        if os.getpid() != self._pid:
            return result
        if result.returned and (
            loss := self.detector.first_loss
        ):  # Listeners must not take it for a success.
            result, self._error = failed(Reason.EXCEPTION, str(loss)), loss
        result = self._run_listeners(result)
        self.detector.function_returned()
        return self._with_context(result)

    def tell(self, result: Result) -> None:
        """Send the result to the supervisor. A later one replaces it."""
        self._sent_result = result
        self._supervisor.tell(
            Topic.RESULT, replace(result, message=_shorten_for_channel(result.message)).to_json()
        )

    def conclude(self) -> None:
        """Check for lost work, and send the result again if it has changed. This is the last exit handler.

        Threads may have lost work, or set outputs, since the function returned. From here on, Python only
        frees its objects.
        """
        if self._sent_result and os.getpid() == self._pid:
            self.detector.close(check=self._sent_result.returned)
            if (result := self._with_context(self._sent_result)) != self._sent_result:
                self.tell(result)
            if self._supervisor.is_open():
                self._supervisor.tell(Topic.EXITING, None)

    def _report(self, loss: Loss) -> None:
        if self._supervisor.is_open():
            if loss.__cause__:
                self._log_traceback(loss.__cause__)
            self._supervisor.tell(Topic.LOST_WORK, _shorten_for_channel(str(loss)))

    def _with_context(self, result: Result) -> Result:
        """The result with the exit status, outputs and item counts that the step's context holds."""
        job, internals = self._job, internals_of(self._job, "counts")
        if result.returned:
            result = self._hand_value_on(result)
        if result.returned:
            result = with_exit_status(result, job.exit_status or result.exit_status)
            result = replace(result, outputs=dict(job.outputs))
        committed = internals.saved.items if internals.saved else None
        return replace(result, items=committed and committed + internals.uncommitted)

    def _hand_value_on(self, result: Result) -> Result:
        """Write `job.result` to its file, for the supervisor. Returns a failed result if it cannot."""
        try:
            text = internals_of(self._job, "result").progress.result.text()
            if text is not None and text != self._written_value:
                self._paths.value.write_bytes(text.encode())
                self._written_value = text
        except (TypeError, ValueError) as error:
            return failed(Reason.EXCEPTION, f"{error}.")
        except OSError as error:
            return failed(Reason.EXCEPTION, f"job.result cannot be saved: {error}.")
        return result

    def _load(self, module: str, name: str) -> Callable[[], object] | Result:
        """Import the function and bind its arguments. Returns a failed result if that cannot be done."""
        if not self._task.is_look and (message := name_clashes.reason_to_refuse(module, self._paths.source)):
            return failed(Reason.ENTRY_POINT_NOT_FOUND, message)
        try:
            __import__(module)  # Unlike importlib's, its tracebacks leave out the import machinery.
            loaded = sys.modules[module]
        except BaseException as error:
            return self._import_failure(module, error)
        try:
            function = operator.attrgetter(name)(loaded)
            arguments = calling.arguments_for(function, list(self._task.args), "args", "argv", "arguments")
        except AttributeError:
            place = getattr(loaded, "__file__", None) or "no file"
            message = (
                f"Module {module} ({place}) has no function {name}. "
                "Name one as module:function, or run a script with `command`."
            )
            return failed(Reason.ENTRY_POINT_NOT_FOUND, message)
        except TypeError as error:
            return failed(Reason.ENTRY_POINT_NOT_FOUND, f"Cannot call {module}:{name}: {error}.")
        return functools.partial(calling.call, function, arguments)

    def _import_failure(self, module: str, error: BaseException) -> Result:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            hint = " Leave `.py` out of `run`." if module.endswith(".py") else ""
            message = f"No module named {module} is in `source`, installed or in the working directory.{hint}"
            return failed(Reason.ENTRY_POINT_NOT_FOUND, message)
        result = failed(Reason.IMPORT_FAILED, self._log_traceback(error))
        debugging.after_exception(error)
        if isinstance(error, SystemExit):
            return result.noting(f"(Module {module} exited on import. Run a script with `command`.)")
        return result

    def _call(self, function: Callable[[], object]) -> Result:
        try:
            try:
                value = function()
            except SystemExit as exiting:
                if not isinstance(exiting.code, SupportsIndex | None):
                    raise
                value = None if exiting.code is None else operator.index(exiting.code)
            result = result_of(value, self._task.success_codes)
            if result.phase is Phase.COMPLETED and os.getpid() == self._pid:
                check_no_loop_was_dropped(self._job)
            return result
        except Stopped as stop:
            self._error = stop
            return stopped(Reason.REQUESTED, "")
        except BaseException as error:
            self._error = error
            result = failed(Reason.EXCEPTION, self._log_traceback(error))
            debugging.after_exception(error)
            return result

    def _run_listeners(self, result: Result) -> Result:
        job = self._job
        if job.exit_status is None or not result.returned:
            job.exit_status = result.exit_status
        errors = run_listeners(job, result.end_code, self._error)
        shown = [self._log_traceback(error) for error in errors]
        if result.returned and errors:
            own = isinstance(errors[0], VanishingOutputError)
            return failed(Reason.EXCEPTION, shown[0] if own else f"An after_step listener raised {shown[0]}")
        return result

    def _log_traceback(self, error: BaseException) -> str:
        """Put the traceback in the joblog, and return its last line."""
        shown = traceback.TracebackException.from_exception(error)
        # Our own frames only bury the application's.
        shown.stack[:] = [frame for frame in shown.stack if OWN_CODE not in frame.filename]
        interpreter.flush_output()
        interpreter.call_excepthook(error)
        with open(self._joblog, "w", encoding="utf-8", errors="backslashreplace", closefd=False) as joblog:
            joblog.writelines(shown.format())
        return "".join(traceback.format_exception_only(error)).strip()


def result_of(value: object, success_codes: Sequence[int]) -> Result:
    """Turn a function's return value into a result.

    Raises for a value whose meaning is unclear: `False`, taken as 0, would make a failure green.
    """
    if isinstance(value, str):
        return completed(checked_exit_status(value)) if value else completed()
    if value is None:
        return completed()
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(
            f"the function returned a {type(value).__name__}; "
            "return None, an integer end code or a string exit status, and put data in job.result"
        )
    end_code = int(operator.index(value))
    if not is_end_code(end_code):
        raise ValueError("the end code does not fit in 64 bits")
    return ended_with(end_code, success_codes)
