"""Converts column values to JSON and back without loss, and builds SQL conditions on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from typing import Any
from uuid import UUID

from batchline.sdk.errors import DataError

Values = tuple[Any, ...]
"""Some columns of one row, each as `to_stored` gives it."""

PARSERS: dict[str, Callable[[str], object]] = {
    "int": int,
    "str": str,
    "float": float,
    "bytes": bytes.fromhex,
    "Decimal": Decimal,
    "UUID": UUID,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
}


def to_stored(value: object) -> Any:
    """The value in a form for JSON: itself if JSON has its type, or else its type's name and its text."""
    if value is None or isinstance(value, int | str | float):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return ("bytes", value.hex())
    return (type(value).__name__, str(value))


def to_stored_rows(rows: Sequence[Sequence[Any]]) -> list[Values]:
    if set(map(type, chain.from_iterable(rows))) <= {int, str, float, type(None)}:  # The usual case, quickly.
        return list(map(tuple, rows))
    return [tuple(map(to_stored, row)) for row in rows]


def from_json(values: Sequence[Any]) -> Values:
    """Stored values as loaded from JSON, with each pair of type and text a tuple again."""
    if list not in set(map(type, values)):
        return tuple(values)
    return tuple([tuple(value) if type(value) is list else value for value in values])


def from_stored(value: Any) -> object:
    """The Python value for a stored one, to send to the database."""
    if not isinstance(value, tuple):
        return value
    kind, text = value
    if kind not in PARSERS:
        raise DataError(f"A key cannot be a {kind} with this driver. Use one of {', '.join(PARSERS)}.")
    return PARSERS[kind](text)


@dataclass(frozen=True)
class Parameter:
    value: object


Sql = list[str | Parameter]
"""The pieces of a statement. The connection puts its driver's placeholder in place of each parameter."""


@dataclass(frozen=True)
class Column:
    """A column of a table or query, and how to read its values and send them back exactly."""

    name: str
    sql: str
    exact: str
    """An expression for the value that loses nothing on its way to Python, whatever the driver converts."""
    cast: str = ""
    """The SQL type to cast such a value to when it is sent back, if any."""
    parse: Callable[[Any], object] = from_stored

    def compare(self, operator: str, value: Any) -> Sql:
        if value is None:
            return [f"{self.sql} IS NULL"]
        parameter = Parameter(self.parse(value))
        if self.cast:
            return [f"{self.sql} {operator} CAST(", parameter, f" AS {self.cast})"]
        return [f"{self.sql} {operator} ", parameter]


def select_exact(columns: Sequence[Column]) -> str:
    """The SELECT list that gives these columns' exact values."""
    return ", ".join(f"{column.exact} AS batchline_{number}" for number, column in enumerate(columns))


def join_conditions(operator: str, conditions: Sequence[Sql]) -> Sql:
    """The conditions joined by AND or OR, in brackets."""
    pieces = [piece for condition in conditions for piece in (f" {operator} ", *condition)]
    return ["(", *pieces[1:], ")"]


def columns_equal(columns: Sequence[Column], values: Values) -> Sql:
    """The condition that each column has its value."""
    return join_conditions(
        "AND", [column.compare("=", value) for column, value in zip(columns, values, strict=True)]
    )


def compare_key(columns: Sequence[Column], values: Values, operator: str) -> Sql:
    """The condition that a key of several columns compares with these values as `operator` says.

    It is spelt out column by column, since Oracle and SQL Server cannot order `(a, b)` against `(1, 2)`.
    """
    first, value = columns[0], values[0]
    if len(columns) == 1:
        return first.compare(operator, value)
    tie = join_conditions("AND", [first.compare("=", value), compare_key(columns[1:], values[1:], operator)])
    return join_conditions("OR", [first.compare(operator[0], value), tie])


def key_between(columns: Sequence[Column], low: Values, high: Values) -> Sql:
    """The condition that a key is from `low` to `high`, in a form that lets any database use its index."""
    first = columns[0]
    if len(columns) > 1 and low[0] == high[0]:
        return join_conditions(
            "AND", [first.compare("=", low[0]), key_between(columns[1:], low[1:], high[1:])]
        )
    conditions = [first.compare(">=", low[0]), first.compare("<=", high[0])]
    if len(columns) > 1:
        conditions += [compare_key(columns, low, ">="), compare_key(columns, high, "<=")]
    return join_conditions("AND", conditions)
