"""Sends the files of `batchline submit --file` to the run that waits for them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

from batchline_operator.api.input_files import PIECE_BYTES, InputFile, fingerprint
from batchline_operator.control import input_files
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import Query, ServerError, UnreachableError
from batchline_operator.manifest_files.given_files import GivenFile
from batchline_operator.remote import lookup
from batchline_operator.remote.downloading import REPLACEMENT_SECONDS
from batchline_operator.remote.session import DOCTOR_HINT, EXPECTED_ERRORS, Session, UserError, path_of
from batchline_operator.remote.work_access import WorkKey

POLL_SECONDS = 0.25
LOOK_AT_RUN_SECONDS = 3
TELL_AFTER_SECONDS = 10
WITHDRAWAL_SECONDS = 10
SMALLEST_PIECE_BYTES = 1 << 16
# The operator has not told the server of the files yet, a piece was cut off, or the server is an old one.
PASSING = (HTTPStatus.CONFLICT, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.NOT_FOUND)


def check_same_files(run: Run, files: Sequence[InputFile]) -> None:
    """Raise UserError unless the run has these files, or a reused `--id` would report on other input."""
    own = input_files.files_of(run.spec)
    if fingerprint(own) != fingerprint(files):
        differing = sorted({each.name for each in {*own} ^ {*files}})
        raise UserError(
            f"This --id belongs to {lookup.reference_to(run)}, which was submitted with other files. "
            f"They differ in: {', '.join(differing)}."
        )


async def send(session: Session, run: Run, files: Sequence[GivenFile]) -> None:
    """Send what the store server lacks, and return once the run's status says that it has the files."""
    sender, sent_at, told = _Sender(session, run, files), time.monotonic(), ""
    while True:
        refetch = partial(lookup.refetch_manifest, session, run)
        run = lookup.run_of(await session.with_retries(refetch, REPLACEMENT_SECONDS))
        if run.status.received_files == sender.fingerprint:
            return
        if run.status.result:
            raise UserError(f"{lookup.reference_to(run)} has ended without its files. {run.status.message}")
        if await sender.send_for(LOOK_AT_RUN_SECONDS):
            sent_at = time.monotonic()
            continue
        cause, waited = run.status.message or "The operator has not seen it yet.", time.monotonic() - sent_at
        if waited > REPLACEMENT_SECONDS:
            raise UserError(
                f"The files of {run.name} cannot be sent. {sender.trouble or cause} {DOCTOR_HINT}"
            )
        if waited > TELL_AFTER_SECONDS and cause != told:
            session.notify(f"{run.name}: {(told := cause)}")
        await asyncio.sleep(POLL_SECONDS)


async def withdraw(session: Session, run: Run) -> None:
    """Delete a run whose files could not be sent, unless they have come after all. Says what became of it."""
    with suppress(*EXPECTED_ERRORS):
        async with asyncio.timeout(WITHDRAWAL_SECONDS):
            now = lookup.run_of(await lookup.refetch_manifest(session, run))
            if now.status.received_files:
                session.notify(f"{run.name} has its files, and goes on.")
            elif not now.status.result:
                await session.client.delete(path_of(now), now.uid, version=now.version)
                session.notify(f"{run.name} had not begun, and has been deleted.")
            return
    session.notify(f"{run.name} does not begin without its files.")


class _Sender:
    """Sends the pieces that the server asks for, so that an upload goes on wherever it was cut off."""

    def __init__(self, session: Session, run: Run, files: Sequence[GivenFile]) -> None:
        self._server, self._key = session.servers[run.namespace], WorkKey(session, run)
        self._files = {each.name: each for each in files}
        self.fingerprint = fingerprint(input_files.files_of(run.spec)) or ""
        self.trouble, self._piece_bytes = "", PIECE_BYTES

    async def send_for(self, seconds: float) -> bool:
        """Send pieces for about this long, or until none is wanted. Returns whether any was sent."""
        until, has_sent, self.trouble = time.monotonic() + seconds, False, ""
        try:
            wanted = await self._post({}, b"")
            while wanted and not (has_sent and time.monotonic() > until):
                piece = self._files[wanted["name"]].read(wanted["offset"], self._piece_bytes)
                wanted, has_sent = await self._post(wanted, piece), True
        except ServerError as error:
            if not (isinstance(error, UnreachableError) or error.code in PASSING):
                raise
            if error.code == HTTPStatus.REQUEST_TIMEOUT:  # The link is too slow for a piece of this size.
                self._piece_bytes = max(SMALLEST_PIECE_BYTES, self._piece_bytes // 4)
            self.trouble = str(error)
        return has_sent

    async def _post(self, place: dict[str, Query], piece: bytes) -> Any:
        async def post(key: str) -> Any:
            async with self._server.open("upload", {"files": self.fingerprint, **place}, piece, key) as reply:
                return await reply.json()

        return await self._key.use(post)
