import re
import subprocess

import pytest

from tests.support import BATCHLINE, app, printed, until
from tests.support.cluster import CLAIM, held
from tests.support.pod_policies import findings

KNOCK = """
    import socket
    def main(args):
        try:
            socket.create_connection((args[0], 8470), timeout=30)
        except ConnectionRefusedError:
            return "REFUSED"
"""
SAVER = """
    import batchline
    def main():
        batchline.context().commit(1)
        (batchline.context().work_dir / "file").touch()
        return 8
"""


def test_another_pod_cannot_read_from_it_and_a_log_reader_can_only_read(ns, tmp_path):
    ns.run("secretive", {"command": ["echo", "salaries"]})
    assert ns.run("knock", app(KNOCK, args=[ns.server()["status"]["podIP"]]))["exitStatus"] == "REFUSED"
    viewer, reader = (ns.kubeconfig_for(role, tmp_path) for role in ("view", "batchline-log-reader"))
    assert "batchline-log-reader" in ns.batchline("logs", "secretive", check=False, KUBECONFIG=viewer).stderr
    assert "| salaries" in ns.batchline("logs", "secretive", KUBECONFIG=reader).stdout
    assert "forbidden" in ns.batchline("purge", "secretive", check=False, KUBECONFIG=reader).stderr


def test_a_deleted_jobs_records_go_old_joblogs_expire_and_nothing_else_is_touched(own_ns):
    ns = own_ns
    ns.submit("active", held())
    ended = {name: ns.run(name, app(SAVER)) for name in ("deleted", "old", "recent")}
    ns.running("active")
    ns.delete("batchjobs", "deleted")
    until(lambda: "deleted" not in ns.on_volume("ls ../state ../work"), "the deleted job's folders to go")

    for name in ("old", "active"):
        ns.on_volume(f"cd {name} && mv * 2020-01-01 && find . -type f -exec touch -d 2020-01-01 {{}} +")
    ns.delete("pods", CLAIM)  # A new server's chores are all due at once.
    until(lambda: "no joblog" in ns.batchline("logs", "old", check=False).stderr, "the old joblog to expire")
    kept = ns.on_volume("find .. -name 'part.1.log' -o -name 'checkpoint.*' -o -name file").split()
    assert sorted(re.match(r"\.\./(\w+/[a-z]+)", path)[1] for path in kept) == [
        *("joblogs/active", "joblogs/deleted", "joblogs/recent"),
        *("state/old", "state/recent", "work/old", "work/recent"),
    ]
    assert ns.status("old") == ended["old"]

    for name in ("active", "old", "recent"):
        ns.delete("batchjobs", name)
    ns.delete("persistentvolumeclaims", CLAIM)
    until(lambda: not ns.get("persistentvolumeclaims", CLAIM), "the server to let the claim go")


@pytest.mark.exhaustive
def test_a_nearly_full_claim_raises_a_warning(own_ns, packaged):
    own_ns.disk_on_node1(size="2m")
    own_ns.run("filler", {"command": ["sh", "-c", "head -c 1900000 /dev/zero >$BATCHLINE_WORK_DIR/file"]})
    own_ns.server()
    own_ns.delete("pods", CLAIM)
    (warning, *_) = until(
        lambda: [e for e in own_ns.events(CLAIM) if e["reason"] == "NearlyFull"], "the Warning"
    )
    assert warning["type"] == "Warning"
    assert "batchline purge" in warning["message"]


@pytest.mark.exhaustive
def test_the_service_is_made_again_and_a_running_step_finds_it(own_ns):
    ns = own_ns
    ns.submit("job", held("echo after"))
    ns.running("job")
    first = ns.get("services", CLAIM)["metadata"]["uid"]
    ns.delete("services", CLAIM)
    until(lambda: (found := ns.get("services", CLAIM)) and found["metadata"]["uid"] != first, "a new Service")
    ns.release("job")
    status = ns.finished("job")
    assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["up", "after"])
    assert "NoStoreServer" not in [event["reason"] for event in ns.events(CLAIM)]
    probe = ns.server()["spec"]["containers"][0]["livenessProbe"]["exec"]["command"]
    assert ns.run_in(CLAIM, "server", *probe) == (True, "", "")


@pytest.mark.exhaustive
def test_the_doctor_gives_only_the_policy_that_is_missing(own_ns):
    ns, deny = own_ns, {"podSelector": {}, "policyTypes": ["Ingress"]}
    path = f"/apis/networking.k8s.io/v1/namespaces/{ns.name}/networkpolicies"

    ns.run("first", {"command": ["true"]})
    ns.cluster.call("POST", path, {"metadata": {"name": "deny"}, "spec": deny})
    found = findings(ns)
    assert [found[check]["verdict"] for check in ("store server", "its Service", "network")] == [
        "ok",
        "ok",
        "problem",
    ]
    (suggested,) = re.findall(r"echo '(.*?)'", found["network"]["cure"])
    assert "Egress" not in suggested
    ns.kubectl("apply", "-f", "-", stdin=suggested)
    assert findings(ns)["network"]["verdict"] == "ok"


@pytest.mark.exhaustive
def test_logs_takes_constant_memory(ns):
    ns.run("large", app("import os\ndef main():\n for _ in range(150): os.write(1, b'%999d\\n' % 7 * 1000)"))
    command = f"{BATCHLINE} -n {ns.name} logs large | grep -c ' 7$'"
    peak = "import os, resource, sys; os.system(sys.argv[1]); print(resource.getrusage(-1).ru_maxrss)"
    count, kilobytes = subprocess.check_output(
        [BATCHLINE.with_name("python"), "-c", peak, command], env=ns.cluster.env
    ).split()
    assert int(count) == 150_000
    assert int(kilobytes) < 150_000
