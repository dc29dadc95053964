"""When a namespace has its joblog server, and what that may remove."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control.joblogs.objects import Claim, Server
from batchline_operator.control.joblogs.presence import Observation, decide
from batchline_operator.control.joblogs.removals import Census, fullness
from batchline_operator.control.resource import Owner
from tests.support.decisions import START, new_job, pod_of

CLAIM, SERVER = Claim("default", "claim"), Server("default", "server", "", START, node="node1", running=True)
AT_WORK, NEW = pod_of(new_job(), node="node1"), pod_of(new_job())
APART = pod_of(new_job(), unschedulable="1 node(s) didn't match pod affinity rules")


def action(seen, after=60):
    decision = decide(seen, START + timedelta(seconds=after))
    return "create" if decision.create else "delete" if decision.delete else None


@pytest.mark.parametrize(
    ("seen", "expected"),
    [
        (Observation(CLAIM, None), "create"),
        (Observation(CLAIM, SERVER), None),
        (Observation(replace(CLAIM, bound=False), None), None),
        (Observation(replace(CLAIM, deleting=True), SERVER), "delete"),
        (Observation(CLAIM, SERVER, recipe="upgraded"), "delete"),
        (Observation(CLAIM, replace(SERVER, unready_since=START)), "delete"),
        (Observation(CLAIM, replace(SERVER, over=True)), "delete"),
        (Observation(CLAIM, None, runners=[NEW]), None),
        (Observation(CLAIM, None, runners=[NEW, AT_WORK]), "create"),
        (Observation(CLAIM, SERVER, runners=[APART]), "delete"),
        (Observation(CLAIM, SERVER, runners=[APART, AT_WORK]), None),
        (Observation(CLAIM, SERVER, short_of_quota=["job"]), "delete"),
        (Observation(CLAIM, None, runners=[AT_WORK], short_of_quota=["job"]), None),
    ],
)
def test_it_is_there_unless_it_would_be_in_the_way(seen, expected):
    assert action(seen) == expected


def test_it_comes_back_if_making_way_did_not_help_and_tries_again_later():
    seen = Observation(CLAIM, SERVER, short_of_quota=["too large"])
    seen = replace(seen, yielded=decide(seen, START).yielded)
    assert [action(replace(seen, server=None), after) for after in (1, 60)] == [None, "create"]
    assert [action(seen), action(replace(seen, short_of_quota=["too large", "another"]))] == [None, "delete"]
    assert action(seen, after=(decide(seen, START).wake_at - START).total_seconds()) == "delete"


def test_one_that_never_starts_on_its_node_is_replaced():
    seen = Observation(CLAIM, replace(SERVER, starting=True, running=False))
    assert [action(seen, after) for after in (119, 120)] == [None, "delete"]
    assert decide(seen, START).wake_at == START + timedelta(seconds=120)


def test_it_leaves_freed_quota_to_the_jobs_that_wait_but_not_for_ever():
    seen = Observation(CLAIM, None, short_of_quota=["next"])
    decision = decide(seen, START)
    assert (decision.create, decision.delete) == (False, False)
    assert decide(replace(seen, yielded=decision.yielded), decision.wake_at).create


def run(name, phase, kind=JOB, owner=None):
    made = new_job(name=name, uid=f"{name:0<8}", kind=kind)
    return replace(made, status=made.status.but(phase=phase), owner=owner)


def test_records_go_only_when_their_job_its_chain_and_its_pods_have():
    instances = {
        "gone-00000000": "gone-00000000",
        "a-a0000000": "a-a0000000",
        "b-00000000": "c-c0000000",
        "d-0": "d-0",
        "a-01d00000": "a-01d00000",
    }
    census = Census([run("a", Phase.FAILED), run("c", Phase.FAILED, kind=CHAIN)], ["state/d-0"])
    assert census.orphans(instances) == ["gone-00000000", "a-01d00000"]


def test_no_joblog_of_an_active_job_or_chain_is_purged():
    runs = [run("a", Phase.RUNNING), run("b", Phase.FAILED), run("c", Phase.RUNNING, kind=CHAIN)]
    runs.append(run("d", Phase.COMPLETED, owner=Owner("c", "c0000000", "d")))
    joblogs = {name: f"app/2026-12-31/instance.{name}-{name}0000000/execution.1" for name in "abdef"}
    assert Census(runs, [f"joblogs/{joblogs['e']}"]).in_use(joblogs.values()) == [
        joblogs[name] for name in "ade"
    ]


@pytest.mark.parametrize(("used", "inodes", "word"), [(89, 0, None), (90, 0, "space"), (1, 95, "inodes")])
def test_nine_tenths_is_nearly_full(used, inodes, word):
    warning = fullness(
        {"usedBytes": used, "bytes": 100, "usedInodes": inodes, "inodes": 100 if inodes else 0}
    )
    assert word in warning if word else warning is None
