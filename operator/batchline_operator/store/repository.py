"""The records of one step or partition on the volume. docs/store.md has the format."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Phase
from batchline.protocol.step_values import StepValue
from batchline.protocol.task import AttemptKey
from batchline.volume import durable, layout
from batchline.volume.checkpoint import Checkpoint, Page
from batchline_operator.store import records
from batchline_operator.store.fencing import RESULT_DRAFT, Drafts

RECORD_NAME = re.compile(r"execution\.(\d+)\.attempt\.(\d+)\.json")
POLLS = "polls"


class Repository:
    """One attempt's view of its step's or partition's records.

    Every write goes through `drafts`, and so fails once the attempt is fenced. fencing.py has the rule.
    """

    def __init__(self, volume: Path, key: AttemptKey, since: int = 1) -> None:
        """`since` is the execution from which the step's progress counts. Clearing the step raises it."""
        self._attempt, self._since = key.attempt, since
        self._step, self.folder, self.checkpoint_path, drafts, self._places = _paths(volume, key, since)
        self.drafts = Drafts(drafts)

    def claim(self, holder: Mapping[str, Any]) -> None:
        """Make the drafts folder for this holder, unless the attempt is already on record."""
        if self.is_on_record():
            return
        self.drafts.fence()  # A server died before it had put the attempt on record, so nothing has run.
        self.drafts.create(holder)
        if self.is_on_record() and self.drafts.holder() == holder:
            self.drafts.fence()  # Meanwhile the attempt has begun and ended, through another server.

    def begin(self, record: Record, runner: str) -> None:
        """Put a claimed attempt on record, and reserve room for its result."""
        self.drafts.prepare()
        self._write_record(record, runner, "record.json", {})

    def earlier_attempts(self) -> list[Attempt]:
        return [other for other in self._attempts() if other.rank < self._attempt.rank]

    def is_overtaken(self) -> bool:
        """Whether a later attempt is on record."""
        return any(other.rank > self._attempt.rank for other in self._attempts())

    def finish(
        self, record: Record, runner: str, value: StepValue | None = None, *, is_not_yet: bool = False
    ) -> None:
        """Store the result and fence the attempt. On completion, remove the files kept until then.

        The value is in the same record, so the store never has the one without the other.
        `is_not_yet` says that the result only asks for another poll, whatever its phase.
        """
        more: dict[str, object] = {"notYet": True} if is_not_yet else {}
        if value and record.result and record.result.returned and not is_not_yet:
            more["value"] = value.to_json()
        self._write_record(record, runner, RESULT_DRAFT, more)
        self.drafts.fence()
        if record.result and record.result.phase is Phase.COMPLETED and not is_not_yet:
            for folder in self.folder.glob(f"files.*/{layout.UNTIL_COMPLETED}"):
                shutil.rmtree(folder, ignore_errors=True)

    def set_aside_polls(self) -> None:
        """Move the records of earlier attempts that said "not yet" to `polls/`.

        They stay on record there, but are no longer among the earlier attempts. So none is adopted as a
        result, and the next attempt's cost does not grow with their number. Call it only once they are
        fenced and this attempt is on record, which `is_overtaken` then finds in their place.
        """
        for path in map(self._path, self.earlier_attempts()):
            with suppress(records.DamagedRecordError, FileNotFoundError):  # Another server may be first.
                if records.read(path, lambda body: dict(body).get("notYet")):
                    durable.make_folder(self.folder / POLLS)
                    path.with_suffix(".changed").unlink(missing_ok=True)
                    path.rename(self.folder / POLLS / path.name)

    def is_on_record(self) -> bool:
        return any(path.exists() for path in self._places)

    def find(self) -> tuple[Record, str | None] | None:
        """The attempt's record and its runner's UID, if it is on record.

        A record from a release with no store server names no runner.
        """
        for path in self._places:
            if found := records.read(path, lambda body: (Record.from_json(body), body.get("runner"))):
                return found
        return None

    def mark_changed_files(self) -> None:
        """Record that the attempt has changed a Copied file in its pod."""
        self.drafts.write(self._path(self._attempt).with_suffix(".changed"), b"")

    def has_changed_files(self) -> bool:
        return self._path(self._attempt).with_suffix(".changed").exists()

    def earlier_records(self) -> list[Record]:
        """The readable records of earlier attempts that have not been cleared, oldest first."""
        found = []
        for other in self.earlier_attempts():
            if other.execution >= self._since:
                with suppress(records.DamagedRecordError):  # An attempt that died as it began leaves one.
                    found.append(records.read(self._path(other), Record.from_json))
        return list(filter(None, found))

    def value_of(self, earlier: Attempt) -> StepValue | None:
        return records.read(self._path(earlier), lambda body: StepValue.from_json(body.get("value")))

    def load_checkpoint(self) -> Checkpoint | None:
        return records.read(self.checkpoint_path, Checkpoint.from_json)

    def save_checkpoint(self, checkpoint: Checkpoint, number: int) -> None:
        """Store the checkpoint, unless a commit with a higher number has begun."""
        if folder := self.drafts.begin_commit(number):
            data = records.encode(checkpoint.to_json())
            self.drafts.write(self.checkpoint_path, data, f"{folder.name}/checkpoint.json")

    def load_page(self, number: int) -> Page:
        page = records.read(self._page_path(number), Page.from_json)
        if page is None:
            raise records.DamagedRecordError(f"The record {self._page_path(number)} is missing.")
        return page

    def save_page(self, number: int, page: Page) -> None:
        durable.make_folder(self._page_path(number).parent)
        self.drafts.write(self._page_path(number), records.encode(page.to_json()))

    def is_running(self, other: Attempt) -> bool:
        """Whether an attempt of one of the step's partitions may still commit.

        An attempt of an earlier execution was given up for lost, so it is fenced here if it is not already.
        """
        name = self._path(other).with_suffix(".drafts").name
        drafts = Drafts(self._step / str(other.partition) / name)
        if other.execution < self._attempt.execution:
            drafts.fence()
        return drafts.exists()

    def shared(self, key: str) -> Mapping[str, Any] | None:
        """The value that the step's partitions have agreed under this key, if any."""
        return records.read(self._shared_path(key), dict)

    def share(self, key: str, proposal: Mapping[str, Any]) -> Mapping[str, Any]:
        """Propose a value to the step's partitions. Returns the first value proposed under this key."""
        self.drafts.write_if_absent(self._shared_path(key), records.encode(proposal), "shared")
        return self.shared(key) or proposal

    def _write_record(self, record: Record, runner: str, draft: str, more: Mapping[str, object]) -> None:
        data = records.encode({**record.to_json(), "runner": runner, **more})
        self.drafts.write(self._path(self._attempt), data, draft)

    def _page_path(self, number: int) -> Path:
        return self.folder / f"pages.{self._since}" / f"{number}.json"

    def _shared_path(self, key: str) -> Path:
        digest = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()[:32]
        return self._step / f"shared.{self._since}" / digest / "record.json"

    def _attempts(self) -> list[Attempt]:
        ranks = ranks_on_record(self.folder)
        return [replace(self._attempt, execution=execution, number=number) for execution, number in ranks]

    def _path(self, attempt: Attempt) -> Path:
        return self.folder / record_name(attempt.rank)


class _Paths(NamedTuple):
    step: Path
    folder: Path
    checkpoint: Path
    drafts: Path
    places: tuple[Path, Path]
    """Where the attempt's record can be. In this order, a reader cannot miss one that is being moved."""


@lru_cache(maxsize=1024)  # Each request needs them, and to build paths took a fifth of a short step's work.
def _paths(volume: Path, key: AttemptKey, since: int) -> _Paths:
    step = volume / layout.step_folder(key.instance, key.attempt.step)
    folder = volume / layout.step_folder(key.instance, key.attempt.step, key.attempt.partition)
    record = folder / record_name(key.attempt.rank)
    places = record, folder / POLLS / record.name
    return _Paths(step, folder, folder / layout.checkpoint_name(since), record.with_suffix(".drafts"), places)


def record_name(rank: tuple[int, int]) -> str:
    return f"execution.{rank[0]}.attempt.{rank[1]}.json"


def ranks_on_record(folder: Path) -> list[tuple[int, int]]:
    """The ranks of the attempts that have records in a step's or partition's folder, in order."""
    names = (RECORD_NAME.fullmatch(path.name) for path in folder.glob("*.json"))
    return sorted((int(name[1]), int(name[2])) for name in names if name)


def has_completed(folder: Path, since: int) -> bool:
    """Whether the step or partition with its records in this folder has completed since it was cleared."""
    for path in folder.glob("execution.*.json"):
        with suppress(records.DamagedRecordError):
            record = records.read(path, Record.from_json)
            is_current = record and record.attempt.execution >= since
            if is_current and record and record.result and record.result.phase is Phase.COMPLETED:
                return True
    return False
