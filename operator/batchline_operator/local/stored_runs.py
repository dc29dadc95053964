"""Reads the runs that `batchline run` has stored on a volume, as the manifests that a cluster would have."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from batchline.flow.engine import RunResult
from batchline.flow.results import Reason, stopped
from batchline_operator.api import API_VERSION
from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.control import flow_status, names
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import ENTRY_LABEL, SCHEDULE_LABEL, Run
from batchline_operator.local.state import StateFile
from batchline_operator.store.records import DamagedRecordError

KILLED = stopped(Reason.KILLED, "Its `batchline run` was killed.")


class StoredRuns:
    """The latest run of each name on a volume. A state is read again only if it may have changed."""

    def __init__(self, volume: Path) -> None:
        self._volume = volume
        self._ended: dict[tuple[str, str], tuple[int, list[Manifest]]] = {}
        self.damage: set[str] = set()
        """A message for each state that could not be read."""

    def manifests(self) -> Iterator[Manifest]:
        for file in StateFile.all_on(self._volume):
            try:
                yield from self._of_file(file)
            except DamagedRecordError as error:
                self.damage.add(str(error))

    def _of_file(self, file: StateFile) -> list[Manifest]:
        version = file.version()
        if (known := self._ended.get((file.kind, file.name))) and known[0] == version:
            return known[1]
        with file.looking() as is_running:
            state = file.load()
        if state is None:
            return []
        saved = datetime.fromtimestamp(version // 10**9, UTC)
        runs: list[Run] = [run for run in (state.chain, *state.jobs.values()) if run]
        found = [_manifest(run if is_running else _ended(run, saved), version, saved) for run in runs]
        if file.kind == SCHEDULE.name.lower():
            found[0]["metadata"]["labels"][SCHEDULE_LABEL] = file.name.rpartition(".")[0]
        if state.root.status.result:
            self._ended[file.kind, file.name] = version, found
        return found


def _ended(run: Run, now: datetime) -> Run:
    """A run that no command is at work on. If it has no result, its command was killed."""
    if run.status.result:
        return run
    status = flow_status.with_run_result(run.status, RunResult(KILLED), now)
    return run.with_status(with_conditions(run, status, now))


def _manifest(run: Run, version: int, saved: datetime) -> Manifest:
    metadata: Manifest = {
        "name": run.name,
        "namespace": run.namespace,
        "uid": run.uid,
        "generation": run.generation,
        "resourceVersion": str(version),
        "creationTimestamp": (run.status.first_start_time or saved).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "annotations": dict(run.annotations),
        "labels": {},
    }
    if owner := run.owner:
        metadata["labels"] = {names.CHAIN_LABEL: owner.name, ENTRY_LABEL: owner.entry}
        chain = {"apiVersion": API_VERSION, "kind": CHAIN.name, "name": owner.name, "uid": owner.uid}
        metadata["ownerReferences"] = [{**chain, "controller": True}]
    parts = {"metadata": metadata, "spec": run.spec.data, "status": run.status.to_json()}
    return {"apiVersion": API_VERSION, "kind": run.kind.name, **parts}
