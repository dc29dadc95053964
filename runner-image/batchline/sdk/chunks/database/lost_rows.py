"""Checks, on a resume, that the rows which a step's loops committed are still in their tables."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import product

from batchline.sdk.chunks.database.checkpoint_table import CheckpointRow
from batchline.sdk.chunks.database.columns import (
    Column,
    Parameter,
    Sql,
    Values,
    columns_equal,
    join_conditions,
    select_exact,
)
from batchline.sdk.chunks.database.connection import Connection, Source, parameter_list
from batchline.sdk.chunks.database.samples import Sample, is_due_for_a_scan
from batchline.sdk.chunks.database.syntax import find_name, unquoted
from batchline.sdk.context import Context, internals_of
from batchline.sdk.current import context
from batchline.sdk.errors import START_AGAIN, DataError

VALUES_AT_ONCE = 900
"""The most values in one IN list. Oracle takes 1,000, and older SQLite takes 999 parameters."""
LIKE_A_STATUS, NOT_YET_SET = re.compile("status|flag|processed|done", re.IGNORECASE), (None, "", "false")
ADVICE = (
    f"Code before process() runs again on a resume: if it deletes them, put it in job.once. {START_AGAIN} "
    "If they are meant to be removed or changed, as in a staging table, give DatabaseWriter check_rows=False."
)


@dataclass
class _TableHistory:
    """What the earlier attempts of a step did to one table, and how far this attempt has checked it."""

    unvisited: set[str] = field(default_factory=set)
    """The keys of the inserting loops that this attempt has not yet reached."""
    updated_columns: set[str] = field(default_factory=set)
    has_deleting_loop: bool = False
    expected_count: int | None = None
    """How many rows the table has if each item added one, and nobody else has added or deleted any."""
    visits: int = 0
    waiting: list[Sample] = field(default_factory=list)
    """Samples that only a table scan can check, held back so that they share one scan."""


@lru_cache(maxsize=1)
def _histories(job: Context) -> dict[str, _TableHistory]:
    """This attempt's cache of the history of each loop's table, by the loop's key."""
    return {}


def _table_history(row: CheckpointRow) -> _TableHistory:
    histories = _histories(context())
    if row.key not in histories:
        tables: dict[str, _TableHistory] = defaultdict(_TableHistory)
        # A loop that job.once ran is never called again.
        calls = internals_of(context(), "DatabaseWriter").progress.once.values()
        passed = tuple(f"/{number}" for call in calls for number in call.get("loops", ()))
        for key, progress in row.read_step_loops():
            if progress.get("sample"):
                sample, written = Sample.from_json(progress["sample"]), progress["counts"]["written"]
                histories[key] = history = tables[unquoted(sample.table[-1]).lower()]
                history.has_deleting_loop |= sample.verb == "DELETE" and written > 0
                history.updated_columns.update(sample.updates if written else ())
                if history.expected_count is None:
                    history.expected_count = sample.count_before
                if history.expected_count is not None and sample.verb == "INSERT":
                    history.expected_count += written
                history.unvisited.update([key] if sample.had_rows and not key.endswith(passed) else ())
    return histories.setdefault(row.key, _TableHistory())


def check_rows_remain(connection: Connection, row: CheckpointRow, sample: Sample, *, finished: bool) -> None:
    """Raise DataError if a loop's sampled rows are gone from its table.

    The check of a finished loop may be put off to share a scan, at the latest until the table's last loop.
    """
    history = _table_history(row)
    history.unvisited.discard(row.key)
    history.visits += 1
    due = [sample] if sample.keys else []
    history.waiting += [] if sample.keys else [sample]
    if not finished or not history.unvisited or is_due_for_a_scan(history.visits):
        due, history.waiting = due + history.waiting, []
    alike: dict[str, list[Sample]] = defaultdict(list)
    for each in due:
        alike[repr((each.table, each.columns, each.keys))].append(each)
    for samples in alike.values():
        with connection.transaction():
            _check_samples(connection, samples, history)


def _check_samples(connection: Connection, samples: Sequence[Sample], history: _TableHistory) -> None:
    first = samples[0]
    try:
        columns = {
            column.name: column for column in connection.describe(Source(connection.quote_table(first.table)))
        }
    except Exception as error:
        raise DataError(
            f"Rows were committed to {'.'.join(first.table)}, which cannot be read: {error}. {ADVICE}"
        ) from error
    if not connection.count(first.table, 1):
        raise _rows_gone_error(first)
    if not set(first.columns) <= set(columns):  # The table has been altered, so the samples say nothing.
        return
    updated = {find_name(name, first.columns) for name in history.updated_columns}
    stable = [place for place, name in enumerate(first.columns) if name not in updated]
    if not stable or any(name in updated for key in first.keys for name in key):
        return
    search = _RowSearch(connection, first, [columns[name] for name in first.columns], stable)
    rows = [row for sample in samples for row in sample.rows]
    missing = search.missing_by_key(rows) if first.keys else search.missing_by_scan(rows)
    expected = history.expected_count
    has_expected_count = cache(lambda: expected and connection.count(first.table, expected + 1) == expected)
    changed = cache(lambda: search.changed([each.rows for each in samples if missing & {*each.rows}]))
    for sample in samples:
        lost = [row for row in sample.rows if row in missing]
        # Where a changed row cannot be told from a deleted one, a few that differ prove nothing.
        allowed = (len(sample.rows) - 1) // 2 if sample.agreement == 1 else 0
        allowed = max(0, len(sample.rows) - 1 if history.has_deleting_loop else allowed)
        if len(lost) > allowed and sample.from_items:
            lost = [row for row in lost if not search.has_as_sent(row)]
        if len(lost) > allowed and sample.agreement == 1 and has_expected_count():
            lost = [row for row in lost if row not in changed()]
        if len(lost) > allowed:
            raise _rows_gone_error(sample)


@dataclass(frozen=True)
class _RowSearch:
    """Looks for sampled rows in their table."""

    connection: Connection
    sample: Sample
    columns: Sequence[Column]
    stable: Sequence[int]
    """The indexes of the columns that none of the step's loops updates."""

    @property
    def _select(self) -> str:
        return f"SELECT {select_exact(self.columns)} FROM {self.connection.quote_table(self.sample.table)}"

    def missing_by_key(self, rows: Sequence[Values]) -> set[Values]:
        return {row for row in rows if not any(self._has(row, key) for key in self.sample.keys)}

    def _has(self, row: Values, key: Sequence[str]) -> bool:
        places = [self.sample.columns.index(name) for name in key]
        others = [place for place in self.stable if place not in places]
        where = join_conditions(
            "AND", [columns_equal([self.columns[place]], (row[place],)) for place in places]
        )
        agreeing = [
            sum(found[place] == row[place] for place in others)
            for found in map(self.sample.values, self.connection.stream([self._select, " WHERE ", *where]))
        ]
        return max(agreeing, default=-1) >= self.sample.agreement * len(others)

    def missing_by_scan(self, rows: Sequence[Values]) -> set[Values]:
        """The rows that a scan of the table does not find.

        The database filters by the column whose values vary most, and the other columns are compared here.
        """
        if not rows:
            return set()
        wanted = {self._stable_values(row) for row in rows}
        choices = [(self.columns[place], list({row[place] for row in rows})) for place in self.stable]
        choices = [choice for choice in choices if all(type(value) in (int, str) for value in choice[1])]
        column, values = max(choices, key=lambda choice: len(choice[1]), default=(None, [None]))
        for start in range(0, len(values), VALUES_AT_ONCE):
            some = parameter_list(values[start : start + VALUES_AT_ONCE])
            for found in self.connection.stream(
                [self._select, *([f" WHERE {column.exact} IN ", *some] if column else [])]
            ):
                wanted.discard(self._stable_values(self.sample.values(found)))
        return {row for row in rows if self._stable_values(row) in wanted}

    def has_as_sent(self, row: Values) -> bool:
        """Whether the database finds the row by the values that were sent to it.

        It may hold a value as other text, such as 1.50 for 1.5, and still find it.
        """
        where: list[Sql] = [[f"{self.columns[place].sql} = ", Parameter(row[place])] for place in self.stable]
        return (
            sum(1 for _ in self.connection.stream([self._select, " WHERE ", *join_conditions("AND", where)]))
            > 0
        )

    def changed(self, loops: Sequence[Sequence[Values]]) -> set[Values]:
        """The sampled rows that seem to have been updated, not deleted.

        For such a row, exactly one row of the table is the closest match, and has at least half of its
        values.
        """
        holders: dict[tuple[int, object], set[Values]] = defaultdict(set)
        labels: dict[Values, list[int]] = {}
        for rows in loops:
            labels |= dict.fromkeys(rows, self._labels(rows))
            for row, place in product(rows, self.stable):
                holders[place, row[place]].add(row)
        matches: dict[Values, Counter[int]] = defaultdict(Counter)
        """For each row, how many of the table's share each number of values with it."""
        for found in map(self.sample.values, self.connection.stream([self._select])):
            shared = Counter(row for place in self.stable for row in holders.get((place, found[place]), ()))
            for row, number in shared.items():
                if number >= len(self.stable) / 2 and all(found[at] == row[at] for at in labels[row]):
                    matches[row][number] += 1
        return {row for row, counts in matches.items() if counts[max(counts)] == 1}

    def _labels(self, rows: Sequence[Values]) -> list[int]:
        """The indexes of the columns, such as the day, whose value tells this loop's rows from others."""
        return [
            place
            for place in self.stable
            if len({row[place] for row in rows}) == 1
            and rows[0][place] not in NOT_YET_SET
            and not LIKE_A_STATUS.search(self.columns[place].name)
        ]

    def _stable_values(self, row: Values) -> Values:
        return tuple(row[place] for place in self.stable)


def _rows_gone_error(sample: Sample) -> DataError:
    return DataError(f"Rows that this step committed to {'.'.join(sample.table)} are gone. {ADVICE}")
