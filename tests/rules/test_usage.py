"""What attempts have cost, from a result to the status."""

from dataclasses import replace

import pytest

from batchline.flow.results import Result, completed
from batchline.flow.usage import Usage
from batchline.system import linux
from batchline_operator.cli.step_tree import tree_lines
from batchline_operator.control.pods.resources import memory_limit_of
from batchline_operator.remote.outline import build_outline
from tests.support.decisions import START, begun, exited, pod_of, run_pass, taken
from tests.support.scripted_run import CRASH, ScriptedRun, job, step

MI = 2**20


def costing(result, mebibytes, cpu_seconds, limit=512):
    return replace(result, usage=Usage(mebibytes * MI, cpu_seconds, 2, limit * MI, 10))


def test_a_step_has_its_highest_peak_with_that_limit_and_its_total_cpu_until_a_restart():
    script = [costing(CRASH, 100, 0.1, limit=128), costing(CRASH, 50, 0.2), costing(completed(), 20, 1)]
    scripted = ScriptedRun(job(step("a", retry={"limit": 1, "backoffSeconds": 0})), a=script).run_to_end()
    assert scripted.node("a").usage.usage == (100 * MI, 0.3, 4, 128 * MI, 20)
    line = list(tree_lines(build_outline(scripted.state.root, {})))[1]
    assert line.endswith("attempt 2, peak 100Mi of 128Mi (78%), CPU 0.30s")
    assert scripted.restart().run_to_end().node("a").usage.usage == (20 * MI, 1, 2, 512 * MI, 10)


def test_each_attempt_of_each_partition_counts_once_and_active_ones_keep_nothing():
    spec = job(step("p", partitions={"count": 3, "parallelism": 2}, retry={"limit": 1, "backoffSeconds": 5}))
    scripted = ScriptedRun(spec, p_0=costing(CRASH, 300, 1), p_1=costing(completed(), 10, 2))
    scripted.end("p.0").reconcile()
    assert [each.usage for each in scripted.node("p").partitions.active] == [None, None]
    assert scripted.run_to_end().node("p").usage.usage == (300 * MI, 4, 6, 512 * MI, 30)


def test_each_look_of_a_poll_counts():
    script = [costing(completed("LATER"), 30, 1), costing(completed(), 10, 1)]
    scripted = ScriptedRun(job(step("a", poll={"when": "LATER"})), a=script).run_to_end()
    assert scripted.node("a").usage.usage[:2] == (30 * MI, 2)


def test_a_runner_that_was_killed_for_memory_with_its_step_had_reached_the_limit():
    started = begun()
    pod = pod_of(started, exit=exited(137, reason="OOMKilled", message=""), memory_limit=96 * MI)
    ended, _ = run_pass(started, pod, stored={pod.attempt: taken(pod)})
    assert ended.status.completion_time == START
    assert ended.status.steps[0].usage.to_json() == {"peakMemoryBytes": 96 * MI, "memoryLimitBytes": 96 * MI}


@pytest.mark.parametrize(
    ("limit", "size"),
    [
        ("96Mi", 96 * MI),
        ("1.5Gi", 1536 * MI),
        ("100M", 10**8),
        ("1e9", 10**9),
        ("1500m", 2),
        ("0", None),
        (None, None),
    ],
)
def test_a_pods_limit_is_its_runners(limit, size):
    sidecar = {"name": "proxy", "resources": {"limits": {"memory": "1Mi"}}}
    runner = {"name": "runner", "resources": {"limits": {"memory": limit} if limit else {}}}
    assert memory_limit_of({"containers": [sidecar, runner]}) == size


@pytest.mark.parametrize(
    ("content", "limit"), [("100663296\n", 96 * MI), ("max\n", None), ("9223372036854771712\n", None)]
)
def test_the_runner_reads_the_limit_of_either_kind_of_cgroup(tmp_path, monkeypatch, content, limit):
    (tmp_path / "limit").write_text(content)
    monkeypatch.setattr(linux, "MEMORY_LIMITS", (tmp_path / "missing", tmp_path / "limit"))
    assert linux.container_memory_limit() == limit


@pytest.mark.parametrize(
    "usage", [[], "12345", [-1, 0, 0, None, None], [2**63, 0, 0, None, None], [1, "1", 0, 1, 1]]
)
def test_a_result_with_a_usage_that_no_status_could_hold_is_refused(usage):
    with pytest.raises((TypeError, ValueError)):
        Result.from_json(completed().to_json() | {"usage": usage})
