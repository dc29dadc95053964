"""The graph on a run's page."""

from itertools import combinations

from playwright.sync_api import expect

from tests.support.run_pages import box_of, card, row_of, show
from tests.support.scripted_run import CRASH, ScriptedRun, job, step, when

BOUNDS = "boxes => boxes.map((box) => box.getBoundingClientRect().toJSON())"


def assert_apart(page):
    boxes = page.locator(".graph .box").evaluate_all(BOUNDS)
    for a, b in combinations(boxes, 2):
        assert (
            a["right"] < b["left"]
            or b["right"] < a["left"]
            or a["bottom"] < b["top"]
            or b["bottom"] < a["top"]
        )
    return boxes


def hundred_jobs():
    """Ten stages of ten jobs. Each comes after two of the stage before. Those named N-3 take longest."""
    jobs = [
        {
            "name": f"j{n}-{m}",
            "after": [f"j{n - 1}-{each}" for each in (m, (m + 1) % 10) if n],
            "job": {"run": "a"},
        }
        for n in range(10)
        for m in range(10)
    ]
    scripted = ScriptedRun({"jobs": jobs})
    for stage in range(2):
        for place in (0, 1, 2, 4, 5, 6, 7, 8, 9, 3):
            scripted.wait(1).end(f"j{stage}-{place}", CRASH if (stage, place) == (1, 8) else None)
    return scripted


def test_a_hundred_jobs_are_readable_with_the_critical_path_and_what_each_waits_for(console, page):
    page.set_viewport_size({"width": 960, "height": 720})
    console.open(page, show(console, hundred_jobs()))
    expect(page.get_by_role("group", name="Critical path")).to_contain_text("j0-3 → j1-3 → j2-3")
    expect(box_of(page, "j1-3").get_by_label("on the critical path")).to_be_visible()
    expect(box_of(page, "j1-8")).to_contain_text("Failed")
    expect(box_of(page, "j2-8")).to_contain_text("held up by j1-8")
    expect(row_of(page, "j3-1")).to_contain_text("waits for j2-1, j2-2")
    boxes = assert_apart(page)
    assert len(boxes) == 100
    assert min(each["height"] for each in boxes) > 40

    card(page, "Flow").get_by_label("Go to").select_option("j9-0")
    page.get_by_role("group", name="The flow").scroll_into_view_if_needed()
    expect(box_of(page, "j9-0")).to_be_in_viewport()
    card(page, "About j9-0").get_by_role("button", name="j8-1").click()
    expect(card(page, "About j8-1")).to_contain_text("Comes afterj7-1j7-2")


def test_steps_that_have_the_same_arrows_are_a_grid_with_those_arrows_once(console, page):
    names = [f"load-{number}" for number in range(30)]
    loads = (step(name, after=["first"]) for name in names)
    scripted = ScriptedRun(job(step("first", after=[]), *loads, step("last", after=["first", *names]))).end(
        "first"
    )
    console.open(page, show(console, scripted))
    expect(page.locator(".graph .edge")).to_have_count(2)
    expect(page.locator(".graph .edge.taken.critical")).to_have_count(1)
    expect(card(page, "Flow")).to_contain_text("Arrows that a longer way implies are left out.")
    boxes = assert_apart(page)
    assert (len(boxes), len({each["left"] for each in boxes})) == (32, 6)


def test_splits_routes_and_finally_are_drawn_and_a_split_of_skipped_steps_is_skipped(console, page):
    first = step("constructor", when("EMPTY", "report"), when("FAILED", finish="Stopped"), next="both")
    spec = job(first, step("both", split=["x", "y"]), "report", last=["tidy"], x=["a", "b"], y=["c"])
    scripted = ScriptedRun(spec, a=CRASH, c=CRASH).run_to_end().restart(skip=["both"]).run_to_end()
    console.open(page, show(console, scripted))
    expect(page.get_by_role("button", name="both · » Skipped")).to_be_visible()
    expect(box_of(page, "constructor")).to_contain_text("FAILED → Stopped")
    expect(page.locator(".graph .edge")).to_have_count(4)
    expect(page.locator(".graph .edge.taken")).to_have_count(3)
    assert len(assert_apart(page)) == 6
