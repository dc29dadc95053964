"""Faults that take minutes. They need the packaged cluster, whose parts can be killed."""

import pytest

from tests.support import argo_cd, until
from tests.support.faults import OUTAGE


@pytest.fixture
def shared(own_ns, packaged):
    """A namespace whose runners can be on any node, on a cluster that is whole before and after."""
    cluster = own_ns.cluster
    own_ns.claim("ReadWriteMany")
    yield own_ns
    for part in ("etcd", "apiserver", *cluster.nodes):
        cluster.script("start", part)
    for node in cluster.nodes:
        cluster.script("mend", node)

    def is_whole():
        try:
            return not any(
                node["spec"].get("taints") for node in cluster.call("GET", "/api/v1/nodes")["items"]
            )
        except OUTAGE:
            return False

    until(is_whole, "the nodes to be ready", seconds=300, pause=1)
    cluster.await_operator()


@pytest.fixture(scope="module")
def argo(cluster, packaged, tmp_path_factory):
    with argo_cd.running(cluster, tmp_path_factory.mktemp("argo")) as argo:
        yield argo
