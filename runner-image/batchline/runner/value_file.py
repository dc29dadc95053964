"""The file $BATCHLINE_RESULT, by which a step's process gives its value to the supervisor."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from batchline.protocol import step_values
from batchline.protocol.step_values import StepValue

FILE_BYTES = 16 * step_values.BYTES  # A command may indent its JSON.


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
    if masked == text:
        return StepValue(text)
    return StepValue(text, masked if len(masked.encode()) <= step_values.BYTES else "")
