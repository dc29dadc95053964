"""Restarts and answers from a run's page: what is offered, what the dialogs say, and what they send."""

import json
from dataclasses import replace

from playwright.sync_api import expect

from batchline.flow.results import completed
from batchline_operator.api.annotation_keys import RESTART, RESTART_WITH
from batchline_operator.api.chain import ChainSpec
from batchline_operator.control.resource import Spec, canonical
from tests.support import until
from tests.support.approvals import answer, approval, asks
from tests.support.run_pages import box_of, card, phase_of, row_of, show
from tests.support.schedules import Nights
from tests.support.scripted_run import CRASH, ScriptedRun, job, step


def patches(console):
    return [
        body["metadata"]["annotations"] for method, _, body in console.cluster.writes if method == "PATCH"
    ]


def open_dialog(page, button):
    page.get_by_role("button", name=button, exact=True).click()
    return page.get_by_role("dialog")


def test_restart_is_not_offered_where_it_must_be_refused(console, page):
    once = ScriptedRun({"run": "app", "restartable": False}, job=CRASH).run_to_end()
    console.open(page, show(console, once))
    expect(page.get_by_text("It cannot be restarted: the job has `restartable: false`.")).to_be_visible()
    expect(page.get_by_role("button", name="Abandon")).to_be_visible()
    expect(page.get_by_role("button", name="Restart")).to_have_count(0)


def test_a_restart_skips_several_steps_and_its_fields_stay_in_view_among_many_long_parameters(console, page):
    parameters = {f"a_long_name_{'x' * 40}_{n}": f"value {n} " * 30 for n in range(40)}
    parameters |= {"lines": "one\r\ntwo", "rate": "1"}
    scripted = ScriptedRun(job(*"abcdefghij", parameters=parameters), b=CRASH).run_to_end()
    page.set_viewport_size({"width": 960, "height": 720})
    console.open(page, show(console, scripted))
    dialog = open_dialog(page, "Restart")
    expect(card(page, "What it does")).to_contain_text("Resumed: b")
    for name in "bc":
        dialog.get_by_role("checkbox", name=name, exact=True).check()
    dialog.get_by_label("rate", exact=True).fill("2")
    dialog.get_by_label("lines", exact=True).fill("one\ntwo")
    expect(card(page, "What it does")).to_contain_text("Parameter rate: '1' -> '2'")
    confirm = dialog.get_by_role("button", name="Restart")
    for field in (dialog.get_by_label("Go on from"), dialog.get_by_label("Reason"), confirm):
        expect(field).to_be_in_viewport(ratio=0.99)
    dialog.get_by_label("Reason").fill("bad rates")
    confirm.click()

    expect(row_of(page, "d")).to_contain_text("Running")
    expect(box_of(page, "c")).to_contain_text("Skipped")
    sent = json.loads(patches(console)[0][RESTART_WITH])
    assert (sent["parameters"], sent["skip"]) == ({"rate": "2"}, ["b", "c"])
    expect(card(page, "Who did what")).to_contain_text(
        'by ada, with skip b, skip c, rate=2. Reason: "bad rates"'
    )


def test_a_completed_run_is_run_again_only_after_the_dialog_has_said_what_that_clears(console, page):
    scripted = ScriptedRun(job(step("once", startLimit=1), "a", "b", "c")).run_to_end()
    console.open(page, show(console, scripted))
    dialog, effects = open_dialog(page, "Run again"), card(page, "What it does")
    confirm = dialog.get_by_role("button", name="Run again")
    expect(confirm).to_be_disabled()
    dialog.get_by_label("Go on from").select_option("once")
    expect(effects).to_contain_text("It would be refused: once has been started in 1 executions")
    expect(confirm).to_be_disabled()
    dialog.get_by_label("Go on from").select_option("b")
    expect(effects).to_have_text("Cleared, to run again from the start: b, c")
    dialog.get_by_label("Only some").check()
    dialog.get_by_role("checkbox", name="a", exact=True).check()
    expect(effects).to_contain_text("Left stale, with the old result: b, c")
    assert patches(console) == []
    confirm.click()
    expect(row_of(page, "a")).to_contain_text("Running")
    assert scripted.status.only == ["a"]


def test_a_restart_is_not_sent_for_a_spec_that_was_edited_after_its_preview(console, page):
    scripted = ScriptedRun(job("a", "b"), b=CRASH).run_to_end()
    console.open(page, show(console, scripted))
    dialog = open_dialog(page, "Restart")
    expect(card(page, "What it does")).to_contain_text("Resumed: b")
    show(console, scripted.edit(job(step("a", rerunIfCompleted=True), "b")))
    dialog.get_by_role("button", name="Restart").click()
    expect(dialog.get_by_role("alert")).to_contain_text("restarted or edited since this dialog was opened")
    assert patches(console) == []


def test_a_restart_is_not_sent_for_a_stored_job_that_was_edited_after_its_preview(console, page):
    stored = job("a", "b")
    scripted = ScriptedRun({"jobs": [{"name": "load", "job": stored}]}, b=CRASH).run_to_end()
    chain = console.cluster.show(scripted.state)
    spec = Spec(ChainSpec, canonical({"jobs": [{"name": "load", "jobFrom": "s"}]}))
    console.cluster.put(Nights(job=stored).schedule, replace(chain, spec=spec))
    console.open(page, chain)
    dialog = open_dialog(page, "Restart")
    expect(card(page, "What it does")).to_contain_text("Resumed: load")
    console.cluster.put(Nights(job=job(step("a", rerunIfCompleted=True), "b")).schedule)
    dialog.get_by_role("button", name="Restart").click()
    expect(dialog.get_by_role("alert")).to_contain_text("restarted or edited since this dialog was opened")
    assert patches(console) == []


def test_a_request_that_has_gone_cannot_be_cancelled_and_is_not_offered_twice(console, page, monkeypatch):
    monkeypatch.setattr("batchline_operator.remote.sending_requests.restart.__defaults__", (None,))
    scripted = ScriptedRun(job("a"), a=CRASH).run_to_end()
    console.open(page, console.cluster.show(scripted.state))  # With no operator to answer.
    dialog = open_dialog(page, "Restart")
    dialog.get_by_role("button", name="Restart").click()
    (sent,) = until(lambda: patches(console), "the request")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    for _ in range(4):
        page.keyboard.press("Escape")
    expect(page.get_by_text("The operator has yet to take the restart")).to_be_visible()
    expect(dialog).to_be_visible()
    expect(page.get_by_text("Restart", exact=True)).to_have_count(1)

    console.cluster.show(scripted.annotate(restart=sent[RESTART]))
    expect(dialog).to_have_count(0)
    expect(phase_of(page)).to_contain_text("Running")


def waiting_for_approval(total):
    scripted = ScriptedRun(job("a", approval(), "pay", parameters={"bank": "north\u202ehtuos"}))
    return scripted.end("a", replace(completed(), outputs={"total": total}))


def test_an_approval_shows_what_is_to_be_approved_and_who_answered(console, page):
    console.open(page, show(console, waiting_for_approval("100")))
    expect(card(page, "Approval of ok").get_by_role("definition")).to_have_text(["north\\u202ehtuos", "100"])
    expect(box_of(page, "ok")).to_contain_text("Awaiting approval")
    dialog = open_dialog(page, "Approve")
    dialog.get_by_label("Reason").fill("checked")
    dialog.get_by_role("button", name="Approve").click()
    expect(row_of(page, "pay")).to_contain_text("Running")
    expect(box_of(page, "ok")).to_contain_text("Approved")
    expect(card(page, "Who did what")).to_contain_text('Approved ok by ada. Reason: "checked"')


def test_an_answer_counts_only_for_the_question_that_the_page_showed(console, page):
    scripted = waiting_for_approval("100")
    console.open(page, show(console, scripted))
    dialog = open_dialog(page, "Approve")
    answer(scripted, approved=False).restart(from_="a")
    show(console, scripted.end("a", replace(completed(), outputs={"total": "999999"})))
    expect(page.get_by_text("999999", exact=True)).to_have_count(1)
    expect(dialog.get_by_role("definition").last).to_have_text("100")
    dialog.get_by_role("button", name="Approve").click()
    expect(dialog.get_by_role("alert")).to_contain_text("no longer open")
    assert (patches(console), asks(scripted)) == ([], "ok")

    dialog.get_by_role("button", name="Close").click()
    open_dialog(page, "Reject").get_by_role("button", name="Reject").click()
    expect(phase_of(page)).to_have_text("✕ Failed · Rejected")
