"""Acts on the stop, abandon, restart and answer annotations of a job or chain, in that order.

restart/refusals.py says when a restart is refused, and restart/next_execution.py what it keeps.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from batchline.flow.checks import suggestion
from batchline.flow.results import Phase, Reason
from batchline.protocol.report import shorten
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import (
    ABANDON,
    ANSWER,
    KNOWN_ANNOTATIONS,
    RESTART,
    RESTART_WITH,
    STOP,
    RestartWith,
    by_key,
)
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RefusedRequest, RequestsStatus, RunStatus, StopStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import approvals
from batchline_operator.control.rerun_on_change import will_rerun
from batchline_operator.control.resource import Resource, Run, Spec, digest
from batchline_operator.control.restart import refusals
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.refusals import RESTARTABLE, RefusedError

S = TypeVar("S", bound=RunStatus)

REMEMBERED_TOKENS = 1000
MAX_REFUSED = 10


@dataclass
class AppliedRequests(Generic[S]):
    """The outcome of a run's requests.

    Change the annotations first, and then store the status: either can be repeated after a crash.
    """

    status: S
    remove: list[str] = field(default_factory=list)
    """Annotations to remove. If there are any, the status is not stored until the next pass."""
    pass_up: dict[str, str | None] = field(default_factory=dict)
    """Annotations to set on the job's chain."""


def apply_requests(
    run: Resource[FlowSpec, S],
    spec: Spec[FlowSpec],
    now: datetime,
    check_restart: Callable[[S, RestartWith], None] = lambda following, options: None,
    *,
    has_policy: bool = False,
    chain: Run | None = None,
) -> AppliedRequests[S]:
    """Act on the run's annotations. `spec` is the one that the execution runs.

    `check_restart` gets the status that a restart would give and its options, and may raise RefusedError.
    `has_policy` says that the admission policy is in force. `chain` is the one that owns the run.
    """
    return _RequestHandler(run, spec, now.replace(microsecond=0), check_restart, has_policy, chain).apply()


def has_unrefused_stop(run: Run) -> bool:
    """Whether the run has a stop annotation that has not been refused."""
    value = run.annotations.get(STOP)
    refused = {(each.annotation, each.digest) for each in run.status.requests.refused}
    return value in list(Stop) and (STOP, digest(value)) not in refused


def is_token_used(token: str, requests: RequestsStatus) -> bool:
    """Whether a restart token has already acted, been refused or been ignored."""
    return digest(token) in requests.spent.split()


def has_pending_restart(run: Run, status: RunStatus) -> bool:
    """Whether the run has a restart annotation that has yet to act or be refused."""
    token = run.annotations.get(RESTART)
    return token is not None and not is_token_used(token, status.requests)


def with_restart_ignored(run: Run, status: S) -> S:
    """The status with the run's restart token counted as used, so that it restarts nothing."""
    token, options, requests = (
        run.annotations.get(RESTART),
        run.annotations.get(RESTART_WITH),
        status.requests,
    )
    return (
        status if token is None else status.with_changes(requests=_with_token_used(token, options, requests))
    )


def _with_token_used(token: str, options: str | None, requests: RequestsStatus) -> RequestsStatus:
    used = " ".join([*dict.fromkeys([*requests.spent.split(), digest(token)])][-REMEMBERED_TOKENS:])
    return requests.with_changes(spent=used, read_with=None if options is None else digest(options))


def with_stop(status: S, spec: Spec[FlowSpec], now: datetime, *, force: bool) -> S:
    """The status with a stop recorded. A second stop can only make the first forced."""
    if status.stop:
        return status.with_changes(stop=status.stop.with_changes(force=force or status.stop.force))
    final = () if isinstance(spec.parsed, InvalidError) else spec.parsed.plan.finally_names
    late = any(
        node.name in final and node.phase and node.reason is not Reason.SKIPPED
        for node in status.reached.values()
    )
    return status.with_changes(stop=StopStatus(time=now, force=force, late=late))


def options_for_chain(options: RestartWith, entry: str) -> RestartWith:
    """A job's restart options as its chain takes them, with each step named ENTRY.STEP."""
    lists = {"skip": options.skip, "only": options.only}
    named = {field: [f"{entry}.{step}" for step in steps] for field, steps in lists.items() if steps}
    start = {"from_": f"{entry}.{options.from_}"} if options.from_ else {}
    return options.model_copy(update={**named, **start})


class _RequestHandler(Generic[S]):
    def __init__(
        self,
        run: Resource[FlowSpec, S],
        spec: Spec[FlowSpec],
        now: datetime,
        check_restart: Callable[[S, RestartWith], None],
        has_policy: bool,
        chain: Run | None,
    ) -> None:
        self._has_policy, self._chain = has_policy, chain
        self._check_restart, self._cancels_restart = check_restart, False
        self._run, self._spec, self._now, self._applied = run, spec, now, AppliedRequests(run.status)
        annotations, self._requests = run.annotations, run.status.requests
        self._refused = [
            each
            for each in self._requests.refused
            if each.annotation in annotations and digest(annotations[each.annotation]) == each.digest
        ]
        refused_keys = {each.annotation for each in self._refused}
        self._unrefused: Mapping[str, str] = {
            key: value for key, value in annotations.items() if key not in refused_keys
        }

    def apply(self) -> AppliedRequests[S]:
        self._stop()
        self._abandon()
        self._restart()
        self._answer()
        for key in sorted(self._unrefused.keys() - KNOWN_ANNOTATIONS):
            if len(self._refused) < MAX_REFUSED:
                self._refuse(key, f"there is no such request{suggestion(key, KNOWN_ANNOTATIONS)}")
        self._applied.status = self._applied.status.with_changes(
            requests=self._requests.with_changes(refused=self._refused)
        )
        return self._applied

    def _stop(self) -> None:
        status, value = self._applied.status, self._unrefused.get(STOP, "false")
        if value == "false":
            return
        if value not in list(Stop):
            self._refuse(STOP, "its value must be true or force")
        elif status.stop or not status.result:
            self._applied.status = with_stop(status, self._spec, self._now, force=value == Stop.FORCE)
            # Only a stop that has just become forced is known to be later than a restart that waits.
            self._cancels_restart = status.stop not in (None, self._applied.status.stop)
        elif not will_rerun(self._run, status):  # If it will, the stop is left for the new instance.
            self._refuse(STOP, f"it is {status.result.phase.value} already")
            self._cancels_restart = True

    def _abandon(self) -> None:
        status, value = self._applied.status, self._unrefused.get(ABANDON, "false")
        if value == "false" or status.phase is Phase.ABANDONED:
            return
        if value != "true":
            self._refuse(ABANDON, "its value must be true")
        elif status.phase in RESTARTABLE:
            self._applied.status = status.with_changes(phase=Phase.ABANDONED)
        elif status.result or not status.stop:
            cause = refusals.describe_wrong_phase(status.phase)
            self._refuse(ABANDON, f"{cause}. Remove the annotation before you ask again")

    def _restart(self) -> None:
        status, token, options = (
            self._applied.status,
            self._unrefused.get(RESTART),
            self._unrefused.get(RESTART_WITH),
        )
        if token is None or is_token_used(token, self._requests):
            if (
                self._requests.read_with
                and options is not None
                and digest(options) == self._requests.read_with
            ):
                self._remove(RESTART_WITH, by_key(RESTART))
            else:
                self._requests = self._requests.with_changes(read_with=None)
            return
        if status.phase is not None and status.stop and not status.result and not self._cancels_restart:
            return  # The restart waits until the run is Stopped.
        try:
            # A token on a newly created run is ignored, so applying a saved manifest restarts nothing.
            if status.phase is not None:
                self._restart_or_pass_up(token, options)
        except RefusedError as error:
            self._refuse(RESTART, str(error))
        self._requests = _with_token_used(token, options, self._requests)

    def _restart_or_pass_up(self, token: str, text: str | None) -> None:
        run, status, options = self._run, self._applied.status, refusals.parse_options(text)
        refusals.check_request(status, options, run.annotations, is_cancelled=self._cancels_restart)
        if self._chain and approvals.excludes_submitters(self._chain.spec):
            raise RefusedError("its chain has an approval with notSubmitter, so restart the chain itself")
        if run.owner:
            passed = json.dumps(options_for_chain(options, run.owner.entry).to_json()) if text else None
            self._applied.pass_up = {
                RESTART: f"{run.instance}/{digest(token)}",
                RESTART_WITH: passed,
                by_key(RESTART): None,
            }
            return
        following = restarted_status(status, run.spec, options, self._now)
        self._check_restart(following, options)
        self._applied.status = following
        self._remove(STOP, by_key(STOP))  # So that the same stop command works again.

    def _answer(self) -> None:
        text = self._unrefused.get(ANSWER)
        if text is None or digest(text) == self._requests.answered:
            return
        try:
            self._applied.status = approvals.with_answer(
                self._applied.status, text, has_policy=self._has_policy
            )
            self._requests = self._requests.with_changes(answered=digest(text))
        except approvals.RefusedAnswerError as error:
            self._refuse(ANSWER, str(error))

    def _remove(self, *keys: str) -> None:
        """Remove annotations. A name goes with its request, since it could come to match a later one."""
        self._applied.remove += [key for key in keys if key in self._run.annotations]

    def _refuse(self, key: str, cause: str) -> None:
        message = shorten(RefusedRequest.prefix(key) + cause, 500)
        self._refused.append(
            RefusedRequest(annotation=key, digest=digest(self._run.annotations[key]), message=message)
        )
