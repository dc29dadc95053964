"""A job, chain, schedule, queue or pool, as decisions see it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from typing import Any, Generic, NamedTuple, Self, cast

from batchline.volume import layout
from batchline_operator.api import GROUP
from batchline_operator.api.base import Model
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import CHAIN, SCHEDULE, Kind, SpecT, StatusT
from batchline_operator.api.pool import PoolSpec, PoolStatus
from batchline_operator.api.queue import QueueSpec, QueueStatus
from batchline_operator.api.run_status import ChainStatus, JobStatus, RunStatus
from batchline_operator.api.schedule import ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import ResourceStatus
from batchline_operator.api.times import DATE, parse_date
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control.gitops import managing_tool

ENTRY_LABEL = f"{GROUP}/entry"
SCHEDULE_LABEL = f"{GROUP}/schedule"
FIRE_TIME_LABEL = f"{GROUP}/fire-time"
DATE_LABEL = f"{GROUP}/date"
BACKFILL_LABEL = f"{GROUP}/backfill"
SUBMITTED_LABEL = f"{GROUP}/submitted-as"

SPEC_FIELD = "spec"
INLINE_CHARACTERS = 4096
# An edit to these fields alone does not change a job's work, so rerunOnChange ignores it.
NON_WORK_FIELDS = {
    "ttlSecondsAfterFinished",
    "rerunOnChange",
    "podRetention",
    "reusePods",
    "queue",
    "priority",
    "notify",
    "dueBy",
    "lateAfterSeconds",
}


def digest(text: str) -> str:
    """A short hash of the text, to keep in a status."""
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def canonical(data: object) -> str:
    """The data as JSON text that is the same for equal data."""
    return json.dumps(data, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


@dataclass(frozen=True)
class Spec(Generic[SpecT]):
    """A spec as canonical JSON. It is parsed only when needed, which for a finished job is seldom."""

    model: type[SpecT]
    text: str

    @cached_property
    def hash(self) -> str:
        return digest(self.text)

    @property
    def inline_text(self) -> str | None:
        """The text, if it is short enough to keep in a status, which saves a ConfigMap."""
        return self.text if len(self.text) <= INLINE_CHARACTERS else None

    @property
    def data(self) -> dict[str, Any]:
        return json.loads(self.text) or {}

    @cached_property
    def work_hash(self) -> str:
        """A hash of the spec without NON_WORK_FIELDS."""
        return digest(
            canonical({key: value for key, value in self.data.items() if key not in NON_WORK_FIELDS})
        )

    @cached_property
    def scheduled_date(self) -> date | None:
        """A run's parameter scheduledDate, if it has one that is a date."""
        return parse_date(str(self.data.get("parameters", {}).get(DATE, "")))

    @property
    def parsed(self) -> SpecT | InvalidError:
        return _parse(self.model, self.text)  # type: ignore[return-value]


@lru_cache(maxsize=256)
def _parse(model: type[Model], text: str) -> Model | InvalidError:
    try:
        return parse(model, json.loads(text), "spec")
    except InvalidError as error:
        return error


class OwningChain(NamedTuple):
    """The chain that owns a job, and the job's name in it."""

    name: str
    uid: str
    entry: str


class ScheduleOrigin(NamedTuple):
    """The schedule that a run came from."""

    name: str
    uid: str | None
    """The schedule's UID. None unless the schedule owns the run."""
    time: datetime | None
    """The scheduled time. None if the run was submitted by hand."""
    backfill: str | None = None
    """The ID of the backfill that started the run, if one did."""


@dataclass(frozen=True)
class Resource(Generic[SpecT, StatusT]):
    kind: Kind[SpecT, StatusT]
    namespace: str
    name: str
    uid: str
    spec: Spec[SpecT]
    status: StatusT
    generation: int = 1
    version: int = 0
    deleting: bool = False
    annotations: Mapping[str, str] = field(default_factory=dict)
    """The annotations whose keys start with "batchline" in any case, so that misspelt ones are seen."""
    managers: Mapping[str, str] = field(default_factory=dict)
    """The field manager that last wrote each of those annotations, and under SPEC_FIELD the spec."""
    owner: OwningChain | None = None
    entry: str | None = None
    """A job's name in its chain. A restored copy has it even with no owner."""
    schedule: ScheduleOrigin | None = None
    submitted_as: str | None = None
    created: datetime | None = None
    managed_by: str | None = None
    """The GitOps tool that would create the resource again if it were deleted."""
    unreadable: str = ""
    """Why the stored status cannot be parsed. If this is set, `status` is blank and must not be acted on."""

    @classmethod
    def from_manifest(
        cls, kind: Kind[SpecT, StatusT], manifest: Mapping[str, Any]
    ) -> Resource[SpecT, StatusT]:
        metadata = manifest["metadata"]
        labels = metadata.get("labels", {})
        owners = {
            each["kind"]: each for each in metadata.get("ownerReferences", []) if each.get("controller")
        }
        entry, chain = labels.get(ENTRY_LABEL), owners.get(CHAIN.name)
        try:
            status, unreadable = parse(kind.status, manifest.get("status") or {}, "status"), ""
        except InvalidError as error:
            status, unreadable = kind.status(), str(error)
        return cls(
            kind=kind,
            namespace=metadata["namespace"],
            name=metadata["name"],
            uid=metadata["uid"],
            spec=Spec(kind.spec, canonical(manifest.get("spec"))),
            status=status,
            unreadable=unreadable,
            generation=metadata["generation"],
            version=int(metadata["resourceVersion"]),
            deleting="deletionTimestamp" in metadata,
            annotations={
                k: v for k, v in metadata.get("annotations", {}).items() if k.lower().startswith("batchline")
            },
            managers=_managers(metadata.get("managedFields", [])),
            owner=OwningChain(chain["name"], chain["uid"], entry) if chain and entry else None,
            entry=entry,
            schedule=_origin(labels, owners.get(SCHEDULE.name, {})),
            submitted_as=labels.get(SUBMITTED_LABEL),
            # A submitted run has a name of its own, whatever labels it took from its file.
            managed_by=None if SUBMITTED_LABEL in labels else managing_tool(metadata),
            created=datetime.fromisoformat(metadata["creationTimestamp"]),
        )

    def with_status(self, status: ResourceStatus) -> Self:
        return replace(self, status=status)  # type: ignore[arg-type]

    @property
    def as_run(self) -> Run | None:
        """The resource itself if it is a job or a chain."""
        return cast("Run", self) if isinstance(self.status, RunStatus) else None

    @property
    def instance(self) -> str:
        stored = self.status.instance if isinstance(self.status, RunStatus) else None
        return stored or layout.instance_name(self.name, self.uid)

    @property
    def scheduled_date(self) -> date | None:
        """The date that a run is for: its parameter scheduledDate, which a restart may have overridden."""
        overrides = self.status.overrides if isinstance(self.status, RunStatus) else []
        text = next((each.value for each in overrides if each.name == DATE), None)
        return self.spec.scheduled_date if text is None else parse_date(text)


def _managers(managed_fields: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in sorted(managed_fields, key=lambda each: each.get("time", "")):
        fields = entry.get("fieldsV1", {})
        annotations = fields.get("f:metadata", {}).get("f:annotations", {})
        names = [key.removeprefix("f:") for key in (*annotations, *fields.keys() & {f"f:{SPEC_FIELD}"})]
        found |= {key: entry.get("manager", "") for key in names if key.startswith((GROUP, SPEC_FIELD))}
    return found


def _origin(labels: Mapping[str, str], owner: Mapping[str, Any]) -> ScheduleOrigin | None:
    if SCHEDULE_LABEL not in labels:
        return None
    seconds = labels.get(FIRE_TIME_LABEL, "")
    time = datetime.fromtimestamp(int(seconds), UTC) if seconds.isdecimal() and len(seconds) < 12 else None
    return ScheduleOrigin(labels[SCHEDULE_LABEL], owner.get("uid"), time, labels.get(BACKFILL_LABEL))


Job = Resource[JobSpec, JobStatus]
Chain = Resource[ChainSpec, ChainStatus]
Run = Resource[FlowSpec, RunStatus]
Schedule = Resource[ScheduleSpec, ScheduleStatus]
Queue = Resource[QueueSpec, QueueStatus]
Pool = Resource[PoolSpec, PoolStatus]
AnyResource = Resource[Model, ResourceStatus]
