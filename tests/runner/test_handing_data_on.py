"""`job.result`, `job.result_of` and `job.item`, with real runners."""

import json
from dataclasses import replace

import pytest

from batchline.flow.attempts import Attempt
from batchline.protocol.step_values import BYTES, ValueSource
from batchline_operator.store import step_values
from tests.support import app, message_ids
from tests.support.endings import DONE, crash
from tests.support.pool_runners import PoolRunner
from tests.support.store_server import task_for

INSTANCE = task_for({"run": "app"}).instance


def doing(*statements, **spec):
    lines = "".join(f"\n    {statement}" for statement in statements)
    return app(f"import batchline, decimal, os\njob = batchline.context()\ndef main():{lines}", **spec)


def stored(volume, execution=1, attempt=1, instance=INSTANCE):
    (value,) = step_values.read(volume, instance, ValueSource("main", 1, execution, attempt))
    return json.loads(value.text)


@pytest.fixture
def run_task(shared_server, request):
    """Runs an attempt of a job that is this test's own. Returns its result and task."""

    def run_task(spec, attempt=None, env=None, **changes):
        task = task_for(spec, f"job{abs(hash(request.node.name))}", **changes)
        task = replace(task, attempt=attempt or task.attempt)
        runner = shared_server.run(task, **(env or {}))
        runner.process.wait(120)
        return runner.observe().result, task

    return run_task


def test_a_value_counts_as_it_is_at_the_end_and_is_adopted_with_its_result(run):
    spec = doing(
        "job.result = []",
        "job.result.append(job.execution)",
    )
    assert stored(run(spec).volume) == [1]
    unseen = run(spec, attempt=(2, 1))
    assert (stored(unseen.volume, 2), "BLN2007W" in message_ids(unseen.joblog)) == ([1], True)


@pytest.mark.parametrize("mode", ["Shared", "Copied"])
def test_a_resume_has_the_value_of_the_last_commit_at_the_largest_sizes(shared_server, run_task, mode):
    spec = doing(
        "if job.resuming: return",
        f"job.result = 'é' * {BYTES // 2 - 1}",
        "(job.work_dir / 'file').touch()",
        f"job.commit('x' * {BYTES - 1000})",
        "job.result = 'not committed'",
        "os.kill(os.getpid(), 9)",
        workDirMode=mode,
    )
    assert run_task(spec)[0].reason.value == "Signal"
    task = run_task(spec, Attempt("main", 1, 2))[1]
    assert stored(shared_server.volume, 1, 2, task.instance) == "é" * (BYTES // 2 - 1)


def test_a_large_value_does_not_hide_the_steps_counts(shared_server, run_task):
    loop = "batchline.process([1, 2, 3], None, lambda items: None)"
    task = run_task(doing(f"job.result = 'é' * {BYTES // 2 - 1}", loop, "os.kill(os.getpid(), 9)"))[1]
    (progress,) = shared_server.json("progress", [[task.instance, "main", None, 1]])
    assert progress["items"]["committed"] == 3


def test_once_saves_a_value_that_its_function_set(shared_server, run_task):
    spec = doing("job.once('find', lambda: setattr(job, 'result', job.attempt))", "assert job.attempt > 1")
    run_task(spec)
    assert stored(shared_server.volume, 1, 2, run_task(spec, Attempt("main", 1, 2))[1].instance) == 1


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        (["job.result = {'a': decimal.Decimal(1)}"], "JSON has no Decimal; convert it"),
        (["job.result = []", "job.result.append(float('nan'))"], "Out of range float"),
        (["job.result = []", f"job.result.append('x' * {BYTES})"], "it takes 1,048,580 bytes"),
        (["job.result = {1: 5, '1': 7}"], "it has a key twice"),
        ([r"job.result = os.fsdecode(b'\xff')"], "it has a string with bytes that are not UTF-8"),
    ],
)
def test_a_value_that_cannot_be_handed_on_fails_the_step(run_task, statements, cause):
    result = run_task(doing(*statements))[0]
    assert (result.phase.value, f"job.result cannot be saved: {cause}" in result.message) == ("Failed", True)


def test_a_command_has_its_item_and_writes_its_value(run):
    script = """printf '\\357\\273\\277[\\r\\n "%s", %s]\\n' "$BATCHLINE_ITEM" "$BATCHLINE_ITEM_JSON" """
    runner = run({"command": ["sh", "-c", f"{script} >$BATCHLINE_RESULT"]}, item='"Köln $x"')
    assert (runner.outcome[0], stored(runner.volume)) == (DONE[0], ["Köln $x"] * 2)
    spoiled = run({"command": ["sh", "-c", "echo north >$BATCHLINE_RESULT"]}, attempt=(2, 1), since=2)
    assert spoiled.outcome == crash("Exception")
    assert spoiled.result.message.startswith("$BATCHLINE_RESULT cannot be used: it is not JSON (")


@pytest.mark.parametrize(("secret", "masked"), [("hunter2", '["[secret]"]'), ('hun"ter2', "")])
def test_a_value_with_a_secret_is_stored_with_a_masked_form(shared_server, run_task, secret, masked):
    env = {"PASSWORD": secret, "BATCHLINE_SECRET_0_PASSWORD": secret}
    task = run_task(doing("job.result = [os.environ['PASSWORD']]"), env=env)[1]
    (value,) = step_values.read(shared_server.volume, task.instance, ValueSource("main", 1, 1, 1))
    assert value == (json.dumps([secret]), masked)


def test_a_reader_gets_every_page_of_values_or_an_error_of_the_right_kind(shared_server, run_task):
    for number in range(3):
        run_task(doing(f"job.result = '{number}' * 600_000"), Attempt("p", 1, 1, number), partitions=3)
    run_task(doing("pass"), Attempt("unset", 1, 1))
    earlier = {"p": [1, 1, 0, 3], "unset": [1, 1, 1, None], "lost": [1, 1, 1, None], "bad": "failed"}
    spec = doing(
        "print([(each[0], len(each)) for each in job.result_of('p')])",
        "for name in 'unset', 'lost', 'bad', 'later':",
        "    try: job.result_of(name)",
        "    except Exception as error: print(type(error).__name__)",
    )
    lines = shared_server.joblog(run_task(spec, earlier=earlier)[1]).splitlines()
    assert [line.partition(" main | ")[2] for line in lines if " main | " in line] == [
        "[('0', 600000), ('1', 600000), ('2', 600000)]",
        *("LookupError", "DataError", "LookupError", "ValueError"),
    ]


def test_a_pools_next_attempt_has_neither_the_item_nor_the_value_of_the_last(shared_server):
    with PoolRunner(shared_server) as runner:
        first = runner.run(doing("job.result = job.item"), item='{"id":7}')
        second = runner.run(doing("assert job.result is None and not os.environ['BATCHLINE_ITEM']"))
    assert stored(shared_server.volume, instance=first.task.instance) == {"id": 7}
    assert second.result.phase.value == "Completed"
    with pytest.raises(step_values.NoValueError):
        stored(shared_server.volume, instance=second.task.instance)
