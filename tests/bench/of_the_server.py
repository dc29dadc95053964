"""The store server under many runners at once. They are threads that use the runner's own client."""

import multiprocessing
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPException
from itertools import count
from pathlib import Path

from batchline.protocol import server_api
from batchline.protocol.runner_paths import RunnerPaths
from batchline.runner.store_client import StoreClient, StoreError
from batchline.volume.checkpoint import Checkpoint
from tests.bench.measuring import Line, show
from tests.support.store_server import StoreServer, task_for

RUNNERS = 200
SECONDS = 10
LIMIT_MIB = 200
FLOODING_CONNECTIONS = 32
STALL_SECONDS = 0.25
FULL_PIECE = (b"x" * 63 + b"\n") * (server_api.LOG_BYTES // 64)


@contextmanager
def own_server():
    """Not a fork of this process, whose memory would count as the server's."""
    with tempfile.TemporaryDirectory() as folder, StoreServer(Path(folder), forked=False) as server:
        yield server


def patient(seconds):
    return seconds < 120


def begin(server, name):
    """The key of a begun attempt, and the site of its runner."""
    task, paths = task_for({"run": "app"}, name), server.paths_for(name)
    server.offer(name, task)
    with closing(StoreClient(paths)) as client:
        assert client.call("take", None, {"process": name}, patient)["assignment"]
    return task.key, paths


def log(key, paths, goes_on):
    """As fast as it can, in the largest pieces. Returns how many bytes it stored."""
    with closing(StoreClient(paths)) as client:
        offset = 0
        while not offset or goes_on():
            client.call(f"log?offset={offset}", key, FULL_PIECE, patient)
            offset += len(FULL_PIECE)
    return offset


def commit(key, paths, goes_on, numbers):
    """Returns how long each commit took."""
    times = []
    with closing(StoreClient(paths)) as client:
        while not times or goes_on():
            began = time.perf_counter()
            client.call(f"commit?number={next(numbers)}", key, Checkpoint("x" * 500).to_json(), patient)
            times.append(time.perf_counter() - began)
    return times


def for_seconds(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def server_memory(_cluster):
    with own_server() as server, ThreadPoolExecutor(2 * RUNNERS) as threads:
        runners, idle = [begin(server, f"job{n}") for n in range(RUNNERS)], server.peak_bytes
        goes_on = for_seconds(SECONDS)
        logs = [threads.submit(log, *runner, goes_on) for runner in runners]
        commits = [threads.submit(commit, *runner, goes_on, count(1)) for runner in runners]
        logged, committed = sum(each.result() for each in logs), sum(len(each.result()) for each in commits)
        assert sum(part.stat().st_size for part in server.volume.rglob("part.*.log")) == logged
        peak = server.peak_bytes
    yield Line(
        f"The server's memory: {RUNNERS} runners log {logged >> 20:,} MiB and commit {committed:,} times",
        f"{peak >> 20} MiB",
        f"{idle >> 20} MiB idle",
        f"{peak / idle:.2f} times",
        f"under {LIMIT_MIB} MiB",
        peak < LIMIT_MIB << 20,
    )


def flood(key, root, begun):
    """One pod's worst: many connections, and no pause after a refusal. It ends by being killed."""

    stored = 0

    def keep_sending():
        nonlocal stored
        client = StoreClient(RunnerPaths(root))
        while True:
            end = stored + len(FULL_PIECE)
            try:
                client.open(f"log?offset={end - len(FULL_PIECE)}", key, FULL_PIECE).read()
            except (StoreError, OSError, HTTPException):
                client.close()
            else:
                stored = max(stored, end)
                begun.set()

    for _ in range(FLOODING_CONNECTIONS):
        threading.Thread(target=keep_sending).start()
    threading.Event().wait()


def server_flood(_cluster):
    context, numbers = multiprocessing.get_context("spawn"), count(1)
    with own_server() as server:
        quiet, (key, paths), begun = begin(server, "quiet"), begin(server, "loud"), context.Event()
        alone = commit(*quiet, for_seconds(SECONDS / 5), numbers)
        flooder = context.Process(target=flood, args=(key, paths.root, begun), daemon=True)
        flooder.start()
        try:
            assert begun.wait(120)
            beside = commit(*quiet, for_seconds(SECONDS / 2), numbers)
        finally:
            flooder.kill()
            flooder.join()
    ours, theirs = (statistics.quantiles(times, n=100, method="inclusive")[-1] for times in (beside, alone))
    yield Line(
        "A commit while another runner floods the server, 99th percentile",
        show(ours),
        show(theirs),
        f"{ours / theirs:.2f} times",
        f"under {show(STALL_SECONDS)}",
        ours < STALL_SECONDS,
    )


BENCHMARKS = {each.__name__: each for each in (server_memory, server_flood)}
