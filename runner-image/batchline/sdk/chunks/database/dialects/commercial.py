"""Oracle, SQL Server, Db2 and Snowflake. The SQL follows their documentation, and is untested on them."""

from __future__ import annotations

from batchline.sdk.chunks.database.connection import Connection, standard_quotes


class _FoldsToUpperCase(Connection):
    def quote(self, name: str) -> str:
        return standard_quotes(name)

    def fold(self, name: str) -> str:
        return name.upper()

    def first_rows(self, select: str, count: int = 1) -> str:
        return f"{select} FETCH FIRST {count} ROWS ONLY"


class Oracle(_FoldsToUpperCase):
    CHECKPOINT_TYPES = ("NUMBER(19)", "CLOB")


class Db2(_FoldsToUpperCase):
    CHECKPOINT_TYPES = ("BIGINT", "CLOB")


class Snowflake(_FoldsToUpperCase):
    pass


class SqlServer(Connection):
    CHECKPOINT_TYPES = ("BIGINT", "VARCHAR(MAX)")

    def quote(self, name: str) -> str:
        return "[" + name.replace("]", "]]") + "]"

    def first_rows(self, select: str, count: int = 1) -> str:
        return select.replace("SELECT", f"SELECT TOP {count}", 1)
