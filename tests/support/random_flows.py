"""Random valid flows, and random results for them."""

from dataclasses import replace
from itertools import count, pairwise

from batchline.flow.results import Reason, completed, ended_with, failed
from batchline_operator.api.job import JobSpec
from tests.support.decisions import spec_of
from tests.support.scripted_run import CRASH

NOT_YET = "NOT_YET"
CONDITIONS = [{"when": "A"}, {"when": "*"}, {"when": "FAILED"}, {"whenEndCode": 4}, {"whenEndCode": ">=8"}]


def random_job(dice, partitions=True):
    while True:
        spec = _attempt(dice, partitions)
        if isinstance(spec_of(spec).parsed, JobSpec):  # Some have a step that nothing reaches.
            return spec


def _attempt(dice, partitions):
    numbers, flows = count(), []

    def steps(depth):
        names = [f"s{next(numbers)}" for _ in range(dice.randint(1, 4 - depth))]
        return [step(name, [*names[index + 1 :], "end"], depth) for index, name in enumerate(names)]

    def step(name, later, depth):
        fields = {"name": name, "transitions": [transition(later) for _ in range(dice.choice([0, 0, 1, 2]))]}
        if dice.random() < 0.2:
            fields["next"] = dice.choice(later)
        if depth < 2 and dice.random() < 0.2:
            made = [{"name": f"f{next(numbers)}", "steps": steps(depth + 1)} for _ in range(2)]
            flows.extend(made)
            return {**fields, "split": [flow["name"] for flow in made]}
        if dice.random() < 0.2:
            fields["retry"] = {"limit": dice.randint(1, 2), "backoffSeconds": dice.choice([0, 5])}
        if partitions and dice.random() < 0.2:
            fields["partitions"] = {"count": dice.randint(0, 4), "parallelism": 2}
        return {**fields, "run": "app"}

    def transition(later):
        ways = [{"next": dice.choice(later)}] * 4 + [
            {"finish": phase} for phase in ("Completed", "Failed", "Stopped")
        ]
        ways.append({"finish": "Stopped", "restartAt": dice.choice(later)})
        return {**dice.choice(CONDITIONS), **dice.choice(ways)}

    return {
        "steps": steps(0),
        "flows": flows,
        "finally": [{"name": "last", "run": "app"}] * dice.randint(0, 1),
    }


def random_graph(dice, size, wait, split_chance=0.15):
    """A job of about `size` steps that use `after`, with polls, splits, and waits as `wait(name)` makes them.

    The steps in a split's flows have only transitions with no target, and a split has none.
    """
    numbers, flows = count(), []

    def steps(number, is_nested):
        made = []
        for _ in range(number):
            earlier = [each["name"] for each in made]
            after = dice.sample(earlier, min(len(earlier), dice.choice([0, 1, 1, 2, 3])))
            made.append({"name": f"s{next(numbers)}", "after": after})
            made[-1] |= work(made[-1]["name"], is_nested)
        dice.shuffle(made)
        for above, step in pairwise(made):
            if step["after"] == [above["name"]]:
                del step["after"]
        return made

    def work(name, is_nested):
        kind, conditions = dice.random(), [{"when": "A"}, {"when": "FAILED"}, {"whenEndCode": 4}]
        if kind < split_chance and not is_nested:
            made = [{"name": f"f{next(numbers)}", "steps": steps(dice.randint(1, 3), True)} for _ in range(2)]
            flows.extend(made)
            return {"split": [flow["name"] for flow in made]}
        fields = {"run": "app"}
        if kind > 0.6:
            conditions = [{"when": "TIMEOUT"}, dice.choice(conditions)]
            poll = {"when": NOT_YET, "everySeconds": 20, "timeoutSeconds": dice.choice([30, 600])}
            fields = {"wait": wait(name)} if kind > 0.8 else {**fields, "poll": poll}
        chosen = dice.sample(conditions, dice.choice([0, 0, 1, 2]))
        return {**fields, "transitions": [each | target(each, is_nested) for each in chosen]}

    def target(condition, is_nested):
        phases = ["Completed"] if condition.get("when") == "FAILED" else ["Completed", "Failed", "Stopped"]
        ways = [{}, {}, {"next": "end"}, *({"finish": phase} for phase in phases)]
        return {} if is_nested else dice.choice(ways)

    return {"steps": steps(size, False), "flows": flows, "finally": []}


def predecessors(spec):
    """For each step of a graph, those that it comes straight after. A split comes after the steps in it."""
    flows, found = {flow["name"]: flow["steps"] for flow in spec["flows"]}, {}

    def visit(steps, outer):
        for index, step in enumerate(steps):
            before = step.get("after", [steps[index - 1]["name"]] if index else []) or outer
            for flow in step.get("split", []):
                visit(flows[flow], before)
            inner = [each["name"] for flow in step.get("split", []) for each in flows[flow]]
            found[step["name"]] = inner or before

    visit(spec["steps"], [])
    return found


def random_result(dice):
    evicted = replace(failed(Reason.EVICTED, "evicted"), resumable=True)
    return dice.choice(
        [
            *[completed()] * 8,
            completed("A"),
            completed("A"),
            ended_with(4, [0]),
            ended_with(8, [0]),
            CRASH,
            evicted,
        ]
    )


def all_steps(spec):
    """Each step by name, with the splits around it."""
    flows, found = {flow["name"]: flow["steps"] for flow in spec["flows"]}, {}

    def visit(steps, around):
        for step in steps:
            found[step["name"]] = (step, around)
            for flow in step.get("split", []):
                visit(flows[flow], [*around, step])

    visit(spec["steps"] + spec["finally"], [])
    return found


def catches(step):
    return any(each.get("when") == "FAILED" for each in step.get("transitions", []))


def takes_timeout(step):
    return any(each.get("when") == "TIMEOUT" for each in step.get("transitions", []))


def takes(step, result):
    """Whether a transition names this end code."""
    codes = {4: 4, 8: ">=8"}
    named = any(
        each.get("whenEndCode") == codes.get(result.end_code, "none") for each in step.get("transitions", [])
    )
    return named and "partitions" not in step
