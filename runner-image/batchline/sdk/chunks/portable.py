"""Turns Python values into CSV fields and JSON that other programs can read, and never into a `repr`."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
import os
from collections.abc import Callable, Sequence, Set
from datetime import date, time, timedelta
from decimal import Decimal, InvalidOperation
from enum import Enum
from functools import lru_cache
from typing import Any

_MARK = os.urandom(12).hex()
_date_text = lru_cache(2**15)(date.isoformat)  # Dates recur, and formatting one is slow.


class LongNumber(float):
    """A JSON number with more digits than a float holds. It computes as a float, and `str` gives them all."""

    __slots__ = ("_digits",)
    _digits: str
    in_use = False
    """Whether this process has made a LongNumber. Until then, writers need not search items for one."""

    def __new__(cls, digits: str) -> LongNumber:
        number = super().__new__(cls, digits)
        number._digits, LongNumber.in_use = str(digits), True
        return number

    def __repr__(self) -> str:
        return self._digits

    def __reduce__(self) -> tuple[type[LongNumber], tuple[str]]:
        return LongNumber, (self._digits,)


def parse_number(digits: str) -> float:
    """Parse a JSON number as a plain float if that loses no digit, or else as a `LongNumber`."""
    number = float(digits)
    if (len(digits) < 16 and 1e-300 < abs(number) < 1e300) or repr(number) == digits:
        return number
    try:
        return number if Decimal(repr(number)) == Decimal(digits) else LongNumber(digits)
    except InvalidOperation:  # The exponent is too large even for a Decimal.
        return LongNumber(digits)


def with_long_numbers_as(kind: Callable[[str], object], value: Any) -> Any:
    """Replace each LongNumber in a statement's parameters by `kind(digits)`, since a float is rounded."""
    if isinstance(value, LongNumber):
        return kind(str(value))
    if LongNumber.in_use and type(value) is dict:
        return {key: with_long_numbers_as(kind, each) for key, each in value.items()}
    if LongNumber.in_use and type(value) in (list, tuple):
        return type(value)(with_long_numbers_as(kind, each) for each in value)
    return value


def text_unless_float(digits: str) -> float | str:
    """A long number for SQLite, which has no decimals: its text, unless a float gives the same digits.

    Many programs print a float with 17 digits, and such a number stays a float.
    """
    return float(digits) if f"{float(digits):.17g}" == digits else digits


def cell_text(value: object) -> str:
    """The value as one field of a table. Raises TypeError if it has no portable form."""
    if value is None:
        return ""
    if type(value) in (int, float):
        return str(value)
    if isinstance(value, Enum):
        return cell_text(value.value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Real | Decimal | date | time):
        return str(value)
    simpler = _simplify(value)
    return json_text(simpler) if isinstance(simpler, dict | list) else cell_text(simpler)


def json_text(value: object, *, strict: bool = True) -> str:
    """The value as one line of JSON. Raises TypeError or ValueError if it has no such form.

    Without `strict` it always succeeds: NaN becomes a string, and an unknown object its public attributes or
    the name of its class. The text may hold lone surrogates, so encode it with errors="backslashreplace".
    """
    if not LongNumber.in_use:
        try:
            return _ENCODER.encode(value)
        except (TypeError, ValueError, RecursionError):
            pass  # Perhaps only for a key that is no string, which the slower way converts.
    try:
        text = _ENCODER.encode(_json_value(value, strict, frozenset()))
    except (RecursionError, ValueError):
        if strict:
            raise
        return _ENCODER.encode(type(value).__name__)
    return text.replace(f'"{_MARK}<', "").replace(f'>{_MARK}"', "")


def json_lines(values: Sequence[object]) -> str:
    """The values as JSON, one on each line."""
    if not values:
        return ""
    # Encoding all values in one call takes half the time. The separators between them then become newlines.
    if set(map(type, values)) == {dict}:
        text = json_text(values)[1:-1]
        lines = text.replace("}, {", "}\n{")
        if len(text) - len(lines) == len(values) - 1:  # Otherwise a match was inside a value.
            return lines + "\n"
    marked: list[object] = [_MARK] * (2 * len(values))
    marked[::2] = values
    return (json_text(marked)[1:-1] + ", ").replace(f', "{_MARK}", ', "\n")


def _json_value(value: Any, strict: bool, parents: frozenset[int]) -> object:
    """A copy of the value made only of JSON's own types, with each long number as a marked string."""
    if isinstance(value, float):
        return _json_number(value, strict)
    if value is None or isinstance(value, str | int):
        return value
    if id(value) in parents:
        if strict:
            raise ValueError(f"a {type(value).__name__} that contains itself cannot be written")
        return type(value).__name__
    parents |= {id(value)}
    if isinstance(value, dict):
        return {_key(key, strict): _json_value(each, strict, parents) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(each, strict, parents) for each in value]
    try:
        simpler = _simplify(value)
    except Exception:
        if strict:
            raise
        public = {name: each for name, each in getattr(value, "__dict__", {}).items() if name[:1] != "_"}
        simpler = public or type(value).__name__
    return _json_value(simpler, strict, parents)


def _json_number(value: float, strict: bool) -> object:
    if isinstance(value, LongNumber):
        return f"{_MARK}<{value}>{_MARK}"
    if strict and not math.isfinite(value):
        raise ValueError(f"JSON has no number {value}. Have the processor turn it into None or text.")
    return value if math.isfinite(value) else json.dumps(value)


def _key(key: object, strict: bool) -> str:
    simpler = _json_value(key, strict, frozenset())
    return simpler if isinstance(simpler, str) else json_text(simpler, strict=strict)


def _simplify(value: Any) -> object:
    """Convert a value that JSON has no type for into a simpler one, which may need converting again."""
    if type(value) is Decimal:
        return str(value)
    if type(value) is date:
        return _date_text(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return "\\x" + value.hex()
    if isinstance(value, Enum):
        return value.value
    if hasattr(value, "tolist"):
        return _from_numpy(value)
    if (contents := contents_of(value)) is not None:
        return contents
    if (text := str(value)) != repr(value):  # Its class has a form for people, as Decimal, UUID and Path do.
        return text
    raise TypeError(
        f"a {type(value).__name__} has no form that other programs can read. "
        "Have the processor turn it into text, a number, a list or a dict."
    )


def contents_of(value: Any) -> object:
    """A dataclass, model or collection as a dict or a list. None for anything else."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump()
    if hasattr(value, "keys") and hasattr(value, "__getitem__"):  # Any mapping, and drivers' rows
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=json_text)
    return list(value) if isinstance(value, Sequence) else None


def _from_numpy(value: Any) -> object:
    if getattr(value, "ndim", 1):
        return list(value)
    kind = value.dtype.kind
    # tolist() would turn a time into nanoseconds, and give a float32 digits that it never had.
    return str(value) if kind in "mM" else float(str(value)) if kind == "f" else value.tolist()


def _duration(value: timedelta) -> str:
    """The duration as hours, minutes and seconds, which databases and spreadsheets can read."""
    length = abs(value)
    minutes, seconds = divmod(length.days * 86400 + length.seconds, 60)
    fraction = f".{length.microseconds:06}" if length.microseconds else ""
    return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, default=_simplify)
