import json
import re

import pytest

from tests.support import app, message_ids, outcome, printed, until
from tests.support.cluster import CLAIM, held
from tests.support.endings import DONE, ENDINGS, body, crash


def test_hello_from_apply_to_its_joblog(own_ns):
    ns = own_ns
    ns.kubectl("apply", "-f", "examples/hello.yaml")
    ns.kubectl("wait", "--for=condition=Ready", "batchjob/hello", "--timeout=3m")
    header, row = ns.kubectl("get", "batchjobs").stdout.splitlines()
    assert re.split(r"  +", header) == ["NAME", "PHASE", "END CODE", "EXIT STATUS", "REASON", "AGE"]
    assert re.fullmatch(r"hello +Completed +0 +COMPLETED +\d+[sm]\w*", row)

    job = ns.get("batchjobs", "hello")
    status, uid = job["status"], job["metadata"]["uid"]
    assert status["joblog"] == f"hello/{status['startTime'][:10]}/instance.hello-{uid[:8]}/execution.1"
    joblog = ns.joblog(status)
    assert (printed(joblog), message_ids(joblog)) == (["hello world"], ["BLN1000I", "BLN1001I", "BLN1003I"])
    until(lambda: ns.pods("hello")[0]["status"]["phase"] == "Succeeded", "the kubelet to catch up")
    assert ns.kubectl("logs", ns.pod_name("hello")).stdout == joblog
    assert status["steps"][0]["node"] in ns.cluster.nodes
    # A namespace's first job may also have to wait for its claim.
    until(
        lambda: {event["reason"] for event in ns.events("hello")} - {"Waiting"} == {"Completed", "Started"},
        "its Events",
    )
    assert "finalizers" not in job["metadata"]

    ns.delete("batchjobs", "hello")
    until(lambda: not ns.pods("hello"), "the pod to go with its job")
    assert ns.get("persistentvolumeclaims", CLAIM)["spec"]["accessModes"] == ["ReadWriteOnce"]
    assert ns.joblog(status) == joblog


@pytest.fixture(scope="module")
def endings(either):
    ns = either
    for name, (spec, _, _) in ENDINGS.items():
        ns.submit(name, spec)
    return ns


@pytest.mark.parametrize("name", ENDINGS)
def test_ending(endings, name):
    _, expected, cause = ENDINGS[name]
    status = endings.finished(name)
    assert outcome(status) == outcome(status["steps"][0]) == expected
    assert cause in status.get("message", "")
    holding = {condition["type"] for condition in status["conditions"] if condition["status"] == "True"}
    assert holding == {"Finished", "Ready" if expected[0] == "Completed" else "Stalled"}


def test_output_just_before_sigkill_is_in_the_joblog(either):
    ns = either
    status = ns.run("killed", body("print('a line'); print('half', end=''); os.kill(os.getpid(), 9)"))
    assert (outcome(status), printed(ns.joblog(status))) == (crash("Signal"), ["a line", "half"])


def test_what_an_application_finds_in_an_image_without_batchline(either):
    ns = either
    code = """
        import batchline, getpass, glob, json, os, pathlib, shared, tempfile
        def main(args):
            (pathlib.Path.home() / "file").touch()
            tempfile.mkstemp(dir="/tmp")
            print(json.dumps({
                "args": args,
                "parameters": batchline.context().parameters,
                "env": [os.environ[name] for name in ("TYPED", "PIN", "DB_pin")],
                "shared": shared.NAME,
                "user": [getpass.getuser(), os.getuid(), os.getppid()],
                "token": os.path.exists("/var/run/secrets/kubernetes.io"),
                "visible": [os.listdir(f"/batchline/volume/{folder}") for folder in ("joblogs", "work")],
            }))
    """
    ns.run("neighbour", body("pass"))
    ns.create("secrets", "db", stringData={"pin": "123"})
    ns.create("configmaps", "library", data={"shared.py": "NAME = 'from a ConfigMap'"})
    typed = ["$$", "$(HOME)", "", "'é😀\"\\", "a\nb"]
    spec = app(
        code,
        image=ns.cluster.python_image,
        application="payroll",
        args=[*typed, "$(params.p)"],
        parameters={"p": "$$(HOME)"},
        sourceFrom={"configMap": "library"},
        env=[
            {"name": "TYPED", "value": "$$ $(HOME)"},
            {"name": "PIN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pin"}}},
        ],
        envFrom=[{"prefix": "DB_", "secretRef": {"name": "db"}}],
        resources={"requests": {"cpu": 0.1}, "limits": {"cpu": 1, "memory": "128Mi"}},
    )
    status = ns.run("finds", spec)
    assert outcome(status) == DONE, status
    assert json.loads(printed(ns.joblog(status))[0]) == {
        "args": [*typed, "$$(HOME)"],
        "parameters": {"p": "$$(HOME)"},
        "env": ["$$ $(HOME)", "123", "123"],
        "shared": "from a ConfigMap",
        "user": ["batchline", 65532, 1],
        "token": False,
        "visible": [["payroll"], [status["instance"]]],
    }


def test_a_sidecar_that_never_exits_is_first_in_the_pod(ns):
    sidecar = {
        "name": "proxy",
        "image": ns.cluster.python_image,
        "command": ["sleep", "infinity"],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    ns.submit(
        "sidecar",
        held("exit 3", podTemplate={"spec": {"containers": [sidecar], "terminationGracePeriodSeconds": 1}}),
    )
    ns.running("sidecar")
    assert [container["name"] for container in ns.pods("sidecar")[0]["spec"]["containers"]] == [
        "proxy",
        "runner",
    ]
    ns.release("sidecar")
    assert outcome(ns.finished("sidecar")) == ("Failed", "EndCode", 3, "3")
    until(lambda: not ns.pods("sidecar"), "the pod to be removed")


def test_long_names_with_the_same_prefix(either):
    ns = either
    names = ["a" * 34 + "." + "b" * 27 + digit for digit in "12"]
    for name in names:
        ns.submit(name, {"command": ["echo"], "args": [name]})
    assert [printed(ns.joblog(ns.finished(name))) for name in names] == [[name] for name in names]


def test_with_pod_retention_never_the_joblog_outlives_the_pod(ns):
    status = ns.run("tidy", body("print('kept')", podRetention="Never"))
    until(lambda: not ns.pods("tidy"), "the pod to be removed")
    assert (ns.status("tidy"), printed(ns.joblog(status))) == (status, ["kept"])


def test_an_edit_changes_nothing_that_runs_and_is_not_ready(either):
    ns = either
    ns.submit("edited", held())
    ns.running("edited")
    ns.patch("batchjobs", "edited", {"spec": {"successCodes": [5], "args": ["$(params.unknown)"]}})
    ns.release("edited")
    status = ns.finished("edited")
    assert outcome(status) == ("Completed", None, 0, "0")
    assert [(c["status"], c["reason"]) for c in status["conditions"] if c["type"] == "Ready"] == [
        ("False", "SpecChanged")
    ]
