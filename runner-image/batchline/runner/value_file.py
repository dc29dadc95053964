"""The file $BATCHLINE_RESULT, by which a step's process gives its value to the supervisor."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path

from batchline.protocol import step_values
from batchline.protocol.step_values import StepValue

FILE_BYTES = 16 * step_values.BYTES  # A command may indent its JSON.
STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'


def read(path: Path, hide_secrets: Callable[[str], str]) -> StepValue | None:
    """The value that the step has written, or None if there is no file. Raises OSError or ValueError."""
    try:
        with path.open("rb") as file:
            written = file.read(FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    if len(written) > FILE_BYTES:
        raise ValueError(f"it takes far more than the limit of {step_values.BYTES:,} bytes")
    text = step_values.normalised(written)
    masked = hide_secrets(text)
    # A secret that JSON has escaped is found only once it is unescaped. Then nothing of the value is shown.
    escaped = "\0".join(json.loads(each) for each in re.findall(STRING, text) if "\\" in each)
    if hide_secrets(escaped) != escaped or len(masked.encode()) > step_values.BYTES:
        return StepValue(text, "")
    return StepValue(text, None if masked == text else masked)
