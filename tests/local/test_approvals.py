"""The example of docs/approvals.md, and other approvals, with `batchline run`."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import BATCHLINE, manifest, outcome, printed
from tests.support.approvals import approval
from tests.support.waiting_examples import example

PROMPT = "Type yes to approve"


class OnTerminal:
    """A `batchline run` whose input is a terminal."""

    def __init__(self, *options, typed_ahead=""):
        self.keyboard, terminal = pty.openpty()
        self.type(typed_ahead)
        words = [BATCHLINE, "run", "job.yaml", "-ojson", *options]
        self.process = subprocess.Popen(
            words, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        os.close(terminal)

    def type(self, text):
        os.write(self.keyboard, text.encode())

    def read_to(self, text):
        shown = ""
        while text not in shown:
            line = self.process.stderr.readline()
            assert line, shown
            shown += line
        return shown

    def status(self):
        return json.loads(self.process.communicate(timeout=120)[0])["status"]


@pytest.fixture
def on_terminal(batchline):
    started = []
    yield lambda *options, **more: started.append(OnTerminal(*options, **more)) or started[-1]
    for each in started:
        each.process.kill()
        each.process.communicate()
        os.close(each.keyboard)


def test_the_example_stops_with_no_terminal_and_asks_on_one(save, on_terminal):
    save(manifest(example("payments", page="approvals.md")))
    stopped = subprocess.run([BATCHLINE, "run", "job.yaml"], input="yes\n", capture_output=True, text=True)
    assert (stopped.returncode, printed(stopped.stdout)) == (251, [])
    assert "There is no terminal to ask on" in stopped.stderr

    run = on_terminal("--restart", "--param=month=\x1b[2J\n12", typed_ahead="no\n")
    question = run.read_to(PROMPT)
    assert "    month = \\x1b[2J\\n12\n  Outputs before it:\n    calculate.total = 41200.00\n" in question
    assert "On a cluster, notSubmitter would keep you from approving it." in question
    run.type("perhaps\n")
    run.read_to(PROMPT)
    run.type("yes, matches the ledger\n")
    assert "paying 41200.00" in run.read_to("Joblog:")
    assert outcome(run.status()) == ("Completed", None, 0, "0")
    requests = "".join(path.read_text() for path in Path(".batchline").glob("joblogs/**/execution.2/*.log"))
    assert 'Reason: "matches the ledger"' in requests


def test_a_chain_asks_one_question_after_another_until_ctrl_c(save, on_terminal):
    entries = [approval(name=name, after=[]) for name in ("first", "second")]
    save(manifest({"jobs": entries}, kind="BatchChain"))
    run = on_terminal()
    assert "first waits for approval" in run.read_to(PROMPT)
    run.type("no too much\n")
    assert "second waits for approval" in run.read_to(PROMPT)
    run.process.send_signal(signal.SIGINT)
    first, second = run.status()["jobs"]
    assert (first["exitStatus"], first["approval"]["by"]["reason"]) == ("REJECTED", "too much")
    assert (second["phase"], run.process.returncode) == ("Stopped", 251)
