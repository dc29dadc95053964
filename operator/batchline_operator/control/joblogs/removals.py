"""What may be removed from a claim, and when it counts as nearly full."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from batchline.store import layout
from batchline_operator.api.status import JobStatus
from batchline_operator.control.resource import Run

NEARLY_FULL = 0.9


@dataclass(frozen=True)
class Census:
    """It must be taken after the folders were listed: one whose job is not in it then has none."""

    runs: Collection[Run] = ()
    mounted: Collection[str] = ()
    """The folders of the pods that have not ended, whoever owns them."""

    def orphans(self, instances: Mapping[str, str]) -> list[str]:
        """Of instances, each with the one whose work folder it uses: those whose jobs and chains are gone."""
        needed = {run.instance for run in self.runs} | {folder.rpartition("/")[2] for folder in self.mounted}
        needed |= {
            run.status.work_dir
            for run in self.runs
            if isinstance(run.status, JobStatus) and run.status.work_dir
        }
        return [name for name, work in instances.items() if name not in needed and work not in needed]

    def in_use(self, joblogs: Iterable[str]) -> list[str]:
        """Those of an active job, or of any job of an active chain, whichever execution they are from."""
        chains = {run.uid for run in self.runs if not run.status.result}
        active = {
            run.instance for run in self.runs if run.uid in chains or (run.owner and run.owner.uid in chains)
        }
        return [
            joblog
            for joblog in joblogs
            if instance_of(joblog) in active or str(layout.joblog_folder(joblog)) in self.mounted
        ]


def instance_of(joblog: str) -> str:
    match = re.fullmatch(layout.JOBLOG, joblog)
    return match[1] if match else ""


def name_of(instance: str) -> str:
    return instance.rpartition("-")[0]


def mounted_by(pod: Mapping[str, Any]) -> list[str]:
    mounts = [mount for container in pod["spec"]["containers"] for mount in container.get("volumeMounts", [])]
    return [mount["subPath"] for mount in mounts if "subPath" in mount]


def fullness(usage: Mapping[str, int]) -> str | None:
    """A warning, if one is due."""
    for what, used, size in (("space", "usedBytes", "bytes"), ("inodes", "usedInodes", "inodes")):
        if usage[size] and usage[used] >= NEARLY_FULL * usage[size]:
            return (
                f"The joblog volume has used {usage[used] / usage[size]:.0%} of its {what}, and jobs stop "
                "when it is full. Enlarge it, run `batchline purge`, or set joblogs.retentionDays."
            )
    return None
