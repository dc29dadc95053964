"""Brings a step's processes to an end: on request, by force, or when they outstay the step."""

from __future__ import annotations

import signal

from batchline.flow.results import Reason, Result, failed
from batchline.protocol.messages import Message
from batchline.protocol.site import Site, seen_marker
from batchline.protocol.task import Task
from batchline.runner.family import Family
from batchline.runner.interpreter import DUMP_AND_DIE, GIVE_UP_THREADS
from batchline.runner.joblog import Joblog
from batchline.runner.memory import STALL_CPU_SHARE
from batchline.runner.orders import StopOrder
from batchline.runner.verdict import Evidence

LINGER_SECONDS = 5
KILL_AFTER_SECONDS = 10


class Ending:
    def __init__(self, task: Task, site: Site, family: Family, joblog: Joblog, seen: Evidence) -> None:
        self.notes: list[str] = []
        self._task, self._site, self._family, self._joblog, self._seen = task, site, family, joblog, seen
        self._kill_at: float | None = None
        self._killing = False
        self._finished_at: float | None = None
        self._activity: tuple[float, float, int] | None = None
        self._cleared = False

    @property
    def finished(self) -> bool:
        """The function has returned, or the step's own process has ended."""
        return self._seen.told is not None or self._family.exit_code is not None

    def note_finish(self, now: float) -> None:
        if self._finished_at is None and self.finished:
            self._finished_at = now
            self._seen.read_flag = seen_marker(self._site.stop_flag).exists()

    def ask_to_stop(self, order: StopOrder, now: float) -> None:
        seen = self._seen
        if order.at_once:
            self._kill_by(now)
        if seen.interruption or (self.finished and not order.at_once):
            return
        if order.result != seen.request:
            seen.request = order.result
            limit = "" if order.at_once else f" The step has {self._task.grace_seconds} s to end."
            self._joblog.say(Message.STOPPING, order.result.message + limit)
            self._site.stop_flag.touch()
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

    def clear_leftovers(self, now: float, printed: int) -> None:
        """Python waits for threads, pools and exit handlers. So do we, as long as they are seen to work."""
        # A command's children may still be stopping when their shell has died.
        if (
            self._cleared
            or self._seen.signalled
            or (self._activity and now < self._activity[0] + LINGER_SECONDS)
        ):
            return
        last, self._activity = self._activity, (now, self._family.cpu_seconds(), printed)
        if last is None:
            return
        busy = printed > last[2] or self._activity[1] - last[1] >= LINGER_SECONDS * STALL_CPU_SHARE
        if busy and self._family.exit_code is None:
            if now < (self._finished_at or now) + self._task.grace_seconds:
                return
            self.fail_as_unfinished("Threads or processes were still at work stopGracePeriodSeconds")
        self._cleared = True
        if names := sorted({process.name for process in self._family.offspring()}):
            self.warn(
                Message.LEFTOVER_PROCESSES,
                f"Ended processes that the step left running: {', '.join(names[:10])}.",
            )
        # The step's own process is spared, so that it can close its files.
        self._family.signal_head(GIVE_UP_THREADS)
        self._family.signal_offspring(signal.SIGTERM)
        self._kill_by(now + KILL_AFTER_SECONDS)

    def fail_as_unfinished(self, what: str) -> None:
        if self._seen.told and self._seen.told.returned and not self._seen.interruption:
            message = f"{what} after the function had returned. Wait for that work before returning."
            self._seen.interruption = failed(Reason.TIMEOUT, message)

    def kill_when_due(self, now: float) -> bool:
        """Tell whether to go on waiting. A process stuck in the kernel must not hold up the result."""
        if self._kill_at is None or now < self._kill_at:
            return True
        if not self._killing:
            self._killing = True
            self._joblog.say(Message.KILLING, "Killing what is still running.")
            if self._family.exit_code is None and self._seen.request:
                self._seen.killed = True
            elif self._family.exit_code is None:
                self.fail_as_unfinished("An exit handler was killed, having sat idle")
        self._family.signal_all(signal.SIGKILL)
        return now < self._kill_at + KILL_AFTER_SECONDS

    def warn(self, message: Message, text: str) -> None:
        self._joblog.say(message, text)
        self.notes.append(text)

    def _kill_by(self, moment: float) -> None:
        self._kill_at = moment if self._kill_at is None else min(self._kill_at, moment)
