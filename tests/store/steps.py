"""Steps and requests that several of these tests use."""

from datetime import UTC, datetime

from batchline.flow.attempts import Record
from batchline.flow.results import Phase, Result
from batchline.protocol.task import Assignment
from batchline.volume.checkpoint import Checkpoint
from tests.support import app, printed, until
from tests.support.store_server import task_for

GATED = """
    import batchline, os, sys, time
    job = batchline.context()
    def main(args):
        start = job.checkpoint or 0
        print("from", start)
        for number in range(start + 1, int(args[1]) + 1):
            wait(args[0], number)
            print("committing", number)
            job.commit(number)
            print("committed", number)
        wait(args[0], "end")
    def wait(gates, name):
        while not os.path.exists(f"{gates}/{name}"):
            if job.stop_requested:
                raise batchline.Stopped
            time.sleep(0.02)
"""


class Gated:
    """A real step that makes each of its commits, and ends, when the test lets it."""

    def __init__(self, server, commits=2, **changes):
        self._server, self._gates = server, server.folder / f"gates.{len(list(server.folder.iterdir()))}"
        self._gates.mkdir()
        self.task = task_for(app(GATED, args=[str(self._gates), str(commits)]), **changes)
        self.runner = server.run(self.task)
        self.process = self.runner.process
        self.wait_for("from")

    def let(self, *gates):
        for gate in gates:
            (self._gates / str(gate)).touch()
        return self

    def wait_for(self, text):
        """Wait for text in the pod's own output, which does not depend on the server."""
        until(lambda: text in self.output, lambda: f"{text!r} in {self.output}", 60, 0.02)
        return self

    def wait_for_joblog(self, line):
        until(lambda: line in self.lines, f"{line!r} in the joblog", 60, 0.02)
        return self

    @property
    def output(self):
        return (self.runner.folder / "stdout").read_text()

    @property
    def lines(self):
        return printed(self._server.joblog(self.task))

    def result(self):
        """Wait for the runner to end, and return the result that the operator would record."""
        self.process.wait(120)
        return self.runner.observe().result


class Pod:
    """Makes a runner's requests, each just once."""

    def __init__(self, server, uid, task):
        self.task, self.client = task, server.client(uid)

    def call(self, route, body):
        return self.client.call(route, self.task.key, body, lambda _: False)

    def take(self, process="first"):
        assignment = self.call("take", {"process": process})["assignment"]
        return assignment and Assignment.from_json(assignment)

    def log(self, offset, text):
        self.call(f"log?offset={offset}", text.encode())

    def commit(self, number, value):
        self.call(f"commit?number={number}", Checkpoint(value).to_json())

    def finish(self, exit_status="COMPLETED"):
        now = datetime.now(UTC)
        self.call(
            "finish", Record(self.task.attempt, now, now, Result(Phase.COMPLETED, 0, exit_status)).to_json()
        )


def at_work(server, uid="pod", name="job", **changes):
    """A pod that has taken an attempt."""
    pod = Pod(server, uid, task_for({"run": "app"}, name, **changes))
    server.offer(uid, pod.task)
    pod.assignment = pod.take()
    assert pod.assignment
    return pod


def snapshot(volume):
    return {str(path): path.is_file() and path.read_bytes() for path in volume.rglob("*")}
