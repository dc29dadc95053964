"""A reader and a writer for any DB-API connection. Neither closes the connection."""

from batchline.sdk.chunks.database.reader import QueryReader
from batchline.sdk.chunks.database.writer import DatabaseWriter

__all__ = ["DatabaseWriter", "QueryReader"]
