"""A `finish: Stopped` at a restart: a stored result passes it, and a new result is judged afresh."""

from dataclasses import replace

import pytest

from batchline.flow.results import completed
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, code, job, step, when

both = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])


def gate(name="gate", **fields):
    return step(name, when("BAD", finish="Stopped", **fields), rerunIfCompleted=True)


def executions(scripted, count):
    """What each execution ran, and how it ended."""
    first = [(scripted.run_to_end().ran, scripted.outcome[0])]
    return first + [(scripted.restart().run_to_end().ran, scripted.outcome[0]) for _ in range(count - 1)]


@both
def test_a_gate_stops_the_run_for_as_long_as_its_answer_is_bad(shape):
    scripted = ScriptedRun(shape(job(gate(), "pay")), gate=["BAD", "BAD", "BAD", "OK"])
    assert executions(scripted, 4) == [*[("gate", "Stopped")] * 3, ("gate pay", "Completed")]


def test_so_does_one_inside_a_chains_job():
    spec = {"jobs": [{"name": "one", "job": job(gate(), "pay")}]}
    assert executions(ScriptedRun(spec, gate=["BAD", "BAD", "OK"]), 3) == [
        *[("gate", "Stopped")] * 2,
        ("gate pay", "Completed"),
    ]


@pytest.mark.parametrize("finish", ["Stopped", "Failed"])
def test_a_chain_that_ended_on_a_jobs_answer_runs_only_its_check_again(finish):
    one = {"name": "one", "job": job("load", step("check", rerunIfCompleted=True))}
    spec = {"jobs": [one | {"transitions": [when("BAD", finish=finish)]}, {"name": "two", "job": job("pay")}]}
    assert executions(ScriptedRun(spec, check=["BAD", "BAD", "OK"]), 3) == [
        ("load check", finish),
        ("check", finish),
        ("check pay", "Completed"),
    ]


@both
def test_a_split_is_judged_afresh_if_a_step_in_it_runs_again(shape):
    split = step("s", when("MIXED", finish="Stopped"), split=["f", "g"])
    scripted = ScriptedRun(
        shape(job(split, "pay", f=[step("a", rerunIfCompleted=True)], g=["b"])), a=["X", "X", 0], b=0
    )
    assert executions(scripted, 3) == [("a b", "Stopped"), ("a", "Stopped"), ("a pay", "Completed")]


@both
def test_a_pause_for_a_failure_does_not_disarm_a_splits_other_stop(shape):
    split = step("s", when("FAILED", finish="Stopped"), when("BAD", finish="Stopped"), split=["f"])
    scripted = ScriptedRun(shape(job(split, "pay", f=["a"])), a=[CRASH, "BAD"])
    assert executions(scripted, 3) == [("a", "Stopped"), ("a", "Stopped"), ("pay", "Completed")]


@both
def test_with_restart_at_the_run_goes_on_there_and_the_gate_does_not_run_again(shape):
    spec = job(gate(restartAt="second"), "passed", gate("second", restartAt="pay"), "pay")
    scripted = ScriptedRun(shape(spec), gate="BAD", second="BAD", pay=[CRASH, 0])
    assert executions(scripted, 4) == [
        ("gate", "Stopped"),
        ("second", "Stopped"),
        ("pay", "Failed"),
        ("pay", "Completed"),
    ]


@both
@pytest.mark.parametrize("answer", ["BAD", "*"])
def test_skip_passes_a_gate_and_from_arms_it_again(shape, answer):
    spec = job(step("gate", when(answer, finish="Stopped"), rerunIfCompleted=True), "pay")
    scripted = ScriptedRun(shape(spec), gate="BAD", pay=CRASH).run_to_end()
    assert scripted.restart(skip=["gate"]).run_to_end().ran == "pay"
    assert (scripted.restart(from_="gate").run_to_end().ran, scripted.outcome[0]) == ("gate", "Stopped")


@both
def test_of_two_gates_side_by_side_each_must_open(shape):
    spec = job(step("s", split=["f", "g"]), "pay", f=[gate("a")], g=[gate("b")])
    scripted = ScriptedRun(shape(spec), a=["BAD", "OK"], b="BAD")
    assert [phase for _, phase in executions(scripted, 4)] == ["Stopped"] * 4


@both
def test_a_gate_whose_split_failed_the_run_is_asked_again(shape):
    spec = job(
        step("s", when("BAD", finish="Failed"), split=["f"]), "pay", f=[step("a", rerunIfCompleted=True)]
    )
    assert executions(ScriptedRun(shape(spec), a=["BAD", "OK"]), 2) == [
        ("a", "Failed"),
        ("a pay", "Completed"),
    ]


PREPARED = [step("connect", rerunIfCompleted=True), "calculate"]
REVIEW = when("REVIEW", finish="Stopped")


@pytest.mark.parametrize(
    ("spec", "ran"),
    [
        (job(step("s", REVIEW, split=["f"]), "pay", f=PREPARED), "connect pay"),
        (as_chain(job(step("s", REVIEW, split=["f"]), "pay", f=PREPARED)), "pay"),
        (
            {
                "jobs": [
                    {"name": "one", "job": job(*PREPARED), "transitions": [REVIEW]},
                    {"name": "pay", "job": job("pay")},
                ]
            },
            "pay",
        ),
    ],
    ids=["split", "chain's split", "chain's job"],
)
def test_a_step_that_only_prepares_does_not_turn_a_pause_into_a_gate(spec, ran):
    assert executions(ScriptedRun(spec, calculate="REVIEW"), 2) == [
        ("connect calculate", "Stopped"),
        (ran, "Completed"),
    ]


@both
def test_nor_does_a_gate_that_has_opened_earlier_in_the_split(shape):
    spec = job(step("s", REVIEW, split=["f"]), "pay", f=[gate(), "calculate"])
    assert (
        ScriptedRun(shape(spec), calculate="REVIEW").run_to_end().restart().run_to_end().outcome[0]
        == "Completed"
    )


@pytest.mark.parametrize(
    "check",
    [step("check", when("BAD", "end"), next="load"), step("check", successCodes=[0, 4])],
    ids=["by its route", "by its end code"],
)
def test_but_an_early_step_that_decides_its_jobs_result_does(check):
    stops = [when("BAD", finish="Stopped"), code("4", finish="Stopped")]
    one = {"name": "one", "job": job(check | {"rerunIfCompleted": True}, "load"), "transitions": stops}
    scripted = ScriptedRun({"jobs": [one]}, check="BAD" if check["transitions"] else 4)
    assert executions(scripted, 3)[1:] == [("check", "Stopped")] * 2


@pytest.mark.parametrize(("shape", "total"), [(dict, "steps.gate.total"), (as_chain, "jobs.gate.main.total")])
def test_a_gate_that_is_skipped_still_hands_on_its_outputs(shape, total):
    spec = job(gate(), step("pay", args=[f"$({total})"]))
    scripted = ScriptedRun(shape(spec), gate=replace(completed("BAD"), outputs={"total": "12"})).run_to_end()
    assert (scripted.restart(skip=["gate"]).run_to_end().ran, scripted.task("pay").args) == ("pay", ["12"])


def test_from_is_refused_if_a_failed_step_waits_behind_a_closed_gate():
    scripted = (
        ScriptedRun(job(gate(), "pay", "report"), gate=["OK", "BAD"], pay=CRASH)
        .run_to_end()
        .restart()
        .run_to_end()
    )
    assert "report comes after pay," in scripted.restart(from_="report").refusal
