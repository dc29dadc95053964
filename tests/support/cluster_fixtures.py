import os
import secrets

import pytest

from tests.support.cluster import Cluster, Namespace


@pytest.fixture(scope="session")
def cluster(request):
    """A cluster with the chart installed. It is always one that tests/cluster/setup/cluster made."""
    given = request.config.getoption("--cluster")
    cluster = Cluster(given or f"test{os.getpid()}")
    if not given:
        check = cluster.script("check", check=False)
        if check.returncode:
            pytest.skip(
                f"No cluster can start here. Install Docker, kind, kubectl and helm ({check.stderr.strip()})"
            )
    try:
        if not given:
            cluster.script("up")
        yield prepared(cluster)
    finally:
        if not given:
            cluster.script("down")


def prepared(cluster):
    cluster.script("images")
    cluster.connect()
    if not cluster.call("GET", "/api/v1/namespaces/batchline"):
        Namespace(cluster, "batchline")
    cluster.install(f"--set=podAnnotations.run=r{secrets.token_hex(4)}")  # A kept cluster gets the new image.
    return cluster


def namespace(cluster):
    made = Namespace(cluster, f"test-{secrets.token_hex(4)}")
    yield made
    cluster.call("DELETE", f"/api/v1/namespaces/{made.name}")


@pytest.fixture(scope="module")
def ns(cluster):
    """Shared by a module's tests."""
    yield from namespace(cluster)


@pytest.fixture
def own_ns(cluster):
    yield from namespace(cluster)


@pytest.fixture
def packaged(cluster):
    """For tests that need ReadWriteMany storage, a node's disk or cgroup v1, which kind lacks."""
    if cluster.script("backend").stdout.strip() != "packaged":
        pytest.xfail("needs the packaged cluster")
