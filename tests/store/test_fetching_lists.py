"""The operator fetches a step's list from a real server, once."""

import asyncio
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from batchline.protocol import server_api
from batchline_operator.control.job.decide import Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.kube.job.item_lists import ItemLists
from batchline_operator.kube.store_server.client import ServerError
from tests.support import app
from tests.support.decisions import SETTINGS, START, new_job
from tests.support.scripted_run import ScriptedRun, job, step
from tests.support.store_server import KEY


class Operator:
    def __init__(self, server):
        self.server, self.requests = server, 0
        self._lists = ItemLists(self, SimpleNamespace(view=lambda *_: StoreView()))

    async def post(self, _namespace, route, body):
        self.requests += 1
        code, answer = self.server.ask(f"operator/{route}", body, {server_api.KEY_HEADER: KEY})
        if code != 200:
            raise ServerError(f"The store server says: {answer.decode()}", code)
        return json.loads(answer)

    def decide(self, run):
        decision = asyncio.run(
            self._lists.decide_with_lists(
                Observation(run, run.spec), lambda each: decide(each, SETTINGS, START)
            )
        )
        return replace(run, status=decision.status)


def items_of(run):
    return [each.item for each in run.status.steps[-1].partitions.active]


def test_each_leader_asks_once_and_an_empty_list_holds_nothing_up(server):
    spec = job(step("none", partitions={"values": []}), step("p", partitions={"values": ["north", "é"]}))
    first, second = Operator(server), Operator(server)
    started = first.decide(first.decide(new_job(spec)))
    assert (items_of(started), first.requests) == (["north", "é"], 2)
    assert (items_of(second.decide(second.decide(started))), second.requests) == (["north", "é"], 1)


@pytest.mark.parametrize(("value", "shown"), [("[7]", "7"), ("7", "is a number, not a list")])
def test_a_list_from_a_real_step(server, value, shown):
    source = app(f"import batchline\ndef main(): batchline.context().result = {value}")["source"]
    scripted = ScriptedRun(job("a", step("p", partitions={"over": "a"}), source=source))
    server.run(scripted.task("a")).process.wait(120)
    decided = Operator(server).decide(scripted.end("a").state.root)
    assert shown in (decided.status.message if decided.status.result else items_of(decided))


def test_a_volume_that_cannot_keep_the_list_is_named(server):
    (server.volume / "state").touch()
    status = Operator(server).decide(new_job(job(step("p", partitions={"values": ["north"]})))).status
    assert (
        "waits for its list. The store server says: the volume cannot be used (Not a directory)"
        in status.message
    )
