"""Each of these waits out a deadline of the runner's, so they all start together."""

import gzip

import pytest

from batchline.protocol.site import Stop
from tests.support import ROOT, app, is_alive, message_ids
from tests.support.endings import DONE, crash
from tests.support.runners import Runner

SPECS = {
    "children": app("""
        import subprocess
        def main():
            print(subprocess.Popen(["sleep", "600"]).pid)
            subprocess.run("trap '' TERM; setsid sleep 600 & echo $!", shell=True)
    """),
    "thread": app("""
        import atexit, gzip, os, threading
        def main():
            global report
            report = gzip.open(os.environ["REPORT"], "wt")
            report.write("never closed")
            atexit.register(print, "atexit ran")
            threading.Thread(target=threading.Event().wait, name="poller").start()
    """),
    "process": app("""
        import multiprocessing, os, time
        def main():
            global report
            multiprocessing.Process(target=time.sleep, args=[600]).start()
            report = open(os.environ["REPORT"], "w")
            report.write("never closed")
    """),
    "worker": app("""
        import threading, time
        def work():
            for number in range(12):
                time.sleep(1)
                print(number)
        def main():
            threading.Thread(target=work).start()
    """),
    "endless-worker": app(
        """
        import threading, time
        def work():
            while not time.sleep(0.5):
                print("busy")
        def main():
            threading.Thread(target=work).start()
        """,
        stopGracePeriodSeconds=1,
    ),
    "pool": app("""
        import concurrent.futures, time
        def main():
            concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 600)
    """),
    "exit-handler": app("import atexit, time\ndef main(): atexit.register(time.sleep, 600)"),
    "chatter": {"command": ["sh", "-c", "while echo more; do sleep 0.01; done & exit 0"]},
    "stubborn": {"command": ["sh", "-c", "trap '' TERM; echo $$; sleep 600"], "timeoutSeconds": 1},
    "orphans": app("""
        import os, subprocess, time
        def main():
            pid = int(subprocess.check_output("true & echo $!", shell=True))
            while os.path.exists(f"/proc/{pid}"):
                time.sleep(0.01)
    """),
}


@pytest.fixture(scope="module", params=["3.10", "3.13"])
def runners(request, tmp_path_factory):
    python, runners = (ROOT / ".tools" / f"python{request.param}").resolve(), {}
    for name, spec in SPECS.items():
        folder = tmp_path_factory.mktemp(name)
        runners[name] = Runner(spec, python, folder, env={"REPORT": str(folder / "volume" / "report")})
    yield runners
    for runner in runners.values():
        runner.stop(Stop.FORCE).wait()


def test_leftover_children_are_ended_even_in_a_session_of_their_own(runners):
    runner = runners["children"].wait()
    assert runner.outcome == DONE
    assert "left running: sleep" in runner.result.message
    assert [is_alive(pid) for pid in runner.lines] == [False, False]


def test_a_leftover_thread_is_ended_and_exit_handlers_run_and_files_close(runners):
    runner = runners["thread"].wait()
    assert (runner.outcome, runner.lines) == (DONE, ["atexit ran"])
    assert "poller" in runner.result.message
    assert gzip.decompress((runner.volume / "report").read_bytes()) == b"never closed"


def test_a_process_that_python_waits_for_is_ended_so_that_python_can_exit_cleanly(runners):
    runner = runners["process"].wait()
    assert runner.outcome == DONE
    assert "BLN2005W" not in message_ids(runner.joblog)
    assert (runner.volume / "report").read_text() == "never closed"


def test_a_child_that_keeps_printing_does_not_hold_the_step(runners):
    assert runners["chatter"].wait().outcome == ("Completed", None, 0, "0")


def test_an_application_that_ignores_sigterm_is_killed(runners):
    runner = runners["stubborn"].wait()
    assert runner.outcome == crash("Timeout")
    assert not is_alive(runner.lines[0])


def test_orphans_are_reaped_while_the_step_runs(runners):
    assert runners["orphans"].wait().outcome == DONE


def test_a_thread_that_is_seen_to_work_gets_to_finish(runners):
    runner = runners["worker"].wait()
    assert (runner.outcome, runner.result.message, runner.lines[-1]) == (DONE, "", "11")


@pytest.mark.parametrize("name", ["endless-worker", "pool", "exit-handler"])
def test_a_step_fails_if_work_had_to_be_cut_off(runners, name):
    runner = runners[name].wait()
    assert runner.outcome == crash("Timeout")
    assert "Wait for that work" in runner.result.message
