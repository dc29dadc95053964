"""What a kill for memory means. The cluster's tests show real ones."""

import pytest

from batchline.flow.results import Reason, completed, ended_with, failed
from batchline.runner.memory import MemoryWatch
from batchline.runner.step_result import StepFacts, decide_result


@pytest.mark.parametrize(
    ("told", "exit_code", "reason"),
    [
        (None, -9, Reason.OOM_KILLED),
        (None, 0, Reason.OOM_KILLED),
        (None, 137, Reason.OOM_KILLED),
        (failed(Reason.EXCEPTION, "BrokenProcessPool"), 0, Reason.OOM_KILLED),
        (completed(), -9, Reason.OOM_KILLED),
        (completed(), 0, None),
        (ended_with(8, [0]), 0, Reason.END_CODE),
    ],
)
def test_only_a_function_that_returned_has_handled_it(told, exit_code, reason):
    result = decide_result(StepFacts(told, exit_code, memory_kills=1), [0])
    assert result.reason is reason
    assert "memory" in result.message


def test_survivors_are_left_alone_until_they_sit_idle():
    kills = iter([3, 3, 4])
    watch = MemoryWatch(lambda: next(kills))
    assert not watch.has_new_kill()
    assert not any(watch.has_stalled(now, lambda: 0) for now in (0, 100))
    assert watch.has_new_kill()
    samples = [(100, 1.0), (120, 6.0), (139, 6.0), (140, 6.1)]
    assert [watch.has_stalled(now, lambda cpu=cpu: cpu) for now, cpu in samples] == [
        False,
        False,
        False,
        True,
    ]
