"""A runner from before the store server writes its job's records itself, and goes on to other attempts."""

from dataclasses import replace

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.job.observing import StoreView, attempts_to_inspect
from tests.support.decisions import START, asked, begun, exited, pod_of, run_pass
from tests.support.scripted_run import job, step

A, B, C = (Attempt(name, 1, 1) for name in "abc")
ENDED = exited(0, message='{"version": 1}')


def old_pod(run, attempt=A, **state):
    return pod_of(run, attempt, server="", running_since=START, **state)


def done(*attempts):
    return {each: StoredAttempt(Record(each, START, START, completed())) for each in attempts}


def created(decision):
    return [task.attempt for task in decision.pods.create]


def test_while_an_old_pod_lives_nothing_is_read_fenced_or_started_and_then_its_steps_are_not_run_again():
    pod = old_pod(run := begun(job("a", "b", "c")))
    assert attempts_to_inspect(run, [pod], StoreView(), START) == {}
    run, decision = run_pass(run, pod, stored=done(A))
    assert [(each.name, each.phase) for each in run.status.steps] == [("a", Phase.RUNNING)]
    assert decision.pods.create == []
    assert decision.pods.offers is None
    assert decision.pods.delete == []
    assert decision.pods.readdress == []
    assert created(run_pass(run, replace(pod, exit=ENDED), stored=done(A, B))[1]) == [C]


def test_a_step_that_it_went_on_to_and_did_not_end_is_lost():
    pod = old_pod(run := begun(job("a", "b", "c")), exit=exited(137, message=""))
    cut_off = StoredAttempt(Record(B, START), fenced=True, checkpointed=True)
    run, decision = run_pass(run, pod, stored=done(A) | {B: cut_off})
    assert (run.status.reason, run.status.failed_step, decision.pods.create) == (Reason.LOST, "b", [])
    assert run.status.steps[1].checkpointed


def test_one_live_pod_holds_back_all_partitions_and_none_that_were_done_run_again():
    run = begun(job(step("p", partitions={"count": 6, "parallelism": 2})))
    parts = [Attempt("p", 1, 1, number) for number in range(6)]
    slow, quick = old_pod(run, parts[0]), old_pod(run, parts[1], exit=ENDED)
    run, decision = run_pass(run, slow, quick, stored=done(parts[1], parts[4]))
    assert decision.pods.create == []
    assert decision.pods.delete == []
    assert "before the upgrade" in run.status.message
    run, decision = run_pass(run, replace(slow, exit=ENDED), quick, stored=done(*parts[:3], *parts[4:]))
    assert (created(decision), run.status.steps[0].partitions.completed_indexes) == ([parts[3]], "0-2,4-5")


def test_after_a_stop_the_results_that_it_left_unseen_count_until_from_clears_them():
    pod = old_pod(run := begun(job("a", "b", "c")))
    run, decision = run_pass(asked(run, stop="true"), pod)
    assert decision.pods.stops == [(pod, "true")]
    run, _ = run_pass(run, replace(pod, exit=ENDED), stored=done(A, B))
    assert run.status.phase is Phase.STOPPED
    for options, since in (("{}", 1), ('{"from": "b"}', 2)):
        restarted, _ = run_pass(asked(run, restart="1", restart_with=options))
        (task,) = run_pass(asked(restarted))[1].pods.create
        # The store gives a runner the result of any attempt after these two, and nothing is run.
        assert (task.attempt, task.since, task.accounted) == (Attempt("b", 2, 1), since, [])


def test_an_old_pod_that_ended_before_it_began_makes_way_for_a_new_runner():
    run = begun(job("a", "b"))
    pod = pod_of(run, A, server="", over=True)
    run, decision = run_pass(run, pod)
    assert (decision.pods.delete, created(run_pass(run)[1])) == ([pod], [A])


def test_an_old_pod_that_a_finalizer_holds_is_not_waited_for_for_ever():
    pod = old_pod(run := begun(job("a", "b")), deleting=True, forced=True, deletion_deadline=START)
    assert [created(run_pass(run, pod, stored=done(A), after=seconds)[1]) for seconds in (59, 60)] == [
        [],
        [B],
    ]
