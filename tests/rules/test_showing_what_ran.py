"""What the command line and the console say of skipped work, causes, critical paths and possible restarts."""

from contextlib import closing
from dataclasses import replace

import click
import pytest

from batchline_operator.api.annotation_keys import ABANDON, RESTART, STOP
from batchline_operator.api.trail import TrailQuery
from batchline_operator.cli.local_summary import summary_lines
from batchline_operator.cli.step_tree import tree_lines
from batchline_operator.console.run_view import parameters_in_use, run_page
from batchline_operator.control.audit import trail
from batchline_operator.remote.causes import causes_of
from batchline_operator.remote.critical_path import critical_path
from batchline_operator.remote.history import History
from batchline_operator.remote.offered_requests import RestartOffer, pending_requests, restart_offer
from batchline_operator.remote.outline import build_outline
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, code, job, step, when

ONE = {"run": "app"}


def jobs_of(scripted):
    return {each.owner.entry: each for each in scripted.state.jobs.values() if each.owner}


def outline(scripted):
    return build_outline(scripted.state.root, jobs_of(scripted))


def chain(**jobs):
    return {"jobs": [{"name": name, "job": spec} for name, spec in jobs.items()]}


def failed_chain(**fields):
    return ScriptedRun(chain(pay=job("a", "b", **fields), last=ONE), b=CRASH).run_to_end()


def test_the_command_line_shows_a_skipped_job_as_skipped_and_without_its_old_steps():
    scripted = failed_chain().restart(skip=["pay"]).run_to_end()
    for lines in (tree_lines(outline(scripted)), summary_lines(scripted.state)):
        rows = [click.unstyle(line).split()[:2] for line in lines]
        assert rows[1:3] == [["pay", "Skipped"], ["last", "Completed"]]


def test_a_job_whose_only_step_is_skipped_is_skipped():
    scripted = ScriptedRun(chain(pay=ONE, last=ONE), pay=CRASH).run_to_end()
    scripted.restart(skip=["pay.main"]).run_to_end()
    assert [item.is_skipped for item in outline(scripted).main] == [True, False]


def test_a_job_that_a_restart_has_cleared_has_none_of_its_old_steps():
    scripted = ScriptedRun(chain(first=ONE, pay=job("a", "b"))).run_to_end().restart(from_="first")
    assert outline(scripted).main[1].steps is None


def test_each_step_of_a_restarted_job_has_the_chains_execution_only_if_it_ran_in_that():
    scripted = failed_chain().wait(5).restart()
    steps = run_page(outline(scripted), jobs_of(scripted))["main"][0]["steps"]
    assert [(each["name"], each["execution"], each["log"]["run"]["kind"]) for each in steps] == [
        ("pay.a", None, "BatchJob"),
        ("pay.b", 2, "BatchChain"),
    ]


def test_the_parameters_are_those_that_ran_and_not_those_of_a_later_edit():
    scripted = ScriptedRun(job("a", parameters={"x": "old"}), a=CRASH).run_to_end()
    assert parameters_in_use(scripted.edit(job("a", parameters={"x": "new"})).state.root) == {"x": "old"}


@pytest.mark.parametrize("make", [dict, as_chain])
def test_the_trail_keeps_what_each_execution_ran_and_what_it_really_skipped(make):
    scripted, ends = ScriptedRun(make(job("a", "b", "c")), b=CRASH).run_to_end(), []
    before = scripted.state.root
    ends.append(trail.records_of(before)[-1])
    ends.append(trail.records_of(scripted.restart(skip=["a", "b"]).run_to_end().state.root)[-1])
    assert trail.drops_anything(before, scripted.state.root)
    with closing(History(TrailQuery())) as history:
        for end in ends:
            history.add_line(end.model_dump_json().encode())
        history.add_resource(scripted.state.root)
        found = [([ran.name for ran in each.steps], each.skipped) for each in history.executions()]
    assert found == [(["a", "b"], []), (["c"], ["b"])]


def causes(scripted):
    return [each.label for each in causes_of(scripted.state.root, jobs_of(scripted))]


@pytest.mark.parametrize(("make", "suffix"), [(dict, ""), (as_chain, ".main")])
def test_a_handled_failure_is_no_cause_and_an_abandon_changes_none(make, suffix):
    scripted = ScriptedRun(
        make(job(step("a", when("FAILED", "b")), "b", last=["z"])), a=CRASH, b=CRASH, z=CRASH
    )
    assert causes(scripted.run_to_end()) == [f"b{suffix}", f"z{suffix}"]
    assert causes(scripted.annotate(abandon="true")) == [f"b{suffix}", f"z{suffix}"]


def test_the_step_that_failed_the_run_comes_first_and_then_what_led_to_it():
    spec = job(step("a", when("FAILED", "undo")), step("undo", code(0, finish="Failed")))
    assert causes(ScriptedRun(spec, a=CRASH).run_to_end()) == ["undo", "a"]


def test_a_graph_has_a_cause_while_it_goes_on_and_a_restart_clears_it():
    scripted = ScriptedRun(job(step("a", after=[]), step("b", after=[]))).end("a", CRASH)
    assert causes(scripted) == ["a"]
    assert causes(scripted.run_to_end().restart()) == []


def test_a_wait_that_has_failed_has_no_joblog_to_read():
    scripted = ScriptedRun(job(step("a", wait={"approval": {}, "timeoutSeconds": 1}))).run_to_end()
    assert [(each.step, each.joblog) for each in causes_of(scripted.state.root, {})] == [("a", None)]


def path_of(scripted):
    return " ".join(critical_path(scripted.status, scripted.state.root.spec.parsed.plan))


def graph(**afters):
    return ScriptedRun(job(*(step(name, after=after.split()) for name, after in afters.items())))


@pytest.mark.parametrize(("order", "path"), [("abcde", "a c d e"), ("acbde", "a b d e"), ("abcdez", "z")])
def test_the_critical_path_goes_by_what_each_waited_for_last(order, path):
    scripted = graph(a="", b="a", c="a", d="b c", e="d a", **({"z": ""} if "z" in order else {}))
    for name in order:
        scripted.wait(1).end(name)
    assert path_of(scripted) == path


def test_while_it_runs_the_critical_path_leads_to_what_most_has_to_follow():
    assert path_of(graph(a="", z="a", b="a", c="b").end("a")) == "a b"


def test_a_restarts_critical_path_leaves_out_what_it_kept_and_a_plain_list_has_none():
    scripted = graph(a="", b="a", c="b").end("a").end("b", CRASH).wait(1).restart().run_to_end()
    assert (path_of(scripted), path_of(ScriptedRun(job("a", "b")).run_to_end())) == ("b c", "")


def test_an_arrow_that_a_longer_way_implies_is_marked():
    edges = outline(graph(a="", b="a", c="a b")).main[0].edges
    assert [(edge.to, edge.implied) for edge in edges] == [("b", False), ("c", True)]


def offer_to_job(scripted):
    return restart_offer(jobs_of(scripted)["pay"], scripted.state.chain)


def test_a_restart_is_offered_only_if_some_options_could_make_it_pass():
    failed = ScriptedRun(job("a"), a=CRASH).run_to_end()
    assert restart_offer(run := failed.state.root, run) == RestartOffer()
    assert "invalid" in restart_offer(run := failed.edit({"steps": []}).state.root, run).refusal
    assert restart_offer(run := ScriptedRun(ONE).state.root, run) is None
    assert restart_offer(run := ScriptedRun(ONE).run_to_end().state.root, run).repeats_work
    once = failed_chain(restartable=False)
    assert "restartable: false" in offer_to_job(once).refusal
    assert restart_offer(once.state.root, once.state.root) == RestartOffer()  # It can skip that job.


def test_a_chains_job_is_offered_a_restart_only_as_far_as_its_chain_is():
    assert offer_to_job(failed_chain()) == RestartOffer()
    assert "Abandoned" in offer_to_job(failed_chain().annotate(abandon="true")).refusal
    assert "Running" in offer_to_job(failed_chain().restart(skip=["pay"])).refusal
    assert offer_to_job(failed_chain().restart(skip=["pay"]).run_to_end()).repeats_work
    assert "deleted" in restart_offer(jobs_of(failed_chain())["pay"], None).refusal


def test_a_request_is_pending_until_the_operator_has_taken_or_refused_it():
    scripted = ScriptedRun(job("a"), a=CRASH)
    assert pending_requests(replace(scripted.state.root, annotations={STOP: "true"}), None) == ["stop"]
    assert pending_requests(ScriptedRun(ONE).annotate(abandon="true").state.root, None) == []
    asked = replace(scripted.run_to_end().state.root, annotations={RESTART: "1", ABANDON: "true"})
    assert (pending_requests(asked, None), restart_offer(asked, asked)) == (["restart", "abandon"], None)
    assert pending_requests(scripted.restart().state.root, None) == []
