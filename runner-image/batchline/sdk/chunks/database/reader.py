"""`batchline.QueryReader`, which reads a query's rows a page at a time and can resume."""

from __future__ import annotations

import hashlib
import json
import secrets
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.base_classes import Reader
from batchline.sdk.chunks.database import key_list
from batchline.sdk.chunks.database.columns import Values, from_json
from batchline.sdk.chunks.database.connection import Parameters, Source
from batchline.sdk.chunks.database.dialects import connection_for
from batchline.sdk.chunks.database.moved_rows import find_moved
from batchline.sdk.chunks.database.private_files import private_path
from batchline.sdk.chunks.database.query import USE_THE_PRIMARY_KEY, Query, Row
from batchline.sdk.chunks.database.syntax import without_ending, words
from batchline.sdk.errors import START_AGAIN, DataError

SUSPECT_KEYS = 10_000


@dataclass
class _Position:
    """How far a QueryReader has read. Its fields are stored in checkpoints under these names."""

    query: str
    """A digest of the query and its parameters."""
    keys: str
    """The name of the file that lists the rows' locators."""
    identifier: str | None
    total: int
    passed: int = 0
    page: int = 0
    """The offset of the current page in that file."""
    passed_in_page: int = 0
    missing_in_page: Sequence[int] = ()
    """The indexes of the current page's rows that were not found, and may have another key now."""
    missing_bytes: int = 0
    """The size of the file that lists the missing rows of earlier pages."""
    is_second_pass: bool = False
    """Whether `keys` now lists the missing rows that were found again under other keys."""


class QueryReader(Reader):
    """Reads each row of an SQL query as a dict, in the order of a unique key.

    It lists the keys when the loop first begins, and then fetches those rows a page at a time. So each row is
    read once, with the values that it has by then. Rows that are added later are not read.

    Args:
        connection: A DB-API connection, which a `DatabaseWriter` may share. It is never closed.
        query: A SELECT statement. It and its parameters must be the same on a resume.
        parameters: The query's parameters, in the driver's own style.
        key: The column or columns to order by, which must be unique and never null. Index them. If their
            values can change, select the table's primary key too, as `id`.
        page_size: How many rows to fetch at a time.
        stable_key: Promise that no row's key changes, so that a missing row counts as deleted.
    """

    def __init__(
        self,
        connection: Any,
        query: str,
        parameters: Parameters = (),
        *,
        key: str | Sequence[str],
        page_size: int = 1000,
        stable_key: bool = False,
    ) -> None:
        self._keys = [key] if isinstance(key, str) else list(key)
        if page_size < 1 or not self._keys or not all(self._keys):
            raise ValueError(f"key must name columns, and page_size be at least 1, not {key!r}, {page_size}")
        self._connection, self._page_size = connection_for(connection), page_size
        self._stable_key = stable_key
        self._source = Source(f"({without_ending(query)}\n) q", parameters or ())
        facts = json.dumps([words(without_ending(query)), _comparable(parameters or ())])
        self._digest = hashlib.sha256(facts.encode()).hexdigest()[:16]
        self._position: _Position | None = None
        self._where: object = None

    def _reading_connections(self) -> int:
        return int(self._connection.driver.package not in ("sqlite3", "duckdb"))

    @property
    def name(self) -> str:
        return f"a query by {', '.join(self._keys)}"

    def open(self, position: Any) -> Iterator[Row]:
        self._check_same_query(position)
        with self._connection.reading():
            query = Query(self._connection, self._source, self._keys)
            if isinstance(position, Mapping):
                self._position = _Position(**position)
                query.identify_by(self._position.identifier)
            else:
                self._position = self._list_rows(query, position)
        if not private_path(self._position.keys).exists():
            raise DataError(f"The list of the query's rows has been removed from the store. {START_AGAIN}")
        return self._rows(query, self._position)

    def verify(self, position: Any) -> None:
        self._check_same_query(position)

    def position(self) -> dict[str, Any] | None:
        return dict(vars(self._position)) if self._position else None

    def where(self) -> object:
        return self._where

    def fraction(self) -> float | None:
        at = self._position
        return at.passed / at.total if at and at.total else None

    def close(self) -> None:
        self._connection.close()

    def _check_same_query(self, position: Any) -> None:
        if isinstance(position, Mapping) and position["query"] != self._digest:
            raise DataError(
                "The query or its parameters have changed since the checkpoint. Restore them, "
                f"and take a value that varies, such as the time, from job.once. {START_AGAIN}"
            )

    def _list_rows(self, query: Query, last_key: Sequence[Sequence[str]] | None) -> _Position:
        """Write the list of the query's rows, and return the position at its start.

        `last_key` is a position saved by version 0.1.0: the type and text of each of the key's values.
        """
        query.check_key_is_unique()
        after = None
        if last_key:
            after = query.exact_key([text for _, text in last_key]) or from_json(last_key)
        query.identify_by(identifier := query.find_identifier())
        position = _Position(self._digest, _new_name(), identifier, total=0)
        path, ranges = private_path(position.keys), []

        def noted(pages: Iterator[list[Values]]) -> Iterator[list[Values]]:
            for page in pages:
                position.total += len(page)
                if set(map(type, chain.from_iterable(page))) != {int}:  # Integers always come back whole.
                    ranges.append(([page[0], page[-1]], len(page)))
                yield page

        try:
            with closing(query.pages(after, self._page_size)) as pages:
                key_list.write(path, noted(pages))
            if any(query.count_between(ends) != count for ends, count in ranges):
                _check_rows_can_be_fetched(query, path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        return position

    def _rows(self, query: Query, at: _Position) -> Iterator[Row]:
        """Yield the listed rows, and then any that were missing only because their key had changed."""
        yield from self._listed_rows(query, at)
        if at.missing_bytes and not self._stable_key:
            missing = _missing_path(at)
            key_list.write(missing, [], at.missing_bytes)
            with self._connection.reading():
                moved = find_moved(query, private_path(at.keys), list(key_list.locators(missing)))
            size, total = self._page_size, at.total + len(moved)
            at = _Position(at.query, _new_name(), at.identifier, total, at.passed, is_second_pass=True)
            key_list.write(
                private_path(at.keys), (moved[start : start + size] for start in range(0, len(moved), size))
            )
            self._position = at
            yield from self._listed_rows(query, at)

    def _listed_rows(self, query: Query, at: _Position) -> Iterator[Row]:
        key, start = itemgetter(*(column.name for column in query.key)), at.passed_in_page
        path, notes_missing = private_path(at.keys), not (query.has_id or at.is_second_pass)

        @cache
        def identities() -> set[Values]:
            """The identifiers of all listed rows. They are loaded only once a row has been replaced."""
            return set(map(query.identity, key_list.locators(path)))

        for offset, page in key_list.pages(path, at.page):
            locators, at.page, at.passed_in_page = page[start:], offset, start
            with self._connection.reading():
                rows = query.fetch(locators, lambda identity: identity in identities()) if locators else []
            for at.passed_in_page, row in enumerate(rows, start + 1):
                at.passed += 1
                if row:
                    self._where = key(row)
                    yield row
                elif notes_missing:
                    at.missing_in_page = [*at.missing_in_page, at.passed_in_page - 1]
            if at.missing_in_page:
                missing = [page[place] for place in at.missing_in_page]
                at.missing_bytes = key_list.write(_missing_path(at), [missing], at.missing_bytes)
            start, at.missing_in_page = 0, ()


def _new_name() -> str:
    return f"keys.{secrets.token_hex(8)}"


def _missing_path(at: _Position) -> Path:
    return private_path(f"{at.keys}.missing")


def _check_rows_can_be_fetched(query: Query, path: Path) -> None:
    """Raise DataError if some rows cannot be found by their key, since they would later count as deleted."""
    suspects: set[Values] = set()
    for _, page in key_list.pages(path):
        if len(suspects) < SUSPECT_KEYS and query.count_between(page) != len(page):
            rows = query.fetch(page, lambda _: True)
            suspects.update(locator for locator, row in zip(page, rows, strict=True) if not row)
    # Those that someone has deleted meanwhile are not the key's fault.
    if suspects and (lost := suspects.intersection(chain.from_iterable(query.pages()))):
        raise DataError(
            f"The key {query.key_name} would miss rows: the database does not find "
            f"{min(lost, key=repr)[: len(query.key)]} when that value is sent back to it. "
            + USE_THE_PRIMARY_KEY
        )


def _comparable(value: object) -> object:
    """A parameter as JSON that is the same in every process."""
    if isinstance(value, Mapping):
        return sorted(([str(name), _comparable(each)] for name, each in value.items()), key=repr)
    if isinstance(value, Set):
        return sorted(map(_comparable, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex()
    for attribute in ("obj", "adapted"):  # The wrappers of psycopg and psycopg2, such as Json.
        if hasattr(value, attribute):
            return _comparable(getattr(value, attribute))
    if type(value).__repr__ is object.__repr__ and type(value).__str__ is object.__str__:
        return _comparable(getattr(value, "__dict__", {}))  # Its text is only its address.
    return None if value is None else str(value)
