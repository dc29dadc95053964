import os
import signal

import pytest

from tests.support import app, message_ids, until
from tests.support.endings import DONE, crash

COUNTER = """
    import batchline, os
    job = batchline.context()
    def main():
        print(job.checkpoint, dict(job.outputs))
        job.outputs[f"attempt{job.attempt}"] = "seen"
        job.commit((job.checkpoint or 0) + 1)
        os.kill(os.getpid(), 9)
"""


def test_a_checkpoint_and_the_outputs_survive_a_kill_until_they_are_cleared(run):
    spec = app(COUNTER, parameters={"month": "11"})
    assert run(spec).result.checkpointed
    second = run(app(COUNTER, parameters={"month": "12"}), attempt=(1, 2))
    assert second.lines == ["None {}", "1 {'attempt1': 'seen'}"]
    assert {"BLN1004I", "BLN2008W"} <= set(message_ids(second.joblog))
    assert run(spec, attempt=(2, 1), since=2).lines[-1] == "None {}"


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b'"value": 1', b'"value": 7'), None],
    ids=["empty", "cut", "altered", "missing"],
)
def test_a_damaged_checkpoint_is_a_clear_failure(run, damage):
    (path,) = run(app(COUNTER)).volume.glob("state/*/steps/main/checkpoint.*")
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    again = run(app(COUNTER), attempt=(2, 1))
    assert again.outcome == crash("StartFailed")
    assert again.lines == ["None {}"]
    assert '{"from": "main"}' in again.result.message


def test_a_new_volume_is_no_reason_to_start_from_zero(run):
    assert run(app(COUNTER), attempt=(2, 1), has_checkpoint=True).outcome == crash("StartFailed")


def test_a_result_that_the_status_never_got_is_not_worked_for_again(run):
    spec = app("def main(): print('ran'); return 4")
    run(spec)
    unseen = run(spec, attempt=(2, 1))
    assert unseen.outcome == ("Failed", "EndCode", 4, "4")
    assert unseen.lines == ["ran"]
    assert run(spec, attempt=(3, 1), accounted=[2, 1]).lines == ["ran", "ran"]


def test_an_old_attempt_can_commit_nothing_more_and_ends_itself(start, run):
    code = """
        import batchline, time
        job = batchline.context()
        def main():
            if job.attempt == 2:
                return job.commit("new")
            job.commit("old")
            print("up")
            while True:
                try:
                    job.commit("old")
                except BaseException:
                    time.sleep(0.01)
    """
    old = start(app(code)).wait_for_line("up")
    assert run(app(code), attempt=(1, 2)).outcome == DONE
    assert old.wait().outcome == crash("Lost")
    assert '"value": "new"' in next(old.volume.glob("state/*/steps/main/checkpoint.1.json")).read_text()


def test_an_attempt_that_begins_after_a_later_one_runs_nothing(run):
    spec = {"command": ["echo", "ran"]}
    run(spec, attempt=(1, 2))
    late = run(spec)
    assert late.outcome == crash("Lost")
    assert late.lines == ["ran"]


def test_a_commit_that_cannot_be_written_stops_the_step_even_if_it_is_swallowed(start, run):
    code = """
        import batchline, os, time
        job = batchline.context()
        def main():
            if job.execution == 2:
                return job.checkpoint
            job.commit("intact")
            print("committed")
            while not os.path.exists("go"):
                time.sleep(0.01)
            try:
                job.commit("lost")
            except BaseException:
                pass
    """
    runner = start(app(code)).wait_for_line("committed")
    (next(runner.volume.glob("state/*/steps/main/*.drafts/commit.*")) / "checkpoint.json").symlink_to(
        "/dev/full"
    )
    os.mknod("go")
    assert runner.wait().outcome == ("Stopped", "SystemError", None, "STOPPED")
    assert run(app(code), attempt=(2, 1)).result.exit_status == "intact"


def test_threads_and_a_signal_handler_may_commit_at_once(run):
    code = """
        import batchline, signal
        from concurrent.futures import ThreadPoolExecutor
        job = batchline.context()
        def main():
            signal.signal(signal.SIGALRM, lambda *_: (job.commit("handler"), signal.setitimer(0, 0.002)))
            signal.setitimer(0, 0.002)
            with ThreadPoolExecutor(3) as pool:
                pool.map(job.commit, range(30))
                for number in range(30):
                    job.commit("x" * 300_000)
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
    """
    assert run(app(code)).outcome == DONE


def test_a_step_does_not_outlive_a_runner_that_is_killed(start):
    runner = start({"command": ["sh", "-c", "echo $$; exec sleep 600"]})
    (pid,) = until(lambda: runner.lines, "the step to print")
    runner.process.send_signal(signal.SIGKILL)
    until(lambda: not os.path.exists(f"/proc/{pid}/cwd"), "the step to end")
