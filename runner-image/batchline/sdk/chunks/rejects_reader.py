"""`batchline.RejectsReader`, which reads the items of a rejects file again."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any

from batchline.sdk.chunks.base_classes import Unreadable
from batchline.sdk.chunks.file_readers import JsonLinesReader
from batchline.sdk.chunks.reject_types import with_types
from batchline.sdk.current import context
from batchline.sdk.errors import DataError


class RejectsReader(JsonLinesReader):
    """Reads each item of a rejects file, as its first reader gave it, or as a person has mended it since.

    Decimals, dates and tuples have their types again. A line that is no longer a reject fails the step,
    whatever `skip` says, so that a slip in mending the file loses no item.

    Args:
        path: The file, as from `process(..., rejects=path)`.
        parse: A function that makes an item from a record that the first reader could not read, such as
            `json.loads`. Without it, such a record is a DataError that `skip` can cover.
        encoding: The file's encoding, if an editor has changed it.
        share: In a partitioned step, True divides the items among the partitions, and False gives all items
            to each. Leave it out if each partition has a file of its own.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        parse: Callable[[Any], object] | None = None,
        encoding: str = "utf-8",
        share: bool | None = None,
    ) -> None:
        super().__init__(path, encoding=encoding, share=share)
        if parse is not None and not callable(parse):
            raise TypeError(f"parse takes a function, such as json.loads, not {parse!r}")
        self._parse_raw = parse

    @property
    def name(self) -> str:
        folder = context().print_dir  # Its path differs in each execution.
        if self.path.is_relative_to(folder):
            return str("print_dir" / self.path.relative_to(folder))
        return str(self.path)

    def open(self, position: Any) -> Iterator[Any]:
        if self.path.is_relative_to(context().print_dir) and not self.path.exists():
            raise DataError(
                f"There is no {self.name}. print_dir has a step's rejects only if there were any, and only "
                "in the execution that ran the step. For a file that is always there, pass "
                'rejects=job.work_dir / "rejects.jsonl" to that step\'s process.'
            )
        return super().open(position)

    def _value(self, text: str) -> object:
        reject = super()._value(text)
        if isinstance(reject, Unreadable):
            raise DataError(f"{reject.error}. Keep each reject on one line.")
        if not isinstance(reject, dict) or "item" not in reject:
            raise self._line_error('this is not a reject, which is an object with an "item"')
        is_raw = reject.get("stage") == "read"
        if is_raw and not isinstance(reject["item"], dict):
            return self._parsed(self._typed(reject))
        return reject["item"] if is_raw else self._typed(reject)

    def _typed(self, reject: dict[str, Any]) -> object:
        try:
            return with_types(reject["item"], reject.get("types", []))
        except ValueError as error:
            raise self._line_error(str(error)) from None

    def _parsed(self, raw: object) -> object:
        if not self._parse_raw:
            cause = "this record was never read as an item. Make its item an object, or pass parse="
            return Unreadable(self._line_error(cause), raw)
        try:
            return self._parse_raw(raw)
        except Exception as error:
            return Unreadable(error, raw)
