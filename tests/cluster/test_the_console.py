"""In a real browser, against the real cluster."""

import re
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import app, payroll
from tests.support.cluster import AWAIT_RELEASE, held
from tests.support.cluster_console import opened_console, served
from tests.support.cluster_users import User
from tests.support.console import chromium
from tests.support.run_pages import box_of, row_of

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"


@pytest.fixture(scope="module")
def browser(cluster):
    with chromium(seconds=360) as browser:
        yield browser


def own_name(ns):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = ns.cluster.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
    return answer["status"]["userInfo"]["username"]


def askers(status, action):
    return [entry["by"] for entry in status["audit"] if entry["action"] == action]


def test_open_a_failed_payroll_read_the_traceback_correct_a_parameter_and_see_it_complete(
    browser, own_ns, packaged
):
    ns = own_ns
    ns.claim("ReadWriteMany")
    with opened_console(browser, ns) as page:
        expect(page.get_by_text("Nothing has run here yet")).to_be_visible()
        ns.kubectl(
            "apply", "-f-", stdin=payroll.FILE.read_text().replace('tolerance: "10"', 'tolerance: "ten"')
        )
        ns.kubectl("apply", "-f", "examples/nightly.yaml")
        expect(page.get_by_role("region", name="Schedules")).to_contain_text("Europe/Berlin")
        expect(page.get_by_role("region", name="Queues")).to_contain_text("0 of 2")
        page.get_by_role("button", name="Failed").click()
        page.get_by_role("link", name="payroll", exact=True).click()
        expect(page.get_by_role("region", name="Cause").locator("pre")).to_contain_text(
            re.compile(r"^Traceback.*validate\.py.*ValueError: invalid literal.*'ten'$", re.DOTALL)
        )
        expect(page.locator(".graph .Failed > .name")).to_have_text(["validate"])
        expect(page.locator(".graph .edge.taken")).to_have_count(1)

        page.get_by_role("link", name="Open the joblog of validate.main").click()
        expect(page.get_by_role("log")).to_contain_text("BLN3001E Exception: ValueError")
        page.go_back()
        page.get_by_role("button", name="Restart").click()
        page.get_by_role("dialog").get_by_label("tolerance").fill("10")
        page.get_by_label("Reason").fill("é" * 300)
        page.get_by_role("dialog").get_by_role("button", name="Restart").click()
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("The reason is too long")
        page.get_by_label("Reason").fill(MARKUP)
        page.get_by_role("dialog").get_by_role("button", name="Restart").click()
        expect(page.locator("#phase")).to_have_text("✓ Completed")

        expect(page.locator(".graph .edge.taken")).to_have_count(3)
        expect(row_of(page, "extract")).to_contain_text("from execution 1")
        expect(page.get_by_role("region", name="Partitions of calculate.pay")).to_contain_text(
            "4 of 4 completed"
        )
        with page.expect_download() as download:
            page.get_by_role("button", name="transfers/transfers.csv").click()
        assert len(Path(download.value.path()).read_text().splitlines()) == 1 + 3994
        with page.expect_download() as download:
            page.get_by_role("button", name="Download zip").last.click()
        files = [Path(name).name for name in zipfile.ZipFile(download.value.path()).namelist()]
        assert sorted(files) == ["main.rejects.jsonl", *["part.1.log"] * 3, "requests.log"]
    assert [each["value"] for each in ns.chains.status("payroll")["overrides"]] == ["10"]
    assert askers(ns.chains.status("payroll"), "Restart") == [{"user": own_name(ns), "reason": MARKUP}]


@pytest.mark.exhaustive
def test_the_console_and_the_command_show_a_pools_runners_who_waits_and_a_traceback(browser, own_ns):
    ns = own_ns
    ns.pools.submit("broken", {"preload": ["absent_library"]})
    ns.start_pool("fast")
    ns.submit("first", {"pool": "fast", "command": ["sleep", "600"], "stopGracePeriodSeconds": 1})
    ns.running("first")
    for name, priority in (("patient", 0), ("urgent", 5)):
        ns.submit(name, {"pool": "fast", "command": ["true"], "priority": priority})
    with opened_console(browser, ns) as page:
        pools = page.get_by_role("region", name="Pools")
        row = pools.get_by_role("row", name="fast")
        expect(row.get_by_role("cell")).to_have_text(
            ["fast", "Ready", "1", "1", "1", "0", "2", "urgent, patient"]
        )
        expect(pools.get_by_label("The traceback of broken")).to_contain_text("absent_library")
        row.get_by_role("link", name="urgent").click()
        expect(page.get_by_role("region", name="Cause")).to_contain_text("a runner of the pool fast")
        expect(page.locator(".facts")).to_contain_text("Poolfast")

    assert ns.batchline("status", "pool/fast").stdout.split()[-4:] == ["1", "urgent", "2", "patient"]
    assert "in the pool fast" in ns.batchline("status", "first").stdout
    assert re.search(
        r"^problem +pools +broken is PreloadFailed", ns.batchline("doctor", check=False).stdout, re.MULTILINE
    )
    typed = {"COMP_WORDS": f"batchline -n {ns.name} status pool/f", "COMP_CWORD": "4"}
    assert ns.batchline(_BATCHLINE_COMPLETE="bash_complete", **typed).stdout == "plain,pool/fast\n"
    follower = ns.start_batchline("logs", "-f", "patient")
    ns.batchline("stop", "first", "--force")
    assert "Step main ended Completed" in follower.communicate(timeout=300)[0]


@pytest.mark.exhaustive
def test_a_graph_shows_what_waits_what_is_held_up_and_what_is_passed_over(browser, own_ns):
    ns, job = own_ns, {"command": ["true"]}
    brief = {"schedule": "absent", "timeoutSeconds": 1}
    jobs = [
        {"name": "gate", "after": [], "wait": {"schedule": "absent"}},
        {"name": "needed", "after": [], "wait": brief},
        {"name": "optional", "after": [], "wait": brief, "transitions": [{"when": "TIMEOUT", "next": "end"}]},
        {"name": "held", "after": ["gate", "needed"], "job": job},
        {"name": "passed", "after": ["optional"], "job": job},
        {"name": "sign", "after": [], "wait": {"approval": {}}, "transitions": [{"when": "REJECTED"}]},
    ]
    ns.schedules.submit("graph", {"chain": {"jobs": jobs}})
    name = ns.batchline("submit", "--from", "graph", "--param", "scheduledDate=2026-12-31").stdout.strip()
    name = name.removeprefix("chain/")
    with opened_console(browser, ns) as page:
        page.get_by_role("region", name="Waiting for approval").get_by_role("link", name=name).click()
        states = {
            "gate": "Awaiting",
            "needed": "WaitTimeout",
            "optional": "Completed",
            "held": re.compile("held up", re.IGNORECASE),
            "passed": re.compile("passed over", re.IGNORECASE),
            "sign": "Awaiting approval",
        }
        for entry, state in states.items():
            expect(box_of(page, entry)).to_contain_text(state)
        expect(page.locator(".graph .edge")).to_have_count(3)
        page.get_by_role("button", name="Reject", exact=True).click()
        page.get_by_role("dialog").get_by_role("button", name="Reject").click()
        expect(box_of(page, "sign")).to_contain_text("Rejected")
        expect(page.get_by_role("region", name="Who did what")).to_contain_text(own_name(ns))
        ns.delete("batchchains", name)
        page.go_back()
        expect(page.get_by_role("region", name="Schedules")).to_contain_text("last 2026-12-31")


@pytest.mark.exhaustive
def test_by_keyboard_in_the_dark_follow_a_joblog_and_stop_the_job(browser, ns):
    script = f'echo "$0"; printf half; {AWAIT_RELEASE}; echo " a line"; seq 3000; sleep 600'
    ns.submit(
        "live", {"command": ["sh", "-c", script], "args": ["$(params.text)"], "parameters": {"text": MARKUP}}
    )
    ns.submit("other", held())
    with opened_console(browser, ns, color_scheme="dark") as page:
        expect(page.get_by_role("link", name="other")).to_be_visible()
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 23)"
        for key in ("/", *"live", "Enter", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("region", name="Parameters")).to_contain_text(MARKUP)
        page.keyboard.press("l")
        expect(page.locator(".line .text").last).to_have_text("half")
        expect(page.locator(".line .text").get_by_text(MARKUP, exact=True)).to_be_visible()
        ns.release("live")
        expect(page.locator(".line .text").last).to_have_text("3000")
        expect(page.locator(".line").last).to_be_in_viewport()
        page.keyboard.press("Home")
        expect(page.locator(".line .text").get_by_text("half a line")).to_be_in_viewport()

        page.keyboard.press("u")
        expect(page.get_by_role("button", name="Stop")).to_be_visible()
        for key in ("s", "Enter"):  # Cancel has the focus.
            page.keyboard.press(key)
        expect(page.locator("dialog")).to_have_count(0)
        assert "stop" not in ns.status("live")
        for key in ("s", "Shift+Tab", *"slow", "Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#phase")).to_contain_text("Stopped")
    assert askers(ns.status("live"), "Stop") == [{"user": own_name(ns), "reason": "slow"}]


def test_one_who_follows_a_chain_is_taken_on_to_the_job_that_fails(browser, ns):
    jobs = [
        {"name": "one", "job": held()},
        {"name": "two", "job": {"command": ["sh", "-c", "echo oh dear; exit 9"]}},
    ]
    ns.chains.submit("pair", {"jobs": jobs})
    with opened_console(browser, ns) as page:
        page.get_by_role("link", name="pair").click()
        page.get_by_role("link", name="Joblog", exact=True).click()
        expect(page.locator(".line .text").last).to_have_text("up")
        ns.release("pair-one")
        expect(page.get_by_role("log")).to_contain_text("oh dear")
        expect(page.locator(".viewer .pill")).to_contain_text("Failed")


@pytest.mark.exhaustive
def test_a_joblog_of_100_mb_is_searched_and_scrolled_with_little_of_it_in_the_page(browser, ns):
    code = """
        def main():
            for first in range(0, 1_000_000, 1000):
                print("\\n".join(f"row {n} {'.':>60}" for n in range(first, first + 1000)))
    """
    ns.run("large", app(code))
    with opened_console(browser, ns) as page:
        fetched = []
        page.on("response", lambda reply: fetched.append(int(reply.headers.get("content-length", 0))))
        page.get_by_role("link", name="large").click()
        page.get_by_role("link", name="Joblog", exact=True).click()
        expect(page.get_by_role("log")).to_contain_text("row 999999")
        page.get_by_role("searchbox").fill("ROW 500000 ")
        page.keyboard.press("Enter")
        expect(page.get_by_role("log").locator("[aria-current]")).to_contain_text("row 500000")
        expect(page.get_by_role("log").locator("[aria-current]")).to_be_in_viewport()
        for top in (10**9,) * 8 + (0,) * 8:
            edge = page.locator(".line .text").last if top else page.locator(".line .text").first
            before = edge.inner_text()
            page.get_by_role("log").evaluate("(log, top) => log.scrollTo(0, top)", top)
            expect(edge).not_to_have_text(before)
            rows = [int(text.split()[1]) for text in page.locator(".line .text").all_text_contents()]
            assert rows == list(range(rows[0], rows[0] + len(rows)))
            assert len(rows) < 3000
        assert sum(fetched) < 3_000_000


def test_a_user_who_may_only_read_is_told_so_and_told_when_the_account_is_revoked(browser, own_ns, tmp_path):
    ns = own_ns
    ns.run("fails", {"command": ["sh", "-c", "exit 9"]})
    with opened_console(browser, User(ns, "view", tmp_path)) as page:
        page.get_by_role("link", name="fails", exact=True).click()
        expect(page.get_by_text("You may only read this run.")).to_be_visible()
        for verb in ("Restart", "Abandon"):
            expect(page.get_by_role("button", name=verb)).to_be_disabled()
        cause = page.get_by_role("region", name="Cause")
        expect(cause).to_contain_text("End code 9")
        for part in (cause, page.get_by_role("region", name="Print files")):
            expect(part).to_contain_text("Ask for the role batchline-log-reader")
        page.get_by_role("link", name="Joblog", exact=True).click()
        expect(page.get_by_role("main")).to_contain_text("Ask for the role batchline-log-reader")

        ns.delete("serviceaccounts", "view")
        expect(page.get_by_role("alert")).to_contain_text("no longer accepts your credentials. Log in again")


def test_no_other_site_can_drive_it(ns):
    with served(ns) as address:
        root, token = address.split("#token=")

        def status(path, data=None, **headers):
            request = urllib.request.Request(
                root + path, data, {name.replace("_", "-"): value for name, value in headers.items()}
            )
            try:
                return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status
            except urllib.error.HTTPError as error:
                return error.code

        stop = f"api/runs/BatchJob/{ns.name}/other/stop"
        assert root.startswith("http://127.0.0.1:")
        assert status("api/overview", Batchline_Token=token) == 200
        assert [
            status("api/overview"),
            status("api/overview?token=guess"),
            status(f"{stop}?token={token}", b"{}"),
        ] == [401] * 3
        assert (
            status("api/overview", Batchline_Token=token, Host="rebound.example.com")
            == status("", Host="a.example:80")
            == 403
        )
        assert status(stop, b"{}", Batchline_Token=token, Origin="https://example.com") == 403
        assert (
            status("..%2Fserver.py") == status(f"api/joblogs/{ns.name}/remove", Batchline_Token=token) == 404
        )
