"""Fetches a step's folders, and publishes what it changes in them. docs/work-dir.md has the rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from batchline.flow.results import Reason, Result, failed
from batchline.protocol.file_transfer import WritableFolders, copied_folders
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Task
from batchline.runner.store_client import KeepWaiting, RefusedFilesError, StoreClient
from batchline.runner.work_files.fetching import Fetch
from batchline.runner.work_files.local_copy import LocalCopy
from batchline.runner.work_files.publishing import Publisher
from batchline.volume.checkpoint import Checkpoint


class WorkFiles:
    """The pod's copy of the work files. It serves all attempts, so that a file is not fetched twice."""

    def __init__(self, paths: RunnerPaths, client: StoreClient) -> None:
        self._paths, self._client = paths, client
        self._copy: LocalCopy | None = None
        self._publisher: Publisher | None = None

    def fetch(self, task: Task, keep_waiting: KeepWaiting, is_ended: Callable[[], object]) -> Result | None:
        """Fetch the attempt's folders. Returns a failure if they cannot be copied. Raises StoreError."""
        self._task, earlier, self._copy, self._publisher = task, self._copy, None, None
        if earlier:
            earlier.stop_watching()
        if roots := copied_folders(task, self._paths):
            self._copy = LocalCopy(self._paths.volume.resolve(), roots, WritableFolders.of(task))
            try:
                Fetch(task, self._copy, self._client, keep_waiting, is_ended).run(earlier)
            except RefusedFilesError as error:
                return failed(Reason.START_FAILED, str(error))
            self._publisher = Publisher(task.key, self._copy, self._client)
        return None

    def fetch_written(self, partition: int, start: int, end: int, keep_waiting: KeepWaiting) -> None:
        """Add what another partition published between two of its marks. Raises StoreError."""
        if self._copy and self._publisher:
            with self._publisher.lock:
                fetch = Fetch(self._task, self._copy, self._client, keep_waiting, lambda: False)
                fetch.add_written(partition, start, end)

    @property
    def is_copying(self) -> bool:
        return self._publisher is not None

    def has_changes(self) -> bool:
        """Whether the running step has changed a copied file. The joblog's thread asks this often."""
        return self._publisher is not None and self._publisher.has_changes()

    def publish(
        self,
        number: int,
        checkpoint: Checkpoint | None,
        intact: Mapping[int, int] | None,
        keep_waiting: KeepWaiting,
    ) -> None:
        """Store the changed files and the checkpoint, all or nothing. `number` grows with each call.

        `intact` gives, by inode, how many of a file's first bytes the application has left alone since the
        last call. None says that the step has ended, and then every file is looked at.
        """
        publisher = self._publisher
        is_done = publisher and publisher.publish(number, checkpoint, intact, keep_waiting)
        if checkpoint and not is_done:
            self._client.call(f"commit?number={number}", self._task.key, checkpoint.to_json(), keep_waiting)

    def distrust(self) -> None:
        """Have the next attempt fetch every file, since this one's may not all have been published."""
        if self._copy:
            self._copy.known.clear()

    def end_attempt(self) -> None:
        self._publisher = None
