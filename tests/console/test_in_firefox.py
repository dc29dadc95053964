"""The main paths, in the second browser."""

from dataclasses import replace

import pytest

from tests.support import app, manifest, until
from tests.support.approvals import approval
from tests.support.firefox import ENTER, HOME, firefox
from tests.support.schedules import Nights
from tests.support.scripted_run import ScriptedRun, job

pytestmark = pytest.mark.exhaustive

FAILING = r"""
    def main():
        print("\x1b[31mred\x1b[0m alert")
        for number in range(2000):
            print("row", number)
        raise ValueError("no rates")
"""


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


def in_view(found):
    return f"(box => box && box.top >= 0 && box.bottom <= innerHeight)({found}?.getBoundingClientRect())"


def test_find_a_failure_read_search_and_download_its_joblog(console, tab):
    console.run(manifest(app(FAILING), "rates"))
    tab.open(console.start().address)
    tab.find("td a", "rates")
    tab.press(f"/rates{ENTER}{ENTER}")
    tab.find("[aria-label=Cause] pre", "ValueError: no rates")
    tab.find(".graph .box.Failed", "main")
    tab.press("l")
    tab.wait_for(in_view(tab.find(".line", "row 1999")))
    tab.press(HOME)
    tab.wait_for(in_view(tab.find(".line", "red alert")))
    tab.press(f"/ROW 1234{ENTER}")
    tab.wait_for(in_view(tab.find("[role=log] [aria-current] mark", "row 1234")))
    tab.click("button", "Download")
    until(lambda: any("row 1999" in each.read_text() for each in tab.downloads.glob("*.log")), "the download")


def test_restart_a_run_and_approve_it(console, tab):
    console.cluster.show(ScriptedRun(job("a", approval(name="sign")), a=9).run_to_end())
    tab.open(console.start().address)
    tab.click("td a", "job")
    tab.find("button", "Restart")
    tab.press("r")
    tab.click("dialog .checklist label", "a")
    tab.find("dialog .preview", "Skipped: a")
    tab.click("dialog footer button", "Restart")
    tab.find(".graph .box.Skipped", "a")
    tab.click("main button", "Approve")
    tab.click("dialog footer button", "Approve")
    tab.find("#phase", "Completed")


def test_keep_the_place_open_a_schedule_and_say_when_stale(console, tab):
    done, nights = ScriptedRun(job("a")).run_to_end().state.root, Nights().until("2027-03-01 01:00").finish()
    console.cluster.put(*(replace(done, name=f"run-{n:02}", uid=f"uid-{n}") for n in range(60)))
    console.cluster.put(nights.schedule, *nights.runs.values())
    tab.open(console.start().address)
    row = tab.find("td a", "run-40")
    tab.value(f"{row}.focus()")
    tab.press(ENTER)
    tab.find("h1", "run-40")
    for go_back in (lambda: tab.value("history.back()"), tab.reload):
        go_back()
        tab.wait_for(f"{row} === document.activeElement && {in_view(row)}")

    tab.click("[aria-label=Schedules] td a", "s")
    tab.find("[aria-label=Dates] table")
    console.stop()
    tab.wait_for(in_view(tab.find(".notice", "batchline ui has ended")))
