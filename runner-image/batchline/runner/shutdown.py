"""Brings a step's processes to an end: on request, by force, or when they outstay the step."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from contextlib import suppress

from batchline.flow.results import Reason, Result, failed
from batchline.protocol.messages import Message
from batchline.protocol.runner_paths import RunnerPaths, seen_marker
from batchline.protocol.task import Task
from batchline.runner.exit_wait import GIVE_UP_IDLE_THREADS, GIVE_UP_THREADS
from batchline.runner.interpreter import DUMP_AND_DIE
from batchline.runner.joblog import JoblogWriter
from batchline.runner.memory import STALL_CPU_SHARE
from batchline.runner.process_tree import Process, ProcessTree
from batchline.runner.step_result import StepFacts, signal_name
from batchline.runner.stop_triggers import StopTrigger

LINGER_SECONDS = 5
KILL_AFTER_SECONDS = 10
MESSAGE_CHARACTERS = 1 << 20


class Shutdown:
    def __init__(
        self, task: Task, paths: RunnerPaths, family: ProcessTree, joblog: JoblogWriter, seen: StepFacts
    ) -> None:
        self.notes: list[str] = []
        self._task, self._paths, self._family, self._joblog, self._seen = task, paths, family, joblog, seen
        self._kill_at: float | None = None
        self._killing = False
        self._finished_at: float | None = None
        self._activity: tuple[float, float, int] | None = None
        self._cleared = self._waiting = False

    @property
    def finished(self) -> bool:
        """The function has returned, or the step's own process has ended."""
        return self._seen.told is not None or self._family.exit_code is not None

    def note_finish(self, now: float) -> None:
        if self._finished_at is None and self.finished:
            self._finished_at = now

    def note_end(self) -> None:
        """Add what is known only when no process is left."""
        seen = self._seen
        seen.read_flag = seen_marker(self._paths.stop_flag).exists()
        with suppress(OSError), self._paths.lost_work.open(encoding="utf-8", errors="replace") as file:
            seen.lost_work = file.read(MESSAGE_CHARACTERS)
        if (code := self._family.background_failure) and not seen.lost_work:
            how = f"exited with {code}" if code > 0 else f"was killed by {signal_name(-code)}"
            seen.lost_work = f"A process that the step left running {how}. Wait for it, and check its result."

    def ask_to_stop(self, order: StopTrigger, now: float) -> None:
        seen = self._seen
        if order.at_once:
            self._kill_by(now)
        if seen.interruption or (self.finished and not order.at_once):
            return
        if order.result != seen.request:
            seen.request = order.result
            limit = "" if order.at_once else f" The step has {self._task.grace_seconds} s to end."
            self._joblog.say(Message.STOPPING, order.result.message + limit)
            self._paths.stop_flag.touch()
            self._kill_by(now + self._task.grace_seconds)
        # A function without a handler gets no SIGTERM, which would cut off the work in hand.
        if not (seen.signalled or order.at_once) and (
            self._task.command or self._family.head_handles_sigterm()
        ):
            seen.signalled = True
            (self._family.signal_all if self._task.command else self._family.signal_head)(signal.SIGTERM)

    def interrupt(self, result: Result, now: float) -> None:
        family, self._seen.interruption = self._family, result
        self._joblog.say(Message.TERMINATING, f"{result.message} Ending the step.")
        # Where SIGTERM would simply kill Python, this signal first shows where each thread was.
        family.signal_head(
            signal.SIGTERM if self._task.command or family.head_handles_sigterm() else DUMP_AND_DIE
        )
        family.signal_offspring(signal.SIGTERM)
        self._kill_by(now + KILL_AFTER_SECONDS)

    def clear_leftovers(self, now: float, printed: int, overdue: Result | None) -> None:
        """Wait for work that the step left running, then end what remains. Ending work fails the step."""
        # A command's children may still be stopping when their shell has died.
        if self._cleared or self._seen.signalled:
            return
        if self._activity and now < self._activity[0] + LINGER_SECONDS:
            if now >= self._activity[0] + 1:
                self._family.signal_head(GIVE_UP_IDLE_THREADS)
            return
        last, self._activity = self._activity, (now, self._family.cpu_seconds(), printed)
        if last is None:
            return
        busy = self._activity[1] - last[1] >= LINGER_SECONDS * STALL_CPU_SHARE
        grace = self._task.grace_seconds
        has_time = not overdue and now < (self._finished_at or now) + grace
        if self._has_crashed():  # Nothing can make it green, so only what is seen to work gets more time.
            if has_time and (busy or printed > last[2]) and self._family.exit_code is None:
                return
        elif busy or self._has_work_left():
            if has_time:
                self._say_waiting()
                return
            limit = overdue.message if overdue else f"It outlasted stopGracePeriodSeconds ({grace})."
            self._seen.interruption = failed(
                Reason.TIMEOUT,
                f"The step ended with work still running. {limit} "
                "Wait for that work before returning or, if it is not needed, end it.",
            )
        self._end_leftovers(now)

    def _has_crashed(self) -> bool:
        seen = self._seen
        return bool(seen.interruption or (seen.told and not seen.told.returned) or (seen.exit_code or 0) < 0)

    def _has_work_left(self) -> bool:
        """The step's own process lives for as long as Python waits for threads, pools or exit handlers."""
        return self._family.exit_code is None or bool(self._workers())

    def _workers(self) -> list[Process]:
        from batchline.runner import (
            leftover_processes,  # Few steps need it, and every import counts in a step's start.
        )

        return leftover_processes.workers(self._family.offspring())

    def _say_waiting(self) -> None:
        if not self._waiting:
            self._waiting = True
            what = _names(self._workers()) or "threads, exit handlers or busy daemons"
            self._joblog.say(
                Message.WAITING_FOR_WORK,
                f"Waiting up to {self._task.grace_seconds} s for what the step left running: {what}.",
            )

    def _end_leftovers(self, now: float) -> None:
        self._cleared = True
        if names := _names(self._family.offspring()):
            self.warn(Message.LEFTOVER_PROCESSES, f"Ended processes that the step left running: {names}.")
        # The step's own process is spared, so that it can close its files.
        self._family.signal_head(GIVE_UP_THREADS)
        self._family.signal_offspring(signal.SIGTERM)
        self._kill_by(now + KILL_AFTER_SECONDS)

    def kill_when_due(self, now: float) -> bool:
        """Tell whether to go on waiting. A process stuck in the kernel must not hold up the result."""
        if self._kill_at is None or now < self._kill_at:
            return True
        if not self._killing:
            self._killing = True
            self._joblog.say(Message.KILLING, "Killing what is still running.")
            # A command that was signalled has stopped as asked, whatever its children do.
            cut_off = self._family.exit_code is None or (not self._seen.signalled and self._has_work_left())
            self._seen.killed = bool(self._seen.request) and cut_off
        self._family.signal_all(signal.SIGKILL)
        return now < self._kill_at + KILL_AFTER_SECONDS

    def warn(self, message: Message, text: str) -> None:
        self._joblog.say(message, text)
        self.notes.append(text)

    def _kill_by(self, moment: float) -> None:
        self._kill_at = moment if self._kill_at is None else min(self._kill_at, moment)


def _names(processes: Sequence[Process]) -> str:
    return ", ".join(sorted({process.name for process in processes})[:10])
