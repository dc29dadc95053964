"""`submit --id` starts a run only when it is known that the key has never run."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from batchline_operator.kube.client import CLAIMS
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote import submitting
from batchline_operator.remote.session import Session, UserError
from tests.support import manifest

BROKEN = ServerError("joblogs cannot be read: Input/output error", 500)


def submit(phase, spec, answer):
    """Returns the names of the runs that were created."""
    created = []

    async def get(kind, *_):
        return {"spec": spec, "status": {"phase": phase}} if kind is CLAIMS else None

    async def ensure(_kind, _namespace, run):
        created.append(run["metadata"]["name"])
        facts = {"uid": "1", "generation": 1, "resourceVersion": "1", "creationTimestamp": "2026-12-31"}
        return run | {"metadata": run["metadata"] | facts}

    joblogs = {"default": SimpleNamespace(get=AsyncMock(side_effect=[answer]))}
    request = AsyncMock(return_value={"status": {"userInfo": {"username": "ana"}}})
    session = Session(
        SimpleNamespace(get=get, ensure=ensure, request=request), joblogs, "", "default", "", print
    )
    template = submitting.template_from_document(manifest({"run": "app"}), "default")
    asyncio.run(submitting.submit(session, template, {}, "key", []))
    return created


@pytest.mark.parametrize(("phase", "answer"), [("Bound", []), ("Pending", BROKEN)])
def test_a_new_key_starts(phase, answer):
    assert len(submit(phase, {}, answer)) == 1


@pytest.mark.parametrize(
    ("phase", "spec"),
    [("Bound", {}), ("Lost", {}), ("Pending", {"volumeName": "kept"}), ("Pending", {"dataSource": {"a": 1}})],
)
def test_nothing_starts_while_a_volume_that_may_know_the_key_cannot_be_asked(phase, spec):
    with pytest.raises(UserError, match=r"Nothing was started.*Input/output error"):
        submit(phase, spec, BROKEN)
