"""Run now and Backfill from a schedule's page, with the real operator, admission policy and audit trail."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support import until
from tests.support.cluster_console import opened_console
from tests.support.console import chromium


@pytest.fixture(scope="module")
def browser(cluster):
    with chromium(seconds=360) as browser:
        yield browser


def reasons(status, action):
    """The reasons of the entries whose user the admission policy has checked."""
    return [
        each["by"]["reason"] for each in status["audit"] if each["action"] == action and each["by"]["user"]
    ]


def test_a_schedule_is_backfilled_and_run_now_and_its_grid_outlasts_the_runs(browser, own_ns):
    ns, fails_on_the_second = own_ns, ["sh", "-c", "echo posting $0; test $0 != 2020-05-02"]
    post = {"command": fails_on_the_second, "args": ["$(params.scheduledDate)"]}
    spec = {"chain": {"jobs": [{"name": "post", "job": post}]}, "historyLimits": {"completed": 0}}
    spec["schedule"] = f"0 {(datetime.now(UTC).hour + 12) % 24} * * *"  # It must not fire during the test.
    ns.schedules.submit("ledger", spec)
    with opened_console(browser, ns) as page:
        page.get_by_role("link", name="ledger", exact=True).click()
        dialog = page.get_by_role("dialog")
        page.get_by_role("button", name="Backfill").click()
        dialog.get_by_label("First date").fill("2020-05-01")
        dialog.get_by_label("Reason").fill("late feed")
        dialog.get_by_role("button", name="Backfill").dblclick()
        expect(page.get_by_role("region", name="Backfill")).to_contain_text("Completed. It started 1 run.")
        until(lambda: not ns.items("batchchains"), "the run to be pruned")

        page.get_by_role("button", name="Run now").click()
        dialog.get_by_label("Date").fill("2020-05-02")
        dialog.get_by_label("Reason").fill("by hand")
        dialog.get_by_role("button", name="Run now").dblclick()
        expect(page.get_by_text("Failed dates: 2020-05-02")).to_be_visible()
        page.goto(f"{page.url}?before=2020-05-03")
        expect(page.get_by_label("post on 2020-05-02: Failed")).to_be_visible()
        page.get_by_label("post on 2020-05-01: Completed (pruned)").click()
        expect(page.get_by_role("log")).to_contain_text("posting 2020-05-01")
    (run,) = ns.items("batchchains")
    assert reasons(run["status"], "Submit") == ["by hand"]
    assert reasons(ns.schedules.status("ledger"), "Backfill") == ["late feed"]
