"""The rules of docs/flow.md, as a table. Each case runs as a job and as a chain."""

from dataclasses import replace

import pytest

from batchline.flow.matching import end_code_matches
from batchline.flow.results import Phase, Reason, completed, ended_with, failed, with_exit_status
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, code, job, step, when

DONE = ("Completed", None, 0, "COMPLETED")
CRASHED = ("Failed", "Exception", 1, "FAILED")
RETRY = {"limit": 2, "backoffSeconds": 0}


def fork(*transitions, **fields):
    """a, which routes to b or c, of which only one runs."""
    return job(step("a", *transitions, **fields), step("b", next="end"), "c")


def pair(f, g, *transitions):
    return job(step("s", *transitions, split=["f", "g"]), "z", f=f, g=g)


BY_STATUS = fork(when("OK", "b"), when("E*", "c"))
FALLBACK = fork(when("FAILED", "c"))

# name: (spec, script, what ran, the outcome)
CASES = {
    "list order": (job("a", "b", "c"), {}, "a b c", DONE),
    "a crash fails the run": (job("a", "b"), {"a": CRASH}, "a", CRASHED),
    "so does an end code": (job("a", "b"), {"a": 8}, "a", ("Failed", "EndCode", 8, "8")),
    "worst end code, last exit status": (
        job(step("a", successCodes=[-6]), step("b", successCodes=[4]), "c"),
        {"a": -6, "b": 4, "c": "LAST"},
        "a b c",
        ("Completed", None, -6, "LAST"),
    ),
    # Rule 2
    "when": (BY_STATUS, {"a": "OK"}, "a b", DONE),
    "a star": (BY_STATUS, {"a": "EMPTY"}, "a c", DONE),
    "a question mark": (fork(when("?", "b"), when("??", "c")), {"a": "NO"}, "a c", DONE),
    "brackets are no wildcard": (fork(when("[AB]", "b"), when("*", "c")), {"a": "A"}, "a c", DONE),
    "the first match wins": (fork(when("*", "c"), when("OK", "b")), {"a": "OK"}, "a c", DONE),
    "an integer when": (
        fork(when(0, "b"), when(4, "c")),
        {"a": 4},
        "a c",
        ("Completed", None, 4, "COMPLETED"),
    ),
    "whenEndCode": (
        fork(code(0, "b"), code("1-7", "c")),
        {"a": 4},
        "a c",
        ("Completed", None, 4, "COMPLETED"),
    ),
    "a wildcard passes over a bad end code": (
        fork(when("*", "b"), code(8, "c")),
        {"a": 8},
        "a c",
        ("Completed", None, 8, "COMPLETED"),
    ),
    "so it cannot hide one": (
        job(step("a", when("*", "b")), "b"),
        {"a": 8},
        "a",
        ("Failed", "EndCode", 8, "8"),
    ),
    "nor a crash": (fork(when("*", "b"), code(">=0", "c")), {"a": CRASH}, "a", CRASHED),
    "finish Completed": (
        job(step("a", when("EMPTY", finish="Completed", exitStatus="IDLE")), "b"),
        {"a": "EMPTY"},
        "a",
        ("Completed", None, 0, "IDLE"),
    ),
    "finish Failed": (
        job(step("a", when("BAD", finish="Failed")), "b"),
        {"a": "BAD"},
        "a",
        ("Failed", "Transition", 1, "BAD"),
    ),
    "finish Stopped": (
        job(step("a", code(4, finish="Stopped")), "b"),
        {"a": 4},
        "a",
        ("Stopped", "Transition", None, "4"),
    ),
    "no finish matches": (job(step("a", when("EMPTY", finish="Completed")), "b"), {}, "a b", DONE),
    # Rule 3
    "a retry": (job(step("a", retry=RETRY), "b"), {"a": [CRASH, 8, 0]}, "a a a b", DONE),
    "retries run out": (job(step("a", retry=RETRY), "b"), {"a": CRASH}, "a a a", CRASHED),
    "a failure to start is not retried": (
        job(step("a", retry=RETRY)),
        {"a": replace(CRASH, reason=Reason.START_FAILED)},
        "a",
        ("Failed", "StartFailed", 1, "FAILED"),
    ),
    "when FAILED": (FALLBACK, {"a": CRASH}, "a c", DONE),
    "when FAILED takes an end code too": (FALLBACK, {"a": 8}, "a c", DONE),
    "when FAILED comes after the retries": (
        fork(when("FAILED", "c"), retry=RETRY),
        {"a": CRASH},
        "a a a c",
        DONE,
    ),
    "when FAILED alone is no routing by result": (FALLBACK, {}, "a b", DONE),
    "only the literal word": (fork(when("FAIL*", "c"), next="b"), {"a": CRASH}, "a", CRASHED),
    # Rules 4 to 6
    "next": (job(step("a", next="c"), step("b", next="end"), step("c", next="b")), {}, "a c b", DONE),
    "next after no match": (fork(when("X", "b"), next="c"), {}, "a c", DONE),
    "no match": (BY_STATUS, {"a": "ok"}, "a", ("Failed", "NoTransitionMatched", 1, "ok")),
    "no match, quietly": (fork(when("X", "b"), when("Y", "c"), next="end"), {}, "a", DONE),
    # Splits
    "a split waits for all": (pair(["a", "b"], ["c"]), {}, "a c b z", DONE),
    "a failure cancels no sibling": (pair(["a"], ["b", "c"]), {"a": CRASH}, "a b c", CRASHED),
    "next end ends only the flow": (
        pair([step("a", when("X", "end"), next="b"), "b"], ["c"]),
        {"a": "X"},
        "a c z",
        DONE,
    ),
    "Stopped beats Completed": (
        pair([step("a", when("*", finish="Completed"))], [step("b", when("*", finish="Stopped"))]),
        {},
        "a b",
        ("Stopped", "Transition", None, "STOPPED"),
    ),
    "Failed beats Stopped": (
        pair([step("a", when("*", finish="Stopped"))], ["b"]),
        {"b": CRASH},
        "a b",
        CRASHED,
    ),
    "list order breaks a tie": (
        pair(["a", "b"], ["c"]),
        {"b": 3, "c": 9},
        "a c b",
        ("Failed", "EndCode", 3, "3"),
    ),
    "nested splits": (
        job(
            step("s", split=["f", "g"]),
            "z",
            f=["a", step("t", split=["h", "i"]), "e"],
            g=["b"],
            h=["c"],
            i=["d"],
        ),
        {},
        "a b c d e z",
        DONE,
    ),
    "a split catches its flows' failures": (
        pair(["a"], ["b"], when("FAILED", "z")),
        {"a": CRASH},
        "a b z",
        DONE,
    ),
    "but not by their end codes": (
        pair(["a"], ["b"], code(4, "z")),
        {"a": 4, "b": CRASH},
        "a b",
        ("Failed", "EndCode", 4, "4"),
    ),
    "and not a finish": (
        pair([step("a", when("*", finish="Failed"))], ["b"], when("FAILED", "z")),
        {},
        "a b",
        ("Failed", "Transition", 1, "FAILED"),
    ),
    "a split's exit status": (
        pair(["a"], ["b"], when("MIXED", "end"), when("*", "z")),
        {"a": "A"},
        "a b",
        ("Completed", None, 0, "MIXED"),
    ),
    # finally
    "finally after success": (job("a", last=["y", "z"]), {"a": "OK"}, "a y z", ("Completed", None, 0, "OK")),
    "finally hides no failure": (job("a", "b", last=["z"]), {"a": CRASH, "z": 9}, "a z", CRASHED),
    "finally fails a run that had completed": (
        job("a", last=["y", "z"]),
        {"y": 9},
        "a y z",
        ("Failed", "EndCode", 9, "9"),
    ),
}


@pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
@pytest.mark.parametrize(("spec", "script", "ran", "outcome"), CASES.values(), ids=CASES)
def test_flow(shape, spec, script, ran, outcome):
    scripted = ScriptedRun(
        shape(spec), **{name: [*given] if type(given) is list else given for name, given in script.items()}
    )
    assert (scripted.run_to_end().ran, scripted.outcome) == (ran, outcome), scripted.status.message


@pytest.mark.parametrize(
    ("codes", "matching"),
    [
        ("4", {4}),
        ("1-3", {1, 2, 3}),
        (">=4", {4, 5}),
        ("<0", {-2, -1}),
        ("-2--1, 5", {-2, -1, 5}),
        ("> 4", {5}),
        ("!=0", {-2, -1, 1, 2, 3, 4, 5}),
    ],
)
def test_end_code_expressions(codes, matching):
    assert {number for number in range(-2, 6) if end_code_matches(codes, number)} == matching


def test_a_match_sets_the_steps_own_phase():
    spec = job(step("a", code(4, "b")), step("b", when("FAILED", "c")), step("c", when("*", finish="Failed")))
    scripted = ScriptedRun(spec, a=4, b=CRASH).run_to_end()
    assert [node.phase for node in scripted.status.steps] == [Phase.COMPLETED, Phase.FAILED, Phase.FAILED]
    assert scripted.status.failed_step == "c"


def test_a_matched_end_code_is_not_retried():
    assert ScriptedRun(job(step("a", code(4, "b"), retry=RETRY), "b"), a=4).run_to_end().ran == "a b"


def test_no_match_shows_the_status_and_the_patterns():
    message = ScriptedRun(BY_STATUS, a="ok").run_to_end().status.message
    assert all(part in message for part in ("Step a", "'ok'", "'OK'", "'E*'"))


def test_a_failure_that_was_gone_around_is_still_told():
    scripted = ScriptedRun(FALLBACK, a=CRASH).run_to_end()
    assert scripted.status.message == "Step a: It failed, and the flow went on. boom"
    assert scripted.events[-1].warning


def test_the_backoff_doubles_and_is_shown():
    scripted, waits = ScriptedRun(job(step("a", retry={"limit": 3, "backoffSeconds": 1000})), a=CRASH), []
    for _ in range(3):
        before = scripted.end("a").now
        assert (scripted.status.phase, scripted.status.reason) == (Phase.RUNNING, Reason.RETRYING)
        assert "boom" in scripted.status.message
        waits.append((scripted.wait().now - before).seconds - 1)
    assert (waits, scripted.run_to_end().node("a").attempts) == ([1000, 2000, 3600], 4)


def test_references_expand_once_and_all_else_stays_as_typed():
    typed = ["$$", "$(HOME)", "'\"", "", "$(", "$(params)"]
    spec = job(
        "a",
        step("b", args=[*typed, "$(params.p)/$(steps.a.o)"]),
        last=[
            {
                "name": "z",
                "run": "app",
                "args": ["$(job.phase)", "$(job.endCode)", "$(job.exitStatus)", "$(job.failedStep)"],
            }
        ],
        parameters={"p": "$(steps.a.o)"},
    )
    scripted = ScriptedRun(spec, a=replace(completed(), outputs={"o": "$(params.p)"}), b=8).run_to_end()
    assert scripted.task("b").args == [*typed, "$(steps.a.o)/$(params.p)"]
    assert scripted.task("z").args == ["Failed", "8", "8", "b"]


def test_an_output_that_was_never_set_is_an_error():
    scripted = ScriptedRun(
        job("a", step("b", args=["$(steps.a.file)"])), a=replace(completed(), outputs={"files": "1"})
    ).run_to_end()
    assert (scripted.ran, scripted.status.reason) == ("a", Reason.INVALID_SPEC)
    assert "did you mean steps.a.files?" in scripted.status.message


def test_each_flow_has_its_own_joblog():
    spec = job(
        "a",
        step("s", split=["f"]),
        f=["b", step("t", split=["g"])],
        g=["c", step("p", partitions={"count": 1})],
    )
    assert [task.joblog_branch for _, task in ScriptedRun(spec).run_to_end().tasks] == [
        "",
        "s/f",
        "t/g",
        "p/0",
    ]


TIMED_OUT = ("Failed", "Timeout", 1, "FAILED")


def test_the_deadline_ends_the_job_past_retries_and_transitions_but_finally_runs():
    spec = job(step("a", when("FAILED", finish="Completed"), retry=RETRY), last=["z"], deadlineSeconds=60)
    scripted = ScriptedRun(spec).wait()
    assert scripted.task("a").deadline == scripted.now.timestamp()
    scripted.end("a", failed(Reason.TIMEOUT, "late")).run_to_end()
    assert (scripted.ran, scripted.outcome) == ("a z", TIMED_OUT)
    assert scripted.task("z").deadline == scripted.now.timestamp() + 120


def test_the_deadline_ends_a_backoff_and_starts_nothing_more():
    spec = job(
        step("a", when("FAILED", finish="Completed"), retry={"limit": 1, "backoffSeconds": 99}),
        deadlineSeconds=60,
    )
    assert ScriptedRun(spec, a=ended_with(8, [0])).run_to_end().outcome == TIMED_OUT
    late = ScriptedRun(job("a", "b", deadlineSeconds=60)).wait(61).run_to_end()
    assert (late.ran, late.outcome) == ("a", TIMED_OUT)


def test_a_job_whose_work_is_all_done_is_not_failed_for_being_seen_late():
    assert ScriptedRun(job("a", deadlineSeconds=60)).wait(61).run_to_end().outcome == DONE


@pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
@pytest.mark.parametrize(
    ("said", "pattern", "ran"),
    [
        ("FAILED: no rates", "FAIL*", "a c"),
        ("FAILED: no rates", "FAILED", "a c"),
        ("FAILED", "*", "a"),
        ("FAILED_ROWS", "*", "a c"),
        ("failed: 0, loaded: 9", "*", "a c"),
    ],
)
def test_only_a_pattern_that_asks_for_a_failure_takes_the_exit_status_failed(shape, said, pattern, ran):
    spec = fork(when(pattern, "c"), next="b")
    assert ScriptedRun(shape(spec), a=with_exit_status(completed(), said)).run_to_end().ran == ran
