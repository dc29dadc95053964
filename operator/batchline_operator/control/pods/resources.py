"""A container's requests and limits: the defaults that it gets, and the memory limit that it ends up with.

No default contradicts what the container has of its own:

1. It gets a default request only if it has neither a request nor a limit for that resource. From a limit
   alone, Kubernetes makes a request of the same size.
2. A default request is no more than the default limit, and a default limit no less than its own request.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from batchline.flow.usage import LARGEST
from batchline_operator.api.pod_settings import RUNNER_CONTAINER, Resources, parse_quantity

# The CPU is little, so that a node of two cores still has room for its 110 pods.
DEFAULT_REQUESTS = {"cpu": "10m", "memory": "128Mi"}


def with_default_resources(own: Any, defaults: Resources, built_in: Mapping[str, str]) -> Any:
    """A container's `resources` with the chart's defaults, and then the `built_in` requests.

    Malformed ones from a podTemplate stay as they are, for the API server to name the fault.
    """
    if not (
        isinstance(own, dict) and all(isinstance(own.get(part, {}), dict) for part in ("requests", "limits"))
    ):
        return own
    requests, limits = dict(own.get("requests", {})), dict(own.get("limits", {}))
    for name, request in {**built_in, **defaults.requests}.items():
        if name not in requests and name not in limits:
            requests[name] = min(request, defaults.limits.get(name, request), key=_size)
    for name, limit in defaults.limits.items():
        limits.setdefault(name, max(limit, requests.get(name, limit), key=_size))
    return own | {part: found for part, found in (("requests", requests), ("limits", limits)) if found}


def memory_limit_of(pod_spec: Mapping[str, Any]) -> int | None:
    """The runner's limit in bytes. The API server has already added a LimitRange's default."""
    runners = (each for each in pod_spec.get("containers", ()) if each["name"] == RUNNER_CONTAINER)
    runner: Mapping[str, Any] = next(runners, {})
    limit = runner.get("resources", {}).get("limits", {}).get("memory")
    return math.ceil(min(_size(limit), Decimal(LARGEST))) or None


def _size(quantity: object) -> Decimal:
    return parse_quantity(quantity) or Decimal()
