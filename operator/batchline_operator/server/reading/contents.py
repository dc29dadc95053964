"""Lists the joblog parts and print files of an execution."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from batchline.volume import layout
from batchline_operator.server.reading.catalogue import Catalogue
from batchline_operator.server.reading.tree import Omissions, Tree, UnreadableError


def contents_json(tree: Tree, catalogue: Catalogue, joblog: str, limit: int | None) -> Iterator[bytes]:
    """Yield the listing as pieces of JSON, in constant memory. `limit` is the most print files to list."""
    folder, unread = catalogue.own_folder(joblog), Omissions()
    yield b'{"parts": %s, "files": [' % json.dumps(catalogue.parts(folder, Omissions())).encode()
    try:
        for number, found in enumerate(islice(tree.files(f"{folder}/{layout.PRINT_FILES}", unread), limit)):
            yield b"," * bool(number) + json.dumps({"path": found.path, "size": found.stats.st_size}).encode()
    except UnreadableError as error:
        if not error.is_forbidden:
            raise
        unread.add("./")
    yield b'], "unreadable": %s}' % json.dumps(unread.paths).encode()
