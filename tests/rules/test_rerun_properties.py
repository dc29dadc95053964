"""Random flows and graphs that complete, and are then run again in part, with the same results or others."""

import random
from collections import Counter

import pytest

from batchline.flow.results import Phase, completed
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.control.restart.effects import effects_of
from batchline_operator.control.restart.refusals import RefusedError
from tests.support.random_flows import all_steps, random_graph, random_job
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, label

RESULTS = [completed()] * 6 + [completed("A"), CRASH]


def random_spec(dice, is_chain):
    if dice.random() < 0.5:
        spec = random_job(dice, partitions=not is_chain)
    else:
        spec = random_graph(
            dice, 5, lambda name: {"schedule": name, "date": "2026-12-31", "timeoutSeconds": 9}
        )
    for step, _ in all_steps(spec).values():
        if not is_chain and "transitions" in step and "run" in step and dice.random() < 0.1:
            step["rerunIfCompleted"] = True
    return spec


def finish(scripted):
    """Run to the end, going past each `finish: Stopped`. Returns how often each step started from zero."""
    first = scripted.status.execution
    for _ in range(3):
        if scripted.run_to_end().status.phase is not Phase.STOPPED:
            break
        assert not scripted.restart().refusal
    return started_since(scripted.run_to_end(), first)


def started_since(scripted, execution):
    return Counter(label(task).partition(".")[0] for each, task in scripted.tasks if each >= execution)


def effects_or_refusal(scripted, options):
    jobs = list(scripted.state.jobs.values())
    try:
        return effects_of(scripted.state.root, RestartWith.model_validate(options), jobs, scripted.now)
    except RefusedError as error:
        return str(error)


def check_rerun(dice, is_chain):
    """Returns what became of the restart."""
    spec = random_spec(dice, is_chain)
    steps = all_steps(spec)
    script = {name: dice.choice(RESULTS) for name in steps}
    scripted = ScriptedRun(as_chain(spec) if is_chain else spec, lambda awaited: completed(), **script)
    ran_before = finish(scripted)
    if scripted.status.phase is not Phase.COMPLETED:
        return "never completed"
    named = dice.sample(sorted(steps), min(len(steps), dice.choice([1, 1, 2])))
    options = dice.choice([{"only": named}, {"from": named[0]}])
    effects = effects_or_refusal(scripted, options)
    if isinstance(effects, str):
        before = scripted.status.reached
        assert effects in scripted.restart(**options).refusal
        assert (scripted.status.phase, scripted.status.reached) == (Phase.COMPLETED, before)
        assert "the flow does not come to" in effects
        assert not ran_before.keys() >= {*options.get("only", named[:1])}
        return "refused"

    is_same, before = dice.random() < 0.5, scripted.status
    scripted.script = script if is_same else {name: dice.choice(RESULTS) for name in steps}
    assert not scripted.restart(**options).refusal
    ran = started_since(scripted.run_to_end(), before.execution + 1).keys()
    always = {name for name, (step, _) in steps.items() if step.get("rerunIfCompleted") or name == "last"}
    if "only" in options:
        covered = {n for n, (_, around) in steps.items() if {n, *(s["name"] for s in around)} & {*named}}
        assert ran <= covered | always, "it ran more than was asked"
    else:
        plan = scripted.state.root.spec.parsed.plan
        covered = {*plan.with_nested_nodes(named[0]), *plan.nodes_after(named[0])}
        assert ran & ran_before.keys() <= covered | always, "it repeated more than was asked"
    assert ran & ran_before.keys() <= {*effects.cleared, *effects.routine}, "the preview left something out"
    for execution, task in scripted.tasks:
        if execution > before.execution and label(task).partition(".")[0] in covered:
            assert task.since == task.attempt.execution, "it did not start from zero"
    for name in effects.stale:
        assert scripted.node(name).execution == before.reached[name].execution
    if is_same:
        ran |= finish(scripted).keys()
        assert (scripted.status.phase, scripted.status.end_code) == (Phase.COMPLETED, before.end_code)
        assert ran - always == (covered & ran_before.keys()) - always
        return "same"
    if scripted.status.phase is not Phase.COMPLETED:
        assert not scripted.restart().refusal
        resumed = started_since(scripted.run_to_end(), scripted.status.execution).keys()
        assert resumed & ran_before.keys() <= covered | always | no_longer_handled(before, steps), (
            "it went too far"
        )
        return "resumed"
    return "changed"


def no_longer_handled(before, steps):
    """The failures that a restart may run again, since a `finish: Failed` takes back the way around them."""
    transitions = [each for step, _ in steps.values() for each in step.get("transitions", [])]
    can_undo = any(each.get("finish") == "Failed" for each in transitions)
    return {name for name, node in before.reached.items() if node.phase is Phase.FAILED and can_undo}


@pytest.mark.parametrize("is_chain", [False, True], ids=["job", "chain"])
@pytest.mark.parametrize("seeds", [range(30), pytest.param(range(30, 500), marks=pytest.mark.exhaustive)])
def test_a_rerun_runs_just_what_was_asked_as_its_preview_said(is_chain, seeds):
    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[check_rerun(random.Random(seed), is_chain)] += 1
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    assert outcomes.keys() >= {"same", "changed", "resumed"}
