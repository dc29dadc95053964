"""PostgreSQL, and the databases that use its drivers."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, groupby
from typing import Any

from batchline.sdk.chunks.database.columns import Column, Parameter
from batchline.sdk.chunks.database.connection import (
    FETCH_ROWS,
    Connection,
    Source,
    Table,
    TableFacts,
    standard_quotes,
)

INTEGER_TYPES = (20, 21, 23)
UNIQUE_KEYS = """
    SELECT i.indexrelid, a.attname FROM pg_index i
    CROSS JOIN unnest(CAST(i.indkey AS smallint[])) WITH ORDINALITY k (attnum, place)
    JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
    WHERE i.indisunique AND i.indpred IS NULL AND i.indexprs IS NULL AND k.place <= i.indnkeyatts
    AND i.indrelid = to_regclass("""
# Rules and row security can make RETURNING fail, and it does not show what an AFTER INSERT trigger does.
RETURNS_ROWS = """
    SELECT 1 FROM pg_class c WHERE relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity
    AND NOT EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgtype & 6 = 4)
    AND c.oid = to_regclass("""
_cursor_numbers = count()


class PostgreSql(Connection):
    REPORTS_AUTOCOMMIT = True

    def quote(self, name: str) -> str:
        return standard_quotes(name)

    def fold(self, name: str) -> str:
        return name.encode().lower().decode()  # Only ASCII letters are folded.

    def _column(self, cursor: Any, number: int, sql: str) -> Column:
        """Describe a column, whose values are read as text unless they are integers.

        Every type has an exact text, and the drivers send a string as a literal of whichever type fits.
        """
        name, kind = cursor.description[number][0], cursor.description[number][1]
        return Column(name, sql, sql if kind in INTEGER_TYPES else f"CAST({sql} AS text)")

    def truncated(self, column: Column) -> Column:
        return replace(column, exact=f"substr(CAST({column.sql} AS text), 1, 100)")

    def table_facts(self, table: Table) -> TableFacts:
        name = Parameter(self.quote_table(table))
        rows = self.rows([UNIQUE_KEYS, name, ") ORDER BY i.indisprimary DESC, i.indexrelid, k.place"])
        keys = [[row[1] for row in index] for _, index in groupby(rows, lambda row: row[0])]
        return TableFacts(keys, bool(self.rows([RETURNS_ROWS, name, ")"])))

    def is_idle(self) -> bool:
        if hasattr(self.native, "info"):
            return bool(self.native.info.transaction_status == 0)
        return not getattr(self.native, "_in_transaction", True)  # pg8000

    @contextmanager
    def reading(self) -> Iterator[None]:
        if not (self.native.autocommit and self.is_idle()):
            with super().reading():
                yield
            return
        self.change(["BEGIN"])  # A cursor needs a transaction.
        try:
            yield
        except BaseException:
            with suppress(Exception):
                self.change(["ROLLBACK"])
            raise
        self.change(["COMMIT"])

    def batches(self, sql: Sequence[str | Parameter | Source]) -> Generator[list[Sequence[Any]]]:
        """Yield the rows from a server-side cursor, since the drivers' own cursors load the whole result."""
        name = f"batchline_{next(_cursor_numbers)}"  # A new one, since psycopg prepares a repeated FETCH.
        with self.cursor() as cursor:
            self._execute(cursor, [f"DECLARE {name} NO SCROLL CURSOR FOR ", *sql])
        with suppress(GeneratorExit):
            while True:
                if rows := self.rows([f"FETCH FORWARD {FETCH_ROWS} FROM {name}"]):
                    yield rows
                if len(rows) < FETCH_ROWS:
                    break
        self.change([f"CLOSE {name}"])
