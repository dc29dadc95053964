"""Wraps the application's DB-API connection, with SQL for any database. `dialects` has the subclasses."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

from batchline.sdk.chunks.database.columns import Column, Parameter, Sql
from batchline.sdk.chunks.database.drivers import Driver, unwrapped
from batchline.sdk.chunks.database.syntax import is_quoted, unquoted, words
from batchline.sdk.errors import DataError

FETCH_ROWS = 2000
Parameters = Sequence[Any] | Mapping[str, Any]
Table = Sequence[str]
"""The parts of a table's name, as the user typed them."""


class Source(NamedTuple):
    """The SQL that follows FROM: a table, or the user's query with its parameters."""

    sql: str
    parameters: Parameters = ()


@dataclass(frozen=True)
class TableFacts:
    """What the database's catalogue says about a table."""

    unique_keys: Sequence[Sequence[Any]] = ()
    """The column names of each unique key. None stands for an expression or a condition."""
    returns_rows: bool = False
    """Whether INSERT ... RETURNING works, and gives each row as it is finally stored."""
    reuses_ids: bool = False
    """Whether the generated key of a deleted row is given out again."""


class Connection:
    """Runs Batchline's statements on the application's connection. Each known database has a subclass."""

    CHECKPOINT_TYPES = ("BIGINT", "TEXT")
    """The SQL types of the checkpoint table's `attempt` and `progress` columns."""
    TABLE_OPTIONS = ""
    REPORTS_AUTOCOMMIT = False
    """Whether `drivers.autocommits` can be trusted, so that no trial rollback is needed."""

    def __init__(self, connection: Any, driver: Driver) -> None:
        self.given, self.native, self.driver = connection, unwrapped(connection), driver

    def quote(self, name: str) -> str:
        """Quote a name. An unknown database may not take standard quotes, so a plain name stays bare."""
        return name if name.isidentifier() else standard_quotes(name)

    def fold(self, name: str) -> str:
        """An unquoted name in the case that the database converts it to."""
        return name

    def quote_table(self, table: Table) -> str:
        """Quote each part of a table's name, so that reserved words work and the same table is meant."""
        return ".".join(
            self.quote(unquoted(part) if is_quoted(part) or not part.isidentifier() else self.fold(part))
            for part in table
        )

    def first_rows(self, select: str, count: int = 1) -> str:
        """The SELECT statement, limited to its first `count` rows."""
        return f"{select} LIMIT {count}"

    def truncated(self, column: Column) -> Column:
        """The column with its values cut to their start, since one may be a whole document."""
        return column

    def describe(self, source: Source, prefix: str = "") -> list[Column]:
        """The columns of a table or query. `prefix` goes before each one's name in SQL."""
        with self.cursor() as cursor:
            self._execute(cursor, ["SELECT * FROM ", source, " WHERE 1 = 0"])
            cursor.fetchall()
            return [
                self._column(cursor, number, prefix + self.quote(column[0]))
                for number, column in enumerate(cursor.description)
            ]

    def _column(self, cursor: Any, number: int, sql: str) -> Column:
        return Column(cursor.description[number][0], sql, sql)

    def table_facts(self, table: Table) -> TableFacts:
        return TableFacts()

    def only_file(self) -> str | None:
        """The one file that holds everything that the connection can write, or None."""
        return None

    def check_rolls_back(self, table: Table) -> None:
        """Raise DataError if the database says that changes to this table cannot be rolled back."""

    def check_writes_roll_back(self) -> None:
        """Raise DataError if the open transaction has made a change that cannot be rolled back."""

    def is_idle(self) -> bool:
        """Whether it is certain that no transaction is open."""
        return False

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wrap some reads, and end the transaction that they begin. One that was already open stays open."""
        if self.is_idle():
            with self.transaction():
                yield
        else:
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit at the end of the block, or roll back if it raises."""
        try:
            yield
            self.commit()
        except BaseException:
            with suppress(Exception):  # If the connection is gone, so is the transaction.
                self.rollback()
            raise

    def begin_writing(self) -> None:
        """Commit what the application has left open, which the writer's rollback would otherwise undo."""
        self.commit()

    def commit(self) -> None:
        self.given.commit()

    def rollback(self) -> None:
        self.given.rollback()

    def close(self) -> None:
        """Release what this wrapper opened. The application's connection stays open."""

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        with closing(self.given.cursor()) as cursor:
            yield cursor

    def change(self, sql: Sequence[str | Parameter]) -> int:
        """Run a statement. Returns how many rows it changed, or -1 if the driver cannot tell."""
        with self.cursor() as cursor:
            self._execute(cursor, sql)
            return int(cursor.rowcount)

    def rows(self, sql: Sequence[str | Parameter | Source]) -> list[Sequence[Any]]:
        """Run a query, and return all of its rows."""
        with self.cursor() as cursor:
            self._execute(cursor, sql)
            return as_sequences(cursor.fetchall())

    def stream(self, sql: Sequence[str | Parameter | Source]) -> Iterator[Sequence[Any]]:
        """Iterate over a result that may not fit in memory. Read it to its end before the next statement."""
        return chain.from_iterable(self.batches(sql))

    def batches(self, sql: Sequence[str | Parameter | Source]) -> Generator[list[Sequence[Any]]]:
        """Yield a large result in lists of rows. Unlike `stream`, this may be closed early."""
        with self._unbuffered_cursor() as cursor:
            self._execute(cursor, sql)
            while rows := cursor.fetchmany(FETCH_ROWS):
                yield as_sequences(rows)

    def _unbuffered_cursor(self) -> Any:
        return self.cursor()

    def count(self, table: Table, most: int) -> int:
        """Count a table's rows, but stop at `most`."""
        some = self.first_rows(f"SELECT 1 AS one FROM {self.quote_table(table)}", most)
        return int(self.rows([f"SELECT count(*) AS total FROM ({some}) q"])[0][0])

    def escaped(self, text: str) -> str:
        """The text with `%` doubled, if the driver needs that in a statement with parameters."""
        return text.replace("%", "%%") if self.driver.reads_percent_signs else text

    def _execute(self, cursor: Any, sql: Sequence[str | Parameter | Source]) -> None:
        """Join the pieces and run them.

        Batchline's parameters follow the user's, and are named if those are.
        """
        sources = [piece for piece in sql if isinstance(piece, Source)]
        theirs = sources[0].parameters if sources else ()
        if not theirs and not any(isinstance(piece, Parameter) for piece in sql):
            cursor.execute("".join(piece.sql if isinstance(piece, Source) else str(piece) for piece in sql))
            return
        if not theirs:
            # Where `%%` is no escape, only names keep a '%s' in the user's text from being replaced.
            by_name = self.driver.paramstyle == "pyformat" and not self.driver.reads_percent_signs
            values: Any = {} if by_name else []
        else:
            values = dict(theirs) if isinstance(theirs, Mapping) else list(theirs)
        text, driver = [], self.driver
        if driver.package == "mariadb" and theirs and "?" not in words(sources[0].sql):
            driver = replace(driver, paramstyle="format")  # It takes either style, but not both at once.
        for piece in sql:
            if isinstance(piece, Source):
                text.append(piece.sql if theirs else self.escaped(piece.sql))
            elif isinstance(piece, str):
                text.append(self.escaped(piece))
            elif isinstance(values, dict):
                values[name := f"batchline{len(values) + 1}"] = piece.value
                text.append(driver.placeholder(len(values), name))
            else:
                values.append(piece.value)
                text.append(driver.placeholder(len(values), None))
        cursor.execute("".join(text), values if isinstance(values, dict) else tuple(values))


def standard_quotes(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_sequences(rows: Sequence[Any]) -> list[Sequence[Any]]:
    """The rows as sequences, even if the connection's row factory gives dicts."""
    return [list(row.values()) for row in rows] if rows and isinstance(rows[0], Mapping) else list(rows)


def parameter_list(values: Sequence[object]) -> Sql:
    """The values as a bracketed list of parameters, for IN or VALUES."""
    pieces: Sql = []
    for value in values:
        pieces += [", ", Parameter(value)]
    return ["(", *pieces[1:], ")"]


def no_rollback_error(what: str, advice: str) -> DataError:
    return DataError(f"{what} cannot roll back, so a skip or a crash would repeat rows. {advice}")
