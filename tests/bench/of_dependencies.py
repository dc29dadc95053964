"""Graphs and waits on a real cluster."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

from tests.bench.measuring import Line, medians, within
from tests.bench.on_the_cluster import ROUNDS, TRIVIAL, alone, see_through, warm
from tests.support import app, printed, until
from tests.support.cluster import JOBS
from tests.support.cluster_writes import writes_so_far

CLOCK = app("import time\ndef main(): print(time.time())")
WAITERS = 1000


def graph(cluster):
    """Each job but the first ten comes after one to three earlier ones, drawn evenly."""
    dice, names = random.Random(0), [f"j{number}" for number in range(100)]
    after = [dice.sample(names[:index], dice.randint(1, 3)) if index >= 10 else [] for index in range(100)]

    def run(lists, ns):
        jobs = [
            {"name": n, "after": each, "job": {"run": "app"}} for n, each in zip(names, lists, strict=True)
        ]
        spec = {"parallelism": 10, "defaults": {"source": TRIVIAL["source"]}, "jobs": jobs}
        see_through(ns, JOBS, "BatchChain", "Ready", [spec])

    ours, theirs = medians(ROUNDS, *(alone(cluster, partial(run, each)) for each in (after, [[]] * 100)))
    yield within("A chain of 100 jobs in a random graph, ten at a time", ours, theirs, 1.3)


def handover(cluster):
    """From one job's last line to the next job's first, by their own clocks."""
    days = count(1)

    def clock_of(job):
        return float(printed(ns.joblog(ns.status(job)))[-1])

    def in_a_chain():
        name = f"pair{next(days)}"
        ns.chains.run(name, {"jobs": [{"name": "a", "job": CLOCK}, {"name": "b", "job": CLOCK}]})
        return clock_of(f"{name}-b") - clock_of(f"{name}-a")

    def by_a_wait():
        number = next(days)
        name, day = f"waiter{number}", f"2026-01-{number:02}"
        wait = {"name": "a", "wait": {"schedule": "first", "date": day}}
        ns.chains.submit(name, {"jobs": [wait, {"name": "b", "job": CLOCK}]})
        ns.chains.running(name)
        ns.batchline("submit", "--from=first", f"--param=scheduledDate={day}")
        ns.chains.finished(name)
        (awaited,) = ns.items("batchjobs", f"?labelSelector=batchline.dev/date={day}")
        return clock_of(f"{name}-b") - clock_of(awaited["metadata"]["name"])

    with warm(cluster) as ns:
        ns.schedules.submit("first", {"job": CLOCK, "historyLimits": {"completed": 100}})
        ours, theirs = medians(9, by_a_wait, in_a_chain)
    yield within("From an awaited run's end to its waiter's next job", ours, theirs, 1.1)


def waiting(cluster):
    """Half wait for a schedule, and half for a time."""
    until_time = time.strftime("%H:%M", time.gmtime(time.time() + 12 * 3600))
    waits = [{"schedule": "first", "date": "2026-01-01"}, {"until": until_time}]

    def submit(number):
        steps = [{"name": "wait", "wait": waits[number % 2]}, {"name": "work", "run": "app"}]
        ns.submit(f"waiter{number}", {"steps": steps, "source": TRIVIAL["source"]})

    def all_wait():
        jobs = [job for job in ns.items("batchjobs") if job["status"].get("reason") == "Awaiting"]
        return (
            sum("batchline.dev/instance" in job["metadata"].get("annotations", {}) for job in jobs) == WAITERS
        )

    with warm(cluster) as ns:
        ns.schedules.submit("first", {"job": TRIVIAL})
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(submit, range(WAITERS)))
        until(all_wait, "all to wait", 1800, pause=30)
        before = writes_so_far(cluster)
        time.sleep(330)  # The thing measured: past one full list.
        writes = writes_so_far(cluster) - before
        pods = len(ns.items("pods", "?labelSelector=batchline.dev/job,batchline.dev/job!=warm"))
    figure = f"{pods} pods, {writes} writes"
    yield Line("1,000 waiting runs, for 5.5 minutes", figure, "", "", "none", pods == writes == 0)


BENCHMARKS = {each.__name__: each for each in (graph, handover, waiting)}
