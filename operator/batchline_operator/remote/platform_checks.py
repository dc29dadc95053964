"""What `batchline doctor` says of the platform: its nodes, its NFS, and whether it accepts the pods."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod_defaults import LINUX
from batchline_operator.control.pods.pod_spec import SAFE_TO_EVICT, trial_pod
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server.objects import Claim
from batchline_operator.control.store_server.server_spec import server_pod
from batchline_operator.kube.client import ApiError, Client
from batchline_operator.kube.pod_admission import TRIAL, PodAdmission, as_refusal, dry_run
from batchline_operator.remote.findings import Finding, Severity
from batchline_operator.remote.not_started import listed

RUNNER, SHARED, SERVER = "a runner", "a runner with workDirMode: Shared", "the store server"
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
HARD_EVICTION = "A step that is evicted for that gets about 2 s to commit, or else it fails."

NFS_DRIVER = re.compile(r"nfs|efs\.csi\.aws|filestore")
HARMFUL_OPTIONS = {
    r"soft|softerr": "can lose a write",
    r"nolock|local_lock=(all|flock)": "hides locks from other nodes",
    r"nocto": "gives stale sizes and contents",
}
FRESH_LOOKUPS = re.compile(r"lookupcache=(none|pos|positive)|noac|actimeo=0")
ROOT_SQUASH = "With root_squash, which cannot be seen from here, its root must be writable by all."


async def try_pods(client: Client, claim: Claim, settings: Settings) -> Finding:
    """Create each sort of pod in a dry run, with the concessions that the operator would make."""
    admission = PodAdmission(client, settings, warn=lambda _: None)  # The finding says what a pod lacks.
    outcomes: dict[str, Manifest | Refusal] = {}
    builders: dict[str, Callable[[Platform], Manifest]] = {
        SERVER: lambda platform: server_pod(claim, settings, platform, "", {}, []),
        RUNNER: partial(trial_pod, claim, settings, is_shared=False),
        SHARED: partial(trial_pod, claim, settings, is_shared=True),
    }
    for what, build in builders.items():
        try:
            outcomes[what] = await admission.admit(
                claim.namespace, build, partial(dry_run, client, claim.namespace)
            )
        except ApiError as error:
            if 'cannot create resource "pods"' in error.message:
                raise
            outcomes[what] = as_refusal(error).without_name(TRIAL)
    return examine_pods(outcomes)


def examine_pods(outcomes: Mapping[str, Manifest | Refusal]) -> Finding:
    """Report the pods that were refused, or else what the accepted ones run as and lack."""
    refused, accepted = defaultdict[Refusal, list[str]](list), dict[str, Manifest]()
    for what, outcome in outcomes.items():
        if isinstance(outcome, Refusal):
            refused[outcome].append(what)
        else:
            accepted[what] = outcome
    if refused:
        return _explain_refusals(refused)
    spec = accepted[RUNNER]["spec"]
    user = spec.get("securityContext", {}).get("runAsUser")
    whom = f"user {user}" if user else "the user of their image"
    text = f"Runners and the store server are accepted, as {whom}."
    evictable = [
        what
        for what in (RUNNER, SHARED)
        if accepted[what]["metadata"]["annotations"].get(SAFE_TO_EVICT) != "false"
    ]
    text += f" An autoscaler may evict {evictable[0]}." if evictable else ""
    requests = spec["containers"][0].get("resources", {}).get("requests", {})
    if requests.get("memory", "0") == "0":
        text += f" Runners request no memory, so a node that runs short evicts them first. {HARD_EVICTION}"
        return Finding(
            Severity.WARNING, text, "Set the chart's value podDefaults.resources, or each job's resources."
        )
    shown = ", ".join(f"{name} {size}" for name, size in requests.items())
    return Finding(Severity.OK, f"{text} By default a runner requests {shown}.")


def _explain_refusals(refused: Mapping[Refusal, list[str]]) -> Finding:
    lasting = {refusal: pods for refusal, pods in refused.items() if not refusal.is_for_quota}
    text = " ".join(
        f"Kubernetes refuses {listed(pods)}: {' '.join(refusal.message.split()).rstrip('.')}."
        for refusal, pods in (lasting or refused).items()
    )
    if not lasting:
        return Finding(Severity.WARNING, text, "Jobs wait until the quota has room.")
    cure = "Give the pods what is asked for in the chart's value podDefaults, or exempt them."
    only_shared = all(pods == [SHARED] for pods in lasting.values())
    return Finding(Severity.WARNING if only_shared else Severity.PROBLEM, text, cure)


def examine_nodes(nodes: Sequence[Manifest], selector: Mapping[str, str]) -> Finding:
    """Report that no node suits a runner with the default placement's selector, or that one is short."""
    wanted = {**LINUX, **selector}
    labels = ", ".join(f"{key}={value}" for key, value in wanted.items())
    suitable = [node for node in nodes if wanted.items() <= node["metadata"].get("labels", {}).items()]
    if not suitable:
        text = f"No node has {labels}, so steps wait unless an autoscaler adds one."
        return Finding(Severity.WARNING, text, "Add such a node, or correct the chart's value placement.")
    short = [
        f"{node['metadata']['name']} has {condition['type']}"
        for node in suitable
        for condition in node.get("status", {}).get("conditions", [])
        if condition["type"] in PRESSURES and condition["status"] == "True"
    ]
    if short:
        cure = "Free the node, and give steps requests that cover what they use."
        return Finding(Severity.WARNING, f"{listed(short)}. {HARD_EVICTION}", cure)
    return Finding(Severity.OK, f"Runners select {labels}, which is true of {len(suitable)} of {len(nodes)}.")


def with_nfs_advice(finding: Finding, source: Mapping[str, Any]) -> Finding:
    """Add what is wrong with the mount options to a finding that is OK, if the volume is on NFS.

    `source` is a storage class, or the spec of a PersistentVolume.
    """
    csi = source.get("csi", {})
    protocol = source.get("parameters", csi.get("volumeAttributes", {})).get("protocol")
    if not (
        "nfs" in source
        or protocol == "nfs"
        or NFS_DRIVER.search(source.get("provisioner", csi.get("driver", "")))
    ):
        return finding
    options = [option.strip() for each in source.get("mountOptions", []) for option in each.split(",")]
    harmful = {
        option: harm
        for option in options
        for pattern, harm in HARMFUL_OPTIONS.items()
        if re.fullmatch(pattern, option)
    }
    faults = [f"The option {option} {harm}." for option, harm in harmful.items()]
    cures = [f"remove {listed(list(harmful))}"] if harmful else []
    if not any(map(FRESH_LOOKUPS.fullmatch, options)):
        faults.append("A node may not see another's new file for a minute.")
        cures.append("add lookupcache=positive")
    text = " ".join([finding.text, "It is on NFS.", *faults, ROOT_SQUASH])
    if not cures:
        return Finding(Severity.OK, text)
    where = "storage class" if "provisioner" in source else f"PersistentVolume of the claim {names.CLAIM}"
    return Finding(Severity.WARNING, text, f"In the mountOptions of the {where}, {' and '.join(cures)}.")
