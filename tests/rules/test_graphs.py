"""Lists that use `after`. A job's steps and a chain's entries follow the same rules."""

from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.job import JobSpec
from batchline_operator.api.validation import InvalidError, parse
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, code, job, label, step, when


@pytest.fixture(params=[dict, as_chain], ids=["job", "chain"])
def start(request):
    return lambda spec, **script: ScriptedRun(request.param(spec), **script)


def node(name, after, *transitions, **fields):
    return step(name, *transitions, after=list(after), **fields)


def running(scripted):
    return "".join(sorted(map(label, scripted.running)))


def n_shape(*transitions, **fields):
    """c comes after a and b, and d after b alone. The transitions are a's."""
    return job(node("a", "", *transitions), node("b", ""), node("c", "ab"), node("d", "b"), **fields)


def test_each_starts_as_soon_as_all_that_it_comes_after_has_completed(start):
    scripted = start(n_shape())
    assert [running(scripted), running(scripted.end("b")), running(scripted.end("a"))] == ["ab", "ad", "cd"]
    assert scripted.run_to_end().outcome == ("Completed", None, 0, "COMPLETED")


def test_one_without_after_follows_the_one_above_and_after_may_name_a_later_one(start):
    assert start(job(node("a", "c"), "b", node("c", ""))).run_to_end().ran == "c a b"


def test_a_failure_holds_up_only_what_comes_after_it_and_a_restart_runs_just_those(start):
    scripted = start(n_shape(last=["z"]), a=[CRASH, 0]).end("a")
    assert (scripted.status.phase, scripted.status.held_up) == (Phase.RUNNING, ["c"])
    assert (scripted.run_to_end().ran, scripted.outcome[:2]) == ("a b d z", ("Failed", "Exception"))
    assert scripted.restart().run_to_end().ran == "a c z"
    assert (scripted.status.phase, scripted.status.held_up) == (Phase.COMPLETED, [])


def test_a_failure_shows_in_the_message_while_the_other_branches_go_on(start):
    assert start(n_shape()).end("a", CRASH).status.message in ("Step a failed.", "Job a failed.")


def test_every_failure_is_named_and_the_first_in_the_list_gives_the_result(start):
    scripted = start(n_shape()).end("b", CRASH).end("a", 8)
    assert (scripted.outcome, scripted.status.failed_step) == (("Failed", "EndCode", 8, "8"), "a")
    assert "s failed: a, b. " in scripted.status.message


def test_a_split_that_its_transition_failed_is_named_among_the_failures(start):
    spec = job(node("a", ""), node("s", "", when("*", finish="Failed"), split=["f"]), f=["b"])
    assert "s failed: a, s. " in start(spec, a=CRASH).run_to_end().status.message


@pytest.mark.parametrize(
    ("target", "outcome"),
    [
        ({"next": "end"}, ("Completed", None, 0, "MIXED")),
        ({"finish": "Completed"}, ("Completed", None, 0, "EMPTY")),
        ({"finish": "Completed", "exitStatus": "IDLE"}, ("Completed", None, 0, "IDLE")),
        ({"finish": "Stopped"}, ("Stopped", "Transition", None, "EMPTY")),
        ({"finish": "Failed"}, ("Failed", "Transition", 1, "EMPTY")),
    ],
)
def test_an_end_or_a_finish_passes_over_only_what_comes_after_it(start, target, outcome):
    scripted = start(n_shape(when("EMPTY", **target)), a="EMPTY").run_to_end()
    assert (scripted.ran, scripted.outcome) == ("a b d", outcome)
    assert (scripted.status.passed_over, scripted.status.held_up) == (["c"], [])


@pytest.mark.parametrize(
    ("transition", "result", "end_code"),
    [(code(4), 4, 4), (when("FAILED"), CRASH, 0), (when("EMPTY", "end"), "OTHER", 0)],
)
def test_a_transition_with_no_target_goes_on_as_does_a_success_that_matches_none(
    start, transition, result, end_code
):
    scripted = start(n_shape(transition), a=result).run_to_end()
    assert (scripted.ran, scripted.outcome[:3]) == ("a b c d", ("Completed", None, end_code))


def test_with_next_end_only_a_transition_with_no_target_goes_on(start):
    spec = job(node("a", "", when("MONTH_END"), next="end"), "b")
    assert [start(spec, a=result).run_to_end().ran for result in ("MONTH_END", "OTHER")] == ["a b", "a"]


@pytest.mark.parametrize("finish", ["Completed", "Stopped"])
def test_a_failure_beats_another_branchs_finish(start, finish):
    scripted = start(n_shape(when("*", finish=finish)), d=CRASH).run_to_end()
    assert (scripted.status.phase, scripted.status.failed_step) == (Phase.FAILED, "d")


def test_a_restart_passes_only_the_stop_that_the_run_has_shown(start):
    pause = when("*", finish="Stopped")
    scripted = start(job(node("a", "", pause), node("b", "", pause), node("c", "a"), node("d", "b")))
    assert " a: " in scripted.run_to_end().status.message
    assert (scripted.restart().run_to_end().ran, scripted.status.phase) == ("c", Phase.STOPPED)
    assert " b: " in scripted.status.message
    assert (scripted.restart().run_to_end().ran, scripted.status.phase) == ("d", Phase.COMPLETED)


@pytest.mark.parametrize("other", [0, CRASH])
def test_a_gate_is_checked_again_even_if_another_branchs_failure_hid_its_stop(start, other):
    gate = node("a", "", when("SHUT", finish="Stopped"), rerunIfCompleted=True)
    scripted = start(job(gate, "c", node("b", "")), a=["SHUT", "SHUT", "OPEN"], b=[other, 0]).run_to_end()
    assert "a" in scripted.restart().run_to_end().ran
    assert (scripted.status.phase, scripted.status.passed_over) == (Phase.STOPPED, ["c"])
    assert (scripted.restart().run_to_end().ran, scripted.status.phase) == ("a c", Phase.COMPLETED)


def test_a_stop_starts_nothing_more_and_a_restart_goes_on_in_every_branch(start):
    scripted = start(n_shape()).annotate(stop="true").end("b").end("a", STOPPED)
    assert (scripted.ran, scripted.status.phase) == ("a b", Phase.STOPPED)
    assert sorted(scripted.restart().run_to_end().ran.split()) == ["a", "c", "d"]


def test_from_covers_what_comes_after_it_and_not_what_is_below_it(start):
    spec = job(node("a", ""), node("b", ""), node("c", "a"), node("d", "b"), node("e", "cd"))
    assert start(spec, e=[CRASH, 0]).run_to_end().restart(from_="b").run_to_end().ran == "b d e"


def test_from_is_refused_only_for_what_it_comes_after(start):
    scripted = start(n_shape(), a=[CRASH, 0]).run_to_end()
    assert "c comes after a, which has not completed" in scripted.restart(from_="c").refusal
    assert sorted(scripted.restart(from_="d").run_to_end().ran.split()) == ["a", "c", "d"]


def test_skip_frees_what_was_held_up_but_not_past_an_earlier_failure(start):
    scripted = start(job(node("a", ""), "b", "c"), a=CRASH).run_to_end()
    assert (scripted.restart(skip=["b"]).run_to_end().ran, scripted.status.held_up) == ("a", ["c"])
    assert (scripted.restart(skip=["a"]).run_to_end().ran, scripted.status.phase) == ("c", Phase.COMPLETED)


def test_a_split_in_a_graph_is_held_up_or_passed_over_with_all_that_is_in_it(start):
    spec = job(node("a", "", when("X", "end")), step("s", split=["f"]), "d", node("e", ""), f=["b", "c"])
    assert start(spec).run_to_end().ran == "a e b c d"
    assert start(spec, a="X").run_to_end().status.passed_over == ["s", "b", "c", "d"]
    assert start(spec, a=CRASH).run_to_end().status.held_up == ["s", "b", "c", "d"]
    assert start(spec, b=CRASH).run_to_end().status.held_up == ["d"]


@pytest.mark.parametrize(
    ("script", "ran", "phase"),
    [
        ({"a": "END"}, "a b z", "Completed"),
        ({"a": "FINISH"}, "a b", "Completed"),
        ({"a": CRASH, "b": CRASH}, "a b mend", "Completed"),
        ({"a": "FINISH", "b": CRASH}, "a b", "Failed"),
    ],
)
def test_a_graph_in_a_flow_ends_as_any_flow_does(start, script, ran, phase):
    inner = [node("a", "", when("END", "end"), when("FINISH", finish="Completed")), "c", node("b", "")]
    spec = job(step("s", when("FAILED", "mend"), split=["f"]), step("z", next="end"), "mend", f=inner)
    scripted = start(spec, **script).run_to_end()
    assert (scripted.ran, scripted.outcome[0]) == (ran, phase)


def test_a_step_gets_the_outputs_of_all_that_it_comes_after_however_far_back():
    spec = job(node("c", "b", args=["$(steps.a.day)"]), node("a", ""), "b")
    scripted = ScriptedRun(spec, a=replace(completed(), outputs={"day": "31"})).run_to_end()
    assert scripted.task("c").args == ["31"]


def test_the_deadline_ends_every_branch():
    scripted = ScriptedRun(n_shape(when("FAILED"), deadlineSeconds=10)).wait(10).end("b").end("a", CRASH)
    assert (scripted.ran, scripted.status.phase) == ("a b", Phase.FAILED)


def test_the_densest_graph_of_the_most_steps_is_checked_run_and_restarted():
    names = [f"s{number}" for number in range(250)]
    spec = job(*reversed([node(name, names[:index]) for index, name in enumerate(names)]))
    scripted = ScriptedRun(spec).end("s0").end("s1", CRASH)
    assert (scripted.status.reason, len(scripted.status.held_up)) == (Reason.EXCEPTION, 248)
    assert "s9 comes after s1, s2, s3, s4, s5 and 3 more" in scripted.restart(from_="s9").refusal
    spec["steps"][-1]["after"] = ["s249"]
    with pytest.raises(InvalidError, match="is a cycle"):
        parse(JobSpec, spec, "spec")
