"""A file's header and trailer records, and the count and totals that they state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from typing import Any

from batchline.sdk.chunks.field_numbers import EXACT, Number, as_number
from batchline.sdk.chunks.fields import Field, Kind
from batchline.sdk.chunks.record_layout import RecordLayout
from batchline.sdk.errors import START_AGAIN, DataError

COMPUTED = (Kind.COUNT, Kind.TOTAL)


@dataclass(frozen=True)
class Tally:
    """How many records there are, and the sum of each field that a total is of."""

    count: int
    sums: Mapping[str, Number]

    def value_for(self, field: Field) -> Number:
        return self.count + field.plus if field.kind is Kind.COUNT else self.sums[field.of]

    def to_json(self) -> dict[str, Any]:
        return {"count": self.count, "sums": {name: str(value) for name, value in self.sums.items()}}


class ControlRecords:
    """The layouts of a file's header and trailer. It may have either, both or neither.

    `details` are the fields of the other records, if those are fixed-width.
    """

    def __init__(
        self,
        header: Sequence[Field] | None,
        trailer: Sequence[Field] | None,
        encoding: str,
        details: Sequence[Field] | None = None,
        *,
        in_bytes: bool = False,
    ) -> None:
        self.layouts: dict[str, RecordLayout] = {}
        for role, fields in (("header", header), ("trailer", trailer)):
            if fields is not None:
                layout = RecordLayout(role, fields, encoding, in_bytes=in_bytes)
                if details:
                    layout.require_widths()
                    fields = [_with_places(field, details) for field in fields]
                    layout = RecordLayout(role, fields, encoding, in_bytes=in_bytes)
                self.layouts[role] = layout
        if trailer and not any(field.kind in (Kind.CONSTANT, *COMPUTED) for field in trailer):
            raise ValueError("`trailer` needs a constant, a count or a total, to tell it from other records")
        self.fields = [field for layout in self.layouts.values() for field in layout.fields]
        self.summed = {
            field.of: (not details and field.point) or "."
            for field in self.fields
            if field.kind is Kind.TOTAL
        }
        """The names of the fields that are summed, each with the decimal point that an item's text has."""

    def check(self, role: str, values: Mapping[str, Any], tally: Tally) -> None:
        """Raise DataError if a count or total in the header or trailer is not that of the records."""
        for field in self.layouts[role].fields:
            if field.kind in COMPUTED and values[field.name] != (found := tally.value_for(field)):
                stated = "blank" if values[field.name] is None else values[field.name]
                fact = f"the records' {field.of!r} adds up to {found}"
                if field.kind is Kind.COUNT:
                    fact = f"there are {tally.count} records" + f", plus {field.plus}" * bool(field.plus)
                raise DataError(f"the {role}'s {field.name!r} is {stated}, but {fact}")

    def amount(self, item: Any, name: str) -> Number:
        """What an item adds to the sum of this name."""
        if not isinstance(item, Mapping) or name not in item:
            raise DataError(f"a total is of {name!r}, and the record has no such field")
        try:
            return as_number(item[name], self.summed[name]) or 0
        except ValueError as error:
            raise DataError(f"field {name!r}: {item[name]!r:.120} {error}") from None


class ControlWriter:
    """Gives a writer its header and trailer, and keeps the tally of what it has written."""

    def __init__(self, controls: ControlRecords, values: Mapping[str, Any] | None) -> None:
        self._controls, self._values = controls, dict(values or {})
        header = controls.layouts.get("header")
        for field in header.fields if header else ():
            if field.kind in COMPUTED:
                raise ValueError(
                    f"the header is written first, so {field.label} cannot be computed. Put it in the "
                    "trailer, or make it a plain number and give it in `control_values`."
                )
        wanted = {field.name for field in controls.fields if field.name and field.kind not in COMPUTED}
        if wanted != self._values.keys():
            raise ValueError(
                f"`control_values` must have the keys {sorted(wanted)}, not {list(self._values)}"
            )
        self._tally = self._committed = Tally(0, dict.fromkeys(controls.summed, 0))
        for role in controls.layouts:
            self.cells(role)  # So that a value that does not fit is refused before the work, not after it.

    def open(self, state: Any) -> None:
        """Go on from a writer's state. Raises DataError if that lacks what the header or trailer needs."""
        saved = (state or {}).get("controls", {"roles": [], "count": 0, "sums": {}})
        if state and (saved["roles"], set(saved["sums"])) != (
            list(self._controls.layouts),
            set(self._tally.sums),
        ):
            raise DataError(f"it was begun with another header, trailer or total. {START_AGAIN}")
        sums = {name: Decimal(saved["sums"].get(name, 0)) for name in self._controls.summed}
        self._tally = self._committed = Tally(saved["count"], sums)

    def add(self, items: Sequence[Any]) -> None:
        sums = {name: self._sum(items, name, before) for name, before in self._tally.sums.items()}
        self._tally = Tally(self._tally.count + len(items), sums)

    def rollback(self) -> None:
        self._tally = self._committed

    def commit(self) -> dict[str, Any]:
        """Returns what to add to the writer's state."""
        self._committed, roles = self._tally, list(self._controls.layouts)
        return {"controls": {"roles": roles, **self._tally.to_json()}} if roles else {}

    def cells(self, role: str) -> list[str]:
        """The texts of the header's or trailer's fields. Empty if the file has no such record."""
        if not (layout := self._controls.layouts.get(role)):
            return []
        computed = {
            field.name: self._tally.value_for(field) for field in layout.fields if field.kind in COMPUTED
        }
        try:
            return layout.cells({**self._values, **computed})
        except DataError as error:
            raise DataError(f"in the {role}, {error}") from None

    def _sum(self, items: Iterable[Any], name: str, before: Number) -> Number:
        with localcontext(EXACT):
            return sum((self._controls.amount(item, name) for item in items), before)


def _with_places(field: Field, details: Sequence[Field]) -> Field:
    """A total with the decimal places of the field that it sums, unless it has its own."""
    if field.kind is not Kind.TOTAL:
        return field
    summed = next((each for each in details if each.name == field.of and each.kind is Kind.NUMBER), None)
    if not summed:
        raise ValueError(f"{field.label} is the total of {field.of!r}, which is not a number in `fields`")
    return replace(
        field,
        places=summed.places if field.places is None else field.places,
        point=summed.point if field.point is None else field.point,
    )
