"""A stop, an eviction or a kill, and what the application made of it."""

import pytest

from batchline.protocol.stop import Stop
from tests.support import app, is_alive, message_ids, until
from tests.support.endings import DONE, crash

REQUESTED = ("Stopped", "Requested", None, "STOPPED")
KILLED = ("Stopped", "Killed", None, "STOPPED")


def step(*lines, **spec):
    prelude = "import batchline, os, signal, subprocess, sys, time\njob = batchline.context()\ndef main():\n"
    return app(prelude + "".join(f"    {line}\n" for line in lines), **spec)


POLL = ["print('up')", "while not job.stop_requested: time.sleep(0.01)"]
UNAWARE = ["print('up')", "while not os.path.exists(os.environ['BATCHLINE_STOP_FILE']): time.sleep(0.01)"]
HANDLER = ["signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))", "print('up')", "time.sleep(600)"]
SHELL = {"command": ["sh", "-c", "trap 'exit 0' TERM; echo up; sleep 600 & wait"]}

# name: (spec, outcome of a stop, outcome of an eviction, whether that resumes)
CASES = {
    "reads the flag": (step(*POLL, "job.exit_status = 'OK'"), REQUESTED, crash("Evicted"), False),
    "reads it and has committed": (step("job.commit(1)", *POLL), REQUESTED, crash("Evicted"), True),
    "reads it and then crashes": (step("job.commit(1)", *POLL, "1 / 0"), REQUESTED, crash("Evicted"), False),
    "handles SIGTERM and exits 0": (step("job.commit(1)", *HANDLER), REQUESTED, crash("Evicted"), False),
    "a command that exits 0": (SHELL, REQUESTED, crash("Evicted"), False),
    "ends without noticing": (step(*UNAWARE), DONE, DONE, False),
    "fails without noticing": (step(*UNAWARE, "return 8"), *[("Failed", "EndCode", 8, "8")] * 2, False),
    "ignores it": (
        step("job.commit(1)", "print('up')", "time.sleep(600)", stopGracePeriodSeconds=0),
        KILLED,
        crash("Evicted"),
        False,
    ),
}


@pytest.mark.parametrize(("spec", "stopped", "evicted", "resumes"), CASES.values(), ids=CASES)
def test_stop_and_eviction(start, spec, stopped, evicted, resumes):
    first = start(spec).wait_for_line("up").stop().wait()
    assert first.outcome == stopped
    assert not first.result.resumable
    second = start(spec, instance="other", joblog="other")
    second.folder = second.volume / "joblogs/other"
    assert second.wait_for_line("up").evict().wait().outcome == evicted
    assert second.result.resumable == resumes


def test_no_process_is_left_of_a_step_that_ignores_the_stop(start):
    script = "trap '' TERM; setsid sleep 600 & echo $!; echo $$; echo up; sleep 600"
    runner = (
        start({"command": ["sh", "-c", script], "stopGracePeriodSeconds": 1})
        .wait_for_line("up")
        .stop()
        .wait()
    )
    assert runner.outcome == KILLED
    assert [is_alive(pid) for pid in runner.lines[:2]] == [False, False]


def test_a_forced_stop_cuts_a_graceful_one_short(start):
    runner = start(step("print('up')", "time.sleep(600)")).wait_for_line("up").stop()
    until(lambda: "BLN1005I" in message_ids(runner.joblog), "the stop to arrive")
    assert runner.stop(Stop.FORCE).wait().outcome == KILLED


def test_a_handler_that_is_installed_after_the_stop_still_gets_it(start):
    assert start(step(*UNAWARE, *HANDLER)).wait_for_line("up").stop().wait().outcome == REQUESTED


def test_a_step_that_is_stopped_before_it_begins_does_not_run(start, tmp_path):
    runner = start({"command": ["touch", "ran"]}, files={"../runner/stop": b"true"}).stop().wait()
    assert runner.outcome == REQUESTED
    assert not (tmp_path / "ran").exists()


def test_the_runner_keeps_the_deadline_by_itself(run, tmp_path):
    assert run({"command": ["touch", "ran"]}, deadline=1.0).outcome == crash("Timeout")
    assert not (tmp_path / "ran").exists()
