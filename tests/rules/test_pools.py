"""How many runners a pool has, which of them go, and who gets the next one."""

import asyncio
import random
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from batchline.protocol import pools
from batchline.protocol.task import AttemptKey
from batchline_operator.api.kinds import POOL
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.pods.pod_spec import pool_settings_hash
from batchline_operator.control.pool.assignments import Assignments, Demand, rank_of
from batchline_operator.control.pool.decide import Observation, decide
from batchline_operator.control.pool.troubles import StartRecord, Trouble
from batchline_operator.kube.cache import Caches, Key
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.pool.reconciler import PoolReconciler
from tests.support.decisions import AWAY, MAIN, SETTINGS, START, exited, new_job, pool_pod, spec_of

ONE, TWO, THREE = (pool_pod(name) for name in ("1", "2", "3"))
OLD = pool_pod("old", settings="before")


def using(job, pod=None, wanted=0):
    return Demand(
        job,
        job,
        f"{job}-0",
        rank=(0, 0, job),
        attempts={MAIN: pod and pod.name},
        wanted={"p": wanted} if wanted else {},
    )


def assigned(idle=(), *demands):
    assignments = Assignments()
    assignments.runners = {pod.uid: None for pod in idle}
    for demand in demands:
        assignments.reserve(demand)
        assignments.confirm(demand.job, START)
    return assignments


def pass_over(spec, pods=(), assignments=None, after=0, **seen):
    pool = None if spec is None else replace(new_job(name="p", kind=POOL), spec=spec_of(spec, POOL))
    seen = {"store": StoreView(since=START)} | seen
    observed = Observation("p", pool, "now", pods, assignments or Assignments(), **seen)
    return decide(observed, START + timedelta(seconds=after))


def holding(decision):
    return {each.type: each.reason for each in decision.status.conditions if each.status == "True"}


def test_a_pool_starts_its_least_runners_and_is_ready_when_they_are_idle():
    spec = {"runners": {"min": 2}}
    assert (pass_over(spec).create, holding(pass_over(spec))) == (2, {"Reconciling": "Starting"})
    assert pass_over(spec, store=AWAY).create == 0
    up = pass_over(spec, [ONE, TWO], assigned([ONE, TWO]), after=10**6)
    assert (up.create, up.delete, up.wake_at, holding(up)) == (0, [], None, {"Ready": "Accepted"})


def test_it_grows_to_its_limit_and_shows_who_waits():
    assignments = assigned([], using("a", ONE), using("c", wanted=5), using("b", wanted=1))
    decision = pass_over({"runners": {"max": 4}}, [ONE, TWO], assignments)
    status = decision.status
    assert (decision.create, status.runners, status.busy, status.waiting_jobs) == (2, 2, 1, ["b", "c"])
    assert not decision.trouble.timed


def test_the_newest_runner_leaves_after_idle_seconds():
    seen = {"idleSeconds": 60}, [ONE, TWO], assigned([ONE, TWO])
    assert (pass_over(*seen).delete, (pass_over(*seen).wake_at - START).seconds) == ([], 60)
    assert pass_over(*seen, after=60).delete == [TWO]


@pytest.mark.parametrize("spec", [None, {"runners": {"min": 0, "max": 1}}, {"preload": "invalid"}])
def test_deleting_shrinking_or_breaking_a_pool_spares_the_runners_that_are_in_use(spec):
    assignments = assigned([THREE], using("a", ONE), using("b", TWO))
    assert pass_over(spec, [ONE, TWO, THREE], assignments).delete == [THREE]
    assert pass_over(spec, [ONE, TWO, THREE], assignments, knows_all_jobs=lambda: False).delete == []


def test_an_edit_replaces_a_runner_once_it_is_idle():
    busy = pass_over({}, [OLD], assigned([], using("a", OLD)))
    assert (busy.delete, busy.create) == ([], 1)
    assert pass_over({"runners": {"max": 1}}, [OLD], assigned([], using("a", OLD))).create == 0
    assert pass_over({}, [OLD], assigned([OLD])).delete == [OLD]


def test_only_an_edit_of_the_pods_or_an_upgrade_makes_runners_outdated():
    def of(spec, bundle="a"):
        return pool_settings_hash(spec_of(spec, POOL), SETTINGS, bundle)

    assert of({}) == of({"runners": {"max": 2}, "idleSeconds": 1})
    assert len({of({}), of({"preload": ["json"]}), of({"image": "x"}), of({}, "b")}) == 4


def test_a_runner_with_a_deleted_jobs_attempt_is_deleted_and_counts_as_that_jobs_until_it_ends():
    remembered, told_by_server = assigned([], using("a", ONE)), assigned()
    remembered.note_deleted("a")
    told_by_server.runners = {ONE.uid: AttemptKey("a-0", MAIN)}
    for assignments in (remembered, told_by_server):
        assert pass_over({}, [ONE], assignments).delete == [ONE]
        assert [(pod.job, pod.instance) for pod in assignments.at_work([ONE])] == [("a", "a-0")]
        assert assignments.at_work([replace(ONE, exit=exited(0))]) == []


def test_a_runner_that_took_an_attempt_that_the_status_gives_to_another_is_left_to_it():
    assignments = assigned([], using("a", TWO))
    assignments.runners = {ONE.uid: AttemptKey("a-0", MAIN)}
    assert pass_over({}, [ONE, TWO], assignments).delete == []


def test_an_ended_pod_is_kept_until_its_job_has_stored_what_it_says():
    ended, assignments = replace(ONE, exit=exited(137)), assigned([], using("a", ONE))
    assignments.reserve(using("a"))
    assert pass_over({}, [ended], assignments).delete == []
    assignments.confirm("a", START)
    assert pass_over({}, [ended], assignments).delete == [ended]


def test_a_failed_preload_stalls_the_pool_and_is_tried_again_one_runner_at_a_time():
    traceback = "Traceback (most recent call last):\nImportError: no x"
    broken, spec = replace(ONE, exit=exited(pools.PRELOAD_FAILED, message=traceback)), {"runners": {"min": 3}}
    stalled = pass_over(spec, [broken])
    assert (holding(stalled), stalled.status.traceback) == ({"Stalled": "PreloadFailed"}, traceback)
    assert (stalled.trouble.timed, stalled.create, stalled.delete) == (True, 0, [])
    assert [pass_over(spec, pods, after=30).create for pods in ([broken], [broken, TWO])] == [1, 0]
    mended = pass_over(spec, [broken, TWO], assigned([TWO]), after=30)
    assert (mended.delete, mended.create, mended.status.traceback) == ([broken], 2, "")


@pytest.mark.parametrize(
    ("seen", "condition", "timed"),
    [
        ({"pods": [replace(ONE, running_since=None, obstacle="ErrImagePull: no")]}, "Stalled", True),
        (
            {"pods": [replace(ONE, running_since=None, node=None, unschedulable="no room")]},
            "Reconciling",
            False,
        ),
        ({"pods": [ONE], "after": 20}, "Reconciling", True),
        ({"refusal": Refusal(403, "exceeded quota")}, "Reconciling", False),
        ({"refusal": Refusal(403, "violates PodSecurity")}, "Stalled", True),
    ],
)
def test_what_keeps_a_runner_from_starting_is_shown(seen, condition, timed):
    decision = pass_over({}, **seen)
    assert (list(holding(decision)), decision.trouble.timed, decision.create) == ([condition], timed, 0)
    assert decision.status.message


def test_a_routine_start_tells_the_jobs_nothing_and_a_hung_runner_is_replaced():
    unscheduled, creating = replace(ONE, running_since=None, node=None), replace(ONE, running_since=None)
    assert {pass_over({}, [pod], after=19).trouble for pod in (unscheduled, creating, ONE)} == {Trouble()}
    assert pass_over({}, [creating], after=20).trouble.timed
    assert [pass_over({}, [ONE], after=seconds).delete for seconds in (599, 600)] == [[], [ONE]]
    assert pass_over({}, [ONE], after=600, store=AWAY).delete == []
    assert pass_over({}, [TWO], starts=StartRecord().after([replace(ONE, deleting=True)], ())).trouble.timed


def test_runners_that_keep_being_evicted_before_they_are_up_stall_the_pool():
    starts, creates = StartRecord(), []
    for pod in (
        replace(each, over=True, evicted=True, obstacle="DiskPressure") for each in (ONE, TWO, THREE)
    ):
        starts = starts.after([pod], ())
        creates.append((decision := pass_over({}, [pod], starts=starts)).create)
    assert (creates, holding(decision)) == ([1, 1, 0], {"Stalled": "StartFailed"})
    assert "DiskPressure" in decision.status.message


def test_runners_that_were_up_are_replaced_at_once_however_many_are_killed():
    pods = [ONE, TWO, THREE]
    killed = [replace(pod, exit=exited(137, message="")) for pod in pods]
    starts = StartRecord().after(pods, [pod.uid for pod in pods]).after(killed, ())
    assert pass_over({}, killed, starts=starts).create == 1


def test_a_pass_over_a_missing_pool_does_not_wake_its_jobs_which_would_wake_it_again():
    woken, connections = [], SimpleNamespace(view=lambda *_: StoreView(since=START))
    informers = Informers(Caches(), SimpleNamespace(add=woken.append))
    informers.assignments["default"].reserve(using("a", wanted=1))
    reconciler = PoolReconciler(None, informers, None, connections, None, SETTINGS)
    assert asyncio.run(reconciler.reconcile(Key(POOL.name, "default", "p"))) is None
    assert woken == []


def test_a_refusal_is_the_same_on_each_try():
    first, second = (Refusal(403, f'pods "p-runner-{end}" is forbidden') for end in ("x2b9k", "7hq4z"))
    assert first.without_name("p-runner-") == second.without_name("p-runner-")


@pytest.mark.parametrize("seed", range(20))
def test_runners_go_by_priority_and_then_age_whichever_job_asks_first(seed):
    dice, assignments = random.Random(seed), assigned([ONE, TWO, THREE])
    jobs = [
        replace(new_job(name=f"j{n}"), created=START + timedelta(seconds=dice.randrange(9))) for n in range(8)
    ]
    priorities = {job.name: dice.randrange(3) for job in jobs}
    demands = [replace(using(job.name, wanted=1), rank=rank_of(job, priorities[job.name])) for job in jobs]
    for demand in demands:
        assignments.reserve(demand)
    for demand in dice.sample(demands, len(demands)):
        free = assignments.free([ONE, TWO, THREE], demand.job)
        if len(free) > assignments.wanted_before("p", demand.rank):
            assignments.reserve(replace(using(demand.job, free[0]), rank=demand.rank))
    first = sorted(jobs, key=lambda job: (-priorities[job.name], job.created, job.name))[:3]
    assert {user.job for user in assignments.users([ONE, TWO, THREE]).values()} == {job.name for job in first}
