import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import batchline
from batchline import process

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")


@pytest.fixture(autouse=True)
def job():
    with batchline.stand_in() as job:
        yield job


class Service:
    def __init__(self):
        self.sent, self.loops = [], set()

    async def __call__(self, items):
        await asyncio.sleep(0)
        self.loops.add(asyncio.get_running_loop())
        self.sent.extend(items)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda send: send,
        lambda send: send.__call__,
        partial,
        lambda send: lambda items: send(items),
        lambda send: lambda items: [send([item]) for item in items],
    ],
)
def test_an_async_writer_is_awaited_on_one_event_loop(wrap):
    service = Service()
    process(range(5), None, wrap(service), size=2)
    assert (service.sent, len(service.loops)) == ([0, 1, 2, 3, 4], 1)


def test_a_writers_async_methods_are_awaited_and_their_errors_skipped():
    class Outbox(batchline.Writer):
        async def open(self, state):
            self.held, self.sent = [], []

        async def write(self, items):
            self.held.extend(6 // item for item in items)

        async def rollback(self):
            self.held = []

        async def commit(self, progress):
            self.held, self.sent = [], self.sent + self.held

        async def close(self):
            self.sent.append("closed")

    process([1, 0, 2], None, outbox := Outbox(), skip=ZeroDivisionError)
    assert outbox.sent == [6, 3, "closed"]


def test_an_async_processor_is_awaited():
    async def divide(total, item):
        return total // item

    written = []
    process([1, 0, 2], partial(divide, 6), written.extend, skip=ZeroDivisionError)
    assert written == [6, 3]


def test_the_error_in_a_future_that_a_writer_returns_is_raised():
    with ThreadPoolExecutor() as pool, pytest.raises(ZeroDivisionError):
        process([0], None, lambda items: pool.submit(divmod, 1, *items))


class Yielding(batchline.Writer):
    def write(self, items):
        yield from items


async def yielding_async(items):
    yield items


@pytest.mark.parametrize(
    "writer",
    [
        lambda items: (yield),
        lambda items: (print(item) for item in items),
        lambda items: map(print, items),
        lambda items: yielding_async(items),
        Yielding(),
    ],
)
def test_a_writer_that_nothing_would_run_is_refused_whatever_is_skipped(writer):
    with pytest.raises(TypeError, match=r"would (not )?run"):
        process([1], None, writer, skip=Exception)


@pytest.mark.parametrize("processor", [lambda item: Service()([item]), lambda item: (n for n in [item])])
@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("to_file", [True, False])
def test_a_processors_result_that_nothing_ran_is_refused_whatever_is_skipped(job, processor, size, to_file):
    writer = batchline.JsonLinesWriter(job.work_dir / "out") if to_file else len
    with pytest.raises(TypeError, match="The processor returned the"):
        process([1, 2], processor, writer, size=size, skip=Exception)
    gc.collect()  # Or Python would warn of the coroutines during some later test.


def test_a_writer_may_run_the_processors_coroutines_itself():
    async def together(coroutines):
        await asyncio.gather(*coroutines)

    service = Service()
    process(range(3), lambda item: service([item]), lambda items: asyncio.run(together(items)))
    assert service.sent == [0, 1, 2]


def test_within_a_running_event_loop_the_error_advises_a_thread():
    async def main():
        with batchline.stand_in(), pytest.raises(TypeError, match=r"asyncio\.to_thread"):
            process([1], None, service, skip=Exception)
        await asyncio.to_thread(process, [2], None, service)

    service = Service()
    asyncio.run(main())
    assert service.sent == [2]


def test_once_awaits_a_coroutine_and_refuses_a_generator(job):
    service = Service()
    with pytest.raises(TypeError, match="nothing would run"):
        job.once("send", lambda: (yield))
    for _ in range(2):
        job.once("send", lambda: service([1]))
    assert service.sent == [1]


def test_a_chunk_is_not_committed_while_the_writers_task_is_running():
    async def send():
        await asyncio.Event().wait()

    async def start(items):
        tasks.append(asyncio.create_task(send()))
        if items == [1]:
            tasks[-1].cancel()

    tasks = []
    process([1], None, start)
    with pytest.raises(TypeError, match="send running as a task"):
        process([2], None, start, skip=Exception)


def test_an_async_generator_is_refused_as_a_reader():
    with pytest.raises(TypeError, match="collect its items"):
        process(yielding_async([1]), None, len)
