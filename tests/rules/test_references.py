"""References in `finally`, and in the parameters that a chain's entry gives its job."""

from dataclasses import replace

import pytest

from batchline.flow.results import Reason, completed
from batchline_operator.api.kinds import CHAIN
from tests.support.decisions import spec_of
from tests.support.scripted_run import CRASH, ScriptedRun, job

DAY = "$(jobs.gate.main.day)"


def giving(**outputs):
    return replace(completed(), outputs=outputs)


def chain(parameters, /, **fields):
    load = {"run": "app", "parameters": parameters, "args": [f"$(params.{name})" for name in parameters]}
    return {"jobs": [{"name": "gate", "job": {"run": "app"}}, {"name": "load", "job": load}], **fields}


@pytest.mark.parametrize("script", [{"a": CRASH}, {"b": CRASH}, {}], ids=["unreached", "crashed", "not set"])
def test_finally_runs_with_an_empty_value_for_an_output_that_nothing_set(script):
    scripted = ScriptedRun(
        job("a", "b", last=[{"name": "z", "run": "app", "args": ["rows=$(steps.b.rows)"]}]), **script
    ).run_to_end()
    assert scripted.task("z").args == ["rows="]


def test_so_does_a_chains():
    notify = {"run": "app", "args": [DAY], "parameters": {"text": f"$(job.phase) on {DAY}"}}
    scripted = ScriptedRun(
        chain({}, **{"finally": [{"name": "notify", "job": notify}]}), gate=CRASH
    ).run_to_end()
    assert (scripted.task("notify").args, scripted.task("notify").parameters) == (
        [""],
        {"text": "Failed on "},
    )


def test_an_entrys_parameters_are_expanded_once():
    own = {"day": DAY, "file": f"$(params.root)/$(params.kind)-{DAY}.csv", "kind": "sales", "home": "$(HOME)"}
    scripted = ScriptedRun(
        chain(own, parameters={"root": "/in"}), gate=giving(day="$(params.root)")
    ).run_to_end()
    task = scripted.task("load")
    assert task.args == ["$(params.root)", "/in/sales-$(params.root).csv", "sales", "$(HOME)"]
    assert task.parameters == {"root": "/in", **dict(zip(own, task.args, strict=True))}


def test_the_chains_own_parameters_and_a_restarts_arrive_as_typed():
    spec = chain({"day": DAY, "note": DAY, "copy": "$(params.note)"}, parameters={"note": "$(params.day)"})
    scripted = ScriptedRun(spec).run_to_end()
    assert scripted.status.reason == Reason.INVALID_SPEC
    assert "nothing set it" in scripted.status.message
    scripted.restart(parameters={"day": "$(params.note)"}).run_to_end()
    assert scripted.task("load").args == ["$(params.note)", "$(params.day)", "$(params.day)"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("$(jobs.gaet.main.day)", "did you mean gate?"),
        ("$(jobs.load.main.day)", "does not end before"),
        ("$(params.dya)", "did you mean params.day?"),
        ("$(params.day)", "expand only once"),
        ("$(job.phase)", "only in `finally`"),
        ("$(steps.main.day)", "belongs in a step's args"),
    ],
)
def test_a_reference_that_can_have_no_value_is_refused(value, cause):
    problem = str(spec_of(chain({"day": DAY, "other": value}), CHAIN).parsed)
    assert "spec.jobs[1].job.parameters.other" in problem, problem
    assert cause in problem, problem
