"""Puts the user's name and reason on a request, for the audit trail."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus

from batchline_operator.api.annotation_keys import NAMING_ANNOTATIONS, SUBMITTED_BY, by_key
from batchline_operator.api.requesters import Statement, request_subject
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.resource import AnyResource
from batchline_operator.kube.client import ApiError
from batchline_operator.remote.session import Session

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


async def statement(session: Session, subject: str = "") -> str:
    """An annotation's value with the session's user, as the cluster knows them, and their reason.

    With `--as`, that is the user who is acted as, whose name the admission policy demands too.
    """
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    answer = await session.client.request("POST", REVIEWS, review)
    return str(Statement(answer["status"]["userInfo"]["username"], session.reason, subject))


async def with_name(
    session: Session, resource: AnyResource, changes: Mapping[str, str | None]
) -> dict[str, str | None]:
    """A request's annotations, of which the first is the request itself, with one that names the user."""
    key, status = next(iter(changes)), resource.status
    execution = status.execution if isinstance(status, RunStatus) else None
    subject = request_subject(key, resource.uid, execution, changes)
    return {**changes, by_key(key): await _statement_if_known(session, subject)}


async def with_submitter(session: Session, annotations: Mapping[str, str]) -> dict[str, str]:
    """A new run's annotations with the user's name, and without the names and answer of a saved run."""
    kept = {key: value for key, value in annotations.items() if key not in NAMING_ANNOTATIONS}
    stated = await _statement_if_known(session, "")
    return kept if stated is None else {**kept, SUBMITTED_BY: stated}


async def _statement_if_known(session: Session, subject: str) -> str | None:
    """None on a cluster that does not tell users their names, where a stop must still work."""
    try:
        return await statement(session, subject)
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN or "cannot impersonate" in error.message:
            raise
        session.notify("Warning: the cluster does not tell you your name, so no name or reason is recorded.")
        return None
