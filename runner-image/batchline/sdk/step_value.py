"""Holds what a step has set as `job.result`."""

from __future__ import annotations

import json
from typing import Any

from batchline.protocol import step_values


class HeldValue:
    """The application's own object, so that a later change to it counts, as in `job.result.append(x)`."""

    def __init__(self, saved: str | None) -> None:
        """`saved` is the text that the last commit saved, if the step had set a value by then."""
        self._is_set = saved is not None
        self.value: Any = None if saved is None else json.loads(saved)

    def set(self, value: object) -> None:
        """Check the value now, so that the traceback shows the line at fault."""
        _encode(value)
        self.value, self._is_set = value, True

    def text(self) -> str | None:
        """The value as it is now, or None if none is set. Raises TypeError or ValueError."""
        return _encode(self.value) if self._is_set else None


def _encode(value: object) -> str:
    try:
        return step_values.encode(value)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"job.result cannot be saved: {error}") from None
