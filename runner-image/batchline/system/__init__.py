"""What differs between Linux, macOS and Windows.

A pod has Linux. `batchline run` may have macOS too, and the SDK's stand-in any of the three.
"""

import os
from typing import NamedTuple

IS_WINDOWS = os.name == "nt"


class Process(NamedTuple):
    pid: int
    name: str
    cpu_seconds: float
    parent: int
    session: int
    started: str
    """When it started, in any form. It tells the process from a later one with the same ID."""
    is_fork: bool = False
    """Whether it is known to be a fork that has not started a program."""
