"""Divides a file's records into shares for partitions, and finds the same shares in a corrected file.

Each record is known by its hash. A wrong guess here loses nothing: a partition that has committed part of its
share checks that the share still begins with that part.
"""

from __future__ import annotations

from array import array
from binascii import crc32
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import NamedTuple

TRIES = 100


class Share(NamedTuple):
    """One partition's consecutive records: their count, their checksum, and the first and last one's hash."""

    records: int
    digest: int
    first: int
    last: int


def share_from_hashes(hashes: Iterable[int]) -> Share:
    """The share that consists of the records with these hashes."""
    records = digest = first = last = 0
    remaining = iter(hashes)
    while batch := array("I", islice(remaining, 2**16)):
        first, last = first if records else batch[0], batch[-1]
        records, digest = records + len(batch), crc32(batch, digest)
    return Share(records, digest, first, last)


def equal_sizes(total: int, partitions: int) -> list[int]:
    return [total * (each + 1) // partitions - total * each // partitions for each in range(partitions)]


def sizes_after_correction(shares: Sequence[Share], finished: Set[int], hashes: array[int]) -> list[int]:
    """The shares' sizes in a corrected file, such that every record stays in the share that had it.

    A record that was added between two shares goes to an unfinished one.
    """
    found = _find_unchanged(shares, hashes)
    starts = [0]
    for index, (above, share) in enumerate(pairwise(shares), 1):
        start, above_start = found[index], found[index - 1]
        if above_start is not None and (start is None or index - 1 in finished):
            start = above_start + above.records
        elif start is None:
            expected = starts[-1] + above.records
            edges = [*_places(hashes, share.first, starts[-1])]
            edges = edges or [place + 1 for place in _places(hashes, above.last, starts[-1])]
            start = min(edges, key=lambda edge: abs(edge - expected), default=expected)
        starts.append(min(max(start, starts[-1]), len(hashes)))
    return [end - start for start, end in pairwise([*starts, len(hashes)])]


def _find_unchanged(shares: Sequence[Share], hashes: array[int]) -> list[int | None]:
    """Where each share now starts, or None for a share whose records have changed."""
    found: list[int | None] = []
    floor, to_come = 0, sum(share.records for share in shares)
    for share in shares:
        # Counting from the end finds a share after the last correction, even among identical records.
        likely = [len(hashes) - to_come] if found and found[-1] is None else []
        start = next(
            (
                place
                for place in islice(chain(likely, [floor], _places(hashes, share.first, floor)), TRIES)
                if place >= floor and _lies_at(share, hashes, place)
            ),
            None,
        )
        found.append(start)
        floor, to_come = floor if start is None else start + share.records, to_come - share.records
    return found


def _lies_at(share: Share, hashes: array[int], place: int) -> bool:
    there = memoryview(hashes)[place : place + share.records]
    return len(there) == share.records and (
        not there or (there[-1] == share.last and crc32(there) == share.digest)
    )


def _places(hashes: array[int], wanted: int, start: int) -> Iterator[int]:
    with suppress(ValueError):
        while True:
            start = hashes.index(wanted, start) + 1
            yield start - 1
