"""A run's address names its instance."""

import re

from playwright.sync_api import expect

from tests.support import ROOT
from tests.support.scripted_run import ScriptedRun, job


def test_the_lists_link_names_the_instance(console, page):
    run = console.cluster.show(ScriptedRun(job("a", "b"), b=9).run_to_end())
    page.goto(console.start().address)
    page.get_by_role("link", name="job", exact=True).click()
    expect(page).to_have_url(re.compile(rf"/default/job\?instance={run.instance}$"))


def test_an_address_with_no_instance_is_given_the_present_one(console, page):
    run = console.run(ROOT / "examples/hello.yaml")
    console.open(page, "runs/BatchJob/default/hello")
    expect(page).to_have_url(re.compile(rf"/default/hello\?instance={run.instance}$"))
    expect(page.get_by_role("heading", name="hello", exact=True)).to_be_visible()
