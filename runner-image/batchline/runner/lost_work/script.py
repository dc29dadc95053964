"""Detects lost work in a Python that has no channel to the supervisor, and reports it in a file.

That is a `command` that is a Python program of `source`, or one that `multiprocessing` has spawned.
"""

from __future__ import annotations

import atexit
import sys
import threading

from batchline.runner.application_code import ApplicationCode
from batchline.runner.lost_work.detector import LostWorkDetector
from batchline.runner.lost_work.loss import Loss


def install_detector(package: str, report_file: str) -> LostWorkDetector:
    def report(loss: Loss) -> None:
        if loss.__cause__:
            sys.__excepthook__(type(loss.__cause__), loss.__cause__, loss.__cause__.__traceback__)
        with open(report_file, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(str(loss))

    detector = LostWorkDetector(ApplicationCode(package), report)
    detector.extend_to_spawned_children(report_file)
    return detector


def watch(report_file: str) -> None:
    """Install a detector for a script, which also looks for undone work when the script exits."""
    detector = install_detector("__main__", report_file)
    threading._register_atexit(detector.function_returned)  # type: ignore[attr-defined]
    # Python sets last_value when the script has died of an exception, which is then the cause to report.
    atexit.register(lambda: detector.close(check=not hasattr(sys, "last_value")))
