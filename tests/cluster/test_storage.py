from tests.support import app, outcome, printed
from tests.support.cluster import held, on
from tests.support.endings import crash


def test_a_read_write_once_claim_keeps_runners_on_one_node_or_names_the_cure(own_ns):
    ns, names = own_ns, [f"job{number}" for number in range(4)]
    for name in names:
        ns.submit(name, held())
    (node,) = {ns.running(name)["steps"][0]["node"] for name in names}

    other = next(name for name in ns.cluster.nodes if name != node)
    status = ns.run("elsewhere", held(**on(other)))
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
    elsewhere = ns.run("elsewhere", held(**on("node2")))
    assert [printed(ns.joblog(status)) for status in (first, second)] == [["65532"], ["1234"]]
    assert outcome(elsewhere) == crash("StartFailed")
    assert "tied to another node" in elsewhere["message"]


FILLER = """
    import batchline
    job = batchline.context()
    def main():
        writer = batchline.JsonLinesWriter(job.work_dir / "out.jsonl")
        batchline.process(range(30_000), lambda number: f"{number:097}", writer, size=500)
"""


def test_a_full_volume_stops_the_step_and_a_restart_works_once_there_is_room(own_ns, packaged):
    ns, path = own_ns, own_ns.disk_on_node1(size="1m")
    status = ns.run("filler", app(FILLER))
    assert outcome(status) == ("Stopped", "SystemError", None, "STOPPED")
    assert 0 < status["steps"][0]["items"]["committed"] < 30_000
    ns.cluster.script("on", "node1", "mount", "-o", "remount,size=20m", path)
    ns.restart("filler")
    status = ns.finished("filler")
    assert (status["phase"], "BLN1004I" in ns.joblog(status)) == ("Completed", True)
    lines = ns.on_volume(f"cat ../work/{status['instance']}/out.jsonl").split()
    assert lines == [f'"{number:097}"' for number in range(30_000)]
