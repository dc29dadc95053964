import asyncio
import json
import time
from dataclasses import replace

from batchline.flow.results import Reason, completed, failed
from batchline.protocol import server_api
from batchline_operator.api.store_messages import Offers
from batchline_operator.server.dispatch import SILENT_SECONDS, Dispatcher
from batchline_operator.store.attempts import AttemptStore
from tests.support.store_server import KEY, task_for

TASK = task_for({"run": "app"})


def test_a_runner_that_falls_silent_is_reported_once_and_so_is_its_return(tmp_path):
    async def story():
        dispatcher = Dispatcher(AttemptStore(tmp_path, "default", ""))
        dispatcher.offer(TASK.instance, Offers({"pod": TASK}))
        await dispatcher.take("pod", "process", 0)
        for seconds in (0, SILENT_SECONDS, 2 * SILENT_SECONDS):
            await dispatcher.report_silent_runners(time.monotonic() + seconds)
        await dispatcher.run_on_attempt(TASK.key, "pod", lambda attempt: attempt.log(0, b""))
        return await dispatcher.changes_after(0, 0)

    told = [(each.stored.runner, "has not reached" in each.stored.trouble) for each in asyncio.run(story())]
    assert told == [("pod", False), ("pod", True), ("pod", False)]


def test_a_pools_runner_passes_from_job_to_job_and_the_operator_is_told_what_it_does(tmp_path):
    first, second = (replace(TASK, pool="p", instance=f"{name}-01234567") for name in "ab")
    dispatcher, told = Dispatcher(AttemptStore(tmp_path, "default", "")), []

    async def take():
        assignment = await dispatcher.take("pod", "process", 0, in_pool=True)
        told.append(dispatcher.pool_runners.to_json()["attempts"])
        return assignment

    async def finish(assignment, result):
        record = replace(assignment.record, ended=assignment.record.started, result=result)
        await dispatcher.finish(assignment.task.key, "pod", record)
        told.append(dispatcher.pool_runners.to_json()["attempts"])

    async def story():
        await take()
        dispatcher.offer(first.instance, Offers({"pod": first}))
        await finish(await take(), completed())
        dispatcher.offer(second.instance, Offers({"pod": second}))
        dispatcher.offer(first.instance, Offers())
        await finish(await take(), failed(Reason.OOM_KILLED, ""))

    asyncio.run(story())
    idle = {"pod": None}
    assert told == [idle, {"pod": first.key.to_json()}, idle, {"pod": second.key.to_json()}, {}]


def test_offers_that_are_ahead_of_a_status_count_only_once_that_is_stored(server):
    def ask(route, **body):
        body = {"instance": TASK.instance, **body}
        return json.loads(server.ask(f"operator/{route}", body, {server_api.KEY_HEADER: KEY})[1])

    later = {
        "kind": "BatchJob",
        "name": "job",
        "instance": TASK.instance,
        "work": "w",
        "status": {"ahead": "k"},
    }
    (server.volume / "state").touch()
    assert "saved" not in ask("offer", offers=Offers().to_json(), ahead=later)
    (server.volume / "state").unlink()
    assert ask("ahead")["saved"] is None
    assert ask("offer", offers=Offers().to_json(), ahead=later)["saved"]
    assert ask("ahead")["saved"] == later
    (server.volume / "state" / TASK.instance / "ahead.json").write_text("{")
    assert ask("ahead")["saved"] is None


def test_records_that_cannot_be_used_are_named_in_the_same_words_each_time(server):
    (server.volume / "state").mkdir()
    (server.volume / "state" / TASK.instance).touch()
    body = {"live": [], "attempts": [[TASK.key.to_json(), 1]]}
    (answer,) = {server.ask("operator/inspect", body, {server_api.KEY_HEADER: KEY}) for _ in range(2)}
    assert answer[0] == 500
    assert b"Not a directory" in answer[1]
    assert server.errors == ""
