"""Writers for files. On a resume they cut the file back to the last commit."""

from __future__ import annotations

import codecs
import csv
import io
import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from batchline.sdk.chunks.appending import AppendedFile, gone
from batchline.sdk.chunks.protocols import Writer
from batchline.sdk.context import backstage
from batchline.sdk.current import context
from batchline.sdk.errors import DataError

# What a spreadsheet would run. A sign before a number or a telephone number is left alone.
FORMULA = re.compile(r"\s*([=@]|[+-](?![\d\s.,()/%+-]*([eE][+-]?\d+)?$))")


class FileWriter(Writer):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        job, self.path = context(), Path(path).absolute()
        self._name, real = str(self.path), self.path
        # Each execution has its own print_dir, so a report grows beside the checkpoint and is copied there.
        if self.path.is_relative_to(job.print_dir):
            self._name = str("print_dir" / self.path.relative_to(job.print_dir))
            real = backstage(job, "a writer").keeper.folder() / self._name
        self._file = AppendedFile(real)

    @property
    def name(self) -> str:
        return self._name

    def verify(self, state: Any) -> None:
        # Only the application itself can have moved a file out of work_dir.
        if not (self._file.path.exists() or self.path.is_relative_to(context().work_dir)):
            raise gone(self.path)
        self._print()

    def open(self, state: Any) -> None:
        job = context()
        if job.partitions > 1:
            owner = backstage(job, "a writer").keeper.share(
                f"output {self.name}", {"partition": job.partition}
            )
            if owner["partition"] != job.partition:
                raise ValueError(
                    f"partition {owner['partition']} writes {self.path} too; give each its own file"
                )
        self._file.open(state)

    def rollback(self) -> None:
        self._file.rollback()

    def commit(self, progress: Mapping[str, Any]) -> dict[str, Any]:
        state = self._file.commit()
        if progress["done"]:
            self._print()
        return state

    def close(self) -> None:
        self._file.close()

    def _print(self) -> None:
        if self._file.path != self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._file.path.open("rb") as source, self.path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())


class JsonLinesWriter(FileWriter):
    """Each item as a line of JSON, in UTF-8. Dates, decimals and UUIDs become strings."""

    def write(self, items: list[Any]) -> None:
        # One call for the whole chunk takes half the time of one for each item. The mark becomes a newline.
        marked: list[Any] = [_MARK] * (2 * len(items))
        marked[::2] = items
        text = _ENCODER.encode(marked)[1:-1] + ", "
        self._file.append(text.replace(f', "{_MARK}", ', "\n").encode() if items else b"")


def _as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


_MARK = os.urandom(12).hex()
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_text)


class CsvWriter(FileWriter):
    """Each item, a dict, as a row under a header."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Sequence[str] | None = None,
        *,
        delimiter: str = ",",
        encoding: str = "utf-8",
        escape_formulas: bool = True,
    ) -> None:
        """The columns default to the first item's keys."""
        super().__init__(path)
        self._columns = self._committed_columns = list(columns or ())
        self._delimiter, self._encoding, self._escaping = delimiter, encoding, escape_formulas
        self._form, self._has_escaped = [delimiter, codecs.lookup(encoding).name], False

    def open(self, state: Any) -> None:
        if state and state["size"] and "columns" in state:
            before, now = [state["columns"], *state["form"]], [self._columns or state["columns"], *self._form]
            if before != now:
                raise DataError(
                    f"{self.path} was begun with the columns, delimiter and encoding {before}, not {now}."
                )
        super().open(state)
        if state and state.get("columns"):
            self._columns = self._committed_columns = state["columns"]
        if self._columns and not self._file.size:
            self._append([self._columns])

    def write(self, items: list[Any]) -> None:
        for item in items:
            if not isinstance(item, Mapping):
                raise TypeError(f"CsvWriter takes dicts, not {type(item).__name__}")
        if not self._columns:
            self._columns = list(items[0])
            self._append([self._columns])
        columns = set(self._columns)
        for item in items:
            if item.keys() != columns:
                raise ValueError(f"the item has the keys {list(item)}, but the columns are {self._columns}")
        self._append([[item[column] for column in self._columns] for item in items])

    def rollback(self) -> None:
        super().rollback()
        self._columns = self._committed_columns

    def commit(self, progress: Mapping[str, Any]) -> dict[str, Any]:
        self._committed_columns = self._columns
        return {**super().commit(progress), "columns": self._columns, "form": self._form}

    def _append(self, rows: Sequence[Sequence[object]]) -> None:
        text = io.StringIO()
        cells = ([self._escaped(cell) for cell in row] for row in rows) if self._escaping else rows
        csv.writer(text, delimiter=self._delimiter).writerows(cells)
        encoder = codecs.getincrementalencoder(self._encoding)()
        if self._file.size:
            encoder.encode("")  # Discards the byte-order mark, which belongs only at the start.
        self._file.append(encoder.encode(text.getvalue(), final=True))

    def _escaped(self, cell: object) -> object:
        if not isinstance(cell, str) or not FORMULA.match(cell):
            return cell
        if not self._has_escaped:
            self._has_escaped = True
            print(
                f"{self.path}: putting ' before text that a spreadsheet would run as a formula.",
                file=sys.stderr,
            )
        return f"'{cell}"
