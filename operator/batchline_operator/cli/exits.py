"""The command's exit codes, which outside schedulers act on."""

from __future__ import annotations

from batchline.flow.results import Result

OTHER_END_CODE = 250
STOPPED = 251
OWN_ERROR = 252


def exit_code(result: Result) -> int:
    if result.end_code is None:
        return STOPPED
    return result.end_code if 0 <= result.end_code < OTHER_END_CODE else OTHER_END_CODE
