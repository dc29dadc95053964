"""Adds up a loop's `totals`, which are saved with each commit."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from batchline.sdk import counts
from batchline.sdk.counts import SavedTotal
from batchline.sdk.errors import START_AGAIN, DataError
from batchline.sdk.progress import SavedCall

TotalFunctions = Mapping[str, Callable[[Any], object]]


class _FromFloat(Decimal):
    """A float as the digits that it prints with, so that 0.1 and 0.2 add up to 0.3 in any order."""


class LoopTotals:
    """The amounts of the chunk in hand, of which only those that a commit has written are added up."""

    def __init__(self, functions: TotalFunctions) -> None:
        if not isinstance(functions, Mapping) or not all(
            isinstance(name, str) and callable(function) for name, function in functions.items()
        ):
            raise TypeError('totals takes names and functions: totals={"cents": lambda item: item["cents"]}')
        self._names, self._functions = list(functions), list(functions.values())
        self._amounts: list[Any] = []
        """For each item in turn, its amount for each total."""
        self._columns: list[list[Any]] = []

    def saved_in(self, progress: SavedCall) -> dict[str, SavedTotal]:
        """The totals so far. Raises DataError for one that earlier attempts did not add up."""
        saved = progress.get("totals", {})
        for name in self._names:
            if name not in saved and (written := progress["counts"]["written"]):
                raise DataError(
                    f"The total {name!r} would miss the {written:,} items that an earlier attempt wrote "
                    f"without it. To go on from the checkpoint, leave it out. {START_AGAIN}"
                )
        return {name: saved.get(name, counts.ZERO) for name in self._names}

    def note(self, value: object) -> None:
        """Take the amounts of the chunk's next item, before a writer can change it."""
        self._amounts += [function(value) for function in self._functions]

    def end_chunk(self, describe: Callable[[int], str]) -> None:
        """Check the chunk's amounts, before it is written. `describe` names the item at an index."""
        self._columns = [self._amounts[start :: len(self._names)] for start in range(len(self._names))]
        self._amounts = []
        for name, column in zip(self._names, self._columns, strict=True):
            kinds = set(map(type, column))
            if kinds == {int} or (kinds == {Decimal} and all(map(Decimal.is_finite, column))):
                continue
            for index, amount in enumerate(column):
                if (exact := _exact(amount)) is None:
                    raise DataError(
                        f"The total {name!r} got {amount!r:.80} for {describe(index)}. Its function must "
                        "return an int, a finite Decimal or float, or None to add nothing."
                    )
                column[index] = exact

    def after(self, progress: SavedCall, written: Sequence[int]) -> dict[str, SavedTotal]:
        """The totals once the chunk's items at these indexes are committed too."""
        totals = self.saved_in(progress)
        for name, column in zip(self._names, self._columns if written else (), strict=False):
            amounts = column if len(written) == len(column) else [column[index] for index in written]
            kinds = set(map(type, amounts))
            kind = "float" if _FromFloat in kinds else "Decimal" if Decimal in kinds else "int"
            totals[name] = counts.add(name, totals[name], kind, amounts)
        return totals


def _exact(amount: object) -> int | Decimal | None:
    """The amount as a number that can be added without rounding, or None if it is no such number."""
    if amount is None:
        return 0
    if isinstance(amount, numbers.Integral):
        return int(amount)
    if isinstance(amount, Decimal):
        exact = Decimal(amount)
    elif isinstance(amount, numbers.Real) and not isinstance(amount, numbers.Rational):
        exact = _FromFloat(str(amount))
    else:
        return None
    return exact if exact.is_finite() else None
