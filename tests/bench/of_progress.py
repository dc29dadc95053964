"""What `job.progress` costs a loop."""

import batchline
from tests.bench.measuring import medians, timed, within

CALLS = 1_000_000


def progress(_cluster):
    def loop(call):
        return timed(lambda: [call(done, CALLS) for done in range(CALLS)])

    with batchline.stand_in() as job:
        ours, theirs = medians(3, loop(job.progress), loop(lambda done, total: f"{done} of {total}"))
    yield within("A million calls of `job.progress`, against formatting a line for each", ours, theirs, 5)


BENCHMARKS = {"progress": progress}
