import re

import pytest
from click.testing import CliRunner

from batchline_operator.cli.commands.without_a_cluster import validate_command
from tests.support import manifest

JOB = {"command": ["true"]}


def schedule(name, cron="0 1 * * *", **spec):
    return manifest(
        {"schedule": cron, **({} if "chain" in spec else {"job": JOB}), **spec}, name, "BatchSchedule"
    )


def waiting(name, **wait):
    return schedule(name, job={"steps": [{"name": "gate", "wait": wait}]})


def days(**data):
    return {"kind": "ConfigMap", "metadata": {"name": "days"}, "data": data}


USER = manifest({"jobs": [{"name": "load", "jobFrom": "b"}]}, "a", "BatchChain")
LISTED = schedule("a", calendar={"configMap": "days"})


@pytest.fixture
def check(save, tmp_path):
    return lambda *documents: CliRunner().invoke(
        validate_command, [str(tmp_path / save(*documents))], standalone_mode=False
    )


def test_it_prints_the_next_five_times_with_their_dates(check):
    checked = check(schedule("a", "30 2 1 * *", timeZone="Asia/Tokyo", dateOffset=1))
    assert (checked.return_value, checked.stdout) == (0, "")
    assert len(re.findall(r"(\d{4}-\d\d)-01 02:30 JST +\1-02\n", checked.stderr)) == 5


@pytest.mark.parametrize(
    ("documents", "problem"),
    [
        ([USER, schedule("b", chain={"jobs": [{"name": "x", "job": JOB}]})], "stores a chain and not a job"),
        (
            [USER, schedule("b", job={**JOB, "args": ["$(params.scheduledDate)"]})],
            "spec.jobs[0].job.args[0]: $(params.scheduledDate) is unknown",
        ),
        (
            [
                schedule("a", chain={"jobs": [{"name": "x", "jobFrom": "b", "parameters": {"p": ""}}]}),
                schedule("b"),
            ],
            "whose job has no parameter p",
        ),
        ([waiting("a", schedule="b"), schedule("b", "0 * * * *")], "fires more than once a day"),
        ([waiting("a", schedule="b"), schedule("b", dateOffset=-1)], "has dateOffset -1 and this one has 0"),
        (
            [waiting("a", schedule="b", date="2026-12-12"), schedule("b", calendar={})],
            "step gate: wait.date: the schedule b never fires for 2026-12-12",
        ),
        ([waiting("a", schedule="b"), waiting("b", schedule="a")], "same date: a -> b -> a"),
        ([waiting("a", schedule="a")], "would wait for itself"),
        ([LISTED, days(closed="2026-13-01")], "line 1: '2026-13-01' is not a date"),
        ([LISTED, days(closed="2020-12-24")], "has run out"),
        ([LISTED, days(closed=["2020-12-24"])], "must be strings"),
    ],
)
def test_a_problem_between_a_files_objects(check, documents, problem):
    checked = check(*documents)
    assert checked.return_value == 1
    assert problem in checked.stdout


@pytest.mark.parametrize(
    ("documents", "note"),
    [
        ([USER], "the BatchSchedule b is not in this file"),
        ([waiting("a", schedule="b")], "the BatchSchedule b is not in this file"),
        ([LISTED], "the ConfigMap days is not in this file"),
        ([waiting("a", schedule="b"), schedule("b", "0 1 1 * *")], "so this wait would fail then"),
    ],
)
def test_what_may_be_right_gets_only_a_note(check, documents, note):
    checked = check(*documents)
    assert (checked.return_value, checked.stdout) == (0, "")
    assert note in checked.stderr
