"""Writes a DatabaseWriter's items, and samples the rows that they become."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import Any

from batchline.sdk.chunks.database.columns import Column, Parameter, Sql, join_conditions, select_exact
from batchline.sdk.chunks.database.connection import Connection, Source, TableFacts, as_sequences
from batchline.sdk.chunks.database.samples import LONGEST_VALUE, Sample, is_due_for_a_scan
from batchline.sdk.chunks.database.syntax import Statement, find_name
from batchline.sdk.context import Context
from batchline.sdk.current import context

MOST_COLUMNS, FEW_ROWS, MOST_COUNTED = 16, 1000, 1_000_000


@dataclass
class _EarlierLoops:
    """What this attempt's earlier loops with the same statement have done, so that later ones need not."""

    has_counted: bool = False
    scans_wanted: int = 0
    stored_as_sent: set[str] | None = None
    """The columns in which a scan found the items' own values. None before the first scan."""


@lru_cache(maxsize=1)
def _earlier_loops(job: Context) -> dict[Statement, _EarlierLoops]:
    return defaultdict(_EarlierLoops)


class Sampler:
    """Writes one loop's items, and keeps a sample of their rows for a resume to look for.

    The database may convert what it is given, so the best sample comes from RETURNING, which costs nothing.
    Without that, the sample is made from a few items, and those are read back after the commit. Where that
    takes a scan, later loops rely on what the first one found.
    """

    def __init__(self, connection: Connection, statement: Statement, stored: Sample | None) -> None:
        self._connection, self._statement = connection, statement
        self._earlier = _earlier_loops(context())[statement]
        self._table = connection.quote_table(statement.table)
        self._columns: list[Column] = []
        self._parameters: dict[Column, int | str] = {}
        """For each column, the index or key of its value in an item."""
        self._example: Sequence[Any] | None = None
        """Any row of the table. It shows which columns come back as numbers, and which as text."""
        self._returning, self._may_read_back, self._has_ignored = "", False, False
        self._items: list[Any] = []
        self._returned: list[Sequence[Any]] = []
        self._commits = 0
        self._adds_few_rows = bool(statement.values)
        """Whether an item is known to add few rows. RETURNING would load all of a large INSERT ... SELECT."""
        sample = Sample(statement.verb, list(statement.table), list(statement.updates))
        if statement.verb == "INSERT":
            with suppress(Exception), connection.transaction():  # We may be allowed only to insert.
                sample = self._plan(sample, is_new=not stored)
        if stored and stored.had_rows and (stored == sample or (stored.rows and not self._returning)):
            sample = stored
        self._planned = replace(sample, count_before=stored.count_before) if stored else sample
        self.committed = self._pending = self._planned

    def _plan(self, sample: Sample, *, is_new: bool) -> Sample:
        """Choose the columns and keys to sample, and whether to use RETURNING.

        Returns a sample of no rows.
        """
        connection, statement = self._connection, self._statement
        by_name = {column.name: column for column in connection.describe(Source(self._table))}
        self._may_read_back, facts = True, connection.table_facts(statement.table)
        names = [find_name(name, list(by_name)) for name in statement.columns] or list(by_name)
        values = statement.values if len(statement.values) == len(names) else [(False, None)] * len(names)
        supplied = {
            name: at for name, (is_default, at) in zip(names, values, strict=True) if name and not is_default
        }
        keys, agreement = _choose_keys(statement, facts, set(by_name), set(supplied))
        keyed = [name for key in keys for name in key]
        updated = {find_name(name, list(by_name)) for name in statement.updates} - set(keyed)
        stable = [name for name in supplied if name not in updated]
        kept = list(dict.fromkeys(keyed + (stable[:MOST_COLUMNS] if agreement else [])))
        self._columns = [by_name[name] for name in kept]
        select = f"SELECT {select_exact(self._columns) or '1 AS one'} FROM {self._table}"
        self._example = next(iter(connection.rows([connection.first_rows(select)])), None)
        count = None
        if agreement == 1 and is_new and not self._earlier.has_counted:
            self._earlier.has_counted, count = True, connection.count(statement.table, MOST_COUNTED)
        # All queries come above this line, so that a failed one cannot leave the plan half made.
        self._parameters = {by_name[name]: at for name in kept if (at := supplied.get(name)) is not None}
        # PyMySQL's executemany lets a lone % pass after VALUES, and its execute does not.
        lone_percent = connection.driver.reads_percent_signs and "%" in re.sub("%[%s(]", "", statement.text)
        if facts.returns_rows and statement.text and kept and not lone_percent:
            self._returning = f"{statement.text}\nRETURNING {connection.escaped(select_exact(self._columns))}"
        return replace(
            sample,
            updates=sorted(filter(None, updated)),
            columns=kept,
            keys=keys,
            agreement=agreement,
            count_before=None if count == MOST_COUNTED else count,
        )

    def write(self, cursor: Any, sql: Any, items: list[Any]) -> None:
        """Run the statement for each item. In some chunks, the first, middle and last return their rows."""
        start, places = 0, sorted({0, len(items) // 2, len(items) - 1})
        if items and not self._items:
            self._items = [items[place] for place in places]
            if self._returning and self._commits % self.committed.interval == 0:
                for place in places:
                    if start < place:
                        cursor.executemany(sql, items[start:place])
                    self._write_one(cursor, sql, items[place])
                    start = place + 1
        if start < len(items):
            cursor.executemany(sql, items[start:])
            self._has_ignored |= 0 <= cursor.rowcount < len(items) - start

    def _write_one(self, cursor: Any, sql: Any, item: Any) -> None:
        if self._adds_few_rows:
            cursor.execute(self._returning, item)
            returned = as_sequences(cursor.fetchall())[:1] if cursor.description else []
            self._returned += returned
            self._has_ignored |= not returned
        else:
            cursor.executemany(sql, [item])
            self._adds_few_rows = 0 < cursor.rowcount <= FEW_ROWS

    def rollback(self) -> None:
        self._items, self._returned, self._has_ignored = [], [], False

    def pending(self) -> Sample:
        """The sample to commit with the rows that have been written."""
        self._pending = self.committed
        if self._returned:
            base = self._planned if self.committed.from_items else self.committed
            self._pending = base.with_rows(self._returned)
        elif self._items and self._may_read_back and not self.committed.had_rows:
            self._pending = self._from_items()
        return self._pending

    def commit(self) -> bool:
        """Update the sample after the database has committed. Returns whether it must be stored again."""
        items, returned, self.committed = self._items, self._returned, self._pending
        self._commits += bool(items)
        self.rollback()
        if not items or not self._may_read_back:
            return False
        self._may_read_back, before = False, self.committed
        if returned or self._planned.had_rows or (self._example and not self._reading_back_is_due()):
            return False
        after = self._planned
        with suppress(Exception), self._connection.transaction():  # Some types cannot be compared.
            after = replace(after, had_rows=bool(self._connection.count(after.table, 1)))
            after = after.with_rows(self._read_back(items))
        self.committed = after
        if before.rows:
            self._earlier.stored_as_sent = {
                name
                for place, name in enumerate(before.columns)
                if {row[place] for row in before.rows}
                == {row[after.columns.index(name)] for row in after.rows}
            }
        return True

    def _from_items(self) -> Sample:
        """A sample made of the items' own values, for when the statement returned no rows."""
        if self._has_ignored:
            return replace(self._planned, had_rows=bool(self._example))
        trusted, sent = self._earlier.stored_as_sent, {}
        for column, example in zip(self._columns, self._example or (), strict=False):
            if type(example) in (int, str) and (trusted is None or column.name in trusted):
                with suppress(LookupError, TypeError, ValueError):
                    values = [item[self._parameters[column]] for item in self._items]
                    if all(
                        _is_seldom_converted(value) and len(ascii(value)) < LONGEST_VALUE - 2
                        for value in values
                    ):
                        sent[column.name] = list(map(type(example), values))
        rows = list(zip(*sent.values(), strict=True))
        return replace(
            self._planned, columns=list(sent), keys=[], agreement=1, rows=rows, from_items=True, had_rows=True
        )

    def _lookup_key(self) -> set[str]:
        """The columns of a unique key that the items supply."""
        supplied, sample = {column.name for column in self._parameters}, self._planned
        return next(({*key} for key in sample.keys if {*key} <= supplied), set())

    def _reading_back_is_due(self) -> bool:
        if self._lookup_key():
            return True
        self._earlier.scans_wanted += 1
        return not self._earlier.stored_as_sent and is_due_for_a_scan(self._earlier.scans_wanted)

    def _read_back(self, items: Sequence[Any]) -> list[Sequence[Any]]:
        conditions = list(map(self._matching, items))
        rows: list[Sequence[Any]] = []
        if all(conditions):
            select = f"SELECT {select_exact(self._columns)} FROM {self._table} WHERE "
            for row in self._connection.stream([select, *join_conditions("OR", conditions)]):
                if len(rows) <= len(items):
                    rows.append(row)
        return rows if len(rows) <= len(items) else []  # Otherwise some are not ours.

    def _matching(self, item: Any) -> Sql:
        key = self._lookup_key()
        conditions: list[Sql] = [
            [f"{column.sql} = ", Parameter(item[at])]
            for column, at in self._parameters.items()
            if (column.name in key if key else _is_seldom_converted(item[at]))
        ]
        return join_conditions("AND", conditions) if conditions else []


def _choose_keys(
    statement: Statement, facts: TableFacts, columns: set[str], supplied: set[str]
) -> tuple[list[list[str]], float]:
    """Choose a sample's `keys` and `agreement`, from the table's unique keys and the supplied columns."""
    unique = [list(key) for key in facts.unique_keys if set(key) <= columns]
    if keys := [key for key in unique if set(key) <= supplied]:
        return keys, 0
    if statement.replaces and any(
        set(key) & supplied or key not in unique[:1] for key in map(list, facts.unique_keys)
    ):
        # A row that is replaced keeps only the key that it clashed on, which must be one that we can look up.
        return unique if len(unique) == len(facts.unique_keys) else [], 0
    # A generated key may since have become another row's.
    return unique[:1], 0.5 if unique and not facts.reuses_ids else 1


def _is_seldom_converted(value: object) -> bool:
    return isinstance(value, int | str) or type(value) is date
