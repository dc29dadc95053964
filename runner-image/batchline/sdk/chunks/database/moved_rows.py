"""Finds unread rows whose key has changed, when the query has no identifier to look them up by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from batchline.sdk.chunks.database import key_list
from batchline.sdk.chunks.database.columns import Values
from batchline.sdk.chunks.database.query import Query
from batchline.sdk.errors import DataError

Mark = tuple[int | None, object]
"""One of a locator's checksums with its index or, with None for the index, all of its checksums."""


def find_moved(query: Query, listed: Path, missing: Sequence[Values]) -> list[Values]:
    """Return the current locators of rows that were missing when their page was read, but still exist.

    Such a row has a key that was not listed. It still has a value that no other listed row had, or else all
    of its values. In the second case it could be a row that was already read, if one like it has moved too,
    and this raises DataError.
    """
    width = query.identity_end

    def marks(locator: Values) -> Iterator[Mark]:
        yield from enumerate(locator[width:])
        yield None, locator[width:]

    wanted = {mark for locator in missing for mark in marks(locator)}
    holders = Counter(
        mark for locator in key_list.locators(listed) for mark in marks(locator) if mark in wanted
    )
    unique = {mark for mark, number in holders.items() if number == 1 and mark != (None, ())}
    distinctive = unique | {(None, locator[width:]) for locator in missing}
    found = {
        locator[:width]: locator
        for page in query.pages()
        for locator in page
        if not distinctive.isdisjoint(marks(locator))
    }
    unread, read_and_gone = set(missing), set()
    for locator in key_list.locators(listed):
        if (
            not found.pop(locator[:width], None)
            and locator not in unread
            and (None, locator[width:]) in distinctive
        ):
            read_and_gone.add(locator[width:])
    if any(locator[width:] in read_and_gone for locator in found.values()):
        raise DataError(
            f"Some rows left the query unread, and others like them have a new {query.key_name}, so it is "
            "not known which have been read. If no row's key ever changes, give QueryReader stable_key=True "
            "and restart. Otherwise select the table's primary key too, as id."
        )
    return list(found.values())
