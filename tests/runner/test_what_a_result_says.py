"""The exit status FAILED, and whether an evicted attempt came any further."""

import pytest

from tests.support import app, message_ids


@pytest.mark.parametrize(
    ("line", "end_code", "exit_status"),
    [
        ("return 'FAILED'", 1, "FAILED"),
        ("return 'Failed'", 1, "Failed"),
        (r"return 'FAILED\n'", 1, "FAILED\n"),
        ("return 'FAILED: no rates'", 1, "FAILED: no rates"),
        ("job.exit_status = 'FAILED'; return 4", 4, "FAILED"),
        ("job.after_step(lambda: setattr(job, 'exit_status', 'FAILED'))", 1, "FAILED"),
    ],
)
def test_the_exit_status_failed_is_a_failure_that_keeps_its_outputs(run, line, end_code, exit_status):
    code = f"import batchline\ndef main():\n job = batchline.context(); job.outputs['why'] = 'rates'; {line}"
    runner = run(app(code, successCodes=[0, 4]))
    assert runner.outcome == ("Failed", "EndCode", end_code, exit_status)
    assert runner.result.outputs == {"why": "rates"}
    assert "BLN3000E" in message_ids(runner.joblog)


def test_an_evicted_attempt_is_stalled_unless_it_has_committed_something_new(start):
    code = """
        import batchline, time

        def main():
            job = batchline.context()
            job.commit(min(job.attempt, 2))
            print("up", job.attempt)
            while not job.stop_requested:
                time.sleep(0.01)
    """
    results = [
        start(app(code), attempt=(1, n)).wait_for_line(f"up {n}").evict().wait().result for n in (1, 2, 3)
    ]
    assert [(each.resumable, each.stalled) for each in results] == [
        (True, False),
        (True, False),
        (True, True),
    ]
