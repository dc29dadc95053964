"""The routes by which a run's input files reach its work folder, served on loopback.

The operator says which files a run waits for. Only those are taken, and only with a key for that run.
"""

from __future__ import annotations

import asyncio
import errno
import logging
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import web

from batchline_operator.api.input_files import PIECE_BYTES, InputFile, fingerprint
from batchline_operator.api.kinds import JOB
from batchline_operator.server.operator_api import PREFIX
from batchline_operator.server.runner_requests import read_body
from batchline_operator.server.work_keys import WorkOf
from batchline_operator.store import uploads
from batchline_operator.store.attempts import NAME
from batchline_operator.store.uploads import Upload, WrongContentError

KEPT_SECONDS = 600
"""How long an upload is kept after the operator last asked for it, which it does every second."""
SWEEP_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass
class _Expected:
    upload: Upload
    execution: int
    asked_at: float
    sent_at: float
    """When a piece last came, or else when the files were first asked for."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Uploads:
    def __init__(
        self,
        volume: Path,
        namespace: str,
        claim: str,
        work_of: WorkOf,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._volume, self._folder = volume, uploads.folder_of(volume, namespace, claim)
        self._owner, self._work_of = {"namespace": namespace, "claim": claim}, work_of
        self._clock, self._began = clock, clock()
        self._expected: dict[str, _Expected] = {}

    def add_routes(self, app: web.Application) -> None:
        app.router.add_post(f"{PREFIX}expect", self._expect)
        app.router.add_post("/upload", self._upload)
        app.cleanup_ctx.append(self._sweeping)

    async def sweep(self) -> None:
        """Remove the uploads that no run waits for. A new server first gives the operator time to ask."""
        since = self._clock() - KEPT_SECONDS
        self._expected = {name: each for name, each in self._expected.items() if each.asked_at > since}
        if self._began <= since:
            kept = [each.upload for each in self._expected.values()]
            await asyncio.to_thread(uploads.remove_others, self._folder, kept)

    async def _expect(self, request: web.Request) -> web.Response:
        """Take note of a run's files, and put them in its work folder if all have come."""
        body, now = await request.json(), self._clock()
        instance, files = body["instance"], [InputFile.model_validate(each) for each in body["files"]]
        if not NAME.fullmatch(instance):
            raise web.HTTPBadRequest(text="that is not the name of an instance")
        expected = self._expected.get(instance)
        if expected is None or expected.upload.fingerprint != fingerprint(files):
            upload = Upload(self._volume, self._folder, instance, files)
            expected = self._expected[instance] = _Expected(upload, body["execution"], now, now)
        if expected.execution != body["execution"]:
            expected.execution, expected.sent_at = body["execution"], now
        expected.asked_at = now
        label = {
            **self._owner,
            "job" if body["kind"] == JOB.name else "chain": body["name"],
            "work": instance,
        }
        if expected.lock.locked():  # A piece can take long, and the operator must not wait for it.
            return web.json_response({"received": None, "quietSeconds": 0})
        try:
            async with expected.lock:
                is_delivered = await asyncio.to_thread(expected.upload.deliver, label)
        except OSError as error:
            raise _unusable_volume(error) from error
        received = expected.upload.fingerprint if is_delivered else None
        return web.json_response({"received": received, "quietSeconds": now - expected.sent_at})

    async def _upload(self, request: web.Request) -> web.Response:
        """Take a piece of the file `name`, if one is named. Answers with the piece that is wanted next."""
        expected = self._expected.get(self._work_of(request))
        if expected is None or request.query.get("files") != expected.upload.fingerprint:
            raise web.HTTPConflict(text="the operator has not asked for these files")
        upload, names = expected.upload, [each.name for each in expected.upload.files]
        try:
            if "name" in request.query:
                place = names.index(request.query["name"]), int(request.query["offset"])
                piece = await read_body(request, PIECE_BYTES)
                async with expected.lock:
                    await asyncio.to_thread(upload.add, *place, piece)
                expected.sent_at = self._clock()
            wanted = await asyncio.to_thread(upload.wanted)
        except (KeyError, ValueError) as error:
            raise web.HTTPBadRequest(text=f"bad request: {error}") from error
        except WrongContentError as error:
            raise web.HTTPUnprocessableEntity(text=str(error)) from error
        except (ConnectionError, TimeoutError) as error:
            raise web.HTTPRequestTimeout(text="the piece was cut off") from error
        except OSError as error:
            raise _unusable_volume(error) from error
        return web.json_response(wanted and {"name": names[wanted[0]], "offset": wanted[1]})

    async def _sweeping(self, _: web.Application) -> AsyncIterator[None]:
        async def keep_sweeping() -> None:
            while True:
                await asyncio.sleep(SWEEP_SECONDS)
                try:
                    await self.sweep()
                except OSError as error:
                    log.warning("Old uploads cannot be removed: %s", error)

        task = asyncio.create_task(keep_sweeping())
        yield
        task.cancel()


def _unusable_volume(error: OSError) -> web.HTTPException:
    """The answer for an error of the volume. Statuses quote it, so it has no path."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return web.HTTPInsufficientStorage(text=f"the joblog volume is too full: {error.strerror}.")
    return web.HTTPInternalServerError(text=f"the joblog volume cannot be used: {error.strerror}.")
