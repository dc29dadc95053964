"""The parts of a local run that talk to its user."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from batchline_operator.local.asking import Asker
from batchline_operator.local.debuggers import Debuggers
from batchline_operator.local.printing import Printer


@dataclass(frozen=True)
class Terminal:
    printer: Printer
    asker: Asker
    debuggers: Debuggers
    variables: Mapping[str, str]
    """Those by which a step finds the debugger."""
