"""Decides what may be removed from a claim, and when the claim counts as nearly full."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from batchline.volume import layout
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control import names
from batchline_operator.control.resource import Run

NEARLY_FULL = 0.9
NEARLY_FULL_CURE = "Enlarge it, run `batchline purge`, or set joblogs.retentionDays."


@dataclass(frozen=True)
class ExistingRuns:
    """The runs and pods that exist. Read them after listing the folders, so no folder's job is missed."""

    runs: Collection[Run] = ()
    pod_instances: Collection[str] = ()
    """The instances whose folders are used by pods that have not ended, whoever owns those pods."""

    def orphans(self, instances: Mapping[str, str]) -> list[str]:
        """The instances that nothing needs. `instances` maps each to the instance of its work folder.

        Removing an instance removes its work folder, so all that share a folder stay while one is needed.
        """
        named = {*self.pod_instances, *(instance for run in self.runs for instance in _instances_of(run))}
        named |= {
            run.status.work_dir
            for run in self.runs
            if isinstance(run.status, JobStatus) and run.status.work_dir
        }
        unknown = self._unreadable_names()
        needed = {
            work
            for name, work in instances.items()
            if {name, work} & named or {run_name_of(name), run_name_of(work)} & unknown
        }
        return [name for name, work in instances.items() if work not in needed]

    def joblogs_in_use(self, joblogs: Iterable[str]) -> list[str]:
        """The joblogs that belong to an active job or to a job of an active chain, in any execution."""
        chains = {run.uid for run in self.runs if not run.status.result}
        active = {
            instance
            for run in self.runs
            if run.uid in chains or (run.owner and run.owner.uid in chains)
            for instance in _instances_of(run)
        }
        active, unknown = {*active, *self.pod_instances}, self._unreadable_names()
        return [
            each
            for each in joblogs
            if instance_of(each) in active or run_name_of(instance_of(each)) in unknown
        ]

    def _unreadable_names(self) -> set[str]:
        """The names of runs whose statuses cannot be read. Any instance of such a name may be theirs."""
        return {run.name for run in self.runs if run.unreadable}


def _instances_of(run: Run) -> set[str]:
    """A run's own instance and, for a restored copy, the original's, which it may yet take over."""
    restored = run.status.restored.instance if run.status.restored else None
    return set(filter(None, (run.instance, run.annotations.get(names.INSTANCE_ANNOTATION), restored)))


def instance_of(joblog: str) -> str:
    """The instance in a joblog's path. Empty if the path is not a joblog's."""
    match = re.fullmatch(layout.JOBLOG, joblog)
    return match[1] if match else ""


def run_name_of(instance: str) -> str:
    return instance.rpartition("-")[0]


def instances_used_by(pod: Mapping[str, Any]) -> set[str]:
    """The instances whose records or work folder a pod uses.

    A pod from before the store server has no annotation for its work folder, but mounts it.
    """
    annotations = pod["metadata"].get("annotations", {})
    mounts = [mount for container in pod["spec"]["containers"] for mount in container.get("volumeMounts", [])]
    folders = [mount.get("subPath", "").partition("/") for mount in mounts]
    return {
        *(
            annotations[key]
            for key in (names.INSTANCE_ANNOTATION, names.WORK_ANNOTATION)
            if key in annotations
        ),
        *(name for top, _, name in folders if top in ("state", "work")),
    }


def config_maps_used_by(pod: Mapping[str, Any]) -> set[str]:
    volumes = pod["spec"].get("volumes", [])
    sources = [
        *volumes,
        *(each for volume in volumes for each in volume.get("projected", {}).get("sources", [])),
    ]
    return {source["configMap"].get("name", "") for source in sources if "configMap" in source}


def is_earlier_runner(config_map: Mapping[str, Any], own: str, started: datetime) -> bool:
    """Whether a ConfigMap holds an earlier release's runner. `started` is when this operator started.

    A ConfigMap made since then may belong to a later release, which is about to take over.
    """
    metadata = config_map["metadata"]
    is_runner = re.fullmatch(r"batchline-runner-[0-9a-f]{10}", metadata["name"]) and metadata["name"] != own
    is_older = datetime.fromisoformat(metadata["creationTimestamp"]) < started
    return bool(is_runner) and is_older and not metadata.get("ownerReferences")


def nearly_full_warning(usage: Mapping[str, int]) -> str | None:
    """A warning, if the volume has used nearly all its space or inodes."""
    for what, used, size in (("space", "usedBytes", "bytes"), ("inodes", "usedInodes", "inodes")):
        if usage[size] and usage[used] >= NEARLY_FULL * usage[size]:
            return (
                f"The joblog volume has used {usage[used] / usage[size]:.0%} of its {what}, and jobs stop "
                "when it is full."
            )
    return None
