"""Namespaces and clusters with rules for pods, the chart's podDefaults, and the kubelet's own evictions."""

import json

import pytest

from tests.support import app, message_ids, outcome, printed, until
from tests.support.cluster import OPERATOR, held
from tests.support.endings import crash
from tests.support.pod_policies import (
    AUTOPILOT,
    LINUX,
    OPENSHIFT,
    SAFE_TO_EVICT,
    TEAM,
    USER,
    assign_users,
    demanding,
    findings,
)

pytestmark = pytest.mark.alone

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
LIMITED = "object.spec.containers.all(each, each.resources.?limits.?cpu.hasValue())"
NO_BARE_REQUEST = (
    "object.spec.containers.all(each, !each.resources.?requests.?memory.hasValue() "
    "|| each.resources.?limits.?memory.hasValue())"
)


def running_pod(ns, name, **spec):
    ns.submit(name, held(**spec))
    ns.running(name)
    return ns.pods(name)[0]


def requests(pod):
    return pod["spec"]["containers"][0]["resources"].get("requests")


def test_a_user_that_is_assigned_late_writes_to_a_disk_of_roots_from_a_pool_too(own_ns, packaged):
    ns = own_ns
    with demanding(ns, OPENSHIFT, AUTOPILOT, LINUX):
        ns.disk_on_node1()
        ns.submit("early", held())
        ns.wait("early", lambda status: "Kubernetes refused its pod" in status.get("message", ""))
        assign_users(ns)
        ns.running("early")
        shared = running_pod(ns, "shared", workDirMode="Shared")
        held_nodes = [
            pod["metadata"]["annotations"].get(SAFE_TO_EVICT) for pod in (*ns.pods("early"), shared)
        ]
        assert (held_nodes, requests(shared)) == (["false", None], {"cpu": "10m", "memory": "128Mi"})
        ns.start_pool("p")
        assert printed(ns.joblog(ns.run("pooled", {"pool": "p", "command": ["id", "-u"]}))) == [str(USER)]
        found = findings(ns)["pods"]
        assert found["verdict"] == "ok"
        assert f"as user {USER}. An autoscaler may evict a runner with workDirMode: Shared" in found["text"]


def test_a_limit_range_keeps_its_say(own_ns):
    limit = {
        "type": "Container",
        "default": {"cpu": "100m"},
        "min": {"cpu": "50m"},
        "maxLimitRequestRatio": {"cpu": 2},
    }
    own_ns.create("limitranges", "cpu", spec={"limits": [limit]})
    assert requests(running_pod(own_ns, "plain")) == {"cpu": "100m", "memory": "128Mi"}
    small = running_pod(own_ns, "small", resources={"limits": {"memory": "64Mi"}})
    assert requests(small) == {"cpu": "100m", "memory": "64Mi"}


def test_a_quota_that_counts_only_pods_with_requests_still_lets_runners_in(own_ns):
    own_ns.create("resourcequotas", "server", spec={"hard": {"pods": "1"}, "scopes": ["NotBestEffort"]})
    assert requests(running_pod(own_ns, "job")) is None


def test_a_policy_that_refuses_the_built_in_requests_gets_a_runner_without(own_ns):
    with demanding(own_ns, NO_BARE_REQUEST):
        assert "Runners request no memory" in findings(own_ns)["pods"]["text"]
        pod = running_pod(own_ns, "job")
    assert (requests(pod), pod["metadata"]["annotations"][SAFE_TO_EVICT]) == (None, "false")


def test_a_gke_cluster_that_gives_no_requests_is_not_taken_for_autopilot(cluster, own_ns):
    name, names = (
        "workloadallowlists.auto.gke.io",
        {"plural": "workloadallowlists", "kind": "WorkloadAllowlist"},
    )
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {"group": "auto.gke.io", "scope": "Cluster", "names": names, "versions": [version]}
    cluster.call("POST", CRDS, {"metadata": {"name": name}, "spec": spec})
    try:
        until(lambda: cluster.call("GET", "/apis/auto.gke.io"), "the group to be served")
        assert requests(running_pod(own_ns, "job")) == {"cpu": "10m", "memory": "128Mi"}
    finally:
        cluster.call("DELETE", f"{CRDS}/{name}")
        until(lambda: not cluster.call("GET", "/apis/auto.gke.io"), "the group to go")


def test_pod_defaults_meet_a_policy_and_setting_them_disturbs_no_running_step(cluster, own_ns):
    ns = own_ns
    defaults = {
        "labels": {"team": "pay"},
        "annotations": {"note": "$$ $(BATCHLINE_LEASE)"},
        "imagePullSecrets": [{"name": "registry"}],
        "resources": {"limits": {"cpu": 2}},
        "priorityClassName": ns.name,
        "tolerations": [{"key": "batch", "operator": "Exists"}],
        "securityContext": {"runAsUser": USER + 1, "fsGroupChangePolicy": None},
    }
    before = running_pod(ns, "throughout")["metadata"]["uid"]
    ns.start_pool("p")
    cluster.call("POST", CLASSES, {"metadata": {"name": ns.name}, "value": 0})
    try:
        with demanding(ns, TEAM, LIMITED):
            found = findings(ns)["pods"]
            assert (found["verdict"], TEAM in found["text"], "podDefaults" in found["cure"]) == (
                "problem",
                True,
                True,
            )
            # The volume ignores fsGroup, so the old server's files are the new one's by their group.
            cluster.install(
                f"--set-json=podDefaults={json.dumps(defaults)}", f"--set=watchNamespaces={{{ns.name}}}"
            )
            until(lambda: "team" in ns.server()["metadata"]["labels"], "the next server")
            assert findings(ns)["pods"]["verdict"] == "ok"
            assert ns.run("pooled", {"pool": "p", "command": ["true"]})["phase"] == "Completed"
            pods = [running_pod(ns, "after"), ns.server(), *cluster.operators().values()]
        for pod in pods:
            metadata, spec = pod["metadata"], pod["spec"]
            assert (metadata["labels"]["team"], metadata["annotations"]["note"]) == (
                "pay",
                "$$ $(BATCHLINE_LEASE)",
            )
            assert (spec["priorityClassName"], spec["imagePullSecrets"]) == (ns.name, [{"name": "registry"}])
            assert (spec["securityContext"]["runAsUser"], spec["nodeSelector"]) == (
                USER + 1,
                {"kubernetes.io/os": "linux"},
            )
            assert "fsGroupChangePolicy" not in spec["securityContext"]
            assert defaults["tolerations"][0] in spec["tolerations"]
            assert spec["containers"][0]["resources"]["limits"]["cpu"] == "2"
        assert requests(pods[0]) == {"cpu": "10m", "memory": "128Mi"}
        assert ns.name in ns.kubectl("get", "namespace", ns.name, f"--as={OPERATOR}").stdout  # By a Role.
        assert ns.pods("throughout")[0]["metadata"]["uid"] == before
        ns.release("throughout")
        status = ns.finished("throughout")
        assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["up"])
    finally:
        cluster.install()
        cluster.call("DELETE", f"{CLASSES}/{ns.name}")


@pytest.mark.parametrize(
    ("defaults", "cause"),
    [
        ({"labels": {"batchline.dev/pool": "p"}}, "batchline.dev/pool=p is for Batchline itself"),
        ({"labels": {"app.kubernetes.io/component": "store-server"}}, "is for Batchline itself"),
        ({"resources": {"limits": {"memory": "1GB"}}}, "/podDefaults/resources/limits/memory"),
        ({"securityContext": {"readOnlyRootFilesystem": True}}, "readOnlyRootFilesystem"),
    ],
)
def test_wrong_pod_defaults_are_refused(cluster, defaults, cause):
    value = f"--set-json=podDefaults={json.dumps(defaults)}"
    assert cause in cluster.helm("template", "charts/batchline", value, check=False).stderr


FILLING = """
    import batchline, pathlib, time
    job = batchline.context()
    def main():
        if job.checkpoint:
            return job.checkpoint
        job.commit("RESUMED")
        pathlib.Path("/tmp/large").write_bytes(bytes(30 << 20))
        time.sleep(600)
"""


def test_a_step_that_the_kubelet_evicts_with_no_grace_fails_and_a_restart_resumes(own_ns):
    """A pod that is over its disk limit is killed just as one is for node pressure."""
    ns = own_ns
    status = ns.run("filling", app(FILLING, resources={"limits": {"ephemeral-storage": "10Mi"}}))
    assert (outcome(status), message_ids(ns.joblog(status)).count("BLN1000I")) == (crash("Evicted"), 1), (
        status
    )
    assert "ephemeral local storage" in status["message"]
    assert "does not resume by itself" in status["message"]
    ns.restart("filling")
    assert outcome(ns.finished("filling")) == ("Completed", None, 0, "RESUMED")
