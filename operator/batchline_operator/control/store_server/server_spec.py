"""Builds the manifests of the store server's pod and Service."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from batchline.protocol import server_api
from batchline.protocol.runner_paths import POD_PATHS
from batchline_operator.api.notice_messages import SECRET
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod_defaults import (
    CONTAINER_SECURITY,
    distinct,
    pod_security,
    with_pod_defaults,
)
from batchline_operator.control.pods.pod_spec import CLAIM_AFFINITY, REQUIRED, SAFE_TO_EVICT
from batchline_operator.control.resource import canonical, digest
from batchline_operator.control.settings import ServerSettings, Settings
from batchline_operator.control.store_server.objects import Claim

# Enough, by default, for a runner that is evicted with the server. A slower runner reaches the next server.
# The deletion of a namespace can wait for half of its longest grace period.
GRACE_SECONDS = 150
SELECTOR = {"app.kubernetes.io/component": "store-server", **names.MANAGED}
SECURITY = {**CONTAINER_SECURITY, "readOnlyRootFilesystem": True}
# A mesh's proxy would pass other pods' requests on to loopback.
UNMESHED = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}
LABELS = {**SELECTOR, names.CLAIM_LABEL: names.CLAIM, **UNMESHED}
NODE_TAINTS = "node.kubernetes.io/"
# A pod that has not started shows nothing of its node's death, until Kubernetes evicts it.
DEAD_NODE_TOLERATIONS = [
    {"key": NODE_TAINTS + state, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60}
    for state in ("not-ready", "unreachable")
]
# The kubelet cannot reach loopback. Any answer will do, since a restart cures no fault of the volume.
PROBE = (
    f"import socket; s = socket.create_connection(('127.0.0.1', {server_api.PORT})); "
    r"s.sendall(b'OPTIONS / HTTP/1.0\r\n\r\n'); assert s.recv(1024)"
)


def spec_hash(claim: Claim, settings: Settings, release: str) -> str:
    """A hash of what a server is made from. `release` tells apart builds that share an image's tag."""
    return digest(
        canonical([release, _spec(claim, settings, Platform(), ()), settings.pod_defaults.to_json()])
    )


def server_pod(
    claim: Claim,
    settings: Settings,
    platform: Platform,
    release: str,
    trust: Mapping[str, str],
    tolerations: Sequence[Manifest],
) -> Manifest:
    """The manifest of the server's pod. `tolerations` are added to those in the settings.

    `trust` has the annotations by which the server authenticates the operator and runners.
    """
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": names.SERVER,
            "labels": {**LABELS, names.SERVER_LABEL: spec_hash(claim, settings, release)},
            "annotations": {**trust, SAFE_TO_EVICT: "true", **UNMESHED},
            # `kubectl drain` refuses a pod that has no controller.
            "ownerReferences": [{**claim.reference, "controller": True}],
        },
        "spec": _spec(claim, settings, platform, tolerations),
    }
    return with_pod_defaults(pod, "server", settings.pod_defaults, {})


def service(claim: Claim) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": names.SERVER, "labels": names.MANAGED, "ownerReferences": [claim.reference]},
        "spec": {
            "selector": SELECTOR,
            "ports": [{"name": "tls-runners", "port": server_api.RUNNER_PORT}],
            "publishNotReadyAddresses": True,  # A server that is being deleted still serves.
        },
    }


def pull_container(settings: ServerSettings) -> Manifest:
    """An ephemeral container that makes the server's node pull the next image. It needs no quota."""
    return {
        "name": f"pull-{digest(settings.image)[:10]}",
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "command": ["python3", "-S", "-c", "pass"],
        "securityContext": SECURITY,
    }


def inheritable_tolerations(tolerations: Iterable[Manifest]) -> list[Manifest]:
    """The tolerations of a job that the server may copy: none that keeps it on a drained or dead node."""
    return distinct(
        each for each in tolerations if not (each.get("key") or NODE_TAINTS).startswith(NODE_TAINTS)
    )


def _spec(claim: Claim, settings: Settings, platform: Platform, tolerations: Sequence[Manifest]) -> Manifest:
    server = settings.joblogs.server
    trust = [
        {"path": path.name, "fieldRef": {"fieldPath": f"metadata.annotations['{annotation}']"}}
        for path, annotation in (
            (POD_PATHS.operator_key, names.KEY_ANNOTATION),
            (POD_PATHS.token_keys, names.TOKEN_KEYS_ANNOTATION),
        )
    ]
    container = {
        "name": "server",
        "image": server.image,
        "imagePullPolicy": server.image_pull_policy,
        "command": ["python3", "-m", "batchline_operator.server", claim.namespace, claim.uid],
        # Each thread would otherwise keep the memory that it has freed.
        "env": [{"name": "MALLOC_ARENA_MAX", "value": "2"}],
        "ports": [{"name": names.RUNNER_PORT, "containerPort": server_api.RUNNER_PORT}],
        "resources": server.resources,
        "livenessProbe": {
            "exec": {"command": ["python3", "-S", "-c", PROBE]},
            "initialDelaySeconds": 30,
            "periodSeconds": 30,
            "timeoutSeconds": 25,
            "failureThreshold": 4,
            "terminationGracePeriodSeconds": 5,
        },
        "securityContext": SECURITY,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [
            {"name": "trust", "mountPath": POD_PATHS.operator_key.parent.as_posix()},
            {"name": "channels", "mountPath": POD_PATHS.channels.as_posix(), "readOnly": True},
            {"name": "volume", "mountPath": POD_PATHS.volume.as_posix()},
        ],
    }
    return {
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": GRACE_SECONDS,
        # As PID 1, the server would miss a SIGTERM that came before its handler, and stay the whole period.
        "shareProcessNamespace": True,
        "securityContext": pod_security(settings.pod_defaults, platform),
        "imagePullSecrets": server.image_pull_secrets,
        **({"priorityClassName": server.priority_class_name} if server.priority_class_name else {}),
        "containers": [container],
        "volumes": [
            {"name": "trust", "downwardAPI": {"items": trust}},
            {"name": "channels", "secret": {"secretName": SECRET, "optional": True}},
            {"name": "volume", "persistentVolumeClaim": {"claimName": claim.name}},
        ],
        **_placement(claim, settings, tolerations),
    }


def _placement(claim: Claim, settings: Settings, tolerations: Sequence[Manifest]) -> Manifest:
    """The pod's placement. It may go wherever runners may, since the claim can be tied to any such node."""
    default = settings.placement.default
    pools = [each for pool in (default, *settings.placement.programs) for each in pool.tolerations]
    affinity: Manifest = {"podAffinity": {REQUIRED: [CLAIM_AFFINITY]}} if claim.pinned else {}
    if default.node_selector:
        expressions = [
            {"key": key, "operator": "In", "values": [value]} for key, value in default.node_selector.items()
        ]
        preferred = [{"weight": 100, "preference": {"matchExpressions": expressions}}]
        affinity["nodeAffinity"] = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
    return {
        "tolerations": distinct(
            [*DEAD_NODE_TOLERATIONS, *settings.joblogs.server.tolerations, *pools, *tolerations]
        ),
        "affinity": affinity,
    }
