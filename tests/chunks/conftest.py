import os
from contextlib import contextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.protocol import variables
from batchline.runner.keeper import VolumeKeeper, repository_of
from batchline.sdk.context import Context
from batchline.sdk.current import install


@pytest.fixture
def attempt(tmp_path, monkeypatch):
    """Each `with attempt():` is the step's next attempt, on a real store."""
    monkeypatch.chdir(tmp_path)
    numbers = iter(range(1, 10_000))

    @contextmanager
    def attempt(partition=None, partitions=None):
        task = SimpleNamespace(
            job="job", application="job", instance="job-1", joblog="log", work="job-1", since=1, parameters={}
        )
        task.attempt, task.partitions = Attempt("main", 1, next(numbers), partition), partitions
        site = SimpleNamespace(
            volume=tmp_path, source="", outputs="o", stop_flag=tmp_path / f"stop{task.attempt.number}"
        )
        repository = repository_of(task, site)
        repository.begin(Record(task.attempt, datetime.now(UTC)))
        repository.take_over()
        job = Context(
            variables.describe(task, site), VolumeKeeper(task, site, SimpleNamespace(tell=lambda *_: None))
        )
        os.makedirs(job.print_dir, exist_ok=True)
        previous = install(job)
        try:
            yield SimpleNamespace(job=job, stop=site.stop_flag.touch)
        finally:
            install(previous)

    return attempt
