"""What runners and store servers alike get, where they have nothing of their own.

That is the chart's `podDefaults`, the namespace's user, and a Linux node.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from batchline_operator.api.merge import merge
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.resources import with_default_resources
from batchline_operator.control.resource import canonical
from batchline_operator.control.settings import PodDefaults

USER = 65532
LINUX = {"kubernetes.io/os": "linux"}
CONTAINER_SECURITY = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def pod_security(defaults: PodDefaults, platform: Platform) -> Manifest:
    """A pod's securityContext. An assigned user keeps the group 0, which images for OpenShift count on."""
    security = {
        "runAsNonRoot": True,
        "runAsUser": platform.user or USER,
        "runAsGroup": None if platform.user else USER,
        "fsGroup": platform.group or USER,
        "fsGroupChangePolicy": "OnRootMismatch",  # Or each start would walk all joblogs.
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    merged: Manifest = merge(security, defaults.security_context)
    return merged


def with_pod_defaults(
    pod: Manifest, container: str, defaults: PodDefaults, requests: Mapping[str, str]
) -> Manifest:
    """The finished pod with the other defaults. Only the named container gets resources, and `requests`."""
    metadata, spec = dict(pod["metadata"]), dict(pod["spec"])
    metadata["labels"] = defaults.labels | metadata["labels"]
    metadata["annotations"] = defaults.annotations | metadata["annotations"]
    spec["nodeSelector"] = merge(LINUX, spec.get("nodeSelector", {}))
    spec["tolerations"] = _extended(spec.get("tolerations", []), defaults.tolerations)
    spec["imagePullSecrets"] = _extended(spec.get("imagePullSecrets", []), defaults.image_pull_secrets)
    if defaults.priority_class_name:
        spec.setdefault("priorityClassName", defaults.priority_class_name)
    if not spec.get("resources"):  # A container's defaults might not fit within what the whole pod has.
        spec["containers"] = [
            each
            | {"resources": with_default_resources(each.get("resources", {}), defaults.resources, requests)}
            if each["name"] == container
            else each
            for each in spec["containers"]
        ]
    return pod | {"metadata": metadata, "spec": spec}


def distinct(items: Iterable[Manifest]) -> list[Manifest]:
    return list({canonical(each): each for each in items}.values())


def _extended(own: Any, more: Iterable[Manifest]) -> Any:
    """A podTemplate can hold anything, and the API server names what is malformed."""
    return distinct([*own, *more]) if isinstance(own, list) else own
