"""Runs one attempt, and writes its result to the report, the joblog and the store."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timezone

from batchline.flow.attempts import Record
from batchline.flow.results import Reason, Result, failed, stopped, timed_out
from batchline.flow.usage import Usage
from batchline.protocol import outputs, report, variables
from batchline.protocol.messages import Message
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner import deadlines, eviction, launch, process_tree, value_file
from batchline.runner.attempt_client import AttemptClient, Clients
from batchline.runner.joblog import JoblogWriter
from batchline.runner.progress_client import digests
from batchline.runner.redaction import Secrets
from batchline.runner.stop_triggers import StopTriggers
from batchline.runner.store_client import (
    FencedError,
    RefusedFilesError,
    ServerUnavailableError,
    StoreError,
    VolumeFullError,
)
from batchline.runner.supervisor import SupervisedAttempt, supervise
from batchline.runner.work_files import WorkFiles
from batchline.volume.checkpoint import with_progress

NEARLY_FULL_BYTES = 2**20
# How long a step that has been stopped waits for the server.
WAIT_AFTER_STOP_SECONDS = 10
FULL_VOLUME_PAUSE_SECONDS = 2


def run(
    assignment: Assignment,
    paths: RunnerPaths,
    triggers: StopTriggers,
    clients: Clients,
    files: WorkFiles,
    write_report: Callable[[Record], None],
    start_in_pool: launch.StartInPool | None,
) -> Result | None:
    """Run the attempt. Returns its result, or None if the store could not record it."""
    with closing(AttemptClient(assignment, paths, clients, files, triggers.signals)) as client:
        return _AttemptRunner(assignment, paths, triggers, client, files, write_report, start_in_pool).run()


class _AttemptRunner:
    def __init__(
        self,
        assignment: Assignment,
        paths: RunnerPaths,
        triggers: StopTriggers,
        client: AttemptClient,
        files: WorkFiles,
        write_report: Callable[[Record], None],
        start_in_pool: launch.StartInPool | None,
    ) -> None:
        self._assignment, self._task = assignment, assignment.task
        self._paths, self._triggers, self._start_in_pool = paths, triggers, start_in_pool
        self._client, self._files, self._write_report = client, files, write_report
        self._secrets = Secrets(os.environ)
        self._joblog = JoblogWriter(self._task.name, client.log.add, hide=self._secrets.hide)
        self._record, self._has_run = assignment.record, False
        self._usage: Usage | None = None

    def run(self) -> Result | None:
        before_publishing = self._secrets.cleaned(self._run())
        result = self._write_to_report(before_publishing)
        try:
            if self._has_run:
                result = self._write_to_report(self._publish_files(before_publishing))
            self._log_result(result)
            self._client.send_log(self._may_wait)
            if (error := self._client.log.error) and result.reason is not Reason.SYSTEM_ERROR:
                result = self._write_to_report(result.noting(f"The joblog is incomplete: {error}"))
            self._retry_while_volume_is_full(lambda: self._client.finish(self._record, self._may_wait))
        except StoreError as error:
            self._joblog.say(Message.NOT_RECORDED, f"The result could not be recorded. {error}")
            return None
        return result

    def _write_to_report(self, result: Result) -> Result:
        """Put the result in the report, in case the pod goes before the store has it."""
        result = replace(with_progress(result, self._client.checkpoint), usage=self._usage or result.usage)
        if self._has_run:
            result = replace(result, items=self._client.as_stored(result.items))
        if result != self._record.result:
            ended = self._record.ended or datetime.now(timezone.utc)
            self._record = report.with_message_fitted(replace(self._record, ended=ended, result=result))
            self._write_report(_without_usage_if_too_long(self._record))
        return result

    def _may_wait(self, seconds: float) -> bool:
        """Whether to go on waiting for the server once the step has ended. Only a stop or eviction limits it.

        The exception is a step that has already used up its wait and did not return.
        """
        trigger, result = self._triggers.current(), self._record.result
        terminated_at = self._triggers.signals.terminated_at
        assert result
        if (self._client.gave_up and not result.returned) or (trigger and trigger.at_once):
            return False
        if terminated_at is not None:
            return eviction.may_wait_for_server(terminated_at, self._triggers.grace_seconds(self._task))
        return trigger is None or result.returned or seconds < WAIT_AFTER_STOP_SECONDS

    def _retry_while_volume_is_full(self, request: Callable[[], None]) -> None:
        """Make a request, and wait for room if the step returned, since finished work is never discarded."""
        began = time.monotonic()
        while True:
            try:
                return request()
            except VolumeFullError:
                result = self._record.result
                if not (result and result.returned and self._may_wait(time.monotonic() - began)):
                    raise
            time.sleep(FULL_VOLUME_PAUSE_SECONDS)

    def _publish_files(self, result: Result) -> Result:
        """Publish the step's files. Returns its result, which a failure to publish can change."""
        try:
            self._retry_while_volume_is_full(lambda: self._client.publish_at_the_end(self._may_wait))
        except (ServerUnavailableError, FencedError):
            raise
        except StoreError as error:
            if result.returned and isinstance(error, VolumeFullError):
                raise
            if result.returned:
                return replace(failed(Reason.EXCEPTION, str(error)), items=result.items)
            if isinstance(error, RefusedFilesError) and result.resumable:  # A resume would hide the conflict.
                return failed(Reason.EXCEPTION, str(error))
            return result if str(error) in result.message else result.noting(str(error))
        return result

    def _run(self) -> Result:
        task = self._task
        item = "" if task.item is None else f"item {task.item}, "
        self._joblog.say(
            Message.STARTED,
            f"Step {task.name} of job {task.job} started: execution {task.attempt.execution}, "
            f"attempt {task.attempt.number}, host {os.uname().nodename}, Python {sys.version.split()[0]}, "
            f"{item}arguments {json.dumps(task.args, ensure_ascii=False)}, "
            f"parameters {json.dumps(task.parameters, ensure_ascii=False)}",
        )
        if result := self._earlier_result() or self._fetch_files() or self._reason_not_to_run():
            return result
        try:
            sources = set() if task.is_look else launch.lay_out_source(task, self._paths)
        except OSError as error:
            return failed(Reason.START_FAILED, f"The source files cannot be laid out: {error}.")
        process_tree.adopt_orphans()
        self._has_run = True
        result = supervise(
            SupervisedAttempt(
                self._assignment, self._paths, self._joblog, self._triggers, self._client, self._start_in_pool
            ),
            sources,
        )
        if task.is_look:  # It ran no program of the user's.
            result = replace(result, usage=None)
        self._usage = result.usage
        if refusal := self._client.refusal:
            return failed(Reason.EXCEPTION, refusal)
        if result.reason is Reason.EXCEPTION and self._volume_is_full():
            is_copy = task.work_dir_mode == "Copied" and not self._client.log.error
            disk = "disk that holds the copy of work_dir" if is_copy else "volume"
            return stopped(Reason.SYSTEM_ERROR, f"The {disk} is full. {result.message}")
        if result.resumable:
            return eviction.apply_checkpoint(result, self._assignment.checkpoint, self._client.checkpoint)
        result = self._take_value(result) if result.returned else result
        return self._with_written_outputs(result) if result.returned else result

    def _earlier_result(self) -> Result | None:
        """The result if earlier attempts mean that the step must not run. Otherwise, log where it resumes."""
        adopted, checkpoint, say = self._assignment.adopted, self._assignment.checkpoint, self._joblog.say
        if adopted:
            earlier = f"Attempt {adopted.attempt.number} of execution {adopted.attempt.execution}"
            say(Message.ADOPTED, f"{earlier} did finish, so its result stands.")
            return adopted.result
        if self._assignment.failure or checkpoint is None:
            return self._assignment.failure
        items = f", after {checkpoint.items.committed} items" if checkpoint.items else ""
        text = f"Resuming from the checkpoint{items}"
        if not checkpoint.has_position:
            text = "Starting from the beginning, apart from what job.once has done"
        say(Message.RESUMING, text)
        if changed := {
            name for name, _ in checkpoint.parameters.items() ^ digests(self._task.parameters).items()
        }:
            say(
                Message.PARAMETERS_CHANGED,
                f"Parameters have changed since then: {', '.join(sorted(changed))}",
            )
        return None

    def _fetch_files(self) -> Result | None:
        """Fetch the step's files. Returns a result if the step cannot begin."""
        try:
            # Nothing runs unless its joblog can be written.
            self._client.send_log(self._may_wait_to_begin)
            if error := self._client.log.error:
                return stopped(Reason.SYSTEM_ERROR, f"The joblog cannot be written: {error}")
            return self._files.fetch(self._task, self._may_wait_to_begin, self._reason_not_to_run)
        except FencedError as error:
            return failed(Reason.LOST, str(error))
        except StoreError as error:
            self._client.gave_up = isinstance(error, ServerUnavailableError) and not self._triggers.current()
            return self._reason_not_to_run() or stopped(
                Reason.SYSTEM_ERROR, f"{error} The step had not begun."
            )

    def _may_wait_to_begin(self, seconds: float) -> bool:
        return seconds < self._task.outage_seconds and not self._reason_not_to_run()

    def _reason_not_to_run(self) -> Result | None:
        if trigger := self._triggers.current():
            return eviction.mark_not_begun(trigger.result.noting("The step had not begun."))
        return deadlines.check_deadline(self._task)

    def _volume_is_full(self) -> bool:
        with suppress(OSError):
            facts = os.statvfs(variables.for_task(self._task, self._paths)[variables.WORK_DIR])
            return self._client.log.error is not None or facts.f_bavail * facts.f_frsize < NEARLY_FULL_BYTES
        return False

    def _take_value(self, result: Result) -> Result:
        """Read the value that the step left in $BATCHLINE_RESULT. Returns a failed result if it is unfit."""
        try:
            self._client.value = value_file.read(self._paths.value, self._secrets.hide)
        except (OSError, ValueError) as error:
            return failed(Reason.EXCEPTION, f"$BATCHLINE_RESULT cannot be used: {error}.")
        return result

    def _with_written_outputs(self, result: Result) -> Result:
        """The result with the outputs that the step wrote to the file $BATCHLINE_OUTPUTS."""
        try:
            with self._paths.outputs.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
                values = {**outputs.parse(file.read(64 * outputs.BYTES)), **result.outputs}
                if file.read(1):
                    raise ValueError("the file is far too long")
            outputs.check(values, partitioned=self._task.partitions is not None)
        except FileNotFoundError:
            return result
        except (OSError, ValueError) as error:
            return failed(Reason.EXCEPTION, f"$BATCHLINE_OUTPUTS cannot be used: {error}.")
        return replace(result, outputs=values)

    def _log_result(self, result: Result) -> None:
        """Log how the attempt ended. For a poll, that is what the operator will make of its result."""
        polling, name, say = self._task.polling, self._task.name, self._joblog.say
        if polling and polling.has_run_out(result):
            awaited = "the file" if self._task.is_look else f"an exit status other than {polling.not_yet}"
            result = timed_out(f"Its timeoutSeconds ran out while it waited for {awaited}.")
        elif polling and polling.is_not_yet(result):
            facts = f"exit status {result.exit_status} means not yet, so it is to run again"
            facts = ", ".join([facts, *_describe_usage(self._usage)])
            return say(Message.ENDED, f"Step {name} ended {Reason.AWAITING.value}: {facts}")
        if result.reason:
            say(Message.for_reason(result.reason), f"{result.reason.value}: {report.shorten(result.message)}")
        return say(Message.ENDED, f"Step {name} ended {result.phase.value}: {_describe(result, self._usage)}")


def _without_usage_if_too_long(record: Record) -> Record:
    """The record for the report. The longest names and outputs leave no room there, but the store has all."""
    assert record.result
    size = len(report.encode(report.Report(record, "x" * report.MARK_CHARACTERS)))
    return (
        record if size <= report.REPORT_BYTES else replace(record, result=replace(record.result, usage=None))
    )


def _describe_usage(usage: Usage | None) -> list[str]:
    return [f"peak memory {usage.describe_memory()}", f"CPU {usage.cpu_seconds:.2f} s"] if usage else []


def _describe(result: Result, usage: Usage | None) -> str:
    facts = [f"end code {'none' if result.end_code is None else result.end_code}"]
    facts.append(f"exit status {result.exit_status}")
    facts += [f"{name} {number}" for name, number in vars(result.items).items()] if result.items else []
    facts += _describe_usage(usage)
    facts += [f"outputs {json.dumps(result.outputs, ensure_ascii=False)}"] if result.outputs else []
    return ", ".join(facts)
