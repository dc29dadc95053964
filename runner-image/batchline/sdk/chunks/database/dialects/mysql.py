"""MySQL and MariaDB."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from itertools import groupby
from typing import Any

from batchline.sdk.chunks.database.columns import Column
from batchline.sdk.chunks.database.connection import Connection, Table, TableFacts, no_rollback_error

# Type codes, flags and a warning's number, from MySQL's client protocol.
FLOATS, DECIMALS, BIT = (4, 5), (0, 246), 16
TIMES_AND_JSON = (7, 10, 11, 12, 14, 245)
ENUM_OR_SET_FLAGS = 256 | 2048
IN_TRANSACTION = 1
INCOMPLETE_ROLLBACK = 1196


class MySql(Connection):
    TABLE_OPTIONS = " ENGINE = InnoDB"
    REPORTS_AUTOCOMMIT = True

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def _column(self, cursor: Any, number: int, sql: str) -> Column:
        name, kind = cursor.description[number][:2]
        # An ENUM sorts by its number, and compares by it only with a number.
        if kind == BIT or self._flags(cursor, number) & ENUM_OR_SET_FLAGS:
            return Column(name, sql, f"CAST({sql} AS UNSIGNED)")
        if kind in FLOATS:  # A FLOAT is sent with only six digits.
            return Column(name, sql, f"({sql} + 0e0)")
        if kind in DECIMALS:  # With a string, it would be compared as a float.
            return Column(name, sql, f"CAST({sql} AS CHAR)", parse=Decimal)
        return Column(name, sql, f"CAST({sql} AS CHAR)" if kind in TIMES_AND_JSON else sql)

    def _flags(self, cursor: Any, number: int) -> int:
        if self.driver.package == "pymysql":
            return int(cursor._result.fields[number].flags)
        if self.driver.package == "MySQLdb":
            return int(cursor.description_flags[number])
        return int(cursor.description[number][7])

    def truncated(self, column: Column) -> Column:
        return replace(column, exact=f"substr({column.exact}, 1, 100)")

    def table_facts(self, table: Table) -> TableFacts:
        rows = [row for row in self.rows([f"SHOW KEYS FROM {self.quote_table(table)}"]) if not int(row[1])]
        keys = [[row[4] for row in index] for _, index in groupby(rows, lambda row: row[2])]
        # Only MariaDB runs this comment, and only from the version that has RETURNING.
        returns = self.rows(["SELECT 0 /*M!100500 + 1 */"])[0][0]
        return TableFacts(keys, bool(int(returns) and self._engine(table)))

    def check_rolls_back(self, table: Table) -> None:
        engine = self._engine(table)
        if any((row[0], row[3]) == (engine, "NO") for row in self.rows(["SHOW ENGINES"])):
            name = ".".join(table)
            raise no_rollback_error(f"The {engine} table {name}", f"Run ALTER TABLE {name} ENGINE = InnoDB.")

    def _engine(self, table: Table) -> str | None:
        """The table's storage engine. None for a view, and for a table that the user may not inspect."""
        try:
            definition = self.rows([f"SHOW CREATE TABLE {self.quote_table(table)}"])[0][1]
        except Exception:
            return None
        match = re.search(r"^\) ENGINE=(\w+)", definition, re.MULTILINE)
        return match[1] if match else None

    def check_writes_roll_back(self) -> None:
        """Raise DataError if the open transaction wrote to a table that cannot roll back.

        A view, a trigger or a procedure can write to a table that `check_rolls_back` never saw.
        """
        self.change(["SAVEPOINT batchline"])
        self.change(["ROLLBACK TO SAVEPOINT batchline"])  # This undoes nothing, but warns as a rollback does.
        self._check_rollback_was_complete()

    def rollback(self) -> None:
        super().rollback()
        self._check_rollback_was_complete()

    def _check_rollback_was_complete(self) -> None:
        if any(int(row[1]) == INCOMPLETE_ROLLBACK for row in self.rows(["SHOW WARNINGS"])):
            raise no_rollback_error(
                "A table that the statement writes to", "Change its engine to InnoDB, and remove those rows."
            )

    def is_idle(self) -> bool:
        # Only MariaDB runs this comment. On MySQL the reply refreshes the status that the driver holds.
        if not int(self.rows(["SELECT /*M! @@in_transaction AND */ 1"])[0][0]):
            return True
        self.change(["DO 0"])
        if hasattr(self.native, "in_transaction"):
            return not self.native.in_transaction
        return not getattr(self.native, "server_status", IN_TRANSACTION) & IN_TRANSACTION

    @contextmanager
    def _unbuffered_cursor(self) -> Iterator[Any]:
        try:
            if self.driver.package in ("pymysql", "MySQLdb"):
                cursor = self.native.cursor(import_module(f"{self.driver.package}.cursors").SSCursor)
            else:
                cursor = self.native.cursor(buffered=False)
        except TypeError:  # A proxy that passes on no options.
            cursor = self.native.cursor()
        with closing(cursor):
            try:
                yield cursor
            except GeneratorExit:  # mysql-connector-python will not close a cursor that has rows left.
                while cursor.fetchmany(1000):
                    pass
