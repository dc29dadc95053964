import asyncio
import time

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


def test_records_that_cannot_be_used_are_named_in_the_same_words_each_time(server):
    (server.volume / "state").mkdir()
    (server.volume / "state" / TASK.instance).touch()
    body = {"live": [], "attempts": [[TASK.key.to_json(), 1]]}
    (answer,) = {server.ask("operator/inspect", body, {server_api.KEY_HEADER: KEY}) for _ in range(2)}
    assert answer[0] == 500
    assert b"Not a directory" in answer[1]
    assert server.errors == ""
