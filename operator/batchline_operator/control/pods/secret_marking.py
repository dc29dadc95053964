"""Tells a runner which of its values are secret, which the operator itself cannot read."""

from __future__ import annotations

import re
from typing import Any

from batchline.protocol import variables
from batchline.protocol.runner_paths import POD_PATHS
from batchline_operator.control.owned_objects import Manifest


def mark_secrets(container: Manifest, volumes: object) -> None:
    """Add variables that tell the runner which variables and mounts come from Secrets.

    Each secret variable comes a second time under a prefix, which the runner keeps from the step.
    """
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
    """The secret path in a mount. In the runner's own volume, that is only the token, and not the code."""
    return POD_PATHS.token.as_posix() if mount == POD_PATHS.token.parent.as_posix() else mount


def _secret_key(variable: Manifest) -> str | None:
    """The Secret key that a variable is read from. Its name helps to tell a credential from a setting."""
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
    """The dicts in a list. A podTemplate can hold anything, and the API server names what is malformed."""
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
