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
GKE_GROUP = "auto.gke.io"  # Standard clusters may serve it too, so it does not prove Autopilot.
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
    def of(cls, namespace: Raw, limit_ranges: Sequence[Raw], quotas: Sequence[Raw]) -> Platform:
        """The platform that these objects show.

        Runners get no built-in request where it would displace a LimitRange's default, or bring them under a
        quota that does not count pods without requests.
        """
        annotations = namespace["metadata"].get("annotations", {})
        user, group = (_first_id(annotations.get(key, "")) for key in (USER_RANGE, GROUP_RANGES))
        if any(map(_counts_only_pods_with_requests, quotas)):
            return cls(user, group or user, {})
        ruled = _resources_named_by(limit_ranges)
        return cls(user, group or user, {k: v for k, v in DEFAULT_REQUESTS.items() if k not in ruled})

    def after_trial(self, admitted: Raw) -> Platform:
        """The same without the built-in requests that a pod without them was given, as by GKE Autopilot."""
        given = admitted["spec"]["containers"][0].get("resources", {}).get("requests", {})
        return replace(self, requests={k: v for k, v in self.requests.items() if k not in given})

    def describe_concession(self, other: Platform) -> str:
        """What a runner lacks on the other platform."""
        lacking = ["its safe-to-evict annotation"] * (self.may_hold_node and not other.may_hold_node)
        return " and ".join(lacking + ["its default requests"] * (self.requests != other.requests))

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
