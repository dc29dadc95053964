"""A sample of the rows that a loop has inserted, for a resume to look for."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from batchline.sdk.chunks.database.columns import Values, from_json, to_stored
from batchline.sdk.chunks.database.private_files import masked, unmasked

MOST_ROWS, LONGEST_VALUE = 12, 64
MOST_BYTES = 30_000
"""The most JSON for a sample's rows.

MySQL's TEXT holds 65,535 bytes, masking adds a third, and the rest of the progress needs some.
"""


@dataclass(frozen=True)
class Sample:
    """What a loop has done to its table. It is stored with the loop's progress, under these field names."""

    verb: str
    table: Sequence[str]
    updates: Sequence[str] = ()
    """The columns that the statement sets in rows that are already there."""
    columns: Sequence[str] = ()
    """The columns that each of `rows` holds."""
    keys: Sequence[Sequence[str]] = ()
    """The unique keys by which a row can be looked up."""
    agreement: float = 1
    """The fraction of its other columns that a row with the same key must match, to be the same row."""
    rows: Sequence[Values] = field(default=(), compare=False)
    from_items: bool = field(default=False, compare=False)
    """Whether `rows` are as they were sent to the database, and not as it holds them."""
    had_rows: bool = field(default=False, compare=False)
    """Whether the table is known to have had rows after one of the loop's commits."""
    count_before: int | None = field(default=None, compare=False)
    """How many rows the table had when the loop began, if they were counted."""
    interval: int = field(default=1, compare=False)
    """Rows are taken from one commit in this many, so that they are spread over the whole load."""

    def to_json(self) -> dict[str, Any]:
        """The sample as JSON.

        Its rows are masked, since others can read the checkpoint table, and it outlives them.
        """
        return {**vars(self), "rows": masked(json.dumps(self.rows)) if self.rows else None}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Sample:
        rows = json.loads((data["rows"] and unmasked(data["rows"])) or "[]")
        return cls(**{**data, "rows": list(map(from_json, rows))})

    def values(self, row: Sequence[Any]) -> Values:
        """A row in the form of `rows`, with a digest in place of each long value that is in no key."""
        keyed = {name for key in self.keys for name in key}
        return tuple(
            to_stored(value) if name in keyed else _short(to_stored(value))
            for name, value in zip(self.columns, row, strict=True)
        )

    def with_rows(self, found: Sequence[Sequence[Any]]) -> Sample:
        """A copy with these rows added, and thinned out if it has grown too large."""
        rows, interval = [*self.rows, *map(self.values, found)], self.interval
        while len(rows) > MOST_ROWS or len(json.dumps(rows)) > MOST_BYTES:
            rows, interval = rows[::2] if len(rows) > 1 else [], interval * 2
        return replace(self, rows=rows, interval=interval, had_rows=self.had_rows or bool(found))


def _short(value: Any) -> Any:
    text = ascii(value)
    return value if len(text) <= LONGEST_VALUE else ("digest", hashlib.sha256(text.encode()).hexdigest()[:16])


def is_due_for_a_scan(loop_number: int) -> bool:
    """Whether a table's nth loop should scan it.

    True for the first loops and then ever more rarely, so that thousands of loops make a dozen scans.
    """
    return loop_number <= 4 or loop_number.bit_count() == 1
