"""`submit --file` and `files --work`: the command's and the operator's code, with a real store server."""

import asyncio
import hashlib
import json
import os
import random
import signal
import tracemalloc
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from click.testing import CliRunner

from batchline_operator.api import API_VERSION
from batchline_operator.api.annotation_keys import WORK_KEY
from batchline_operator.api.input_files import PIECE_BYTES, InputFile, fingerprint
from batchline_operator.api.run_status import JobStatus
from batchline_operator.cli import cluster_command
from batchline_operator.cli import files as files_command
from batchline_operator.cli.commands.starting import submit_command
from batchline_operator.kube.client import ApiError
from batchline_operator.kube.status_writer import StaleError, annotation_removal
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.work_access import WorkAccess
from batchline_operator.manifest_files import given_files
from batchline_operator.remote import uploading
from batchline_operator.remote.session import UserError
from batchline_operator.server import uploads_api, work_keys
from batchline_operator.server.key_digest import digest
from batchline_operator.store.uploads import Upload
from tests.support import manifest
from tests.support.decisions import new_job, run_pass
from tests.support.server_process import Trap
from tests.support.sessions import session_with
from tests.support.store_server import AWAY

CONTENTS = {"März 2026.gz": random.Random(1).randbytes(2 * PIECE_BYTES + 1), "empty": b"", ".small": b"abc"}


def described(name, data):
    return InputFile(name=name, size=len(data), sha256=hashlib.sha256(data).hexdigest())


class Cluster:
    """An API server with one job. Whenever that is read or annotated, the operator makes a pass over it."""

    def __init__(self, server, contents, *, may_annotate=True):
        self.server, self.may_annotate, self.at_start = server, may_annotate, None
        files = [described(*each).to_json() for each in contents.items()]
        self.job = new_job({"run": "app", "inputFiles": files})
        self.work = server.volume / "work" / self.job.instance
        servers = SimpleNamespace(request_claim=id, absence=lambda _: SimpleNamespace(cause=""))
        self._access = WorkAccess(None, None, self, servers)

    async def post(self, _namespace, route, body):
        try:
            return self.server.operator(route, **body)
        except AWAY as error:
            raise ServerError("away") from error

    async def get(self, *_):
        self.job = job = run_pass(self.job, arrival=await self._access.arrival(self.job, self.job.spec))[0]
        if job.status.steps and self.at_start is None:
            self.at_start = {path.name: path.read_bytes() for path in self.work.iterdir()}
        facts = {"generation": 1, "resourceVersion": "1", "creationTimestamp": "2026-12-31"}
        metadata = {"name": job.name, "namespace": job.namespace, "uid": job.uid, **facts}
        parts = {"metadata": metadata, "spec": job.spec.data, "status": job.status.to_json()}
        return {"apiVersion": API_VERSION, "kind": "BatchJob", **parts}

    async def annotate(self, _path, _uid, annotations):
        if not self.may_annotate:
            raise ApiError(403, "ana cannot patch batchjobs")
        self.server.operator("grant", digest=annotations[WORK_KEY], work=self.job.instance)
        return {}

    def as_user(self, action):
        async def act():
            async with session_with(self.server, self) as session:
                return await action(session)

        return asyncio.run(act())

    def send(self, folder, contents):
        for name, data in contents.items():
            (folder / name).write_bytes(data)
        with given_files.opened([folder / name for name in contents]) as files:
            self.as_user(lambda session: uploading.send(session, self.job, files))

    def work_files(self):
        async def fetch(session):
            found, _ = await files_command._find_work_files(session, "job", self.job)
            return {path: b"".join([block async for block in file.blocks()]) for path, file in found.items()}

        return self.as_user(fetch)


def test_the_files_are_whole_when_the_job_begins_and_can_be_fetched(serve, tmp_path):
    cluster = Cluster(serve(), CONTENTS)
    cluster.send(tmp_path, CONTENTS)
    assert cluster.at_start == CONTENTS
    (cluster.work / "link").symlink_to(tmp_path / ".small")
    assert cluster.work_files() == CONTENTS
    assert not list(cluster.server.volume.glob("uploads/*/*"))
    assert cluster.server.json("instances") == {cluster.job.instance: cluster.job.instance}


def test_an_upload_goes_on_where_a_killed_command_and_server_left_it(serve, tmp_path, monkeypatch):
    cluster, read, offsets = Cluster(serve(), CONTENTS), given_files.GivenFile.read, []

    def dying_read(file, offset, size):
        offsets.append(offset)
        if offsets.count(2 * PIECE_BYTES) == 1 and offset:
            raise SystemExit
        return read(file, offset, size)

    monkeypatch.setattr(given_files.GivenFile, "read", dying_read)
    with pytest.raises(SystemExit):
        cluster.send(tmp_path, CONTENTS)
    cluster.server.kill()
    cluster.server.start()
    assert (asyncio.run(cluster.get())["status"]["phase"], cluster.work.exists()) == ("Pending", False)
    cluster.send(tmp_path, CONTENTS)
    assert (cluster.at_start, offsets.count(PIECE_BYTES)) == (CONTENTS, 1)


@pytest.mark.exhaustive
def test_a_server_that_is_killed_at_any_write_of_the_delivery_loses_nothing(serve, tmp_path):
    contents, server = {"a": b"1", "b": b"2"}, serve()
    trap = Trap(signal.SIGKILL, tmp_path / "places", within="deliver")
    for number in range(100):
        cluster, known = Cluster(server, contents), len(trap.places)
        cluster.job = replace(cluster.job, uid=f"{number:08}")
        cluster.work = server.volume / "work" / cluster.job.instance
        files = [described(*each) for each in contents.items()]
        upload = Upload(server.volume, server.volume / "uploads/default.", cluster.job.instance, files)
        for index, data in enumerate(contents.values()):
            upload.add(index, 0, data)
        server.kill()
        server.start(trap)
        asyncio.run(cluster.get())
        if len(trap.places) == known:
            break
        assert cluster.at_start is None
        server.kill()
        server.start()
        asyncio.run(cluster.get())
        assert cluster.at_start == contents, trap.places[-1]
    assert any("after rename" in place for place in trap.places)


def test_a_link_that_is_too_slow_for_a_whole_piece_gets_smaller_ones(serve, tmp_path, monkeypatch):
    contents, post, refused = {"a": bytes(PIECE_BYTES // 2)}, uploading._Sender._post, []

    async def slow_post(sender, place, piece):
        if len(piece) > PIECE_BYTES // 10:
            assert len(piece) not in refused
            refused.append(len(piece))
            raise ServerError("the piece was cut off", 408)
        return await post(sender, place, piece)

    monkeypatch.setattr(uploading._Sender, "_post", slow_post)
    cluster = Cluster(serve(), contents)
    cluster.send(tmp_path, contents)
    assert cluster.at_start == contents


class EmptyCluster(Cluster):
    """One whose job the command creates."""

    def __init__(self, server):
        super().__init__(server, {})
        self.job = None

    async def get(self, *_):
        return self.job and await super().get()

    async def request(self, *_):
        return {"status": {"userInfo": {"username": "ana"}}}

    async def ensure(self, _kind, _namespace, manifest):
        self.job = new_job(manifest["spec"], manifest["metadata"]["name"])
        self.work = self.server.volume / "work" / self.job.instance
        return await self.get()

    async def delete(self, *_, **__):
        self.job = None


@pytest.mark.parametrize("may_annotate", [True, False])
def test_submit_returns_once_the_run_has_its_file_or_else_deletes_it(
    serve, batchline, save, monkeypatch, may_annotate
):
    cluster = EmptyCluster(serve())
    cluster.may_annotate = may_annotate
    monkeypatch.setattr(cluster_command, "_open_session", lambda: session_with(cluster.server, cluster))
    Path("in.txt").write_text("1 2")
    ran = CliRunner().invoke(submit_command, [save(manifest({"run": "app"})), "--file", "in.txt"])
    if may_annotate:
        assert (ran.stdout, cluster.at_start) == (f"job/{cluster.job.name}\n", {"in.txt": b"1 2"})
    else:
        assert ("had not begun, and has been deleted" in ran.stdout, cluster.job) == (True, None)
        assert "only for those who may change that run" in ran.stderr


def test_the_operator_passes_a_key_on_for_the_folder_that_the_job_uses_and_removes_it(serve):
    cluster, client = Cluster(serve(), {}), SimpleNamespace(json_patch=AsyncMock())
    (folder := cluster.server.volume / "work/chain-0").mkdir(parents=True)
    (folder / "a").touch()
    job = replace(cluster.job, annotations={WORK_KEY: digest("k")}, status=JobStatus(work_dir="chain-0"))
    with pytest.raises(StaleError):
        asyncio.run(WorkAccess(client, MagicMock(), cluster, None).pass_on_key(job))
    assert client.json_patch.call_args.args[2] == annotation_removal(WORK_KEY)
    assert cluster.server.json("work_files", headers={"Batchline-Key": "k"})["files"] == [
        {"path": "a", "size": 0}
    ]


def test_other_content_is_refused(serve, tmp_path):
    cluster = Cluster(serve(), {"a": b"123"})
    with pytest.raises(ServerError, match="a does not have the digest that the run names"):
        cluster.send(tmp_path, {"a": b"124"})
    assert not cluster.work.exists()


def test_a_file_that_the_volume_has_no_room_for_is_refused_at_once(tmp_path):
    upload = Upload(
        tmp_path, tmp_path / "uploads", "job-0", [InputFile(name="a", size=2**53, sha256="0" * 64)]
    )
    with pytest.raises(OSError, match="the files need 9,007,199,254,740,992 bytes more"):
        upload.add(0, 0, b"1")
    assert not upload.folder.exists()


def test_delivered_files_are_not_replaced_by_sending_them_again(tmp_path):
    upload = Upload(tmp_path, tmp_path / "uploads", "job-0", [described("a", b"1")])
    upload.add(0, 0, b"1")
    assert upload.deliver({})
    (tmp_path / "work/job-0/a").write_text("as a step left it")
    upload.add(0, 0, b"1")
    assert upload.deliver({})
    assert (tmp_path / "work/job-0/a").read_text() == "as a step left it"


def test_one_who_may_only_read_can_neither_send_nor_fetch(serve, tmp_path):
    cluster = Cluster(serve(), {"a": b"1"}, may_annotate=False)
    for action in (lambda: cluster.send(tmp_path, {"a": b"1"}), cluster.work_files):
        with pytest.raises(UserError, match="only for those who may change that run"):
            action()
    assert (
        cluster.server.ask("operator/grant", {"digest": digest("k"), "work": cluster.job.instance})[0] == 403
    )
    assert cluster.server.ask("work_file", path="a")[0] == 401
    assert not (cluster.server.volume / "uploads").exists()


def test_a_key_opens_only_its_own_runs_folder(serve):
    server, key, files = serve(), {"Batchline-Key": "k"}, [described("a", b"1")]
    for name in ("mine-0", "theirs-0"):
        (server.volume / "work" / name).mkdir(parents=True)
        (server.volume / "work" / name / name).touch()
        server.operator("grant", digest=digest("k"), work=name)
    listed = [each.to_json() for each in files]
    server.operator("expect", kind="BatchJob", name="theirs", instance="theirs-0", execution=1, files=listed)
    assert server.json("work_files", headers=key)["files"] == [{"path": "mine-0", "size": 0}]
    assert server.ask("work_file", headers=key, path="../theirs-0/theirs-0")[0] == 400
    assert server.ask("upload", 1, key, files=fingerprint(files), name="a", offset=0)[0] == 409
    assert server.ask("work_files", headers={"Batchline-Key": digest("k")})[0] == 401


def test_silence_is_reported_and_keys_and_forgotten_uploads_go(tmp_path):
    now, files = 0, [described("a", b"12")]
    keys, app = work_keys.WorkKeys(lambda: now), web.Application()
    uploads = uploads_api.Uploads(tmp_path, "default", "claim", keys.work_of, lambda: now)
    keys.add_routes(app)
    uploads.add_routes(app)

    async def scenario(client):
        nonlocal now

        async def expect(execution=1):
            run = {"kind": "BatchJob", "name": "job", "instance": "job-0", "execution": execution}
            reply = await client.post("/operator/expect", json={**run, "files": [files[0].to_json()]})
            return (await reply.json())["quietSeconds"]

        async def send():
            query = {"files": fingerprint(files), "name": "a", "offset": 0}
            return await client.post("/upload", params=query, data=b"1", headers={"Batchline-Key": "k"})

        await expect()
        await client.post("/operator/grant", json={"digest": digest("k"), "work": "job-0"})
        now = 100
        assert json.loads(await (await send()).text()) == {"name": "a", "offset": 1}
        now = 700
        assert ((await send()).status, await expect(), await expect(execution=2)) == (401, 600, 0)
        await uploads.sweep()
        assert len(list(tmp_path.glob("uploads/*/*/*"))) == 1
        now = 1301
        await uploads.sweep()
        assert not list(tmp_path.glob("uploads/*/*"))

    async def with_client():
        async with TestClient(TestServer(app)) as client:
            await scenario(client)

    asyncio.run(with_client())


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path):
    (path := tmp_path / "a").write_text("half")
    with given_files.opened([path]) as (file,):
        os.truncate(path, 8)
        with pytest.raises(given_files.GivenFileError, match="changed while it was read"):
            file.describe()


@pytest.mark.exhaustive
def test_a_large_file_goes_in_flat_memory(serve, tmp_path):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(1 << 30)
    cluster = Cluster(serve(forked=False), {})
    cluster.at_start, before = {}, cluster.server.peak_bytes
    tracemalloc.start()
    with given_files.opened([path]) as files:
        cluster.job = new_job({"run": "app", "inputFiles": [files[0].describe().to_json()]})
        cluster.as_user(lambda session: uploading.send(session, cluster.job, files))
    own = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (cluster.work / "large").stat().st_size == 1 << 30
    (cluster.work / "large").unlink()
    assert max(own, cluster.server.peak_bytes - before) < 64 << 20
