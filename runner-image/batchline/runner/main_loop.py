"""The runner's main loop: takes attempts from the server, one at a time, until there is none for it."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from batchline.flow.attempts import Record
from batchline.flow.results import Result
from batchline.protocol import pools, report
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner import attempt, launch
from batchline.runner.attempt_client import Clients
from batchline.runner.signals import Signals
from batchline.runner.stop_triggers import StopTriggers
from batchline.runner.store_client import ServerUnavailableError, StoreClient, StoreError
from batchline.runner.work_files import WorkFiles

# While the operator or the server is away, a runner that has done its work does not hold on to its pod.
IDLE_SECONDS = 30
WARN_AFTER_SECONDS = 10


def main(root: str) -> int:
    """Run attempts, and return the runner's exit code."""
    signals, paths = Signals(), RunnerPaths(Path(root))
    if paths == POD_PATHS:
        os.umask(0o002)  # Runners and the server share files through their group.
    paths.scratch.mkdir(exist_ok=True)
    with closing(StoreClient(paths)) as store, closing(StoreClient(paths)) as log:
        try:
            if text := os.getenv(pools.VARIABLE):
                from batchline.runner.pool.main_loop import PoolRunner

                return PoolRunner(
                    paths, signals, Clients(store, log), pools.RunnerSettings.from_text(text)
                ).run()
            return Runner(paths, StopTriggers(paths, signals), Clients(store, log)).run()
        except StoreError as error:
            print(f"The store server refused this runner: {error}", file=sys.stderr, flush=True)
            return 1


def help_the_supervisor(root: str, role: str, *descriptors: str) -> None:
    """Be a Python that a supervisor has started: a pool's preloading process, or one step's."""
    paths = RunnerPaths(Path(root))
    if role == "step":
        from batchline.runner.pool import step_start

        return step_start.run_afresh(paths, *map(int, descriptors))
    from batchline.runner.pool import preloading

    return preloading.main(paths, *map(int, descriptors))


class Runner:
    """The runner of one job's pod."""

    def __init__(self, paths: RunnerPaths, triggers: StopTriggers, clients: Clients) -> None:
        self._paths, self._triggers, self._clients = paths, triggers, clients
        self._files = WorkFiles(paths, clients.store)
        self._take_request: dict[str, object] = {"process": os.urandom(8).hex()}
        """By that ID, the server tells a repeated request from one by another process in the same pod."""
        self._restore: Callable[[], bool] | None = None

    def run(self) -> int:
        assignment, code = self._take(float("inf")), 0
        if assignment is None:
            self._report(None)
        while assignment:
            if not assignment.task.is_last:
                self._restore = self._restore or self._prepare_reuse()
            result = self._run_attempt(assignment)
            if result is None:
                return report.NOT_RECORDED
            code, goes_on = report.exit_code(result), result.returned and not assignment.task.is_last
            assignment = (
                self._take(time.monotonic() + IDLE_SECONDS) if goes_on and self._clean_pod() else None
            )
        return code

    def _run_attempt(
        self, assignment: Assignment, start_in_pool: launch.StartInPool | None = None
    ) -> Result | None:
        of = report.instance_mark(assignment.task.instance) if start_in_pool else ""
        write_report = partial(self._report, of=of)
        write_report(assignment.record)
        self._triggers.attempt = assignment.task.key
        result = attempt.run(
            assignment, self._paths, self._triggers, self._clients, self._files, write_report, start_in_pool
        )
        self._triggers.attempt = None
        return result

    def _can_work(self) -> bool:
        return not self._triggers.current()

    def _take(self, until: float) -> Assignment | None:
        """Ask the server for the next attempt. Returns None if the runner should exit.

        The server holds each request for a second at most.
        """

        def is_wanted() -> bool:
            return time.monotonic() < until and self._can_work()

        while is_wanted():
            try:
                answer = self._clients.store.call(
                    "take",
                    None,
                    self._take_request,
                    lambda away: away < WARN_AFTER_SECONDS and is_wanted(),
                )
            except ServerUnavailableError as error:
                with suppress(OSError):
                    print(error, file=sys.stderr, flush=True)
                continue
            if answer["assignment"] or answer["leave"]:
                return Assignment.from_json(answer["assignment"]) if answer["assignment"] else None
        return None

    def _prepare_reuse(self) -> Callable[[], bool]:
        """Note the pod's state, and return a function that restores it and says whether it could."""
        # Most pods run one step, and every import counts in its start.
        from batchline.runner.pod_cleanup import PodCleaner

        try:
            return PodCleaner(self._paths).restore
        except OSError:
            return lambda: False

    def _clean_pod(self) -> bool:
        """Clean up after a step, and return whether the pod is fit for another."""
        with suppress(OSError):
            return self._restore is not None and self._restore()
        return False

    def _report(self, record: Record | None, of: str = "") -> None:
        self._write_termination_message(report.encode(report.Report(record, of)))

    def _write_termination_message(self, data: bytes) -> None:
        # The report is a mount, and so cannot be replaced. Padded, it is whole whenever a kill comes.
        with suppress(OSError), self._paths.report.open("r+b", buffering=0) as file:
            file.write(data.ljust(os.fstat(file.fileno()).st_size))
            file.truncate(len(data))
