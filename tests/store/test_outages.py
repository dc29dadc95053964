"""Real runners whose server is away, is leaving, or has a full volume."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from batchline.protocol import report
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.stop import Stop
from batchline_operator.server.__main__ import DRAIN_SECONDS
from batchline_operator.store.files.publishing import locked_work_folder
from tests.store.steps import Gated, Pod, at_work
from tests.support import app, until
from tests.support.store_server import StoreServer, task_for

WHOLE = ["from 0", "committing 1", "committed 1", "committing 2", "committed 2"]


def kind(result):
    return result.phase.value, result.reason and result.reason.value


def reported(step):
    found = report.decode(RunnerPaths(step.runner.folder).report.read_bytes())
    return found and found.record and found.record.result


def test_a_commit_waits_for_the_server_and_goes_on(server):
    step = Gated(server).let(1).wait_for_joblog("committed 1")
    server.kill()
    step.let(2, "end").wait_for("committing 2")
    with pytest.raises(subprocess.TimeoutExpired):
        step.process.wait(1)
    assert "committed 2" not in step.output
    server.start()
    assert kind(step.result()) == ("Completed", None)
    assert step.lines == WHOLE


def test_after_too_long_the_step_is_stopped_and_the_next_attempt_resumes(server):
    step = Gated(server, outage_seconds=1).let(1).wait_for_joblog("committed 1")
    server.kill()
    assert step.let(2).process.wait(120) == report.NOT_RECORDED
    server.start()
    result = step.result()
    assert kind(result) == ("Stopped", "SystemError")
    assert "has been away" in result.message
    again = Gated(server, attempt=(2, 1)).let(2, "end")
    assert (kind(again.result()), again.lines[-3:]) == (("Completed", None), ["from 1", *WHOLE[3:]])


@pytest.mark.parametrize("how", [Stop.GRACEFUL, Stop.FORCE])
def test_a_stop_reaches_a_step_whose_commit_waits(server, how):
    step = Gated(server, grace_seconds=1)
    server.kill()
    step.let(1).wait_for("committing 1").runner.stop(how)
    step.process.wait(120)
    assert reported(step).phase.value == "Stopped"
    server.start()
    assert step.result().phase.value == "Stopped"
    assert "committed 1" not in step.output


def test_a_finished_step_waits_without_limit_even_through_a_stop(server):
    step = Gated(server, 0, outage_seconds=1, grace_seconds=1)
    server.kill()
    until(lambda: reported(step.let("end")), "the step to end")
    step.runner.stop(Stop.GRACEFUL)
    with pytest.raises(subprocess.TimeoutExpired):
        step.process.wait(4)
    server.start()
    assert kind(step.result()) == ("Completed", None)


def test_if_a_finished_steps_pod_goes_first_its_report_says_that_it_had_finished(server):
    step = Gated(server, 0)
    server.kill()
    until(lambda: reported(step.let("end")), "the step to end")
    step.process.kill()
    server.start()
    result = step.result()
    assert (kind(reported(step)), kind(result)) == (("Completed", None), ("Failed", "Lost"))
    assert "finished" in result.message


def test_a_draining_server_serves_a_leaving_runner_begins_nothing_and_exits(server):
    step = Gated(server).let(1).wait_for_joblog("committed 1")
    newcomer = Pod(server, "new", task_for({"run": "app"}, "other"))
    server.process.terminate()
    newcomer.take()  # It is held for a second, in which the signal arrives.
    server.offer("new", newcomer.task)
    assert (newcomer.take(), server.inspect(newcomer.task).record) == (None, None)
    step.process.terminate()
    assert step.process.wait(120) == report.REPORTED_FAILURE
    server.process.join(120)
    assert (server.process.exitcode, server.errors) == (0, "")
    result = server.start().inspect(step.task).result
    assert result.reason.value == "Evicted"
    assert result.resumable
    assert "BLN1003I" in server.joblog(step.task)


def test_a_draining_server_does_not_wait_for_a_runner_that_stays(server):
    step = Gated(server).let(1).wait_for_joblog("committed 1")
    os.kill(server.process.pid, signal.SIGTERM)
    server.process.join(120)
    assert server.process.exitcode == 0
    server.start()
    assert (kind(step.let(2, "end").result()), step.lines) == (("Completed", None), WHOLE)


@pytest.fixture
def small_volume(tmp_path):
    (volume := tmp_path / "volume").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", volume]).returncode:
        pytest.xfail("needs the right to mount a tmpfs")
    yield volume
    subprocess.run(["umount", "--lazy", volume], check=True)


def fill(volume):
    with suppress(OSError), (volume / "ballast").open("ab", 0) as ballast:
        while True:
            ballast.write(bytes(4096))
    return volume / "ballast"


def test_on_a_full_volume_a_commit_stops_its_step_and_a_result_still_fits(small_volume, server):
    committing, ending = Gated(server).let(1).wait_for_joblog("committed 1"), Gated(server, 0, name="other")
    ballast = fill(small_volume)
    result = committing.let(2).result()
    assert kind(result) == ("Stopped", "SystemError")
    assert "full" in result.message
    assert kind(ending.let("end").result()) == ("Completed", None)

    fill(small_volume)  # Those results gave back the room that was kept for them.
    refused = Pod(server, "new", task_for({"run": "app"}, "third"))
    server.offer("new", refused.task)
    assert (refused.take(), kind(server.inspect(refused.task).failure)) == (None, ("Stopped", "SystemError"))

    ballast.unlink()
    again = Gated(server, attempt=(2, 1)).let(2, "end")
    assert (kind(again.result()), again.lines[-3:]) == (("Completed", None), ["from 1", *WHOLE[3:]])


FILLER = """
    import os, batchline
    from batchline.runner import progress_client
    progress_client.FREE_SECONDS = 600
    job = batchline.context()
    def convert(number):
        if number == 1000:  # The later chunks wait for a publish, and do not fit the volume.
            progress_client.FREE_SECONDS = progress_client.PUBLISHING_SHARE = 0
        if number == 20_000:
            {ending}
        return "x" * 97
    def main():
        batchline.process(range(30_000), convert, batchline.JsonLinesWriter(job.work_dir / "out"), size=500)
"""


@pytest.mark.parametrize("ending", ["pass", "raise ValueError", "os.kill(os.getpid(), 9)"])
def test_chunks_that_a_full_volume_refuses_do_not_count_as_committed(
    small_volume, server, monkeypatch, ending
):
    (node := server.folder / "node").mkdir()  # A local run would keep its copy on the volume.
    monkeypatch.setattr("batchline_operator.local.runner_process._new_copy", lambda *_: node)
    task = task_for(app(FILLER.format(ending=ending)) | {"workDirMode": "Copied"})
    server.run(task).process.wait()
    items = server.inspect(task).record.result.items
    assert (items.written, items.committed) == (1000, 1000)
    assert items.read >= 20_000
    assert "written 1000, filtered 0, skipped 0, committed 1000" in server.joblog(task)


def test_a_server_that_begins_on_a_full_volume_serves_readers_until_there_is_room(small_volume, tmp_path):
    ballast = fill(small_volume)
    with StoreServer(tmp_path) as server:
        assert "No space left" in server.identity["trouble"]
        assert server.json("executions") == []
        ballast.unlink()
        until(lambda: "certificate" in server.operator("changes", server="", version=0)["identity"], "a key")
        server.kill()
        assert at_work(server.start()).assignment
        assert [path.name for path in (small_volume / "server").iterdir()] == ["default."]


def test_the_heartbeat_of_a_leaving_runner_keeps_a_draining_server_through_its_last_publish(server):
    code = """
        import batchline, os, signal, time
        job = batchline.context()
        def main():
            (job.work_dir / "file").touch()
            print("written")
            while not job.stop_requested:
                time.sleep(0.01)
    """
    task = task_for(app(code), work_dir_mode="Copied")
    runner = server.run(task)
    until(lambda: "| written" in server.joblog(task), "the file")
    # The publish waits for this lock, as it would for a slow disk.
    with locked_work_folder(server.volume, task.work):
        runner.process.terminate()
        server.process.terminate()
        server.process.join(DRAIN_SECONDS + 3)
        assert server.process.is_alive()
    assert runner.process.wait(120) == report.REPORTED_FAILURE
    assert (server.volume / "work" / task.work / "file").exists()
