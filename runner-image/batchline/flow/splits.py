"""How a split's result is made from its flows, once all of them have ended.

If every flow ran to its end, the split is Completed:

- Its end code is the worst, which is the farthest from 0, of all Completed nodes in its flows, at any depth.
  A failed node that `when: FAILED` routed around does not count. Of 4 and -4, 4 is the worse.
- Its exit status is that of its flows' last nodes if they agree, and otherwise MIXED.

If a flow failed, was stopped or finished the run, the split takes that flow's result, end code included.
Among several, Failed beats Stopped, Stopped beats Completed, and the order in `split` breaks ties.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from batchline.flow.outcome import Outcome
from batchline.flow.results import SEVERITY, Phase, Result, common_exit_status, worst_end_code


def combine_flows(split: str, flows: Sequence[Outcome], nested_results: Iterable[Result]) -> Outcome:
    """The split's outcome. `nested_results` are those of the nodes that its flows have passed."""
    handled = tuple(name for flow in flows for name in flow.handled)
    cut_short = [flow for flow in flows if flow.finishes or flow.failures]
    if not cut_short:
        end_code = worst_end_code(each.end_code for each in nested_results if each.phase is Phase.COMPLETED)
        exit_status = common_exit_status(flow.result.exit_status for flow in flows)
        return Outcome(Result(Phase.COMPLETED, end_code, exit_status), split, handled=handled)
    decisive = min(cut_short, key=lambda flow: SEVERITY.index(flow.result.phase))
    finishes = any(flow.finishes for flow in cut_short)
    failures = tuple(name for flow in cut_short for name in flow.failures)
    return Outcome(decisive.result, decisive.node, finishes, failures, handled)
