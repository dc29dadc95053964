"""The table in which DatabaseWriter stores each loop's progress, in the same transaction as its rows."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from batchline.sdk.chunks.database.columns import Parameter, Sql
from batchline.sdk.chunks.database.connection import Connection, Table, no_rollback_error, parameter_list
from batchline.sdk.chunks.database.drivers import may_hide_autocommit
from batchline.sdk.errors import DataError, Stopped

TAKEN_OVER = "A later attempt has taken over this step."
COLUMNS = ("id", "step", "attempt", "progress")
PROBE = "to be rolled back"


class CheckpointRow:
    """One attempt's access to one loop's row in the checkpoint table."""

    def __init__(self, connection: Connection, table: Table, key: str, rank: int) -> None:
        self._connection, self._table, self._name = connection, table, connection.quote_table(table)
        self.key, self._id, self._rank = key, hashlib.sha256(key.encode()).hexdigest(), rank
        self._where: Sql = [" WHERE id = ", Parameter(self._id)]

    def claim(self) -> dict[str, Any] | None:
        """Fence older attempts, and return the progress that they stored.

        Raises Stopped if a later attempt has the row.

        Each statement commits by itself. On InnoDB, partitions that each look for a missing row under a lock
        and then insert it would deadlock.
        """
        connection = self._connection
        self._make_table()
        with connection.transaction():
            connection.check_rolls_back(self._table)
        if not self._read():
            self._insert()
        with connection.transaction():  # This waits for an older attempt's open transaction.
            rank = Parameter(self._rank)
            connection.change(
                [f"UPDATE {self._name} SET attempt = ", rank, *self._where, " AND attempt < ", rank]
            )
        row = self._read()
        if not row or row[0] != self._rank:
            raise Stopped(TAKEN_OVER)
        if not connection.REPORTS_AUTOCOMMIT or may_hide_autocommit(connection.native):
            self._check_connection_rolls_back()
        return row[1]

    def save(self, progress: Mapping[str, Any]) -> None:
        """Update the row's progress, without committing. Raises Stopped if a later attempt has the row."""
        connection = self._connection
        ours: Sql = [*self._where, " AND attempt = ", Parameter(self._rank)]
        changed = connection.change(
            [f"UPDATE {self._name} SET progress = ", Parameter(json.dumps(progress)), *ours]
        )
        if changed < 0:
            changed = len(connection.rows([f"SELECT id FROM {self._name}", *ours]))
        if changed != 1:
            raise Stopped(TAKEN_OVER)

    def read_step_loops(self) -> list[tuple[str, dict[str, Any]]]:
        """The key and progress of each loop of this step or partition, in order.

        A key ends in its loop's number.
        """
        start = self.key.rpartition("/")[0] + "/"
        select = f"SELECT step, progress FROM {self._name} WHERE step LIKE "
        with self._connection.transaction():
            rows = self._connection.rows([select, Parameter(f"{start}%")])
            loops = [(key, _progress(text) or {}) for key, text in rows if key.startswith(start)]
        return sorted(loops, key=lambda loop: (len(loop[0]), loop[0]))

    def _read(self) -> tuple[int, dict[str, Any] | None] | None:
        with self._connection.transaction():
            rows = self._connection.rows([f"SELECT attempt, progress FROM {self._name}", *self._where])
            return (int(rows[0][0]), _progress(rows[0][1])) if rows else None

    def _insert(self) -> None:
        values = parameter_list([self._id, self.key, self._rank, "null"])
        insert: Sql = [f"INSERT INTO {self._name} ({', '.join(COLUMNS)}) VALUES ", *values]
        try:
            with self._connection.transaction():
                self._connection.change(insert)
        except Exception:
            if not self._read():  # Otherwise another attempt has just inserted it.
                raise

    def _check_connection_rolls_back(self) -> None:
        """Raise DataError if a trial change to the row survives a rollback.

        This detects autocommit whatever the driver says.
        """
        connection, rename = self._connection, f"UPDATE {self._name} SET step = "
        with connection.transaction():
            connection.change([rename, Parameter(PROBE), *self._where])
            connection.rollback()
            if connection.rows([f"SELECT step FROM {self._name}", *self._where])[0][0] != PROBE:
                return
            connection.change([rename, Parameter(self.key), *self._where])
        raise no_rollback_error(
            "The connection", "Turn autocommit off, and use a database with transactions."
        )

    def _make_table(self) -> None:
        connection, (number, text) = self._connection, self._connection.CHECKPOINT_TYPES
        columns = (
            f"id VARCHAR(64) NOT NULL PRIMARY KEY, step VARCHAR(255), attempt {number} NOT NULL, "
            f"progress {text} NOT NULL"
        )
        look = (connection.rows, f"SELECT id FROM {self._name} WHERE 1 = 0")
        make = (connection.change, f"CREATE TABLE {self._name} ({columns}){connection.TABLE_OPTIONS}")
        errors = []
        for run, sql in (look, make, look):  # Another partition may make it at the same moment.
            try:
                with connection.transaction():
                    run([sql])
            except Exception as error:
                errors.append(error)
            else:
                return
        name = ".".join(self._table)
        raise DataError(f"The table {name} is missing, and cannot be made: {errors[1]}") from errors[1]


def _progress(text: Any) -> dict[str, Any] | None:
    text = text.read() if hasattr(text, "read") else text  # Oracle gives a LOB.
    progress: dict[str, Any] | None = json.loads(text)
    return progress
