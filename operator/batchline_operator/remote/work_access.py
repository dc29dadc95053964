"""Gets and uses a key to a run's work_dir. It takes the right to annotate the run."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from batchline_operator.api.annotation_keys import WORK_KEY
from batchline_operator.control.input_files import work_instance
from batchline_operator.control.resource import Run
from batchline_operator.kube.client import ApiError
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.lookup import NotFoundError, reference_to
from batchline_operator.remote.session import DOCTOR_HINT, Session, UserError, path_of
from batchline_operator.server.key_digest import digest

T = TypeVar("T")

POLL_SECONDS = 0.1
ASK_AGAIN_SECONDS = 3
ANSWER_SECONDS = 60


class WorkKey:
    def __init__(self, session: Session, run: Run) -> None:
        self._session, self._run = session, run
        self._key = work_instance(run) if session.volume else secrets.token_urlsafe()

    async def use(self, request: Callable[[str], Awaitable[T]]) -> T:
        """Make a request with the key. If the store server does not know that, have the operator tell it."""
        began, asked = time.monotonic(), float("-inf")
        while True:
            try:
                return await request(self._key)
            except ServerError as error:
                if error.code != HTTPStatus.UNAUTHORIZED:
                    raise
            if time.monotonic() > began + ANSWER_SECONDS:
                raise UserError(
                    f"The operator has not opened the work_dir of {self._run.name} to this command "
                    f"within {ANSWER_SECONDS} s. {DOCTOR_HINT}"
                )
            if time.monotonic() > asked + ASK_AGAIN_SECONDS:  # Another command may have replaced the request.
                await self._ask()
                asked = time.monotonic()
            await asyncio.sleep(POLL_SECONDS)

    async def _ask(self) -> None:
        session, run = self._session, self._run
        annotate = partial(session.client.annotate, path_of(run), run.uid, {WORK_KEY: digest(self._key)})
        try:
            found = await session.with_retries(annotate, ANSWER_SECONDS)
        except ApiError as error:
            if error.code != HTTPStatus.FORBIDDEN:
                raise
            raise UserError(
                f"The work_dir of {reference_to(run)} is only for those who may change that run, as with "
                f"the role edit. The cluster says: {error.message.strip()}"
            ) from None
        if found is None:
            raise NotFoundError(f"{reference_to(run)} has been deleted.")
