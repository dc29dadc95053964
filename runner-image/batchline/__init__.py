"""The Batchline SDK, for the Python code that a job runs.

`context()` returns the running step: its parameters, folders, outputs and checkpoint. `process()` passes
items from a reader to a writer in chunks, and resumes after a failure. `stand_in()` and `assert_resumable()`
are for unit tests.

Only the names in `__all__` are public. Every module below this package is private.
"""

from importlib import import_module

TYPE_CHECKING = False  # Every script imports this package as it starts, and `typing` is slow to import.
if TYPE_CHECKING:
    from batchline.sdk.chunks.base_classes import CommitRefusedError, Reader, Unreadable, Writer
    from batchline.sdk.chunks.csv_reader import CsvReader
    from batchline.sdk.chunks.csv_writer import CsvWriter
    from batchline.sdk.chunks.database import DatabaseWriter, QueryReader
    from batchline.sdk.chunks.fields import Field
    from batchline.sdk.chunks.file_readers import JsonLinesReader, LineReader
    from batchline.sdk.chunks.file_writers import JsonLinesWriter
    from batchline.sdk.chunks.fixed_width_reader import FixedWidthReader
    from batchline.sdk.chunks.fixed_width_writer import FixedWidthWriter
    from batchline.sdk.chunks.iterables import IterableReader, PendingReader
    from batchline.sdk.chunks.loop import process
    from batchline.sdk.chunks.rejects_reader import RejectsReader
    from batchline.sdk.context import Context
    from batchline.sdk.counts import Counts
    from batchline.sdk.current import context
    from batchline.sdk.errors import DataError, Stopped
    from batchline.sdk.testing.resuming import assert_resumable
    from batchline.sdk.testing.stand_ins import stand_in
else:
    # Every step imports this package twice as it starts, and uses little of it.
    _LAZY = {
        "sdk.counts": ("Counts",),
        "sdk.testing.resuming": ("assert_resumable",),
        "sdk.testing.stand_ins": ("stand_in",),
        "sdk.context": ("Context",),
        "sdk.current": ("context",),
        "sdk.errors": ("DataError", "Stopped"),
        "sdk.chunks.csv_reader": ("CsvReader",),
        "sdk.chunks.database": ("DatabaseWriter", "QueryReader"),
        "sdk.chunks.file_readers": ("JsonLinesReader", "LineReader"),
        "sdk.chunks.file_writers": ("JsonLinesWriter",),
        "sdk.chunks.csv_writer": ("CsvWriter",),
        "sdk.chunks.fields": ("Field",),
        "sdk.chunks.fixed_width_reader": ("FixedWidthReader",),
        "sdk.chunks.fixed_width_writer": ("FixedWidthWriter",),
        "sdk.chunks.iterables": ("IterableReader", "PendingReader"),
        "sdk.chunks.loop": ("process",),
        "sdk.chunks.rejects_reader": ("RejectsReader",),
        "sdk.chunks.base_classes": ("CommitRefusedError", "Reader", "Unreadable", "Writer"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _LAZY.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"batchline.{module}"), name))
        raise AttributeError(f"module 'batchline' has no attribute {name!r}")


__all__ = [
    "CommitRefusedError",
    "Context",
    "Counts",
    "CsvReader",
    "CsvWriter",
    "DataError",
    "DatabaseWriter",
    "Field",
    "FixedWidthReader",
    "FixedWidthWriter",
    "IterableReader",
    "JsonLinesReader",
    "JsonLinesWriter",
    "LineReader",
    "PendingReader",
    "QueryReader",
    "Reader",
    "RejectsReader",
    "Stopped",
    "Unreadable",
    "Writer",
    "assert_resumable",
    "context",
    "process",
    "stand_in",
]
