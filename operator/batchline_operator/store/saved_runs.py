"""Saves each run's status on the volume, beside its attempts' records, for a restored copy to read."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from batchline.volume import durable, layout
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.saved_runs import FoundRun, SavedRun, StepRecords
from batchline_operator.store import labels, records

INSTANCE = re.compile(r"[a-z0-9][a-z0-9.-]{0,99}")
STATUS, AHEAD = "status.json", "ahead.json"
STEP_FILE = re.compile(
    r"execution\.(?P<execution>\d+)\.attempt\.\d+\.json|(?:checkpoint|items)\.(?P<since>\d+)\.json"
)
# A chain's jobs have at least this much of its name at the start of theirs.
SHARED_PREFIX = 24


class SavedRuns:
    """One namespace's saved runs. Namespaces may share an export, so each sees only its own label."""

    def __init__(self, volume: Path, namespace: str, claim: str) -> None:
        self._volume, self._namespace, self._claim = volume, namespace, claim

    def save(self, run: SavedRun) -> None:
        """Store the run's status."""
        folder = self._own_folder(run)
        if self._saved(run.instance) != run:
            records.replace(folder / STATUS, records.encode(run.to_json()))

    def save_ahead(self, run: SavedRun) -> None:
        """Store a job's status that is later than the one in the cluster."""
        records.replace(self._own_folder(run) / AHEAD, records.encode(run.to_json()))

    def read_ahead(self, instance: str) -> SavedRun | None:
        return records.read(self._folder(instance) / AHEAD, SavedRun.model_validate)

    def _own_folder(self, run: SavedRun) -> Path:
        """Make the run's folder, and label it as this claim's.

        The label lets a folder from a restored claim be removed when it is due.
        """
        folder, label = self._folder(run.instance), self._label(run.instance)
        if label.get("namespace", self._namespace) != self._namespace:
            raise PermissionError(f"{run.instance} belongs to another namespace")
        durable.make_folder(folder)
        own = {"namespace": self._namespace, "claim": self._claim, "work": run.work}
        if not own.items() <= label.items():
            began = datetime.now(UTC).isoformat(timespec="milliseconds")
            named = {"job" if run.kind == JOB.name else "chain": run.name, "time": began}
            records.replace(folder / labels.NAME, json.dumps(named | label | own).encode())
        return folder

    def find(self, kind: str, instance: str) -> FoundRun | None:
        """What the claim has of an instance: its status, and its steps or jobs. None if it has nothing."""
        saved = self._saved_or_from_label(instance)
        if saved and saved.kind != kind:
            return None
        if kind == JOB.name:
            return FoundRun(saved=saved, steps=self._steps(instance)) if saved else None
        name = instance.rpartition("-")[0]
        jobs = self._jobs_of(name, instance)
        if not (saved or jobs):
            return None
        return FoundRun(
            saved=saved or SavedRun(kind=kind, name=name, instance=instance, work=instance), jobs=jobs
        )

    def _saved_or_from_label(self, instance: str) -> SavedRun | None:
        label = self._label(instance)
        if label.get("namespace") != self._namespace:
            return None
        return self._saved(instance) or SavedRun(
            kind=JOB.name if "job" in label else CHAIN.name,
            name=instance.rpartition("-")[0],
            instance=instance,
            work=label.get("work", instance),
        )

    def _saved(self, instance: str) -> SavedRun | None:
        with suppress(records.DamagedRecordError):  # The attempts' records still tell what has been done.
            return records.read(self._folder(instance) / STATUS, SavedRun.model_validate)
        return None

    def _steps(self, instance: str) -> dict[str, StepRecords]:
        """For each step, the last execution with a record, and the `since` of its last checkpoint or list."""
        found = {}
        for step in _folders(self._folder(instance) / "steps"):
            folders = [step, *(each for each in _folders(step) if each.name.isdecimal())]
            files = [
                match for folder in folders for match in map(STEP_FILE.fullmatch, os.listdir(folder)) if match
            ]
            execution, since = (
                max((int(file[number]) for file in files if file[number]), default=None)
                for number in ("execution", "since")
            )
            if execution:
                found[step.name] = StepRecords(execution=execution, since=since)
        return found

    def _jobs_of(self, name: str, instance: str) -> list[SavedRun]:
        """The saved jobs of the chain with this name and instance."""
        prefix = name[:SHARED_PREFIX].replace(".", "-").rstrip("-")
        likely = [
            folder.name
            for folder in _folders(self._folder(instance).parent)
            if folder.name.replace(".", "-").startswith(prefix) and INSTANCE.fullmatch(folder.name)
        ]
        own = [each for each in likely if each != instance and self._label(each).get("work") == instance]
        return list(filter(None, map(self._saved_or_from_label, own)))

    def _label(self, instance: str) -> dict[str, str]:
        with suppress(FileNotFoundError), (self._folder(instance) / labels.NAME).open("rb") as file:
            return labels.parse(file.read(labels.BYTES))
        return {}

    def _folder(self, instance: str) -> Path:
        if not INSTANCE.fullmatch(instance):
            raise ValueError(f"{instance!r} is not the name of an instance")
        return self._volume / layout.state_folder(instance)


def _folders(path: Path) -> list[Path]:
    with suppress(FileNotFoundError), os.scandir(path) as entries:
        return sorted(Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False))
    return []
