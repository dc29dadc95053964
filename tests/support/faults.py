"""What the chaos scenarios share."""

import signal

from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError

from tests.support import until
from tests.support.cluster import OPERATOR_PODS

OUTAGE = (ApiException, HTTPError)
BLOWS = ["evicted", "deleted by force", "killed"]

# By default Kubernetes waits five minutes before it evicts the pods of a node that has gone.
IMPATIENT = {
    "tolerations": [
        {
            "key": f"node.kubernetes.io/{state}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": 5,
        }
        for state in ("unreachable", "not-ready")
    ]
}

# Part of a pod's spec. A claim of its own, on which no kill can take what an application has noted.
LEDGERS = {
    "volumes": [{"name": "ledgers", "persistentVolumeClaim": {"claimName": "ledgers"}}],
    "containers": [{"name": "runner", "volumeMounts": [{"name": "ledgers", "mountPath": "/ledgers"}]}],
}


def make_ledgers(ns):
    """Make the claim that LEDGERS mounts, and return its folder on this machine."""
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    ns.create("persistentvolumeclaims", "ledgers", spec=spec)
    return ns.volume_folder("ledgers")


def strike_pod(ns, pod, blow):
    """End a pod in one of the ways in BLOWS."""
    if blow == "evicted":
        ns.evict(pod["metadata"]["name"])
    elif blow == "killed":
        ns.cluster.signal_pod(pod, signal.SIGKILL)
    else:
        ns.delete("pods", pod["metadata"]["name"], gracePeriodSeconds=0)


def kill_operator(cluster, pod):
    cluster.signal_pod(pod, signal.SIGKILL)
    cluster.call("DELETE", f"{OPERATOR_PODS}/{pod['metadata']['name']}")  # Or kills add up to a back-off.


def preferring(node):
    """Part of a pod's spec. The pod goes to this node if it can, and otherwise to another."""
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}
    return {"affinity": {"nodeAffinity": preferred}}


def await_api(cluster):
    def answers():
        try:
            return cluster.call("GET", "/apis/batchline.dev/v1alpha1/batchjobs?limit=1")
        except OUTAGE:
            return None

    until(answers, "the API server", seconds=300, pause=1)
