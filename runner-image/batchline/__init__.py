"""What a Batchline application imports. Everything below this package is private."""

from importlib import import_module
from typing import TYPE_CHECKING

from batchline.flow.results import Counts
from batchline.sdk.context import Context
from batchline.sdk.current import context, stand_in
from batchline.sdk.errors import DataError, Stopped

if TYPE_CHECKING:
    from batchline.sdk.chunks.csv_reader import CsvReader
    from batchline.sdk.chunks.database import DatabaseWriter, QueryReader
    from batchline.sdk.chunks.file_readers import JsonLinesReader, LineReader
    from batchline.sdk.chunks.file_writers import CsvWriter, JsonLinesWriter
    from batchline.sdk.chunks.loop import process
    from batchline.sdk.chunks.protocols import Reader, Unreadable, Writer
else:
    # Every step imports this package twice as it starts, and most never use these.
    _LAZY = {
        "csv_reader": ("CsvReader",),
        "database": ("DatabaseWriter", "QueryReader"),
        "file_readers": ("JsonLinesReader", "LineReader"),
        "file_writers": ("CsvWriter", "JsonLinesWriter"),
        "loop": ("process",),
        "protocols": ("Reader", "Unreadable", "Writer"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return getattr(import_module(f"batchline.sdk.chunks.{module}"), name)
        raise AttributeError(f"module 'batchline' has no attribute {name!r}")


__all__ = [
    "Context",
    "Counts",
    "CsvReader",
    "CsvWriter",
    "DataError",
    "DatabaseWriter",
    "JsonLinesReader",
    "JsonLinesWriter",
    "LineReader",
    "QueryReader",
    "Reader",
    "Stopped",
    "Unreadable",
    "Writer",
    "context",
    "process",
    "stand_in",
]
