"""The list keeps its filter, its scrolling and its focus, and all of its text can be read."""

from dataclasses import replace
from datetime import timedelta

from playwright.sync_api import expect

from batchline.flow.results import Reason, failed
from tests.support import until
from tests.support.console import checked_page
from tests.support.decisions import START
from tests.support.scripted_run import ScriptedRun, job

FAILED = ScriptedRun(job("a"), a=9).run_to_end().state.root


def failed_job(name, minutes=0, **changes):
    status = FAILED.status.with_changes(start_time=START - timedelta(minutes=minutes), instance=None)
    return replace(FAILED, name=name, uid=f"{name}-uid", status=status, **changes)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def test_each_way_back_finds_the_filter_the_scrolling_and_the_row(console, page):
    console.cluster.put(
        *(failed_job(f"load-{number:02}", number) for number in range(60)), failed_job("other")
    )
    console.open(page)
    page.get_by_role("button", name="Failed").click()
    page.get_by_label("Filter").fill("load")
    row = link(page, "load-40")
    row.focus()
    top = row.bounding_box()["y"]
    assert page.evaluate("scrollY") > 0

    def expect_the_place():
        expect(row).to_be_focused()
        until(lambda: abs(row.bounding_box()["y"] - top) < 2, "the row to be where it was")
        expect(page.get_by_label("Filter")).to_have_value("load")
        expect(page.get_by_role("button", name="Failed")).to_have_attribute("aria-pressed", "true")

    for go_back in (lambda: page.keyboard.press("u"), link(page, "Runs").click, page.go_back):
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="load-40", exact=True)).to_be_in_viewport()
        go_back()
        expect_the_place()
    page.reload()
    expect_the_place()
    page.keyboard.press("j")
    expect(link(page, "load-41")).to_be_focused()


def test_the_focus_stays_with_its_run_when_rows_come_and_move(console, page):
    console.cluster.put(*(failed_job(name, minutes) for minutes, name in enumerate("abcde", 10)))
    console.open(page)
    names = page.get_by_role("region", name="Jobs and chains").get_by_role("link")
    link(page, "d").focus()
    console.cluster.put(failed_job("new", 5))
    expect(names).to_have_text(["new", *"abcde"])
    expect(link(page, "d")).to_be_focused()
    console.cluster.put(failed_job("d", 1))
    expect(names).to_have_text(["d", "new", *"abce"])
    expect(link(page, "d")).to_be_focused()


def test_the_filter_finds_every_word_in_a_row(console, page):
    dated = ScriptedRun(job("a", parameters={"scheduledDate": "2026-11-05"})).run_to_end().state.root
    console.cluster.put(failed_job("load", 24 * 60, namespace="sales"), replace(dated, name="load"))
    console.start(None).open(page)
    runs = page.get_by_role("region", name="Jobs and chains")
    expect(runs.get_by_role("link")).to_have_text(["default/load", "sales/load"])
    for name in ("sales/load", "default/load"):
        page.get_by_label("Filter").fill(
            page.get_by_role("row", name=name).inner_text().replace("\n", " ").replace("more", "")
        )
        expect(runs.get_by_role("link")).to_have_text([name])
        page.get_by_label("Filter").clear()
    for text, name in (
        ("2026-12-30", "sales/load"),
        ("2026-11-05", "default/load"),
        ("SALES/lo", "sales/load"),
    ):
        page.get_by_label("Filter").fill(text)
        expect(runs.get_by_role("link")).to_have_text([name])


def test_a_long_name_leaves_the_message_in_view_and_a_cut_message_opens(console, page):
    message = "ValueError: " + "a long story " * 30 + "<b>the end</b>"
    run = ScriptedRun(job("a"), a=failed(Reason.EXCEPTION, message)).run_to_end().state.root
    console.cluster.put(replace(run, name="n" * 63, namespace="s" * 63))
    page.set_viewport_size({"width": 960, "height": 700})
    console.start(None).open(page)
    text = page.get_by_text(message)
    expect(page.get_by_role("columnheader", name="Message")).to_be_in_viewport(ratio=0.99)
    is_cut = "text => text.scrollHeight > text.clientHeight + 2"
    assert text.evaluate(is_cut)
    assert text.bounding_box()["width"] > 100
    page.get_by_role("button", name="more").last.press("Enter")
    expect(page.get_by_role("button", name="less")).to_be_focused()
    assert not text.evaluate(is_cut)


def test_times_can_be_local_and_the_choice_lasts(console, browser):
    console.cluster.put(failed_job("load"))
    with checked_page(browser, timezone_id="America/St_Johns") as page:
        console.open(page)
        expect(page.get_by_role("row", name="load")).to_contain_text("2026-12-31 23:59:00Z")
        page.get_by_role("button", name="Times: UTC").click()
        expect(page.get_by_role("row", name="load")).to_contain_text("2026-12-31 20:29:00-03:30")
        page.get_by_label("Filter").fill("20:29")
        page.reload()
        expect(page.get_by_role("row", name="load")).to_contain_text("2026-12-31 20:29:00-03:30")
