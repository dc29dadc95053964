"""Finds a place for a Unix socket, whose path must be short."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

# macOS allows a path 103 bytes, of which the socket's own folder and name take 26.
LONGEST_PARENT_BYTES = 75


@contextmanager
def private_socket_path() -> Iterator[str]:
    """A path in a temporary folder that no other user may enter."""
    is_too_long = len(os.fsencode(tempfile.gettempdir())) > LONGEST_PARENT_BYTES
    with tempfile.TemporaryDirectory(prefix="batchline-", dir="/tmp" if is_too_long else None) as folder:
        yield f"{folder}/socket"
