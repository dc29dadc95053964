"""Manifests of the claim, spec snapshots, a chain's jobs, a schedule's runs, and Events."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from batchline_operator.api import API_VERSION
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.kinds import CHAIN, JOB, SpecT
from batchline_operator.api.schedule import ActiveRun, ScheduleSpec
from batchline_operator.control import names
from batchline_operator.control.events import Event
from batchline_operator.control.resource import (
    BACKFILL_LABEL,
    DATE_LABEL,
    ENTRY_LABEL,
    FIRE_TIME_LABEL,
    SCHEDULE_LABEL,
    AnyResource,
    Run,
    Schedule,
    Spec,
)
from batchline_operator.control.settings import JoblogSettings

Manifest = dict[str, Any]

SPEC_KEY = "spec.json"


def owned_by(run: Run, name: str) -> Manifest:
    """The metadata of an object that the run owns."""
    return {
        "name": name,
        "labels": {**names.MANAGED, names.JOB_LABEL if run.kind is JOB else names.CHAIN_LABEL: run.name},
        "ownerReferences": [{**_reference(run), "controller": True}],
    }


def claim(settings: JoblogSettings) -> Manifest:
    """The joblog claim. It has no owner, so that it outlives jobs and the chart."""
    spec: Manifest = {
        "accessModes": [settings.access_mode],
        "resources": {"requests": {"storage": settings.size}},
    }
    if settings.storage_class_name:
        spec["storageClassName"] = settings.storage_class_name
    metadata = {"name": names.CLAIM, "labels": names.MANAGED}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}


def snapshot(run: Run, spec: Spec[FlowSpec]) -> Manifest:
    """The ConfigMap that keeps an execution's spec, if that is too large for its status."""
    return {
        **config_map(owned_by(run, names.snapshot(run, spec.hash))),
        "data": {SPEC_KEY: spec.text},
    }


def spec_in(snapshot: Manifest, model: type[SpecT]) -> Spec[SpecT]:
    return Spec(model, snapshot.get("data", {}).get(SPEC_KEY, ""))


def chain_job(chain: Run, entry: str, name: str, spec: Mapping[str, Any]) -> Manifest:
    metadata = owned_by(chain, name)
    metadata["labels"][ENTRY_LABEL] = entry
    return {"apiVersion": API_VERSION, "kind": JOB.name, "metadata": metadata, "spec": spec}


def scheduled_run(schedule: Schedule, spec: ScheduleSpec, run: ActiveRun, *, fired: bool) -> Manifest:
    """A schedule's run for a time and a date. `fired` is false for a run that is submitted by hand."""
    # The date is missing from a time that a release with no calendars recorded.
    day = run.scheduled_date or run.time.astimezone(ZoneInfo(spec.time_zone)).date()
    labels = {
        SCHEDULE_LABEL: schedule.name,
        DATE_LABEL: day.isoformat(),
        **({FIRE_TIME_LABEL: str(int(run.time.timestamp()))} if fired else {}),
        **({BACKFILL_LABEL: run.backfill} if run.backfill else {}),
    }
    owner = {**_reference(schedule), "controller": True}
    return {
        "apiVersion": API_VERSION,
        "kind": (JOB if spec.job else CHAIN).name,
        "metadata": {"name": run.name, "labels": {**names.MANAGED, **labels}, "ownerReferences": [owner]},
        "spec": spec.run_spec(schedule.name, run.time, day),
    }


def event(resource: AnyResource, event: Event, now: datetime) -> Manifest:
    return event_about({**_reference(resource), "namespace": resource.namespace}, event, now)


def event_about(subject: Manifest, event: Event, now: datetime) -> Manifest:
    time = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": f"{subject['name']}-"},
        "involvedObject": subject,
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": event.message,
        "source": {"component": "batchline"},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    }


def _reference(run: AnyResource) -> Manifest:
    return {"apiVersion": API_VERSION, "kind": run.kind.name, "name": run.name, "uid": run.uid}


def config_map(metadata: Manifest) -> Manifest:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "immutable": True}
