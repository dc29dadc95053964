"""Runs a stand-in's attempt in a process of its own, so that a crash loses all that a real one would."""

from __future__ import annotations

import gc
import io
import multiprocessing
import os
import pickle
import signal
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from batchline.sdk.testing.application import Application
from batchline.sdk.testing.crashing_store import CrashingStore, CrashPoint
from batchline.sdk.testing.endings import Ending, run_to_the_end
from batchline.sdk.testing.stand_ins import StandInAttempt


def run_attempt(
    application: Application,
    args: Sequence[str],
    attempt: StandInAttempt,
    store: CrashingStore,
    crash_point: CrashPoint | None,
) -> Ending:
    """Run the attempt in a fork of this process. Whatever processes it leaves are ended."""
    report = attempt.root / "ending"
    report.unlink(missing_ok=True)
    child = multiprocessing.get_context("fork").Process(
        target=_in_the_fork, args=(application, args, attempt, store, crash_point, report)
    )
    child.start()
    assert child.pid
    try:
        child.join()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    if not report.exists():
        return Ending(store, 0, error=f"Its process ended with the code {child.exitcode} and no result.")
    ending: Ending = pickle.loads(report.read_bytes())
    return ending


def _in_the_fork(
    application: Application,
    args: Sequence[str],
    attempt: StandInAttempt,
    store: CrashingStore,
    crash_point: CrashPoint | None,
    report: Path,
) -> None:
    os.setsid()
    gc.freeze()  # Leaves the test's own files out of `_flush_open_files`.

    def end(**how: Any) -> None:
        report.write_bytes(pickle.dumps(Ending(store.for_next_attempt(), store.commits, **how)))

    def crash() -> None:
        end(has_crashed=True)
        os._exit(1)

    store.crash_point, store.on_crash = crash_point, crash
    job = attempt.context(store)
    try:
        values = run_to_the_end(application, args, job)
    except BaseException:
        end(error=traceback.format_exc())
        return
    _flush_open_files()
    end(values=values)


def _flush_open_files() -> None:
    """Flush the files that the application has left open, as Python's own exit would."""
    for each in gc.get_objects():
        if issubclass(type(each), io.IOBase):
            with suppress(Exception):
                each.flush()
