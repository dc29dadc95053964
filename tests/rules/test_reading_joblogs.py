"""Which lines `logs --failed` and a failure's report show."""

import pytest

from batchline_operator.remote.execution_logs import Joblog
from batchline_operator.remote.joblog_reader import AttemptSpan, failed_spans, failure_excerpt, step_failures
from tests.support.scripted_run import CRASH, ScriptedRun, code, job, step


def failed(scripted, *attempts):
    joblog = Joblog(scripted.status.joblog, None)
    spans = [AttemptSpan(joblog, "", name, partition, 0, 1, phase, "") for name, partition, phase in attempts]
    return [span.label for span in failed_spans(spans, step_failures(scripted.state.root, {}))]


def test_a_partition_that_has_failed_counts_while_others_still_run():
    scripted = ScriptedRun(job(step("p", partitions={"count": 2}))).end("p.0", CRASH)
    assert failed(scripted, ("p", 0, "Failed"), ("p", 1, None)) == ["p.0"]


def test_a_transition_overrules_the_joblog_and_only_the_last_attempt_counts():
    scripted = ScriptedRun(
        job(step("a", code(4, "b")), "b", step("c", code(0, finish="Failed"))), a=4
    ).run_to_end()
    assert failed(
        scripted,
        ("a", None, "Failed"),
        ("b", None, "Failed"),
        ("b", None, "Completed"),
        ("c", None, "Completed"),
    ) == ["c"]


TRACEBACK = ["Traceback (most recent call last):", "  File", "Error"]
CHAINED = [
    *TRACEBACK,
    "",
    "The above exception was the direct cause of the following exception:",
    "",
    *TRACEBACK,
]


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ([*TRACEBACK, "handled", "noise", *CHAINED], CHAINED),
        (["noise", *(f"\x1b[31m{line}\x1b[0m" for line in TRACEBACK)], TRACEBACK),
        (list(map(str, range(30))), list(map(str, range(10, 30)))),
    ],
)
def test_last_words_are_the_last_traceback_with_its_causes_or_else_the_last_lines(printed, shown):
    assert (
        failure_excerpt(
            [*(f"time main | {line}" for line in printed), "time main BLN1003I Step ended"]
        ).split("\n")
        == shown
    )
