"""Archives, and ways to drive a file reader or writer without a store server."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from contextlib import closing
from itertools import islice
from pathlib import Path

from batchline import process, stand_in


def zipped(data, method=zipfile.ZIP_DEFLATED, others=()):
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("folder/data.txt"), data, method)
        for name in others:
            archive.writestr(name, "")
    return stored.getvalue()


COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zip": zipped,
}


def read_all(reader, **options):
    items = []
    with stand_in():
        process(reader, None, items.extend, **options)
    return items


def read_with_resumes(make_reader, rng):
    """Read a few items at a time, each time with a new reader at the last one's position."""
    items, position = [], None
    with stand_in():
        while True:
            with closing(make_reader()) as reader:
                more = list(islice(reader.open(position), rng.randint(1, 9)))
                position = json.loads(json.dumps(reader.position()))
            if not more:
                return items
            items += more


def write_all(make_writer, items, **options):
    """Returns the file's bytes."""
    with stand_in():
        process(items, None, writer := make_writer(), **options)
    return Path(writer.path).read_bytes()
