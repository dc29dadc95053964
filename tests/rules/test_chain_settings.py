"""A chain's `parallelism`, `defaults`, `deadlineSeconds` and `wait` entries."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow import results
from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.kinds import CHAIN
from batchline_operator.control.chain.decide import Observation, decide
from batchline_operator.control.pods.pending import Refusal
from tests.support.decisions import START, new_job
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, job, label, step, when

SIX = {"until": "06:00"}
POLL = {"when": "NOT_YET", "everySeconds": 10, "timeoutSeconds": 15}


def chain(*steps, last=(), **fields):
    return as_chain(job(*steps, last=last)) | fields


def running(scripted):
    return "".join(sorted(map(label, scripted.running)))


def test_parallelism_caps_the_active_jobs_and_those_first_in_the_list_go_first():
    scripted = ScriptedRun(chain(step("a", after=["b"]), *(step(n, after=[]) for n in "bcde"), parallelism=2))
    assert [running(scripted), running(scripted.end("b")), running(scripted.end("c", CRASH))] == [
        "bc",
        "ac",
        "ad",
    ]
    assert scripted.run_to_end().ran == "b c a d e"


def test_parallelism_counts_the_jobs_in_splits_but_no_wait():
    flows = {"f": [step("w", wait=SIX), "a"], "g": ["b"], "h": ["c"]}
    scripted = ScriptedRun(as_chain(job(step("s", split=[*flows]), **flows)) | {"parallelism": 1})
    assert (running(scripted), scripted.node("w").reason) == ("b", Reason.AWAITING)
    assert scripted.run_to_end().ran == "b c a"


def test_a_jobs_own_settings_win_over_the_defaults_but_variables_files_and_templates_add_up():
    def settings(name):
        return {
            "image": name,
            "env": [{"name": "A", "value": name}],
            "source": {f"{name}.py": "", "both.py": name},
            "podTemplate": {"metadata": {"labels": {name: "", "both": name}}},
        }

    defaults = settings("chain") | {"successCodes": [0, 4]}
    scripted = ScriptedRun(
        chain(step("a", **settings("own")), last=["z"], defaults=defaults), a=4
    ).run_to_end()
    own, plain = (scripted.state.jobs[name].spec.data for name in ("job-a", "job-z"))
    assert (scripted.outcome[:3], {key: plain[key] for key in defaults}) == (("Completed", None, 4), defaults)
    assert (own["image"], [each["value"] for each in own["env"]]) == ("own", ["chain", "own"])
    assert own["source"] == {"chain.py": "", "own.py": "", "both.py": "own"}
    assert own["podTemplate"]["metadata"]["labels"] == {"chain": "", "own": "", "both": "own"}


def test_a_job_can_undo_a_default_by_giving_the_usual_value():
    spec = chain(step("a", successCodes=[0]), defaults={"successCodes": [0, 4]})
    assert ScriptedRun(spec, a=4).run_to_end().status.phase is Phase.FAILED


def test_the_jobs_outside_finally_share_the_chains_deadline_and_a_restart_has_a_new_one():
    scripted = ScriptedRun(chain("a", "b", "c", last=["z"], deadlineSeconds=100)).wait(60).end("a")
    assert scripted.task("b").deadline == (START + timedelta(seconds=100)).timestamp()
    scripted.wait(40).end("b", results.PAST_DEADLINE).run_to_end()
    assert (scripted.ran, scripted.outcome[:2], scripted.task("z").deadline) == (
        "a b z",
        ("Failed", "Timeout"),
        None,
    )
    assert scripted.status.message == "Job b: The chain ran for longer than deadlineSeconds."
    assert scripted.restart().run_to_end().ran == "b c z"
    assert scripted.task("c").deadline == (START + timedelta(seconds=200)).timestamp()


@pytest.mark.parametrize("result", [CRASH, results.PAST_DEADLINE])
def test_no_failure_is_caught_past_the_deadline(result):
    scripted = ScriptedRun(chain(step("a", when("FAILED", "end")), deadlineSeconds=10))
    assert scripted.wait(10).end("a", result).status.phase is Phase.FAILED


def test_nothing_starts_past_the_deadline():
    scripted = ScriptedRun(chain("a", "b", deadlineSeconds=10)).wait(10).end("a")
    assert (scripted.ran, scripted.outcome[:2]) == ("a", ("Failed", "Timeout"))


def test_the_deadline_ends_a_wait_and_no_transition_takes_that():
    waiting = step("w", when("TIMEOUT"), when("FAILED"), wait=SIX, after=[])
    scripted = ScriptedRun(chain(waiting, deadlineSeconds=10)).run_to_end()
    assert (scripted.outcome[:2], scripted.now) == (("Failed", "Timeout"), START + timedelta(seconds=10))


def test_the_deadline_ends_the_wait_for_a_quota_that_keeps_a_job_from_being_created():
    run = new_job(chain("a", deadlineSeconds=10), kind=CHAIN)
    refusals = {"job-a": Refusal(403, "exceeded quota: jobs")}
    waiting = decide(Observation(run, run.spec, refusals=refusals), START).status
    assert waiting.reason is Reason.WAITING
    late = decide(Observation(replace(run, status=waiting), run.spec), START + timedelta(seconds=10))
    assert (late.status.phase, late.status.reason, late.launches) == (Phase.FAILED, Reason.TIMEOUT, [])
    assert "quota" in late.status.message


def test_a_wait_has_no_job_and_says_what_it_waits_for():
    scripted = ScriptedRun(chain(step("w", wait=SIX), "a", timeZone="Europe/Berlin"))
    assert (scripted.outcome[:2], scripted.state.jobs) == (("Running", "Awaiting"), {})
    assert "until 2027-01-01 06:00 Europe/Berlin" in scripted.status.message
    assert (scripted.run_to_end().ran, f"{scripted.now:%d %H:%M}") == ("a", "01 05:00")


def test_a_wait_that_was_stopped_does_not_wait_another_day_after_a_restart():
    scripted = ScriptedRun(chain(step("w", wait=SIX), "a")).annotate(stop="true")
    assert scripted.status.phase is Phase.STOPPED
    assert running(scripted.wait(8 * 3600).restart()) == "a"


def test_a_wait_for_a_schedule_can_take_its_date_from_a_job():
    asked, spec = [], chain("a", step("w", wait={"schedule": "other", "date": "$(jobs.a.main.day)"}))
    scripted = ScriptedRun(spec, lambda awaited: asked.append(awaited) or completed())
    assert scripted.end("a", replace(completed(), outputs={"day": "2026-12-30"})).outcome[0] == "Completed"
    assert {(each.schedule, str(each.date)) for each in asked} == {("other", "2026-12-30")}
    assert ScriptedRun(spec).run_to_end().outcome[:2] == ("Failed", "InvalidSpec")


def test_a_wait_that_a_transition_failed_waits_again_at_a_restart():
    scripted = ScriptedRun(chain(step("w", when("*", finish="Failed"), wait=SIX))).run_to_end()
    assert scripted.restart().node("w").execution == 2


@pytest.mark.parametrize(
    "late", [{"wait": SIX | {"timeoutSeconds": 15}}, {"poll": POLL}], ids=["wait", "poll"]
)
@pytest.mark.parametrize(
    ("transitions", "ran", "outcome"),
    [
        ([], "", ("Failed", "WaitTimeout", 1, "TIMEOUT")),
        ([when("*", "c"), when("TIME*", "b")], "", ("Failed", "WaitTimeout", 1, "TIMEOUT")),
        ([when("TIMEOUT", "c")], "c", ("Completed", None, 0, "COMPLETED")),
        ([when("FAILED", "c")], "c", ("Completed", None, 0, "COMPLETED")),
    ],
)
def test_only_a_literal_transition_takes_a_wait_or_a_jobs_poll_that_ran_out(late, transitions, ran, outcome):
    scripted = ScriptedRun(chain(step("a", *transitions, **late), "b", "c"), a="NOT_YET").run_to_end()
    assert (scripted.ran.strip("a "), scripted.outcome) == (ran, outcome)


def test_a_transition_for_a_timeout_does_not_make_a_job_route_by_result():
    spec = chain(step("a", when("TIMEOUT", "c"), poll=POLL), "b", "c")
    assert ScriptedRun(spec).run_to_end().ran == "a b c"


@pytest.mark.parametrize(("pattern", "phase"), [("NO_FILE", "Completed"), ("TIMEOUT", "Failed")])
def test_a_timeout_that_its_job_has_renamed_is_matched_by_the_new_name(pattern, phase):
    inner = job(step("a", when("TIMEOUT", finish="Failed", exitStatus="NO_FILE"), poll=POLL))
    spec = {"jobs": [{"name": "one", "job": inner, "transitions": [when(pattern, "end")]}]}
    assert ScriptedRun(spec, a="NOT_YET").run_to_end().outcome[0] == phase


def test_a_timeout_is_not_taken_if_something_else_in_its_job_failed_too():
    inner = job(step("a", poll=POLL), step("b", after=[]))
    spec = {"jobs": [{"name": "one", "job": inner, "transitions": [when("TIMEOUT", "end")]}]}
    assert ScriptedRun(spec, a="NOT_YET", b=CRASH).run_to_end().outcome[:2] == ("Failed", "JobFailed")
