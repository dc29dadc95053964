"""What the partitions of a step agree on about an input file: who reads which part of it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from batchline.sdk.chunks.input_scan import Fingerprint
from batchline.sdk.context import Context, internals_of
from batchline.sdk.errors import START_AGAIN, DataError


class PartitionAgreements:
    """One partition's access to the agreements about one file.

    Each agreement is made once, by the first partition to propose it. A division says where each share starts
    in one version of the file. A corrected file gets a new division.
    """

    def __init__(self, job: Context, path: Path) -> None:
        self._store, self._path = internals_of(job, "a reader").store, path
        self._partition, self._partitions, self._divisions = job.partition, job.partitions, 0

    def latest_division(self) -> Mapping[str, Any] | None:
        latest = None
        while division := self._store.shared(self._division_key()):
            latest, self._divisions = division, self._divisions + 1
        return latest

    def propose_division(self, division: Mapping[str, Any]) -> Mapping[str, Any]:
        """Propose the division that follows `latest_division`. Returns the first one that was proposed."""
        return self._store.share(self._division_key(), division)

    def finish_share(self, digest: int) -> None:
        """Record that this partition has committed all of its share."""
        self._store.share(f"finished {self._partition} {self._path}", {"digest": digest})

    def finished_shares(self) -> dict[int, int]:
        """The digest of each share that has been committed to its end, by partition."""
        notes = (self._store.shared(f"finished {each} {self._path}") for each in range(self._partitions))
        return {partition: note["digest"] for partition, note in enumerate(notes) if note}

    def claim_whole_file(self, file: Fingerprint) -> None:
        """Record that this partition reads all of the file.

        Raises DataError if another one does too. A file at the same path with other content is taken to be
        that pod's own.
        """
        owner = self._store.shared(self._conflict_key()) or self._store.share(
            self._claim_key(file), {"partition": self._partition}
        )
        if owner["partition"] != self._partition:
            self._store.share(self._conflict_key(), owner)  # So that a change to the file does not clear it.
            raise DataError(
                f"Partitions {owner['partition']} and {self._partition} both read all of {self._path}, so "
                "each record would be processed more than once. Pass share=True to the reader to divide it "
                f"among them, or share=False if each must see all of it. {START_AGAIN}"
            )

    def check_unclaimed(self, file: Fingerprint) -> None:
        """Raise DataError if a partition has begun to read all of the file."""
        if owner := self._store.shared(self._conflict_key()) or self._store.shared(self._claim_key(file)):
            raise DataError(
                f"Partition {owner['partition']} began to read all of {self._path} without share=True, so "
                f"dividing it now would repeat records. {START_AGAIN}"
            )

    def _division_key(self) -> str:
        return f"input {self._path}" if not self._divisions else f"mend {self._divisions} {self._path}"

    def _claim_key(self, file: Fingerprint) -> str:
        return f"reader {file['sha256']} {self._path.resolve()}"

    def _conflict_key(self) -> str:
        return f"readers {self._path.resolve()}"
