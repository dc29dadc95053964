"""Watches a step from the start of its process until none of its descendants is left."""

from __future__ import annotations

import os
import select
import shlex
import socket
import time
from contextlib import suppress
from typing import NamedTuple

from batchline.flow.attempts import MALFORMED
from batchline.flow.results import Reason, Result, failed, stopped
from batchline.protocol.messages import Message
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment, Task
from batchline.runner import channel, deadlines, launch, memory, name_clashes
from batchline.runner.attempt_client import AttemptClient
from batchline.runner.channel import Topic
from batchline.runner.joblog import JoblogWriter
from batchline.runner.meters import Meters
from batchline.runner.process_tree import ProcessTree
from batchline.runner.shutdown import Shutdown
from batchline.runner.step_result import MEMORY_CURE, StepFacts, decide_result
from batchline.runner.stop_triggers import StopTrigger, StopTriggers
from batchline.system import linux
from batchline.system.linux import IS_LINUX

TICK_SECONDS = 0.05
GATHER_SECONDS = 0.001
READ_BYTES = 1 << 16  # All that a pipe holds.
MOST_UNREAD_MESSAGES = 10_000  # More than a socket holds. A sender that could not be killed may go on.
IMPORT_SYMPTOMS = (Reason.END_CODE, Reason.EXCEPTION, Reason.IMPORT_FAILED, Reason.ENTRY_POINT_NOT_FOUND)


class SupervisedAttempt(NamedTuple):
    """The attempt that a supervisor watches, with its joblog, stop triggers and client."""

    assignment: Assignment
    paths: RunnerPaths
    joblog: JoblogWriter
    triggers: StopTriggers
    client: AttemptClient
    start_in_pool: launch.StartInPool | None

    @property
    def task(self) -> Task:
        return self.assignment.task


def supervise(attempt: SupervisedAttempt, sources: set[str]) -> Result:
    """Start the step's process, watch it to the end, and return the step's result."""
    task = attempt.task
    if task.command:
        attempt.joblog.say(Message.RUNNING_COMMAND, f"Running {shlex.join([*task.command, *task.args])}")
    # Outside a pod the cgroup is shared, and its kills may be anyone's.
    watch = memory.MemoryWatch(linux.container_memory_kills if attempt.paths == POD_PATHS else lambda: 0)
    # Both ends stay open here, so neither ever reads as closed: only reaping ends the watch.
    output, their_output = os.pipe()
    channel_socket, their_socket = _open_channel()
    with open(output, "rb", 0), open(their_output, "wb", 0), channel_socket, their_socket:
        try:
            processes = launch.start(
                attempt.assignment,
                attempt.paths,
                sources,
                their_output,
                their_socket.fileno(),
                attempt.start_in_pool,
            )
        except OSError as error:
            reason = Reason.ENTRY_POINT_NOT_FOUND if task.command else Reason.START_FAILED
            return failed(reason, f"Cannot run {error.filename or 'the step'}: {error.strerror}.")
        with attempt.client.in_background():  # Only now, since a fork must not find other threads.
            result = _Supervisor(attempt, processes, watch, output, channel_socket).watch()
    return result.noting(name_clashes.failure_hint(sources)) if result.reason in IMPORT_SYMPTOMS else result


def _open_channel() -> tuple[socket.socket, socket.socket]:
    """The supervisor's end and the step's. Datagrams keep apart the messages of the step's forks."""
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    if not IS_LINUX:  # On macOS the buffers have 2 and 4 KiB, and what does not fit is an error.
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2 * channel.LONGEST_BYTES)
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 * channel.LONGEST_BYTES)
    return ours, theirs


class _Supervisor:
    def __init__(
        self,
        attempt: SupervisedAttempt,
        processes: ProcessTree,
        watch: memory.MemoryWatch,
        output: int,
        channel_socket: socket.socket,
    ) -> None:
        self._attempt, self._processes, self._memory = attempt, processes, watch
        self._output, self._channel = output, channel_socket
        self._facts = StepFacts()
        self._shutdown = Shutdown(attempt.task, attempt.paths, processes, attempt.joblog, self._facts)
        self._began = time.monotonic()
        self._meters = Meters(processes, attempt.paths, attempt.client)
        self._printed = 0
        os.set_blocking(output, False)

    def watch(self) -> Result:
        signals, checked = self._attempt.triggers.signals, self._began
        channel_socket, signalled, copied = self._channel.fileno(), signals.fileno(), 0
        while True:
            if self._attempt.client.log.is_full:  # The step waits in its next write.
                ready, copied = select.select([channel_socket, signalled], [], [], TICK_SECONDS)[0], 0
            # Woken for each line of a chatty step, we would cost more than the step does.
            elif 0 < copied < READ_BYTES // 4:
                ready = select.select([channel_socket, signalled], [], [], GATHER_SECONDS)[0]
                copied = self._copy_output()
            else:
                ready = select.select([self._output, channel_socket, signalled], [], [], TICK_SECONDS)[0]
                copied = self._copy_output()
            now = time.monotonic()
            if channel_socket in ready:
                self._handle_message(now)
            if signalled in ready or now >= checked + TICK_SECONDS:
                checked = now
                signals.clear()
                if not self._check(now):
                    break
        for _ in range(16):  # The largest pipe's worth, in case a writer could not be killed.
            self._copy_output()
        self._take_last_checkpoints()
        self._shutdown.collect_final_facts()
        result = decide_result(self._facts, self._attempt.task.success_codes)
        return self._meters.with_usage(
            result.noting(" ".join(self._shutdown.notes)), self._facts.memory_kills
        )

    def _copy_output(self) -> int:
        with suppress(BlockingIOError):
            data = os.read(self._output, READ_BYTES)
            self._printed += len(data)
            self._attempt.joblog.output(data)
            return len(data)
        return 0

    def _take_last_checkpoints(self) -> None:
        """Read the checkpoints that the step posted just before it ended, or was killed."""
        with suppress(BlockingIOError, *MALFORMED):
            for _ in range(MOST_UNREAD_MESSAGES):
                topic, value = channel.parse(self._channel.recv(channel.LONGEST_BYTES, socket.MSG_DONTWAIT))
                if topic is Topic.HELD_CHECKPOINT:
                    self._attempt.client.hold(value)

    def _handle_message(self, now: float) -> None:
        with suppress(*MALFORMED):
            datagram, descriptors, _, _ = socket.recv_fds(self._channel, channel.LONGEST_BYTES, 1)
            topic, value = channel.parse(datagram)
            if topic is Topic.STORE_REQUEST:
                for descriptor in descriptors:
                    if not IS_LINUX:  # The sender waits for this.
                        with suppress(OSError):
                            os.write(descriptor, channel.RECEIPT)
                    self._attempt.client.serve(descriptor)
                return
            if topic is Topic.HELD_CHECKPOINT:
                self._attempt.client.hold(value)
                return
            if topic is Topic.CALLING:
                self._attempt.joblog.say(Message.CALLING, f"Calling {value}")
            elif topic is Topic.RESULT:
                self._facts.function_result = Result.from_json(value)
                self._processes.before_main_ends()
                self._shutdown.note_finish(now)
            elif topic is Topic.EXITING:
                self._shutdown.is_exiting = True
            elif topic is Topic.STORE_FAILED:
                trigger = self._fence_trigger() or StopTrigger(stopped(Reason.SYSTEM_ERROR, str(value)))
                self._shutdown.ask_to_stop(trigger, now)
                self._facts.interruption = self._facts.interruption or trigger.result
            elif topic is Topic.LOST_WORK:
                self._facts.lost_work = self._facts.lost_work or str(value)
            else:
                self._shutdown.warn(
                    Message.LEFTOVER_THREADS, f"Ended threads that the step left running: {value}."
                )
            self._channel.send(channel.RECEIPT)

    def _check(self, now: float) -> bool:
        """Reap processes, act on stop triggers and time limits, and return whether to go on watching."""
        facts, shutdown = self._facts, self._shutdown
        alive = self._processes.reap()
        facts.exit_code = self._processes.exit_code
        shutdown.note_finish(now)
        if self._memory.has_new_kill():
            facts.memory_kills = self._memory.kills
            self._attempt.joblog.say(
                Message.MEMORY_KILL, "The kernel killed one of the step's processes for memory."
            )
        if not alive:
            return False
        self._meters.sample(now)
        if trigger := self._stop_trigger():
            self._meters.sample_before_stop(now)
            shutdown.ask_to_stop(trigger, now)
        if shutdown.finished:
            shutdown.clear_leftovers(
                now, self._printed, self._overdue(now) or self._attempt.triggers.out_of_time(now)
            )
        elif not facts.interruption and (interruption := self._interruption(now)):
            shutdown.interrupt(interruption, now)
        return shutdown.kill_when_due(now)

    def _stop_trigger(self) -> StopTrigger | None:
        if trigger := self._fence_trigger() or self._attempt.triggers.current():
            return trigger
        error = self._attempt.client.log.error
        return (
            StopTrigger(stopped(Reason.SYSTEM_ERROR, f"The joblog cannot be written: {error}"))
            if error
            else None
        )

    def _fence_trigger(self) -> StopTrigger | None:
        refusal = self._attempt.client.fenced
        return StopTrigger(failed(Reason.LOST, refusal), at_once=True) if refusal else None

    def _overdue(self, now: float) -> Result | None:
        return deadlines.check_time_limits(self._attempt.task, now - self._began)

    def _interruption(self, now: float) -> Result | None:
        if overdue := self._overdue(now):
            return overdue
        if self._memory.has_stalled(now, self._processes.cpu_seconds):
            message = f"A child of the step was killed for memory, and the step then sat idle. {MEMORY_CURE}"
            return failed(Reason.OOM_KILLED, message)
        return None
