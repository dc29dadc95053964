"""`batchline run` with no /proc, no prctl, no packet sockets, small datagrams and short socket paths."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import app, manifest, outcome, printed, until
from tests.support.laptops import batchline_on, call
from tests.support.terminal import Terminal

BATCHLINE = batchline_on("macos")
CODE = """
    import batchline, os, signal, subprocess, sys, time
    job = batchline.context()
    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.01)
    def started(*pids):
        with open("pids.new", "w") as file:
            print(*pids, file=file)
        os.rename("pids.new", "pids")
    def load():
        batchline.process(range(3), str, batchline.JsonLinesWriter(job.work_dir / "out"), size=1)
    def leave_work():
        script = "while kill -0 $0 2>/dev/null; do sleep 0.1; done; sleep 0.5; echo late"
        subprocess.Popen(["sh", "-c", script, str(os.getpid())], start_new_session="own" in job.parameters)
    def fail():
        print((job.work_dir / "out").read_text().split())
        raise ValueError("long " * 6000)
    def stoppable():
        signal.signal(signal.SIGTERM, lambda *_: print("handled") or open("go", "w").close())
        started(os.getpid())
        wait_for("go")
        raise batchline.Stopped
    def parent():
        child = subprocess.Popen(["sleep", "600"], start_new_session=job.parameters["own"] == "y")
        started(os.getpid(), child.pid)
        wait_for("never")
    def debug():
        number = 41
        breakpoint()
"""


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """As on macOS, TMPDIR leads through a link. It is also too long for a socket's path."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").mkdir()
    (tmp_path / ("t" * 80)).symlink_to("private")
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("t" * 80)))


def saved(**spec):
    Path("job.yaml").write_text(json.dumps(manifest({"source": app(CODE)["source"], **spec})))
    return "job.yaml"


def start(**spec):
    """Start a run, and return its command and the IDs that its step has written."""
    command = subprocess.Popen(
        [*BATCHLINE, "run", saved(**spec), "-o", "json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    until(lambda: os.path.exists("pids") or command.poll() is not None, "the step to start")
    assert command.poll() is None, command.communicate()
    return command, Path("pids").read_text().split()


def states(pids):
    found = call("ps", "-o", "state=", "-p", ",".join(pids)).stdout.split()
    return [state for state in found if not state.startswith("Z")]


def test_steps_commit_wait_for_their_orphans_and_report_long_errors_and_the_volume_can_be_read():
    steps = [
        {"name": name.replace("_", "-"), "run": f"app:{name}"} for name in ("load", "leave_work", "fail")
    ]
    done = call(
        *BATCHLINE, "run", saved(steps=steps, workDirMode="Copied", stopGracePeriodSeconds=240), "-o", "json"
    )
    status = json.loads(done.stdout)["status"]
    assert [step["phase"] for step in status["steps"]] == ["Completed", "Completed", "Failed"], done.stderr
    assert (status["reason"], "ValueError: long long" in status["message"]) == ("Exception", True)
    logs = call(*BATCHLINE, "logs", "job", "--volume", ".batchline")
    assert printed(logs.stdout)[:2] == ["late", str(['"0"', '"1"', '"2"'])], logs.stderr


@pytest.mark.exhaustive
def test_a_step_waits_for_a_child_in_a_session_of_its_own():
    done = call(
        *BATCHLINE, "run", saved(run="app:leave_work", parameters={"own": "y"}, stopGracePeriodSeconds=240)
    )
    assert (done.returncode, printed(done.stdout)) == (0, ["late"])


def test_a_stop_reaches_a_functions_handler_for_sigterm():
    command, _ = start(run="app:stoppable", stopGracePeriodSeconds=240)
    command.send_signal(signal.SIGINT)
    output, log = command.communicate(timeout=300)
    assert outcome(json.loads(output)["status"])[:2] == ("Stopped", "Requested")
    assert "| handled\n" in log


@pytest.mark.exhaustive
def test_a_killed_commands_step_is_killed_with_a_child_that_has_left_its_session():
    command, pids = start(run="app:parent", parameters={"own": "y"})
    assert len(states(pids)) == 2
    with command:
        command.kill()
    until(lambda: not states(pids), "the step's processes to end")


@pytest.mark.exhaustive
def test_a_killed_runners_step_is_killed_with_its_child():
    command, pids = start(run="app:parent", parameters={"own": "n"})
    os.kill(int(call("ps", "-o", "ppid=", "-p", pids[0]).stdout), signal.SIGKILL)
    until(lambda: not states(pids), "the step's processes to end")
    output, _ = command.communicate(timeout=300)
    assert json.loads(output)["status"]["phase"] != "Completed"


@pytest.mark.exhaustive
def test_breakpoint_opens_the_debugger():
    terminal = Terminal("run", saved(run="app:debug"), command=BATCHLINE)
    try:
        terminal.read_to("(Pdb) ")
        assert "42" * 40_000 in terminal.ask("p str(number + 1) * 40_000")
        terminal.type("c\n")
        assert terminal.wait() == 0
    finally:
        terminal.close()
