"""A fan-out over 10,000 items: the size of its status, and the cost of reading its results."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import completed
from batchline.volume import layout
from batchline_operator.store import records
from batchline_operator.store.repository import record_name
from tests.bench.measuring import Line, show
from tests.support import app, printed
from tests.support.fan_outs import largest_status
from tests.support.store_server import StoreServer, task_for

ITEMS = 10_000
READER = """
    import batchline, resource, time
    def main():
        before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
        results = batchline.context().result_of("p")
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(sum(map(len, results)), grown * 1024, time.perf_counter() - began)
"""


def fan_out_status(_cluster):
    size = largest_status(ITEMS)
    work = "The largest status of a fan-out over 10,000 long items, half of which fail"
    yield Line(work, f"{size / 1000:.0f} KB", "", "", "under 256 KB", size < 256_000)


def fan_out_results(_cluster):
    task, now = task_for(app(READER), earlier={"p": [1, 1, 0, ITEMS]}), datetime.now(UTC)
    with tempfile.TemporaryDirectory() as folder, StoreServer(Path(folder), forked=False) as server:
        for number in range(ITEMS):
            path = server.volume / layout.step_folder(task.instance, "p", number) / record_name((1, 1))
            path.parent.mkdir(parents=True)
            record = Record(Attempt("p", 1, 1, number), now, now, completed()).to_json()
            value = {"text": f'"{number:010000}"', "masked": None}
            path.write_bytes(records.encode(record | {"value": value}))
        before = server.peak_bytes
        server.run(task).process.wait(600)
        size, grown, seconds = map(float, printed(server.joblog(task))[0].split())
        server_grown = server.peak_bytes - before
    figure = f"{grown / 1e6:.0f} MB in the step, {server_grown / 1e6:.0f} MB in the server, {show(seconds)}"
    work, ratio = "Memory to read 10,000 results of 10 KB", (grown + server_grown) / size
    yield Line(work, figure, f"{size / 1e6:.0f} MB of data", f"{ratio:.2f} times", "within 1.5", ratio <= 1.5)


BENCHMARKS = {each.__name__: each for each in (fan_out_status, fan_out_results)}
