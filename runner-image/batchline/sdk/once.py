"""Implements `job.once`, for set-up that a resume must not repeat."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any, NoReturn

from batchline.flow.attempts import Attempt
from batchline.sdk.awaiting import Awaiter
from batchline.sdk.context import Context, as_json, internals_of
from batchline.sdk.counts import Counts, restored_counts, saved_totals
from batchline.sdk.errors import Stopped
from batchline.sdk.progress import SavedCall
from batchline.volume import checkpoint

POLL_SECONDS = 0.2


def run_once(job: Context, name: str, function: Callable[[], object]) -> Any:
    """Call the function and save its result, unless one is saved under this name. Returns that result."""
    if not isinstance(name, str) or not callable(function):
        raise TypeError('once takes a name and a function that it will call: job.once("clear", clear)')
    progress = internals_of(job, "once").progress
    with progress.once_lock(name):
        call = progress.once.get(name)
        if call is None:
            before, result_before = dict(job.outputs), progress.result.text()
            call = _call_in_one_partition(job, name, function) if job.partitions > 1 else _call(job, function)
            outputs, result = dict(job.outputs.items() - before.items()), progress.result.text()
            progress.save_once(name, call, outputs, None if result == result_before else result)
        if "files" in call and call["files"][0] != job._partition and name not in progress.once_fetched:
            internals_of(job, "once").store.fetch_files(*call["files"])
            progress.once_fetched.add(name)
    # The loops that the function ran are not called again, and must not be taken for later ones.
    progress.loops_reached.update(dict.fromkeys(call.get("loops", ())))
    if "counts" in call:
        return restored_counts(call["counts"], call.get("totals", {}))
    return as_json(call["result"]) if "result" in call else UnrememberedResult(name, call["unremembered"])


def _call(job: Context, function: Callable[[], object]) -> dict[str, Any]:
    """Call the function in this process. Returns what to save: its result, and the loops that it ran."""
    internals = internals_of(job, "once")
    internals.store.check_fence()
    reached, stops_seen = internals.progress.loops_reached, internals.stops_seen
    reached_before = len(reached)
    with closing(Awaiter()) as awaiter:
        result = awaiter.call(function)
    if internals.stops_seen > stops_seen:  # The function saw a stop, so it may have work left.
        raise Stopped
    loops = list(itertools.islice(reversed(reached), len(reached) - reached_before))
    return {**_saved_form(result), **({"loops": loops} if loops else {})}


def _saved_form(result: object) -> dict[str, Any]:
    """The result in the form that is saved, or the reason why it cannot be saved."""
    if isinstance(result, Counts):  # The function is a call of `process`.
        return {"counts": vars(result), "totals": saved_totals(result)}
    try:
        text = json.dumps(result, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return {"unremembered": f"a {type(result).__name__} that is not JSON"}
    if len(text) > checkpoint.BYTES:
        return {"unremembered": f"more than {checkpoint.BYTES:,} bytes"}
    return {"result": json.loads(text)}


def _call_in_one_partition(job: Context, name: str, function: Callable[[], object]) -> SavedCall:
    """Have exactly one partition run the function to its end, and return what that partition saved.

    Each turn to try goes to the first partition that asks. If that one fails or dies, the next turn begins.
    """
    internals, key, partition = internals_of(job, "once"), f"once returned: {name}", job._partition
    store, turn = internals.store, 0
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
            reads, start = internals.partition_reads, store.mark_files()
            try:
                call = _call(job, function)
            except BaseException:
                store.share(failed_key, me)
                raise
            # No partition will call the function again, so each must get the files that it changed.
            if (end := store.mark_files()) > start:
                call["files"] = [partition, start, end]
            store.share(
                key, {"call": call, "by": partition, "read_partition": internals.partition_reads > reads}
            )
    if done["by"] != partition and done["read_partition"]:
        raise RuntimeError(
            f"job.once({name!r}) ran in partition {done['by']} for the whole step, but its function used "
            "job.partition or batchline.process. To run it in each partition, put job.partition in the name. "
            "The same goes for job.item and job.result. "
            "For the whole step, leave those out, or give it a step of its own. Then restart with `from`."
        )
    returned: SavedCall = done["call"]
    return returned


class UnrememberedResult:
    """A placeholder for a result that could not be saved, such as a cursor. Any use raises TypeError."""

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
