"""Writes a loop's rejects to the file that its `rejects` argument names."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing
from typing import Any


class RejectsCopy:
    """A file with the rejects of the loops that name it, for later steps and executions.

    A loop adds its part with its last commit, and never again. So a person may mend the file afterwards.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from batchline.sdk.chunks.file_writers import JsonLinesWriter  # Many loops need no file writer.

        self._writer = JsonLinesWriter(path)
        self.path, self.name = self._writer.path, self._writer.name

    def write(self, rejects: Iterable[object], state: Any) -> Any:
        """Write the rejects after an earlier loop's `state`, if any. Returns the state for the next."""
        with closing(self._writer) as writer:
            writer.open(state)
            for reject in rejects:
                writer.write([reject])
            return writer.commit({"done": True})

    def restore(self, state: Any) -> None:
        """Put a finished file in this execution's print_dir, if that is its place."""
        if not os.path.isabs(self.name):
            self._writer.verify(state)
