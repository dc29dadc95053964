"""The state of a local run, and the file on the volume that stores it."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from batchline.volume import durable
from batchline_operator.api.kinds import CHAIN, JOB, Kind, SpecT, StatusT
from batchline_operator.api.status import Notice
from batchline_operator.control.resource import Chain, Job, OwningChain, Resource, Run, Spec
from batchline_operator.store import records


class AlreadyRunningError(Exception):
    """Another `batchline run` is running the same job or chain on this volume."""


@dataclass
class LocalState:
    """The objects that a cluster would hold for a run: a job, or a chain and its jobs."""

    chain: Chain | None = None
    jobs: dict[str, Job] = field(default_factory=dict)

    @property
    def root(self) -> Run:
        """The run that the user started: the chain, or else the only job."""
        return self.chain or next(iter(self.jobs.values()))

    def put(self, run: Run) -> None:
        anything: Any = run
        if run.kind is CHAIN:
            self.chain = anything
        else:
            self.jobs[run.name] = anything

    def annotate(self, run: Run, changes: Mapping[str, str | None]) -> None:
        merged = {**run.annotations, **changes}
        self.put(replace(run, annotations={key: value for key, value in merged.items() if value is not None}))

    def take_notices(self) -> list[Notice]:
        """Take the notices out of the statuses, as a store server would."""
        runs: list[Run] = [run for run in (*self.jobs.values(), self.chain) if run and run.status.notices]
        for run in runs:
            self.put(replace(run, status=run.status.with_changes(notices=[])))
        return [notice for run in runs for notice in run.status.notices]

    def to_json(self) -> dict[str, Any]:
        return {
            "chain": self.chain and _to_json(self.chain),
            "jobs": [_to_json(job) for job in self.jobs.values()],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> LocalState:
        jobs = [_from_json(JOB, job) for job in data["jobs"]]
        return cls(data["chain"] and _from_json(CHAIN, data["chain"]), {job.name: job for job in jobs})


def _to_json(run: Run) -> dict[str, Any]:
    plain = {
        name: getattr(run, name)
        for name in ("namespace", "name", "uid", "generation", "annotations", "owner")
    }
    return {**plain, "spec": run.spec.text, "status": run.status.to_json()}


def _from_json(kind: Kind[SpecT, StatusT], data: Mapping[str, Any]) -> Resource[SpecT, StatusT]:
    parts = {
        "spec": Spec(kind.spec, data["spec"]),
        "status": kind.status.model_validate(data["status"]),
        "owner": data["owner"] and OwningChain(*data["owner"]),
    }
    return Resource(kind=kind, **{**data, **parts})


class StateFile:
    """The file that stores the state of the latest local run of one kind and name."""

    def __init__(self, volume: Path, kind: str, name: str) -> None:
        self.kind, self.name = kind.lower(), name
        self._folder = volume / "local" / f"{self.kind}.{name}"
        self._path = self._folder / "run.json"
        self.incoming = self._folder / "incoming"
        """A folder for the files of `--file`, while they are copied."""

    @classmethod
    def all_on(cls, volume: Path) -> list[StateFile]:
        found = sorted(volume.glob("local/*.*/run.json"))
        return [cls(volume, *path.parent.name.split(".", 1)) for path in found]

    def version(self) -> int:
        """When the state was last stored, in nanoseconds since 1970. Zero if it never was."""
        with suppress(FileNotFoundError):
            return self._path.stat().st_mtime_ns
        return 0

    @contextmanager
    def looking(self) -> Iterator[bool]:
        """Yield whether a command or its runners are at work. If not, none begins until the block ends."""
        with ExitStack() as stack:
            is_running = False
            try:
                runners = stack.enter_context((self._folder / "runners.lock").open())
                fcntl.flock(runners, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                is_running = True
            except FileNotFoundError:
                pass
            yield is_running

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Lock out other commands, and yield a second lock for the runners to hold. Raises
        AlreadyRunningError.

        The kernel releases both locks, so a kill leaves neither behind.
        """
        durable.make_folder(self._folder)
        with (
            (self._folder / "command.lock").open("a") as command,
            (self._folder / "runners.lock").open("a") as runners,
        ):
            try:
                fcntl.flock(command, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AlreadyRunningError from None
            fcntl.flock(runners, fcntl.LOCK_EX)  # Wait for a killed command's runners to end their steps.
            yield runners.fileno()

    def load(self) -> LocalState | None:
        return records.read(self._path, LocalState.from_json)

    def save(self, state: LocalState) -> None:
        durable.replace(self._path, records.encode(state.to_json()), self._path.with_suffix(".new"))
