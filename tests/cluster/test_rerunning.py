"""`--only` and `--from` on a Completed chain, and the question before a request to several runs."""

import os
import pty
import signal
import subprocess
from contextlib import contextmanager, suppress

from tests.support import BATCHLINE

NOTE_AND_SHOW = ["sh", "-c", 'cd "$BATCHLINE_WORK_DIR"; printf "$0" >> ran; echo "ran=$(cat ran)"']


@contextmanager
def on_a_terminal(ns, *words):
    """Yields the command's process, a function that reads up to some text or the end, and one that types."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [BATCHLINE, "-n", ns.name, *words], env=ns.cluster.env | {"NO_COLOR": "1"}, **streams
    )
    os.close(theirs)

    def read(until="\0"):
        shown = ""
        with suppress(OSError):  # The command has ended.
            while until not in shown:
                shown += os.read(ours, 4096).decode()
        return shown.replace("\r", "")

    try:
        yield process, read, lambda text: os.write(ours, text.encode())
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_only_and_from_run_just_what_was_asked_in_the_same_work_dir(ns):
    steps = [{"name": name, "command": NOTE_AND_SHOW, "args": [name]} for name in "abc"]
    ns.schedules.submit("stored-steps", {"job": {"steps": steps[:2]}})
    jobs = [{"name": "one", "jobFrom": "stored-steps"}, {"name": "two", "job": {"steps": steps[2:]}}]
    assert ns.chains.run("wrong-input", {"jobs": jobs})["phase"] == "Completed"

    only = ns.batchline("restart", "wrong-input", "--only", "one.a", "--reason", "New rates", "--wait")
    assert only.stderr.splitlines()[:2] == [
        "wrong-input: Cleared, to run again from the start: one.a",
        "wrong-input: Left stale, with the old result: two, one.b",
    ]
    status = ns.chains.status("wrong-input")
    assert "Stale, since an earlier job has run again: two." in status["message"]
    asked = next(each for each in status["audit"] if each["action"] == "Restart")
    assert (asked["by"]["reason"], asked["changes"]["only"]) == ("New rates", ["one.a"])

    again = ns.batchline("restart", "wrong-input-one", "--from", "b", "--wait")
    assert again.stderr.splitlines()[0] == "wrong-input: Cleared, to run again from the start: two, one.b"
    assert "message" not in ns.chains.status("wrong-input")
    assert "| ran=abcabc\n" in ns.joblog(ns.status("wrong-input-two"))


def test_a_request_by_label_asks_on_a_terminal_and_reaches_only_what_was_listed(ns):
    names, label = ("bulk-a", "bulk-b"), ("-l", "bulk=yes")
    wait = {"schedule": "absent", "date": "2026-12-31", "timeoutSeconds": 1}
    for name in names:
        ns.submit(name, {"steps": [{"name": "rates", "wait": wait}], "parameters": {"limit": "10"}})
        ns.patch("batchjobs", name, {"metadata": {"labels": {"bulk": "yes"}}})

    def ended():
        return [(status["phase"], status["execution"]) for status in map(ns.finished, names)]

    assert ended() == [("Failed", 1)] * 2
    with on_a_terminal(ns, "abandon", *label) as (process, read, type_in):
        assert "Abandon these 2 runs" in read("[y/N]")
        type_in("\n")
        assert ("Nothing was sent" in read(), process.wait()) == (True, 252)
    with on_a_terminal(ns, "restart", *label) as (process, read, _):
        read("[y/N]")
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), ended()) == (252, [("Failed", 1)] * 2)

    with on_a_terminal(ns, "restart", *label, "--param", "limit=999999") as (process, read, type_in):
        listed = read("[y/N]")
        assert all(f"job/{name}: Failed (WaitTimeout), execution 1\n" in listed for name in names)
        assert listed.count("Parameter limit: '10' -> '999999'") == 2
        ns.restart("bulk-a")
        ns.finished("bulk-a")
        type_in("y\n")
        assert ("bulk-a has been restarted or edited meanwhile" in read(), process.wait()) == (True, 252)
    assert ended() == [("Failed", 2)] * 2
    assert ["overrides" in ns.status(name) for name in names] == [False, True]

    ns.batchline("restart", *label)  # With no terminal, there is no question.
    assert ended() == [("Failed", 3)] * 2
    with on_a_terminal(ns, "abandon", *label, "--yes") as (process, read, _):
        assert ("[y/N]" in read("[y/N]"), process.wait(60)) == (False, 0)
    assert ended() == [("Abandoned", 3)] * 2
