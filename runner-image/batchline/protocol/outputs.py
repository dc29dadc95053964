"""Parses and checks a step's outputs: the values that it hands to later steps.

They travel in the runner's report, so they must be small.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from batchline.protocol import report

NAME = r"[A-Za-z_][A-Za-z0-9_-]{0,62}"
BYTES = 1024
ENTRIES = 32


def check(outputs: Mapping[str, str], *, partitioned: bool) -> None:
    """Raise ValueError, saying why, if the outputs break a rule or a limit."""
    if outputs and partitioned:
        raise ValueError("a partition has no outputs; set job.result, or write a file in work_dir")
    for name, value in outputs.items():
        if not re.fullmatch(NAME, name):
            raise ValueError(f"{name!r} cannot name an output: use up to 63 letters, digits, _ and -")
        if "\0" in value or report.storable(value) != value:
            raise ValueError(f"output {name} is not text: it has a NUL or bytes that are not UTF-8")
    size = sum(report.size(name) + report.size(value) for name, value in outputs.items())
    if size > BYTES or len(outputs) > ENTRIES:
        raise ValueError(
            f"a step may have {ENTRIES} outputs of {BYTES} bytes in all, not {len(outputs)} of {size}; "
            "write a file in work_dir instead"
        )


def parse(text: str) -> dict[str, str]:
    """Parse the outputs that a command wrote, one NAME=VALUE to a line. Raises ValueError."""
    outputs = {}
    for number, line in enumerate(re.split(r"\r?\n", text), 1):
        name, equals, value = line.partition("=")
        if equals and re.fullmatch(NAME, name):
            outputs[name] = value
        elif line:  # Not quoted, since it could be part of a secret.
            raise ValueError(f"line {number} is not NAME=VALUE")
    return outputs
