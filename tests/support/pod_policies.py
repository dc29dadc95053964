"""Admission policies that demand of one namespace's pods what a platform does."""

import json
from contextlib import contextmanager

from kubernetes import client

from batchline_operator.control.pods.platform import Platform
from batchline_operator.control.pods.pod_defaults import CONTAINER_SECURITY, pod_security
from batchline_operator.control.settings import PodDefaults
from tests.support import until
from tests.support.cluster import POLICIES

USER, GROUP = 1000680000, 1000690000
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
SECURITY = "object.spec.securityContext"
# As OpenShift's restricted-v2 does: any user of the range, and only the first group.
OPENSHIFT = f"{SECURITY}.runAsUser / 10000 == {USER // 10000} && {SECURITY}.fsGroup == {GROUP}"
AUTOPILOT = (
    "!object.spec.?affinity.?podAffinity.hasValue() || "
    f"object.metadata.?annotations[?'{SAFE_TO_EVICT}'].orValue('') != 'false'"
)
LINUX = "object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') == 'linux'"
TEAM = "object.metadata.?labels.?team.hasValue()"
CANARY = "object.metadata.name != 'canary'"


def assign_users(ns):
    ranges = {"uid-range": f"{USER}/10000", "supplemental-groups": f"{GROUP}/10000"}
    annotations = {f"openshift.io/sa.scc.{key}": value for key, value in ranges.items()}
    ns.cluster.call("PATCH", f"/api/v1/namespaces/{ns.name}", {"metadata": {"annotations": annotations}})


@contextmanager
def demanding(ns, *expressions):
    """While it is open, the namespace refuses a new pod of which one of the expressions is false."""
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}
    specs = {
        "validatingadmissionpolicies": {
            "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
            "validations": [{"expression": each} for each in (CANARY, *expressions)],
        },
        "validatingadmissionpolicybindings": {"policyName": ns.name, "validationActions": ["Deny"]},
    }
    try:
        for plural, spec in specs.items():
            ns.cluster.call("POST", f"{POLICIES}/{plural}", {"metadata": {"name": ns.name}, "spec": spec})
        until(lambda: _refuses_the_canary(ns), "the policy to be in force", pause=0.3)
        yield
    finally:
        for plural in reversed(specs):
            ns.cluster.call("DELETE", f"{POLICIES}/{plural}/{ns.name}")


def findings(ns, **env):
    """What the doctor finds, by check."""
    found = json.loads(ns.batchline("doctor", "-o", "json", check=False, **env).stdout)
    return {each["check"]: each for each in found}


def _refuses_the_canary(ns):
    container = {"name": "a", "image": "a", "securityContext": CONTAINER_SECURITY}
    spec = {"containers": [container], "securityContext": pod_security(PodDefaults(), Platform())}
    try:
        path = f"/api/v1/namespaces/{ns.name}/pods?dryRun=All"
        ns.cluster.call("POST", path, {"metadata": {"name": "canary"}, "spec": spec})
    except client.ApiException as error:
        return "ValidatingAdmissionPolicy" in error.reason
    return False
