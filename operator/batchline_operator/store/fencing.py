"""Who may write a checkpoint: only the runner that holds the attempt, and only until the attempt is fenced.

The same rule covers an attempt's result, joblog and files. Only the store server writes them to the volume,
and a runner's request to do so must pass four checks:

1. The pod's token. `server/trust.py` verifies the request's service account token, which gives the UID of a
   pod in this namespace.
2. The holder. The server records the UID of the pod that takes an attempt, in `holder.json` in the attempt's
   drafts folder. An attempt is taken only once. `AttemptStore.open` refuses any other pod (NotHolderError).
3. The drafts folder. A checkpoint, result or file is written there first, and then renamed into place. To
   fence an attempt is to remove that folder. The file system itself then refuses the write (FencedError),
   even if it was already under way, or comes through a second server on the same volume. The joblog is
   appended to instead, so `JoblogParts` checks the fence before each write.
4. The commit's number. A commit that arrives after one with a higher number has no effect (`begin_commit`).

The drafts folder is removed for good when:

- the attempt's result is stored (`Repository.finish`);
- the operator asks about the attempt, and does not list its pod as live, since the pod has ended, has gone,
  or was given up for lost (`AttemptStore.inspect`);
- a later attempt of the same step or partition begins, before that reads the checkpoint
  (`AttemptStore.begin`);
- a partition of a later execution asks whether the attempt still runs (`Repository.is_running`).
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from batchline.volume import durable
from batchline_operator.store import records

HOLDER = "holder.json"
COMMIT = "commit."
RESULT_DRAFT = "result.json"
RESULT_BYTES = 8192


class NotHolderError(Exception):
    def __init__(self) -> None:
        super().__init__("This pod was not given that attempt.")


class FencedError(Exception):
    def __init__(self) -> None:
        super().__init__("This attempt has been given up for lost, or a later one has taken over.")


class Drafts:
    """An attempt's drafts folder, which exists for as long as the attempt may write."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self, holder: Mapping[str, Any]) -> None:
        """Make the folder and its holder's record in one step. Does nothing if it has a holder already."""
        draft = self.path.with_suffix(f".{os.urandom(4).hex()}")
        try:
            durable.publish(self.path / HOLDER, records.encode(holder), draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def prepare(self) -> None:
        """Reserve room for the result, so that it fits on a full volume, and make the commit folder."""
        try:
            (self.path / RESULT_DRAFT).write_bytes(os.urandom(RESULT_BYTES))  # Zeros might take no room.
            if self._last_commit() is None:
                (self.path / f"{COMMIT}0").mkdir(exist_ok=True)
        except FileNotFoundError:
            raise FencedError from None

    def holder(self) -> Mapping[str, Any] | None:
        """The record that `create` was given. None once the attempt has ended or been fenced."""
        return records.read(self.path / HOLDER, dict)

    def exists(self) -> bool:
        return self.path.exists()

    def fence(self) -> bool:
        """Take away the attempt's right to write, in one rename. Returns whether it still had that right."""
        gone = self.path.with_suffix(f".{os.urandom(4).hex()}")
        try:
            self.path.rename(gone)
        except FileNotFoundError:
            return False
        durable.sync_folder(self.path.parent)
        shutil.rmtree(gone, ignore_errors=True)
        return True

    def check_fence(self) -> None:
        """Raise FencedError if the attempt may no longer write."""
        try:
            self.path.stat()
        except FileNotFoundError:
            raise FencedError from None

    def write(self, path: Path, data: bytes, draft: str = "checkpoint.json") -> None:
        """Replace the file at `path`, through a draft of that name in this folder. May raise FencedError."""
        with self._reporting_the_fence():
            durable.replace(path, data, self.path / draft)

    def write_if_absent(self, path: Path, data: bytes, draft: str) -> None:
        """Like `write`, but leave a file that is there already. The file gets a folder of its own."""
        with self._reporting_the_fence():
            durable.publish(path, data, self.path / draft)

    def begin_commit(self, number: int) -> Path | None:
        """Return the folder that this commit's drafts must pass through, or None if a later commit has begun.

        Each commit renames that one folder to its own number. So a commit that was held up finds its folder
        gone, and cannot undo a later commit, through any server.
        """
        folder = self.path / f"{COMMIT}{number}"
        with self._reporting_the_fence():
            if (last := self._last_commit() or 0) > number:
                return None
            (self.path / f"{COMMIT}{last}").rename(folder)
        return folder

    def _last_commit(self) -> int | None:
        names = [name for name in os.listdir(self.path) if name.startswith(COMMIT)]
        return max((int(name.removeprefix(COMMIT)) for name in names), default=None)

    @contextmanager
    def _reporting_the_fence(self) -> Iterator[None]:
        """Turn an OSError into FencedError if the folder has gone."""
        try:
            yield
        except OSError:
            self.check_fence()
            raise
