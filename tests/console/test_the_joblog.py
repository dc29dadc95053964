"""The joblog's page, over what real runners have sent to a real store server."""

import itertools
import os
import re
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from batchline_operator.api.kinds import JOB
from batchline_operator.kube.store_server.client import ServerClient
from tests.support import app, manifest
from tests.support.console import serving_console, toast_of
from tests.support.decisions import new_job
from tests.support.scripted_run import ScriptedRun, as_chain, job

AWKWARD = r"""
    import batchline
    def first():
        print("long", "ß" * 60_000, "NEEDLE", "x" * 60_000)
        print("\x1b[1;31mERROR\x1b[0m: disk <b>full</b>\x1b[?25h")
        print("10%\r50%\r100%")
        for number in range(6, 1401):
            print("€" * 20, number)
    def part():
        print("ÉCHEC in", batchline.context().partition)
"""


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """A console with a job that has printed awkward lines, and has partitions."""
    steps = [
        {"name": "first", "run": "app:first"},
        {"name": "part", "run": "app:part", "partitions": {"count": 2}},
    ]
    with serving_console(tmp_path_factory.mktemp("ended")) as console:
        console.job = console.run(manifest({"steps": steps, "source": app(AWKWARD)["source"]}))
        assert console.job.status.phase == "Completed", console.job.status.message
        yield console


class Live:
    """A run whose steps, in real runners, print what the test tells them to."""

    def __init__(self, console, stack, *names, chain=False, uid="0123456789"):
        self._console, self._stack = console, stack
        self._folder = console.folder / uid
        self._folder.mkdir()
        spec = job(*({"name": name, "command": ["cat", str(self._folder / name)]} for name in names))
        self.run = (
            ScriptedRun(as_chain(spec)) if chain else ScriptedRun(spec, root=new_job(spec, uid=uid, kind=JOB))
        )
        self.root = console.cluster.show(self.run)

    def begin(self, name):
        (self._folder / name).unlink(missing_ok=True)
        os.mkfifo(self._folder / name)
        task = self.run.task(name)
        self._runner = self._console.store.run(task)
        self._pipe = self._stack.enter_context((self._folder / name).open("w"))
        self._console.cluster.show(self.run)
        return self

    def print(self, *lines, end="\n"):
        print(*lines, sep="\n", end=end, file=self._pipe, flush=True)
        return self

    def end(self, code=0):
        self._pipe.close()
        self._runner.process.wait(180)
        self._console.cluster.show(self.run.end(self.run.running[0], code))
        return self


@pytest.fixture
def live(console):
    with ExitStack() as stack:
        yield lambda *names, **options: Live(console, stack, *names, **options)


def log_of(page):
    """By a selector, since finding a role among thousands of elements is slow."""
    return page.locator("[role=log]")


def line(page, text):
    return log_of(page).get_by_text(text, exact=True)


def numbers(page):
    return [int(each) for each in page.locator(".line a").all_text_contents()]


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.get_by_role("searchbox").press("Enter")


def scroll(page, top):
    log_of(page).evaluate("(log, top) => log.scrollTo(0, top)", top)


def follow(page):
    return page.get_by_role("button", name="Follow")


def found(page):
    return log_of(page).locator("[aria-current]")


def test_long_lines_colours_and_progress_frames_are_shown_as_a_terminal_would(ended, page):
    ended.open(page, ended.job, "log", step="first")
    log = log_of(page)
    expect(line(page, "ERROR: disk <b>full</b>")).to_be_attached()
    expect(line(page, "ERROR")).to_have_css("color", "rgb(191, 34, 50)")
    expect(line(page, "100%")).to_be_attached()
    expect(log).not_to_contain_text("50%")
    log.get_by_role("button", name="Show all 12 characters").click()
    assert log.get_by_text("50%").inner_text() == "10%\n50%\n100%"
    log.get_by_role("button", name="Show all 120,013 characters").click()
    expect(log).to_contain_text("ß NEEDLE x")


def test_scrolling_shows_every_line_undamaged_and_holds_few_of_them(ended, page):
    ended.open(page, ended.job, "log", step="first")
    expect(line(page, "100%")).to_be_attached()
    seen = set()
    for top, edge in ((10**9, 1400), (0, 1)):
        while edge not in (held := numbers(page)):
            assert held == list(range(held[0], held[-1] + 1))
            assert len(held) < 1000
            seen.update(page.locator(".line .text").all_text_contents())
            scroll(page, top)
            beyond = held[-1] + 1 if top else held[0] - 1
            expect(page.locator(f'[aria-label="Line {beyond}"]')).to_be_attached()
        seen.update(page.locator(".line .text").all_text_contents())
    assert seen >= {f"{'€' * 20} {number}" for number in range(6, 1401)}


def test_search_ignores_colours_and_case_goes_into_partitions_and_marks_the_match(ended, page):
    ended.open(page, ended.job, "log", step="first")
    tally = page.get_by_role("region", name="Matches").get_by_role("status")
    search(page, "error: DISK")
    expect(found(page).locator("mark")).to_have_text(["ERROR", ": disk"])
    search(page, "needle")
    expect(found(page).locator("mark")).to_have_text(["NEEDLE"])
    expect(found(page).locator("mark")).to_be_in_viewport()

    search(page, "échec")
    expect(found(page)).to_contain_text("ÉCHEC in 0")
    expect(tally).to_have_text("1 of 2")
    page.get_by_role("searchbox").press("Enter")
    expect(found(page)).to_contain_text("ÉCHEC in 1")
    expect(page.get_by_label("Step")).to_have_value("part.1")
    log_of(page).press("n")
    expect(found(page)).to_contain_text("ÉCHEC in 0")
    page.get_by_label("Only the joblog that is shown").check()
    expect(tally).to_have_text("1 of 1")
    search(page, "absent")
    expect(tally).to_have_text("No line has that.")


def test_next_goes_on_past_the_matches_that_came_first(ended, page):
    ended.open(page, ended.job, "log", step="first")
    search(page, "€")
    matches = page.get_by_role("region", name="Matches")
    matches.get_by_text("first:205", exact=True).click()
    expect(matches.get_by_role("status")).to_have_text("200 of 200 so far")
    matches.get_by_text("Next", exact=True).click()
    expect(matches.get_by_role("status")).to_have_text("201 of 400 so far")
    expect(found(page)).to_contain_text("€ 206")


def test_a_lines_number_is_a_link_to_it(ended, page):
    ended.open(page, ended.job, "log", execution=1, branch="", line=1000)
    expect(found(page)).to_contain_text("€ 1000")
    page.get_by_label("Line 1003").click()
    expect(found(page)).to_contain_text("€ 1003")
    page.reload()
    expect(found(page)).to_contain_text("€ 1003")
    expect(found(page)).to_be_in_viewport()
    ended.open(page, ended.job, "log", branch="", line=99_999)
    expect(page.get_by_text("There is no line 99,999.")).to_be_visible()
    ended.open(page, ended.job, "log", step="other")
    expect(page.get_by_text("other has no joblog.")).to_be_visible()


def test_a_download_carries_no_token_and_its_address_works_once(ended, page):
    ended.open(page, ended.job, "log", step="part", partition=1)
    token, saved = ended.address.partition("#token=")[2], {}
    for name in ("Download", "Zip"):
        with page.expect_download() as download:
            page.get_by_role("button", name=name).click()
        saved[name] = download.value.path()
        assert token not in download.value.url + page.content()
        assert page.request.get(download.value.url).status == 401
    assert "| ÉCHEC in 1\n" in saved["Download"].read_text()
    assert len(zipfile.ZipFile(saved["Zip"]).namelist()) >= 3
    assert page.request.get(f"{page.url.partition('#')[0]}api/overview?token={token}").status == 401


def test_a_store_server_of_the_last_release_gives_a_plain_message(ended, page, monkeypatch):
    send = ServerClient.open
    with monkeypatch.context() as patch:
        lacking = {"branches": "no_such_route"}
        patch.setattr(ServerClient, "open", lambda self, to, *rest: send(self, lacking.get(to, to), *rest))
        ended.open(page, ended.job, "log", step="first")
        expect(page.get_by_text("The store server in default is older than this command.")).to_be_visible()
    expect(line(page, "100%")).to_be_attached()


def test_follow_keeps_up_spares_a_selection_and_resumes_at_the_bottom(console, live, page):
    run, counter = live("a").begin("a").print("half", end=""), itertools.count()

    def more(count):
        rows = [f"row {next(counter)}" for _ in range(count)]
        run.print(*rows)
        return line(page, rows[-1])

    console.open(page, run.root, "log")
    expect(line(page, "half")).to_be_in_viewport()
    run.print(" a line")
    expect(line(page, "half a line")).to_be_in_viewport()
    for burst in (100, 20_000, 250, 3):
        newest = more(burst)
        expect(newest).to_be_in_viewport()
    expect(follow(page)).to_have_attribute("aria-pressed", "true")

    newest.select_text()
    selected, last = newest.inner_text(), more(20)
    expect(last).to_be_attached()
    assert page.evaluate("getSelection().toString()") == selected
    expect(newest).to_be_in_viewport()
    page.evaluate("getSelection().removeAllRanges()")
    expect(last).to_be_in_viewport()

    log_of(page).evaluate("log => log.scrollBy(0, -100)")
    expect(follow(page)).to_have_attribute("aria-pressed", "false")
    later = more(20)
    expect(later).to_be_attached()
    expect(later).not_to_be_in_viewport()
    scroll(page, 10**9)
    expect(follow(page)).to_have_attribute("aria-pressed", "true")
    expect(more(20)).to_be_in_viewport()


def test_follow_goes_on_to_the_next_job_and_the_next_execution(console, live, page):
    run = live("a", "b", chain=True).begin("a").print("in a")
    console.open(page, run.root, "log")
    expect(line(page, "in a")).to_be_visible()
    run.end().begin("b").print("first try")
    expect(line(page, "first try")).to_be_visible()
    run.end(9)
    expect(page.get_by_text("The run is")).to_contain_text("Failed")
    run.run.restart()
    run.begin("b").print("second try")
    expect(line(page, "second try")).to_be_visible()
    expect(page.get_by_label("Execution")).to_have_value("2")

    page.get_by_label("Execution").select_option("1")
    expect(line(page, "first try")).to_be_visible()
    expect(page.get_by_text("This is from execution 1. The latest is execution 2.")).to_be_visible()
    page.get_by_role("button", name="Go there").click()
    expect(line(page, "second try")).to_be_visible()


def test_failed_requests_are_told_until_the_server_is_back(console, live, page):
    run = live("a").begin("a").print("before")
    console.open(page, run.root, "log")
    expect(line(page, "before")).to_be_visible()
    console.store.kill()
    expect(page.get_by_text("Lines cannot be read now. There is no answer from the store")).to_be_visible()
    search(page, "before")
    expect(page.get_by_text("The search is not complete.")).to_be_visible()
    with toast_of(page, "Nothing was downloaded. There is no answer from the store"):
        page.get_by_role("button", name="Download").click()
    console.store.start()
    run.print("after")
    expect(line(page, "after")).to_be_visible()
    expect(page.get_by_text("Lines cannot be read now.")).to_have_count(0)
    page.get_by_role("button", name="Try again").click()
    expect(found(page)).to_contain_text("before")


def test_an_old_link_never_shows_the_joblog_of_a_job_that_took_the_name(console, live, page):
    old = live("a").begin("a").print("the old one").end()
    console.open(page, old.root, "log")
    expect(line(page, "the old one")).to_be_visible()
    new = live("a", uid="abcdef0123").begin("a").print("the new one").end()
    expect(page.get_by_text("This run has been deleted, or replaced")).to_be_visible()
    page.reload()
    expect(line(page, "the old one")).to_be_visible()
    expect(page.get_by_text("The run is")).to_have_count(0)
    console.open(page, new.root, "log")
    expect(line(page, "the new one")).to_be_visible()

    purged = console.store.json("executions", name=old.root.instance)
    assert console.store.operator("remove", joblogs=[each["joblog"] for each in purged]) == {}
    console.open(page, old.root, "log")
    expect(page.get_by_text("This job is gone, and has left no joblog.")).to_be_visible()
    expect(page).to_have_url(re.compile(old.root.instance))
