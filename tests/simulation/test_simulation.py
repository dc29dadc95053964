from dataclasses import replace

import pytest

from batchline.flow.results import Reason
from batchline.protocol import report
from batchline_operator.control.job import attempts, decide, tasks
from batchline_operator.control.job.sightings import Ended
from batchline_operator.control.pods import endings
from tests.simulation.history import History, play
from tests.support import outcome


def test_no_attempt_starts_twice_no_result_is_lost_no_failure_ends_green_and_every_job_ends():
    tally = play(range(1000))
    assert (len(tally), min(tally.values()) > 10) == (13, True), tally


def test_reusing_pods_changes_neither_what_runs_nor_any_result():
    def story(seed, reuse):
        history = History(seed, reuse=reuse, calm=True)
        history.play()
        status = history.status.to_json()
        steps = {step["name"]: (outcome(step), step.get("attempts")) for step in status.get("steps", [])}
        ran = sorted((work.label, work.task.attempt.rank) for work in history.nodes.work)
        return (outcome(status), steps, ran), history.nodes.went_on

    pairs = [(story(seed, reuse=True), story(seed, reuse=False)) for seed in range(300)]
    assert [seed for seed, (one, other) in enumerate(pairs) if one[0] != other[0]] == []
    assert (sum(one[1] for one, _ in pairs) > 50, sum(other[1] for _, other in pairs)) == (True, 0)


def trusting_any_report(patch):
    honest = endings._ended

    def trusting(pod, exit):
        record = (trail := report.decode(exit.message)) and trail.records[-1]
        return (
            Ended(record.result, record.started, record.ended)
            if record and record.result
            else honest(pod, exit)
        )

    patch.setattr(endings, "_ended", trusting)


def charging_a_kill_to_the_first_step(patch):
    honest = decide.trace

    def untraced(pod, *rest):
        return honest(replace(pod, stretch=False) if pod.exit and pod.exit.code == 137 else pod, *rest)

    patch.setattr(decide, "trace", untraced)


def resuming_every_eviction(patch):
    honest = attempts._in_context

    def resuming(*arguments):
        result = honest(*arguments)
        return replace(result, resumable=result.reason is Reason.EVICTED)

    patch.setattr(attempts, "_in_context", resuming)


def ignoring_unseen_results(patch):
    honest = tasks.Briefing.task
    patch.setattr(tasks.Briefing, "task", lambda *given: replace(honest(*given), accounted=[99, 99]))


def running_a_vanished_pods_attempt_again(patch):
    honest = tasks.Briefing.task
    patch.setattr(tasks.Briefing, "task", lambda *given: replace(honest(*given), recover_only=False))


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (trusting_any_report, "a failure ended green|a result was lost"),
        (running_a_vanished_pods_attempt_again, "an attempt started twice"),
        (charging_a_kill_to_the_first_step, "a kill was charged|a result was lost"),
        (resuming_every_eviction, "work was repeated unasked"),
        (ignoring_unseen_results, "a result was lost, and its work repeated"),
    ],
)
def test_it_catches_a_planted_bug(monkeypatch, bug, finding):
    bug(monkeypatch)
    with pytest.raises(AssertionError, match=finding):
        play(range(20_000))
