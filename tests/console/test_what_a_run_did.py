"""A run's page says what ran, what was skipped and what failed, and lists all that was printed."""

import os
import re
import signal
import zipfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import expect

from batchline.flow.results import completed
from batchline.flow.usage import Usage
from batchline_operator.remote import slow_reads
from tests.support import app, until
from tests.support.approvals import approval
from tests.support.run_pages import box_of, card, carry_out, phase_of, row_of, show, start
from tests.support.scripted_run import CRASH, ScriptedRun, job, step, when

GREEN = "rgb(20, 115, 60)"
MARKUP = "<img src=x onerror=alert(1)>"


def test_a_skipped_job_is_not_green_and_each_execution_shows_what_it_did(console, page):
    jobs = [{"name": name, "job": {"run": "app"}} for name in ("first", "last")]
    jobs.insert(1, {"name": "pay", "job": job("work-out", "transfer")})
    spec = {"parameters": {"month": "may"}, "jobs": jobs}
    scripted = ScriptedRun(spec, transfer=CRASH).run_to_end()
    show(console, scripted)
    scripted.wait(5).restart(skip=["pay"], parameters={"month": MARKUP}).run_to_end()
    show(console, scripted)
    run = console.cluster.show(scripted.edit({**spec, "parameters": {"month": "july", "new": "x"}}).state)
    console.open(page, run)

    expect(row_of(page, "pay")).to_contain_text("Skipped")
    expect(box_of(page, "pay")).to_contain_text("Skipped")
    expect(box_of(page, "last")).to_have_css("color", GREEN)
    expect(box_of(page, "pay")).not_to_have_css("color", GREEN)
    expect(card(page, "Timeline")).not_to_contain_text("transfer")
    expect(row_of(page, "first")).to_contain_text("from execution 1")
    expect(card(page, "Parameters").get_by_role("cell")).to_have_text(["month", MARKUP])
    first = ["Job pay: Step transfer: boom", "✓ first, ✕ pay", "month=may"]
    for number, facts in ((1, first), (2, ["✓ last", "pay", f'month="{MARKUP}"'])):
        did = page.get_by_role("row", name=f"What execution {number} did")
        expect(did.get_by_role("definition")).to_have_text(facts)
    expect(card(page, "Who did what")).to_contain_text(re.compile("execution 2 by .*skip pay.*Submitted"))

    box_of(page, "pay").click()
    page.get_by_role("link", name="Open its job", exact=True).click()
    expect(page.get_by_text("Its chain has skipped this job")).to_be_visible()


def test_what_completed_with_a_step_skipped_failed_or_timed_out_is_not_green(console, page):
    steps = {"x": [step("a", when("FAILED", "b")), "b"], "y": "cd", "z": "e"}
    entries = [{"name": name, "job": job(*own)} for name, own in steps.items()]
    wait = approval(when("TIMEOUT", "x"), wait={"approval": {}, "timeoutSeconds": 5})
    scripted = ScriptedRun({"jobs": [wait, *entries]}, a=CRASH, d=9, e=9).wait(60).reconcile().run_to_end()
    for name in ("y.d", "z.e"):
        show(console, scripted)
        scripted.wait(5).restart(skip=[name]).run_to_end()
    console.open(page, show(console, scripted))

    for name, text in (("ok", "WaitTimeout"), ("x", "1 failed · ✓"), ("y", "1 skipped · ✓")):
        expect(box_of(page, name)).to_contain_text(text)
        expect(box_of(page, name)).not_to_have_css("color", GREEN)
        expect(row_of(page, name).get_by_text(text)).not_to_have_css("color", GREEN)
    for part in (phase_of(page), card(page, "Executions")):
        expect(part.get_by_text("✓ Completed")).not_to_have_css("color", GREEN)
    for number, ran in ((2, "(WaitTimeout), ✕ zSkippedy.d"), (3, "(WaitTimeout)Skippedz.e")):
        expect(page.get_by_role("row", name=f"What execution {number} did")).to_contain_text(ran)


def test_a_store_server_that_hangs_is_named_and_its_answers_are_shown_once_they_come(console, page):
    run = carry_out(console, ScriptedRun(app("def main(): raise ValueError('late')")))
    console.start()
    os.kill(console.store.process.pid, signal.SIGSTOP)
    # With no patience, each answer is that of a read which an earlier request began.
    with patch.object(slow_reads, "PATIENCE_SECONDS", 0):
        try:
            console.open(page, run)
            console.open(other := page.context.new_page(), run, "log")
            expect(other.get_by_text("The store server has yet to answer.")).to_be_visible()
            for title in ("Cause", "Executions", "Print files", "Past runs"):
                expect(card(page, title)).to_contain_text("The store server has yet to answer.")
        finally:
            os.kill(console.store.process.pid, signal.SIGCONT)
        expect(card(page, "Cause").get_by_label("The last lines of")).to_contain_text("ValueError: late")
        expect(page.get_by_role("main")).not_to_contain_text("yet to answer")
        expect(other.get_by_role("log")).to_contain_text("ValueError: late")


def test_the_cause_is_the_failure_that_failed_the_run_even_once_it_is_abandoned(console, page):
    code = """
        import batchline
        def main():
            raise ValueError(f"\\x1b[31mbroken in {batchline.context().step}\\x1b[0m")
    """
    handled = [step(name, when("FAILED", following)) for name, following in ("ab", "bc", "cd")]
    scripted = ScriptedRun({**job(*handled, "d"), "source": app(code)["source"]})
    console.open(page, carry_out(console, scripted))
    tracebacks = card(page, "Cause").get_by_label("The last lines of")
    expect(tracebacks).to_have_text([re.compile(r"^Traceback.*ValueError: broken in d$", re.DOTALL)])

    page.get_by_role("button", name="Abandon").click()
    page.get_by_role("dialog").get_by_role("button", name="Abandon").click()
    expect(phase_of(page)).to_contain_text("Abandoned")
    page.reload()
    expect(tracebacks).to_contain_text(["broken in d"])


PRINTER = """
    import os, time, batchline
    def main():
        job = batchline.context()
        for number in range(250 if job.execution == 1 else 0):
            (path := job.print_dir / f"report-{number:03}.txt").write_text(str(number))
            os.utime(path, (10**9 + number,) * 2)
        return 1
"""


def test_print_files_are_listed_newest_first_after_any_number_of_restarts_and_a_zip_has_all(console, page):
    scripted = ScriptedRun(app(PRINTER))
    run = carry_out(console, scripted)
    for _ in range(11):
        run = carry_out(console, scripted.restart())
    console.store.kill()
    console.open(page, run)
    files = card(page, "Print files")
    expect(files).to_contain_text("There is no answer from the store server")
    expect(files).not_to_contain_text("None")
    expect(card(page, "Executions")).to_contain_text("This may be incomplete")

    console.store.start()
    names = files.get_by_role("button", name="report-")
    expect(names).to_have_count(200)
    expect(names.first).to_have_text("report-249.txt")
    expect(page.get_by_role("row", name="What execution 1 did")).to_contain_text("✕ main")
    with page.expect_download() as download:
        files.get_by_role("button", name="Download all").click()
    assert sorted(zipfile.ZipFile(download.value.path()).namelist()) == [
        f"{run.instance}/execution.1/report-{number:03}.txt" for number in range(250)
    ]
    with page.expect_download() as download:
        page.get_by_role("button", name="Download zip").first.click()
    assert download.value.suggested_filename == f"{run.instance}.execution.12.zip"
    files.get_by_role("button", name="Show more").click()
    expect(names).to_have_count(250)
    files.get_by_label("Filter the print files").fill("-007")
    expect(names).to_have_text(["report-007.txt"])
    with page.expect_download() as download:
        names.click()
    assert Path(download.value.path()).read_text() == "7"


def test_a_running_step_shows_its_time_left_and_its_print_files_as_they_arrive(console, page, tmp_path):
    code = f"""
        import itertools, os, time, batchline
        def main():
            job = batchline.context()
            for done in itertools.count():
                job.progress(done, 10**6)
                if os.path.exists({str(tmp_path / "go")!r}) and not os.listdir(job.print_dir):
                    (job.print_dir / "early.txt").write_text("so far")
                    job.commit(done)
                time.sleep(0.2)
    """
    scripted = ScriptedRun(app(code))
    start(console, scripted.running[0])
    until(lambda: console.store.parts(scripted.running[0]), "the joblog")
    console.open(page, show(console, scripted))
    expect(card(page, "Print files")).to_contain_text("None so far")
    (tmp_path / "go").touch()
    expect(card(page, "Print files").get_by_role("button", name="early.txt")).to_be_visible()
    expect(page.get_by_role("main")).to_contain_text(re.compile(r"Time left\d+\w \d+\w in main"))


def test_a_job_that_is_deleted_and_applied_again_is_not_mixed_with_the_old_one(console, page):
    old = carry_out(console, ScriptedRun(app("def main(): raise ValueError('of the old one')")))
    console.open(page, old)
    expect(card(page, "Cause").get_by_label("The last lines of")).to_contain_text("of the old one")

    again = ScriptedRun({"run": "app"})
    again.state.put(replace(again.state.root, uid="fedcba9876", status=type(again.status)()))
    new = show(console, again.reconcile().run_to_end())
    expect(card(page, "Deleted")).to_contain_text("another has its name now")
    expect(page.get_by_role("link", name="Look for its joblogs")).to_have_attribute(
        "href", re.compile(f"instance={old.instance}")
    )
    page.get_by_role("link", name="Open the run that has this name now").click()
    expect(page.get_by_role("main")).to_contain_text(new.instance)
    expect(card(page, "Print files")).to_contain_text("no joblog of this run")
    expect(page.get_by_role("main")).not_to_contain_text("of the old one")


def test_every_failed_partition_is_named_and_what_is_long_can_be_read_whole(console, page):
    name, value = "settle-" + "x" * 33, "word " * 80 + "END"
    spec = job(step(name, partitions={"count": 30, "parallelism": 30}), parameters={"note": value})
    failures = {f"{name}_{index}": replace(CRASH, message=value) for index in range(1, 30, 2)}
    page.set_viewport_size({"width": 960, "height": 720})
    console.open(page, show(console, ScriptedRun(spec, **failures).run_to_end()))
    failed = page.get_by_role("group", name="Failed partitions").get_by_role("link")
    expect(failed).to_have_text([str(index) for index in range(1, 30, 2)])
    expect(page.get_by_role("link", name="Partition 29: Failed")).to_have_text("✕29")

    is_whole = "each => each.scrollWidth <= each.clientWidth && each.scrollHeight <= each.clientHeight + 1"
    assert box_of(page, name).evaluate(is_whole)
    for title in ("Parameters", f"Partitions of {name}"):
        card(page, title).get_by_role("button", name="more").first.click()
        expect(card(page, title).get_by_role("button", name="less")).to_be_visible()
        assert card(page, title).get_by_text("END").first.evaluate(is_whole)
    assert page.evaluate("document.documentElement.scrollWidth") <= 960


def test_a_steps_duration_and_memory_are_charted_over_its_past_runs(console, page):
    scripted = ScriptedRun(job("a", "b")).end("a")
    for seconds, mebibytes, result in ((30, 100, CRASH), (90, 300, CRASH), (60, 200, completed())):
        if scripted.status.result:
            scripted.restart()
        usage = Usage(mebibytes << 20, 400 << 20, seconds=seconds)
        run = show(console, scripted.wait(seconds).end("b", replace(result, usage=usage)))
    console.open(page, run)
    card(page, "Past runs").get_by_label("Step").select_option("b")
    for title, values in (
        ("Duration", ["30s", "1m 30s", "1m 0s"]),
        ("Peak memory", ["100Mi", "300Mi", "200Mi"]),
    ):
        bars = page.get_by_role("figure", name=title).get_by_role("img")
        expect(bars).to_have_text(["✕", "✕", ""])
        for bar, value in zip(bars.all(), values, strict=True):
            expect(bar).to_have_accessible_name(re.compile(f": {value}, "))
        low, high, middle = (bar.bounding_box()["height"] for bar in bars.all())
        assert low < middle < high
