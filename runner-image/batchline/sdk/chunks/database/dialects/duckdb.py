"""DuckDB. Its `cursor()` is another connection, and each statement commits unless `begin()` was called."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

from batchline.sdk.chunks.database.columns import Column, Parameter
from batchline.sdk.chunks.database.connection import Connection, Source, Table, TableFacts, standard_quotes
from batchline.sdk.chunks.database.syntax import unquoted

INTEGER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
# The names of a result's columns can be had without running anything on the connection.
PLACE_AS_NAMES = """SELECT * FROM query(
    'SELECT 1 AS "database ' || current_database() || '", 2 AS "schema ' || current_schema() || '"')"""


class DuckDb(Connection):
    """A DuckDB connection.

    A statement on it would silently end a result that the application is fetching.

    So the writer opens a connection of its own. The reader uses the application's while that is free, since
    only that one has the temporary tables and the registered data frames.
    """

    REPORTS_AUTOCOMMIT = True
    _own: Any = None
    _has_read = False
    _writing = _begun = False

    def quote(self, name: str) -> str:
        return standard_quotes(name)

    def describe(self, source: Source, prefix: str = "") -> list[Column]:
        columns = []
        for name, kind, *_ in self.rows(["DESCRIBE SELECT * FROM ", source]):
            sql = prefix + self.quote(name)
            plain = kind in INTEGER_TYPES or kind.startswith("VARCHAR")
            columns.append(
                Column(name, sql, sql) if plain else Column(name, sql, f"CAST({sql} AS TEXT)", kind)
            )
        return columns

    def truncated(self, column: Column) -> Column:
        return replace(column, exact=f"substr(CAST({column.sql} AS text), 1, 100)")

    def table_facts(self, table: Table) -> TableFacts:
        look = (
            "SELECT constraint_column_names, database_name, schema_name FROM duckdb_constraints()"
            " WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND lower(table_name) = "
        )
        *place, name = (unquoted(part).lower() for part in table)
        place = place or [
            part.lower() for part in self.rows(["SELECT current_database(), current_schema()"])[0]
        ]
        rows = self.rows([look, Parameter(name)])
        return TableFacts([key for key, *where in rows if {*place} <= {part.lower() for part in where}], True)

    def only_file(self) -> str | None:
        files = self._own.execute("SELECT path FROM duckdb_databases() WHERE NOT internal").fetchall()
        return files[0][0] if len(files) == 1 else None

    def begin_writing(self) -> None:
        self.given.commit()
        self._open_own()
        self._writing = True

    @contextmanager
    def reading(self) -> Iterator[None]:
        if not self._has_read and not self._is_free():
            self._open_own()
        self._has_read = True
        yield

    def _open_own(self) -> None:
        """Open a second connection, to the database and schema that the application's is using."""
        self._own = self.native.cursor()
        database, schema = (name.partition(" ")[2] for name in self.native.sql(PLACE_AS_NAMES).columns)
        self._own.execute(f"USE {self.quote(database)}.{self.quote(schema)}")

    def _is_free(self) -> bool:
        """Whether it is certain that the application has no unfinished result. Only DuckDB 2 tells."""
        in_use = getattr(import_module("duckdb"), "ResourceInUseException", None)
        if in_use:
            with suppress(in_use):
                return bool(self.native.sql("SELECT 1").fetchall())
        return False

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        if self._writing and not self._begun:
            self._own.begin()
            self._begun = True
        yield self._own or self.native

    def commit(self) -> None:
        begun, self._begun = self._begun, False
        if begun:
            self._own.commit()

    def rollback(self) -> None:
        begun, self._begun = self._begun, False
        if begun:
            self._own.rollback()

    def close(self) -> None:
        if self._own:
            self._own.close()
        self._own = None
        self._writing = self._begun = self._has_read = False
