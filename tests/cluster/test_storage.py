import re

import pytest

from tests.support import app, outcome, printed, until
from tests.support.cluster import held, on
from tests.support.endings import crash

SHARED = {"workDirMode": "Shared"}
NODE = {"env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]}
SPREAD = {
    "maxSkew": 1,
    "topologyKey": "kubernetes.io/hostname",
    "whenUnsatisfiable": "DoNotSchedule",
    "nodeTaintsPolicy": "Honor",
    "labelSelector": {"matchLabels": {"batchline.dev/step": "parts"}},
}
WRITE = 'echo "$NODE" > "$BATCHLINE_WORK_DIR/$0"; echo "wrote $0"'
# The first two are held, so that one quick pod cannot take them all.
PARTITION = """
    import os, pathlib, time, batchline
    def main():
        job = batchline.context()
        while job.partition < 2 and not pathlib.Path("/tmp/go").exists():
            time.sleep(0.1)
        (job.work_dir / f"part.{job.partition}").write_text(os.environ["NODE"] + "\\n")
        print("wrote", job.partition)
"""


@pytest.mark.exhaustive
def test_a_disk_that_one_node_can_see_serves_partitions_and_a_split_on_both(own_ns, packaged):
    ns, sides = own_ns, {"left": "node1", "right": "node2"}
    ns.disk_on_node1()
    parts = {
        "partitions": {"count": 20, "parallelism": 2},
        "podTemplate": {"spec": {"topologySpreadConstraints": [SPREAD]}},
    }
    spec = app(PARTITION, **NODE)
    steps = [
        {"name": "parts", "run": spec.pop("run"), **parts},
        {"name": "both", "split": list(sides)},
        {"name": "read", "command": ["sh", "-c", 'cd "$BATCHLINE_WORK_DIR"; grep . *'], **on("node2")},
    ]
    flows = [
        {"name": side, "steps": [{"name": f"on-{side}", "command": ["sh", "-c", WRITE, side], **on(node)}]}
        for side, node in sides.items()
    ]
    ns.submit("wide", {**spec, "steps": steps, "flows": flows})
    until(lambda: [pod["status"]["phase"] for pod in ns.pods("wide")] == ["Running"] * 2, "two runners")
    for pod in ns.pods("wide"):
        ns.run_in(pod["metadata"]["name"], "runner", "touch", "/tmp/go")
    status = ns.finished("wide")
    assert status["phase"] == "Completed", status

    written = dict(line.split(":") for line in printed(ns.joblog(status)))
    assert {side: written.pop(side) for side in sides} == sides
    assert (written.keys(), set(written.values())) == ({f"part.{n}" for n in range(20)}, {"node1", "node2"})
    assert re.fullmatch(r"wide/\d{4}-\d\d-\d\d/instance\.wide-\w{8}/execution\.1", status["joblog"])
    tree = ns.on_volume(f"cd {status['joblog']} && grep -r 'wrote' --include='part.*.log' .").splitlines()
    assert {line.partition(":")[0]: line.split()[-1] for line in tree} == {
        **{f"./parts/{n}/part.1.log": str(n) for n in range(20)},
        **{f"./both/{side}/part.1.log": side for side in sides},
    }


@pytest.mark.exhaustive
def test_with_the_servers_node_full_jobs_run_on_the_other(own_ns, packaged):
    ns, slot = own_ns, "batchline.dev/test-slot"
    ns.disk_on_node1()
    takes_a_slot = held(
        podTemplate={"spec": {"containers": [{"name": "runner", "resources": {"limits": {slot: "1"}}}]}}
    )

    def give_each_node(slots):
        for node in ns.cluster.nodes:
            room = {"capacity": {slot: slots}, "allocatable": {slot: slots}}
            ns.cluster.call("PATCH", f"/api/v1/nodes/{node}/status", {"status": room})

    give_each_node("1")
    try:
        ns.submit("filler", takes_a_slot | on("node1"))
        assert ns.running("filler")["steps"][0]["node"] == ns.server()["spec"]["nodeName"] == "node1"
        status = ns.run("next", takes_a_slot | {"command": ["echo", "here"]})
        assert (status["phase"], status["steps"][0]["node"]) == ("Completed", "node2")
        assert printed(ns.joblog(status)) == ["here"]
    finally:
        give_each_node(None)


def test_shared_steps_on_a_read_write_once_claim_run_beside_the_server_or_name_the_cure(own_ns):
    ns, names = own_ns, [f"job{number}" for number in range(3)]
    for name in names:
        ns.submit(name, held(**SHARED))
    (node,) = {ns.running(name)["steps"][0]["node"] for name in names}
    assert node == ns.server()["spec"]["nodeName"]

    other = next(name for name in ns.cluster.nodes if name != node)
    status = ns.run("elsewhere", held(**on(other), **SHARED))
    assert outcome(status) == crash("StartFailed")
    assert "ReadWriteMany" in status["message"]
    assert "startTimeoutSeconds" not in status["message"]


def test_a_read_write_many_claim_lets_them_spread(own_ns, packaged):
    own_ns.claim("ReadWriteMany")
    for node in own_ns.cluster.nodes:
        own_ns.submit(node, held(**on(node)))
    assert [own_ns.running(node)["steps"][0]["node"] for node in own_ns.cluster.nodes] == own_ns.cluster.nodes


def test_a_disk_that_belongs_to_root_and_to_one_node(own_ns, packaged):
    ns = own_ns
    ns.disk_on_node1()
    first = ns.run("first", {"command": ["id", "-u"]})
    second = ns.run(
        "second", {"command": ["id", "-u"], "podTemplate": {"spec": {"securityContext": {"runAsUser": 1234}}}}
    )
    elsewhere = ns.run("elsewhere", held(**on("node2"), **SHARED))
    assert [printed(ns.joblog(status)) for status in (first, second)] == [["65532"], ["1234"]]
    assert outcome(elsewhere) == crash("StartFailed")
    assert "workDirMode: Copied" in elsewhere["message"]


FILLER = """
    import batchline
    from batchline.runner import progress_client
    job, usual = batchline.context(), progress_client.FREE_SECONDS
    def convert(number):
        progress_client.FREE_SECONDS = 600 if number < 500 else usual  # The first chunk is always published.
        return f"{number:097}"
    def main():
        writer = batchline.JsonLinesWriter(job.work_dir / "out.jsonl")
        batchline.process(range(30_000), convert, writer, size=500)
"""


def test_a_full_volume_stops_the_step_and_a_restart_works_once_there_is_room(own_ns, packaged):
    ns, path = own_ns, own_ns.disk_on_node1(size="1m")
    status = ns.run("filler", app(FILLER))
    assert outcome(status) == ("Stopped", "SystemError", None, "STOPPED")
    committed = status["steps"][0]["items"]["committed"]
    assert 0 < committed * 100 < 2**20
    ns.cluster.script("on", "node1", "mount", "-o", "remount,size=20m", path)
    ns.restart("filler")
    status = ns.finished("filler")
    assert status["phase"] == "Completed"
    assert f"Resuming from the checkpoint, after {committed} items" in ns.joblog(status)
    lines = ns.on_volume(f"cat ../work/{status['instance']}/out.jsonl").split()
    assert lines == [f'"{number:097}"' for number in range(30_000)]
