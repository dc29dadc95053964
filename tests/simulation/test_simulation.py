import json
from dataclasses import replace

import pytest

from batchline.flow.attempts import Record
from batchline.flow.results import Reason
from batchline_operator.control.job import attempts, execution
from batchline_operator.control.job.sightings import Ended
from batchline_operator.control.pods import endings
from tests.simulation.history import play


def test_no_attempt_starts_twice_no_result_is_lost_no_failure_ends_green_and_every_job_ends():
    tally = play(range(1000))
    assert (len(tally), min(tally.values()) > 10) == (11, True), tally


def trusting_any_report(patch):
    honest = endings._ended

    def trusting(pod, exit):
        if exit.message.startswith("{"):
            record = Record.from_json(json.loads(exit.message)["records"][0])
            return Ended(record.result, record.started, record.ended)
        return honest(pod, exit)

    patch.setattr(endings, "_ended", trusting)


def resuming_every_eviction(patch):
    honest = attempts._in_context

    def resuming(*arguments):
        result = honest(*arguments)
        return replace(result, resumable=result.reason is Reason.EVICTED)

    patch.setattr(attempts, "_in_context", resuming)


def ignoring_unseen_results(patch):
    honest = execution._Execution._task
    patch.setattr(execution._Execution, "_task", lambda *given: replace(honest(*given), accounted=[99, 99]))


def running_a_vanished_pods_attempt_again(patch):
    honest = execution._Execution._task
    patch.setattr(execution._Execution, "_task", lambda *given: replace(honest(*given), recover_only=False))


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (trusting_any_report, "a failure ended green|a result was lost"),
        (running_a_vanished_pods_attempt_again, "an attempt started twice"),
        (resuming_every_eviction, "work was repeated unasked"),
        (ignoring_unseen_results, "a result was lost, and its work repeated"),
    ],
)
def test_it_catches_a_planted_bug(monkeypatch, bug, finding):
    bug(monkeypatch)
    with pytest.raises(AssertionError, match=finding):
        play(range(20_000))
