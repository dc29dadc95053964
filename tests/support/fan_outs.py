"""Jobs that fan out, and scripted runs whose attempts leave their records and values in a real store."""

import json
from dataclasses import replace

from batchline.flow.attempts import Record
from batchline.flow.results import Counts, Reason, completed, failed
from batchline.protocol.step_values import StepValue, encode, source_in
from batchline_operator.api.base import json_size
from batchline_operator.api.item_lists import ItemList
from batchline_operator.control.job.attempt_numbers import attempt_of
from batchline_operator.control.job.attempt_states import Ended
from batchline_operator.control.job.steps import active_work, with_pods
from batchline_operator.local.item_lists import LocalItemLists
from batchline_operator.store import step_values
from batchline_operator.store.attempts import AttemptStore
from tests.support import app
from tests.support.scripted_run import ScriptedRun, job, step

UNSET = object()
BRANCHES = """
    import batchline, os
    job = batchline.context()

    def find():
        job.result = job.parameters["branches"].split()

    def add_up(args):
        assert args == [f"<{job.item}>"] and os.environ["BATCHLINE_ITEM"] == job.item
        if job.item == job.parameters["broken"]:
            raise ValueError("no rates")
        job.result = {job.item: job.execution}

    def report():
        print(job.result_of("add-up"), job.result_of("find"))
"""


def branches(listed="north south west", broken="south", **spec):
    """A real job that fans out over a list which each execution makes anew. One partition is broken."""
    partitions = {"over": "find", "parallelism": 3}
    steps = [
        {"name": "find", "run": "app:find", "rerunIfCompleted": True},
        {"name": "add-up", "run": "app:add_up", "args": ["<$(item)>"], "partitions": partitions},
        {"name": "report", "run": "app:report"},
    ]
    parameters = {"branches": listed, "broken": broken}
    return {"steps": steps, "parameters": parameters, "source": app(BRANCHES)["source"], **spec}


class StoredRun(ScriptedRun):
    def __init__(self, spec, volume):
        self.volume, self.store = volume, AttemptStore(volume, "default", "")
        super().__init__(spec, look_up_list=lambda request: LocalItemLists(volume).look_up(request))

    def give(self, task, value=UNSET, result=None, masked=None):
        """End an attempt as a runner would, with this value and result."""
        task = self.task(task) if isinstance(task, str) else task
        assignment = self.store.begin(task, "pod", "process", self.now)
        stored = None if value is UNSET else StepValue(encode(value), masked)
        result = result or completed()
        if assignment.adopted:
            result, stored = assignment.adopted.result, assignment.adopted_value
        self.store.finish(task.key, "pod", Record(task.attempt, self.now, self.now, result), stored)
        return self.end(task, result)

    def read(self, reader, name):
        """What `job.result_of(name)` gives in the last attempt of `reader`."""
        task = self.task(reader) if isinstance(reader, str) else reader
        source = source_in(task.earlier, name)
        values = [json.loads(each.text) for each in step_values.read(self.volume, task.instance, source)]
        return values[0] if source.partitions is None else values


def largest_status(count):
    """The most bytes that a fan-out's status takes, with long items and every other partition failing twice.

    250 run at once, on pods and nodes with long names. The rest fail once, so that 250 wait to be retried.
    """
    items = ItemList(tuple(encode(f"{number:05} " + "é" * 47) for number in range(count)))
    fan_out = step("p", partitions={"over": "a", "parallelism": 250}, retry={"limit": 1})
    scripted, largest = ScriptedRun(job("a", fan_out), look_up_list=lambda _: items).end("a"), 0
    crash = replace(failed(Reason.EXCEPTION, "x" * 1000), checkpointed=True, items=Counts(*[1_000_000] * 5))
    while not scripted.status.result:
        for task in scripted.running:
            partition, node = task.attempt.partition, "ip-10-100-200-123.eu-central-1.compute.internal"
            result = crash if partition % 2 or task.attempt.number == 1 else completed()
            scripted.attempt_states["job"][task.attempt] = Ended(result, scripted.now, scripted.now, node)
        was_running, scripted.running = scripted.running, []
        status = (scripted.reconcile() if was_running else scripted.wait()).status
        pods = dict.fromkeys(work_in(status), "batchline-pool-month-end-close-1a2b3c4d")
        largest = max(largest, json_size(with_pods(status, pods).to_json()))
    assert (scripted.node("p").partitions.completed, scripted.node("p").partitions.failed) == (
        count // 2,
    ) * 2
    return largest


def work_in(status):
    return [attempt_of(each.name, work) for each in status.steps for work in active_work(each)]
