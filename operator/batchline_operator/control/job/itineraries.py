"""Which steps may share a pod."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator

from batchline_operator.api.job import JobSpec
from batchline_operator.api.pod import RUNNER_CONTAINER, PodTemplate
from batchline_operator.api.status import JobStatus
from batchline_operator.api.step import Step
from batchline_operator.control.settings import Placement

POD_SETTINGS = (
    *("image", "python", "env", "env_from", "resources", "node_selector", "service_account_name"),
    *("pod_template", "stop_grace_period_seconds"),
)
# These act once for each pod, or let a step see or reach more than its own, so sharing would show.
PER_POD = {"initContainers", "activeDeadlineSeconds", "shareProcessNamespace", "hostPID", "resourceClaims"}
PER_CONTAINER = {"lifecycle", "livenessProbe", "startupProbe"}
FRESH_VOLUMES = {"emptyDir", "ephemeral", "csi"}
# By the downward API, each step would be told that it is the pod's first.
IDENTITY = re.compile(
    r'"fieldPath": "metadata\.'
    r'((name|uid|labels|annotations)"|\w+\[.batchline\.dev/(step|partition|attempt|task))'
)
EMPTIED = ("/tmp/", "/batchline/")


def may_share(spec: JobSpec, step: Step) -> bool:
    templates = [each for each in (spec.pod_template, step.pod_template) if each]
    if not spec.reuse_pods or any(map(_is_per_pod, templates)):
        return False
    return not IDENTITY.search(json.dumps([each.to_json() for each in (*step.env, *templates)]))


def followers(spec: JobSpec, status: JobStatus, first: Step, placement: Placement) -> Iterator[Step]:
    """The steps that its pod may go on to, nearest first."""
    plan, seen = spec.plan, [first.name]
    if first.name in plan.final:
        return
    is_due = due_in(spec, status)
    for name in seen:
        for target in plan.targets(plan.nodes[name]):
            if target not in seen and is_due(target):
                step = spec.step(target)
                if _housing(step, placement) == _housing(first, placement):
                    seen.append(target)
                    yield step


def due_in(spec: JobSpec, status: JobStatus) -> Callable[[str], bool]:
    """Tells whether a step is a plain one that would start as soon as the flow reached it."""
    reached = {step.name: step for step in status.steps}

    def is_due(name: str) -> bool:
        node, before = spec.plan.nodes.get(name), reached.get(name)
        if node is None or node.split or node.partitioned:
            return False
        # A start that only the runner has seen would not be counted.
        return not spec.step(name).start_limit and (before is None or before.again or before.phase is None)

    return is_due


def _housing(step: Step, placement: Placement) -> list[object]:
    pool = placement.pool_for(step.run)
    return [pool.node_selector, pool.tolerations, *(getattr(step, field) for field in POD_SETTINGS)]


def _is_per_pod(template: PodTemplate) -> bool:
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
