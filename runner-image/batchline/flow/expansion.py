"""References such as `$(params.NAME)`, in a step's arguments and partition count."""

from __future__ import annotations

import re
from collections.abc import Mapping

# Any other `$(...)` belongs to the user, and stays as typed.
OPENINGS = ("$(params.", "$(steps.", "$(jobs.", "$(job.", "$(partition)")
REFERENCE = re.compile(r"\$\(((?:params|steps|jobs|job)\.[^()]*|partition)\)")


JOB_FACTS = ("job.phase", "job.endCode", "job.exitStatus", "job.failedStep")


def references(text: str) -> list[str]:
    return REFERENCE.findall(text)


def expand(text: str, values: Mapping[str, str]) -> str:
    """Replace each reference once, so that a value is never read as a further reference.

    Raises KeyError for one that has no value.
    """
    return REFERENCE.sub(lambda match: values[match[1]], text)
