"""Puts the user's name and reason on a request, for the audit trail."""

from __future__ import annotations

from collections.abc import Mapping

from batchline_operator.api.annotation_keys import by_key
from batchline_operator.api.requesters import Statement, request_subject
from batchline_operator.api.status import RunStatus
from batchline_operator.control.resource import AnyResource
from batchline_operator.remote.session import Session

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


async def statement(session: Session, subject: str = "") -> str:
    """An annotation's value with the session's user, as the cluster knows them, and their reason."""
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
    return {**changes, by_key(key): await statement(session, subject)}
