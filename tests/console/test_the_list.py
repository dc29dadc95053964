"""What the list says of runs, schedules and queues."""

import re
from dataclasses import replace

import click
from playwright.sync_api import expect

from batchline.flow.results import Phase
from batchline_operator.api.kinds import POOL
from batchline_operator.api.pool import PoolStatus
from batchline_operator.cli import listing
from tests.support.approvals import answer, approval
from tests.support.decisions import new_job
from tests.support.fake_queue import FakeQueue
from tests.support.schedules import Nights
from tests.support.scripted_run import ScriptedRun, job

GREEN = "rgb(20, 115, 60)"


def runs_on(page):
    return page.get_by_role("region", name="Jobs and chains").get_by_role("link")


def elsewhere(resources):
    return [replace(each, namespace="sales", uid=f"sales-{each.uid}") for each in resources]


def test_a_failed_firing_keeps_its_result_after_a_run_for_another_date(console, page):
    nights = Nights().until("2027-03-01 01:00").finish(Phase.FAILED)
    (fired,) = nights.runs.values()
    assert click.unstyle(listing.schedule_row(nights.schedule)[2]) == "Failed"
    nights.submit(fired.scheduled_date.replace(month=2)).turn().finish()
    assert re.fullmatch(r"\S*hand-\d+: Completed", click.unstyle(listing.schedule_row(nights.schedule)[2]))
    console.cluster.put(nights.schedule, *nights.runs.values())
    console.open(page)
    cells = page.get_by_role("region", name="Schedules").get_by_role("cell")
    expect(cells.nth(1)).to_have_text(re.compile("Failed *2027-03-01 01:00:00Z"))
    expect(cells.nth(2)).to_have_text(re.compile(r"Completed.*hand-\d+"))
    console.cluster.delete(fired)
    expect(cells.nth(1)).to_have_text(re.compile("Its run is deleted *2027-03-01 01:00:00Z"))


def test_a_schedules_link_lists_its_own_runs_whatever_their_names(console, page):
    nights = Nights()
    nights.schedule = replace(nights.schedule, name=(name := "close-" + "x" * 46))
    nights.until("2027-03-01 01:00").finish().until("2027-03-02 01:00")
    own = list(nights.runs.values())
    assert not any(name in run.name for run in own)
    console.cluster.put(nights.schedule, *own, *elsewhere(own), new_job(name=f"{name}-b"))
    console.start(None).open(page)
    page.get_by_role("link", name="Its runs").click()
    expect(runs_on(page)).to_have_text([f"default/{run.name}" for run in reversed(own)])
    page.get_by_role("link", name="Show all").click()
    expect(runs_on(page)).to_have_count(5)


def test_a_queues_link_lists_its_own_jobs_with_the_waiters_in_order(console, page):
    queue = FakeQueue()
    queue.add("first")
    queue.turn()
    for name, priority in (("patient", 0), ("urgent", 5), ("later", 0)):
        queue.add(name, priority=priority)
    queue.add("in-another", queue="q2")
    queue.turn()
    console.cluster.put(queue.queue, *queue.jobs.values(), *elsewhere(queue.jobs.values()))
    console.start(None).open(page)
    row = page.get_by_role("region", name="Queues").get_by_role("cell")
    expect(row).to_have_text(["default/q", "1 of 1", "first", "3", "urgent, patient, later"])
    page.get_by_role("link", name="default/q", exact=True).click()
    expect(runs_on(page)).to_have_text(
        [f"default/{name}" for name in ("first", "urgent", "patient", "later")]
    )

    queue.finish("first")
    queue.turn()
    console.cluster.put(queue.queue, *queue.jobs.values())
    expect(runs_on(page)).to_have_text(
        [f"default/{name}" for name in ("urgent", "patient", "later", "first")]
    )


def test_a_pools_link_lists_its_own_jobs_with_the_waiters_first(console, page):
    pool = new_job({"runners": {"min": 1}}, "fast", "pool-uid", POOL)
    jobs = [new_job({"run": "app", "pool": "fast"}, name, name) for name in ("busy", "patient", "urgent")]
    other = new_job({"run": "app", "pool": "slow", "args": ["fast"]}, "fast-too", "other-uid")
    console.cluster.put(pool.with_status(PoolStatus(waiting_jobs=["urgent", "patient"])), *jobs, other)
    console.open(page)
    page.get_by_role("link", name="fast", exact=True).click()
    expect(runs_on(page)).to_have_text(["urgent", "patient", "busy"])


def test_a_run_that_skipped_work_says_what_and_is_not_green(console, page):
    entries = [{"name": name, "job": job(*steps)} for name, steps in (("x", "ab"), ("y", "cd"), ("z", "e"))]
    chain = ScriptedRun({"jobs": entries}, b=9, d=9).run_to_end()
    console.cluster.show(chain.restart(skip=["x"]).run_to_end().restart(skip=["y.d"]).run_to_end())
    console.open(page, filter="job")
    expect(page.get_by_role("row", name="Chain")).to_contain_text("Skipped: x, y.d")
    expect(page.get_by_role("row", name="job-z").get_by_text("✓ Completed")).to_have_css("color", GREEN)
    for name in ("Chain", "job-y"):
        expect(page.get_by_role("row", name=name).get_by_text("✓ Completed")).not_to_have_css("color", GREEN)


def test_approvals_that_wait_come_first_whatever_phase_is_chosen(console, page):
    run = ScriptedRun(job(approval(name="sign", after=[]), approval(name="release", after=[])))
    console.cluster.show(run)
    console.open(page, "?view=Failed")
    card = page.get_by_role("region").first
    expect(card).to_have_accessible_name("Waiting for approval")
    expect(card.get_by_role("row", name="job")).to_contain_text(["sign", "release"])
    console.cluster.show(answer(run, "sign"))
    expect(card.get_by_role("row", name="job")).to_have_count(1)
    page.get_by_role("button", name="All").click()
    expect(page.get_by_role("region", name="Jobs and chains")).to_contain_text("To approve: release")


def test_a_run_that_no_operator_has_seen_says_so(console, page):
    console.cluster.put(new_job(name="early"))
    console.open(page)
    expect(page.get_by_role("row", name="early")).to_contain_text("The operator has not seen it yet.")


def test_of_2000_runs_few_are_drawn_and_only_changes_are_sent(console, page):
    done = ScriptedRun(job("a")).run_to_end().state.root
    runs = [replace(done, name=f"run-{number:04}", uid=f"uid-{number}") for number in range(2000)]
    console.cluster.put(*runs)
    console.open(page)
    expect(page.get_by_role("button", name="All")).to_contain_text("2,000")
    expect(runs_on(page)).to_have_count(100)

    replies = []
    page.on(
        "requestfinished", lambda request: "/api/overview?since" in request.url and replies.append(request)
    )
    untouched = runs_on(page).nth(50).element_handle()
    console.cluster.delete(runs[0])
    console.cluster.put(replace(runs[1], status=ScriptedRun(job("a"), a=9).run_to_end().status))
    expect(page.get_by_role("row", name="run-0001")).to_contain_text("Failed")
    expect(page.get_by_role("button", name="All")).to_contain_text("1,999")
    page.wait_for_event("requestfinished", lambda request: "/api/overview?since" in request.url)
    assert [run["name"] for each in replies[:] for run in each.response().json().get("runs", [])] == [
        "run-0001"
    ]
    assert untouched.evaluate("link => link.isConnected && link.textContent") == "run-0050"

    page.get_by_role("button", name="Show 100 more").click()
    expect(runs_on(page)).to_have_count(200)
    page.get_by_label("Filter").fill("run-1999")
    expect(runs_on(page)).to_have_text(["run-1999"])
