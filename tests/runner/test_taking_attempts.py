"""One runner, several attempts."""

from dataclasses import replace

import pytest

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason
from batchline.protocol import report
from batchline.protocol.stop import Stop
from batchline_operator.api.store_messages import Offers
from tests.support import app, printed, until
from tests.support.store_server import StoreServer, task_for

CODE = """
    import batchline, os, sys, time
    job = batchline.context()
    def main(args):
        print(job.step, job.partition, *args)
    def warn():
        return 4
    def litter():
        os.environ["LEFT"] = "behind"
        open(__file__, "a").write("raise SystemExit('edited')")
        open(os.environ["BATCHLINE_OUTPUTS"], "w").write("left=behind")
        print(os.getpid())
    def look():
        print(os.getpid(), os.getenv("LEFT"))
    def hold():
        print("holding")
        while not os.path.exists("go"):
            time.sleep(0.02)
    def await_stop():
        print("holding")
        while not job.stop_requested:
            time.sleep(0.02)
    def crash():
        raise ValueError("boom")
"""


def step(name, run="app", partition=None, **changes):
    task = task_for(app(CODE, run=run), is_last=False, **changes)
    return replace(task, attempt=Attempt(name, 1, 1, partition))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with StoreServer(tmp_path) as server:
        yield server


def result_of(server, task):
    return until(lambda: server.inspect(task).result, f"the result of {task.name}", pause=0.02)


def then(server, runner, done, task):
    result_of(server, done)
    server.offer(runner.uid, task)
    return task


def dismiss(server, runner, task):
    server.operator("offer", instance=task.instance, offers=Offers({}, [runner.uid]).to_json())
    return runner.process.wait(120)


def wait_for_line(server, task, line):
    until(lambda: line in printed(server.joblog(task)), f"the line {line!r}")


@pytest.mark.parametrize(("last", "code"), [("app", 0), ("app:warn", report.REPORTED_FAILURE)])
def test_it_takes_what_it_is_offered_until_it_is_dismissed_and_exits_as_its_last_step(
    server, python, last, code
):
    runner = server.run(first := step("a", "app:warn"), python)
    second = then(server, runner, first, step("b", args=["x"]))
    third = then(server, runner, second, step("c", last))
    assert result_of(server, third).returned
    assert dismiss(server, runner, third) == code
    assert printed(server.joblog(first))[0] == "b 0 x"
    assert {server.inspect(each).runner for each in (first, second, third)} == {runner.uid}


def test_each_step_has_a_fresh_process_and_fresh_files(server, python):
    runner = server.run(first := step("a", "app:litter"), python)
    second = then(server, runner, first, step("b", "app:look"))
    outputs = [result_of(server, each).outputs for each in (first, second)]
    (one,), (other, left) = map(str.split, printed(server.joblog(first)))
    assert one != other
    assert left == "None"
    assert outputs == [{"left": "behind"}, {}]


@pytest.mark.parametrize(
    ("task", "reason"),
    [(step("a", "app:crash"), Reason.EXCEPTION), (step("a", "app:hold", timeout_seconds=1), Reason.TIMEOUT)],
    ids=["failure", "timeout"],
)
def test_after_a_crash_it_takes_nothing_more(server, python, task, reason):
    runner = server.run(task, python)
    following = then(server, runner, task, step("b"))
    assert runner.process.wait(120) == report.REPORTED_FAILURE
    assert result_of(server, task).reason == reason
    assert server.inspect(following).record is None


@pytest.mark.parametrize("reason", [Reason.REQUESTED, Reason.EVICTED])
def test_a_stop_or_an_eviction_hits_the_step_in_hand(server, python, reason):
    runner = server.run(first := step("a"), python)
    second = then(server, runner, first, step("b", "app:await_stop"))
    wait_for_line(server, second, "holding")
    runner.stop(Stop.GRACEFUL) if reason is Reason.REQUESTED else runner.process.terminate()
    assert result_of(server, first).phase == Phase.COMPLETED
    assert result_of(server, second).reason == reason


def test_after_a_stop_that_went_unnoticed_no_other_step_begins(server, python, tmp_path):
    runner = server.run(first := step("a", "app:hold"), python)
    wait_for_line(server, first, "holding")
    runner.stop(Stop.GRACEFUL)
    until(lambda: "BLN1005I" in server.joblog(first), "the stop to arrive")
    (tmp_path / "go").touch()
    second = then(server, runner, first, step("b"))
    assert runner.process.wait(120) == 0
    assert server.inspect(second).record is None


def test_a_runner_that_was_given_up_for_lost_records_nothing_and_ends_though_its_step_finishes(
    server, python, tmp_path
):
    runner = server.run(first := step("a", "app:hold"), python)
    wait_for_line(server, first, "holding")
    assert server.close_attempt(runner.uid, first).fenced
    (tmp_path / "go").touch()
    assert runner.process.wait(120) == report.NOT_RECORDED
    assert server.inspect(first).result is None


def test_each_partition_has_its_own_joblog(server, python):
    first, second = (step("p", partition=n, partitions=2, joblog_branch=f"p/{n}") for n in range(2))
    result_of(server, then(server, server.run(first, python), first, second))
    assert [printed(server.joblog(each)) for each in (first, second)] == [["p 0"], ["p 1"]]


def test_a_later_step_imports_from_a_folder_that_an_earlier_one_made(server, python, tmp_path):
    maker = replace(
        step("a"), run=None, command=["sh", "-c", 'mkdir made; echo "def main(): pass" >made/late.py']
    )
    runner = server.run(maker, python, PYTHONPATH=str(tmp_path / "made"))
    assert result_of(server, then(server, runner, maker, step("b", "late"))).phase is Phase.COMPLETED


@pytest.mark.parametrize("name", ["email", "http", "calendar", "ssl", "base64"])
def test_the_runners_own_use_of_http_hides_no_module_of_the_application(server, python, name):
    task = task_for({"run": name, "source": {f"{name}.py": "def main(): return 'MINE'"}})
    server.run(task, python)
    assert result_of(server, task).exit_status == "MINE"
