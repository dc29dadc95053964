"""What `batchline.process` returns: how many items it handled, and their totals."""

from __future__ import annotations

import decimal
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NoReturn

from batchline.flow import results
from batchline.sdk.errors import DataError

DIGITS = 1000
KINDS = ("int", "Decimal", "float")
"""The types of a total. It has the last that any of its amounts had."""

SavedTotal = Sequence[str]
"""A total as a checkpoint holds it: one of `KINDS`, and its exact digits."""
ZERO: SavedTotal = ("int", "0")

# Not the thread's context, which rounds to 28 digits, or to whatever the application has set.
_EXACT = decimal.Context(DIGITS, traps=[decimal.Inexact, decimal.InvalidOperation, decimal.Overflow])


class Totals(dict[str, Any]):
    """A loop's totals, by name. Asking for one that the loop did not add up raises KeyError."""

    def __missing__(self, name: str) -> NoReturn:
        raise KeyError(
            f"The loop has no total {name!r}, only {list(self)}. Name it in process(..., totals=...). "
            "If job.once remembers this loop from before that, restart with `from` to run it again."
        )


class Counts(results.Counts):
    """How many items a loop has handled over all of its attempts, and the totals of those that it wrote.

    `totals` is not a field, so `vars`, `asdict` and `astuple` give only the numbers of items.
    """

    __slots__ = ("_totals",)

    @property
    def totals(self) -> Mapping[str, Any]:
        """The sum for each function in the `totals` of `process`, by name."""
        return getattr(self, "_totals", Totals())

    def __add__(self, other: results.Counts) -> Counts:
        totals = saved_totals(self)
        for name, (kind, digits) in saved_totals(other).items():
            totals[name] = add(name, totals.get(name, ZERO), kind, [Decimal(digits)])
        return restored_counts(vars(super().__add__(other)), totals)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counts) and (vars(self), self.totals) == (vars(other), other.totals)

    def __hash__(self) -> int:
        return super().__hash__()

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, totals={self.totals})" if self.totals else super().__repr__()

    def __reduce__(self) -> tuple[Any, ...]:
        return restored_counts, (vars(self), saved_totals(self))


def add(name: str, total: SavedTotal, kind: str, amounts: Sequence[int | Decimal]) -> SavedTotal:
    """Add amounts of one of the `KINDS` to a total, with no rounding."""
    try:
        with decimal.localcontext(_EXACT):
            return [max(total[0], kind, key=KINDS.index), str(Decimal(total[1]) + sum(amounts))]
    except decimal.DecimalException:
        raise DataError(f"The total {name!r} would need more than {DIGITS:,} digits to be exact.") from None


def saved_totals(counts: results.Counts) -> dict[str, SavedTotal]:
    totals = counts.totals if isinstance(counts, Counts) else {}
    return {name: [type(total).__name__, str(total)] for name, total in totals.items()}


def restored_counts(numbers: Mapping[str, Any], totals: Mapping[str, SavedTotal]) -> Counts:
    types = dict(zip(KINDS, (int, Decimal, float), strict=True))
    values = Totals({name: types[kind](Decimal(digits)) for name, (kind, digits) in totals.items()})
    counts = Counts(**numbers)
    object.__setattr__(counts, "_totals", values)
    return counts
