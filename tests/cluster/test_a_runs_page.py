"""A skip and an approval from a run's page, with the real operator, admission policy and audit trail."""

import pytest
from playwright.sync_api import expect

from tests.support.cluster_console import opened_console
from tests.support.console import chromium
from tests.support.run_pages import box_of, card, phase_of


@pytest.fixture(scope="module")
def browser(cluster):
    with chromium(seconds=360) as browser:
        yield browser


def test_skip_a_failed_job_approve_that_and_see_what_each_execution_did(browser, ns):
    jobs = [
        {"name": "rates", "job": {"command": ["sh", "-c", "echo no rates; exit 9"]}},
        {"name": "sign", "wait": {"approval": {}}},
    ]
    assert ns.chains.run("signed", {"jobs": jobs})["phase"] == "Failed"
    with opened_console(browser, ns) as page:
        page.get_by_role("link", name="signed", exact=True).click()
        expect(card(page, "Cause").get_by_label("The last lines of rates.main")).to_have_text("no rates")
        page.get_by_role("button", name="Restart").click()
        page.get_by_role("checkbox", name="rates").check()
        expect(card(page, "What it does")).to_contain_text("Skipped: rates")
        page.get_by_role("dialog").get_by_role("button", name="Restart").click()

        expect(card(page, "Approval of sign")).to_contain_text("Not successful before it: rates (Skipped)")
        expect(page.get_by_role("row", name="What execution 1 did")).to_contain_text("✕ rates")
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("dialog").get_by_role("button", name="Approve").click()
        expect(phase_of(page)).to_have_text("✓ Completed")
        expect(box_of(page, "rates")).to_contain_text("Skipped")
        (user,) = [
            each["by"]["user"] for each in ns.chains.status("signed")["audit"] if each["action"] == "Approve"
        ]
        expect(card(page, "Who did what")).to_contain_text(f"Approved sign by {user}.")
