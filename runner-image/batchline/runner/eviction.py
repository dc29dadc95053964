"""What a runner does when its pod is evicted or deleted.

The operator's half of the rule is in `batchline_operator/control/job/evictions.py`. The pod's half is here:

1. SIGTERM to the runner means eviction, since a stop request comes as a file. The step is stopped gracefully,
   and killed after stopGracePeriodSeconds. A stop request takes precedence. Under node pressure the kubelet
   kills the runner itself after about 2 s, and the operator is left to explain that.
2. A step that ends without noticing keeps its own result. Otherwise it is Failed, Evicted, even if it exits
   with 0.
3. The result is `resumable`, so that the operator starts another attempt unasked, in two cases. Either the
   step had not begun. Or its function read the stop flag, then returned or raised `Stopped`, and there is a
   checkpoint to resume from. So a step that crashed or was killed is not, and nor is a `command`.
4. A resumable result is also `stalled` if the attempt committed nothing new. The operator counts those.
5. The runner tries to store the result until 10 s after the grace period.
"""

from __future__ import annotations

import time
from dataclasses import replace

from batchline.flow.results import Reason, Result, failed
from batchline.volume.checkpoint import Checkpoint

EVICTED = failed(Reason.EVICTED, "The step's pod was evicted or deleted.")
WAIT_AFTER_GRACE_SECONDS = 10


def mark_not_begun(result: Result) -> Result:
    """Mark an eviction that came before the step began as resumable and stalled."""
    evicted = result.reason is Reason.EVICTED
    return replace(result, resumable=evicted, stalled=evicted)


def mark_resumable(result: Result, *, stopped_cleanly: bool) -> Result:
    """Mark an eviction as resumable if the function stopped cleanly. `apply_checkpoint` can undo that."""
    return replace(result, resumable=result.reason is Reason.EVICTED and stopped_cleanly)


def apply_checkpoint(result: Result, at_start: Checkpoint | None, at_end: Checkpoint | None) -> Result:
    """Settle a resumable result: it stays so only with a resume point, and is stalled if that is not new."""
    before, after = _resume_point(at_start), _resume_point(at_end)
    return replace(result, resumable=after is not None, stalled=after is not None and after == before)


def may_wait_for_server(terminated_at: float, grace_seconds: int) -> bool:
    """Whether a runner that got SIGTERM at this monotonic time still has time to store its result."""
    return time.monotonic() < terminated_at + grace_seconds + WAIT_AFTER_GRACE_SECONDS


def _resume_point(checkpoint: Checkpoint | None) -> object:
    """Where another attempt would resume, as a value to compare. None if it would start its work again."""
    return (checkpoint.value, checkpoint.items) if checkpoint and checkpoint.has_position else None
