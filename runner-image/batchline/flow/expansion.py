"""Expands references such as `$(params.NAME)` in a step's arguments and partition count."""

from __future__ import annotations

import re
from collections.abc import Mapping

# Any other `$(...)` belongs to the user, and stays as typed.
OPENINGS = ("$(params.", "$(steps.", "$(jobs.", "$(job.", "$(partition)")
REFERENCE = re.compile(r"\$\(((?:params|steps|jobs|job)\.[^()]*|partition)\)")
# It is a reference only in a step that fans out over a list. Elsewhere it may be a shell's.
ITEM = "$(item)"


JOB_FACTS = ("job.phase", "job.endCode", "job.exitStatus", "job.failedStep")
"""The references to the run's own result, which only `finally` may use."""


def references(text: str) -> list[str]:
    """The names of the references in a text, such as `params.day`."""
    return REFERENCE.findall(text)


def expand(text: str, values: Mapping[str, str]) -> str:
    """Replace each reference with its value. Raises KeyError for a reference that has none.

    There is one pass, so a value is never read as a further reference.
    """
    return REFERENCE.sub(lambda match: values[match[1]], text)


def expand_with_item(text: str, values: Mapping[str, str], item: str) -> str:
    """As `expand`, and replace `$(item)` too, in the same one pass."""
    return item.join(expand(piece, values) for piece in text.split(ITEM))
