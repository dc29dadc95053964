"""Lists the joblog parts and print files of an execution, and the work files of a run."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from batchline.volume import layout
from batchline_operator.server.reading.catalogue import Catalogue
from batchline_operator.server.reading.tree import Omissions, Tree, UnreadableError


def contents_json(tree: Tree, catalogue: Catalogue, joblog: str, limit: int | None) -> Iterator[bytes]:
    """Yield the listing as pieces of JSON, in constant memory. `limit` is the most print files to list."""
    folder = catalogue.own_folder(joblog)
    yield b'{"parts": %s, ' % json.dumps(catalogue.parts(folder, Omissions())).encode()
    yield from _file_fields(tree, f"{folder}/{layout.PRINT_FILES}", limit, with_times=True)
    yield b"}"


def files_json(tree: Tree, folder: str) -> Iterator[bytes]:
    """Yield a listing of a folder's files as pieces of JSON, in constant memory."""
    yield b"{"
    yield from _file_fields(tree, folder, None)
    yield b"}"


def _file_fields(tree: Tree, folder: str, limit: int | None, *, with_times: bool = False) -> Iterator[bytes]:
    unread = Omissions()
    yield b'"files": ['
    try:
        for number, found in enumerate(islice(tree.files(folder, unread), limit)):
            file = {"path": found.path, "size": found.stats.st_size}
            if with_times:
                file["modified"] = found.stats.st_mtime
            yield b"," * bool(number) + json.dumps(file).encode()
    except UnreadableError as error:
        if not error.is_forbidden:
            raise
        unread.add("./")
    yield b'], "unreadable": %s' % json.dumps(unread.paths).encode()
