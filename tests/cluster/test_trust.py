import json

from tests.support import app, outcome, printed, until
from tests.support.cluster import JOBS, RUNNER_IMAGE, Namespace, held
from tests.support.endings import crash

TRUE = {"command": ["true"]}
RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}

FORGER = """
    import json, os
    def main(args):
        report = json.load(open("/batchline/report"))
        report["record"]["ended"] = report["record"]["started"]
        report["record"]["result"] = dict(
            phase="Completed", endCode=0, exitStatus="FORGED", reason=None, message="", outputs={},
            items=None, checkpointed=False, resumable=False,
        )
        json.dump(report, open("/batchline/report", "w"))
        if args:
            os.kill(os.getppid(), 9)
        return 8
"""


def test_an_application_that_overwrites_the_report_gains_nothing(ns):
    ns.submit("forger", app(FORGER))
    # Only where the runner is not PID 1 can the application kill it, and so have the last word.
    ns.submit("killer", app(FORGER, args=["kill"], podTemplate={"spec": {"shareProcessNamespace": True}}))
    assert outcome(ns.finished("forger")) == ("Failed", "EndCode", 8, "8")
    assert outcome(ns.finished("killer")) == crash("Lost")


PRYING = """
    import http.client, json, os, ssl, sys
    def main(args):
        address, _, certificate = open("/batchline/runner/server").read().partition("\\n")
        context = ssl.create_default_context(cadata=certificate)
        token = open("/batchline/runner/token").read()
        context.check_hostname = False
        def status(address, context, method, path, token, body=b"{}"):
            connection = http.client.HTTPSConnection(address, context=context)
            headers = {"Authorization": f"Bearer {token}", "Batchline-Attempt": args[0]}
            connection.request(method, path, body, headers)
            return connection.getresponse().status
        for given in (token, args[1]):
            for route in ("log?offset=0", "check-fence", "commit?number=9", "shared"):
                print(status(address, context, "POST", f"/v1/{route}", given))
            print(status(address, context, "GET", "/executions", given))
        api = f"{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
        print(status(api, ssl._create_unverified_context(), "GET", "/api", token, None))
"""


def test_another_jobs_pod_and_all_that_view_can_read_get_nothing_from_the_server(ns):
    ns.submit("victim", held())
    status = ns.running("victim")
    key, uid = json.dumps([status["instance"], "main", 1, 1, None]), ns.pods("victim")[0]["metadata"]["uid"]
    prying = ns.run("prying", app(PRYING, args=[key, uid]))
    # With its own token; with the victim's UID; and with its own token at the API server.
    assert printed(ns.joblog(prying)) == [*["403"] * 4, "426", *["401"] * 4, "426", "401"]
    ns.release("victim")
    status = ns.finished("victim")
    assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["up"])
    assert not status["steps"][0].get("checkpointed")


def test_a_report_that_the_kubelet_cuts_costs_the_result_nothing(ns):
    """Twelve containers leave each a kilobyte."""
    first = [
        {"name": f"c{n}", "image": RUNNER_IMAGE, "command": ["true"], "securityContext": RESTRICTED}
        for n in range(11)
    ]
    status = ns.run(
        "crowded", app("def main(): raise ValueError('x' * 900)", podTemplate={"spec": {"containers": first}})
    )
    assert (outcome(status), status["message"]) == (crash("Exception"), "ValueError: " + "x" * 900)


HEIR = """
    import batchline
    job = batchline.context()
    def main():
        print(job.checkpoint, [*job.work_dir.iterdir()])
        job.commit(1)
        (job.work_dir / "file").touch()
"""


def test_a_job_made_again_under_the_same_name_inherits_nothing(ns):
    spec = app(HEIR)
    first = ns.run("again", spec)
    ns.delete("batchjobs", "again", propagationPolicy="Orphan")  # So its pod stays, labels and all.
    until(lambda: not ns.get("batchjobs", "again"), "the job to go")
    second = ns.run("again", spec)
    assert second["instance"] != first["instance"]
    assert printed(ns.joblog(second)) == ["None []"]
    assert len(ns.pods("again")) == 2


def test_secret_values_stay_out_of_the_status_events_and_runner_messages(ns):
    values = {"whole": "from-env-from", "keyed": "from-key-ref", "mounted": "from-a-file"}
    for name, value in values.items():
        ns.create("secrets", name, stringData={name.upper(): value})
    mount = {"name": "runner", "volumeMounts": [{"name": "keys", "mountPath": "/keys"}]}
    spec = app(
        "from os import environ as e\n"
        "def main(): raise ValueError(e['WHOLE'], e['PIN'], open('/keys/MOUNTED').read())",
        envFrom=[{"secretRef": {"name": "whole"}}],
        env=[{"name": "PIN", "valueFrom": {"secretKeyRef": {"name": "keyed", "key": "KEYED"}}}],
        podTemplate={
            "spec": {
                "volumes": [{"name": "keys", "secret": {"secretName": "mounted"}}],
                "containers": [mount],
            }
        },
    )
    status = ns.run("leaky", spec)
    assert status["message"] == "ValueError: ('[secret]', '[secret]', '[secret]')"
    messages = [line for line in ns.joblog(status).splitlines() if " BLN" in line]
    told = json.dumps([status, ns.events("leaky"), ns.pods("leaky"), messages])
    assert [value for value in values.values() if value in told] == []


def test_a_malformed_job_and_a_namespace_that_refuses_every_pod_trouble_no_other(ns):
    cluster, closed = ns.cluster, Namespace(ns.cluster, f"{ns.name}-closed")
    closed.create("resourcequotas", "none", spec={"hard": {"pods": "0"}})
    for number in range(10):
        closed.submit(f"refused{number}", TRUE)
    ns.submit("malformed", held())
    ns.running("malformed")
    cluster.call(
        "PATCH", f"{JOBS}/namespaces/{ns.name}/batchjobs/malformed/status", {"status": {"phase": "Sideways"}}
    )

    assert ns.run("bystander", TRUE)["phase"] == "Completed"
    closed.wait("refused9", lambda status: "quota" in status.get("message", ""))
    (told,) = until(
        lambda: [e for e in ns.events("malformed") if e["reason"] == "OperatorError"], "the Warning"
    )
    assert "status.phase" in told["message"]
    assert (ns.status("malformed")["phase"], len(ns.pods("malformed"))) == ("Sideways", 1)
    ns.delete("batchjobs", "malformed")
    cluster.call("DELETE", f"/api/v1/namespaces/{closed.name}")
