"""`job.once`: set-up that a resume must not repeat."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, NoReturn

from batchline.flow.attempts import Attempt
from batchline.flow.results import Counts
from batchline.sdk.awaiting import Awaiter
from batchline.sdk.context import Context, as_json, internals_of
from batchline.sdk.errors import Stopped
from batchline.sdk.progress import Entry
from batchline.volume import checkpoint

POLL_SECONDS = 0.2


def run_once(job: Context, name: str, function: Callable[[], object]) -> Any:
    if not isinstance(name, str) or not callable(function):
        raise TypeError('once takes a name and a function that it will call: job.once("clear", clear)')
    progress = internals_of(job, "once").progress
    with progress.once_lock(name):
        call = progress.once.get(name)
        if call is None:
            before = dict(job.outputs)
            call = _call_in_one_partition(job, name, function) if job.partitions > 1 else _call(job, function)
            progress.save_once(name, call, dict(job.outputs.items() - before.items()))
        if "files" in call and call["files"][0] != job._partition and name not in progress.once_fetched:
            internals_of(job, "once").store.fetch_files(*call["files"])
            progress.once_fetched.add(name)
    # The loops that the function ran are not called again, and must not be taken for later ones.
    progress.loops_reached.update(dict.fromkeys(call.get("loops", ())))
    if "counts" in call:
        return Counts(**call["counts"])
    return as_json(call["result"]) if "result" in call else UnrememberedResult(name, call["unremembered"])


def _call(job: Context, function: Callable[[], object]) -> dict[str, Any]:
    stage = internals_of(job, "once")
    stage.store.check_fence()
    reached, stops_seen = stage.progress.loops_reached, stage.stops_seen
    reached_before = len(reached)
    with closing(Awaiter()) as awaiter:
        result = awaiter.call(function)
    if stage.stops_seen > stops_seen:  # It saw the stop, so it may have returned with work left.
        raise Stopped
    loops = list(itertools.islice(reversed(reached), len(reached) - reached_before))
    return {**_remembered(result), **({"loops": loops} if loops else {})}


def _remembered(result: object) -> dict[str, Any]:
    if isinstance(result, Counts):  # The function is a call of `process`.
        return {"counts": vars(result)}
    try:
        text = json.dumps(result, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return {"unremembered": f"a {type(result).__name__} that is not JSON"}
    if len(text) > checkpoint.BYTES:
        return {"unremembered": f"more than {checkpoint.BYTES:,} bytes"}
    return {"result": json.loads(text)}


def _call_in_one_partition(job: Context, name: str, function: Callable[[], object]) -> Entry:
    """Partitions take turns, each of which goes to the first that asks, until the function has returned."""
    stage, key, partition = internals_of(job, "once"), f"once returned: {name}", job._partition
    store, turn = stage.store, 0
    me = {"partition": partition, "execution": job.execution, "number": job.attempt}
    while (done := store.shared(key)) is None:
        owner = store.shared(f"once turn {turn}: {name}") or store.share(f"once turn {turn}: {name}", me)
        failed_key = f"once failed {turn}: {name}"
        if store.shared(failed_key) or (owner != me and not store.is_running(Attempt(job.step, **owner))):
            turn += 1
        elif owner != me:
            if job.stop_requested:
                raise Stopped
            time.sleep(POLL_SECONDS)
        elif store.shared(key) is None:  # The last owner may have finished since we looked.
            reads, start = stage.partition_reads, store.mark_files()
            try:
                call = _call(job, function)
            except BaseException:
                store.share(failed_key, me)
                raise
            # No partition will call the function again, so each must get the files that it changed.
            if (end := store.mark_files()) > start:
                call["files"] = [partition, start, end]
            store.share(key, {"call": call, "by": partition, "read_partition": stage.partition_reads > reads})
    if done["by"] != partition and done["read_partition"]:
        raise RuntimeError(
            f"job.once({name!r}) ran in partition {done['by']} for the whole step, but its function used "
            "job.partition or batchline.process. To run it in each partition, put job.partition in the name. "
            "For the whole step, leave those out, or give it a step of its own. Then restart with `from`."
        )
    returned: Entry = done["call"]
    return returned


class UnrememberedResult:
    """Stands for a result that could not be stored, such as a cursor. Using it raises."""

    def __init__(self, name: str, reason: str) -> None:
        self._message = (
            f"The function of job.once({name!r}) returned {reason}, so its result cannot be used. "
            "Return a small JSON value, under a new name if the function may run again."
        )

    def __repr__(self) -> str:
        return f"<{self._message}>"

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(self._message)

    __getattr__ = __getitem__ = __iter__ = __len__ = __bool__ = __str__ = __format__ = __eq__ = _refuse
