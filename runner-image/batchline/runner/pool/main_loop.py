"""A pool's runner: preloads, and then takes the attempts of any job for as long as its pod is fit."""

from __future__ import annotations

import os

from batchline.protocol import pools, report
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner.attempt_client import Clients
from batchline.runner.main_loop import Runner
from batchline.runner.pool import pod_log
from batchline.runner.pool.cleanup import PoolCleaner
from batchline.runner.pool.preloader import Preloader, PreloadError
from batchline.runner.redaction import Secrets
from batchline.runner.signals import Signals
from batchline.runner.stop_triggers import StopTriggers

TRACEBACK_BYTES = 2000


class PoolRunner(Runner):
    def __init__(
        self, paths: RunnerPaths, signals: Signals, clients: Clients, settings: pools.RunnerSettings
    ) -> None:
        super().__init__(paths, StopTriggers(paths, signals, settings.grace_seconds), clients)
        self._take_request["pool"] = True
        self._modules, self._preloader = settings.preload, Preloader(paths, self._triggers)

    def run(self) -> int:
        try:
            self._preloader.preload(self._modules)
        except PreloadError as error:
            text = report.storable(Secrets(os.environ).hide(str(error))).strip()
            pod_log.say(text)
            self._write_termination_message(_end_of(text))
            return pools.PRELOAD_FAILED
        cleaner, has_taken = PoolCleaner(self._paths), False  # What the imports wrote stays.
        while assignment := self._take_next():
            result, has_taken = self._run_attempt(assignment, self._preloader.start_step), True
            if result is None:
                return report.NOT_RECORDED
            if not pools.may_stay(result):
                return report.exit_code(result)
            if not result.returned:
                self._files.distrust()
            if trouble := cleaner.restore():
                pod_log.say(f"This runner leaves, since {trouble}.")
                return report.exit_code(result)
        if self._has_lost_preloading():
            pod_log.say("This runner leaves, since its preloading process has ended.")
        if not has_taken:
            self._report(None)
        return 0

    def _take_next(self) -> Assignment | None:
        if forks := self._preloader.forks:
            forks.ask()
        assignment = self._take(float("inf"))
        if forks and assignment:
            forks.wait()
        return assignment

    def _can_work(self) -> bool:
        return super()._can_work() and not self._has_lost_preloading()

    def _has_lost_preloading(self) -> bool:
        return self._preloader.forks is not None and self._preloader.forks.has_ended


def _end_of(text: str) -> bytes:
    """As many of the last lines as a termination message takes. A long line loses its middle."""
    half = report.MESSAGE_BYTES // 2
    lines = [line.encode() for line in text.splitlines()]
    data = b"\n".join(
        b"%s ... %s" % (each[:half], each[-half:]) if len(each) > 2 * half else each for each in lines
    )
    if len(data) > TRACEBACK_BYTES:
        data = data[-TRACEBACK_BYTES:].partition(b"\n")[2]
    return data.decode(errors="ignore").encode()
