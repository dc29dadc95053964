"""Each of these waits out a deadline of the runner's, so they all start together."""

import gzip

import pytest

from batchline.protocol.stop import Stop
from tests.support import ROOT, app, is_alive, message_ids, until
from tests.support.endings import DONE, crash
from tests.support.runners import PYTHON_VERSIONS, Runner

LATE = """
    import atexit, batchline, multiprocessing, os, queue, socket, subprocess, sys, threading, time
    from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
    def work():
        time.sleep(7)
        print("done")
    def hand_on():
        time.sleep(1)
        batchline.context().outputs["receipt"] = "42"
    def consume(items):
        while True:
            items.get()
            items.task_done()
    def collect(items):
        print(list(iter(items.get, None)))
    def feed(worker):
        items = queue.Queue()
        items.put(1)
        threading.Thread(target=worker, args=[items], name="consumer").start()
    def daemonise(listens):
        if os.fork() == 0:
            os.setsid()
            os.closerange(0, 100)
            server = listens and socket.create_server(("127.0.0.1", 0))
            time.sleep(600)
    class Large:
        def __del__(self, sleep=time.sleep, write=os.write):
            sleep(7)
            write(1, b"done\\n")
    def main():
        global kept
        kept = {}
"""
SERVER = "import socket, time; s = socket.create_server(('127.0.0.1', 0)); {}; time.sleep(600)"


def leaving(statement, **spec):
    return app(LATE.format(statement), **spec)


def shell(script, **spec):
    return {"command": ["sh", "-c", script], **spec}


def serving(statement, **spec):
    return leaving(f"subprocess.Popen([sys.executable, '-c', {SERVER.format(statement)!r}])", **spec)


QUIET_WORK = {
    "quiet-thread": leaving("threading.Thread(target=work).start()"),
    "timer": leaving("threading.Timer(7, print, ['done']).start()"),
    "thread-executor": leaving("ThreadPoolExecutor().submit(work)"),
    "process-executor": leaving("ProcessPoolExecutor(1).submit(work)"),
    "multiprocessing": leaving("multiprocessing.Process(target=work).start()"),
    "multiprocessing-pool": leaving("multiprocessing.Pool(1).apply_async(work)"),
    "subprocess": leaving("subprocess.Popen('sleep 7; echo done', shell=True)"),
    "slow-exit": leaving("Large()", stopGracePeriodSeconds=1),
    "background-job": shell("(sleep 7; echo done) &"),
    "new-session": shell("setsid sh -c 'sleep 7; echo done' &"),
}
HELPERS = {
    "daemon-thread": leaving("threading.Thread(target=time.sleep, args=[600], daemon=True).start()"),
    "idle-executor": leaving("ThreadPoolExecutor(); ThreadPoolExecutor().submit(int).result()"),
    "idle-consumer": leaving("feed(consume)"),
    "resource-tracker": leaving("multiprocessing.get_context('spawn').Lock()"),
    "agent": leaving("daemonise(listens=True)"),
    "server": serving("pass"),
    "ended-by-the-step": shell("sleep 600 & kill $!"),
}
CUT_OFF = {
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
    "sleeper": leaving("threading.Timer(600, work).start()", timeoutSeconds=12),
    "unflushed-consumer": leaving("feed(collect)", stopGracePeriodSeconds=1),
    "pool": leaving("ThreadPoolExecutor().submit(time.sleep, 600)", stopGracePeriodSeconds=1),
    "exit-handler": leaving("atexit.register(time.sleep, 600)", stopGracePeriodSeconds=1),
    "daemonised-work": leaving("daemonise(listens=False)", stopGracePeriodSeconds=1),
    "chatter": shell("while echo more; do sleep 0.01; done & exit 0", stopGracePeriodSeconds=1),
    "server-in-a-call": serving("c = socket.create_connection(s.getsockname())", stopGracePeriodSeconds=8),
}
SPECS = {
    **QUIET_WORK,
    **HELPERS,
    **CUT_OFF,
    "late-exit": leaving("Large()", timeoutSeconds=4),
    "late-output": leaving("threading.Thread(target=hand_on).start()"),
    "failing-job": shell("(sleep 3; exit 3) &"),
    "crash": leaving("threading.Timer(600, work).start(); 1 / 0"),
    "forced": shell("sleep 600 &"),
    "children": app(
        """
        import subprocess
        def main():
            print(subprocess.Popen(["sleep", "600"]).pid)
            subprocess.run("trap '' TERM; setsid sleep 600 & echo $!", shell=True)
        """,
        stopGracePeriodSeconds=1,
    ),
    "thread": app("""
        import atexit, gzip, os, threading
        def main():
            global report
            report = gzip.open(os.environ["REPORT"], "wt")
            report.write("never closed")
            atexit.register(print, "atexit ran")
            threading.Thread(target=threading.Event().wait, name="poller").start()
    """),
    "process": app(
        """
        import multiprocessing, os, time
        def main():
            global report
            multiprocessing.Process(target=time.sleep, args=[600]).start()
            report = open(os.environ["REPORT"], "w")
            report.write("never closed")
        """,
        stopGracePeriodSeconds=1,
    ),
    "stubborn": {"command": ["sh", "-c", "trap '' TERM; echo $$; sleep 600"], "timeoutSeconds": 1},
    "orphans": app("""
        import os, subprocess, time
        def main():
            pid = int(subprocess.check_output("true & echo $!", shell=True))
            while os.path.exists(f"/proc/{pid}"):
                time.sleep(0.01)
    """),
}


@pytest.fixture(scope="module", params=PYTHON_VERSIONS)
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
    assert runner.outcome == crash("Timeout")
    assert "left running: sleep" in runner.result.message
    assert [is_alive(pid) for pid in runner.lines] == [False, False]


def test_an_idle_thread_is_ended_and_exit_handlers_run_and_files_close(runners):
    runner = runners["thread"].wait()
    assert runner.outcome == DONE
    assert runner.lines == ["atexit ran"]
    assert "poller" in runner.result.message
    assert gzip.decompress((runner.volume / "report").read_bytes()) == b"never closed"


def test_a_process_that_python_waits_for_is_ended_so_that_python_can_exit_cleanly(runners):
    runner = runners["process"].wait()
    assert runner.outcome == crash("Timeout")
    assert "BLN2005W" not in message_ids(runner.joblog)
    assert (runner.volume / "report").read_text() == "never closed"


def test_an_application_that_ignores_sigterm_is_killed(runners):
    runner = runners["stubborn"].wait()
    assert runner.outcome == crash("Timeout")
    assert not is_alive(runner.lines[0])


def test_orphans_are_reaped_while_the_step_runs(runners):
    assert runners["orphans"].wait().outcome == DONE


@pytest.mark.parametrize("name", QUIET_WORK)
def test_work_that_neither_prints_nor_computes_gets_to_finish(runners, name):
    runner = runners[name].wait()
    assert runner.outcome[0] == "Completed"
    assert runner.result.message == ""
    assert runner.lines == ["done"]


@pytest.mark.parametrize("name", HELPERS)
def test_an_idle_helper_does_not_fail_the_step(runners, name):
    assert runners[name].wait().outcome[0] == "Completed"


def test_an_output_that_a_thread_sets_after_the_return_is_kept(runners):
    assert runners["late-output"].wait().result.outputs == {"receipt": "42"}


def test_a_background_job_that_fails_fails_the_step(runners):
    runner = runners["failing-job"].wait()
    assert runner.outcome == crash("Exception")
    assert "exited with 3" in runner.result.message


def test_a_step_that_has_crashed_keeps_its_cause_and_does_not_wait(runners):
    runner = runners["crash"].wait()
    assert runner.outcome == crash("Exception")
    assert "BLN1007I" not in runner.joblog


def test_a_forced_stop_during_the_wait_is_not_a_success(runners):
    runner = runners["forced"]
    until(lambda: "BLN1007I" in runner.joblog, "the wait to begin")
    assert runner.stop(Stop.FORCE).wait().outcome == ("Stopped", "Killed", None, "STOPPED")


@pytest.mark.parametrize("name", CUT_OFF)
def test_a_step_fails_if_work_had_to_be_cut_off(runners, name):
    runner = runners[name].wait()
    assert runner.outcome == crash("Timeout")
    assert "Wait for that work" in runner.result.message


def test_a_slow_exit_is_logged_and_still_held_to_the_steps_timeout(runners):
    assert "Waiting for Python to exit." in runners["slow-exit"].wait().joblog
    runner = runners["late-exit"].wait()
    assert runner.outcome == crash("Timeout")
    assert "Python did not finish exiting" in runner.result.message
