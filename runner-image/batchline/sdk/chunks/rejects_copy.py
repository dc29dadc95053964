"""Writes a loop's rejects to the file that its `rejects` argument names."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from batchline.sdk.errors import START_AGAIN, DataError
from batchline.sdk.progress import SavedCall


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

    def verify(self, finished: SavedCall, state: Any) -> None:
        """Check that a finished loop wrote the file. One in print_dir is put in this execution's."""
        if self.name not in finished.get("rejects_copy", ()):
            raise DataError(
                f"An earlier attempt finished this loop without writing its rejects to {self.name}. "
                f"To go on, leave `rejects` out: they are listed in print_dir. {START_AGAIN}"
            )
        if not os.path.isabs(self.name):
            self._writer.verify(state)
