"""`jobFrom`, through the operator's own pass over a chain, with the API server's objects in a dict."""

import asyncio
import copy
import json
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from batchline.flow.results import Phase, Reason
from batchline_operator.api.annotation_keys import INSTANCE, RESTART, RESTART_WITH, STOP
from batchline_operator.api.kinds import CHAIN, SCHEDULE
from batchline_operator.api.saved_runs import FoundRun
from batchline_operator.control import restored_copies
from batchline_operator.control.chain.decide import Observation, decide
from batchline_operator.control.resource import Resource
from batchline_operator.control.waits import no_schedules
from batchline_operator.kube.cache import Caches, Key
from batchline_operator.kube.chain.reconciler import ChainReconciler
from batchline_operator.kube.client import CHAINS, JOBS, ApiError, Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.work_access import WorkAccess
from tests.support.decisions import START, new_job, spec_of

FIRST = {"name": "first", "job": {"run": "app"}}
LOAD = {"name": "load", "jobFrom": "load"}
LARGE = {"source": {"app.py": "#" * 5000}}


def stored(version, **fields):
    return {"job": {"run": f"v{version}", "parameters": {"day": "stored", "mode": "full"}, **fields}}


class DiedError(Exception):
    pass


class Cluster(Client):
    """Holds one chain, its jobs and the schedule `load`. Each pass is made by a new operator."""

    def __init__(self, spec, schedule):
        self.objects, self.versions, self.writes_left, self.schedule = {}, count(1), -1, schedule
        self._put(CHAINS.path("default"), {"metadata": {"name": "night"}, "spec": spec})
        self.manifest = self.objects[CHAINS.path("default", "night")]

    def _put(self, path, body):
        name, version = body["metadata"]["name"], str(next(self.versions))
        if f"{path}/{name}" in self.objects:
            raise ApiError(409, "it exists already")
        body["metadata"] |= {"namespace": "default", "uid": f"{version:0>8}", "generation": 1}
        body["metadata"] |= {"resourceVersion": version, "creationTimestamp": START.isoformat()}
        return self.objects.setdefault(f"{path}/{name}", body)

    async def record_event(self, namespace, event):
        pass

    async def request(self, method, path, body=None, query=None):
        if method != "GET":
            self.writes_left -= 1
            if self.writes_left == -1:
                raise DiedError
        if method == "POST":
            return copy.deepcopy(self._put(path, copy.deepcopy(body)))
        if (found := self.objects.get(path.removesuffix("/status"))) is None:
            raise ApiError(404, "not found")
        for change in body[1:] if method == "PATCH" else ():
            if change["op"] == "remove":
                del found["metadata"]["annotations"][change["path"].rpartition("/")[2].replace("~1", "/")]
            else:
                found[change["path"][1:]] = change["value"]
            found["metadata"]["resourceVersion"] = str(next(self.versions))
        return copy.deepcopy(found)

    def look_up(self, name):
        return spec_of(self.schedule, SCHEDULE) if self.schedule and name == "load" else None

    def settle(self):
        lookups = SimpleNamespace(
            dates_for=lambda _: no_schedules,
            stored_jobs_for=lambda _: self.look_up,
            existence_for=lambda _: lambda name: True,
        )
        for _ in range(4):
            informers = Informers(Caches(), set())
            for path, manifest in self.objects.items():
                for informer in informers.runs:
                    if path.startswith(informer.kind.path("default")):
                        informer.update(copy.deepcopy(manifest))
            asyncio.run(
                ChainReconciler(
                    self, informers, lookups, None, WorkAccess(self, informers, None, None)
                ).reconcile(Key(CHAIN.name, "default", "night"))
            )
        return self

    @property
    def status(self):
        return Resource.from_manifest(CHAIN, self.manifest).status

    @property
    def readiness(self):
        return next((each.status, each.reason) for each in self.status.conditions if each.type == "Ready")

    def job(self, entry):
        return self.objects[JOBS.path("default", f"night-{entry}")]

    def end(self, entry, phase="Completed"):
        job = self.job(entry)
        job["status"] = {"phase": phase, "execution": 1, "chainExecution": job["spec"]["chain"]["execution"]}
        return self.settle()

    def annotate(self, annotations):
        self.manifest["metadata"]["annotations"] = annotations
        return self.settle()

    def restart(self, **options):
        return self.annotate({RESTART: str(next(self.versions)), RESTART_WITH: json.dumps(options)})


def test_it_runs_the_stored_job_with_the_entrys_parameters_the_defaults_and_the_schedules_zone():
    entry = LOAD | {"parameters": {"day": "$(params.today)"}}
    spec = {"jobs": [entry], "parameters": {"today": "31"}, "defaults": {"image": "chain", "python": "py"}}
    schedule = stored(1, image="own") | {"schedule": "0 1 * * *", "timeZone": "Europe/Berlin"}
    given = Cluster(spec, schedule).settle().job("load")["spec"]
    assert [given[key] for key in ("run", "image", "python", "timeZone")] == [
        "v1",
        "own",
        "py",
        "Europe/Berlin",
    ]
    assert given["parameters"] == {"day": "31", "mode": "full", "today": "31"}


def test_a_completed_chain_is_ready_until_its_own_spec_changes():
    cluster = Cluster({"jobs": [LOAD]}, stored(1)).settle().end("load")
    cluster.schedule = stored(2)
    assert cluster.settle().readiness == ("True", "Completed")
    cluster.manifest["spec"] = {"jobs": [LOAD, FIRST]}
    assert cluster.settle().readiness == ("False", "SpecChanged")


@pytest.mark.parametrize("size", [{}, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("later", [stored(2), None], ids=["edited", "deleted"])
def test_an_execution_keeps_the_job_as_it_was_when_it_began(size, later):
    cluster = Cluster({"jobs": [FIRST, LOAD]}, stored(1, **size)).settle()
    cluster.schedule, cluster.manifest["spec"] = later, {"jobs": [FIRST, LOAD | {"jobFrom": "other"}]}
    assert cluster.end("first").job("load")["spec"]["run"] == "v1"
    assert cluster.end("load").status.phase is Phase.COMPLETED


@pytest.mark.parametrize("size", [{}, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("writes", range(3))
def test_it_keeps_the_job_too_if_the_operator_dies_at_any_write(size, writes):
    cluster = Cluster({"jobs": [FIRST, LOAD]}, stored(1, **size))
    cluster.writes_left = writes
    with pytest.raises(DiedError):
        cluster.settle()
    expected, cluster.schedule = "v1" if cluster.status.start_time else "v2", stored(2, **size)
    assert cluster.settle().end("first").job("load")["spec"]["run"] == expected


@pytest.mark.parametrize("size", [{}, LARGE], ids=["small", "large"])
def test_a_restart_takes_the_job_as_it_is_then_and_can_name_its_parameters(size):
    cluster = Cluster({"jobs": [LOAD]}, stored(1, **size)).settle().end("load", "Failed")
    cluster.schedule = stored(2, **size)
    given = cluster.restart(parameters={"mode": "quick"}).job("load")["spec"]
    assert (given["run"], given["parameters"]["mode"], given["chain"]["execution"]) == ("v2", "quick", 2)
    assert cluster.end("load").readiness == ("True", "Completed")


def test_a_restart_is_refused_while_the_job_is_missing():
    cluster = Cluster({"jobs": [LOAD]}, stored(1)).settle().end("load", "Failed")
    cluster.schedule = None
    (refused,) = cluster.restart(parameters={"mode": "quick"}).status.requests.refused
    assert refused.message.endswith("Job load: `jobFrom` names the BatchSchedule load, which does not exist")
    assert cluster.status.execution == 1


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        (None, "which does not exist."),
        ({"job": {}}, "which is invalid."),
        ({"chain": {"jobs": [FIRST]}}, "which stores a chain and not a job."),
        (
            {"job": {"run": "app", "parameters": {"days": ""}}},
            "whose job has no parameter day; did you mean days?",
        ),
    ],
)
def test_a_missing_job_shows_at_once_and_nothing_begins_until_it_is_there(schedule, cause):
    cluster = Cluster({"jobs": [FIRST, LOAD | {"parameters": {"day": "31"}}]}, schedule).settle()
    assert (cluster.status.phase, cluster.status.reason, len(cluster.objects)) == (
        Phase.PENDING,
        Reason.WAITING,
        1,
    )
    assert cluster.status.message == f"Job load: `jobFrom` names the BatchSchedule load, {cause}"
    cluster.schedule = stored(1)
    assert cluster.settle().end("first").end("load").readiness == ("True", "Completed")


def test_a_chain_that_lacks_a_job_can_be_stopped_and_restarted():
    cluster = Cluster({"jobs": [LOAD]}, None).settle().annotate({STOP: "true"})
    assert cluster.status.phase is Phase.STOPPED
    cluster.schedule = stored(1)
    assert cluster.restart().end("load").status.phase is Phase.COMPLETED


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [({}, 600), ({"defaults": {"startTimeoutSeconds": 5}}, 5), ({"deadlineSeconds": 7}, 7)],
)
def test_it_fails_if_the_job_does_not_come(settings, seconds):
    chain = new_job({"jobs": [LOAD], **settings}, kind=CHAIN)
    waiting = decide(Observation(chain, chain.spec), START)
    status = decide(Observation(replace(chain, status=waiting.status), chain.spec), waiting.wake_at).status
    assert ((waiting.wake_at - START).seconds, status.phase) == (seconds, Phase.FAILED)
    assert (status.reason, "which does not exist" in status.message) == (Reason.START_FAILED, True)


def test_a_reference_that_the_stored_job_cannot_meet_fails_the_chain_before_anything_runs():
    report = {"name": "report", "job": {"run": "app", "args": ["$(jobs.load.mian.rows)"]}}
    cluster = Cluster({"jobs": [LOAD, report]}, stored(1)).settle()
    assert (cluster.status.reason, len(cluster.objects)) == (Reason.INVALID_SPEC, 1)
    assert "`jobFrom`, spec.jobs[1].job.args[0]: " in cluster.status.message


@pytest.mark.parametrize("options", [{}, {"parameters": {"mode": "quick"}}])
def test_a_restored_copy_that_found_nothing_can_be_restarted(options):
    chain = replace(new_job({"jobs": [LOAD]}, kind=CHAIN), annotations={INSTANCE: "job-0123abcd"})
    lost = restored_copies.not_found_status(chain, START)
    chain = replace(chain, status=lost, annotations={RESTART: "1", RESTART_WITH: json.dumps(options)})
    assert restored_copies.is_asked_to_run(chain, START)
    seen = Observation(chain, chain.spec, look_up_schedule=lambda _: spec_of(stored(1), SCHEDULE))
    assert [each.spec["run"] for each in decide(seen, START).launches] == ["v1"]


def test_a_restored_copy_of_a_completed_chain_is_ready_without_the_schedule():
    original = Resource.from_manifest(
        CHAIN, Cluster({"jobs": [LOAD]}, stored(1)).settle().end("load").manifest
    )
    chain = replace(original, uid="other", status=CHAIN.status(), annotations={INSTANCE: original.instance})
    status = restored_copies.restored_status(
        chain, FoundRun(saved=restored_copies.run_to_save(original)), START
    )
    assert [each.type for each in status.conditions if each.status == "True"] == ["Ready", "Finished"]


def test_an_entrys_parameter_that_the_chains_would_override_is_refused():
    def parsed(value):
        entry = {**LOAD, "parameters": {"day": value}}
        return spec_of({"parameters": {"day": "monday"}, "jobs": [entry]}, CHAIN).parsed

    assert "spec.jobs[0].parameters.day: would have no effect" in str(parsed("friday"))
    assert parsed("$(params.day)").parameters_for("load", {}, {}) == {"day": "monday"}
