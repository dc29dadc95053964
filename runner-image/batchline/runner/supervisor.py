"""Watches a step from the start of its process until none of its descendants is left."""

from __future__ import annotations

import os
import select
import shlex
import socket
import time
from contextlib import suppress
from dataclasses import dataclass

from batchline.flow.attempts import MALFORMED
from batchline.flow.results import PAST_DEADLINE, Reason, Result, failed, stopped
from batchline.protocol.messages import Message
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment, Task
from batchline.runner import channel, launch, memory, name_clashes
from batchline.runner.attempt_client import AttemptClient
from batchline.runner.channel import Topic
from batchline.runner.joblog import JoblogWriter
from batchline.runner.process_tree import ProcessTree
from batchline.runner.shutdown import Shutdown
from batchline.runner.step_result import MEMORY_CURE, StepFacts, decide_result
from batchline.runner.stop_triggers import StopTrigger, StopTriggers, is_overdue

TICK_SECONDS = 0.05
GATHER_SECONDS = 0.001
READ_BYTES = 1 << 16  # All that a pipe holds.
IMPORT_SYMPTOMS = (Reason.END_CODE, Reason.EXCEPTION, Reason.IMPORT_FAILED, Reason.ENTRY_POINT_NOT_FOUND)


@dataclass(frozen=True)
class SupervisedAttempt:
    """What a supervisor works with."""

    assignment: Assignment
    paths: RunnerPaths
    joblog: JoblogWriter
    triggers: StopTriggers
    session: AttemptClient

    @property
    def task(self) -> Task:
        return self.assignment.task


def supervise(post: SupervisedAttempt, sources: set[str]) -> Result:
    task = post.task
    if task.command:
        post.joblog.say(Message.RUNNING_COMMAND, f"Running {shlex.join([*task.command, *task.args])}")
    # Outside a pod the cgroup is shared, and its kills may be anyone's.
    watch = memory.MemoryWatch(memory.container_kills if post.paths == POD_PATHS else lambda: 0)
    # Both ends stay open here, so neither ever reads as closed: only reaping ends the watch.
    output, their_output = os.pipe()
    talk, their_talk = socket.socketpair(type=socket.SOCK_DGRAM)
    with open(output, "rb", 0), open(their_output, "wb", 0), talk, their_talk:
        try:
            family = launch.start(post.assignment, post.paths, sources, their_output, their_talk.fileno())
        except OSError as error:
            reason = Reason.ENTRY_POINT_NOT_FOUND if task.command else Reason.START_FAILED
            return failed(reason, f"Cannot run {error.filename or 'the step'}: {error.strerror}.")
        with post.session.in_background():  # Only now, since a fork must not find other threads.
            result = _Supervisor(post, family, watch, output, talk).watch()
    return result.noting(name_clashes.hint(sources)) if result.reason in IMPORT_SYMPTOMS else result


class _Supervisor:
    def __init__(
        self,
        post: SupervisedAttempt,
        family: ProcessTree,
        watch: memory.MemoryWatch,
        output: int,
        talk: socket.socket,
    ) -> None:
        self._post, self._family, self._memory, self._output, self._talk = post, family, watch, output, talk
        self._seen = StepFacts()
        self._ending = Shutdown(post.task, post.paths, family, post.joblog, self._seen)
        self._began = time.monotonic()
        self._printed = 0
        os.set_blocking(output, False)

    def watch(self) -> Result:
        signals, checked = self._post.triggers.signals, self._began
        talk, signalled, copied = self._talk.fileno(), signals.fileno(), 0
        while True:
            if self._post.session.log.is_full:  # The step waits in its next write.
                ready, copied = select.select([talk, signalled], [], [], TICK_SECONDS)[0], 0
            # Woken for each line of a chatty step, we would cost more than the step does.
            elif 0 < copied < READ_BYTES // 4:
                ready = select.select([talk, signalled], [], [], GATHER_SECONDS)[0]
                copied = self._copy_output()
            else:
                ready = select.select([self._output, talk, signalled], [], [], TICK_SECONDS)[0]
                copied = self._copy_output()
            now = time.monotonic()
            if talk in ready:
                self._listen(now)
            if signalled in ready or now >= checked + TICK_SECONDS:
                checked = now
                signals.clear()
                if not self._check(now):
                    break
        for _ in range(16):  # The largest pipe's worth, in case a writer could not be killed.
            self._copy_output()
        self._ending.note_end()
        return decide_result(self._seen, self._post.task.success_codes).noting(" ".join(self._ending.notes))

    def _copy_output(self) -> int:
        with suppress(BlockingIOError):
            data = os.read(self._output, READ_BYTES)
            self._printed += len(data)
            self._post.joblog.output(data)
            return len(data)
        return 0

    def _listen(self, now: float) -> None:
        with suppress(*MALFORMED):
            datagram, descriptors, _, _ = socket.recv_fds(self._talk, READ_BYTES, 1)
            topic, value = channel.parse(datagram)
            if topic is Topic.STORE_REQUEST:
                for descriptor in descriptors:
                    self._post.session.serve(descriptor)
                return
            if topic is Topic.CALLING:
                self._post.joblog.say(Message.CALLING, f"Calling {value}")
            elif topic is Topic.RESULT:
                self._seen.told = Result.from_json(value)
                self._ending.note_finish(now)
            elif topic is Topic.STORE_FAILED:
                order = self._fence_order() or StopTrigger(stopped(Reason.SYSTEM_ERROR, str(value)))
                self._ending.ask_to_stop(order, now)
                self._seen.interruption = self._seen.interruption or order.result
            elif topic is Topic.LOST_WORK:
                self._seen.lost_work = self._seen.lost_work or str(value)
            else:
                self._ending.warn(
                    Message.LEFTOVER_THREADS, f"Ended threads that the step left running: {value}."
                )
            self._talk.send(b".")

    def _check(self, now: float) -> bool:
        """Act on signals, orders and deadlines, and tell whether to go on watching."""
        seen, ending = self._seen, self._ending
        alive = self._family.reap()
        seen.exit_code = self._family.exit_code
        ending.note_finish(now)
        if self._memory.has_new_kill():
            seen.memory_kills = self._memory.kills
            self._post.joblog.say(
                Message.MEMORY_KILL, "The kernel killed one of the step's processes for memory."
            )
        if not alive:
            return False
        if order := self._stop_order():
            ending.ask_to_stop(order, now)
        if ending.finished:
            ending.clear_leftovers(now, self._printed, self._overdue(now))
        elif not seen.interruption and (interruption := self._interruption(now)):
            ending.interrupt(interruption, now)
        return ending.kill_when_due(now)

    def _stop_order(self) -> StopTrigger | None:
        if order := self._fence_order() or self._post.triggers.stop():
            return order
        error = self._post.session.log.error
        return (
            StopTrigger(stopped(Reason.SYSTEM_ERROR, f"The joblog cannot be written: {error}"))
            if error
            else None
        )

    def _fence_order(self) -> StopTrigger | None:
        refusal = self._post.session.fenced
        return StopTrigger(failed(Reason.LOST, refusal), at_once=True) if refusal else None

    def _overdue(self, now: float) -> Result | None:
        timeout = self._post.task.timeout_seconds
        if timeout and now - self._began >= timeout:
            return failed(Reason.TIMEOUT, f"The step ran for longer than timeoutSeconds ({timeout}).")
        return PAST_DEADLINE if is_overdue(self._post.task) else None

    def _interruption(self, now: float) -> Result | None:
        if overdue := self._overdue(now):
            return overdue
        if self._memory.has_stalled(now, self._family.cpu_seconds):
            message = f"A child of the step was killed for memory, and the step then sat idle. {MEMORY_CURE}"
            return failed(Reason.OOM_KILLED, message)
        return None
