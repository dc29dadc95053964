import json
import os
import pty
import re
import signal
import subprocess
import zipfile
from contextlib import closing

import pytest
import yaml

from tests.support import BATCHLINE, app, manifest, payroll, until
from tests.support.cluster import held
from tests.support.relay import Relay
from tests.support.scripted_run import job, step


@pytest.fixture
def file(tmp_path):
    def file(spec, name="job"):
        (path := tmp_path / f"{name}.yaml").write_text(json.dumps(manifest(spec, name)))
        return str(path)

    return file


def lines(output):
    return [line.split(" ", 3)[3] for line in output.splitlines() if " | " in line]


def test_at_3_am_find_what_failed_read_why_mend_it_and_go_on(own_ns, packaged, tmp_path):
    ns = own_ns
    ns.claim("ReadWriteMany")
    submitted = ns.batchline("submit", payroll.FILE, "--param", "tolerance=ten", "--wait", check=False)
    assert submitted.returncode == 1
    assert re.search(
        r"Traceback.*validate.py.*ValueError: invalid literal .*'ten'", submitted.stderr, re.DOTALL
    )
    ns.kubectl("delete", "pods", "-l", "batchline.dev/job")

    (name,) = re.findall(
        r"^(chain/\S+) +Failed \(Exception\) .* validate$", ns.batchline("list").stdout, re.MULTILINE
    )
    status = ns.batchline("status", name).stdout
    assert re.search(
        r"^extract +Completed .* node1 +4,000 read.*\nvalidate +Failed.*\ncalculate +-", status, re.MULTILINE
    )
    assert f"batchline restart {name} -n {ns.name}" in status
    log = ns.batchline("logs", name, "--failed").stdout
    assert lines(log)[0] == "3994 timesheets passed, and 6 are in the rejects file"
    assert "timesheets for" not in log
    assert "Traceback" in log

    refused = ns.batchline("restart", name, "--param", "tolerence=10", check=False)
    assert refused.returncode == 252
    assert "refused it: it has no parameter tolerence; did you mean tolerance?" in refused.stderr
    restarted = ns.batchline("restart", name, "--param", "tolerance=10", "--wait", check=False)
    assert restarted.returncode == 4
    assert "accepted the restart" in restarted.stdout
    history = json.loads(ns.batchline("history", name, "-o", "json").stdout)
    assert [(each["execution"], each["phase"]) for each in history] == [(1, "Failed"), (2, "Completed")]
    assert "timesheets for" not in ns.batchline("logs", name).stdout
    assert lines(ns.batchline("logs", name, "--execution", "1", "--step", "extract").stdout) == [
        "4000 timesheets for 2026-12"
    ]
    assert lines(ns.batchline("logs", name, "--step", "calculate.pay", "--partition", "2").stdout) == [
        "998 payslips"
    ]

    ns.batchline("files", name, "--to", tmp_path)
    assert len((tmp_path / "transfers/transfers.csv").read_text().splitlines()) == 1 + 3994
    ns.kubectl("delete", "batchchain", name.removeprefix("chain/"))
    until(lambda: not ns.on_volume("ls -A ../state && ls -A ../work"), "its records and work files to go")
    assert "Assembly" in ns.batchline("files", name, "departments.txt").stdout
    assert "Traceback" in ns.batchline("logs", name, "--execution", "1", "--failed").stdout
    ns.batchline("logs", name, "--zip", tmp_path / "all.zip")
    assert sum(path.endswith("part.1.log") for path in zipfile.ZipFile(tmp_path / "all.zip").namelist()) == 9


@pytest.mark.exhaustive
def test_the_same_id_reattaches_and_never_runs_twice(ns, file):
    path = file(
        app("def main(args): return int(args[0])", args=["$(params.code)"], parameters={"code": "0"}), "once"
    )
    words = ["submit", path, "--id", "2026-12", "--param", "code=300", "--wait"]
    racers = [ns.start_batchline(*words) for _ in range(2)]
    assert len({racer.communicate()[0] for racer in racers}) == 1
    again = ns.batchline(*words, check=False)
    assert [each.returncode for each in (*racers, again)] == [250] * 3
    assert "Reattached" in again.stderr
    (name,) = (
        each["metadata"]["name"]
        for each in ns.items("batchjobs", "?labelSelector=batchline.dev/submitted-as=once")
    )
    assert "whose code is '300', not '1'" in ns.batchline(*words[:5], "code=1", check=False).stderr
    assert (
        "has no parameter cod; did you mean code?"
        in ns.batchline(*words[:2], "--param", "cod=1", check=False).stderr
    )
    ns.delete("batchjobs", name)
    assert "which has been deleted" in ns.batchline(*words, check=False).stderr
    assert ns.get("batchjobs", name) is None


@pytest.mark.exhaustive
def test_a_wait_survives_a_dropped_connection_and_ctrl_c_leaves_the_job_running(ns, file, tmp_path):
    with closing(Relay(ns.cluster, tmp_path)) as relay:
        first = ns.start_batchline("submit", file(held("echo done; exit 7"), "cut"), "--wait")
        name = first.stdout.readline().strip().removeprefix("job/")
        waiter, follower = (
            ns.start_batchline(*words, name, KUBECONFIG=str(relay.kubeconfig))
            for words in (["wait"], ["logs", "-f"])
        )
        until(lambda: "| up" in follower.stdout.readline(), "the first line")
        first.send_signal(signal.SIGINT)
        assert f"To stop it: batchline stop job/{name}" in first.communicate()[1]
        assert first.returncode == 252
        relay.cut()
        ns.release(name)
        assert ns.finished(name)["endCode"] == 7
        until(lambda: relay.refused > 2, "them to try again")
        relay.is_cut = False
        assert (waiter.communicate(timeout=120) and waiter.returncode) == 7
        assert lines(follower.stdout.read()) == ["done"]
        assert follower.wait() == 0


HALFWAY = """
    import batchline, time
    def main():
        job = batchline.context()
        def item(number):
            while number == 25 and not job.stop_requested:
                time.sleep(0.1)
        batchline.process(range(100), item, list, size=25)
"""


def test_status_shows_live_progress_and_each_request_is_answered(ns):
    ns.submit("slow", job("load", step("other", run="absent")) | {"source": app(HALFWAY)["source"]})
    until(
        lambda: re.search(r"\[#{5}-{15}\] 25%, (.* left, )?25 read", ns.batchline("status", "slow").stdout),
        "a progress bar",
    )
    watcher = ns.start_batchline("status", "slow", "--watch")
    assert "Running" in watcher.stdout.readline()
    for verb, answer in (
        ("restart", "it is Running"),
        ("abandon", "it is Running"),
        ("purge", "the run is active"),
    ):
        refused = ns.batchline(verb, "slow", check=False)
        assert refused.returncode == 252
        assert answer in refused.stderr
    assert "accepted the stop" in ns.batchline("stop", "slow").stdout
    assert ns.batchline("wait", "slow", check=False).returncode == 251
    assert "job/slow: Stopped" in watcher.communicate()[0]
    assert "accepted the restart" in ns.batchline("restart", "slow", "--skip", "load").stdout
    assert ns.finished("slow")["reason"] == "EntryPointNotFound"
    assert "is Abandoned" in ns.batchline("abandon", "slow").stdout
    owners = [
        each["manager"]
        for each in ns.get("batchjobs", "slow")["metadata"]["managedFields"]
        if "batchline.dev/abandon" in str(each)
    ]
    assert owners == ["batchline"]  # Flux reverts what a manager named kubectl-anything has set.
    assert "Joblogs removed: 1." in ns.batchline("purge", "slow", "--execution", "1").stdout
    assert (
        "The volume has those of execution 2"
        in ns.batchline("logs", "slow", "--execution", "1", check=False).stderr
    )


@pytest.mark.exhaustive
def test_kubectls_habits(ns):
    ns.run("habit", app(r"def main(): raise ValueError('\x1b[2J')"))
    ns.patch("batchjobs", "habit", {"metadata": {"labels": {"team": ns.name}}})
    found = yaml.safe_load(ns.batchline("list", "-A", "-l", f"team={ns.name}", "-o", "yaml").stdout)["items"]
    assert [each["metadata"]["name"] for each in found] == ["habit"]
    assert json.loads(ns.batchline("status", "bj/habit", "-o", "json").stdout) == found[0]
    typed = {
        "_BATCHLINE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"batchline -n {ns.name} logs hab",
        "COMP_CWORD": "4",
    }
    assert ns.batchline(**typed).stdout == "plain,habit\n"

    def on_a_terminal(**env):
        ours, theirs = pty.openpty()
        subprocess.run(
            [BATCHLINE, "status", "habit", "-n", ns.name], env=ns.cluster.env | env, stdout=theirs, check=True
        )
        with open(ours, "rb", 0) as terminal, open(theirs):
            return terminal.read(9999)

    assert b"\x1b[31m" in on_a_terminal(NO_COLOR="")
    assert b"\x1b" not in on_a_terminal(NO_COLOR="1")
    for words, cause in (
        (["status", "habbit"], "did you mean habit?"),
        (["logs", "habit", "--step", "mian"], "It has those of: main."),
        (["purge", "chain/habit"], "There is no BatchChain habit"),
        (["stop", "../habit"], "no kind"),
        (["list", "--context", "absent"], "absent"),
        (["list", "--kubeconfig", os.devnull], "cannot be used"),
        (["list", "-l", "a b c"], "The cluster says"),
    ):
        failed = ns.batchline(*words, check=False)
        assert failed.returncode == 252, failed.stderr
        assert cause in failed.stderr, failed.stderr
        assert "Traceback" not in failed.stderr, failed.stderr


def test_the_doctor_says_what_is_wrong_and_how_to_mend_it(own_ns, tmp_path):
    ns = own_ns
    assert {line.split()[0] for line in ns.batchline("doctor").stdout.splitlines()} == {"ok"}
    ns.claim("ReadWriteOnce", storageClassName="absent")
    examined = ns.batchline("doctor", check=False)
    assert examined.returncode == 1
    assert "The storage class absent does not exist" in examined.stdout
    assert "joblogs.storageClassName to one of" in examined.stdout
    examined = ns.batchline("doctor", check=False, KUBECONFIG=ns.kubeconfig_for("view", tmp_path))
    assert "You may not submit, stop and restart, read joblogs, purge." in examined.stdout
    assert "--clusterrole=batchline-log-reader" in examined.stdout


def test_a_wait_is_not_green_for_a_spec_that_never_ran(ns, file):
    words = ["submit", file({"command": ["true"]}, "edited"), "--id", "1", "--wait"]
    first, again = ns.batchline(*words), ns.batchline(*words)
    file({"command": ["false"]}, "edited")
    assert ["another spec" in each.stderr for each in (again, ns.batchline(*words))] == [False, True]
    name = first.stdout.strip().removeprefix("job/")
    ns.patch("batchjobs", name, {"spec": {"podRetention": "Never"}})
    assert ns.batchline("wait", name).returncode == 0
    ns.patch("batchjobs", name, {"spec": {"command": ["false"]}})
    for waited in (ns.batchline("wait", name, check=False), ns.batchline(*words, check=False)):
        assert waited.returncode == 252
        assert "the new one has not been run" in waited.stderr
