"""The console's cache, its words for errors and its tickets, with no browser."""

import asyncio
from dataclasses import replace

import pytest
from aiohttp import ClientOSError

from batchline_operator.console import resource_cache, troubles
from batchline_operator.console.access_control import TICKET_SECONDS, Tickets
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.kube.store_server.client import UnreachableError
from batchline_operator.remote.session import connect
from tests.support.decisions import new_job
from tests.support.stand_in_cluster import refusal


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def with_cache(console, monkeypatch):
    """Runs an async function with a cache that follows the stand-in cluster, and the cache's clock."""
    monkeypatch.setattr(resource_cache, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(resource_cache, "RETRY_SECONDS", 0.05)

    async def follow(test):
        async with asyncio.timeout(180), connect(str(console.kubeconfig), None, None, print) as session:
            cache = ResourceCache(session, "default", ["BatchJob"], clock := Clock())
            following = asyncio.create_task(cache.keep_current())
            await cache.wait_until_synced()
            await test(cache, clock)
            following.cancel()
            await asyncio.gather(following, return_exceptions=True)

    return lambda test: asyncio.run(follow(test))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_after_the_machine_has_slept_it_is_not_live_until_all_is_read_again(console, with_cache):
    async def test(cache, clock):
        lists = []
        console.cluster.intercept = lambda request: lists.append(request.query.get("limit"))
        clock.now += 3600
        assert cache.trouble == troubles.CATCHING_UP
        await until(lambda: not cache.trouble)
        assert set(lists) - {"1", None}

    with_cache(test)


def test_a_dropped_watch_is_trouble_without_waiting_for_a_check(console, with_cache):
    async def test(cache, _clock):
        console.cluster.put(new_job())
        await until(lambda: cache.resources)
        console.cluster.intercept = lambda request: None if "limit" in request.query else refusal(503, "busy")
        console.cluster.drop_watches()
        await until(lambda: cache.trouble == troubles.NO_ANSWER)
        console.cluster.intercept = lambda _: None
        await until(lambda: not cache.trouble)

    with_cache(test)


def test_a_network_that_only_falls_silent_is_noticed(console, with_cache, monkeypatch):
    async def test(cache, _clock):
        monkeypatch.setattr(resource_cache, "PATIENCE_SECONDS", 0.1)
        console.cluster.intercept = (asked := []).append
        await until(lambda: len(asked) > 2)  # The check that began with the usual patience is over.
        console.cluster.intercept = lambda _: asyncio.Event().wait()
        await until(lambda: cache.trouble)
        assert cache.trouble == troubles.NO_ANSWER

    with_cache(test)


def test_a_page_that_is_too_far_behind_is_sent_everything(console, with_cache, monkeypatch):
    async def test(cache, _clock):
        monkeypatch.setattr(resource_cache, "REMEMBERED_DELETIONS", 2)
        first = cache.version
        for number in range(5):
            console.cluster.put(job := replace(new_job(), uid=f"uid-{number}"))
            console.cluster.delete(job)
        await until(lambda: cache.version >= first + 10)
        assert cache.changed_since(first) is None
        assert cache.changed_since(cache.version - 1) == ["uid-4"]
        assert cache.changed_since(cache.version) == []

    with_cache(test)


def test_errors_are_told_without_the_network_librarys_words():
    cause = ClientOSError(104, "Connection reset by peer")
    away = UnreachableError(f"There is no answer from the store server in default: {cause}.")
    away.__cause__ = cause
    assert troubles.in_plain_words(cause) == "The cluster does not answer. Check your network or VPN."
    assert troubles.in_plain_words(away) == (
        "There is no answer from the store server in default. `batchline doctor` can tell more."
    )


def test_a_ticket_opens_its_own_address_once_and_not_for_long():
    tickets = Tickets(clock := Clock())
    used, late = tickets.issue("/api/file?path=a"), tickets.issue("/api/file")
    assert not tickets.redeem(used.replace("path=a", "path=b"))
    assert [tickets.redeem(used), tickets.redeem(used)] == [True, False]
    clock.now += TICKET_SECONDS
    assert not tickets.redeem(late)
