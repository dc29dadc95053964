import json

import pytest

from tests.support import app, manifest, outcome, printed, until
from tests.support.cluster import on
from tests.support.cluster_fixtures import namespace
from tests.support.cluster_pools import only_chaos_uses_a_pool

TYPED = ["$$", "$(HOME)", "'\"", "", "é😀"]
CODE = """
    import batchline, json
    job = batchline.context()

    def plan():
        job.outputs.update(parts="3", text="$$(HOME)")
        return 4

    def part(args):
        print(args[0], "of", job.partitions)
        (job.work_dir / f"part{job.partition}").write_text(args[0])
        if (job.partition, job.attempt) == (1, 1):
            raise ConnectionError("once")

    def gather():
        parts = sorted(path.read_text() for path in job.work_dir.iterdir())
        (job.print_dir / "report.txt").write_text(" ".join(parts))

    def echo(args):
        print(json.dumps(args))
"""


def shell(name, script, **fields):
    return {"name": name, "command": ["sh", "-c", script], **fields}


SPECS = {
    "whole": {
        "source": app(CODE)["source"],
        "steps": [
            {
                "name": "plan",
                "run": "app:plan",
                "transitions": [{"whenEndCode": 4, "next": "parts"}, {"when": "*", "next": "never"}],
            },
            shell("never", "exit 9"),
            {
                "name": "parts",
                "run": "app:part",
                "args": ["p$(partition)"],
                "partitions": {"count": "$(steps.plan.parts)", "parallelism": 2},
                "retry": {"limit": 1, "backoffSeconds": 1},
            },
            {"name": "outer", "split": ["left", "right"]},
        ],
        "flows": [
            {"name": "left", "steps": [{"name": "gather", "run": "app:gather"}]},
            {"name": "right", "steps": [{"name": "inner", "split": ["deep"]}]},
            {
                "name": "deep",
                "steps": [{"name": "echo", "run": "app:echo", "args": [*TYPED, "$(steps.plan.text)"]}],
            },
        ],
        "finally": [{"name": "notice", "run": "app:echo", "args": ["$(job.phase)", "$(job.endCode)"]}],
    },
    "late": {
        "deadlineSeconds": 20,
        "steps": [{"name": "both", "split": ["runs", "waits"]}],
        "flows": [
            {"name": "runs", "steps": [shell("running", "sleep 600")]},
            {"name": "waits", "steps": [shell("waiting", "true", **on("absent"))]},
        ],
        "finally": [{"name": "notice", "command": ["echo"], "args": ["$(job.phase)"]}],
    },
}


@pytest.fixture(scope="module", params=["shared pods", "a pod for each", "pool"])
def jobs(cluster, request):
    is_pooled = request.param == "pool"
    for ns in [request.getfixturevalue("pooled_ns")] if is_pooled else namespace(cluster):
        for name, spec in SPECS.items():
            ns.submit(name, spec | {"reusePods": request.param != "a pod for each"})
        yield ns


def test_a_whole_flow_gives_the_same_results_as_a_local_run(jobs, batchline, save):
    status = jobs.finished("whole")
    assert outcome(status) == ("Completed", None, 4, "COMPLETED"), status
    local = json.loads(batchline("run", save(manifest(SPECS["whole"])), "-o", "json").stdout)["status"]
    on_cluster, here = ({step["name"]: outcome(step) for step in each["steps"]} for each in (status, local))
    assert (on_cluster, outcome(status)) == (here, outcome(local))
    assert "never" not in on_cluster


def test_its_joblogs_lie_in_the_layout(jobs):
    status = jobs.finished("whole")
    files = jobs.on_volume(f"cd {status['joblog']} && find . -type f ! -name .about.json | sort").split()
    logs = ["inner/deep", "outer/left", ".", "parts/0", "parts/1", "parts/2"]
    assert files == [
        *(f"./{folder}/part.1.log".replace("/./", "/") for folder in logs),
        "./print.files/report.txt",
    ]
    assert jobs.on_volume(f"cat {status['joblog']}/print.files/report.txt") == "p0 p1 p2"
    assert json.loads(printed(jobs.joblog(status, "inner/deep"))[0]) == [*TYPED, "$$(HOME)"]
    assert printed(jobs.joblog(status)) == ['["Completed", "4"]']
    assert printed(jobs.joblog(status, "parts/1")).count("p1 of 3") == 2


def test_completed_partitions_pods_are_not_kept(jobs):
    (parts,) = (step for step in jobs.finished("whole")["steps"] if step["name"] == "parts")
    assert (parts["partitions"]["completed"], parts["partitions"]["completedIndexes"]) == (3, "0-2")
    later = {step.get("pod") for step in jobs.status("whole")["steps"]}  # A later step may have had one.

    def kept():
        pods = [pod["metadata"] for pod in jobs.pods("whole")]
        return {pod["name"] for pod in pods if "batchline.dev/partition" in pod["labels"]}

    until(lambda: kept() <= later, "them to go")


def test_the_deadline_ends_a_step_that_runs_and_one_that_waits(jobs):
    status = jobs.finished("late")
    assert outcome(status) == ("Failed", "Timeout", 1, "FAILED")
    assert {step["name"]: step.get("reason") for step in status["steps"]} == {
        **dict.fromkeys(["both", "running", "waiting"], "Timeout"),
        "notice": None,
    }
    assert printed(jobs.joblog(status)) == ["Failed"]


@pytest.mark.parametrize("mode", ["ReadWriteMany", "ReadWriteOnce"])
def test_a_step_on_one_node_reads_a_work_file_from_the_other(own_ns, packaged, mode):
    """On ReadWriteOnce, the first pod must not be taken for a conflict while it is only ending."""
    own_ns.claim(mode)
    steps = [
        shell("write", "echo from-node1 >$BATCHLINE_WORK_DIR/file", **on("node1")),
        shell("read", "cat $BATCHLINE_WORK_DIR/file", **on("node2")),
    ]
    status = own_ns.run("handover", {"steps": steps})
    assert [step["node"] for step in status["steps"]] == ["node1", "node2"]
    assert printed(own_ns.joblog(status)) == ["from-node1"]


@only_chaos_uses_a_pool
def test_an_execution_keeps_the_spec_that_it_began_with(either):
    ns = either
    first = shell("first", "until [ -e /tmp/go ]; do sleep 0.1; done")
    ns.submit("edited", {"steps": [first, shell("second", "echo original; exit 1")], "reusePods": False})
    ns.running("edited")
    ns.patch("batchjobs", "edited", {"spec": {"steps": [first, shell("second", "echo mended")]}})
    ns.release("edited")
    assert printed(ns.joblog(ns.finished("edited"))) == ["original"]
    ns.restart("edited")
    status = ns.finished("edited")
    assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["mended"])
    assert status["joblog"].endswith("/execution.2")
    assert status["history"][0]["joblog"].endswith("/execution.1")
