"""Where a reader of a run's joblogs begins, and where a follower goes."""

from batchline.flow.results import Phase
from batchline_operator.api.run_status import JobStatus
from batchline_operator.remote.joblog_places import LoggedAttempt, Stream, attempt_to_follow, attempt_to_open

RUNNING = JobStatus(phase=Phase.RUNNING)


def attempt(label, phase, last_time, line=1):
    """An attempt in a stream of its own step's or partition's. It is under way if it has no phase."""
    step, _, partition = label.partition(".")
    stream, number = Stream(1, None, label.replace(".", "/"), "joblog"), int(partition) if partition else None
    return LoggedAttempt(stream, step, number, line, line, phase, phase is not None, "0", str(last_time))


def test_a_follower_stays_with_a_running_flow_and_leaves_a_finished_one():
    done, early, late = attempt("a", "Completed", 9), attempt("b", None, 2), attempt("c", None, 3)
    assert attempt_to_follow([done, early, late], RUNNING, early.stream) is early
    assert attempt_to_follow([done, early, late], RUNNING, done.stream) is late


def test_a_follower_of_a_failed_run_ends_at_what_failed_it_and_not_at_a_handled_failure_or_finally():
    attempts = [attempt("a", "Failed", 1), attempt("b", "Failed", 2), attempt("tidy", "Completed", 3)]
    assert attempt_to_follow(attempts, JobStatus(phase=Phase.FAILED, failed_step="a"), None) is attempts[0]
    assert attempt_to_follow(attempts, JobStatus(phase=Phase.COMPLETED), None) is attempts[2]
    assert attempt_to_follow(attempts, None, None) is attempts[1]


def test_an_attempt_with_no_end_does_not_hold_the_follower_of_a_run_that_has_ended():
    lost, last = attempt("a", None, 1), attempt("b", "Completed", 2)
    assert attempt_to_follow([lost, last], JobStatus(phase=Phase.COMPLETED), lost.stream) is last


def test_a_step_opens_at_a_partition_that_failed_but_not_at_a_failure_that_a_retry_has_mended():
    mended = [
        attempt("pay.0", "Completed", 1),
        attempt("pay.1", "Failed", 2),
        attempt("pay.1", "Completed", 3, 9),
    ]
    failed = attempt("pay.2", "Failed", 2)
    assert attempt_to_open(mended, None, "pay", None) is mended[0]
    assert attempt_to_open(mended, None, "pay", 1) is mended[2]
    assert attempt_to_open([*mended, failed], None, "pay", None) is failed
    assert attempt_to_open(mended, None, "other", None) is None
