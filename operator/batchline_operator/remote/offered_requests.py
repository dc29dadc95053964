"""Says which requests a run can be sent now, and which it has been sent that the operator has yet to take."""

from __future__ import annotations

from dataclasses import dataclass

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import ABANDON, ANSWER, RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.control.requests import has_pending_restart, has_unrefused_stop
from batchline_operator.control.resource import Run, digest
from batchline_operator.control.restart import refusals
from batchline_operator.control.restart.refusals import RESTARTABLE, RefusedError


@dataclass(frozen=True)
class RestartOffer:
    refusal: str = ""
    """Why a restart would be refused, whatever its options."""
    repeats_work: bool = False
    """Whether it needs `from` or `only`, since the run or its chain is Completed."""


def restart_offer(run: Run, target: Run | None) -> RestartOffer | None:
    """Whether the run can be restarted. None if it has not ended, or a restart is on its way.

    `target` gets the restart, and has the spec that this would run: it is the run itself, or its chain, or
    None if that chain is gone. A refusal that `skip` or `from` can cure is left to the restart's preview.
    """
    if not run.status.result or any(has_pending_restart(each, each.status) for each in (run, target) if each):
        return None
    if run.status.phase is Phase.ABANDONED:
        return RestartOffer("it is Abandoned")
    if target is None:
        return RestartOffer("only its chain can restart it, and that has been deleted")
    if run.deleting or target.deleting:
        return RestartOffer("it is being deleted")
    if target.status.phase not in (*RESTARTABLE, Phase.COMPLETED):
        phase = (target.status.phase or Phase.PENDING).value
        return RestartOffer(f"only its chain can restart it, and that is {phase}")
    try:
        spec = refusals.check_run(target.status, target.spec, RestartWith(), afresh=False)
    except RefusedError as error:
        return RestartOffer(f"its chain would refuse, since {error}" if run.owner else str(error))
    if run.owner and isinstance(spec, ChainSpec):
        if (template := spec.templates.get(run.owner.entry)) is None:
            return RestartOffer(f"its chain no longer has a job {run.owner.entry}")
        if not template.restartable:
            return RestartOffer("the job has `restartable: false`")
    return RestartOffer(repeats_work=Phase.COMPLETED in (run.status.phase, target.status.phase))


def pending_requests(run: Run, chain: Run | None) -> list[str]:
    """The requests that wait for the operator: stop, restart, abandon or answer."""
    status, refused = run.status, {(each.annotation, each.digest) for each in run.status.requests.refused}
    unrefused = {key: value for key, value in run.annotations.items() if (key, digest(value)) not in refused}
    pending = {
        "stop": has_unrefused_stop(run) and not (status.stop or status.result),
        "restart": any(has_pending_restart(each, each.status) for each in (run, chain) if each),
        "abandon": unrefused.get(ABANDON) == "true" and status.phase is not Phase.ABANDONED,
        "answer": ANSWER in unrefused and digest(unrefused[ANSWER]) != status.requests.answered,
    }
    return [request for request, is_pending in pending.items() if is_pending]
