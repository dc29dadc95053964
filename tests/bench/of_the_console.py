"""How the console's list grows with the number of runs, in the CPU time of Chromium's page."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from playwright.sync_api import expect

from tests.bench.measuring import medians, within
from tests.support.console import checked_page, chromium, serving_console
from tests.support.scripted_run import ScriptedRun, job

FEW, MANY = 200, 2000


def page_seconds(work, page):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    work(page)
    metrics = session.send("Performance.getMetrics")["metrics"]
    session.detach()
    return next(each["value"] for each in metrics if each["name"] == "TaskDuration")


def reload(page):
    page.reload()
    expect(page.locator("tbody tr")).to_have_count(100)


def type_a_filter(page):
    page.locator("input").press_sequentially("run-0123")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("input").clear()
    expect(page.locator("tbody tr")).to_have_count(100)


def the_list(_cluster):
    done, pages = ScriptedRun(job("a")).run_to_end().state.root, []
    with ExitStack() as stack:
        browser = stack.enter_context(chromium())
        for size in (MANY, FEW):
            console = stack.enter_context(
                serving_console(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            )
            console.cluster.put(*(replace(done, name=f"run-{n:04}", uid=f"uid-{n}") for n in range(size)))
            pages.append(stack.enter_context(checked_page(browser)))
            console.open(pages[-1])
        for title, work in (
            ("Opening", reload),
            ("Typing 8 characters in, and clearing, the filter of", type_a_filter),
        ):
            many, few = medians(5, *(partial(page_seconds, work, page) for page in pages))
            yield within(f"{title} a list of {MANY:,} runs, against {FEW}", many, few, 2)


BENCHMARKS = {"console": the_list}
