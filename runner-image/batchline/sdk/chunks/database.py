"""A reader and a writer for any DB-API connection. They never close it."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from batchline.sdk.chunks.protocols import Reader, Writer
from batchline.sdk.errors import DataError, Stopped

TABLE = "batchline_checkpoints"
KEY_TYPES: dict[str, Callable[[str], object]] = {
    "int": int,
    "str": str,
    "float": float,
    "Decimal": Decimal,
    "UUID": UUID,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


class _Statement:
    """Adds values to the user's own, in the placeholder style of the connection's driver."""

    def __init__(self, connection: Any, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> None:
        modules = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(connection).__mro__)
        self.style = next(
            (module.paramstyle for module in modules if module and hasattr(module, "paramstyle")), "format"
        )
        self._connection = connection
        self._values: Any = dict(parameters) if isinstance(parameters, Mapping) else list(parameters)

    def mark(self, value: object) -> str:
        percent, number = self.style in ("format", "pyformat"), len(self._values) + 1
        if isinstance(self._values, dict):
            self._values[f"batchline{number}"] = value
            return f"%(batchline{number})s" if percent else f":batchline{number}"
        self._values.append(value)
        return "%s" if percent else "?" if self.style == "qmark" else f":{number}"

    def rows(self, sql: str) -> list[dict[str, Any]]:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(sql, self._values)
            names = [column[0] for column in cursor.description]
            if len(set(names)) < len(names):
                raise DataError(f"The query's columns need different names: {', '.join(names)}")
            return [
                dict(row if isinstance(row, Mapping) else zip(names, row, strict=True))
                for row in cursor.fetchall()
            ]

    def change(self, sql: str) -> int:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(sql, self._values)
            return int(cursor.rowcount)


class QueryReader(Reader):
    """Each row of a query as a dict, in the order of a key that is unique and never null."""

    def __init__(
        self,
        connection: Any,
        query: str,
        parameters: Sequence[Any] | Mapping[str, Any] = (),
        *,
        key: str | Sequence[str],
        page_size: int = 1000,
    ) -> None:
        self._connection, self._parameters, self._page_size = connection, parameters, page_size
        self._keys = [key] if isinstance(key, str) else list(key)
        if page_size < 1 or not self._keys or not all(name.isidentifier() for name in self._keys):
            raise ValueError(
                f"key must name columns plainly, and page_size be at least 1, not {key!r}, {page_size}"
            )
        self._query = query.strip().rstrip(";")
        if not parameters and _Statement(connection).style in ("format", "pyformat"):
            self._query = self._query.replace("%", "%%")  # With our values added, the driver reads % signs.
        self._last: list[Any] | None = None

    @property
    def name(self) -> str:
        return f"a query by {', '.join(self._keys)}"

    def open(self, position: Any) -> Iterator[dict[str, Any]]:
        self._last = [KEY_TYPES[kind](text) for kind, text in position] if position else None
        statement = _Statement(self._connection, self._parameters)
        nulls = " OR ".join(f"{name} IS NULL" for name in self._keys)
        if statement.rows(f"SELECT * FROM ({self._query}\n) q WHERE {nulls} LIMIT {statement.mark(1)}"):
            raise DataError(f"The key {', '.join(self._keys)} is null in some rows, which would be missed.")
        # The database must judge this, since its collation may equate keys that Python would not.
        statement, keys = _Statement(self._connection, self._parameters), ", ".join(self._keys)
        repeats = f"SELECT {keys} FROM ({self._query}\n) q GROUP BY {keys} HAVING count(*) > 1"
        if repeated := statement.rows(f"{repeats} LIMIT {statement.mark(1)}"):
            raise DataError(
                f"The key must be unique, or rows would be missed, but {repeated[0]} is repeated."
            )
        return self._rows()

    def position(self) -> list[list[str]] | None:
        for value in self._last or ():
            if type(value).__name__ not in KEY_TYPES:
                raise DataError(
                    f"A key cannot be a {type(value).__name__}; use one of {', '.join(KEY_TYPES)}."
                )
        return [[type(value).__name__, str(value)] for value in self._last] if self._last else None

    def where(self) -> object:
        return self._last[0] if self._last and len(self._last) == 1 else self._last

    def _rows(self) -> Iterator[dict[str, Any]]:
        while True:
            page = self._page()
            for row in page:
                self._last = self._key(row)
                yield row
            if len(page) < self._page_size:
                return

    def _page(self) -> list[dict[str, Any]]:
        statement, keys = _Statement(self._connection, self._parameters), ", ".join(self._keys)
        after = f"WHERE ({keys}) > ({', '.join(map(statement.mark, self._last))})" if self._last else ""
        limit = statement.mark(self._page_size)
        return statement.rows(f"SELECT * FROM ({self._query}\n) q {after} ORDER BY {keys} LIMIT {limit}")

    def _key(self, row: Mapping[str, Any]) -> list[Any]:
        try:
            return [row[name] for name in self._keys]
        except KeyError as error:
            raise DataError(f"The key {error} is not among the query's columns: {', '.join(row)}") from None


class DatabaseWriter(Writer):
    """Runs a statement for each item, and stores the checkpoint in the same transaction."""

    def __init__(self, connection: Any, statement: str, *, table: str = TABLE) -> None:
        if not all(part.isidentifier() for part in table.split(".")):
            raise ValueError(f"table must be a plain name, not {table!r}")
        if _autocommits(connection):
            raise ValueError(
                "the connection is in autocommit mode, so rows and checkpoint could not commit as one"
            )
        self._connection, self._statement, self._table = connection, statement, table

    def recover(self, key: str, rank: int) -> Mapping[str, Any] | None:
        self._id, self._rank = hashlib.sha256(key.encode()).hexdigest(), rank
        self._connection.commit()  # What the application did before is not ours to roll back.
        self._make_table()
        # Claiming the row waits for an older attempt's open transaction, and fences that attempt off.
        sql, table = _Statement(self._connection), self._table
        claim = f"UPDATE {table} SET attempt = {sql.mark(rank)}"
        sql.change(f"{claim} WHERE id = {sql.mark(self._id)} AND attempt < {sql.mark(rank)}")
        sql = _Statement(self._connection)
        rows = sql.rows(f"SELECT attempt, progress FROM {table} WHERE id = {sql.mark(self._id)}")
        owner, progress = rows[0].values() if rows else (rank, "null")
        if not rows:
            sql = _Statement(self._connection)
            values = ", ".join(map(sql.mark, (self._id, key, rank, progress)))
            sql.change(f"INSERT INTO {table} (id, step, attempt, progress) VALUES ({values})")
        self._connection.commit()
        if owner != rank:
            raise Stopped("A later attempt has taken over this step.")
        stored: Mapping[str, Any] | None = json.loads(progress)
        return stored

    def write(self, items: list[Any]) -> None:
        with closing(self._connection.cursor()) as cursor:
            cursor.executemany(self._statement, items)

    def rollback(self) -> None:
        self._connection.rollback()

    def commit(self, progress: Mapping[str, Any]) -> None:
        sql = _Statement(self._connection)
        change = f"UPDATE {self._table} SET progress = {sql.mark(json.dumps(progress))}"
        if sql.change(f"{change} WHERE id = {sql.mark(self._id)} AND attempt = {sql.mark(self._rank)}") != 1:
            raise Stopped("A later attempt has taken over this step.")
        self._connection.commit()

    def close(self) -> None:
        """Rows of a chunk that failed must not go in with the application's next commit."""
        if hasattr(self, "_id"):
            with suppress(Exception):  # If the connection is gone, so are they.
                self._connection.rollback()

    def _make_table(self) -> None:
        columns = (
            "id VARCHAR(64) PRIMARY KEY, step VARCHAR(255), attempt BIGINT NOT NULL, progress TEXT NOT NULL"
        )
        look, make = f"SELECT id FROM {self._table} WHERE 1 = 0", f"CREATE TABLE {self._table} ({columns})"
        errors = []
        for sql in (look, make, look):  # Another partition may make it at the same moment.
            try:
                _Statement(self._connection).change(sql)
            except Exception as error:
                errors.append(error)
                self._connection.rollback()
            else:
                self._connection.commit()
                return
        raise DataError(f"The table {self._table} is missing, and cannot be made: {errors[1]}") from errors[1]


def _autocommits(connection: Any) -> bool:
    setting = getattr(connection, "get_autocommit", lambda: getattr(connection, "autocommit", None))()
    if setting == -1 or setting is None:  # sqlite3, which by default goes by isolation_level.
        return getattr(connection, "isolation_level", "") is None
    return setting is True
