"""What `list`, `status`, `doctor`, the console and the metrics show of pools, from given objects."""

import asyncio
import re
from types import SimpleNamespace

import click
import pytest

from batchline_operator.cli import listing, status
from batchline_operator.cli.commands.looking import list_command
from batchline_operator.cli.main import batchline
from batchline_operator.console import run_view
from batchline_operator.kube.cache import Caches
from batchline_operator.kube.client import ApiError
from batchline_operator.kube.metrics import StateCollector
from batchline_operator.remote import health_checks, outline
from batchline_operator.remote.session import resource_of
from tests.support import manifest
from tests.support.invalid import RUN, jobs, steps

TIME = "2026-12-31T00:00:00Z"


def stored(kind, name, spec, generation=1, **status):
    facts = {"namespace": "a", "uid": name, "resourceVersion": "1", "creationTimestamp": TIME}
    metadata = {"name": name, "generation": generation, **facts}
    return manifest(spec, name, f"Batch{kind}") | {"metadata": metadata, "status": status}


def holding(kind, reason, message=""):
    condition = {"type": kind, "status": "True", "reason": reason, "message": message}
    return {
        "observedGeneration": 1,
        "conditions": [condition | {"lastTransitionTime": TIME, "observedGeneration": 1}],
    }


FULL = stored(
    "Pool",
    "full",
    {"runners": {"max": 3}},
    runners=3,
    busy=2,
    waiting=25,
    waitingJobs=["z", "y"],
    **holding("Ready", "Ready"),
)
BROKEN = stored(
    "Pool",
    "broken",
    {"runners": {"min": 2, "max": 2}},
    message="It cannot import \x1b[2Jpandas.",
    traceback="Traceback (most recent call last):\nImportError: \x1b[2J\n",
    **holding("Stalled", "PreloadFailed"),
)


class Client:
    """An API server that has these objects, and answers for pools with the error `code` if one is given."""

    def __init__(self, *manifests, code=None):
        self.manifests, self.code = manifests, code

    async def request(self, method, path, query=None):
        if self.code and path.endswith("batchpools"):
            raise ApiError(self.code, "no")
        return {"metadata": {"labels": {}}}

    async def pages(self, collection, namespace, **query):
        await self.request("GET", collection.plural)
        yield {
            "items": [
                each for each in self.manifests if collection.plural.startswith(each["kind"].lower()[:-1])
            ]
        }


def session(*manifests, code=None):
    return SimpleNamespace(client=Client(*manifests, code=code), namespace="a")


def cells(text):
    return [re.split("  +", line) for line in click.unstyle(text).splitlines()]


def listed(session, capsys, *words):
    asyncio.run(listing.list_.__wrapped__(session, **list_command.make_context("list", [*words]).params))
    return cells(capsys.readouterr().out)


def test_list_shows_each_pools_state_and_numbers(capsys):
    edited = stored("Pool", "edited", {}, generation=2, idle=1, runners=1, **holding("Ready", "Ready"))
    invalid = stored("Pool", "invalid", {"preload": ["a b"]}, **holding("Stalled", "InvalidSpec"))
    assert listed(session(FULL, BROKEN, edited, invalid, stored("Pool", "new", {})), capsys) == [
        ["NAME", "STATE", "SIZE", "RUNNERS", "BUSY", "IDLE", "WAITING"],
        ["pool/broken", "PreloadFailed", "2", "0", "0", "0", "0"],
        ["pool/edited", "Starting", "1 to 8", "1", "0", "1", "0"],
        ["pool/full", "Ready", "1 to 3", "3", "2", "0", "25"],
        ["pool/invalid", "InvalidSpec", "0", "0", "0", "0"],
        ["pool/new", "Starting", "1 to 8", "0", "0", "0", "0"],
    ]


@pytest.mark.parametrize("code", [403, 404])
def test_one_who_cannot_list_pools_still_sees_the_rest(capsys, code):
    limited = session(FULL, stored("Queue", "line", {}), code=code)
    assert [row[0] for row in listed(limited, capsys)] == ["NAME", "queue/line"]
    with pytest.raises(ApiError):
        listed(limited, capsys, "pools")


def page(found):
    with click.Context(batchline):
        return asyncio.run(status._render(session(), found))


def test_status_shows_who_waits_in_order_and_the_traceback_as_text():
    assert cells(page(FULL))[3:] == [["POSITION", "JOB"], ["1", "z"], ["2", "y"], ["and 23 more"]]
    assert click.unstyle(page(BROKEN)).splitlines()[2:] == [
        "It cannot import \\x1b[2Jpandas.",
        "",
        "Traceback (most recent call last):",
        "ImportError: \\x1b[2J",
    ]


def test_a_job_shows_the_pool_of_each_step_unless_its_spec_has_been_edited_since():
    spec = steps({}, {"pool": ""}, {"pool": "other"}, pool="full")
    job = stored("Job", "job", spec)
    assert cells(page(job))[-3:] == [
        ["a", "-", "in the pool full"],
        ["b", "-"],
        ["c", "-", "in the pool other"],
    ]
    assert run_view.run_page(outline.build_outline(resource_of(job), {}), {})["pools"] == ["full", "other"]
    assert "pool" not in page(stored("Job", "job", spec, workHash="earlier"))


def examined(check, *manifests):
    finding = asyncio.run(getattr(health_checks._Checks(session(*manifests)), check)())
    return finding.verdict.value, finding.text


def test_the_doctor_reports_a_stalled_pool_and_one_that_something_active_names_in_vain():
    gone = {**RUN, "pool": "gone"}
    ended = stored("Job", "ended", gone, phase="Failed", endCode=1, exitStatus="FAILED", completionTime=TIME)
    assert examined("pools", FULL, ended, stored("Job", "job", {**RUN, "pool": "full"})) == (
        "ok",
        "full is Ready.",
    )
    assert examined("pools", FULL, BROKEN) == (
        "problem",
        "broken is PreloadFailed: It cannot import \x1b[2Jpandas.",
    )
    assert examined("pools", stored("Pool", "slow", {}, message="No node has room."))[0] == "warning"
    users = [
        stored("Job", "j", gone),
        stored("Chain", "c", jobs({}, defaults={"pool": "gone"})),
        stored("Schedule", "s", {"job": gone}),
    ]
    assert examined("pools", *users) == (
        "problem",
        "gone does not exist, and is named by job/j, chain/c, schedule/s.",
    )


def test_the_doctor_finds_a_network_policy_that_lets_in_only_the_pods_of_jobs():
    of_jobs = {"podSelector": {"matchExpressions": [{"key": "batchline.dev/job", "operator": "Exists"}]}}
    policy = {"kind": "NetworkPolicy", "spec": {"policyTypes": ["Ingress"], "ingress": [{"from": [of_jobs]}]}}
    assert examined("network", policy)[0] == "ok"
    assert examined("network", policy, FULL) == (
        "problem",
        "NetworkPolicies keep the runners of the pool full from the store server (ingress).",
    )


def test_the_metrics_have_each_pools_numbers():
    caches = Caches()
    for each in (FULL, BROKEN):
        caches.pools.put(resource_of(each))
    found = {
        (sample.labels["pool"], sample.name.removeprefix("batchline_pool_")): sample.value
        for gauge in StateCollector(caches, {}, "", lambda: True).collect()
        for sample in gauge.samples
        if "pool" in sample.labels and sample.value
    }
    assert found == {
        ("full", "runners"): 3,
        ("full", "busy"): 2,
        ("full", "waiting"): 25,
        ("broken", "stalled"): 1,
    }
