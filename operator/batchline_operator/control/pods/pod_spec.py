"""Builds a runner pod's manifest: the step's or pool's settings, its podTemplates, and the defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from batchline.protocol import pools, server_api
from batchline.protocol.runner_paths import POD_PATHS
from batchline.protocol.task import Task
from batchline.volume import layout
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.merge import merge
from batchline_operator.api.pod_settings import RUNNER_CONTAINER, EnvVar, PodSettings, PodTemplate
from batchline_operator.api.pool import PoolSpec
from batchline_operator.control import names, source_from
from batchline_operator.control.owned_objects import Manifest, owned_by
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod_defaults import CONTAINER_SECURITY, pod_security, with_pod_defaults
from batchline_operator.control.pods.secret_marking import mark_secrets
from batchline_operator.control.resource import SCHEDULE_LABEL, Job, Spec, canonical, digest
from batchline_operator.control.settings import Nodes, Settings
from batchline_operator.control.store_server.objects import Claim

REPORTING_SECONDS = 15  # After the runner has killed the step, and before the kubelet kills the runner.
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"

# For the pods that mount a ReadWriteOnce claim. The scheduler lets the first go anywhere.
CLAIM_AFFINITY = {
    "labelSelector": {"matchLabels": {names.CLAIM_LABEL: names.CLAIM}},
    "topologyKey": "kubernetes.io/hostname",
}
CLAIM_VOLUME = {"name": names.CLAIM, "persistentVolumeClaim": {"claimName": names.CLAIM}}
TOKEN_SECONDS = 86400
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def runner_pod(
    job: Job,
    spec: JobSpec,
    task: Task,
    settings: Settings,
    platform: Platform,
    *,
    bundle: str,
    server: str,
    pinned: bool,
    schedule: str | None = None,
) -> Manifest:
    """The manifest of the pod for a task.

    `bundle` names the runner's ConfigMap, `server` is the store server's address and certificate, and
    `schedule` names the run's schedule. `pinned` says that only one node at a time can mount the claim.
    """
    step = spec.step(task.attempt.step)
    volumes, mounts = _volumes_and_mounts(job, spec, task, bundle)
    container = _container(step, settings.runner.image, mounts)
    pod = _pod(_metadata(job, task, server, schedule), container, volumes, task.grace_seconds)
    nodes = settings.placement.nodes_for(step.run)
    pod = _with_settings(pod, step, nodes, [spec.pod_template, step.pod_template], settings, platform)
    return _pinned_to_claim(pod) if pinned and task.work_dir_mode == "Shared" else pod


def pool_pod(
    spec: PoolSpec,
    labels: Mapping[str, str],
    claim: Manifest,
    settings: Settings,
    platform: Platform,
    *,
    bundle: str,
    server: str,
) -> Manifest:
    """The manifest of a pool's runner. `claim` is a reference to the claim.

    The claim owns the pod. If the pool did, deleting the pool would interrupt the attempts in hand.
    """
    metadata = {
        "generateName": names.pool_pod_prefix(labels[names.POOL_LABEL]),
        "labels": {**names.MANAGED, **labels},
        "annotations": _annotations(server),
        "ownerReferences": [{**claim, "controller": True}],
    }
    volumes, mounts = _named_volumes(_runner_volumes(bundle))
    container, grace = _container(spec, settings.runner.image, mounts), spec.stop_grace_period_seconds
    container["env"].append(
        {"name": pools.VARIABLE, "value": pools.RunnerSettings(spec.preload, grace).to_text()}
    )
    pod = _pod(metadata, container, volumes, grace)
    return _with_settings(pod, spec, settings.placement.default, [spec.pod_template], settings, platform)


def trial_pod(claim: Claim, settings: Settings, platform: Platform, *, is_shared: bool) -> Manifest:
    """The manifest, with no name, of the runner of a job that has no settings. It is for a dry run."""
    labels = {**names.MANAGED, names.JOB_LABEL: "probe", names.STEP_LABEL: "main"}
    metadata = {
        "labels": labels,
        "annotations": _annotations(""),
        "ownerReferences": [{**claim.reference, "controller": True}],
    }
    volumes, mounts = _named_volumes(_runner_volumes("probe"))
    if is_shared:
        volumes.append(CLAIM_VOLUME)
        mounts.append(_folder_mount(layout.work_folder("probe")))
    own = PodSettings.model_validate({})
    pod = _pod(metadata, _container(own, settings.runner.image, mounts), volumes, 0)
    pod = _with_settings(pod, own, settings.placement.default, [], settings, platform)
    return _pinned_to_claim(pod) if is_shared and claim.pinned else pod


def pool_settings_hash(spec: Spec[PoolSpec], settings: Settings, bundle: str) -> str:
    """A hash of all that a pool's pods are made from. A pod with another is out of date."""
    own = {key: value for key, value in spec.data.items() if key not in ("runners", "idleSeconds")}
    image = own.get("image") or settings.runner.image
    chart = [settings.placement.default.to_json(), settings.pod_defaults.to_json()]
    return digest(canonical([own, image, *chart, bundle]))


def _pod(metadata: Manifest, container: Manifest, volumes: list[Manifest], grace_seconds: int) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {
            "restartPolicy": "Never",
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": grace_seconds + REPORTING_SECONDS,
            "containers": [container],
            "volumes": volumes,
        },
    }


def _with_settings(
    pod: Manifest,
    own: PodSettings,
    nodes: Nodes,
    templates: Sequence[PodTemplate | None],
    settings: Settings,
    platform: Platform,
) -> Manifest:
    pod["spec"]["securityContext"] = pod_security(settings.pod_defaults, platform)
    pod["spec"] |= {"nodeSelector": own.node_selector, "tolerations": nodes.tolerations}
    if own.service_account_name:
        pod["spec"]["serviceAccountName"] = own.service_account_name
    for template in filter(None, templates):
        pod = merge(pod, template.to_json())
    pod["spec"]["nodeSelector"] = pod["spec"].get("nodeSelector") or nodes.node_selector
    (runner,) = (
        container for container in pod["spec"]["containers"] if container["name"] == RUNNER_CONTAINER
    )
    mark_secrets(runner, pod["spec"]["volumes"])
    if "serviceAccountName" not in pod["spec"]:
        pod["spec"].setdefault("automountServiceAccountToken", False)
    pod = with_pod_defaults(pod, RUNNER_CONTAINER, settings.pod_defaults, platform.requests)
    pod["metadata"]["annotations"].setdefault("karpenter.sh/do-not-disrupt", "true")
    if platform.may_hold_node:
        pod["metadata"]["annotations"].setdefault(SAFE_TO_EVICT, "false")
    return pod


def _metadata(job: Job, task: Task, server: str, schedule: str | None) -> Manifest:
    metadata = owned_by(job, names.pod(job, task.attempt))
    metadata["labels"] |= {
        names.STEP_LABEL: task.attempt.step,
        names.EXECUTION_LABEL: str(task.attempt.execution),
        names.ATTEMPT_LABEL: str(task.attempt.number),
    }
    if task.attempt.partition is not None:
        metadata["labels"][names.PARTITION_LABEL] = str(task.attempt.partition)
    if task.work_dir_mode == "Shared":
        metadata["labels"][names.CLAIM_LABEL] = names.CLAIM
    if job.owner:
        metadata["labels"][names.CHAIN_LABEL] = job.owner.name
    if schedule:
        metadata["labels"][SCHEDULE_LABEL] = schedule
    folders = {names.WORK_ANNOTATION: task.work, names.INSTANCE_ANNOTATION: task.instance}
    return metadata | {"annotations": _annotations(server) | folders}


def _annotations(server: str) -> dict[str, str]:
    return {names.SERVER_ANNOTATION: server, "kubectl.kubernetes.io/default-container": RUNNER_CONTAINER}


def _container(step: PodSettings, image: str, mounts: list[Manifest]) -> Manifest:
    return {
        "name": RUNNER_CONTAINER,
        "image": step.image or image,
        "command": POD_PATHS.command(_escape(step.python or "python3")),
        "env": [_variable(variable) for variable in {each.name: each for each in step.env}.values()],
        "envFrom": [source.to_json() for source in step.env_from],
        "resources": step.resources.to_json() if step.resources else {},
        "securityContext": CONTAINER_SECURITY,
        "terminationMessagePath": POD_PATHS.report.as_posix(),
        "terminationMessagePolicy": "FallbackToLogsOnError",  # For a runner that cannot even report.
        "volumeMounts": mounts,
    }


def _variable(variable: EnvVar) -> Manifest:
    return variable.to_json() | ({"value": _escape(variable.value)} if variable.value else {})


def _escape(text: str) -> str:
    """Escape text against the kubelet's expansion of `$(NAME)` and `$$`."""
    return text.replace("$", "$$")


def _volumes_and_mounts(
    job: Job, spec: JobSpec, task: Task, bundle: str
) -> tuple[list[Manifest], list[Manifest]]:
    plain = _runner_volumes(bundle)
    if spec.source_from:
        copy = source_from.copy_name(job, spec.source_from.config_map)
        plain.append(("source-from", POD_PATHS.source_from, {"configMap": {"name": copy}}))
    volumes, mounts = _named_volumes(plain)
    if task.work_dir_mode == "Shared":
        volumes.append(CLAIM_VOLUME)
        mounts += map(_folder_mount, (layout.print_folder(task.joblog), layout.work_folder(task.work)))
    return volumes, mounts


def _runner_volumes(bundle: str) -> list[tuple[str, Path, Manifest]]:
    """The volumes that every runner has, each with its name and where it is mounted."""
    files = [
        {"path": path.name, "fieldRef": {"fieldPath": f"metadata.annotations['{annotation}']"}}
        for path, annotation in ((POD_PATHS.server, names.SERVER_ANNOTATION), (POD_PATHS.stop_request, STOP))
    ]
    # With an audience of its own, the token is no credential for the Kubernetes API.
    token = {
        "path": POD_PATHS.token.name,
        "audience": server_api.HOST_NAME,
        "expirationSeconds": TOKEN_SECONDS,
    }
    sources = [
        {"configMap": {"name": bundle}},
        {"downwardAPI": {"items": files}},
        {"serviceAccountToken": token},
    ]
    return [
        ("runner", POD_PATHS.bundle.parent, {"projected": {"sources": sources}}),
        ("scratch", POD_PATHS.scratch, {"emptyDir": {}}),
        ("files", POD_PATHS.volume, {"emptyDir": {}}),
        ("tmp", Path("/tmp"), {"emptyDir": {}}),
    ]


def _named_volumes(plain: Sequence[tuple[str, Path, Manifest]]) -> tuple[list[Manifest], list[Manifest]]:
    volumes = [{"name": f"batchline-{name}", **source} for name, _, source in plain]
    return volumes, [{"name": f"batchline-{name}", "mountPath": path.as_posix()} for name, path, _ in plain]


def _folder_mount(folder: PurePosixPath) -> Manifest:
    """A mount of one folder of the claim, so that the pod cannot see other jobs' files."""
    return {"name": names.CLAIM, "mountPath": (POD_PATHS.volume / folder).as_posix(), "subPath": str(folder)}


def _pinned_to_claim(pod: Manifest) -> Manifest:
    """The pod with an affinity to the other pods that mount the claim, added to any affinity it has."""
    match pod["spec"]:
        case {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": list(terms)}}}:
            pass
        case _:
            terms = []
    pinning = {"spec": {"affinity": {"podAffinity": {REQUIRED: [*terms, CLAIM_AFFINITY]}}}}
    pinned: Manifest = merge(pod, pinning)
    return pinned
