"""Whom a request is credited to.

1. A request is a user's only if an annotation names both that user and exactly this request, and the
   admission policy is in force. Without the policy, the name is kept as a mere claim.
2. Any other request is by an unknown user, with the field manager that wrote it.
3. A run that a schedule or a chain has started is by that, and by whoever asked that for it.
4. The policy lets anyone restore a copy with the names that it was saved with, so those are claims too.
"""

from __future__ import annotations

from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import SUBMITTED_BY, by_key, noted_instance
from batchline_operator.api.audit import Requester
from batchline_operator.api.requesters import Statement, request_subject
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.resource import SPEC_FIELD, AnyResource, Run, Schedule

NAME_BYTES = 1000


def of_request(resource: AnyResource, key: str, *, has_policy: bool) -> Requester:
    """Who made the request in the annotation `key`. The resource's status must be from before it acted."""
    execution = resource.status.execution if isinstance(resource.status, RunStatus) else None
    stated = Statement.parse(resource.annotations.get(by_key(key), ""))
    is_about_it = stated.subject == request_subject(key, resource.uid, execution, resource.annotations)
    return of_statement(stated if is_about_it else None, resource.managers.get(key), has_policy=has_policy)


def of_submit(run: Run, schedule: Schedule | None, *, has_policy: bool) -> Requester:
    """Who created a run that no chain owns. The run's status must be from before it had a phase."""
    active = schedule.status.active if schedule else []
    if schedule and (started := next((each for each in active if each.uid == run.uid), None)):
        return (started.by or Requester()).with_changes(through=f"schedule/{schedule.name}")
    stated = Statement.parse(run.annotations.get(SUBMITTED_BY, ""))
    is_checked = has_policy and not (run.status.restored or noted_instance(run.name, run.annotations))
    return of_statement(stated, run.managers.get(SPEC_FIELD), has_policy=is_checked)


def of_statement(stated: Statement | None, manager: str | None, *, has_policy: bool) -> Requester:
    """Who is behind a statement, or behind a request that has none."""
    if stated is None or not stated.user:
        return Requester(manager=manager)
    if has_policy:
        return Requester(user=stated.user, reason=stated.reason)
    return Requester(claimed_user=shorten(stated.user, NAME_BYTES), manager=manager, reason=stated.reason)
