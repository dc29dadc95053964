"""Which steps may share a pod, and which pod an attempt is given to."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from batchline.flow.attempts import Attempt, Record
from batchline_operator.api.job import JobSpec
from batchline_operator.api.pod_settings import RUNNER_CONTAINER, PodTemplate
from batchline_operator.api.step import Step
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Spec, canonical
from batchline_operator.control.settings import Placement

# A pod's variables are read from Secrets only as it starts, and those are rotated.
LONGEST_REUSE = timedelta(minutes=5)

POD_SETTINGS = (
    *("image", "python", "env", "env_from", "resources", "node_selector", "service_account_name"),
    *("pod_template", "stop_grace_period_seconds", "work_dir_mode"),
)
# These act once for each pod, or let a step see or reach more than its own, so sharing would show.
PER_POD = {"initContainers", "activeDeadlineSeconds", "shareProcessNamespace", "hostPID", "resourceClaims"}
PER_CONTAINER = {"lifecycle", "livenessProbe", "startupProbe"}
FRESH_VOLUMES = {"emptyDir", "ephemeral", "csi"}
# By the downward API, each step would be told that it is the pod's first.
IDENTITY = re.compile(
    r'"fieldPath": "metadata\.'
    r'((name|uid|labels|annotations)"|\w+\[.batchline\.dev/(step|partition|attempt))'
)
EMPTIED = ("/tmp/", "/batchline/")

Groups = Mapping[str, int]
"""A group number for each step whose pod may be reused. Steps in one group can use one another's pods."""


def groups(spec: Spec[JobSpec], placement: Placement) -> Groups:
    """Group the steps whose pods would be alike, and may be shared."""
    return _groups(spec, canonical(placement.to_json()))


def last_records(stored: Iterable[StoredAttempt]) -> dict[str, Record]:
    """The record of each pod's last attempt, by pod UID. An attempt with no result counts as the last."""
    taken = [(each.runner, each.record) for each in stored if each.runner and each.record]
    return dict(sorted(taken, key=lambda pair: (pair[1].result is None, pair[1].started)))


def is_idle(pod: Pod, last: Record | None, groups: Groups) -> bool:
    """Whether the pod's runner is waiting for another attempt, judging by its last attempt's record."""
    if not (last and last.result and last.result.returned and last.attempt.step in groups):
        return False
    return pod.may_run and not (pod.deleting or pod.stop or pod.out_of_touch)


def assign(
    attempts: Sequence[Attempt], idle: Sequence[Pod], groups: Groups, now: datetime
) -> Mapping[Attempt, Pod]:
    """Give each attempt in turn an idle pod like the pod that it would get. A retry gets a new pod."""
    free = defaultdict[tuple[int, int | None], list[Pod]](list)
    for pod in reversed(idle):
        if now < (pod.running_since or pod.created) + LONGEST_REUSE and pod.attempt.step in groups:
            free[pod.attempt.execution, groups[pod.attempt.step]].append(pod)
    return {
        attempt: fitting.pop()
        for attempt in attempts
        if attempt.number == 1 and (fitting := free[attempt.execution, groups.get(attempt.step)])
    }


@lru_cache(maxsize=32)  # It looks at every step, and a job asks each time that one ends.
def _groups(spec: Spec[JobSpec], placement_json: str) -> Groups:
    parsed, placement = spec.parsed, Placement.model_validate_json(placement_json)
    if not isinstance(parsed, JobSpec):
        return {}
    alike = defaultdict[str, list[Step]](list)
    for step in map(parsed.step, parsed.own_steps):
        if (step.run or step.command) and not step.pool and _may_share(parsed, step):
            alike[_pod_settings(step, placement)].append(step)
    shared = (steps for steps in alike.values() if len(steps) > 1 or steps[0].partitions)
    return {step.name: number for number, steps in enumerate(shared) for step in steps}


def _may_share(spec: JobSpec, step: Step) -> bool:
    templates = [each for each in (spec.pod_template, step.pod_template) if each]
    if not spec.reuse_pods or any(map(_is_per_pod, templates)):
        return False
    return not IDENTITY.search(json.dumps([each.to_json() for each in (*step.env, *templates)]))


def _pod_settings(step: Step, placement: Placement) -> str:
    nodes, own = placement.nodes_for(step.run), step.model_dump(mode="json", include=set(POD_SETTINGS))
    return json.dumps([nodes.node_selector, nodes.tolerations, own], sort_keys=True)


def _is_per_pod(template: PodTemplate) -> bool:
    """Whether a podTemplate has anything that would behave differently in a shared pod."""
    spec = template.spec
    if PER_POD & spec.keys() or any(FRESH_VOLUMES & volume.keys() for volume in spec.get("volumes", [])):
        return True
    for container in spec.get("containers", []):
        mounts = container.get("volumeMounts", [])
        if container["name"] != RUNNER_CONTAINER or PER_CONTAINER & container.keys():
            return True
        if not isinstance(mounts, list) or not all(isinstance(mount, dict) for mount in mounts):
            return True
        if any(f"/{str(mount.get('mountPath')).strip('/')}/".startswith(EMPTIED) for mount in mounts):
            return True
    return False
