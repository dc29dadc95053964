import re
import signal
import time

import pytest

from tests.support import outcome, printed, until
from tests.support.cluster import DEPLOYMENT, held
from tests.support.faults import await_api

OUTAGE_SECONDS = 120
TRUE = {"command": ["true"]}


def restarts(cluster):
    return {
        name: pod["status"]["containerStatuses"][0]["restartCount"]
        for name, pod in cluster.operators().items()
    }


@pytest.mark.parametrize("part", ["apiserver", "etcd"], ids=["no answers", "5xx answers"])
def test_the_api_server_is_away_while_jobs_end_and_others_are_deleted(shared, part):
    ns, cluster = shared, shared.cluster
    first = {"name": "first", "command": ["sh", "-c", "echo first; sleep 40"]}
    ns.submit("goes-on", {"steps": [first, {"name": "second", "command": ["echo", "second"]}]})
    ns.submit("fails", {"command": ["sh", "-c", "sleep 40; exit 7"]})
    ns.chains.submit("loses", {"jobs": [{"name": "job", "job": held()}]})
    until(lambda: ns.get("batchjobs", "loses-job"), "the chain's job")
    for name in ("goes-on", "fails", "loses-job"):
        ns.running(name)
    before = restarts(cluster)

    cluster.script("stop", part)
    time.sleep(OUTAGE_SECONDS)  # The fault itself.
    cluster.script("start", part)
    await_api(cluster)
    back = time.monotonic()
    ns.delete("batchjobs", "loses-job")

    assert outcome(ns.wait("fails", lambda s: "completionTime" in s, 300)) == ("Failed", "EndCode", 7, "7")
    print(f"\nThe first result was in {time.monotonic() - back:.0f} s after the API server answered again.")
    assert printed(ns.joblog(ns.wait("goes-on", lambda s: "completionTime" in s, 300))) == ["first", "second"]
    assert ns.chains.finished("loses")["reason"] == "Lost"
    assert restarts(cluster) == before


def test_the_api_server_answers_429_to_much_of_what_the_operator_asks(shared):
    """With no share of the API server, the operator is served only one request at a time."""
    ns, cluster, root = shared, shared.cluster, "/apis/flowcontrol.apiserver.k8s.io/v1"
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    everything = {
        "verbs": ["*"],
        "apiGroups": ["*"],
        "resources": ["*"],
        "namespaces": ["*"],
        "clusterScope": True,
    }
    operator = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "batchline", "name": "batchline"}}
    rules = [{"subjects": [operator], "resourceRules": [everything]}]
    jail = {
        "prioritylevelconfigurations": {"type": "Limited", "limited": limited},
        "flowschemas": {
            "priorityLevelConfiguration": {"name": "jail"},
            "matchingPrecedence": 2,
            "rules": rules,
        },
    }
    before, names = restarts(cluster), [f"job{number}" for number in range(12)]
    try:
        for plural, spec in jail.items():
            cluster.call("POST", f"{root}/{plural}", {"metadata": {"name": "jail"}, "spec": spec})
        for name in names:
            ns.submit(name, {"steps": [{"name": step, "command": ["echo", step]} for step in "ab"]})
        ended = [ns.wait(name, lambda status: "completionTime" in status, 400) for name in names]
        metrics = cluster.kubectl("get", "--raw", "/metrics").stdout
    finally:
        for plural in jail:
            cluster.call("DELETE", f"{root}/{plural}/jail")
    rejected = re.findall(r'^apiserver_flowcontrol_rejected_requests_total{.*"jail".*} (\d+)', metrics, re.M)
    print(f"\n{sum(map(int, rejected))} requests were answered with 429.")
    assert sum(map(int, rejected)) > 0
    assert [printed(ns.joblog(status)) for status in ended] == [["a", "b"]] * len(names)
    assert restarts(cluster) == before


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_another_leads_within_20_seconds_and_the_old_leader_does_no_harm(shared, blow):
    ns, cluster = shared, shared.cluster
    ns.submit("throughout", {"steps": [{"name": "a", **held()}, {"name": "b", "command": ["echo", "once"]}]})
    ns.running("throughout")
    leader = cluster.operators()[cluster.leader()]
    cluster.signal_pod(leader, blow)
    struck = time.monotonic()
    ns.submit("new", TRUE)
    ns.wait("new", lambda status: "phase" in status, seconds=20)
    print(f"\nA new job was taken up {time.monotonic() - struck:.0f} s after the leader got {blow.name}.")
    ns.release("throughout")
    ended = {name: ns.finished(name) for name in ("throughout", "new")}
    if blow is signal.SIGSTOP:
        successor = cluster.leader()
        cluster.signal_pod(leader, signal.SIGCONT)
        cluster.await_operator()
        ns.run("later", TRUE)
        assert cluster.leader() == successor != leader["metadata"]["name"]
    assert {name: ns.status(name) for name in ended} == ended
    assert (printed(ns.joblog(ended["throughout"])), len(ns.pods("throughout"))) == (["up", "once"], 1)


def test_the_operators_token_is_rotated(shared):
    """Its token comes from a Secret here, so that the old one can be revoked within a test's time."""
    ns, cluster, home = shared, shared.cluster, "/api/v1/namespaces/batchline"

    def new_token(anchor):
        cluster.call("POST", f"{home}/secrets", {"metadata": {"name": anchor}})
        bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": anchor}}}
        return cluster.call("POST", f"{home}/serviceaccounts/batchline/token", bound)["status"]["token"]

    authority = cluster.call("GET", f"{home}/configmaps/kube-root-ca.crt")["data"]
    cluster.call(
        "POST",
        f"{home}/secrets",
        {"metadata": {"name": "token"}, "stringData": {**authority, "token": new_token("old")}},
    )
    original = cluster.call("GET", DEPLOYMENT)["spec"]["template"]["spec"]["containers"]
    mounts = [{"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]
    pod = {
        "volumes": [{"name": "token", "secret": {"secretName": "token"}}],
        "containers": [{**original[0], "volumeMounts": mounts}],
    }
    cluster.call("PATCH", DEPLOYMENT, {"spec": {"template": {"spec": pod}}})
    try:
        cluster.await_operator()
        before = restarts(cluster)
        cluster.call("PATCH", f"{home}/secrets/token", {"stringData": {"token": new_token("new")}})
        cluster.call("DELETE", f"{home}/secrets/old")
        cluster.script("stop", "apiserver")  # So that the watches, too, must log in again.
        cluster.script("start", "apiserver")
        await_api(cluster)
        # A list could find the first. Only a watch finds the second in time.
        for name in (
            "first",
            "second",
        ):
            ns.submit(name, TRUE)
            assert ns.wait(name, lambda status: "completionTime" in status, 240)["phase"] == "Completed"
        assert restarts(cluster) == before
    finally:
        cluster.call(
            "PATCH", DEPLOYMENT, {"spec": {"template": {"spec": {"volumes": None, "containers": original}}}}
        )
        cluster.await_operator()
        for name in ("token", "new"):
            cluster.call("DELETE", f"{home}/secrets/{name}")
