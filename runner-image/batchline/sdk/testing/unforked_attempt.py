"""Runs a stand-in's attempt in the test's own process, on Windows, which has no fork.

A new Python would lack the test's patches, and so might call the very services that they replace.
"""

from __future__ import annotations

import traceback
from collections.abc import Sequence

from batchline.sdk.testing import folders
from batchline.sdk.testing.application import Application
from batchline.sdk.testing.crashing_store import CrashingStore, CrashPoint
from batchline.sdk.testing.endings import Ending, run_to_the_end
from batchline.sdk.testing.process_state import changes_undone
from batchline.sdk.testing.stand_ins import StandInAttempt


def run_attempt(
    application: Application,
    args: Sequence[str],
    attempt: StandInAttempt,
    store: CrashingStore,
    crash_point: CrashPoint | None,
) -> Ending:
    """Run the attempt, and then undo what it has done to the application's variables."""
    store.crash_point, values, error = crash_point, {}, ""
    job = attempt.context(store)
    with folders.put_back_after_a_crash(attempt.root, store), changes_undone(application.function):
        try:
            values = run_to_the_end(application, args, job)
        except KeyboardInterrupt:
            raise
        except BaseException:  # A handler may have raised another error in a crash's place.
            error = "" if store.has_crashed else traceback.format_exc()
    folders.close_files_in(attempt.root)
    return Ending(store.for_next_attempt(), store.commits, store.has_crashed, error, values)
