"""A step's value, which is what it sets as `job.result`: its form, its limit, and where a reader finds it.

A value travels as JSON text, and is stored in one record with its attempt's result.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

BYTES = 2**20
WIRE_BYTES = 3 * BYTES
"""The most that a value's text takes as a string in other JSON, which escapes it again."""


def encode(value: object) -> str:
    """The value as compact JSON. Raises TypeError or ValueError, saying why, if it cannot be handed on."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_refuse)
        size = len(text.encode())
        if size > BYTES:
            raise ValueError(f"it takes {size:,} bytes, and the limit is {BYTES:,}; write a file in work_dir")
        json.loads(text, object_pairs_hook=_with_distinct_keys)
    except UnicodeEncodeError:
        raise ValueError("it has a string with bytes that are not UTF-8") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return text


def normalised(written: bytes) -> str:
    """What a program wrote as JSON, in the form that `encode` gives. Raises ValueError."""
    try:
        return encode(json.loads(written, object_pairs_hook=_with_distinct_keys))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refuse(value: object) -> None:
    raise TypeError(f"JSON has no {type(value).__name__}; convert it, as with str() or list()")


def _with_distinct_keys(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """JSON's keys are strings, so of the keys 1 and "1" a reader would lose one."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError('it has a key twice, perhaps as 1 and "1"; use only strings as keys')
    return found


class StepValue(NamedTuple):
    """A value, as it is stored."""

    text: str
    masked: str | None = None
    """If the text has a Secret's value: what a status may show of it, which may be nothing."""

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, data: Mapping[str, Any] | None) -> StepValue | None:
        if data is None:
            return None
        if not (type(data["text"]) is str and isinstance(data["masked"], str | None)):
            raise TypeError("not a step's value")
        return cls(data["text"], data["masked"])


class ValueSource(NamedTuple):
    """Which of a Completed step's records hold its value. No other record may be taken for it."""

    step: str
    since: int
    """The first execution whose records count."""
    execution: int
    """The execution in which the step completed."""
    attempt: int = 0
    """For a step without partitions: the number of the attempt whose result the status has."""
    partitions: int | None = None

    def to_json(self) -> list[Any]:
        return [self.since, self.execution, self.attempt, self.partitions]


def source_in(earlier: Mapping[str, Any], step: str) -> ValueSource:
    """Look a step up in a task's `earlier`.

    Raises LookupError if the step has no value, and ValueError if it does not come before the task's.
    """
    if step not in earlier:
        from batchline.flow.checks import suggestion  # It is slow to import.

        raise ValueError(f"No step {step!r} ends before this one starts{suggestion(step, earlier) or '.'}")
    if isinstance(found := earlier[step], str):
        raise LookupError(f"Step {step} has no result to read: it {found}.")
    return ValueSource(step, *found)
