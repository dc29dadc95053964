"""The NetworkPolicies that let runners reach their server. The operator suggests them, but creates none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from batchline.protocol import server_api
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import canonical

Direction = Literal["Ingress", "Egress"]
Raw = Mapping[str, Any]
Labels = Mapping[str, str]


def allow_policy(direction: Direction) -> Manifest:
    """A policy that allows runners' traffic in one direction.

    The two are separate, since an egress policy would cut off a namespace that had none.
    """
    ours = {"podSelector": {"matchLabels": names.MANAGED}}
    rule = {"from" if direction == "Ingress" else "to": [ours], "ports": [{"port": server_api.RUNNER_PORT}]}
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": f"batchline-{direction.lower()}"},
        "spec": {**ours, "policyTypes": [direction], direction.lower(): [rule]},
    }


UNREACHABLE = (
    "Its runner has not reached the store server. If a NetworkPolicy denies ingress, add "
    f"{canonical(allow_policy('Ingress'))} and only if one denies egress, {canonical(allow_policy('Egress'))}"
)


def blocked_directions(
    policies: Sequence[Raw], namespace: Labels, runner: Labels, server: Labels
) -> list[Direction]:
    """The directions in which a namespace's policies keep a runner from its server.

    An ipBlock counts only if it takes in every address, since networks differ on whether one covers pods.
    """
    ends: dict[Direction, tuple[Labels, str, Labels]] = {
        "Ingress": (server, "from", runner),
        "Egress": (runner, "to", server),
    }
    found = []
    for direction, (subject, side, other) in ends.items():
        specs = [each["spec"] for each in policies if direction in each["spec"].get("policyTypes", ())]
        applying = [spec for spec in specs if _selects(spec.get("podSelector", {}), subject)]
        is_allowed = any(
            any(map(_is_runner_port, rule.get("ports") or [{}]))
            and any(_is_peer(peer, namespace, other) for peer in rule.get(side) or [{}])
            for spec in applying
            for rule in spec.get(direction.lower(), ())
        )
        if applying and not is_allowed:
            found.append(direction)
    return found


def _is_runner_port(entry: Raw) -> bool:
    port = entry.get("port", server_api.RUNNER_PORT)
    if entry.get("protocol", "TCP") != "TCP":
        return False
    if isinstance(port, str):
        return port == names.RUNNER_PORT
    return bool(port <= server_api.RUNNER_PORT <= entry.get("endPort", port))


def _is_peer(peer: Raw, namespace: Labels, pod: Labels) -> bool:
    if block := peer.get("ipBlock"):
        return block["cidr"].endswith("/0") and not block.get("except")
    return _selects(peer.get("namespaceSelector", {}), namespace) and _selects(
        peer.get("podSelector", {}), pod
    )


def _selects(selector: Raw, labels: Labels) -> bool:
    def holds(term: Raw) -> bool:
        is_there = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        return is_there == (term["operator"] in ("In", "Exists"))

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return bool(has_labels) and all(map(holds, selector.get("matchExpressions", ())))
