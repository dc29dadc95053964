"""`wait.approval`: the question, which answers count, and why nothing else gets past it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.kube.metrics import StateCollector
from batchline_operator.remote.outline import build_outline
from tests.support.approvals import answer, answer_to, approval, asks
from tests.support.decisions import asked, begun, new_job, run_pass, spec_of
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, code, job, step, when

LIMIT = {"parameters": {"limit": "10"}}
NOT_SUBMITTER = {"approval": {"notSubmitter": True}}
REJECTED = ("Failed", "Rejected", 1, "REJECTED")
shapes = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])


def payroll(shape, *transitions, **fields):
    return {**shape(job("calculate", approval(*transitions), "pay", "report")), **LIMIT, **fields}


def waiting(shape, *transitions, **script):
    total = replace(completed(), outputs={"total": "7"})
    return ScriptedRun(payroll(shape, *transitions), calculate=total, **script).end("calculate")


def failed_after_approval(shape):
    return answer(waiting(shape, pay=[CRASH, completed()])).run_to_end()


@shapes
def test_it_shows_parameters_and_earlier_outputs_and_goes_on_once_approved(shape):
    run = waiting(shape)
    (question,) = open_questions(run.status)
    output = "calculate.total" if shape is dict else "calculate.main.total"
    assert (question.approval.parameters, question.approval.outputs) == ({"limit": "10"}, {output: "7"})
    assert (run.status.phase, run.status.reason, run.running) == (Phase.RUNNING, Reason.AWAITING, [])
    assert {each.type for each in run.status.conditions if each.status == "True"} == {"Reconciling"}
    answer(run, reason="checked").run_to_end()
    assert (run.ran, run.node("ok").exit_status) == ("calculate pay report", "APPROVED")
    (entry,) = (each for each in run.status.audit if each.action == "Approve")
    assert (entry.by.user, entry.by.reason, entry.step, entry.digest) == (
        "bob",
        "checked",
        "ok",
        question.digest,
    )


def test_it_shows_what_was_skipped_or_failed_before_it_even_inside_a_chains_job():
    checks = job("reconcile", step("screen", when("FAILED", "end")))
    entries = [{"name": "rates", "job": {"run": "app"}}, {"name": "checks", "job": checks}, approval()]
    run = ScriptedRun({"jobs": entries}, rates=CRASH, screen=CRASH).run_to_end()
    run.restart(skip=["rates", "checks.reconcile"]).end("screen")
    bypassed = {"rates": "Skipped", "checks.reconcile": "Skipped", "checks.screen": "Failed"}
    assert run.node("ok").approval.bypassed == bypassed


def test_the_digest_covers_the_part_of_a_value_that_is_cut():
    first, second = (
        ScriptedRun(job(approval(), parameters={"accounts": "1" * 20_000 + end})).node("ok").approval
        for end in "ab"
    )
    assert (first.is_cut, len(first.parameters["accounts"]), first.digest != second.digest) == (
        True,
        8000,
        True,
    )


@shapes
@pytest.mark.parametrize(
    "catcher", [when("FAILED", "pay"), when("*", "pay"), when("REJ*", "pay"), code(">=0", "pay")]
)
def test_only_a_literal_transition_takes_a_rejection(shape, catcher):
    run = answer(waiting(shape, catcher), approved=False, reason="too much")
    assert (run.outcome, run.ran) == (REJECTED, "calculate")
    assert run.status.message.endswith("ok: bob rejected it. too much")
    assert asks(run.restart()) == "ok"


def test_the_outline_shows_no_transition_as_taken_by_a_rejection_that_failed_the_run():
    root = answer(waiting(dict, when("FAILED", "end")), approved=False).state.root
    assert [edge.taken for edge in build_outline(root, {}).main[1].edges] == [False, False]


@shapes
@pytest.mark.parametrize("is_rejected", [True, False], ids=["rejection", "timeout"])
def test_a_split_catches_no_refusal_and_no_retry_repeats_it(shape, is_rejected):
    timed = approval(wait={"approval": {}, "timeoutSeconds": 60})
    spec = job(step("both", when("FAILED", "pay"), split=["f"]), "pay", f=[timed], retry={"limit": 3})
    run = ScriptedRun(shape(spec))
    answer(run, approved=False) if is_rejected else run.wait()
    assert (run.outcome, run.ran) == (
        REJECTED if is_rejected else ("Failed", "WaitTimeout", 1, "TIMEOUT"),
        "",
    )


@shapes
def test_a_literal_transition_takes_a_rejection_and_leaves_the_usual_way_open(shape):
    assert (
        answer(waiting(shape, when("REJECTED", "report")), approved=False).run_to_end().ran
        == "calculate report"
    )
    assert answer(waiting(shape, when("REJECTED", "report"))).run_to_end().ran == "calculate pay report"


@shapes
def test_a_stop_that_fired_for_an_approval_does_not_let_a_later_rejection_through(shape):
    gates = [when("REJECTED", finish="Stopped"), when("APPROVED", finish="Stopped")]
    run = answer(waiting(shape, *gates)).restart(parameters={"limit": "99"})
    assert (answer(run, approved=False).status.phase, run.ran) == (Phase.STOPPED, "")
    assert (asks(run.restart()), run.ran) == ("ok", "")


@shapes
def test_an_early_answer_stays_refused_when_its_question_comes(shape):
    text = answer_to(*open_questions(waiting(shape).status))
    run = ScriptedRun(payroll(shape)).annotate(answer=text)
    assert "cannot come before its question" in run.refusal
    run.end("calculate", replace(completed(), outputs={"total": "7"}))
    assert (answer_to(*open_questions(run.status)), run.running) == (text, [])


@shapes
def test_an_answer_to_an_earlier_question_is_refused(shape):
    run = waiting(shape)
    text = answer_to(*open_questions(run.status))
    run.annotate(stop="true").restart().annotate(answer=text)
    assert (asks(run), "something other than what is now waiting" in run.refusal) == ("ok", True)


@pytest.mark.parametrize("text", ["", "true", "bob", "bob\n\nyes", "\n\napprove job-01234567/1/ok/0"])
def test_anything_else_is_no_answer(text):
    run = waiting(dict).annotate(answer=text)
    assert (asks(run), "it is not an answer" in run.refusal) == ("ok", True)


def test_without_the_admission_policy_nothing_is_approved():
    first = begun(job(approval(), "pay"))
    answered = asked(first, answer=answer_to(*open_questions(first.status)))
    later, decision = run_pass(answered)
    assert (decision.pods.create, "admission policy" in later.status.requests.refused[0].message) == (
        [],
        True,
    )
    assert run_pass(answered, has_policy=True)[1].pods.create


def test_a_submitter_can_only_reject():
    spec = job(approval(wait=NOT_SUBMITTER), "pay")
    first = run_pass(asked(new_job(spec), submitted_by="ana"), has_policy=True)[0]

    def after(**how):
        text = answer_to(*open_questions(first.status), **how)
        return run_pass(asked(first, answer=text), has_policy=True)[0].status

    assert "ana has submitted or restarted this run" in after(user="ana").requests.refused[0].message
    assert after(user="ana", approved=False).reason is Reason.REJECTED
    assert "pay" in after(user="bob").reached


@shapes
def test_skip_is_refused_for_an_approval_and_for_a_split_around_it(shape):
    run = ScriptedRun(shape(job(step("both", split=["f"]), "pay", f=[approval()]))).annotate(stop="true")
    for name in ("ok", "both"):
        assert "ok is an approval" in run.restart(skip=[name]).refusal


@shapes
@pytest.mark.parametrize(
    ("options", "is_asked_again"),
    [
        ({}, False),
        ({"skip": ["pay"]}, False),
        ({"parameters": {"limit": "99"}}, True),
        ({"from_": "calculate"}, True),
        ({"from_": "ok"}, True),
        ({"from_": "pay"}, True),
    ],
    ids=str,
)
def test_an_approval_stands_only_for_a_restart_that_goes_on(shape, options, is_asked_again):
    run = failed_after_approval(shape).restart(**options)
    if run.ran == "calculate":
        run.end("calculate")
    assert (run.refusal, bool(asks(run)), not run.running) == ("", is_asked_again, is_asked_again)


@shapes
def test_one_approval_does_not_pay_twice(shape):
    run = answer(waiting(shape)).run_to_end().restart(only=["pay"])
    assert (asks(run), run.ran) == ("ok", "")
    assert (answer(run).run_to_end().ran, run.status.phase) == ("pay", Phase.COMPLETED)


@shapes
def test_any_edit_asks_again(shape):
    run = failed_after_approval(shape).edit(payroll(shape, deadlineSeconds=600)).restart()
    assert (asks(run), run.ran) == ("ok", "")


REFUSED = when("REJECTED", "tell")
ORIGINAL = ["calculate", approval(REFUSED), step("pay", next="end"), "tell"]


@shapes
@pytest.mark.parametrize(
    ("edited", "cause"),
    [
        (job("calculate", "pay", "tell"), "the approval ok has been removed"),
        (job("calculate", "ok", "pay", "tell"), "the approval ok has been removed"),
        (job("calculate", approval(REFUSED, name="ok2"), *ORIGINAL[2:]), "the approval ok has been removed"),
        (job("calculate", approval(when("REJECTED", "pay")), "pay", "tell"), "has been changed"),
        (job("calculate", approval(REFUSED, wait=NOT_SUBMITTER), *ORIGINAL[2:]), "has been changed"),
        (job("calculate", "pay", approval(REFUSED), "tell"), "pay could now run without the approval ok"),
        (job("calculate", approval(REFUSED), "tell", "pay"), "pay could now run without the approval ok"),
        (job("calculate", approval(REFUSED), "tell", last=["pay"]), "pay could now run"),
        (job(step("calculate", when("FAILED", "tell")), *ORIGINAL[1:]), "tell could now run"),
    ],
)
def test_an_edit_that_weakens_an_approval_runs_nothing(shape, edited, cause):
    def edited_run(**requests):
        return ScriptedRun(shape(job(*ORIGINAL))).end("calculate").annotate(**requests).edit(shape(edited))

    assert cause in edited_run(stop="true").restart().refusal
    run = edited_run().reconcile()  # The execution has lost its copy of the spec.
    assert (run.status.reason, cause in run.status.message, run.ran) == (
        Reason.INVALID_SPEC,
        True,
        "calculate",
    )
    assert asks(run.edit(shape(job(*ORIGINAL))).restart()) == "ok"


def test_two_edits_cannot_move_a_step_before_the_approval():
    run = ScriptedRun(job(approval(), "pay", "tell")).annotate(stop="true")
    run.edit(job(approval(), "tell")).restart().annotate(stop="true")
    assert "pay could now run" in run.edit(job("pay", approval(), "tell")).restart().refusal


def test_an_edit_that_reaches_a_guarded_step_under_way_ends_the_execution():
    spec = payroll(dict, retry={"limit": 1, "backoffSeconds": 60})
    run = answer(ScriptedRun(spec).end("calculate")).end("pay", CRASH)
    run.edit({**spec, "parameters": {"limit": "99"}}).wait(60)
    assert (run.status.reason, run.ran) == (Reason.INVALID_SPEC, "calculate pay")
    assert asks(run.restart()) == "ok"


def test_a_step_that_an_edit_makes_an_approval_does_not_keep_its_result():
    run = ScriptedRun(job("ok", step("night", wait={"until": "06:00"}), "pay")).end("ok")
    run.edit(job(approval(), "pay")).reconcile()
    assert (asks(run), run.ran) == ("ok", "ok")


def test_a_queued_job_cannot_be_edited_out_of_its_approval():
    def admission(is_admitted):
        return lambda job, queue: AdmissionState(admitted=is_admitted, position=1, message="It waits.")

    queued = run_pass(
        new_job(job("calculate", approval(), "pay", queue="q")), admission_state=admission(False)
    )[0]
    edited = replace(queued, spec=spec_of(job("pay", queue="q")), generation=2)
    later, decision = run_pass(edited, admission_state=admission(True))
    assert (queued.status.reason, later.status.reason, decision.pods.create) == (
        Reason.QUEUED,
        Reason.INVALID_SPEC,
        [],
    )


@pytest.mark.parametrize(
    ("steps", "reason"), [(["pay"], Reason.INVALID_SPEC), ([approval(), "pay", "tell"], Reason.AWAITING)]
)
def test_rerun_on_change_keeps_the_approval_and_asks_again(steps, reason):
    root = answer(ScriptedRun(job(approval(), "pay")), approved=False).state.root
    later, decision = run_pass(replace(root, spec=spec_of(job(*steps, rerunOnChange=True)), generation=2))
    assert (later.instance != root.instance, later.status.reason, decision.pods.create) == (True, reason, [])


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        (
            job(approval(wait=NOT_SUBMITTER), rerunOnChange=True),
            "spec.rerunOnChange: cannot go with an approval",
        ),
        (job(*(approval(name=f"a{n}") for n in range(11))), "has 11 approvals, over the limit of 10"),
        (job(approval(wait={"approval": {}, "until": "06:00"})), "set exactly one of"),
        (job(approval(retry={"limit": 1})), "spec.steps[0].retry: does nothing on this wait"),
        ({"jobs": [{"name": "a", "job": job(approval())}]}, "make that an entry of its own"),
    ],
)
def test_bad_specs(spec, error):
    assert error in str(spec_of(spec, CHAIN if "jobs" in spec else JOB).parsed)


def test_each_question_sends_one_notice_with_the_command_and_no_values_unless_asked():
    notify = [{"to": "pager"}, {"to": "team", "events": ["Approval"], "details": True}]
    run = ScriptedRun(payroll(dict, notify=notify)).end("calculate").wait(60)
    (notice,) = run.status.notices
    assert (notice.event, notice.title) == ("Approval", "BatchJob default/job waits for approval")
    assert "To answer: batchline approve -n default job/job ok\n" in notice.text
    assert ["limit=10" in notice.text_for(channel) for channel in notice.to] == [False, True]
    assert [each.event for each in run.annotate(stop="true").restart().status.notices] == ["Approval"] * 2


def test_only_cannot_name_a_step_behind_an_approval_that_was_never_given():
    run = waiting(dict).annotate(stop="true").run_to_end().restart(only=["pay"])
    assert ("has not come to pay" in run.refusal, run.status.execution) == (True, 1)


def test_a_run_that_awaits_approval_is_counted_as_that_and_as_no_failure():
    runs = {"jobs": [waiting(dict).state.root], "chains": [waiting(as_chain).state.root]}
    cache = SimpleNamespace(**runs, schedules=[], queues=[], pools=[], claims=[])
    samples = [
        each for gauge in StateCollector(cache, {}, "", lambda: True).collect() for each in gauge.samples
    ]
    assert {(each.name, each.labels.get("phase")) for each in samples if each.value} == {
        ("batchline_leader", None),
        ("batchline_runs", "Running"),
        ("batchline_runs_awaiting_approval", None),
    }
