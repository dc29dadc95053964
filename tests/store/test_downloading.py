"""The command line's downloads, from a real server that is replaced in the middle of them."""

import asyncio
import errno
import io
import os
import zipfile

import pytest
from aiohttp.test_utils import TestClient, TestServer

from batchline_operator.cli import files, logs
from batchline_operator.console import web_app as console
from batchline_operator.remote.downloading import DownloadChangedError, download
from batchline_operator.remote.execution_logs import executions_of
from batchline_operator.remote.session import UserError
from tests.support.sessions import session_with
from tests.support.store_server import task_for

SIZE = 40 * 2**20  # More than the sockets hold, so a kill does cut the reply.


@pytest.fixture
def task(server):
    task = task_for({"command": ["true"]})
    server.run(task).process.wait(120)
    report(server, task).write_bytes(os.urandom(SIZE))
    return task


@pytest.fixture
def server(serve):
    return serve(faulty=True)


def report(server, task):
    return server.joblog_folder(task) / "print.files/report"


async def cut_once(server, blocks, meanwhile):
    process = server.process
    async for block in blocks:
        yield block
        if server.process is process:
            server.kill()
            meanwhile()
            server.start()


def fetch(server, task, route, meanwhile=lambda: None):
    async def whole():
        async with session_with(server) as session:
            blocks = download(session, "default", route, joblog=task.joblog, path="report")
            return b"".join([block async for block in cut_once(server, blocks, meanwhile)])

    return asyncio.run(whole())


def test_a_file_a_joblog_and_a_zip_go_on(server, task):
    data = report(server, task).read_bytes()
    assert fetch(server, task, "file") == data
    archive = zipfile.ZipFile(io.BytesIO(fetch(server, task, "zip")))
    assert archive.read(f"{task.joblog}/print.files/report") == data
    server.parts(task)[0].write_bytes(data)
    assert fetch(server, task, "text") == data


def test_the_consoles_download_goes_on(server, task):
    async def whole():
        async with session_with(server) as session:
            application = console.build_application(session, None, "token")
            async with TestClient(TestServer(application), headers={"Batchline-Token": "token"}) as browser:
                query = {"joblog": task.joblog, "path": "report", "save": "report"}
                reply = await browser.get("/api/joblogs/default/file", params=query)
                blocks = cut_once(server, reply.content.iter_any(), lambda: None)
                return b"".join([block async for block in blocks])

    assert asyncio.run(whole()) == report(server, task).read_bytes()


def test_a_folder_that_cannot_be_listed_is_passed_on_with_the_files(server, task):
    async def listed():
        async with session_with(server) as session:
            found, unread = await files._find_print_files(session, "job", None, None)
            return list(found), unread

    report(server, task).with_name("private").mkdir()
    server.fail_to_open("private", errno.EACCES)
    assert asyncio.run(listed()) == (["report"], ["private/"])


def test_a_file_that_has_grown_meanwhile_goes_on(server, task):
    def grow():
        with report(server, task).open("ab") as file:
            file.write(b"more")

    assert fetch(server, task, "file", grow) == report(server, task).read_bytes()


@pytest.mark.parametrize(("route", "size"), [("file", SIZE), ("file", 1), ("zip", SIZE)])
def test_halves_of_two_versions_are_never_joined(server, task, route, size):
    with pytest.raises(DownloadChangedError):
        fetch(server, task, route, lambda: report(server, task).write_bytes(os.urandom(size)))


def test_a_download_to_a_file_starts_again_if_it_must(server, task, tmp_path):
    async def save():
        async with session_with(server) as session:
            first, second = (
                download(session, "default", "file", joblog=task.joblog, path="report") for _ in range(2)
            )
            tries = [cut_once(server, first, lambda: report(server, task).write_text("new")), second]
            await files.save(lambda: tries.pop(0), str(tmp_path / "saved"))

    asyncio.run(save())
    assert (tmp_path / "saved").read_text() == "new"


def test_a_zip_that_lacks_a_file_is_saved_and_the_command_fails(server, task, tmp_path):
    async def save():
        async with session_with(server) as session:
            (execution,) = await executions_of(session, "job", None)
            await logs._save_zip(session, execution, str(tmp_path / "saved.zip"))

    server.fail_to_open("report", errno.EACCES)
    with pytest.raises(UserError, match="The zip is incomplete"):
        asyncio.run(save())
    with zipfile.ZipFile(tmp_path / "saved.zip") as archive:
        assert sorted(archive.namelist()) == ["UNREADABLE.txt", f"{task.joblog}/part.1.log"]
