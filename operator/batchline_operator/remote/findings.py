"""The outcome of one of `batchline doctor`'s checks."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Severity(Enum):
    OK = "ok"
    UNKNOWN = "unknown"
    WARNING = "warning"
    PROBLEM = "problem"


@dataclass(frozen=True)
class Finding:
    """The outcome of one check, and how to fix a problem. The field names are keys of `doctor -o json`."""

    verdict: Severity
    text: str
    cure: str = ""
