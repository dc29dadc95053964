"""The operator must never go on with a kind unwatched."""

from contextlib import contextmanager

import pytest

from tests.support import until
from tests.support.cluster import DEPLOYMENT

pytestmark = pytest.mark.alone

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
QUEUES = f"{CRDS}/batchqueues.batchline.dev"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/batchline-operator"


@contextmanager
def without_the_crd(cluster):
    crd = cluster.call("GET", QUEUES)
    cluster.call("DELETE", QUEUES)
    until(lambda: not cluster.call("GET", QUEUES), "the CRD to go")
    try:
        yield
    finally:
        metadata = {key: crd["metadata"][key] for key in ("name", "labels", "annotations")}
        cluster.call("POST", CRDS, crd | {"metadata": metadata})


def await_log(cluster, text):
    until(lambda: text in cluster.operator_log(), f"the operator to say {text!r}", seconds=120, pause=1)


def assert_queues_are_watched(ns, name):
    until(lambda: ns.queues.submit(name, {}), "the CRD to be served")
    # The next list is minutes away, so only a watch can find it in time.
    ns.queues.wait(name, lambda status: status["observedGeneration"] == 1, seconds=120)


def test_it_waits_for_a_crd_that_is_not_there_as_it_starts(cluster, ns):
    cluster.scale_operator(0)
    with without_the_crd(cluster):
        cluster.call("PATCH", DEPLOYMENT, {"spec": {"replicas": 2}})
        await_log(cluster, "to offer batchqueues")
        assert not cluster.call("GET", DEPLOYMENT)["status"].get("readyReplicas")
    cluster.await_operator()
    await_log(cluster, "is ready to act")
    assert_queues_are_watched(ns, "late")


def test_the_watches_start_over_when_one_fails_while_another_is_retrying(cluster, ns):
    rules = cluster.call("GET", ROLE)["rules"]
    fewer = [rule | {"verbs": ["list"]} if "resourcequotas" in rule["resources"] else rule for rule in rules]
    cluster.scale_operator(0)
    cluster.call("PATCH", ROLE, {"rules": fewer})
    try:
        cluster.scale_operator(2)
        await_log(cluster, "is ready to act")
        await_log(cluster, "cannot watch resource")
        with without_the_crd(cluster):
            await_log(cluster, "to offer batchqueues")
        assert_queues_are_watched(ns, "again")
    finally:
        cluster.scale_operator(0)  # Other tests expect a log with no errors.
        cluster.call("PATCH", ROLE, {"rules": rules})
        cluster.scale_operator(2)
