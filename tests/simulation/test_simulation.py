from dataclasses import replace

import pytest

from batchline.flow import graphs
from batchline.flow.results import Reason
from batchline.volume import durable
from batchline_operator.control.job import evictions, observing, tasks
from batchline_operator.control.job.attempt_states import Ended
from batchline_operator.control.pods import termination
from batchline_operator.store import resuming
from batchline_operator.store.attempts import AttemptStore, OpenAttempt
from batchline_operator.store.fencing import Drafts
from batchline_operator.store.repository import Repository
from tests.simulation.history import History, play
from tests.support import outcome
from tests.support.scripted_run import label


def test_no_work_is_repeated_no_result_is_lost_no_fence_is_passed_no_failure_ends_green_and_every_job_ends():
    tally = play(range(500))
    assert len(tally) == 26, tally
    assert min(tally.values()) > 10, tally


def test_reusing_pods_changes_neither_what_runs_nor_any_result():
    def story(seed, reuse):
        history = History(seed, reuse=reuse, only=())
        history.play()
        status = history.status.to_json()
        steps = {step["name"]: (outcome(step), step.get("attempts")) for step in status.get("steps", [])}
        ran = sorted((label(run.task), run.task.attempt.rank) for run in history.audit.runs.values())
        return (outcome(status), steps, ran), history.tally["reuses"]

    pairs = [(story(seed, reuse=True), story(seed, reuse=False)) for seed in range(100)]
    assert [seed for seed, (one, other) in enumerate(pairs) if one[0] != other[0]] == []
    assert sum(one[1] for one, _ in pairs) > 30
    assert sum(other[1] for _, other in pairs) == 0


def breaking_the_fence(patch):
    """The server keeps an attempt open, and a write makes its drafts folder if that has gone."""
    honest, kept = AttemptStore.open, {}

    def open_for_good(store, key, runner):
        return kept.get((store, key)) or kept.setdefault((store, key), honest(store, key, runner))

    def write(drafts, path, data, draft="draft"):
        drafts.path.mkdir(exist_ok=True)
        durable.replace(path, data, drafts.path / draft)

    patch.setattr(AttemptStore, "open", open_for_good)
    patch.setattr(Drafts, "write", write)


def forgetting_a_lost_attempt(patch):
    honest = AttemptStore._fence

    def forget(store, key):
        honest(store, key)
        repository = Repository(store.volume, key)
        if (found := repository.find()) and not found[0].result:
            repository._path(key.attempt).unlink()

    patch.setattr(AttemptStore, "_fence", forget)


def resuming_without_the_checkpoint(patch):
    honest = resuming.assignment
    patch.setattr(resuming, "assignment", lambda *given: replace(honest(*given), checkpoint=None))


def taking_a_late_commit(patch):
    honest = OpenAttempt.commit
    patch.setattr(OpenAttempt, "commit", lambda attempt, _, checkpoint: honest(attempt, 0, checkpoint))


def trusting_any_report(patch):
    honest = observing.observe_attempt

    def trusting(attempt, work, pod, *rest):
        record = pod and termination.reported_record(pod, attempt)
        is_over = record and record.result
        return Ended(record.result, record.started) if is_over else honest(attempt, work, pod, *rest)

    patch.setattr(observing, "observe_attempt", trusting)


def overlooking_that_a_step_had_finished(patch):
    honest = termination.explain

    def explain(*given, **named):
        return (ending := honest(*given, **named)) and ending.with_changes(finished=False)

    patch.setattr(termination, "explain", explain)


def resuming_every_eviction(patch):
    honest = evictions.as_stopped_during_stop

    def resuming(*arguments):
        result = honest(*arguments)
        return replace(result, resumable=result.reason is Reason.EVICTED)

    patch.setattr(evictions, "as_stopped_during_stop", resuming)


def ignoring_unseen_results(patch):
    honest = tasks.TaskBuilder.task
    patch.setattr(tasks.TaskBuilder, "task", lambda *given: replace(honest(*given), accounted=[99, 99]))


def going_on_after_a_failure(patch):
    honest = graphs._effect_of
    patch.setattr(graphs, "_effect_of", lambda left: graphs._Effect.LETS_START if left else honest(left))


@pytest.mark.parametrize(
    ("bug", "faults", "finding"),
    [
        (breaking_the_fence, ["cut-off nodes"], "a fenced attempt changed the volume"),
        (forgetting_a_lost_attempt, ["vanished pods", "lost notices"], "an attempt started twice"),
        (resuming_without_the_checkpoint, ["evictions"], "an item was committed twice"),
        (taking_a_late_commit, ["spells of lost replies"], "an item was committed twice"),
        (trusting_any_report, ["garbled reports"], "a failure ended green|a result was lost"),
        (overlooking_that_a_step_had_finished, ["killed containers"], "finished work was repeated"),
        (going_on_after_a_failure, ["operator crashes"], "started before"),
        (resuming_every_eviction, ["evictions"], "work was repeated unasked"),
        (
            ignoring_unseen_results,
            ["lost notices", "forced stops"],
            "a result was lost, and its work repeated",
        ),
    ],
)
def test_it_catches_a_planted_bug(monkeypatch, bug, faults, finding):
    bug(monkeypatch)
    with pytest.raises(AssertionError, match=finding):
        play(range(2000), faults)
