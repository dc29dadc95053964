"""Ends a step's processes: on a stop or eviction, at a time limit, or when they outlive the step."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from contextlib import suppress

from batchline.flow.results import Result
from batchline.protocol.messages import Message
from batchline.protocol.runner_paths import RunnerPaths, seen_marker
from batchline.protocol.task import Task
from batchline.runner import deadlines
from batchline.runner.exit_wait import GIVE_UP_IDLE_THREADS, GIVE_UP_THREADS
from batchline.runner.interpreter import DUMP_AND_DIE
from batchline.runner.joblog import JoblogWriter
from batchline.runner.memory import STALL_CPU_SHARE
from batchline.runner.process_tree import ProcessTree
from batchline.runner.step_result import StepFacts, signal_name
from batchline.runner.stop_triggers import StopTrigger
from batchline.system import Process

LINGER_SECONDS = 5
KILL_AFTER_SECONDS = 10
MESSAGE_CHARACTERS = 1 << 20


class Shutdown:
    def __init__(
        self, task: Task, paths: RunnerPaths, processes: ProcessTree, joblog: JoblogWriter, facts: StepFacts
    ) -> None:
        self.notes: list[str] = []
        self.is_exiting = False
        """Whether the function's process has run its last exit handler."""
        self._task, self._paths, self._joblog = task, paths, joblog
        self._processes, self._facts = processes, facts
        self._kill_at: float | None = None
        self._killing = False
        self._finished_at: float | None = None
        self._activity: tuple[float, float, int] | None = None
        self._cleared = self._waiting = False

    @property
    def finished(self) -> bool:
        """Whether the function has given its result, or the step's main process has ended."""
        return self._facts.function_result is not None or self._processes.exit_code is not None

    def note_finish(self, now: float) -> None:
        if self._finished_at is None and self.finished:
            self._finished_at = now

    def collect_final_facts(self) -> None:
        """Add the facts that are known only when no process is left."""
        facts = self._facts
        facts.read_flag = seen_marker(self._paths.stop_flag).exists()
        with suppress(OSError), self._paths.lost_work.open(encoding="utf-8", errors="replace") as file:
            facts.lost_work = facts.lost_work or file.read(MESSAGE_CHARACTERS)
        if (code := self._processes.background_failure) and not facts.lost_work:
            how = f"exited with {code}" if code > 0 else f"was killed by {signal_name(-code)}"
            facts.lost_work = (
                f"A process that the step left running {how}. Wait for it, and check its result."
            )

    def ask_to_stop(self, trigger: StopTrigger, now: float) -> None:
        """Set the stop flag, send SIGTERM where it is expected, and schedule the kill."""
        facts = self._facts
        if trigger.at_once:
            self._kill_by(now)
        if facts.interruption or (self.finished and not trigger.at_once):
            return
        grace = self._task.grace_seconds
        if trigger.longest_grace is not None:
            grace = min(grace, trigger.longest_grace)
            self._kill_by(now + grace)  # An earlier stop request may have given it longer.
        if trigger.result != facts.stop_result:
            facts.stop_result = trigger.result
            limit = "" if trigger.at_once else f" The step has {grace} s to end."
            self._joblog.say(Message.STOPPING, trigger.result.message + limit)
            self._paths.stop_flag.touch()
            self._kill_by(now + grace)
        # A function without a handler gets no SIGTERM, which would cut off the work in hand.
        if not (facts.signalled or trigger.at_once) and (
            self._task.command or self._processes.main_handles_sigterm()
        ):
            facts.signalled = True
            send = self._processes.signal_all if self._task.command else self._processes.signal_main
            send(signal.SIGTERM)

    def interrupt(self, result: Result, now: float) -> None:
        """End the step with this result: signal its processes now, and kill them after KILL_AFTER_SECONDS."""
        processes, self._facts.interruption = self._processes, result
        self._joblog.say(Message.TERMINATING, f"{result.message} Ending the step.")
        # Where SIGTERM would simply kill Python, this signal first shows where each thread was.
        processes.signal_main(
            signal.SIGTERM if self._task.command or processes.main_handles_sigterm() else DUMP_AND_DIE
        )
        processes.signal_others(signal.SIGTERM)
        self._kill_by(now + KILL_AFTER_SECONDS)

    def clear_leftovers(self, now: float, printed: int, overdue: Result | None) -> None:
        """Wait for work that the step left running, then end what remains. Ending work fails the step."""
        # A command's children may still be stopping when their shell has died.
        if self._cleared or self._facts.signalled:
            return
        if self._activity and now < self._activity[0] + LINGER_SECONDS:
            if now >= self._activity[0] + 1:
                self._processes.signal_main(GIVE_UP_IDLE_THREADS)
            return
        last, self._activity = self._activity, (now, self._processes.cpu_seconds(), printed)
        if last is None:
            return
        busy = self._activity[1] - last[1] >= LINGER_SECONDS * STALL_CPU_SHARE
        check = deadlines.check_exit if self._only_exits() else deadlines.check_leftover_work
        timed_out = check(self._task, now - (self._finished_at or now), overdue)
        if self._has_crashed():  # Nothing can make it green, so only what is seen to work gets more time.
            if not timed_out and (busy or printed > last[2]) and self._processes.exit_code is None:
                return
        elif busy or self._has_work_left():
            if not timed_out:
                self._say_waiting()
                return
            self._facts.interruption = timed_out
        self._end_leftovers(now)

    def _has_crashed(self) -> bool:
        facts = self._facts
        return bool(
            facts.interruption
            or (facts.function_result and not facts.function_result.returned)
            or (facts.exit_code or 0) < 0
        )

    def _has_work_left(self) -> bool:
        """Whether work still runs. The main process lives while Python waits for threads or exit handlers."""
        return self._processes.exit_code is None or bool(self._processes.workers())

    def _only_exits(self) -> bool:
        """Whether all that is left is for Python to free its objects."""
        return self.is_exiting and self._processes.exit_code is None and not self._processes.workers()

    def _say_waiting(self) -> None:
        if not self._waiting:
            self._waiting = True
            what = _names(self._processes.workers()) or "threads, exit handlers or busy daemons"
            text = f"Waiting up to {self._task.grace_seconds} s for what the step left running: {what}."
            self._joblog.say(
                Message.WAITING_FOR_WORK, "Waiting for Python to exit." if self._only_exits() else text
            )

    def _end_leftovers(self, now: float) -> None:
        self._cleared = True
        if names := _names(self._processes.others()):
            self.warn(Message.LEFTOVER_PROCESSES, f"Ended processes that the step left running: {names}.")
        # The step's own process is spared, so that it can close its files.
        self._processes.signal_main(GIVE_UP_THREADS)
        self._processes.signal_others(signal.SIGTERM)
        self._kill_by(now + KILL_AFTER_SECONDS)

    def kill_when_due(self, now: float) -> bool:
        """Kill the processes if it is time, and return whether to go on waiting for them.

        The wait is limited, since a process stuck in the kernel must not hold up the result.
        """
        if self._kill_at is None or now < self._kill_at:
            return True
        if not self._killing:
            self._killing = True
            self._joblog.say(Message.KILLING, "Killing what is still running.")
            # A command that was signalled has stopped as asked, whatever its children do.
            cut_off = self._processes.exit_code is None or (
                not self._facts.signalled and self._has_work_left()
            )
            self._facts.killed = bool(self._facts.stop_result) and cut_off
        self._processes.signal_all(signal.SIGKILL)
        return now < self._kill_at + KILL_AFTER_SECONDS

    def warn(self, message: Message, text: str) -> None:
        """Add a warning to the joblog and to the result's message."""
        self._joblog.say(message, text)
        self.notes.append(text)

    def _kill_by(self, moment: float) -> None:
        self._kill_at = moment if self._kill_at is None else min(self._kill_at, moment)


def _names(processes: Sequence[Process]) -> str:
    return ", ".join(sorted({process.name for process in processes})[:10])
