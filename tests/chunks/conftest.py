import json
from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest

from batchline.flow.attempts import Attempt
from batchline.protocol import variables
from batchline.protocol.file_transfer import WritableFolders
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Assignment
from batchline.runner.attempt_client import AttemptClient, Clients
from batchline.runner.progress_client import ServerProgressStore
from batchline.runner.store_client import StoreClient
from batchline.runner.work_files import WorkFiles
from batchline.sdk.context import Context
from batchline.sdk.current import install
from batchline_operator.control.job.execution import ExecutionOptions, advance
from batchline_operator.local.runner_process import remove_copy
from batchline_operator.local.store_server import LocalServer
from tests.support.chunks import Crash
from tests.support.decisions import START, new_job

JOB = new_job()
TASK = replace(
    advance(JOB, JOB.spec, {}, START, ExecutionOptions()).due[0], instance="job-1", work="job-1", joblog="log"
)


@pytest.fixture
def mode():
    """How `work_dir` reaches an attempt.

    Shared is as in `batchline run`. With Copied or Mounted, each attempt has a new pod, whose own files are
    lost in a Crash.
    """
    return "Shared"


@pytest.fixture
def attempt(tmp_path, tmp_path_factory, monkeypatch, mode):
    """A context manager that runs its block as the step's next attempt, against a real store server.

    This process acts as the runner too.
    """
    monkeypatch.chdir(tmp_path)
    numbers, pods = iter(range(1, 10_000)), tmp_path_factory.mktemp("pods")
    work_dir_mode = "Copied" if mode == "Copied" else "Shared"

    @contextmanager
    def attempt(partition=None, partitions=None):
        number = Attempt("main", 1, next(numbers), partition)
        task = replace(TASK, attempt=number, partitions=partitions, work_dir_mode=work_dir_mode)
        paths = RunnerPaths(pods / str(number.number)) if mode == "Shared" else RunnerPaths(pods / "pod")
        pod = str(number.number)
        remove_copy(paths.root)
        paths.scratch.mkdir(parents=True)
        paths.token.parent.mkdir()
        paths.token.write_text(server.token(pod))
        paths.server.write_text(server.address)
        paths.volume.symlink_to(tmp_path) if mode == "Shared" else paths.volume.mkdir()
        for folder in (
            WritableFolders.of(task)[:2] if mode == "Mounted" else ()
        ):  # As a pod has them with Shared.
            (paths.volume / folder).parent.mkdir(parents=True)
            (paths.volume / folder).symlink_to(tmp_path / folder)
        server.offer(pod, task)
        with closing(StoreClient(paths)) as client:
            taken = client.call("take", None, {"process": pod}, lambda _: False)
            assignment, files = Assignment.from_json(taken["assignment"]), WorkFiles(paths, client)
            assert files.fetch(task, lambda _: False, lambda: False) is None
            clients, signals = Clients(client, client), SimpleNamespace(terminated=False)
            with closing(AttemptClient(assignment, paths, clients, files, signals)) as session:
                supervisor = SimpleNamespace(
                    tell=lambda *_: None,
                    post=lambda *_: False,
                    ask=lambda request: session.answer(*json.loads(json.dumps(request))),
                )
                job = Context(
                    variables.for_task(task, paths), ServerProgressStore(assignment, paths, supervisor)
                )
                previous, crashes = install(job), Crash.count
                try:
                    yield SimpleNamespace(job=job, stop=paths.stop_flag.touch)
                finally:
                    install(previous)
                    if Crash.count == crashes:
                        session.publish_at_the_end(lambda _: False)

    with LocalServer(tmp_path, "default") as server:
        yield attempt
