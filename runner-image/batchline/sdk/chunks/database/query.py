"""The statements that QueryReader builds around the user's query."""

from __future__ import annotations

import re
from binascii import crc32
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from batchline.sdk.chunks.database.columns import (
    Column,
    Sql,
    Values,
    columns_equal,
    compare_key,
    join_conditions,
    key_between,
    select_exact,
    to_stored,
    to_stored_rows,
)
from batchline.sdk.chunks.database.connection import FETCH_ROWS, Connection, Source
from batchline.sdk.chunks.database.syntax import find_name
from batchline.sdk.errors import DataError

LOOKUPS_AT_ONCE, MOST_CHECKSUMS = 100, 3
LIKE_AN_ID = re.compile(r"(?i:(^|[_ ])(id|uuid|no|number))$|[a-z](Id|ID)$")
Row = dict[str, Any]
USE_THE_PRIMARY_KEY = "Use a key that never changes, such as the table's primary key."


class Query:
    """The user's query with its key.

    Each row is listed by a locator: its key, identifier and checksums.

    The identifier is a unique column by which a row is found again when its key has changed. Unless it is
    named like an id, it may change too, so the locator then also has checksums of a few other columns.
    """

    def __init__(self, connection: Connection, source: Source, key: Sequence[str]) -> None:
        self._connection, self._source = connection, source
        columns = connection.describe(source, "q.")
        self._names = [column.name for column in columns]
        if len(set(self._names)) < len(self._names):
            raise DataError(f"The query's columns need different names: {', '.join(self._names)}")
        self._columns = dict(zip(self._names, columns, strict=True))
        self.key = [self._column(name) for name in key]
        self._key_sql = ", ".join(column.sql for column in self.key)
        self.key_name = ", ".join(column.name for column in self.key)
        self.identify_by(None)

    def _column(self, wanted: str) -> Column:
        name = find_name(wanted, self._names)
        if name is None:
            raise DataError(f"The key {wanted!r} is not among the query's columns: {', '.join(self._names)}")
        return self._columns[name]

    def identify_by(self, name: str | None) -> None:
        """Use this column as the identifier, or the key itself for None."""
        self._identifier = [self._column(name)] if name else self.key
        self._locator = self.key + [column for column in self._identifier if column not in self.key]
        self.identity_end = len(self._locator)
        """The index at which a locator's checksums begin."""
        self.has_id = all(LIKE_AN_ID.search(column.name) for column in self._identifier)
        others = [column for column in self._columns.values() if column not in self._locator]
        self._checksummed = (
            [] if self.has_id else list(map(self._connection.truncated, others[:MOST_CHECKSUMS]))
        )

    def find_identifier(self) -> str | None:
        """The name of the column that looks most like the primary key.

        None if that column is the key itself, or if two rows share a value of it.
        """
        names = [*(column.name for column in reversed(self.key)), self._names[0]]
        name = find_name("id", self._names) or next(filter(LIKE_AN_ID.search, names), names[0])
        if self.key == [self._columns[name]]:
            return None
        counts = f"SELECT count(*) AS total, count(DISTINCT {self._columns[name].exact}) AS different FROM "
        total, different = self._connection.rows([counts, self._source])[0]
        return name if total == different else None

    def check_key_is_unique(self) -> None:
        """Raise DataError if two rows have the same key.

        The database must judge this, since its collation may equate keys that Python would not.
        """
        # The user's query goes in as a piece of its own, at the mark.
        select = f"SELECT {self._key_sql} FROM \0 GROUP BY {self._key_sql} HAVING count(*) > 1"
        before, after = self._connection.first_rows(select).split("\0")
        for row in self._connection.rows([before, self._source, after]):
            self._check_not_null(row)
            raise self._repeated_key_error(row)

    def _check_not_null(self, key: Sequence[Any]) -> None:
        if None in key:
            raise DataError(f"The key {self.key_name} is null in some rows. {USE_THE_PRIMARY_KEY}")

    def _repeated_key_error(self, values: Sequence[Any]) -> DataError:
        key = {column.name: value for column, value in zip(self.key, values, strict=False)}
        return DataError(
            f"The key must be unique, or rows would be missed, but {key} is repeated. {USE_THE_PRIMARY_KEY}"
        )

    def pages(self, after: Values | None = None, size: int = 1000) -> Generator[list[Values]]:
        """Yield pages of the locators of all rows, or of those after a key, in the order of the key."""
        where = [" WHERE ", *compare_key(self.key, after, ">")] if after else []
        select = f"SELECT {select_exact(self._locator + self._checksummed)} FROM "
        sql: list[Any] = [select, self._source, *where, f" ORDER BY {self._key_sql}"]
        page: list[Values] = []
        with closing(self._connection.batches(sql)) as batches:
            for rows in batches:
                page += self._as_locators(rows)
                whole = len(page) - len(page) % size
                yield from (page[start : start + size] for start in range(0, whole, size))
                del page[:whole]
        if page:
            yield page

    def _as_locators(self, rows: Sequence[Sequence[Any]]) -> list[Values]:
        locators = to_stored_rows(rows)
        columns, end = list(zip(*locators, strict=True)), self.identity_end
        for column in columns[: len(self.key)]:
            self._check_not_null(column)
        if self._checksummed:
            checksums = [map(crc32, map(str.encode, map(ascii, column))) for column in columns[end:]]
            locators = list(zip(*columns[:end], *checksums, strict=True))
        return locators

    def exact_key(self, texts: Sequence[str]) -> Values | None:
        """The exact key of the only row whose key, as the driver gives it, prints as these texts."""
        select, width = f"SELECT {self._key_sql}, {select_exact(self.key)} FROM ", len(self.key)
        rows = self._connection.stream([select, self._source])
        found = [row[width:] for row in rows if list(map(str, row[:width])) == texts]
        return tuple(map(to_stored, found[0])) if len(found) == 1 else None

    def count_between(self, locators: Sequence[Values]) -> int:
        """Count the rows whose keys are from the first locator's to the last one's."""
        where: Sql = [" WHERE ", *self._range(locators)]
        return int(self._connection.rows(["SELECT count(*) AS total FROM ", self._source, *where])[0][0])

    def fetch(self, locators: Sequence[Values], is_listed: Callable[[Values], bool]) -> list[Row | None]:
        """Fetch the current rows for consecutive locators, with None for each that the query no longer gives.

        `is_listed` tells whether an identifier's value belongs to any listed row, on this page or another.
        """
        locators = [locator[: self.identity_end] for locator in locators] if self._checksummed else locators
        if len(set(locators)) < len(
            locators
        ):  # Their text is the same, though the database tells them apart.
            raise self._repeated_key_error(Counter(locators).most_common(1)[0][0])
        with closing(self._select(self._range(locators))) as batches:
            first = next(batches, ([], []))
            if first[0] == locators and len(locators) < FETCH_ROWS:  # The usual case: nothing has changed.
                return list(first[1])
            rows, others = self._matched(locators, chain([first], batches))
        missing = [locator for locator in locators if locator not in rows]
        for start in range(0, len(missing), LOOKUPS_AT_ONCE):
            rows.update(self._look_up(missing[start : start + LOOKUPS_AT_ONCE]))
        # A row that was replaced has its key under a new identity. One with a listed identity has only moved.
        for listed, (locator, row) in others.items():
            if listed not in rows and not is_listed(self.identity(locator)):
                rows[listed] = row
        return list(map(rows.get, locators))

    def _matched(
        self, locators: Sequence[Values], batches: Iterator[tuple[list[Values], list[Row]]]
    ) -> tuple[dict[Values, Row], dict[Values, tuple[Values, Row]]]:
        """Match fetched rows to locators.

        Returns the exact matches, and those with only the key in common.
        """
        width, rows, others = len(self.key), {}, {}
        wanted = {locator[:width]: locator for locator in locators}
        for batch in batches:
            for locator, row in zip(*batch, strict=True):
                if locator in rows:
                    raise self._repeated_key_error(locator)
                if (listed := wanted.get(locator[:width])) == locator:
                    rows[locator] = row
                elif listed:
                    others[listed] = (locator, row)
        return rows, others

    def _look_up(self, locators: Sequence[Values]) -> Iterator[tuple[Values, Row]]:
        """Find rows by their identifier, after their key has changed.

        Only its text may have changed, as a time's does in another zone.
        """
        wanted = {self.identity(locator): locator for locator in locators}
        batches = self._select(
            join_conditions("OR", [columns_equal(self._identifier, values) for values in wanted])
        )
        found = [pair for batch in batches for pair in zip(*batch, strict=True)]
        identities = {self.identity(locator) for locator, _ in found}
        if len(identities) == len(found) and identities <= wanted.keys():
            yield from ((wanted[self.identity(locator)], row) for locator, row in found)
        elif len(locators) > 1:
            for locator in locators:
                yield from self._look_up([locator])
        elif len(found) > 1:
            raise DataError(
                f"The key {self.key_name} of a row has changed, and {len(found)} rows could be that row. "
                + USE_THE_PRIMARY_KEY
            )
        else:
            yield locators[0], found[0][1]

    def identity(self, locator: Values) -> Values:
        """The identifier's values in a locator."""
        return tuple(locator[self._locator.index(column)] for column in self._identifier)

    def _range(self, locators: Sequence[Values]) -> Sql:
        return key_between(self.key, locators[0][: len(self.key)], locators[-1][: len(self.key)])

    def _select(self, condition: Sql) -> Generator[tuple[list[Values], list[Row]]]:
        """Yield the matching rows in batches: their locators without checksums, and the rows."""
        select, names = f"SELECT q.*, {select_exact(self._locator)} FROM ", self._names
        with closing(self._connection.batches([select, self._source, " WHERE ", *condition])) as batches:
            for rows in batches:
                locators = to_stored_rows(list(map(itemgetter(slice(len(names), None)), rows)))
                yield locators, list(map(dict, map(zip, repeat(names), rows)))
