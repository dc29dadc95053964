"""Random flows, results, stops and restarts. The checks use only the spec and what the runners did."""

import random
from collections import defaultdict

import pytest

from batchline.flow.results import Phase, Reason, stopped
from batchline.protocol.stop import Stop
from tests.support.random_flows import all_steps, catches, random_job, random_result, takes
from tests.support.scripted_run import STOPPED, ScriptedRun, as_chain, label


def play_execution(scripted, dice, stop_chance):
    """Returns what each step or partition gave, in order."""
    gave = defaultdict(list)
    for _ in range(500):
        if scripted.status.result:
            assert not scripted.running
            return gave
        if dice.random() < stop_chance:
            started = len(scripted.tasks)
            scripted.annotate(stop=dice.choice(["true", "true", "force"]))
            assert {label(task) for _, task in scripted.tasks[started:]} <= {"last"}
        elif scripted.running:
            task = dice.choice(scripted.running)
            results = {None: [], Stop.GRACEFUL: [STOPPED], Stop.FORCE: [stopped(Reason.KILLED, "killed")]}
            result = dice.choice([random_result(dice), *results[scripted.stop_for(task)]])
            gave[label(task)].append(result)
            stopping, started = scripted.status.stop, len(scripted.tasks)
            scripted.end(task, result)
            assert not stopping or {label(task) for _, task in scripted.tasks[started:]} <= {"last"}
        else:
            scripted.wait()
    raise AssertionError("the run does not end")


def check_execution(steps, gave, latest, status):
    for name, results in gave.items():
        step, _ = steps[name.partition(".")[0]]
        repeated = [result for result in results[:-1] if not result.resumable]
        assert all(result.phase is Phase.FAILED for result in repeated), (
            f"{name} ran again after it had completed"
        )
        assert len(repeated) <= step.get("retry", {}).get("limit", 0), f"{name} ran twice"
        latest[name] = results[-1]
    if status.phase is Phase.COMPLETED:
        for name in gave:
            (step, around), result = steps[name.partition(".")[0]], latest[name]
            handled = result.phase is Phase.FAILED and (
                takes(step, result) or any(map(catches, [step, *around]))
            )
            assert result.phase is Phase.COMPLETED or handled, f"{name}'s failure ended green"
    assert status.phase is not Phase.FAILED or status.end_code


@pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
@pytest.mark.parametrize("first_seed", range(0, 300, 50))
def test_every_run_ends_nothing_runs_twice_and_no_failure_ends_green(shape, first_seed):
    for seed in range(first_seed, first_seed + 50):
        dice = random.Random(seed)
        spec = random_job(dice, partitions=shape is dict)
        scripted, steps, latest = ScriptedRun(shape(spec)), all_steps(spec), {}
        for _ in range(4):
            before = dict(latest)
            gave = play_execution(scripted, dice, stop_chance=dice.choice([0, 0.2]))
            check_execution(steps, gave, latest, scripted.status)
            for name in gave.keys() & before.keys() - {"last"}:
                step, _ = steps[name.partition(".")[0]]
                may_fail_it = "partitions" not in step and any(
                    t.get("finish") == "Failed" for t in step["transitions"]
                )
                assert before[name].phase is not Phase.COMPLETED or may_fail_it, (
                    f"seed {seed}: {name} was repeated"
                )
            if scripted.status.phase is Phase.COMPLETED:
                break
            assert not scripted.restart().status.requests.refused, seed
