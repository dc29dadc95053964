"""Asks the operator to remove joblogs, and waits for its answer."""

from __future__ import annotations

import asyncio
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from batchline_operator.control import names
from batchline_operator.control.store_server.purges import by_key
from batchline_operator.kube.client import PODS
from batchline_operator.remote import identity
from batchline_operator.remote.session import DOCTOR_HINT, EXPECTED_ERRORS, Session, UserError

PURGE_BATCH = 100
PURGE_SECONDS = 300


async def purge(session: Session, joblogs: Sequence[str]) -> dict[str, Any]:
    """Ask the operator to remove joblogs. Returns the count removed, the active runs and the failures.

    The request is an annotation on the store server's pod, since the jobs may be gone.
    """
    total: dict[str, Any] = {"purged": 0, "active": [], "failures": {}}
    for start in range(0, len(joblogs), PURGE_BATCH):
        answer = await _purge_batch(session, joblogs[start : start + PURGE_BATCH])
        total = {
            "purged": total["purged"] + answer["purged"],
            "active": sorted({*total["active"], *answer["active"]}),
            "failures": total["failures"] | answer["failures"],
        }
    return total


async def _purge_batch(session: Session, joblogs: Sequence[str]) -> Any:
    """Send one purge request, and wait until the operator replaces its JSON list with the answer."""
    client, namespace, key = session.client, session.namespace, names.PURGE_PREFIX + secrets.token_hex(8)
    path = PODS.path(namespace, names.SERVER)
    text = json.dumps(joblogs)
    request = {key: text, by_key(key): await identity.statement(session, text)}
    pod = await client.request("PATCH", path, {"metadata": {"annotations": request}})
    uid, answer = pod["metadata"]["uid"], "["
    try:
        async with asyncio.timeout(PURGE_SECONDS):
            while answer.startswith("["):
                await asyncio.sleep(0.3)
                found = await client.get(PODS, namespace, names.SERVER)
                answer = (found or {}).get("metadata", {}).get("annotations", {}).get(key, "")
    except TimeoutError:
        raise UserError(
            f"The operator has not answered, so the request is withdrawn. {DOCTOR_HINT}"
        ) from None
    finally:
        with suppress(*EXPECTED_ERRORS):
            await client.annotate(path, uid, dict.fromkeys(request))
    if not answer:
        raise UserError("The store server was replaced before the operator answered. Try again.")
    return json.loads(answer)
