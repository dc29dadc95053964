"""One cluster serves all of a run's workers. It starts while the tests that need none are running."""

import fcntl
import os
import secrets
import shutil
import tempfile
import threading
import traceback
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.cluster import Cluster, Namespace, new_namespace
from tests.support.cluster_pools import PooledNamespace


class Shared:
    def __init__(self, config):
        self.given = config.getoption("--cluster")
        self.is_worker = hasattr(config, "workerinput")
        self.folder = Path(
            config.workerinput["cluster_folder"] if self.is_worker else tempfile.mkdtemp(prefix="test")
        )
        self.cluster = Cluster(self.given or f"test{os.getppid() if self.is_worker else os.getpid()}")
        self.starter = threading.Thread(target=self.start, daemon=True)

    @contextmanager
    def locked(self, name, how=fcntl.LOCK_EX):
        with (self.folder / name).open("a") as lock:
            fcntl.flock(lock, how)
            yield

    def start(self):
        """The first worker to get here starts it. Returns the outcome, and why."""
        with self.locked("starting"):
            if not (outcome := self.folder / "outcome").exists():
                outcome.write_text(self._start())
            return outcome.read_text().partition(":")[::2]

    def _start(self):
        if not self.given and (check := self.cluster.script("check", check=False)).returncode:
            return f"impossible:{check.stderr.strip()}"
        try:
            if not self.given:
                self.cluster.script("up")
            prepared(self.cluster)
        except Exception:
            return f"failed:{traceback.format_exc()}"
        return "ready:"

    def pytest_configure_node(self, node):
        node.workerinput["cluster_folder"] = str(self.folder)

    def pytest_collection_finish(self, session):
        if (
            any("cluster" in item.fixturenames for item in session.items)
            and not session.config.option.collectonly
        ):
            self.starter.start()

    def pytest_unconfigure(self):
        if self.starter.is_alive():
            self.starter.join()
        if not self.is_worker:
            if (self.folder / "starting").exists() and not self.given:
                self.cluster.script("down", check=False)
            shutil.rmtree(self.folder)


def pytest_configure(config):
    config.pluginmanager.register(Shared(config), "shared-cluster")


@contextmanager
def running_cluster(given):
    """For benchmarks."""
    cluster = Cluster(given or f"bench{os.getpid()}")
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


@pytest.fixture(scope="module")
def cluster(request):
    """A cluster with the chart installed. It is always one that tests/cluster/setup/cluster made.

    A module that is marked `alone` has it to itself.
    """
    shared = request.config.pluginmanager.get_plugin("shared-cluster")
    outcome, cause = shared.start()
    if outcome == "impossible":
        pytest.skip(f"No cluster can start here. Install Docker, kind, kubectl and helm ({cause})")
    assert outcome == "ready", cause
    with shared.locked("using", fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH):
        if not hasattr(shared.cluster, "nodes"):
            shared.cluster.connect()
        yield shared.cluster


def namespace(cluster, sort=Namespace):
    made = new_namespace(cluster, sort)
    yield made
    cluster.call("DELETE", f"/api/v1/namespaces/{made.name}")


@pytest.fixture(scope="module")
def ns(cluster):
    """Shared by a module's tests."""
    yield from namespace(cluster)


@pytest.fixture(scope="module")
def pooled_ns(cluster):
    """Shared by a module's tests, whose jobs it puts in pools."""
    yield from namespace(cluster, PooledNamespace)


@pytest.fixture(scope="module", params=["pods", "pool"])
def either(request, cluster):
    """For a test whose jobs must give the same results in pods of their own and in a pool."""
    return request.getfixturevalue("pooled_ns" if request.param == "pool" else "ns")


@pytest.fixture
def own_ns(cluster):
    yield from namespace(cluster)


@pytest.fixture(scope="module")
def packaged(cluster):
    """For tests that need ReadWriteMany storage, a node's disk or cgroup v1, which kind lacks."""
    if not cluster.is_packaged:
        pytest.xfail("needs the packaged cluster")
