"""What a namespace and its cluster demand of pods, as far as their objects show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from batchline_operator.control.pods.resources import DEFAULT_REQUESTS

Raw = Mapping[str, Any]

USER_RANGE = "openshift.io/sa.scc.uid-range"
GROUP_RANGES = "openshift.io/sa.scc.supplemental-groups"
# A range is START/SIZE or START-END, and there may be several.
FIRST_IN_RANGE = re.compile(r"([0-9]{1,10})[/-][0-9]+(,.*)?")
AUTOPILOT_GROUP = "auto.gke.io"
QOS_SCOPE = "NotBestEffort"


@dataclass(frozen=True)
class Platform:
    user: int | None = None
    """The user that the namespace assigns, as OpenShift's do."""
    group: int | None = None
    """The fsGroup that it assigns."""
    requests: Mapping[str, str] = field(default_factory=lambda: DEFAULT_REQUESTS)
    """Those of the built-in requests that a runner may get."""
    may_hold_node: bool = True
    """Whether a runner asks the cluster autoscaler not to evict it."""

    @classmethod
    def of(
        cls, namespace: Raw, limit_ranges: Sequence[Raw], quotas: Sequence[Raw], *, is_autopilot: bool
    ) -> Platform:
        """The platform that these objects show.

        Runners get no built-in request where it would displace another default, as a LimitRange's or GKE
        Autopilot's, or would bring them under a quota that does not count pods without requests.
        """
        annotations = namespace["metadata"].get("annotations", {})
        user, group = (_first_id(annotations.get(key, "")) for key in (USER_RANGE, GROUP_RANGES))
        if is_autopilot or any(map(_counts_only_pods_with_requests, quotas)):
            return cls(user, group or user, {})
        ruled = _resources_named_by(limit_ranges)
        return cls(user, group or user, {k: v for k, v in DEFAULT_REQUESTS.items() if k not in ruled})

    def concessions(self) -> list[Platform]:
        """What to try in turn if a pod is refused: the same without each thing that a pod can do without.

        GKE Autopilot refuses to hold the node of a pod with an affinity to others, or on a Spot node.
        A policy may refuse a request that has no limit.
        """
        evictable = replace(self, may_hold_node=False)
        return [evictable, replace(self, requests={}), replace(evictable, requests={})]


def _first_id(ranges: str) -> int | None:
    """The start of the first range, which is the only fsGroup that OpenShift allows. Never root."""
    found = FIRST_IN_RANGE.fullmatch(ranges)
    return (int(found[1]) or None) if found else None


def _resources_named_by(limit_ranges: Iterable[Raw]) -> set[str]:
    return {
        name
        for limit_range in limit_ranges
        for limit in limit_range.get("spec", {}).get("limits") or []
        for rule in ("default", "defaultRequest", "min", "max", "maxLimitRequestRatio")
        for name in limit.get(rule, {})
    }


def _counts_only_pods_with_requests(quota: Raw) -> bool:
    spec = quota.get("spec", {})
    selected = [each["scopeName"] for each in spec.get("scopeSelector", {}).get("matchExpressions", [])]
    return QOS_SCOPE in (*spec.get("scopes", []), *selected)
