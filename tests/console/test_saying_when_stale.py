"""The notice that says when, and why, the pages are not live."""

import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from batchline_operator.console import resource_cache
from tests.support.decisions import begun
from tests.support.stand_in_cluster import refusal


@pytest.fixture(autouse=True)
def _check_often(monkeypatch):
    monkeypatch.setattr(resource_cache, "CHECK_SECONDS", 0.3)
    monkeypatch.setattr(resource_cache, "RETRY_SECONDS", 0.3)


def job_named(name, namespace="default"):
    return replace(begun(), name=name, uid=f"{name}-uid", namespace=namespace)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def expect_stale(page, words):
    notice = page.get_by_role("alert")
    expect(notice).to_contain_text(words)
    expect(notice).to_be_in_viewport()
    expect(page.get_by_role("main")).to_have_css("opacity", "0.6")
    expect(page).to_have_title(re.compile("^Not live"))


def expect_live(page):
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("main")).to_have_css("opacity", "1")


def hang_up(request):
    request.transport.abort()
    return refusal(500, "never sent")


def test_once_it_has_ended_a_notice_stays_in_view_and_the_clocks_stop(console, page):
    console.cluster.put(*(job_named(f"job-{number:02}") for number in range(40)))
    page.clock.set_fixed_time("2027-01-01T00:00:00Z")
    console.open(page)
    row = page.get_by_role("row", name="job-39")
    row.scroll_into_view_if_needed()
    expect(row).to_contain_text("1m 0s")
    page.clock.set_fixed_time("2027-01-01T00:01:00Z")
    expect(row).to_contain_text("2m 0s")

    console.stop()
    expect_stale(page, "Not live since 2027-01-01 00:01:00Z. batchline ui has ended. Start it again")
    page.clock.set_fixed_time("2027-01-01T05:00:00Z")
    for _ in range(2):  # Whatever the first try draws has been drawn by the time of the second.
        page.wait_for_event("requestfailed", lambda request: request.url.endswith("/api/state"))
    expect(row).to_contain_text("2m 0s")
    expect(row).to_be_in_viewport()


def test_while_it_is_suspended_the_page_says_so(console, page):
    console.cluster.put(job_named("before"))
    command = [Path(sys.executable).with_name("batchline"), "--kubeconfig", console.kubeconfig, "ui"]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
        try:
            page.goto(process.stdout.readline().strip())
            expect(link(page, "before")).to_be_visible()
            process.send_signal(signal.SIGSTOP)
            console.cluster.put(job_named("meanwhile"))
            expect_stale(page, "If it is suspended, resume it with fg")
            process.send_signal(signal.SIGCONT)
            expect(link(page, "meanwhile")).to_be_visible()
            expect_live(page)
        finally:
            process.kill()


def test_started_again_elsewhere_old_tabs_follow_with_the_new_name_and_an_old_address_harms_none(
    console, page
):
    console.cluster.put(job_named("ours"), job_named("theirs", "sales"))
    page.goto(old := console.start().address)
    expect(link(page, "ours")).to_be_visible()

    console.start("sales", "other")
    expect_stale(page, "This address is not from the batchline ui that runs now")
    expect(page.get_by_role("banner")).to_contain_text("test / default")
    page.context.new_page().goto(console.address)
    expect(link(page, "theirs")).to_be_visible()
    assert "other / sales" in page.get_by_role("banner").inner_text()
    assert link(page, "ours").count() == 0

    (late := page.context.new_page()).goto(old)
    expect(link(late, "theirs")).to_be_visible()
    page.reload()
    expect(link(page, "theirs")).to_be_visible()
    expect_live(page)


def test_with_no_token_it_says_which_address_to_open(console, page):
    page.goto(console.start().address.partition("#")[0] + "#token=old")
    expect_stale(page, "Not live. This address is not from the batchline ui that runs now. Open the address")


def test_a_cluster_that_is_cut_off_before_the_first_read(console, page):
    console.cluster.put(job_named("one"))
    console.cluster.intercept = lambda request: (
        None if request.query.get("limit") == "1" else hang_up(request)
    )
    console.open(page)
    expect_stale(page, "The cluster does not answer. Check your network or VPN")
    expect(page.get_by_role("main")).not_to_contain_text("Nothing has run")
    console.cluster.intercept = lambda _: None
    expect(link(page, "one")).to_be_visible()
    expect_live(page)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (hang_up, "The cluster does not answer. Check your network or VPN; the console keeps trying."),
        (lambda _: refusal(401, "Unauthorized"), "no longer accepts your credentials. Log in again"),
        (
            lambda _: refusal(403, "ada cannot list"),
            "You may no longer read these runs. Ask for the role view.",
        ),
    ],
    ids=["cut off", "credentials revoked", "role taken away"],
)
def test_trouble_with_the_cluster_is_told_though_the_watches_stay_open(console, page, answer, words):
    console.cluster.put(old := job_named("old"))
    console.open(page)
    expect(link(page, "old")).to_be_visible()
    console.cluster.intercept = answer
    expect_stale(page, words)
    expect(link(page, "old")).to_be_visible()

    console.cluster.delete(old)
    console.cluster.put(job_named("new"))
    console.cluster.intercept = lambda _: None
    expect(link(page, "new")).to_be_visible()
    expect(link(page, "old")).to_have_count(0)
    expect_live(page)
