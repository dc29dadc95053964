"""The numbered messages that Batchline adds to a joblog. docs/joblogs.md is their catalogue."""

from __future__ import annotations

from datetime import datetime, timezone
from enum import Enum

from batchline.flow.results import Reason


class Message(str, Enum):
    STARTED = "BLN1000I"
    CALLING = "BLN1001I"
    RUNNING_COMMAND = "BLN1002I"
    ENDED = "BLN1003I"
    RESUMING = "BLN1004I"
    STOPPING = "BLN1005I"
    REQUESTED = "BLN1006I"
    WAITING_FOR_WORK = "BLN1007I"
    SUBMITTED = "BLN1100I"
    STOP_ASKED = "BLN1101I"
    RESTARTED = "BLN1102I"
    ABANDONED = "BLN1103I"
    APPROVED = "BLN1104I"
    REJECTED = "BLN1105I"
    NO_RESULT = "BLN2000W"
    LEFTOVER_PROCESSES = "BLN2001W"
    LEFTOVER_THREADS = "BLN2002W"
    MEMORY_KILL = "BLN2003W"
    TERMINATING = "BLN2004W"
    KILLING = "BLN2005W"
    NOT_RECORDED = "BLN2006W"
    ADOPTED = "BLN2007W"
    PARAMETERS_CHANGED = "BLN2008W"
    KILLED = "BLN2009W"
    END_CODE = "BLN3000E"
    EXCEPTION = "BLN3001E"
    ENTRY_POINT_NOT_FOUND = "BLN3002E"
    IMPORT_FAILED = "BLN3003E"
    START_FAILED = "BLN3004E"
    OOM_KILLED = "BLN3005E"
    SIGNAL = "BLN3006E"
    TIMEOUT = "BLN3007E"
    EVICTED = "BLN3008E"
    LOST = "BLN3009E"
    SYSTEM_ERROR = "BLN3010E"
    WAIT_TIMEOUT = "BLN3011E"

    @classmethod
    def for_reason(cls, reason: Reason) -> Message:
        """The message that explains a result with this reason."""
        return cls[reason.name]


def line_prefix(step: str, mark: str) -> str:
    """The start of a joblog line that is written now: the time, the step, and a mark or message number."""
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    return f"{now[:-6]}Z {step} {mark} "


def restart_from_hint(step: str) -> str:
    """The sentence that tells a user how to run a step again without its checkpoint."""
    return f'To run the step from its start, restart with {{"from": "{step}"}}.'
