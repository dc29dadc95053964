"""What the tests of pools share, and a namespace that runs any test's jobs in a pool."""

import json
import zlib
from textwrap import dedent

import pytest

from tests.support import printed, until
from tests.support.cluster import Namespace

POD_SETTINGS = (
    "image",
    "python",
    "envFrom",
    "resources",
    "nodeSelector",
    "serviceAccountName",
    "podTemplate",
)
WAITS = "It waits for a runner of the pool {}."

only_chaos_uses_a_pool = pytest.mark.parametrize(
    "either", ["pods", pytest.param("pool", marks=pytest.mark.exhaustive)], indirect=True
)
"""For a test with the fixture `either` whose run in a pool is too slow for `make test`."""


class PooledNamespace(Namespace):
    """It puts each job that is submitted in a pool. Pod settings move to a pool that is made for them."""

    is_pooled = True

    def __init__(self, cluster, name):
        super().__init__(cluster, name)
        self.pools.submit("shared", {"runners": {"min": 1, "max": 3}})

    def submit(self, name, spec):
        if self.kind in ("BatchJob", "BatchChain", "BatchSchedule"):
            spec = self._moved(spec, is_job=self.kind == "BatchJob")
        return super().submit(name, spec)

    def _moved(self, part, is_job=False):
        part = {"pool": "shared", **part} if is_job else dict(part)
        for key in part.keys() & {"steps", "flows", "finally", "jobs"}:
            part[key] = [self._moved(each) for each in part[key]]
        for key in part.keys() & {"job", "chain"}:
            part[key] = self._moved(part[key], is_job=key == "job")
        settings = {key: part.pop(key) for key in POD_SETTINGS if key in part}
        if referring := [each for each in part.get("env", []) if "valueFrom" in each]:
            settings["env"], part["env"] = referring, [each for each in part["env"] if each not in referring]
        if settings:
            part["pool"] = f"for-{zlib.crc32(json.dumps(settings).encode())}"
            if not self.get("batchpools", part["pool"]):
                self.pools.submit(part["pool"], settings | {"runners": {"min": 0, "max": 1}})
        return part

    def pod_name(self, job):
        return runner_of(self, job)

    def wait_for_output(self, job, text):
        wait_for_output(self, job, text)


def runner_of(ns, job):
    """The name of the pool's pod that has the job's latest step."""
    return ns.wait(job, lambda status: status.get("steps", [{}])[-1].get("pod"))["steps"][-1]["pod"]


def wait_for_output(ns, job, text):
    """Returns the pod's name. Its log has the lines of earlier jobs too, which do not count."""
    ns.running(job)
    pod = runner_of(ns, job)
    until(lambda: text in ns.log(pod).partition(f" of job {job} started")[2], f"{job} to print {text}")
    return pod


def hold(ns, job, spec):
    """Submit a job that prints "up", and return its pod's name once it has."""
    ns.submit(job, spec)
    return wait_for_output(ns, job, "| up")


def release(ns, pod):
    ns.run_in(pod, "runner", "touch", "/tmp/go")


def waiting(ns, job, pool):
    """The job's status, once it says that it waits for a runner."""
    status = ns.wait(job, lambda status: WAITS.format(pool) in status.get("message", ""))
    assert status["reason"] == "Waiting"
    return status


def said(ns, job):
    """What the job printed, once it has completed."""
    status = ns.finished(job)
    assert status["phase"] == "Completed", status
    return printed(ns.joblog(status))


def counts(status):
    return tuple(status.get(key) for key in ("runners", "busy", "idle", "waiting"))


def holding(status):
    """The reason of each condition that is true."""
    return {each["type"]: each["reason"] for each in status.get("conditions", []) if each["status"] == "True"}


def preloading(ns, name, **modules):
    """The settings of a pool that preloads these modules. They come from a new ConfigMap of that name."""
    files = {f"{module}.py": dedent(code) for module, code in modules.items()}
    ns.create("configmaps", name, data=files)
    pod = {
        "volumes": [{"name": "modules", "configMap": {"name": name}}],
        "containers": [{"name": "runner", "volumeMounts": [{"name": "modules", "mountPath": "/modules"}]}],
    }
    path = {"name": "PYTHONPATH", "value": "/modules"}
    return {"preload": [*modules], "env": [path], "podTemplate": {"spec": pod}}


def pandas_image(cluster):
    """Build the runner's image with pandas and NumPy, and return its name."""
    name, folder = "localhost/batchline-pandas:dev", "tests/cluster/setup"
    cluster.script("build", name, "-f", f"{folder}/pandas.Dockerfile", folder)
    return name
