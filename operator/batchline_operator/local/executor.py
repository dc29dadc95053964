"""Runs a local job or chain to the end of its execution, with runners as processes."""

from __future__ import annotations

import queue
import resource
import shutil
import signal
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from batchline.flow.attempts import Attempt
from batchline.flow.results import Reason, Result, failed
from batchline.protocol.stop import Stop
from batchline.protocol.task import Task
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.control.job.attempt_states import AttemptState, Ended
from batchline_operator.control.resource import Job
from batchline_operator.control.waits import AwaitedDate
from batchline_operator.local.audit_recorder import AuditRecorder
from batchline_operator.local.dates import LocalDates
from batchline_operator.local.item_lists import LocalItemLists
from batchline_operator.local.reconciler import LocalDecision, reconcile_state
from batchline_operator.local.runner_process import Host, RunnerProcess
from batchline_operator.local.state import LocalState, StateFile
from batchline_operator.local.terminal import Terminal
from batchline_operator.store.records import DamagedRecordError

INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# No signal tells of a date that another command has completed.
READ_DATES_AGAIN = timedelta(seconds=1)

OPEN_FILES = 1024


class LocalExecutor:
    """The loop of `batchline run`: reconcile, save the state, start and stop runners, and wait.

    `host_for` takes a job and the name of one of its steps.
    """

    def __init__(
        self,
        state: LocalState,
        state_file: StateFile,
        host_for: Callable[[Job, str], Host],
        dates: LocalDates,
        terminal: Terminal,
        recorder: AuditRecorder,
        lists: LocalItemLists,
    ) -> None:
        self._state, self._state_file, self._host_for = state, state_file, host_for
        self._dates, self._printer, self._awaits_date = dates, terminal.printer, False
        self._asker, self._debuggers, self._recorder = terminal.asker, terminal.debuggers, recorder
        self._lists = lists
        self._runners: dict[tuple[str, Attempt], RunnerProcess] = {}
        self._attempt_states: defaultdict[str, dict[Attempt, AttemptState]] = defaultdict(dict)
        self._callbacks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._saved: LocalState | None = None

    def run(self) -> None:
        state = self._state
        _allow_more_open_files()
        with tempfile.TemporaryDirectory(prefix="batchline-") as scratch, self._catching_interrupts():
            while True:
                self._awaits_date = False
                decision = reconcile_state(
                    state, self._attempt_states, datetime.now(UTC), self._look_up_date, self._lists.look_up
                )
                notices = state.take_notices()
                self._save()
                self._recorder.record(state)
                self._printer.tell_events(decision.events)
                self._printer.tell_waits()
                for notice in notices:
                    self._printer.tell_notice(notice)
                if state.root.status.result:
                    return
                has_started = self._start_and_stop_runners(decision, Path(scratch))
                if not (has_started or self._asker.attend(self._callbacks.put)):
                    self._wait(decision)

    def _look_up_date(self, awaited: AwaitedDate) -> Result | str:
        answer = self._dates.look_up(awaited)
        self._awaits_date |= isinstance(answer, str)
        return answer

    def _save(self) -> None:
        """Store the state, and before it the date's result, since a Completed state is never stored again."""
        if self._saved != self._state:
            try:
                try:
                    self._dates.record(self._state.root)
                finally:
                    self._state_file.save(self._state)
            except (OSError, DamagedRecordError) as error:
                # The runners' own records keep work from being repeated, and they stop if the volume is full.
                if self._saved is None:
                    raise
                self._printer.notify(f"Warning: the status cannot be stored: {error}")
            self._saved = LocalState(self._state.chain, dict(self._state.jobs))

    def _start_and_stop_runners(self, decision: LocalDecision, scratch: Path) -> bool:
        """Carry out a decision. Returns whether any attempt was started."""
        started = False
        for name, advance in decision.advances.items():
            attempt_states = self._attempt_states[name]
            for attempt in attempt_states.keys() - advance.active.keys():
                del attempt_states[attempt]
            for attempt, stop in advance.active.items():
                if stop and (runner := self._runners.get((name, attempt))):
                    runner.stop(stop)
            for task in advance.due:
                if task.attempt not in attempt_states:
                    attempt_states[task.attempt], started = (
                        self._start(self._state.jobs[name], task, scratch),
                        True,
                    )
        return started

    def _wait(self, decision: LocalDecision) -> None:
        """Wait for a runner's exit, a signal, a reply or the next wake-up, and run the queued callbacks."""
        read_at = datetime.now(UTC) + READ_DATES_AGAIN if self._awaits_date else None
        wake_at = min(filter(None, [decision.wake_at, read_at]), default=None)
        with suppress(queue.Empty):
            self._callbacks.get(
                timeout=max(0, (wake_at - datetime.now(UTC)).total_seconds()) if wake_at else None
            )()
            while True:
                self._callbacks.get_nowait()()

    def _start(self, job: Job, task: Task, scratch: Path) -> AttemptState:
        try:
            host = self._host_for(job, task.attempt.step)
            runner = RunnerProcess(task, host, Path(tempfile.mkdtemp(dir=scratch)))
        except OSError as error:
            return Ended(failed(Reason.START_FAILED, f"The runner cannot start: {error}."))
        self._runners[job.name, task.attempt] = runner
        first_state = runner.observe()

        def note_end() -> None:
            self._attempt_states[job.name][task.attempt] = self._runners.pop(
                (job.name, task.attempt)
            ).observe()
            shutil.rmtree(runner.folder, ignore_errors=True)

        def relay() -> None:
            assert runner.process.stdout
            with runner.process.stdout as output:
                self._printer.relay(job, task.attempt.step, output)
            runner.process.wait()
            self._callbacks.put(note_end)

        threading.Thread(target=relay, daemon=True).start()
        return first_state

    def _interrupt(self, number: int) -> None:
        """Turn a signal into a stop request: graceful at first, and forced on a later Ctrl+C."""
        self._debuggers.hang_up()
        root = self._state.root
        force = number == signal.SIGINT and STOP in root.annotations
        if force or STOP not in root.annotations:
            self._state.annotate(root, {STOP: (Stop.FORCE if force else Stop.GRACEFUL).value})
            self._printer.notify(
                "Stopping by force." if force else "Stopping. Press Ctrl+C again to force it."
            )

    @contextmanager
    def _catching_interrupts(self) -> Iterator[None]:
        def interrupt(number: int, _frame: object) -> None:
            self._callbacks.put(lambda: self._interrupt(number))

        # A signal that is ignored, as under nohup, stays ignored.
        caught = [number for number in INTERRUPTS if signal.getsignal(number) is not signal.SIG_IGN]
        previous = {number: signal.signal(number, interrupt) for number in caught}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


def _allow_more_open_files() -> None:
    """Raise macOS's limit of 256 to the usual one of Linux. Each runner takes several."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < OPEN_FILES:
        with suppress(OSError, ValueError):  # The hard limit is lower.
            resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, hard))
