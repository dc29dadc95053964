"""`batchline.DatabaseWriter`, which commits rows and their checkpoint in one transaction."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from batchline.sdk.chunks.base_classes import CommitRefusedError, Writer, is_built_in
from batchline.sdk.chunks.database.checkpoint_table import CheckpointRow
from batchline.sdk.chunks.database.dialects import connection_for
from batchline.sdk.chunks.database.drivers import autocommits, refused_the_commit
from batchline.sdk.chunks.database.lost_rows import check_rows_remain
from batchline.sdk.chunks.database.sampler import Sampler
from batchline.sdk.chunks.database.samples import Sample
from batchline.sdk.chunks.database.syntax import name_parts, parse
from batchline.sdk.chunks.portable import text_unless_float, with_long_numbers_as


class DatabaseWriter(Writer):
    """Runs an SQL statement for each item, with the item as its parameters.

    The checkpoint is stored in the same transaction as the rows, so each item is written exactly once.
    Anything left uncommitted on the connection is committed when the loop begins. The processor must not
    write on that connection, since a skip or a retry rolls it back.

    Args:
        connection: A DB-API connection that is not in autocommit mode. It is never closed.
        statement: The statement, with placeholders in the driver's own style.
        table: The table for checkpoints, which is created if it is missing.
        check_rows: Fail a resume if rows that the loop inserted are gone. Pass False if they are meant to be
            removed, as from a staging table.
    """

    def __init__(
        self,
        connection: Any,
        statement: str,
        *,
        table: str = "batchline_checkpoints",
        check_rows: bool = True,
    ) -> None:
        self._connection, self._table = connection_for(connection), name_parts(table)
        if not self._table:
            raise ValueError(f"table must be a table's name, not {table!r}")
        if autocommits(self._connection.native):
            raise ValueError(
                "the connection is in autocommit mode, so rows and checkpoint could not commit as one"
                ": turn it off"
            )
        self._sql, self._check_rows = statement, check_rows
        compose = getattr(statement, "as_string", None)  # psycopg's sql.SQL(...)
        text = compose(self._connection.native) if compose else statement
        self._statement = parse(text) if isinstance(text, str) else None
        self._row: CheckpointRow | None = None
        self._sample: Sample | None = None
        """The sample that earlier attempts stored."""
        self._sampler: Sampler | None = None
        self._has_written = False
        """Whether anything was written since the last commit."""
        self._rolls_back = False
        """Whether a chunk's writes have been checked, and can be rolled back."""

    def recover(self, key: str, rank: int) -> Mapping[str, Any] | None:
        self._connection.begin_writing()
        self._row = CheckpointRow(self._connection, self._table, key, rank)
        self._sample = self._sampler = None
        progress = self._row.claim()
        if progress and "sample" in progress:
            sample = progress.pop("sample")
            self._sample = Sample.from_json(sample) if sample else None
        elif progress and progress["counts"]["written"] and self._statement and self._statement.values:
            # Version 0.1.0 took no samples, so all that is known is that the table had rows.
            self._sample = Sample("INSERT", self._statement.table, had_rows=True)
        return progress

    def open(self, state: Any) -> None:
        self._check_rows_remain(finished=False)
        if self._statement:
            with self._connection.transaction():
                self._connection.check_rolls_back(self._statement.table)
            if self._check_rows or self._statement.verb in ("UPDATE", "DELETE"):
                self._sampler = Sampler(self._connection, self._statement, self._sample)

    def only_file(self) -> str | None:
        return self._connection.only_file() if is_built_in(self) else None

    def verify(self, state: Any) -> None:
        self._check_rows_remain(finished=True)

    def _check_rows_remain(self, *, finished: bool) -> None:
        if self._check_rows and self._row and self._sample and self._sample.had_rows:
            check_rows_remain(self._connection, self._row, self._sample, finished=finished)

    def write(self, items: list[Any]) -> None:
        self._has_written = True
        is_sqlite = self._connection.driver.package == "sqlite3"
        items = with_long_numbers_as(text_unless_float if is_sqlite else Decimal, items)
        with self._connection.cursor() as cursor:
            if self._sampler:
                self._sampler.write(cursor, self._sql, items)
            else:
                cursor.executemany(self._sql, items)

    def rollback(self) -> None:
        self._has_written = False
        if self._sampler:
            self._sampler.rollback()
        self._connection.rollback()

    def commit(self, progress: Mapping[str, Any]) -> None:
        assert self._row, "recover comes first"
        sampler = self._sampler
        if self._has_written and not self._rolls_back:
            self._connection.check_writes_roll_back()
            self._rolls_back = True
        self._row.save({**progress, "sample": sampler.pending().to_json() if sampler else None})
        try:
            self._connection.commit()
        except Exception as error:
            if not (self._has_written and refused_the_commit(error)):
                raise
            self.rollback()
            raise CommitRefusedError(error) from error
        self._has_written = False
        if sampler and sampler.commit():
            with self._connection.transaction():
                self._row.save({**progress, "sample": sampler.committed.to_json()})

    def close(self) -> None:
        """Roll back, so that a failed chunk's rows do not go in with the application's next commit."""
        with suppress(Exception):  # If the connection is gone, so are they.
            if self._row:
                self.rollback()
            self._connection.close()
        self._row = None
