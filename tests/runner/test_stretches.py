"""One runner, several steps."""

import pytest

from batchline.flow.results import Phase, Reason
from batchline.protocol import report
from batchline.store import layout
from tests.support import app, message_ids, until
from tests.support.stage import code, job, step, when

CODE = """
    import batchline, os, sys, time
    job = batchline.context()
    def main(args):
        print(job.step, job.partition, *args)
    def hand_on():
        job.outputs["value"] = "$(steps.a.value) 1"
        return 4
    def litter():
        os.environ["LEFT"] = "behind"
        open(__file__, "a").write("raise SystemExit('edited')")
        open(os.environ["BATCHLINE_OUTPUTS"], "w").write("left=behind")
        print(os.getpid())
    def look():
        print(os.getpid(), os.getenv("LEFT"))
    def hold():
        print("holding")
        while not (job.work_dir / "go").exists():
            time.sleep(0.02)
    def heed():
        print("holding")
        while not job.stop_requested:
            time.sleep(0.02)
    def crash():
        raise ValueError("boom")
"""


def stretch(*steps):
    return job(*steps) | {"source": app(CODE)["source"]}


def told(runner):
    records = report.decode((runner.site / "report").read_bytes()).records
    return [
        (each.attempt.step, each.result and (each.result.reason or each.result.phase)) for each in records
    ]


def test_it_follows_transitions_and_hands_outputs_on(run):
    first = step("a", code(4, "c"), when("*", "b"), run="app:hand_on")
    runner = run(stretch(first, "b", step("c", args=["$(steps.a.value)"]), "d"), reuse=True)
    assert told(runner) == [("a", Reason.END_CODE), ("c", Phase.COMPLETED), ("d", Phase.COMPLETED)]
    assert runner.lines == ["c 0 $(steps.a.value) 1", "d 0"]


def test_each_step_has_a_fresh_process_and_fresh_files(run):
    runner = run(stretch(step("a", run="app:litter"), step("b", run="app:look")), reuse=True)
    (first,), (second, left) = map(str.split, runner.lines)
    outputs = [each.result.outputs for each in report.decode((runner.site / "report").read_bytes()).records]
    assert (first != second, left, outputs) == (True, "None", [{"left": "behind"}, {}])


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (step("b", when("FAILED", "c"), run="app:crash"), Reason.EXCEPTION),
        (step("b", run="app:hold", timeoutSeconds=1), Reason.TIMEOUT),
        (step("b", when("COMPLETED", finish="Stopped")), Phase.COMPLETED),
    ],
    ids=["failure", "timeout", "finish"],
)
def test_anything_but_a_plain_route_is_left_to_the_operator(run, second, expected):
    assert told(run(stretch("a", second, "c"), reuse=True)) == [("a", Phase.COMPLETED), ("b", expected)]


def test_a_missing_output_is_left_to_the_operator(run):
    assert told(run(stretch("a", step("b", args=["$(steps.a.absent)"])), reuse=True)) == [
        ("a", Phase.COMPLETED)
    ]


@pytest.mark.parametrize(("order", "reason"), [("stop", Reason.REQUESTED), ("evict", Reason.EVICTED)])
def test_a_stop_or_an_eviction_hits_the_step_in_hand(start, order, reason):
    runner = start(stretch("a", step("b", run="app:heed"), "c"), reuse=True).wait_for_line("holding")
    assert told(runner) == [("a", Phase.COMPLETED), ("b", None)]
    assert told(getattr(runner, order)().wait()) == [("a", Phase.COMPLETED), ("b", reason)]


def test_after_a_stop_that_went_unnoticed_no_other_step_begins(start):
    runner = start(stretch(step("a", run="app:hold"), "b"), reuse=True).wait_for_line("holding").stop()
    until(lambda: "BLN1005I" in runner.joblog, "the stop to arrive")
    (runner.work / "go").touch()
    assert told(runner.wait()) == [("a", Phase.COMPLETED)]


@pytest.mark.parametrize("recover_only", [True, False])
def test_a_later_runner_follows_the_trail_of_one_that_was_killed_and_runs_nothing(start, run, recover_only):
    spec = stretch("a", step("b", run="app:hold"), "c")
    first = start(spec, reuse=True).wait_for_line("holding")
    first.process.kill()
    second = run(spec, reuse=True, recover_only=recover_only)
    assert told(second) == [("a", Phase.COMPLETED), ("b", Reason.LOST)]
    assert message_ids(second.joblog).count("BLN1000I") == 2


def test_a_runner_that_was_given_up_for_lost_does_not_go_on_though_its_step_finishes(start):
    runner = start(stretch(step("a", run="app:hold"), "b"), reuse=True).wait_for_line("holding")
    next(runner.volume.glob("state/*/steps/a/*.drafts")).rmdir()
    (runner.work / "go").touch()
    assert [name for name, _ in told(runner.wait())] == ["a"]


def test_it_works_through_its_partitions_each_with_its_own_joblog(run):
    runner = run(
        stretch(step("p", args=["n$(partition)"], partitions={"count": 6, "parallelism": 2})), reuse=True
    )
    lines = {
        path.parent.name: path.read_text().count(f"| p {path.parent.name} n{path.parent.name}")
        for path in runner.folder.glob("p/*/part.1.log")
    }
    assert lines == {"0": 1, "2": 1, "3": 1}


def test_it_leaves_its_trail_for_the_joblog_server(start):
    runner = start(stretch(step("a", run="app:hold"), step("b", run="app:heed")), reuse=True)
    (runner.site / "task/uid").write_text("pod")
    runner.wait_for_line("holding")
    (runner.work / "go").touch()
    path = runner.volume / layout.trail_file(runner.work.name, "pod")
    until(lambda: path.exists() and len(report.decode(path.read_bytes()).records) == 2, "the second step")
    assert path.read_bytes() == (runner.site / "report").read_bytes()


def test_it_ends_before_its_report_is_too_long(run):
    chatty = {"command": ["sh", "-c", 'printf "v=%0400d" $$ >"$BATCHLINE_OUTPUTS"']}
    assert len(told(run({"steps": [{"name": f"s{n}", **chatty} for n in range(9)]}, reuse=True))) == 3


def test_a_later_step_imports_from_a_folder_that_an_earlier_one_made(run, tmp_path):
    maker = {"name": "a", "command": ["sh", "-c", 'mkdir made; echo "def main(): pass" >made/late.py']}
    runner = run(
        {"steps": [maker, {"name": "b", "run": "late"}]},
        reuse=True,
        env={"PYTHONPATH": str(tmp_path / "made")},
    )
    assert told(runner) == [("a", Phase.COMPLETED), ("b", Phase.COMPLETED)]
