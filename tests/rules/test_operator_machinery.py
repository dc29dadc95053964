import asyncio
from dataclasses import replace

import kopf
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from kopf._cogs.clients import api, auth, watching

from batchline_operator.control.leader_election import Election, LeaseAction
from batchline_operator.kube import health
from batchline_operator.kube.cache import Caches, Key
from batchline_operator.kube.client import PODS, Client, NotLeadingError
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.watch import demote_retry
from batchline_operator.kube.work_queue import WorkQueue
from tests.support.decisions import new_job, pod_of


def passes(script):
    """Run a queue with four workers until the script, which gets each pass's number, raises StopIteration."""

    async def run():
        queue, done, log = WorkQueue(len, 4), asyncio.Event(), []

        async def handle(key):
            log.append("begin")
            await asyncio.sleep(0)
            try:
                return script(queue, log.count("begin"))
            except StopIteration:
                done.set()
            finally:
                await asyncio.sleep(0)
                log.append("end")

        workers = [asyncio.create_task(queue.work(handle)) for _ in range(4)]
        for _ in range(3):
            queue.add("key")
        await asyncio.wait_for(done.wait(), 30)
        for _ in range(20):
            await asyncio.sleep(0)
        assert not any(worker.done() for worker in workers)
        return log

    return asyncio.run(run())


def test_repeats_are_merged_and_a_key_has_one_pass_at_a_time():
    def script(queue, number):
        if number == 2:
            raise StopIteration
        queue.add("key")
        queue.add("key")

    assert passes(script) == ["begin", "end"] * 2


def test_a_failed_pass_is_retried_and_a_wake_up_is_kept():
    def script(_queue, number):
        if number == 3:
            return 0.01
        raise ConnectionError if number < 3 else StopIteration

    assert passes(script) == ["begin", "end"] * 4


def test_a_late_event_does_not_undo_a_newer_version():
    jobs, old = Caches().jobs, new_job()
    new = replace(old, version=10)
    assert jobs.put(new)
    assert not jobs.put(replace(old, version=9))
    jobs.remove(old)
    assert jobs.get_all(Key("BatchJob", "default", "job")) == [new]
    jobs.remove(new)
    assert not jobs.put(new)
    assert list(jobs) == []  # Nor does a late list bring back what is gone.


def test_a_group_whose_passes_hang_holds_up_no_other_and_fails_the_liveness_probe(monkeypatch):
    async def run():
        queue, begun, served = WorkQueue(lambda key: key[0], 2), [], asyncio.Event()

        async def handle(key):
            begun.append(key)
            served.set() if key == "b1" else await asyncio.Event().wait()

        for key in ("a1", "a2", "a3", "a4", "b1"):
            queue.add(key)
        async with asyncio.timeout(30):
            workers = [asyncio.create_task(queue.work(handle)) for _ in range(3)]
            await served.wait()
        assert begun == ["a1", "a2", "b1"]
        assert health.liveness_failure(queue, []) is None
        assert len(workers) == 3
        monkeypatch.setattr(health, "STUCK_SECONDS", 0)
        assert "a pass has been going" in health.liveness_failure(queue, [])

    asyncio.run(run())


def test_a_watch_that_misses_what_a_list_finds_fails_the_liveness_probe():
    queue = WorkQueue(len, 1)
    informers = Informers(Caches(), queue)
    informers.pods.watch_stale_since = -health.STALE_WATCH_SECONDS
    assert "pods" in health.liveness_failure(queue, informers.all)
    informers.pods.on_event({"metadata": {"namespace": "default"}, "spec": {}}, deleted=False)
    assert health.liveness_failure(queue, informers.all) is None


def test_a_pod_that_its_job_has_let_go_of_is_forgotten():
    pods, pod = Informers(Caches(), WorkQueue(len, 1)).pods, pod_of(new_job())
    pods.cache.put(pod)
    orphan = {"namespace": pod.namespace, "uid": pod.uid, "resourceVersion": str(pod.version + 1)}
    pods.on_event({"metadata": orphan | {"uid": "another"}, "spec": {}}, deleted=False)
    assert list(pods.cache) == [pod]
    pods.on_event({"metadata": orphan, "spec": {}}, deleted=False)
    assert list(pods.cache) == []


def test_a_leader_stops_trusting_its_lease_before_a_standby_may_take_it():
    leader, standby = Election("a"), Election("b")
    assert leader.next_action(None, "1", now=0) is LeaseAction.CLAIM
    leader.claimed(asked_at=0)
    # The standby has a clock of its own.
    moves = [standby.next_action("a", "2", now=1000 + seconds) for seconds in (0, 14, 15)]
    assert moves == [LeaseAction.WAIT, LeaseAction.WAIT, LeaseAction.CLAIM]
    assert [leader.leads(now) for now in (9, 10)] == [True, False]
    leader.claimed(asked_at=20)
    assert leader.next_action("b", "3", now=21) == LeaseAction.WAIT
    assert not leader.leads(21)


def test_a_replica_that_does_not_lead_sends_no_write():
    with pytest.raises(NotLeadingError):
        asyncio.run(Client(None, may_write=lambda: False).create(PODS, "default", {}))


@pytest.mark.parametrize(("code", "level"), [(429, "WARNING"), (503, "WARNING"), (403, "ERROR")])
def test_a_request_that_kopf_retries_is_an_error_unless_the_failure_is_transient(caplog, code, level):
    async def run():
        answers, settings = [code, 200], kopf.OperatorSettings()
        settings.networking.error_backoffs = [0]

        async def answer(_):
            return web.json_response({}, status=answers.pop(0))

        async with RawTestServer(answer) as server:
            context = auth.APIContext(kopf.ConnectionInfo(server=str(server.make_url(""))))
            await api.request("get", "/", settings=settings, context=context, logger=watching.logger)
            await context.close()

    caplog.handler.addFilter(demote_retry)
    try:
        asyncio.run(run())
    finally:
        caplog.handler.removeFilter(demote_retry)
    assert [record.levelname for record in caplog.records] == [level]
