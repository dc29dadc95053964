"""The joblog server's pod."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from batchline.protocol.site import POD_SITE
from batchline_operator.control import names
from batchline_operator.control.joblogs.objects import Claim
from batchline_operator.control.manifests import Manifest
from batchline_operator.control.pods.build import (
    BESIDE_OTHER_RUNNERS,
    CONTAINER_SECURITY,
    POD_SECURITY,
    REQUIRED,
)
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import canonical, digest
from batchline_operator.control.settings import Settings


def recipe(claim: Claim, settings: Settings, bundle: str) -> str:
    """A server that was made from another is replaced."""
    return digest(canonical([claim.uid, bundle, settings.runner.image, settings.joblogs.server.resources]))


def server_pod(claim: Claim, runners: Sequence[Pod], settings: Settings, bundle: str, key: str) -> Manifest:
    labels = {names.SERVER_LABEL: recipe(claim, settings, bundle), names.CLAIM_LABEL: names.CLAIM}
    # A mesh's proxy would pass other pods' requests on to loopback.
    unmeshed = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}
    key_file = {
        "path": POD_SITE.key.name,
        "fieldRef": {"fieldPath": f"metadata.annotations['{names.KEY_ANNOTATION}']"},
    }
    volumes: dict[str, tuple[Path, Manifest]] = {
        "runner": (POD_SITE.bundle.parent, {"configMap": {"name": bundle}}),
        "key": (POD_SITE.key.parent, {"downwardAPI": {"items": [key_file]}}),
        "volume": (POD_SITE.volume, {"persistentVolumeClaim": {"claimName": claim.name}}),
    }
    container = {
        "name": "server",
        "image": settings.runner.image,
        "command": [
            "python3",
            "-S",
            str(POD_SITE.bundle),
            "serve",
            str(POD_SITE.root),
            claim.namespace,
            claim.uid,
        ],
        "resources": settings.joblogs.server.resources,
        "securityContext": {**CONTAINER_SECURITY, "readOnlyRootFilesystem": True},
        "volumeMounts": [{"name": name, "mountPath": str(path)} for name, (path, _) in volumes.items()],
    }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": names.SERVER,
            "labels": {**names.MANAGED, **labels, **unmeshed},
            "annotations": {
                names.KEY_ANNOTATION: key,
                "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
                **unmeshed,
            },
            # `kubectl drain` refuses a pod that has no controller.
            "ownerReferences": [{**claim.reference, "controller": True}],
        },
        "spec": {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "terminationGracePeriodSeconds": 1,
            "securityContext": POD_SECURITY,
            "containers": [container],
            "volumes": [{"name": name, **source} for name, (_, source) in volumes.items()],
            **_placement(claim, runners, settings),
        },
    }


def _placement(claim: Claim, runners: Sequence[Pod], settings: Settings) -> Manifest:
    """It may go wherever runners may, since the claim can be tied to any of those nodes."""
    default = settings.placement.default
    latest = max((pod for pod in runners if pod.node), key=lambda pod: pod.created, default=None)
    tolerations = [each for pool in (default, *settings.placement.programs) for each in pool.tolerations]
    tolerations += json.loads(latest.tolerations) if latest else []
    affinity: Manifest = {"podAffinity": {REQUIRED: [BESIDE_OTHER_RUNNERS]}} if claim.pinned else {}
    if default.node_selector:
        terms = [
            {"key": key, "operator": "In", "values": [value]} for key, value in default.node_selector.items()
        ]
        preferred = [{"weight": 100, "preference": {"matchExpressions": terms}}]
        affinity["nodeAffinity"] = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
    return {
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": list({canonical(each): each for each in tolerations}.values()),
        "affinity": affinity,
    }
