"""Tells a runner which of its values are secret, which the operator itself cannot read."""

from __future__ import annotations

import re
from typing import Any

from batchline.protocol import variables
from batchline.protocol.runner_paths import POD_PATHS
from batchline_operator.control.owned_objects import Manifest


def mark_secrets(container: Manifest, volumes: object) -> None:
    """Each secret variable comes a second time under a prefix, which the runner strips from the step's."""
    env, env_from = _mappings(container.get("env")), _mappings(container.get("envFrom"))
    copies: list[Manifest] = [
        {**variable, "name": f"{variables.SECRET_PREFIX}KEY_{index}_{key}"}
        for index, variable in enumerate(env)
        if (key := _secret_key(variable)) is not None
    ]
    secret = [volume.get("name") for volume in _mappings(volumes) if _holds_secrets(volume)]
    mounts = [
        _secret_part(str(mount.get("mountPath")))
        for mount in _mappings(container.get("volumeMounts"))
        if mount.get("name") in secret
    ]
    if mounts:
        copies.append({"name": variables.SECRET_PATHS, "value": ":".join(mounts).replace("$", "$$")})
    if copies:
        container["env"] = [*container["env"], *copies] if env else copies
    sources = [
        {**source, "prefix": f"{variables.SECRET_PREFIX}{index}_"}
        for index, source in enumerate(env_from)
        if "secretRef" in source
    ]
    if sources:
        container["envFrom"] = [*container["envFrom"], *sources]


def _secret_part(mount: str) -> str:
    """The runner's own volume has its code beside its token."""
    return str(POD_PATHS.token) if mount == str(POD_PATHS.token.parent) else mount


def _secret_key(variable: Manifest) -> str | None:
    """The key that it is read from, whose name helps the runner to tell a credential from a setting."""
    match variable:
        case {"valueFrom": {"secretKeyRef": {"key": str(key)}}}:
            return re.sub(r"\W", "_", key)  # A shell that starts Python would drop a name with a dash or dot.
    return None


def _holds_secrets(volume: Manifest) -> bool:
    match volume:
        case {"projected": {"sources": sources}}:
            return any(source.keys() & {"secret", "serviceAccountToken"} for source in _mappings(sources))
    return "secret" in volume


def _mappings(items: Any) -> list[Manifest]:
    """A podTemplate can hold anything. What is malformed is left for the API server to name."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
