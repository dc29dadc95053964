"""`batchline.CsvWriter`, which writes CSV that readers and spreadsheets take as it was meant."""

from __future__ import annotations

import codecs
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from batchline.sdk.chunks import formulas
from batchline.sdk.chunks.control_records import ControlRecords, ControlWriter
from batchline.sdk.chunks.csv_header import needs_quotes
from batchline.sdk.chunks.csv_layout import DELIMITERS, check_delimiter
from batchline.sdk.chunks.csv_rows import LINE_BREAK
from batchline.sdk.chunks.fields import Field
from batchline.sdk.chunks.file_writers import FileWriter
from batchline.sdk.chunks.portable import cell_text
from batchline.sdk.errors import DataError

_FORMULA_OR_SPACE = re.compile(r"\n(?:['=@+]|[^\S\n]|-(?![\d.]+(?:\n|$)))")
"""In fields that each follow a newline, matches one that may be a formula or begins with a space."""


class CsvWriter(FileWriter):
    """Writes each item, a dict, as one row of a CSV file with a header.

    The first attempt replaces the file. A resume truncates it to the last commit, so each item is in it
    exactly once.

    Args:
        path: The file, which is compressed if its name ends in `.gz`. Put it in `work_dir`, in `print_dir` or
            on a mounted volume, so that it outlives the pod. Each partition needs a file of its own.
        columns: The columns, in order. By default they are the first item's keys, so a file with no items has
            no header. Every item must have exactly these keys.
        delimiter: The separator.
        encoding: The file's encoding.
        escape_formulas: Put an apostrophe before text that a spreadsheet would run, such as `=A1`.
        header: The `Field`s of a first record of another kind, above the columns' names.
        trailer: The fields of a last record. The writer computes its counts and totals.
        control_values: The values of the header's and trailer's other fields, by name.
        scratch: Allow a file that is deleted with the pod, because the step itself sends it elsewhere.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Sequence[str] | None = None,
        *,
        delimiter: str = ",",
        encoding: str = "utf-8",
        escape_formulas: bool = True,
        header: Sequence[Field] | None = None,
        trailer: Sequence[Field] | None = None,
        control_values: Mapping[str, Any] | None = None,
        scratch: bool = False,
    ) -> None:
        super().__init__(path, scratch=scratch)
        check_delimiter(delimiter)
        self._columns = self._committed_columns = list(columns or ())
        self._delimiter, self._encoding, self._escaping = delimiter, encoding, escape_formulas
        self._dialect, self._has_escaped = [delimiter, codecs.lookup(encoding).name], False
        self._controls = ControlWriter(ControlRecords(header, trailer, self._dialect[1]), control_values)
        self._has_syntax = re.compile(rf'["\r\n{re.escape(delimiter)}]').search

    def open(self, state: Any) -> None:
        if state and state["size"] and "columns" in state:
            before, now = (
                [state["columns"] or self._columns, *state["form"]],
                [self._columns or state["columns"], *self._dialect],
            )
            if before != now:
                raise DataError(
                    f"{self.path} was begun with the columns, delimiter and encoding {before}, not {now}."
                )
        super().open(state)
        if state and state.get("columns"):
            self._columns = self._committed_columns = state["columns"]
        has_names = bool(state and state["size"] and state.get("columns", True))
        if not self._file.size and (header := self._controls.cells("header")):
            self._file.append(self._encoded(self._control_line(header)))
        if self._columns and not has_names:
            self._append([self._header()])

    def write(self, items: list[Any]) -> None:
        for item in items:
            if type(item) is not dict and not isinstance(item, Mapping):
                raise TypeError(f"CsvWriter takes dicts, not {type(item).__name__}")
        if not self._columns:
            self._columns = list(items[0])
            self._append([self._header()])
        columns = set(self._columns)
        for item in items:
            if item.keys() != columns:
                raise ValueError(f"the item has the keys {list(item)}, but the columns are {self._columns}")
        self._append([self._row([item[column] for column in self._columns]) for item in items])
        self._controls.add(items)

    def rollback(self) -> None:
        super().rollback()
        self._columns = self._committed_columns

    def commit(self, progress: Mapping[str, Any]) -> dict[str, Any]:
        self._committed_columns = self._columns
        return super().commit(progress)

    def _format_settings(self) -> dict[str, Any]:
        return {"columns": self._columns, "form": self._dialect}

    def _header(self) -> str:
        """The header line.

        It is quoted if a reader could take it for a title or data, or split it wrongly.
        """
        names = [cell_text(name) for name in self._columns]
        doubtful = needs_quotes(names) or any(other in name for name in names for other in DELIMITERS)
        return self._row(names, quote_all=doubtful)

    def _row(self, values: Sequence[object], *, quote_all: bool = False) -> str:
        texts = [value if type(value) is str else cell_text(value) for value in values]
        joined = "\n".join(texts)
        is_one_line = joined.count("\n") < len(texts) and "\r" not in joined
        has_values = bool(joined.strip())
        if len(texts) == 1:  # One column must not look like several.
            quote_all = quote_all or any(other in joined for other in DELIMITERS)
        elif not is_one_line:  # Nor one row like several that stray quotes have joined.
            quote_all = quote_all or any(
                self._delimiter in text and LINE_BREAK.search(text) for text in texts
            )
        if has_values and is_one_line and not quote_all and not _FORMULA_OR_SPACE.search("\n" + joined):
            if '"' in joined or self._delimiter in joined:
                texts = [_quoted(text) if '"' in text or self._delimiter in text else text for text in texts]
            return self._delimiter.join(texts)
        fields = [self._field(value, text, quote_all) for value, text in zip(values, texts, strict=True)]
        if fields and not has_values:  # Without quotes, it could be taken for a blank line.
            fields[0] = _quoted(texts[0])
        return self._delimiter.join(fields)

    def _field(self, value: object, plain: str, quoted: bool) -> str:
        if value is None:  # Never in quotes, which is how databases tell it from empty text.
            return ""
        text = plain
        if self._escaping and not plain[:1].isalnum() and not isinstance(value, int | float):
            text = formulas.escape(plain)
        if text != plain:
            self._log_first_escape()
        # A reader may take a space at the start of a field for part of the separator.
        if quoted or text != plain or text.startswith(" ") or self._has_syntax(text):
            return _quoted(text)
        return text

    def _append(self, rows: Sequence[str]) -> None:
        self._file.append(self._encoded("".join(f"{row}\r\n" for row in rows)))

    def _control_line(self, cells: Sequence[str]) -> str:
        return self._row(cells) + "\r\n"

    def _log_first_escape(self) -> None:
        if not self._has_escaped:
            self._has_escaped = True
            print(
                f"{self.path}: putting ' before text that a spreadsheet would run as a formula.",
                file=sys.stderr,
            )


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
