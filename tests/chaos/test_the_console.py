"""The console, while the operator or the API server is away."""

import pytest
from playwright.sync_api import expect

from tests.support.cluster import DEPLOYMENT, held
from tests.support.cluster_console import opened_console
from tests.support.console import chromium
from tests.support.faults import await_api


@pytest.fixture(scope="module")
def browser(cluster):
    with chromium(seconds=360) as browser:
        yield browser


def test_an_operator_that_does_not_answer(browser, shared):
    ns, cluster = shared, shared.cluster
    ns.run("fails", {"command": ["false"]})
    replicas = cluster.call("GET", DEPLOYMENT)["spec"]["replicas"]
    with opened_console(browser, ns) as page:
        dialog = page.get_by_role("dialog")
        cluster.scale_operator(0)
        try:
            ns.submit("unseen", {"command": ["true"]})
            expect(page.get_by_role("row", name="unseen")).to_contain_text(
                "The operator has not seen it yet."
            )
            page.get_by_role("link", name="fails", exact=True).click()
            page.get_by_role("button", name="Restart").click()
            dialog.get_by_role("button", name="Restart").click()
            expect(dialog.get_by_role("alert")).to_contain_text("takes effect when the operator is back")
            dialog.get_by_role("button", name="Close").click()
            expect(page.get_by_text("The operator has yet to take the restart")).to_be_visible()
            expect(page.get_by_role("button", name="Restart")).to_have_count(0)
        finally:
            cluster.scale_operator(replicas)
        expect(page.get_by_role("link", name="Execution 2")).to_be_visible()
        expect(page.get_by_text("The operator has yet to take the restart")).to_have_count(0)
    assert ns.wait("fails", lambda status: "completionTime" in status)["execution"] == 2


def test_a_restart_of_the_api_server(browser, shared):
    ns, cluster = shared, shared.cluster
    ns.submit("live", held())
    ns.running("live")
    with opened_console(browser, ns) as page:
        log = page.context.new_page()
        log.goto(f"{page.url.partition('#')[0]}#/runs/BatchJob/{ns.name}/live/log")
        expect(log.get_by_role("log").get_by_text("up", exact=True)).to_be_visible()
        expect(page.get_by_role("row", name="live")).to_contain_text("Running")

        cluster.script("stop", "apiserver")
        for tab in (page, log):
            expect(tab.get_by_role("alert").filter(has_text="Not live")).to_contain_text(
                "The cluster does not answer"
            )
        expect(page.get_by_role("row", name="live")).to_contain_text("Running")

        cluster.script("start", "apiserver")
        await_api(cluster)
        for tab in (page, log):
            expect(tab.get_by_role("alert")).to_have_count(0)
        ns.submit("later", {"command": ["true"]})
        expect(page.get_by_role("row", name="later")).to_contain_text("Completed")
        ns.release("live")
        expect(page.get_by_role("row", name="live")).to_contain_text("Completed")
        expect(log.get_by_role("log")).to_contain_text("ended Completed")
