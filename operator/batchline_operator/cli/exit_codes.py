"""The command's exit codes, which external schedulers act on."""

from __future__ import annotations

from batchline.flow.results import Phase, Result

OTHER_END_CODE = 250
STOPPED = 251
OWN_ERROR = 252


def exit_code(result: Result) -> int:
    """The exit code for a run's result: its end code if that fits. A failure never exits with 0."""
    if result.end_code is None:
        return STOPPED
    lowest = 0 if result.phase is Phase.COMPLETED else 1  # `successCodes` can make 0 a failure.
    return result.end_code if lowest <= result.end_code < OTHER_END_CODE else OTHER_END_CODE
