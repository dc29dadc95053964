"""SQLite."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from batchline.sdk.chunks.database.columns import Column, Parameter
from batchline.sdk.chunks.database.connection import (
    Connection,
    Source,
    Table,
    TableFacts,
    no_rollback_error,
    standard_quotes,
)
from batchline.sdk.chunks.database.syntax import unquoted, words


class Sqlite(Connection):
    REPORTS_AUTOCOMMIT = True

    def quote(self, name: str) -> str:
        return standard_quotes(name)

    def describe(self, source: Source, prefix: str = "") -> list[Column]:
        columns = []
        for column in super().describe(source, prefix):
            # PARSE_COLNAMES hides the end of a name such as "day [date]" from us, but not from SQLite.
            if typed := re.search(rf"""["']({re.escape(column.name)} ?\[\w+\])["']""", source.sql):
                column = replace(column, sql=prefix + self.quote(typed[1]))
            # An expression has no declared type, so no converter is applied to it.
            columns.append(replace(column, exact=f"+{column.sql}"))
        return columns

    def truncated(self, column: Column) -> Column:
        return replace(column, exact=f"substr({column.sql}, 1, 100)")

    def table_facts(self, table: Table) -> TableFacts:
        name, schema = self.quote_table(table[-1:]), self._schema(table)
        primary = sorted((row[5], row[1]) for row in self._pragma(f"{schema}table_info({name})") if row[5])
        keys = [[column for _, column in primary]] if primary else []
        for _, index, unique, origin, partial in self._pragma(f"{schema}index_list({name})"):
            if unique and origin != "pk":
                key = [row[2] for row in self._pragma(f"{schema}index_info({self.quote(index)})")]
                keys.append([*key, None] if partial else key)
        look = f"SELECT sql FROM {schema}sqlite_master WHERE type <> 'index' AND tbl_name = "
        found = self.rows([look, Parameter(unquoted(table[-1])), " COLLATE NOCASE"])
        definition = [word.upper() for (sql,) in found for word in words(self._text(sql))]
        version = tuple(map(int, self._text(self.rows(["SELECT sqlite_version()"])[0][0]).split(".")))
        # RETURNING does not show what a trigger then does to the row.
        plain = len(found) == 1 and definition[1] == "TABLE"
        return TableFacts(keys, plain and version >= (3, 35), reuses_ids="AUTOINCREMENT" not in definition)

    def only_file(self) -> str | None:
        files = [file for _, name, file in self._pragma("database_list") if name != "temp"]
        return files[0] if len(files) == 1 and files[0] else None

    def check_rolls_back(self, table: Table) -> None:
        if self._pragma(f"{self._schema(table)}journal_mode")[0][0] == "off":
            raise no_rollback_error("A SQLite database with journal_mode=OFF", "Use WAL or the default.")

    def _schema(self, table: Table) -> str:
        return f"{self.quote_table(table[:-1])}." if table[:-1] else ""

    def _pragma(self, pragma: str) -> list[list[Any]]:
        return [list(map(self._text, row)) for row in self.rows([f"PRAGMA {pragma}"])]

    @staticmethod
    def _text(value: Any) -> Any:
        """The value with bytes decoded, in case the connection has `text_factory = bytes`."""
        return value.decode() if isinstance(value, bytes) else value
