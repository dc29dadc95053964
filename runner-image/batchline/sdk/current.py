"""Holds the context that `batchline.context()` returns, and makes stand-ins for tests."""

from __future__ import annotations

import atexit
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from batchline.protocol import variables
from batchline.sdk import growing_files
from batchline.sdk.context import Context, as_json, run_listeners
from batchline.sdk.progress_store import MemoryProgressStore
from batchline.volume.checkpoint import Checkpoint

_current: Context | None = None


def context() -> Context:
    """Return the running step's `Context`.

    Outside a job, as in a unit test, this returns a working stand-in with temporary folders.
    """
    global _current
    if _current is None:
        _current = (
            Context(os.environ, None) if variables.INSTANCE in os.environ else _stand_in({}, None, None)
        )
    return _current


def install(job: Context | None) -> Context | None:
    """Make `job` the context that `context()` returns. Returns the previous one."""
    global _current
    previous, _current = _current, job
    growing_files.send_events_to(job._internals.progress.files if job and job._internals else None)
    return previous


@contextmanager
def stand_in(
    *,
    parameters: Mapping[str, str] | None = None,
    checkpoint: object = None,
    partition: int | None = None,
    partitions: int = 1,
    stop_requested: bool = False,
) -> Iterator[Context]:
    """Run a `with` block under a fresh `Context`, to test a step's code without a job.

    The context has temporary folders, and holds its checkpoint in memory. Its `after_step` listeners run when
    the block ends.

    Args:
        parameters: The job's parameters.
        checkpoint: A value to start from, as if an earlier attempt had committed it.
        partition: The partition's number, from 0, to test a partitioned step.
        partitions: How many partitions that step has. It is used only with `partition`.
        stop_requested: Whether the step has already been asked to stop.
    """
    job = _stand_in(parameters or {}, checkpoint, None if partition is None else (partition, partitions))
    if stop_requested:
        job._stop_flag.touch()
    previous, error = install(job), None
    try:
        yield job
    except BaseException as raised:
        error = raised
        raise
    finally:
        errors = run_listeners(job, 1 if error else 0, error)
        install(previous)
    if errors:
        raise errors[0]


def _stand_in(parameters: Mapping[str, str], checkpoint: object, share: tuple[int, int] | None) -> Context:
    # These are slow to import, and a real step never comes here.
    import shutil
    import tempfile

    folder = Path(tempfile.mkdtemp(prefix="batchline-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name in ("work", "print"):
        (folder / name).mkdir()
    partition, partitions = share or (0, 1)
    facts = {
        variables.JOB: "stand-in",
        variables.APPLICATION: "stand-in",
        variables.INSTANCE: folder.name,
        variables.STEP: "main",
        variables.EXECUTION: "1",
        variables.ATTEMPT: "1",
        variables.PARTITION: str(partition),
        variables.PARTITIONS: str(partitions),
        variables.PARAMETERS: json.dumps(dict(parameters)),
        variables.WORK_DIR: str(folder / "work"),
        variables.PRINT_DIR: str(folder / "print"),
        variables.OUTPUTS: "" if share else str(folder / "outputs"),
        variables.STOP_FILE: str(folder / "stop"),
    }
    return Context(
        facts, MemoryProgressStore(folder, None if checkpoint is None else Checkpoint(as_json(checkpoint)))
    )
