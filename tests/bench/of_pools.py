"""Jobs in a pool whose runners are idle, beside Kubernetes' own Jobs.

Each time runs from the request that creates the work until the watch event that shows it done.
"""

import statistics
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from tests.bench.measuring import Line, faster, medians, show, within
from tests.bench.on_the_cluster import (
    ROUNDS,
    TRIVIAL,
    batch_jobs,
    plain_jobs,
    see_through,
    warm,
)
from tests.support import app
from tests.support.cluster import JOBS
from tests.support.cluster_pools import pandas_image
from tests.support.cluster_writes import writes_so_far, writes_when_quiet

POOLED = TRIVIAL | {"pool": "bench"}
SETTINGS = {"pool": "bench", "source": TRIVIAL["source"]}
PARTITIONS = "1,000 trivial partitions in a pool, 10 at a time"


@contextmanager
def warm_pool(cluster, runners):
    with warm(cluster) as ns:
        ns.start_pool("bench", runners)
        writes_when_quiet(cluster)
        yield ns


class Side:
    """One side of a comparison. Each round waits for the writes that come late, and counts them too."""

    def __init__(self, cluster, work, jobs=1):
        self.cluster, self.work, self.jobs, self.writes = cluster, work, jobs, []

    def __call__(self):
        before = writes_so_far(self.cluster)
        seconds = self.work()
        self.writes.append((writes_when_quiet(self.cluster) - before) / self.jobs)
        return seconds

    def with_writes(self, line):
        return replace(line, figure=f"{line.figure}, {statistics.median(self.writes):.1f} API writes a job")


def compared(name, rounds, ours, baseline, target):
    return ours.with_writes(faster(name, *medians(rounds, ours, Side(ours.cluster, baseline)), target))


def ten_jobs_in_a_row(ns):
    return sum(plain_jobs(ns) for _ in range(10))


def pool_job(cluster):
    with warm_pool(cluster, 2) as ns:
        ours = Side(cluster, lambda: batch_jobs(ns, POOLED))
        yield compared("One trivial job in a pool", 7, ours, lambda: plain_jobs(ns), 8)


def pool_steps(cluster):
    spec = SETTINGS | {"steps": [{"name": f"s{n}", "run": "app"} for n in range(10)]}
    with warm_pool(cluster, 2) as ns:
        ours = Side(cluster, lambda: batch_jobs(ns, spec))
        yield compared("Ten trivial steps in a pool", ROUNDS, ours, lambda: ten_jobs_in_a_row(ns), 30)


def pool_chain(cluster):
    spec = {"defaults": SETTINGS, "jobs": [{"name": f"j{n}", "job": {"run": "app"}} for n in range(10)]}
    with warm_pool(cluster, 2) as ns:
        ours = Side(cluster, lambda: see_through(ns, JOBS, "BatchChain", "Ready", [spec]), jobs=10)
        yield compared("A chain of ten jobs in a pool", ROUNDS, ours, lambda: ten_jobs_in_a_row(ns), 10)


def pool_hundred_jobs(cluster):
    def baseline():
        """In a namespace of its own, so that its hundred pods are gone before the next round."""
        with warm(cluster) as other:
            return plain_jobs(other, 100)

    with warm_pool(cluster, 8) as ns:
        ours = Side(cluster, lambda: batch_jobs(ns, *[POOLED] * 100), jobs=100)
        yield compared("100 jobs at once, in a pool of 8 runners", ROUNDS, ours, baseline, 3)


@cache
def thousand_partitions(cluster):
    step = {"name": "part", "run": "app", "partitions": {"count": 1000, "parallelism": 10}}
    with warm_pool(cluster, 10) as ns:
        ours = Side(cluster, lambda: batch_jobs(ns, SETTINGS | {"steps": [step]}))
        return ours, *medians(ROUNDS, ours)


def pool_partitions(cluster):
    """With no baseline, which takes a quarter of an hour. `pool_indexed_job` has that."""
    ours, seconds = thousand_partitions(cluster)
    yield ours.with_writes(Line(PARTITIONS, show(seconds), "", "", "", True))


def pool_indexed_job(cluster):
    ours, seconds = thousand_partitions(cluster)
    with warm(cluster) as ns:
        theirs = plain_jobs(ns, completions=1000, parallelism=10, completionMode="Indexed")
        yield ours.with_writes(faster(f"{PARTITIONS}, beside an Indexed Job", seconds, theirs, 25))


def pool_pandas(cluster):
    image = pandas_image(cluster)
    spec = app("import pandas\ndef main(): pass", pool="pandas")
    with warm_pool(cluster, 2) as ns:
        ns.start_pool("pandas", 2, image=image, preload=["pandas"])
        writes_when_quiet(cluster)
        ours = Side(cluster, lambda: batch_jobs(ns, spec))
        times = medians(9, ours, Side(cluster, lambda: batch_jobs(ns, POOLED)))
    yield ours.with_writes(within("A job that imports a preloaded pandas, beside a trivial one", *times, 1.3))


def pool_idle(cluster):
    with warm_pool(cluster, 2) as ns:
        batch_jobs(ns, POOLED)
        before = writes_when_quiet(cluster)
        time.sleep(330)  # The thing measured: past one full list, and past idleSeconds.
        writes = writes_so_far(cluster) - before
    yield Line("API writes in 5.5 minutes of an idle pool", str(writes), "", "", "none", writes == 0)


BENCHMARKS = {
    each.__name__: each
    for each in (
        pool_job,
        pool_steps,
        pool_hundred_jobs,
        pool_chain,
        pool_partitions,
        pool_indexed_job,
        pool_pandas,
        pool_idle,
    )
}
