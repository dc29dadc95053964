"""A schedule's page: its grid of dates, its next times, Run now and Backfill."""

import pytest
from playwright.sync_api import expect

from batchline_operator.api.annotation_keys import BACKFILL, SUBMITTED_BY, by_key
from batchline_operator.api.trail import TrailBatch
from tests.support import until
from tests.support.console import toast_of
from tests.support.scheduled_runs import DatedRuns
from tests.support.scripted_run import as_chain, job
from tests.support.stand_in_cluster import USER, refusal

PAGE, SCHEDULE = "schedules/default/s", ("batchschedules", "default", "s")


@pytest.fixture
def nights():
    chain = {**as_chain(job("extract", "load", "report")), "parameters": {"region": "north"}}
    return DatedRuns(chain=chain, timeZone="Europe/Berlin")


def show(console, nights):
    console.cluster.put(nights.schedule)
    for name in nights.runs.keys() & nights.scripted.keys():
        console.cluster.show(nights.scripted[name])
    batch = TrailBatch(records=[*nights.records.values()])
    assert not any(console.store.operator("audit", **batch.to_json()).values())


def created(console):
    return [body for method, _, body in console.cluster.writes if method == "POST"]


def test_the_grid_has_thirty_dates_and_is_green_only_for_work_that_was_done(console, nights, page):
    nights.prune(nights.run(1), nights.play(nights.run(2, load=9).restart(skip=["load"])))
    failed = nights.run(3, load=9).state.root
    show(console, nights)
    console.cluster.is_allowed = False
    console.open(page, PAGE, before="2020-05-06")
    for name in ("Run now", "Backfill"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    grid = page.get_by_role("region", name="Dates")

    def cell(name):
        return grid.get_by_label(name, exact=True)

    expect(grid.get_by_role("columnheader", name="2020-0")).to_have_count(30)
    expect(grid.get_by_role("rowheader")).to_have_text(["The run", "extract", "load", "report"])
    green = cell("load on 2020-05-01: Completed (pruned)").evaluate("cell => getComputedStyle(cell).color")
    for name in ("2020-05-02: Skipped (pruned)", "2020-05-03: Failed", "2020-05-04: No run"):
        expect(cell(f"load on {name}")).not_to_have_css("color", green)
    expect(cell("The run on 2020-05-02: Partly skipped (pruned)")).not_to_have_css("color", green)
    expect(page.get_by_text("Failed dates: 2020-05-03")).to_be_visible()
    expect(page.get_by_role("region", name="Next times")).to_contain_text("Thu 2020-05-21 01:00 CEST")
    assert cell("load on 2020-05-03: Failed").get_attribute("href").endswith(failed.instance)

    console.store.kill()
    grid.get_by_role("button", name="Earlier dates").click()
    expect(grid.get_by_role("columnheader", name="2020-04-05")).to_be_visible()
    console.open(page, PAGE, before="2020-05-05")
    expect(cell("load on 2020-05-01: Unknown")).not_to_have_css("color", green)
    expect(grid).to_contain_text("The jobs of pruned runs cannot be read now.")


def open_run_now(console, page, day):
    console.open(page, PAGE)
    page.get_by_role("button", name="Run now").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("This starts one run for")
    dialog.get_by_label("Date").fill(day)
    expect(dialog).to_contain_text(
        f"one run for {day}: the schedule's chain, with the jobs extract, load, report"
    )
    return dialog


def test_run_now_says_what_will_run_and_starts_it_once_with_a_reason(console, nights, page):
    nights.run(1)
    show(console, nights)
    dialog = open_run_now(console, page, "2020-05-01")
    expect(dialog).to_contain_text("2020-05-01 is already Completed. A new run does its work again.")
    dialog.get_by_label("region").fill("south")
    dialog.get_by_label("Reason").fill("The rates were wrong")
    assert created(console) == []
    with toast_of(page, ", for 2020-05-01."), page.expect_request(lambda each: each.method == "POST") as sent:
        dialog.get_by_role("button", name="Run now").dblclick()

    def again(**changes):
        headers = {"Batchline-Token": sent.value.headers["batchline-token"]}
        return page.request.post(sent.value.url, headers=headers, data=sent.value.post_data_json | changes)

    assert "had been started already" in again().text()
    assert "Nothing was started" in again(parameters={}).text()
    (run,) = created(console)
    assert run["spec"]["parameters"].items() >= {"region": "south", "scheduledDate": "2020-05-01"}.items()
    assert run["metadata"]["ownerReferences"][0]["uid"] == nights.schedule.uid
    stated = run["metadata"]["annotations"][SUBMITTED_BY]
    assert USER in stated
    assert "The rates were wrong" in stated


def test_run_now_starts_nothing_if_the_date_has_run_meanwhile_or_the_user_may_not(console, nights, page):
    show(console, nights)
    dialog = open_run_now(console, page, "2020-05-21")
    expect(dialog).to_contain_text("The schedule has yet to fire for 2020-05-21")
    dialog.get_by_label("Date").fill("2020-05-01")
    expect(dialog).to_contain_text("one run for 2020-05-01")
    nights.run(1)
    show(console, nights)
    dialog.get_by_role("button", name="Run now").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Nothing was started")
    expect(dialog).to_contain_text("2020-05-01 is already Completed.")
    console.cluster.intercept = lambda request: (
        refusal(403, "ada cannot create batchchains") if request.method == "POST" else None
    )
    dialog.get_by_role("button", name="Run now").click()
    expect(dialog.get_by_role("alert")).to_contain_text("ada cannot create batchchains")
    assert created(console) == []


def test_backfill_shows_its_plan_is_asked_for_once_and_can_be_ended(console, page):
    nights = DatedRuns(job=job("post"))
    nights.run(2)
    show(console, nights)

    def operator_takes(request):
        def asked():
            annotations = console.cluster.objects[SCHEDULE]["metadata"]["annotations"]
            return annotations.get(BACKFILL, "").startswith(request) and annotations

        console.cluster.put(nights.take_annotations(annotations := until(asked, "the request")).schedule)
        return annotations

    console.open(page, PAGE)
    page.get_by_role("button", name="Backfill").click()
    dialog = page.get_by_role("dialog")
    confirm = dialog.get_by_role("button", name="Backfill")
    dialog.get_by_label("First date").fill("2020-05-02")
    expect(dialog).to_contain_text("There is no date to run.")
    expect(confirm).to_be_disabled()
    dialog.get_by_label("Last date").fill("2020-05-01")
    expect(dialog).to_contain_text("the range ends on 2020-05-01, before it begins on 2020-05-02")
    dialog.get_by_label("Last date").fill("2020-05-04")
    expect(dialog).to_contain_text("This starts 2 runs")
    expect(dialog.get_by_role("row", name="2020-05-02 leave out it is Completed")).to_be_visible()
    dialog.get_by_label("Reason").fill("The feed was down")
    with page.expect_request(lambda request: request.method == "POST") as sent:
        confirm.dblclick()
    assert "The feed was down" in operator_takes("2020-05-02..2020-05-04 #")[by_key(BACKFILL)]
    card = page.get_by_role("region", name="Backfill")
    expect(card).to_contain_text("Running at 2020-05-03")
    headers = {"Batchline-Token": sent.value.headers["batchline-token"]}
    assert page.request.post(sent.value.url, headers=headers, data=sent.value.post_data_json).ok
    assert len(console.cluster.writes) == 1

    card.get_by_role("button", name="End backfill").click()
    dialog.get_by_role("button", name="End backfill").click()
    operator_takes("cancel")
    expect(card).to_contain_text("Cancelled. It started 1 run.")


def test_a_schedule_that_cannot_be_backfilled_or_is_gone_says_so(console, page):
    nights = DatedRuns(job=job("post"), schedule="*/5 * * * *", suspend=True)
    show(console, nights)
    console.open(page, PAGE)
    expect(page.get_by_role("region", name="Backfill")).to_contain_text("fires more than once a day")
    expect(page.get_by_role("region", name="Next times")).to_contain_text("None, since it is suspended.")
    expect(page.get_by_role("button", name="Backfill")).to_have_count(0)
    console.cluster.delete(nights.schedule)
    expect(page.get_by_text("There is no BatchSchedule s in the namespace default.")).to_be_visible()
