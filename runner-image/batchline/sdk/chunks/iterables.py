"""Readers for lists, generators and other iterables."""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from operator import itemgetter, length_hint
from typing import Any

from batchline.sdk.chunks.base_classes import Reader
from batchline.sdk.chunks.digests import Digests
from batchline.sdk.errors import START_AGAIN, DataError

UNNAMED = "IterableReader"
"""The default name of both readers, so that a step whose resume was refused can switch to the other."""

ADVICE = (
    "If it lists the work that is still to do, pass batchline.PendingReader(items, key=...). If it has the "
    "same items in the same order, but some fields vary, pass batchline.IterableReader(items, key=...). "
    "If the step goes through a list of inputs, keep the finished ones in that list until it ends, or give "
    f"each input's reader a name=. Otherwise put the input back as it was. {START_AGAIN}"
)


class IterableReader(Reader):
    """Reads a list, generator or other iterable that gives the same items in the same order on a resume.

    A resume passes over the committed items, and raises DataError if they have changed. `process` wraps any
    plain iterable in this class, so you need it only to pass `key`, `name` or `total`.

    Args:
        items: The items.
        key: A function that returns the part of an item to compare on a resume, if other parts vary.
        name: A name that tells this input from the step's other inputs, such as its file or customer.
        total: How many items a generator will give. It is used only to show progress.
    """

    def __init__(
        self,
        items: Iterable[Any],
        *,
        key: Callable[[Any], object] | None = None,
        name: object = UNNAMED,
        total: int | None = None,
    ) -> None:
        if total is not None and (not isinstance(total, int) or total < 0):
            raise ValueError(f"total must be a number of items, not {total!r}")
        if isinstance(items, AsyncIterable) and not isinstance(items, Iterable):
            raise TypeError("an async iterable cannot be a reader: collect its items in a list first")
        if isinstance(items, str | bytes | set | frozenset):
            advice = (
                "sort it"
                if isinstance(items, set | frozenset)
                else "for a file, use a reader such as LineReader"
            )
            raise TypeError(f"a {type(items).__name__} cannot be a reader: {advice}")
        self._items, self._key, self._name = iter(items), key, str(name)
        self._digests = Digests()
        self._count, self._digest = 0, hashlib.sha256()
        # Only these: the length of a lazy query, such as Django's, can cost the whole of it.
        self._total = len(items) if isinstance(items, list | tuple | range | dict) else 0
        self._expected = _known_length(items, self._items) if total is None else total

    @property
    def name(self) -> str:
        return self._name

    def open(self, position: Any) -> Iterator[Any]:
        items = self._counted()
        if position:
            self._pass_over(items, position)
        return items

    def verify(self, position: Any) -> None:
        """Raise DataError if a finished input now has other items.

        One that is empty or gone is accepted, since it has no items that could be missed.
        """
        items = self._counted()
        try:
            next(items)
        except (FileNotFoundError, StopIteration):
            return
        count = self._pass_over(items, position)
        next(items, None)
        if self._count > count:
            raise DataError(
                f"The input has changed: it has more than the {count} items that it had when "
                f"an earlier attempt finished it. {ADVICE}"
            )

    def position(self) -> dict[str, Any]:
        digest = self._digest.hexdigest()[:32]
        return {"count": self._count, "digest": digest, "keyed": bool(self._key), "total": self._total}

    def fraction(self) -> float | None:
        return self._count / self._expected if self._expected and self._count <= self._expected else None

    def _counted(self) -> Iterator[Any]:
        key, update, as_bytes = self._key, self._digest.update, self._digests.as_bytes
        for item in self._items:
            self._count += 1
            update(as_bytes(key(item) if key else item))  # Now, since the processor may change the item.
            yield item

    def _pass_over(self, items: Iterator[Any], position: Any) -> int:
        """Consume the committed items, and check that they are unchanged. Returns how many there were."""
        if isinstance(position, int):  # Older checkpoints have only the count.
            position = {"count": position}
        if "count" not in position:
            raise DataError(f"The checkpoint is for a PendingReader, so pass one again. {START_AGAIN}")
        count: int = position["count"]
        for _ in islice(items, max(0, count - self._count)):
            pass
        if self._count < count:
            raise DataError(
                f"The input has changed: it has {self._count} items, and {count} were committed. {ADVICE}"
            )
        if count and not self._agrees_with(position):
            raise DataError(
                f"The input has changed: its first {count} items are not those that were committed. {ADVICE}"
            )
        return count

    def _agrees_with(self, position: Any) -> bool:
        if "digest" not in position:
            return True
        if self._key and not position["keyed"]:  # The key is new, so only the length can be compared.
            return bool(position["total"] == self._total)
        return bool(position["digest"] == self.position()["digest"])


class PendingReader(Reader):
    """Reads a list of outstanding work, which shrinks as the work is done, such as unbilled orders.

    The items are sorted in memory by `key`. A resume goes on after the last committed key, whichever of the
    earlier items are still listed.

    Args:
        items: The items that are still to do.
        key: A function that returns an item's unique key: a number, string, date, UUID or path, or a tuple of
            those.
        name: A name that tells this input from the step's other inputs. It is required if several
            PendingReaders go to one writer.
    """

    def __init__(self, items: Iterable[Any], *, key: Callable[[Any], object], name: object = UNNAMED) -> None:
        self._items, self._key, self._name = items, key, str(name)
        self._last: Any = None
        self._done = self._total = 0

    @property
    def name(self) -> str:
        return self._name

    def open(self, position: Any) -> Iterator[Any]:
        # A plain iterable's position has no key. What it committed has left the list.
        self._last = position.get("after") if isinstance(position, dict) else None
        keyed = [(_storable(self._key(item)), item) for item in self._items]
        try:
            keyed.sort(key=itemgetter(0))
            self._done = 0 if self._last is None else bisect_right(keyed, self._last, key=itemgetter(0))
        except TypeError:
            raise DataError(
                "The keys of a PendingReader must all be of one type, in every attempt."
            ) from None
        for (one, _), (other, _) in pairwise(keyed):
            if one == other:
                raise DataError(f"The key must be unique, or items would be missed, but {one!r} is repeated.")
        self._total = len(keyed)
        return self._rest(keyed[self._done :])

    def position(self) -> dict[str, Any]:
        return {"after": self._last}

    def where(self) -> object:
        return self._last

    def fraction(self) -> float | None:
        return self._done / self._total if self._total else None

    def _rest(self, keyed: list[tuple[Any, Any]]) -> Iterator[Any]:
        for self._last, item in keyed:
            self._done += 1
            yield item


def _known_length(items: Iterable[Any], iterator: Iterator[Any]) -> int:
    """How many items there are, if that is known without reading them. Otherwise 0."""
    if type(iterator).__module__ in ("builtins", "collections", "_collections") and (
        hint := length_hint(iterator)
    ):
        return hint
    is_array = hasattr(type(items), "__array__") and not hasattr(type(items), "columns")
    return length_hint(items) if is_array or isinstance(items, Sequence) else 0


def _storable(key: object) -> Any:
    """The key as a JSON value. Keys are sorted in this form too, so they compare alike after a resume."""
    if isinstance(key, tuple | list):
        return [_storable(part) for part in key]
    if isinstance(key, str | int | float) and key == key:
        return key
    if key is None or key != key or type(key).__str__ is object.__str__:
        raise DataError(
            f"A key cannot be {key!r}. Use a number, a string, a date, a UUID, a path or a tuple of those."
        )
    return key.hex() if isinstance(key, bytes) else str(key)
